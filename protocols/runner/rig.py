"""What a protocol runs on: its circuits, its electrode, its random streams and the machine's cores."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from platform import python_version
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from rich.console import Console
from rich.progress import track

from visuomotor import __version__
from visuomotor.circuits.blueprint import Part
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.cache import can_compile
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.seeds import derive, generator
from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.electrode import Electrode, ElectrodeParameters
from visuomotor.recordings.recording import Recording

BACKENDS = ("auto", "cpp", "numpy")
log = logging.getLogger(__name__)
Item = TypeVar("Item")
Done = TypeVar("Done")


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


def tracked(results: Iterable[Done], name: str, total: int, progress: bool) -> Iterable[Done]:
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
        self.settings, self.progress = settings.updated(settings.protocol().implied()), progress
        self.jobs, self.backend = job_count(jobs), choose_backend(backend)

    def perform(self) -> Recording:
        """Run the protocol, and note in the recording how it was made."""
        protocol = self.settings.protocol()
        recording = protocol.run(self)
        units = recording.units
        if len(units) and protocol.circuits and "wiring" not in units:
            units = units.assign(wiring=self.settings.seed_of(f"circuit.{protocol.circuits[0].name}"))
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
                **recording.provenance,
            },
        )

    def seed(self, *path: str | int) -> int:
        """A block's seed, from the protocol's stream. Name it by what it is, never by who runs it."""
        return derive(self.settings.seed_of("protocol"), *path)

    def rng(self, *path: str | int) -> np.random.Generator:
        return generator(self.settings.seed_of("protocol"), *path)

    def circuit(self, circuit: type[Circuit]) -> Any:
        """The circuit with this run's parameters and wiring seed."""
        return self.settings.circuit(circuit)

    @property
    def electrode(self) -> Electrode:
        parameters = self.settings.parts["electrode"]
        assert isinstance(parameters, ElectrodeParameters)
        return Electrode(parameters, self.settings.seed_of("electrode"))

    def simulator(self, circuit: Circuit, *, task: Sequence[Part] = (), stepped: bool = False) -> Simulator:
        """`task` joins the run and may use the protocol's parameters. `stepped` allows controllers."""
        task_parameters = self.settings.parts["protocol"] if task else None
        return Simulator(
            circuit, task=task, task_parameters=task_parameters, compile=self.backend == "cpp" and not stepped
        )

    def map(self, work: Callable[[Item], Done], items: Sequence[Item], *simulators: Simulator) -> list[Done]:
        """`work` on each item, in order. Compiled simulators get threads, anything else processes."""
        binaries = [simulator.binary for simulator in simulators if simulator.binary]
        threads = bool(binaries) and len(binaries) == len(simulators)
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
