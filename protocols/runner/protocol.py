"""What every experiment offers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from visuomotor.analysis.conditions import TREATMENT
from visuomotor.analysis.report.sections import Section
from visuomotor.circuits.circuit import Circuit
from visuomotor.core.parameters import SeededParameters
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.perturbation import PerturbableParameters, Perturbation
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

if TYPE_CHECKING:
    from visuomotor.protocols.runner.rig import Rig
    from visuomotor.protocols.runner.trial_comparison import TrialComparison

# The shipped tasks that are files, and the folder of each.
SHIPPED_TASKS = {
    name: name.replace("-", "_") for name in ("reach-in-depth", "fixation-in-depth", "covert-attention")
}


def shipped_task_file(name: str) -> Path:
    return Path(__file__).parents[1] / SHIPPED_TASKS[name] / "task.toml"


class Protocol(ABC):
    """An experiment. The first line of a subclass's docstring is its summary.

    conditions: the trial columns that define a condition.
    defaults: this experiment's own values for parameters of the electrode or a circuit, by dotted name.
    quick: changes that make a run take a second or two, for tests.
    replaced: for each of the protocol's own circuits that a user has replaced, the one in its place.
    has_electrode: False for an experiment that records behaviour alone.
    misfit_is_likelihood: True where `misfit` is a negative log-likelihood.
    content: the keys of the task file that it was made from, if any.
    folder: that of the shipped findings and figures that a task file takes.
    """

    name: ClassVar[str]
    citation: ClassVar[str] = ""
    circuits: ClassVar[Sequence[type[Circuit]]] = ()
    Parameters: ClassVar[type[SeededParameters]] = PerturbableParameters
    conditions: ClassVar[tuple[str, ...]] = ()
    epochs: ClassVar[Mapping[str, Epoch]] = {}
    defaults: ClassVar[Mapping[str, Any]] = {}
    quick: ClassVar[Mapping[str, Any]] = {}
    replaced: ClassVar[Mapping[type[Circuit], type[Circuit]]] = {}
    has_electrode: ClassVar[bool] = True
    misfit_is_likelihood: ClassVar[bool] = False
    content: ClassVar[Mapping[str, Any]] = {}
    folder: ClassVar[str | None] = None

    def __init__(self, parameters: Any) -> None:
        self.parameters = parameters

    @classmethod
    def performed_by(cls, circuits: Sequence[type[Circuit]]) -> "type[Protocol] | None":
        """The same experiment with quite other circuits, if it can give any circuit its inputs."""
        return None

    @abstractmethod
    def run(self, rig: "Rig") -> Recording:
        """Perform the experiment. The caller adds `conditions`, `epochs` and provenance."""

    def simulated(self, rig: "Rig") -> Sequence[Circuit]:
        """The circuits as `run` simulates them. Override it where the task decides their size or task."""
        return [rig.circuit(each) for each in self.circuits]

    def perturbations(self) -> Mapping[str, Perturbation]:
        """Those that are set, by the trial column that marks each."""
        if not isinstance(p := self.parameters, PerturbableParameters):
            return {}
        named = {TREATMENT: p.perturbation} | {
            f"{TREATMENT}_{name}": each for name, each in p.perturbations.items()
        }
        return {column: each for column, each in named.items() if each.populations}

    def derived_parameters(self, rig: "Rig") -> Mapping[str, Any]:
        """Parameter values, by dotted name, that follow from others, such as a replayed file's unit count."""
        return {}

    def findings(self) -> Sequence[Finding]:
        """The published results that the report and `validate` test."""
        return self._shipped("findings", "FINDINGS") or ()

    def measures(self, recording: Recording) -> dict[str, float]:
        """Numbers that sum up a run, for `summary.json` and sweeps."""
        shipped = self._shipped("measures", "summary")
        return shipped(recording) if shipped else {}

    def read_trials(self, path: Path) -> Recording | None:
        """A user's table of trials, checked, for `fit` and `sweep` to set this protocol against.

        A behavioural protocol overrides this and `misfit`. The table is read once, before parameters vary.
        Put all that `misfit` needs into the trial table, a row a trial, since `fit` holds out rows: evenly
        within the recording's `conditions`. With None, the file is loaded and compared as spikes.
        """
        return None

    def misfit(self, rig: "Rig", data: Recording) -> float:
        """How badly the rig's parameters account for `data`, which is any subset of `read_trials`'s rows.

        Replay the trials on the rig's circuits, or score them in closed form; `run` is not called first.
        Lower is better. Give a mean over trials, not a sum, so that subsets of any size compare: a distance,
        or with `misfit_is_likelihood` the negative log-likelihood of a trial in nats.
        """
        raise NotImplementedError(f"{self.name} has `read_trials`, so it needs `misfit` too.")

    def compare_trials(self, models: Mapping[str, Recording], data: Recording) -> "TrialComparison":
        """Override this to have `compare` set this protocol's runs, by name, against behaviour.

        `data` is a table from `read_trials`, or another recording. `self` has the default parameters, so
        take what a run used from its recording.
        """
        raise NotImplementedError(f"{self.name} has no comparison of its own.")

    def outline(self) -> dict[str, str]:
        """The task's places and timeline as text, by heading. `describe` opens with it."""
        return {}

    def pictures(self) -> list[Section]:
        """The same as figures, with which a report opens."""
        return []

    def sections(self, recording: Recording) -> list[Section]:
        """The report's figures and tables, between its verdicts and its methods."""
        if shipped := self._shipped("figures", "sections"):
            return shipped(recording, self)
        from visuomotor.analysis.overview import overview

        return overview(recording) if len(recording.units) else []

    def _shipped(self, module: str, name: str) -> Any:
        """A shipped protocol keeps these in modules beside it, which load only when needed."""
        pattern = r"visuomotor\.protocols\.(?!runner|tasks)(\w+)\.protocol"
        found = (re.fullmatch(pattern, kind.__module__) for kind in type(self).__mro__)
        folder = self.folder or next((each[1] for each in found if each), None)
        path = f"visuomotor.protocols.{folder}.{module}"
        return getattr(import_module(path), name) if folder and find_spec(path) else None
