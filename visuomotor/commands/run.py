"""`run`: perform a protocol, and write its result folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError
from visuomotor.core.files import dotted, read_toml
from visuomotor.core.units import amount
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.registry import (
    ProtocolLike,
    find_protocol,
    is_file,
    is_own_task,
    protocol_names,
)
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings, with_circuits
from visuomotor.recordings.recording import Recording
from visuomotor.reporting.description import describe_settings
from visuomotor.reporting.run_report import findings_section, methods_section, stand_ins
from visuomotor.storage.inputs import file_to_replay, inputs_of
from visuomotor.storage.results import check_destination, result_folder, write_summary
from visuomotor.storage.run_file import RunFile, read_run_file, write_run_file

PathLike = str | Path


def run(
    protocol: ProtocolLike,
    *,
    circuits: Sequence[str | type[Circuit]] = (),
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    image: PathLike | None = None,
    like: PathLike | Recording | None = None,
    map: PathLike | None = None,
    trials: PathLike | None = None,
    backend: str | None = None,
    progress: bool = True,
) -> Recording:
    """Perform a protocol, by name or class, or a task, from a file or a dict; or repeat a `run.toml`.

    circuits: others in place of the protocol's own. Each replaces the one that it derives from or is named
    after, or else the protocol's only circuit. In a task, other circuits replace all its own.
    set: parameter values by dotted name. out: the result folder; without it nothing is written.
    image: the stimulus of a protocol that takes one. like: a recording whose trials are replayed, read with
    `map` and `trials`. backend: "cpp", "numpy", or "auto" for the first where there is a compiler.
    """
    like = file_to_replay(like) if isinstance(like, Recording) else like
    files = {"image": image, "like": like, "like_map": map, "like_trials": trials}
    file_changes = {f"protocol.{name}": path for name, path in files.items() if path is not None}
    plan = plan_run(protocol, dotted(set or {}), file_changes, circuits)
    settings = plan.settings.updated(seed=seed)
    if out is not None:
        own_file = [protocol] if isinstance(protocol, PathLike) and protocol not in protocol_names() else []
        check_destination(out, overwrite, [*own_file, *inputs_of(settings)])
    rig = Rig(settings, jobs, backend or plan.backend, progress)
    recording = rig.perform()
    if plan.fitted_to:
        recording = replace(recording, provenance={**recording.provenance, "fitted_to": list(plan.fitted_to)})
    if out is not None:
        with result_folder(out, overwrite) as folder:
            write_run(folder, RunFile(rig.settings, rig.backend, plan.fitted_to), recording)
    return recording


def is_task(content: Mapping[str, Any]) -> bool:
    """Whether a file is a task, and not a run file."""
    return "protocol" not in content and bool({"task", "steps", "places"} & content.keys())


def plan_run(
    protocol: ProtocolLike,
    changes: Mapping[str, Any],
    files: Mapping[str, Any],
    circuits: Sequence[str | type[Circuit]] = (),
) -> RunFile:
    is_folder = isinstance(protocol, PathLike) and Path(protocol, "run.toml").is_file()
    if is_folder and protocol not in protocol_names():
        protocol = Path(str(protocol), "run.toml")
    if is_file(protocol) and not is_task(read_toml(str(protocol))):
        return read_run_file(Path(str(protocol)), {**changes, **files}, circuits)
    defaults = Settings.of(with_circuits(find_protocol(protocol), circuits))
    for name in files.keys() - defaults.values().keys():
        option = name.removeprefix("protocol.").removeprefix("like_")
        raise InputError(f"The protocol {defaults.protocol_type.name} takes no --{option}.")
    return RunFile(defaults.updated({**changes, **files}))


def findings_of(protocol: Protocol, recording: Recording, with_cause: bool = False) -> list[dict[str, Any]]:
    """The verdicts that one run can give."""
    return [
        each.verdict([each.measured(recording)], with_cause)
        for each in protocol.findings()
        if not each.needs_other_runs
    ]


def write_run(folder: Path, run: RunFile, recording: Recording) -> None:
    from visuomotor.analysis.report.treatment_sections import treatment_sections
    from visuomotor.analysis.unit_table import unit_table
    from visuomotor.recordings.csv_text import write_csv
    from visuomotor.recordings.saving import save

    protocol = run.settings.protocol()
    write_run_file(folder / "run.toml", run)
    save(recording, folder / "recording.nwb")
    write_csv(recording.trials, folder / "trials.csv")
    write_csv(unit_table(recording), folder / "units.csv")

    is_changed = run.settings.changes() or protocol.replaced or is_own_task(type(protocol))
    findings = findings_of(protocol, recording, with_cause=not is_changed)
    elsewhere = len(protocol.findings()) - len(findings)
    note = f"These are one run's values. The command 'visuomotor validate {protocol.name}' uses fresh seeds"
    note += f", and adds those that need further runs ({elsewhere})." if elsewhere else "."
    description = describe_settings(run.settings)
    sections = [
        *description.pictures(),
        *([findings_section("Findings", findings, note)] if protocol.findings() else []),
        *treatment_sections(recording),
        *protocol.sections(recording),
        methods_section(description, run.backend),
    ]
    changes = ", ".join(f"{name} = {value}" for name, value in run.settings.changes().items())
    lead = f"Simulated: {recording.extent}, seed {run.settings.seed}.{stand_ins(type(protocol))} "
    if "passed_over" in recording.provenance:
        lead += f"{amount(recording.provenance['passed_over'], 'unresponsive cell')} passed over. "
    lead += f"Changed from the defaults: {changes}." if changes else "Default parameters."
    summary = {"protocol": protocol.name, "seed": run.settings.seed, "findings": findings}
    write_summary(folder, protocol.name, lead, sections, summary | {"measures": protocol.measures(recording)})
