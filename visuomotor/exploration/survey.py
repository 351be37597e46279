"""What a sweep will need, found by following the protocol up to its first simulation."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from visuomotor.circuits.blueprint import Operation, Part
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.cache import structure_key
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.exploration.space import Space
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings

MOST_SURVEYED = 200


class _Reached(Exception):
    pass


class _Unstarted(Simulator):
    def run(self, block: Any) -> NoReturn:
        raise _Reached


class _Surveyor(Rig):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, jobs=1, backend="numpy")
        self.structures: set[str] = set()
        self.met: set[str] = set()

    def simulator(self, circuit: Circuit, *, task: Sequence[Part] = (), stepped: bool = False) -> Simulator:
        parameters = self.settings.parts["protocol"] if task else None
        simulator = _Unstarted(circuit, task=task, task_parameters=parameters, compile=False)
        self.met.add(circuit.name)
        if not stepped and not simulator.blueprint.of_kind(Operation):
            self.structures.add(structure_key(simulator.blueprint))
        return simulator

    def map(self, *arguments: Any) -> NoReturn:
        raise _Reached


def structures(settings: Settings) -> frozenset[str]:
    """The keys of the binaries that the run needs. A protocol in closed form is not followed."""
    rig = _Surveyor(settings)
    circuits = [each for each in map(rig.circuit, settings.protocol_type.circuits) if each.blueprint().parts]
    if circuits:
        with suppress(_Reached):
            rig.settings.protocol().run(rig)
    # The later circuits of a chain.
    for circuit in circuits:
        if circuit.name not in rig.met:
            rig.simulator(circuit)
    return frozenset(rig.structures)


def check_names(space: Space) -> None:
    """Only the protocol can tell that a population, an epoch or a signal is misspelt."""
    named = [
        {name: value}
        for name, levels in space.grid.items()
        for value in levels[:MOST_SURVEYED]
        if not space.about[name].is_path
        and any(isinstance(each, str) for each in (value if isinstance(value, list) else [value]))
    ]
    for changes in named or [{}]:
        space.attempt(changes, structures)
