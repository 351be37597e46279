"""`validate`: every published finding beside the model, on fresh seeds."""

import errno
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.registry import register_circuit
from visuomotor.core.errors import InputError, SimulationError
from visuomotor.core.files import sha256_of
from visuomotor.exploration.digests import digest, modules_of, package_digest
from visuomotor.protocols.runner.finding import Finding, measure_all
from visuomotor.protocols.runner.registry import (
    ProtocolLike,
    find_protocol,
    is_file,
    is_own_task,
    protocol_names,
)
from visuomotor.protocols.runner.rig import Rig, choose_backend, job_count, tracked, versions
from visuomotor.protocols.runner.settings import Settings, circuits_of, with_circuits
from visuomotor.recordings.csv_text import write_csv
from visuomotor.reporting.markdown import write_markdown
from visuomotor.reporting.validation_report import TITLE, validation_page
from visuomotor.storage.inputs import inputs_of
from visuomotor.storage.results import write_summary
from visuomotor.storage.resuming import check_resumable, claim_folder, replacing_result
from visuomotor.storage.run_log import Record, RunLog

# No model was tuned on a seed from here up.
FIRST_FRESH_SEED = 9001
MOST_SEEDS = 1000
log = logging.getLogger(__name__)


class Round(NamedTuple):
    """One seed of one protocol: its settings, the names of the findings to measure, and its circuits."""

    settings: Settings
    due: list[str]
    circuits: list[type[Circuit]]


def validate(
    *protocols: ProtocolLike,
    circuits: Sequence[str | type[Circuit]] = (),
    seed: int | None = None,
    seeds: int | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    backend: str = "auto",
    progress: bool = True,
) -> pd.DataFrame:
    """Measure the published findings of these protocols, or of all, and give a row for each.

    Args:
        protocols: Names, classes or task files.
        circuits: Others in place of those protocols' own, as for `run`.
        seed: The first of the consecutive seeds. No model was tuned on the default ones.
        seeds: How many to average, if not each finding's own number.
        set: Parameter values by dotted name.
        out: The result folder. Each seed is kept there as it ends, so a stopped validation can go on.
        overwrite: Whether another result in that folder may be replaced.
        jobs: Seeds that run at a time; by default one a core.
        backend: "cpp", "numpy", or "auto" for the first where there is a compiler.
        progress: Whether a terminal or a notebook shows a progress bar.
    """
    if seeds is not None and not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"seeds must be from 1 to {MOST_SEEDS:,}, not {seeds}.")
    if circuits and not protocols:
        raise InputError("Name the protocols in which those circuits are to run.")
    first = FIRST_FRESH_SEED if seed is None else seed
    types = dict.fromkeys(map(find_protocol, protocols or protocol_names()))
    chosen = {each.name: Settings.of(with_circuits(each, circuits)).updated(set, first) for each in types}
    if len(chosen) < len(types):
        raise InputError("Two of those protocols have the same name. Give each task a name of its own.")
    findings = {name: settings.protocol().findings() for name, settings in chosen.items()}
    if not any(findings.values()):
        raise InputError(f"There is nothing to validate: {', '.join(chosen)} has no findings.")
    backend, jobs = choose_backend(backend), job_count(jobs)
    changes = {name: value for settings in chosen.values() for name, value in settings.changes().items()}
    others = sorted({label for settings in chosen.values() for label in settings.replacements()})
    own = [each.content for each in types if is_own_task(each)]
    request = digest([sorted(chosen), first, seeds, changes, backend, *filter(None, [others, own])])
    about = {"command": "validate", "request": request}
    if out is not None:
        inputs: list[Any] = [path for settings in chosen.values() for path in inputs_of(settings)]
        inputs += filter(is_file, protocols)
        check_resumable(out := Path(out).expanduser(), about, overwrite, inputs)
        claim_folder(out, about)

    package = package_digest()
    every = (each for name in chosen for each in _rounds(chosen[name], findings[name], seeds))
    rounds = {_key(package, backend, each): each for each in every}
    measured = _measured_rounds(rounds, out, jobs, backend, progress)
    values: dict[tuple[str, str], list[tuple[float, str]]] = {}
    for record in map(measured.__getitem__, rounds):
        for finding, value in record["values"].items():
            values.setdefault((record["set"]["protocol"], finding), []).append(
                (value, record["notes"][finding])
            )
    rows = [
        {"protocol": name, **each.verdict(values[name, each.name], with_cause=not (changes or others or own))}
        for name in chosen
        for each in findings[name]
    ]
    table = pd.DataFrame(rows)
    if out is not None:
        fingerprint = digest(list(rounds))[:12]
        summary = {**about, "fingerprint": fingerprint, "seed": first, "set": changes, "backend": backend}
        summary |= {"circuits": others, "versions": versions(), "findings": rows}
        page = TITLE, *validation_page(table, first, changes, others, backend)
        with replacing_result(out, fingerprint) as draft:
            write_csv(table.drop(columns="values"), draft / "findings.csv")
            write_markdown(draft / "findings.md", *page)
            write_summary(draft, *page, summary)
    return table


