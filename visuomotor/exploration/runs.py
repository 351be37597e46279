"""The runs of one sweep or fit. Each is made once, stored as it ends, and found again by its key."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import files_in, scratch_folder, sha256_of
from visuomotor.exploration.digests import digest, modules_of, package_digest
from visuomotor.exploration.evaluation import Evaluator, Outcome, chosen_findings
from visuomotor.exploration.pools import ClusterPool, LocalPool
from visuomotor.exploration.space import Run, Space
from visuomotor.exploration.spec import Spec, SweepSpec
from visuomotor.exploration.targets import read_target
from visuomotor.protocols.runner.rig import choose_backend, job_count, tracked, versions
from visuomotor.protocols.runner.settings import circuits_of
from visuomotor.recordings.files import input_files
from visuomotor.storage.inputs import inputs_of
from visuomotor.storage.resuming import check_resumable, claim_folder
from visuomotor.storage.run_log import Record, RunLog, row_of

RECORDINGS = "recordings"
GOES_ON = "Finished runs are kept, and the same command goes on from here."
log = logging.getLogger(__name__)


def _contents(path: str) -> dict[str, Path]:
    """The files that a parameter's path stands for, by their names below its parent."""
    files = [Path(path, name) for name in files_in(Path(path))] if Path(path).is_dir() else [Path(path)]
    return {each.relative_to(Path(path).parent).as_posix(): each for each in files}


def _saved_at(path: str) -> dict[str, int]:
    return {name: each.stat().st_mtime_ns for name, each in _contents(path).items()}


