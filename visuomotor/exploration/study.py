"""The runs of one sweep or fit: made once, wherever there are cores, and found again by what they are."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import files_in, sha256_of, whole_file
from visuomotor.exploration import folder
from visuomotor.exploration.evaluation import Evaluator, Outcome, Run, chosen_findings
from visuomotor.exploration.identity import digest, package_digest
from visuomotor.exploration.pools import ClusterPool, LocalPool
from visuomotor.exploration.space import Space
from visuomotor.exploration.spec import Spec, SweepSpec
from visuomotor.exploration.store import Record, Store, row_of
from visuomotor.exploration.survey import check_names
from visuomotor.exploration.targets import Target
from visuomotor.exploration.worker import packed
from visuomotor.protocols.runner.rig import choose_backend, job_count, tracked, versions
from visuomotor.recordings.reading.mapping import read_map

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Machines:
    """How the runs are made, which has no bearing on what they give."""

    jobs: int | None = None
    scheduler: str | None = None
    retry_failed: bool = False
    progress: bool = True


def _contents(path: Path) -> dict[str, Path]:
    """The files that a parameter's path stands for, by their names below its parent."""
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    return {each.relative_to(path.parent).as_posix(): each for each in files}


def _saved_at(path: str) -> dict[str, int]:
    return {name: each.stat().st_mtime_ns for name, each in _contents(Path(path)).items()}


def _named_tables(mapping: Path) -> list[str]:
    read = read_map(mapping)
    return [sha256_of(each.trials) for each in (read, *read.files.values()) if each.trials]


class Study:
    def __init__(self, spec: Spec, space: Space, target: Target | None, machines: Machines) -> None:
        self.spec, self.space, self.machines = spec, space, machines
        self.jobs = job_count(machines.jobs)
        known = [each.name for each in space.first.protocol().findings()]
        for name in set(spec.findings or ()) - {*known, "all"}:
            raise unknown("finding", name, known)
        sweeps = spec if isinstance(spec, SweepSpec) else None
        self.evaluator = Evaluator(
            space.defaults,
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
        check_names(space)

        self._package = package_digest()
        self._saved = {path: _saved_at(path) for path in space.files}
        self._files = {path: sha256_of(Path(path)) for path in space.files}
        if (mapping := space.first.values().get("protocol.like_map")) in self._files:
            self._files[mapping] += digest(_named_tables(Path(mapping)))
        self._defaults = self._by_content(space.defaults.values())
        asked = replace(
            self.evaluator, fixed={}, keep_recordings=False, defaults=replace(space.defaults, parts={})
        )
        own = self.evaluator.protocol.__module__.partition(".")[0]
        self._setup = digest([self._package, self._defaults, asked], own)
        self.made = 0

    def _by_content(self, values: dict[str, Any]) -> dict[str, Any]:
        about = self.space.about
        return {
            name: self._files.get(value, value) if about[name].is_path else value
            for name, value in values.items()
        }

    def key(self, run: Run) -> str:
        """The same for the same code, data, values and seed, in whichever table of the spec they stand."""
        values = self._by_content(self.space.fixed | dict(run.point))
        changes = {name: value for name, value in values.items() if value != self._defaults[name]}
        return sha256(
            json.dumps([self._setup, changes, run.seed, run.held_out], sort_keys=True).encode()
        ).hexdigest()[:24]

    @property
    def provenance(self) -> dict[str, Any]:
        data = self.spec.data and self.spec.data.model_dump(mode="json")
        return {**self.about, "data": data, "backend": self.evaluator.backend, "versions": versions()}

    def _open_store(self) -> Store:
        heading = {"setup": self._setup, **self.provenance, "defaults": self.space.defaults.values()}
        store = Store(self.out and self.out / folder.RUNS, heading)
        if store.setups and self._setup not in store.setups:
            log.info(
                "The runs in %s were made with other code, data or findings, so they are not used again. "
                "They are kept, and vm.open_result reads them.",
                self.out,
            )
        return store

    @contextmanager
    def opened(self, out: str | Path | None, overwrite: bool, dry_run: bool = False) -> Iterator[None]:
        """Without a folder, runs are remembered only within the block."""
        self.out, self._retried = None if out is None else Path(out).expanduser(), set[str]()
        if self.out:
            (folder.check if dry_run else folder.claim)(self.out, self.about, overwrite)
        with ExitStack() as self._resources:
            self._store = self._resources.enter_context(closing(self._open_store()))
            try:
                yield
            except (KeyboardInterrupt, OSError):
                if self.out and not dry_run:
                    log.warning("Stopped. Finished runs are kept, and the same command goes on from here.")
                raise

    @cached_property
    def pool(self) -> LocalPool | ClusterPool:
        """Started only if there is something to run."""
        pool: LocalPool | ClusterPool
        if self.machines.scheduler is None:
            pool = LocalPool(packed(self.evaluator), self.spec.time_limit, self.jobs)
        else:
            files = {
                path: {name: each.read_bytes() for name, each in _contents(Path(path)).items()}
                for path in self._files
            }
            parcel = packed(replace(self.evaluator, files=files, package=self._package))
            pool = ClusterPool(parcel, self.spec.time_limit, self.machines.scheduler)
        return self._resources.enter_context(closing(pool))

    def stored(self, run: Run) -> Record | None:
        """The run's record, unless it has to be made, or made again."""
        record = self._store.get(key := self.key(run))
        if record is None:
            return None
        if record["reason"]:
            more_time = record["timed_out"] and record["elapsed_s"] < self.spec.time_limit
            return None if more_time or (self.machines.retry_failed and key not in self._retried) else record
        if self.out and self.evaluator.keep_recordings:
            return record if "recording" in record and (self.out / record["recording"]).exists() else None
        return record

    def perform(self, runs: Iterable[Run], count: int, title: str) -> None:
        """Make the runs that are not stored yet. `count` and `title` are for the progress bar."""
        for _ in tracked(self._performed(runs), title, count, self.machines.progress):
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
            while waiting and (len(waiting) >= self.pool.window or not ended.empty()):
                yield collected()
        while waiting:
            yield collected()

    def _keep(self, key: str, run: Run, outcome: Outcome) -> None:
        values = self.space.fixed | dict(run.point)
        # A scheduler's workers have copies, but this machine's read the files themselves.
        for path in self._saved.keys() & map(str, values.values()) if self.machines.scheduler is None else ():
            if _saved_at(path) != self._saved[path]:
                raise InputError(f"{path} was changed during the work. Run the command again.")
        record = outcome._asdict()
        if (nwb := record.pop("nwb")) and self.out:
            record["recording"] = f"{folder.RECORDINGS}/{key}.nwb"
            with whole_file(self.out / record["recording"]) as draft:
                draft.write_bytes(nwb)
        self._store.add(key, {"set": values, "seed": run.seed, **record})
        self.made += 1
        if outcome.reason and self.machines.retry_failed:
            self._retried.add(key)

    def row(self, run: Run) -> Record:
        """Of a run that has been performed."""
        record = self._store.get(self.key(run))
        assert record is not None
        return row_of(record, run.point)

    @property
    def fingerprint(self) -> str:
        """Changes with the code, the data, [set] or what is varied and how, but not with more runs."""
        method = self.spec.model_dump(
            include={"sample", "search"}, exclude={"sample": {"points"}, "search": {"evaluations"}}
        )
        return digest([self.key(Run({}, 0)), sorted(self.space.grid), self.space.axes, method])[:12]
