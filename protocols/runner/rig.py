"""What a protocol runs on: its circuits, its electrode, its random streams and the machine's cores."""

import logging
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from platform import python_version
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import track

from visuomotor import __version__
from visuomotor.circuits.blueprint import Part
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.cache import can_compile, structure_key
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.names import Names
from visuomotor.circuits.system import System
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.seeds import derive, generator
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.screening import responsive_depths
from visuomotor.protocols.runner.settings import Settings, circuits_of
from visuomotor.recordings.electrode import Electrode, ElectrodeParameters
from visuomotor.recordings.recording import Recording

BACKENDS = ("auto", "cpp", "numpy")
log = logging.getLogger(__name__)
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@cache
def _library_versions() -> dict[str, str]:
    names = ("brian2", "numpy", "scipy", "pandas", "neo", "elephant", "pynwb")
    return {name: version(name) for name in names}


def versions() -> dict[str, str]:
    return {"visuomotor": __version__, "python": python_version(), **_library_versions()}


def job_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    return jobs or cpu_count()


def choose_backend(backend: str) -> str:
    if backend not in BACKENDS:
        raise unknown("back end", backend, BACKENDS)
    if backend == "numpy" or can_compile():
        return "numpy" if backend == "numpy" else "cpp"
    if backend == "cpp":
        raise InputError(
            "The cpp back end needs a C++ compiler and make, which were not found. "
            "--backend numpy runs without them; its random numbers differ."
        )
    log.warning("No C++ compiler or make was found, so this runs on Brian2's slower NumPy target.")
    return "numpy"


def tracked(results: Iterable[Outcome], name: str, total: int, progress: bool) -> Iterable[Outcome]:
    """With a progress bar, where someone is watching."""
    console = Console(stderr=True)
    # Without ipywidgets, Rich would print a warning in place of each update of the bar.
    hidden = not (progress and (find_spec("ipywidgets") if console.is_jupyter else console.is_terminal))
    return track(results, name, total=total, console=console, transient=True, disable=hidden)


class Rig:
    """It can be pickled, so work that `map` sends to other processes may use it."""

    def __init__(
        self, settings: Settings, jobs: int | None = None, backend: str = "auto", progress: bool = False
    ) -> None:
        self.settings, self.progress = settings, progress
        self.jobs, self.backend = job_count(jobs), choose_backend(backend)
        self._depths: Sequence[Any] | None = None
        self.settings = settings.updated(settings.protocol().derived_parameters(self))

    def perform(self) -> Recording:
        """Run the protocol, and note in the recording how it was made."""
        protocol, screened = self.settings.protocol(), {}
        if self.electrode.parameters.responsive and self._depths is None:
            self._depths, screened["passed_over"] = responsive_depths(self.electrode.parameters, self._screen)
        recording = protocol.run(self)
        for column in protocol.perturbations().keys() - set(recording.trials):
            raise InputError(
                f"{protocol.name} has no trial column '{column}', so it did not apply that perturbation. Its "
                "`run` must use rig.marked and rig.experiment."
            )
        units = recording.units
        wired = [each for each in circuits_of(type(protocol)) if not issubclass(each, System)]
        if len(units) and wired and "wiring" not in units:
            units = units.assign(wiring=self.settings.seed_of(f"circuit.{wired[0].name}"))
        return replace(
            recording,
            units=units,
            conditions=recording.conditions or protocol.conditions,
            epochs={**protocol.epochs, **recording.epochs},
            provenance={
                "protocol": protocol.name,
                "simulated": True,
                "seed": self.settings.seed,
                "parameters": self.settings.values(),
                "backend": self.backend,
                "versions": versions(),
                **({"circuits": labels} if (labels := self.settings.replacements()) else {}),
                **screened,
                **recording.provenance,
            },
        )

    def _screen(self, depths: Sequence[Any]) -> Recording:
        """The same trials unperturbed, so that treated and untreated runs keep the same cells."""
        plain = {"electrode.own_trials": False, "electrode.signals": ()}
        rig = copy(self)
        rig.settings, rig._depths = self.settings.unperturbed().updated(plain), depths
        return rig.perform()

    def check(self) -> None:
        """Refuse, without running anything, an electrode or a perturbation that does not fit the circuits."""
        if any(each.populations() for each in self.settings.protocol().simulated(self)):
            self.experiment()

    def structures(self) -> frozenset[str]:
        """The keys of the binaries that the run needs, without compiling them."""
        circuits = [each for each in self.settings.protocol().simulated(self) if each.blueprint().parts]
        return frozenset(
            structure_key(each.blueprint) for each in map(self.simulator, circuits) if each.compiles
        )

    def seed(self, *path: str | int) -> int:
        """A block's seed, from the protocol's stream. Name it by what it is, never by who runs it."""
        return derive(self.settings.seed_of("protocol"), *path)

    def rng(self, *path: str | int) -> np.random.Generator:
        return generator(self.settings.seed_of("protocol"), *path)

    def circuit(self, circuit: type[Circuit] | str) -> Any:
        """The circuit with this run's parameters and wiring seed, or the one that a user put in its place."""
        return self.settings.circuit(circuit)

    @property
    def electrode(self) -> Electrode:
        parameters = self.settings.parts.get("electrode")
        if not isinstance(parameters, ElectrodeParameters):
            return Electrode(ElectrodeParameters(units=0), 0)
        return Electrode(parameters, self.settings.seed_of("electrode"), self._depths)

    def marked(self, trials: pd.DataFrame, *stream: str | int) -> pd.DataFrame:
        """The trials with a column for each perturbation, true where it acts.

        stream: tells apart several tables that are marked one by one, such as those of several networks.
        """
        protocol = self.settings.protocol()
        by = [name for name in protocol.conditions if name in trials]
        for column, perturbation in protocol.perturbations().items():
            trials = trials.assign(
                **{column: perturbation.chosen_trials(trials, by, self.rng(column, *stream))}
            )
            # Random schedules are balanced against each other too.
            by.append(column)
        return trials

    def experiment(self, circuits: Sequence[Circuit] | None = None) -> Experiment:
        """The electrode and the perturbations in these circuits; by default in those of the protocol."""
        protocol = self.settings.protocol()
        return Experiment(
            protocol, circuits or protocol.simulated(self), self.electrode, self.settings.seed_of("protocol")
        )

    def simulator(self, circuit: Circuit, *, task: Sequence[Part] = (), stepped: bool = False) -> Simulator:
        """`task` joins the run and may use the protocol's parameters. `stepped`: Python closes the loop."""
        populations = Names("population", {circuit.name: circuit.populations()})
        names = [
            name for each in self.settings.protocol().perturbations().values() for name in each.populations
        ]
        return Simulator(
            circuit,
            task=task,
            task_parameters=self.settings.parts["protocol"] if task else None,
            compile=self.backend == "cpp",
            perturbed=[populations[name] for name in names if name in populations],
            stepped=stepped,
        )

    def map(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], *simulators: Simulator
    ) -> list[Outcome]:
        """`work` on each item, in order. Binaries that run by themselves get threads, all else processes."""
        binaries = [simulator.binary for simulator in simulators if simulator.binary]
        threads = bool(simulators) and all(each.binary and not each.stepped for each in simulators)
        parallel = Parallel(
            max(1, min(self.jobs, len(items))),
            backend="threading" if threads else "loky",
            return_as="generator",
        )
        try:
            results = parallel(delayed(work)(item) for item in items)
            return list(tracked(results, self.settings.protocol_type.name, len(items), self.progress))
        finally:
            for binary in binaries:
                binary.abort()