class Exploration:
    """One sweep or fit. The options say how its runs are made, and have no bearing on what they give."""

    def __init__(
        self,
        spec: Spec,
        space: Space,
        jobs: int | None = None,
        scheduler: str | None = None,
        retry_failed: bool = False,
        progress: bool = True,
    ) -> None:
        self.spec, self.space, self.jobs, self.scheduler = spec, space, job_count(jobs), scheduler
        self.retry_failed, self.progress, target = retry_failed, progress, read_target(spec, space)
        known = [each.name for each in space.first.protocol().findings()]
        for name in set(spec.findings or ()) - {*known, "all"}:
            raise unknown("finding", name, known)
        sweeps = spec if isinstance(spec, SweepSpec) else None
        self.evaluator = Evaluator(
            space.defaults,
            circuits_of(space.defaults.protocol_type),
            space.fixed,
            choose_backend(spec.backend),
            findings=[] if target and not sweeps else spec.findings,
            measures=bool(sweeps),
            target=target,
            power=sweeps.power if sweeps else None,
            keep_recordings=bool(sweeps and sweeps.keep_recordings),
        )
        self.findings = chosen_findings(space.first.protocol(), self.evaluator.findings)
        self.about = {"command": "sweep" if sweeps else "fit", "protocol": self.evaluator.protocol.name}
        space.check_names()

        self._package = package_digest()
        self._saved = {path: _saved_at(path) for path in space.files}
        self._files = {path: sha256_of(Path(path)) for path in space.files}
        if (mapping := space.first.values().get("protocol.like_map")) in self._files:
            self._files[mapping] += digest([sha256_of(each) for each in input_files((), mapping)])
        self._defaults = self._by_content(space.defaults.values())
        # The values of [set] belong to each run's key instead, and keeping a recording changes no number.
        unset = replace(space.defaults, parts={})
        asked = replace(self.evaluator, fixed={}, keep_recordings=False, defaults=unset)
        own = modules_of([asked.protocol, *asked.circuits])
        self._setup = digest([self._package, self._defaults, asked], own)
        self.made = 0

    def _by_content(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values, with the hash of each file in place of its path."""
        about = self.space.about
        return {name: self._files.get(x, x) if about[name].is_path else x for name, x in values.items()}

    def key(self, run: Run) -> str:
        """A digest of the run's code, data, values and seed. Where the spec gives a value does not matter."""
        values = self._by_content(self.space.fixed | dict(run.point))
        changes = {name: value for name, value in values.items() if value != self._defaults[name]}
        text = json.dumps([self._setup, changes, run.seed, run.held_out], sort_keys=True)
        return sha256(text.encode()).hexdigest()[:24]

    @property
    def provenance(self) -> dict[str, Any]:
        data = self.spec.data and self.spec.data.model_dump(mode="json")
        about = {**self.about, "circuits": self.space.defaults.replacements(), "data": data}
        return about | {"backend": self.evaluator.backend, "versions": versions()}

    def _inputs(self) -> Iterator[Path]:
        yield from inputs_of(self.space.first)
        swept = (levels for name, levels in self.space.grid.items() if self.space.about[name].is_path)
        yield from (Path(level) for levels in swept for level in levels)
        if self.spec.data:
            yield from input_files(*self.spec.data.paths(self.spec.folder))

    @contextmanager
    def opened(self, out: str | Path | None, overwrite: bool, dry_run: bool = False) -> Iterator[None]:
        """Runs can be made and read within this block. Without a folder they are forgotten after it."""
        self.out, self._retried = None if out is None else Path(out).expanduser(), set[str]()
        if self.out:
            check_resumable(self.out, self.about, overwrite, self._inputs())
            if not dry_run:
                claim_folder(self.out, self.about)
        heading = {"setup": self._setup, **self.provenance, "defaults": self.space.defaults.values()}
        try:
            with ExitStack() as self._resources:
                self._log = self._resources.enter_context(closing(RunLog(self.out, heading)))
                if self._log.setups and self._setup not in self._log.setups:
                    other = f"The runs in {self.out} were made with other code, data or findings"
                    log.info("%s, so they are not used again. vm.open_result still reads them.", other)
                yield
        except (KeyboardInterrupt, OSError) as error:
            if self.out and not dry_run:
                error.add_note(GOES_ON)
                if isinstance(error, KeyboardInterrupt):
                    log.warning("Stopped. %s", GOES_ON)
            raise

    @cached_property
    def pool(self) -> LocalPool | ClusterPool:
        """The workers, which start only if there is something to run."""
        if self.scheduler is None:
            local = LocalPool(self.evaluator, self.spec.time_limit, self.jobs)
            return self._resources.enter_context(closing(local))
        files = {path: {name: x.read_bytes() for name, x in _contents(path).items()} for path in self._files}
        sent = replace(self.evaluator, files=files, package=self._package)
        return self._resources.enter_context(closing(ClusterPool(sent, self.spec.time_limit, self.scheduler)))

    def stored(self, run: Run) -> Record | None:
        """The run's record, unless it has to be made, or made again."""
        record = self._log.get(key := self.key(run))
        if record is None:
            return None
        if record["reason"]:
            more_time = record["timed_out"] and record["elapsed_s"] < self.spec.time_limit
            return None if more_time or (self.retry_failed and key not in self._retried) else record
        if self.out and self.evaluator.keep_recordings:
            return record if "recording" in record and (self.out / record["recording"]).exists() else None
        return record

    def perform(self, runs: Iterable[Run], count: int, title: str) -> None:
        """Make the runs that are not stored yet. `count` and `title` are for the progress bar."""
        for _ in tracked(self._performed(runs), title, count, self.progress):
            pass

    def _performed(self, runs: Iterable[Run]) -> Iterator[Run]:
        ended: SimpleQueue[str] = SimpleQueue()
        waiting: dict[str, tuple[Run, Any]] = {}

        def collected() -> Run:
            run, future = waiting.pop(key := ended.get())
            self._keep(key, run, self.pool.outcome(future))
            return run

        for run in runs:
            if (key := self.key(run)) in waiting or self.stored(run):
                yield run
            else:
                waiting[key] = run, self.pool.submit(run)
                waiting[key][1].add_done_callback(lambda _, key=key: ended.put(key))
            while waiting and (len(waiting) >= self.pool.most_waiting or not ended.empty()):
                yield collected()
        while waiting:
            yield collected()

    def _keep(self, key: str, run: Run, outcome: Outcome) -> None:
        values = self.space.fixed | dict(run.point)
        # Local workers read the files anew for each run. Workers on other machines have copies.
        for path in self._saved.keys() & map(str, values.values()) if self.scheduler is None else ():
            if _saved_at(path) != self._saved[path]:
                raise InputError(f"{path} was changed during the work. Run the command again.")
        record = outcome._asdict()
        if (nwb := record.pop("nwb")) and self.out:
            record["recording"] = f"{RECORDINGS}/{key}.nwb"
            (self.out / RECORDINGS).mkdir(exist_ok=True)
            with scratch_folder(self.out) as scratch:
                (scratch / key).write_bytes(nwb)
                (scratch / key).replace(self.out / record["recording"])
        self._log.add(key, {"set": values, "seed": run.seed, **record})
        self.made += 1
        if outcome.reason and self.retry_failed:
            self._retried.add(key)

    def row(self, run: Run) -> Record:
        """The table row of a run that has been performed."""
        record = self._log.get(self.key(run))
        assert record is not None
        return row_of(record, run.point)

    @property
    def fingerprint(self) -> str:
        """A digest that changes with the code, data, [set] or design, but not with the number of runs."""
        lengths = {"sample": {"points"}, "search": {"evaluations"}}
        method = self.spec.model_dump(include=set(lengths), exclude=lengths)
        return digest([self.key(Run({}, 0)), sorted(self.space.grid), self.space.axes, method])[:12]
