"""One run, and the numbers that it gives."""

import errno
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.registry import register_circuit
from visuomotor.core.errors import SimulationError, VisuomotorError
from visuomotor.exploration.digests import package_digest
from visuomotor.exploration.space import Run
from visuomotor.exploration.spec import Power
from visuomotor.exploration.targets import Target
from visuomotor.exploration.worker import RunTimer
from visuomotor.protocols.runner.finding import Finding, measure_all
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig, choose_backend
from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.recording import Recording

# The columns of a table of runs that stand before, and after, its findings, measures and distances.
FIRST_COLUMNS = ["seed", "status", "reason", "elapsed_s"]
LAST_COLUMNS = ["p_value", "sham_p_value", "note", "recording"]
OWN_COLUMNS = {*FIRST_COLUMNS, *LAST_COLUMNS, "findings_passed", "distance", "loss", "stage"}


class Outcome(NamedTuple):
    """A run has failed if it has a `reason`. `note` says why a value is missing from one that has not."""

    values: Mapping[str, float]
    elapsed_s: float
    reason: str = ""
    timed_out: bool = False
    note: str = ""
    nwb: bytes | None = None


class MachineError(SimulationError):
    """A fault of the machine, such as a broken compiler. It stops the work, and fails no run."""


def column(name: str) -> str:
    """The column of a finding or a measure, which must not take the name of one of the table's own."""
    return f"model.{name}" if name in OWN_COLUMNS else name


def outputs_of(table: pd.DataFrame) -> list[str]:
    """The columns of a table of runs that hold findings, measures and distances."""
    after = table.columns[table.columns.get_loc("elapsed_s") + 1 :]
    return [name for name in after if name not in LAST_COLUMNS]


def chosen_findings(protocol: Protocol, names: list[str] | None) -> list[Finding]:
    if names is None:
        return [each for each in protocol.findings() if not each.needs_other_runs]
    return [each for each in protocol.findings() if "all" in names or each.name in names]


class _WorkerRig(Rig):
    """Stops the run's timer while a circuit compiles."""

    def __init__(self, settings: Settings, backend: str, timer: RunTimer) -> None:
        super().__init__(settings, 1, backend)
        self._timer = timer

    def simulator(self, *arguments: Any, **options: Any) -> Simulator:
        with self._timer.paused():
            try:
                simulator = super().simulator(*arguments, **options)
                _ = simulator.binary
                return simulator
            except SimulationError as error:
                raise MachineError(str(error)) from None


@dataclass
class Evaluator:
    """Makes runs in a worker process, and measures them.

    circuits: all that the protocol runs. A system may give them by name, so a worker must register them.
    files: for another machine, the content of each path that a parameter names, by path below its parent.
    package: for another machine, the digest that its visuomotor must have.
    """

    defaults: Settings
    circuits: Sequence[type[Circuit]]
    fixed: Mapping[str, Any]
    backend: str
    findings: list[str] | None
    measures: bool
    target: Target | None
    power: Power | None
    keep_recordings: bool
    files: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)
    package: str | None = None
    _scratch: Path = field(default_factory=Path)
    _copies: dict[str, Path] = field(default_factory=dict)

    @property
    def protocol(self) -> type[Protocol]:
        return self.defaults.protocol_type

    def prepare(self, scratch: Path) -> None:
        """Get ready for the first run. Each worker calls it once."""
        if self.package and self.package != package_digest():
            raise MachineError("its visuomotor, Python or libraries differ from those that sent the work.")
        choose_backend(self.backend)
        for circuit in self.circuits:
            register_circuit(circuit)
        self._scratch = scratch
        for number, (path, contents) in enumerate(self.files.items()):
            self._copies[path] = scratch / str(number) / Path(path).name
            for name, content in contents.items():
                (copy := scratch / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
        # Slow imports would otherwise count against the first run's time limit.
        if self.protocol.has_electrode:
            import_module("elephant.statistics")
        if self.backend == "numpy" and self.protocol.circuits:
            import_module("brian2")

    def evaluate(self, run: Run, timer: RunTimer) -> Outcome:
        def rig_with(extra: Mapping[str, Any]) -> Rig:
            changes = {**self.fixed, **run.point, **extra}
            local = {name: self._copies.get(str(value), value) for name, value in changes.items()}
            return _WorkerRig(self.defaults.updated(local, run.seed), self.backend, timer)

        def recording_with(extra: Mapping[str, Any] | None = None) -> Recording:
            return rig_with(extra).perform() if extra else recording()

        try:
            rig = rig_with({})
            # The simulation waits until it is needed, since a fit to a table of trials may do without it.
            recording = cache(rig.perform)
            values, note = self._values(rig, recording_with, run.held_out)
            kept = recording() if self.keep_recordings else None
        except (Exception, SystemExit) as error:
            if isinstance(error, MachineError) or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
                raise
            kind = "" if isinstance(error, VisuomotorError) else f"{type(error).__name__}: "
            return Outcome({}, timer.elapsed, f"{kind}{error}"[:1000] or type(error).__name__)
        return Outcome(values, timer.elapsed, note=note, nwb=self._as_nwb(kept) if kept else None)

    def _values(
        self, rig: Rig, recording: Callable[..., Recording], held_out: bool
    ) -> tuple[dict[str, float], str]:
        protocol = rig.settings.protocol()
        findings = chosen_findings(protocol, self.findings) if self.findings != [] else []
        measured = zip(findings, measure_all(findings, recording), strict=True)
        verdicts = [each.verdict([value]) for each, value in measured]
        values = {column(each["name"]): each["model"] for each in verdicts}
        if verdicts:
            values["findings_passed"] = sum(each["passed"] for each in verdicts)
        for name, value in (protocol.measures(recording()) if self.measures else {}).items():
            values[f"measure.{name}" if column(name) in values else column(name)] = float(value)
        if self.target:
            values |= self.target.distances(rig, recording, held_out)
        if self.power:
            from visuomotor.exploration.power import p_value

            values["p_value"] = p_value(recording(), self.power)
        return values, " ".join(f"{each['name']}: {each['note']}" for each in verdicts if each["note"])

    def _as_nwb(self, recording: Recording) -> bytes:
        from visuomotor.recordings.saving import save

        return save(recording, self._scratch / "recording.nwb", overwrite=True).read_bytes()