def _rounds(settings: Settings, findings: Sequence[Finding], seeds: int | None) -> Iterator[Round]:
    for offset in range(max((seeds or each.seeds for each in findings), default=0)):
        due = [each.name for each in findings if offset < (seeds or each.seeds)]
        yield Round(settings.updated(seed=settings.seed + offset), due, circuits_of(settings.protocol_type))


def _key(package: str, backend: str, seed: Round) -> str:
    """A digest of all that a seed's values depend on."""
    code, values = [seed.settings.protocol_type, *seed.circuits], seed.settings.values()
    files = list(map(sha256_of, inputs_of(seed.settings)))
    return digest([package, backend, code, values, seed.settings.seed, seed.due, files], modules_of(code))


def _measured_rounds(
    rounds: Mapping[str, Round], out: Path | None, jobs: int, backend: str, progress: bool
) -> dict[str, Record]:
    with closing(RunLog(out)) as finished:
        measured = {key: kept for key in rounds if (kept := finished.get(key))}
        left = [key for key in rounds if key not in measured]
        log.info("Seeds to measure: %d of %d.", len(left), len(rounds))
        workers = max(1, min(jobs, len(left)))
        calls = (delayed(_measure)(key, rounds[key], jobs // workers, backend) for key in left)
        try:
            results = Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)
            for key, record, simulated in tracked(results, "validate", len(left), progress):
                measured[key] = record
                # A simulation may have failed through the machine's fault, so it is tried again next time.
                if simulated:
                    finished.add(key, record)
        except KeyboardInterrupt:
            if out:
                log.warning("Stopped. The same command with --out %s goes on from here.", out)
            raise
    return measured


def _measure(key: str, seed: Round, jobs: int, backend: str) -> tuple[str, Record, bool]:
    """The record has the form of a sweep's run. A failed simulation fails only this seed's findings."""
    settings, due, circuits = seed
    # A system may give its circuits by name, and this may be a new process.
    for circuit in circuits:
        register_circuit(circuit)
    findings, simulated = [each for each in settings.protocol().findings() if each.name in due], True
    try:
        found = measure_all(findings, lambda more: Rig(settings.updated(more), jobs, backend).perform())
    except SimulationError as error:
        # A compiler reports a full disk only in words. That is no verdict on the model.
        if os.strerror(errno.ENOSPC) in str(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
        found, simulated = [(float("nan"), str(error))] * len(due), False
    values, notes = (dict(zip(due, each, strict=True)) for each in zip(*found, strict=True))
    changes = {"protocol": settings.protocol_type.name, **settings.changes()}
    return key, {"set": changes, "seed": settings.seed, "values": values, "notes": notes}, simulated
