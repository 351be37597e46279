"""Circuits that are wired together, and run as one."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.block import Output
from visuomotor.circuits.blueprint import (
    MAIN_CLOCK,
    Blueprint,
    Log,
    Neurons,
    Operation,
    Part,
    Projection,
    Synapses,
    split,
)
from visuomotor.circuits.circuit import Circuit, Observable, Population, Port, readable
from visuomotor.circuits.connection import Connection, Kernel
from visuomotor.circuits.engine.inlets import End, Inlets, Link, sets_its_port
from visuomotor.circuits.names import Names
from visuomotor.circuits.registry import find_circuit
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import derive

NANOSECOND = 1e-9


class System(Circuit):
    """Circuits and the connections between them. It is itself a circuit, and compiles as one binary.

    A subclass gives a `name`, its `circuits` (classes, or names such as "v6a") and `connections`. Each
    circuit keeps its own time step, and its parameters stay `circuit.NAME.PARAMETER`. The system has their
    ports, outputs and populations, as "circuit.name" or, where only one circuit has it, as "name".
    """

    circuits: ClassVar[Sequence[type[Circuit] | str]] = ()

    def __init__(self, parameters: Any, seed: int, members: Sequence[Circuit] | None = None) -> None:
        """members: the circuits, ready made. Without them, each has its default parameters."""
        super().__init__(parameters, seed)
        if members is None:
            kinds = self.member_types()
            members = [kind(kind.Parameters(), derive(seed, f"circuit.{kind.name}")) for kind in kinds]
        self.members = {each.name: each for each in members}

    @classmethod
    def member_types(cls) -> list[type[Circuit]]:
        if not isinstance(cls.circuits, list | tuple) or not cls.circuits:
            raise InputError(
                f"{cls.__name__} names no circuits. Add a line such as: circuits = (Mine, 'v6a')"
            )
        return [find_circuit(each) for each in cls.circuits]

    def connections(self) -> Sequence[Connection]:
        """They may use `self.parameters`, `self.seed` and, by name, the circuits in `self.members`."""
        return ()

    def _gathered(self, values: Callable[[Circuit], Mapping[str, Any]]) -> dict[str, Any]:
        return {
            f"{circuit}.{name}": each
            for circuit, member in self.members.items()
            for name, each in values(member).items()
        }

    def _named(self, kind: str, entries: Callable[[Circuit], Mapping[str, Any]], field: str) -> Names[Any]:
        """`field` is the one in which an entry names its group."""

        def within(circuit: str, own: Mapping[str, Any]) -> Mapping[str, Any]:
            if isinstance(own, Names):
                return Names(kind, {name: within(circuit, each) for name, each in own.by_circuit.items()})
            return {
                name: replace(each, **{field: f"{circuit}.{getattr(each, field)}"})
                for name, each in own.items()
            }

        return Names(kind, {name: within(name, entries(member)) for name, member in self.members.items()})

    def _joined(self, blueprints: Mapping[str, Blueprint]) -> Blueprint:
        clocks = {
            f"{name}.{clock}": dt for name, each in blueprints.items() for clock, dt in each.clocks.items()
        }
        step = math.gcd(*(round(dt / NANOSECOND) for dt in clocks.values())) * NANOSECOND
        return Blueprint(
            tuple(_within(name, part) for name, each in blueprints.items() for part in each.parts),
            {MAIN_CLOCK: next((dt for dt in clocks.values() if math.isclose(dt, step)), step), **clocks},
            # A circuit that asks for double precision gets it.
            max(each.dtype for each in blueprints.values()),
            tuple(speedup.within(name) for name, each in blueprints.items() for speedup in each.speedups),
        )

    @cached_property
    def _unconnected(self) -> tuple[Blueprint, dict[str, float]]:
        built = {name: member.with_constants() for name, member in self.members.items()}
        constants = {f"{name}.{key}": value for name, (_, own) in built.items() for key, value in own.items()}
        return self._joined({name: blueprint for name, (blueprint, _) in built.items()}), constants

    @cached_property
    def _all_ports(self) -> Names[Port]:
        return self._named("port", lambda member: member.ports(), "variable")

    @cached_property
    def _links(self) -> list[Link]:
        connections = self.connections()
        if not isinstance(connections, list | tuple) or not all(
            isinstance(each, Connection) for each in connections
        ):
            raise InputError(f"{type(self).__name__}.connections must return a list of vm.Connection.")
        return [self._link(each) for each in connections]

    def _link(self, connection: Connection) -> Link:
        blueprint, _ = self._unconnected

        def end(circuit: str, port: Port) -> End:
            group, variable = split(f"{circuit}.{port.variable}")
            is_shared = "shared" in blueprint.declaration(f"{group}.{variable}").flags
            cells = range(1 if is_shared else blueprint[group].size) if port.cells is None else port.cells
            return End(group, variable, np.asarray(cells))

        try:
            sources = {name: {**each.populations(), **each.outputs()} for name, each in self.members.items()}
            sender, output = Names("output or population", sources).owner(connection.source)
            receiver, port = self._all_ports.owner(connection.target)
            if given := readable(self.members[sender], output):
                source = end(sender, given)
            else:
                spiking = self.members[sender].populations()[output]
                source = End(f"{sender}.{spiking.group}", None, np.asarray(spiking.cells))
            target = end(receiver, self.members[receiver].ports()[port])
        except InputError as error:
            raise connection.refusal(str(error).rstrip(".")) from None
        fields = None, None
        if isinstance(connection.weights, Kernel):
            fields = self.members[sender].fields(output), self.members[receiver].fields(port)  # type: ignore[assignment]
        return Link(
            connection, source, target, connection.wiring((len(source.cells), len(target.cells)), fields)
        )

    @cached_property
    def _inlets(self) -> Inlets:
        return Inlets(self._unconnected[0], self._links)

    def blueprint(self) -> Blueprint:
        return self._inlets.blueprint

    def with_constants(self) -> tuple[Blueprint, dict[str, float]]:
        return self.blueprint(), dict(self._unconnected[1])

    def initial_state(self) -> Mapping[str, ArrayLike]:
        return self._gathered(lambda member: member.initial_state()) | self._inlets.state

    def random_start(self, rng: np.random.Generator) -> Mapping[str, ArrayLike]:
        return self._gathered(lambda member: member.random_start(rng))

    def drift(self, trials: int, rng: np.random.Generator) -> Mapping[str, NDArray[Any]]:
        return self._gathered(lambda member: member.drift(trials, rng))

    @cached_property
    def _tables(self) -> tuple[Names[Port], Names[Port], Names[Population]]:
        blueprint = self._unconnected[0]
        driven = [
            self._all_ports[link.connection.target] for link in self._links if sets_its_port(blueprint, link)
        ]

        def free(ports: Mapping[str, Any]) -> Any:
            if isinstance(ports, Names):
                return Names("port", {name: free(own) for name, own in ports.by_circuit.items()})
            return {name: port for name, port in ports.items() if port not in driven}

        return (
            free(self._all_ports),
            self._named("output", lambda member: member.outputs(), "variable"),
            self._named("population", lambda member: member.populations(), "group"),
        )

    def ports(self) -> Mapping[str, Port]:
        """Those that no connection sets."""
        return self._tables[0]

    def outputs(self) -> Mapping[str, Port]:
        return self._tables[1]

    def populations(self) -> Mapping[str, Population]:
        return self._tables[2]

    def observables(self) -> Mapping[str, Observable]:
        return self._named("signal", lambda member: member.observables(), "group")

    def fields(self, name: str) -> NDArray[np.float64] | None:
        circuit, own = next(table for table in self._tables[::-1] if name in table).owner(name)
        return self.members[circuit].fields(own)

    def cell_columns(self, population: str) -> Mapping[str, NDArray[Any]]:
        circuit, own = self._tables[2].owner(population)
        return self.members[circuit].cell_columns(own)

    @property
    def learns(self) -> bool:
        return any(each.learns for each in self.members.values())

    def failure(self, outputs: Mapping[str, NDArray[Any]]) -> str | None:
        shortest = self._tables[1].shortest
        own = (
            member.failure({each: outputs[shortest(f"{name}.{each}")] for each in member.outputs()})
            for name, member in self.members.items()
        )
        return next(filter(None, own), None)

    def seeing(self, rivals: NDArray[np.floating], eccentricity: float) -> Self:
        members = [each.seeing(rivals, eccentricity) for each in self.members.values()]
        is_changed = any(each is not self.members[each.name] for each in members)
        return type(self)(self.parameters, self.seed, members) if is_changed else self

    def leaves(self) -> list[Circuit]:
        """Its circuits that are no systems, however deep they lie."""
        own = self.members.values()
        return [leaf for each in own for leaf in (each.leaves() if isinstance(each, System) else [each])]

    def leaf_of(self, variable: str) -> str:
        """The name of the one among them that has this "circuit.group.variable"."""
        name, _, rest = variable.partition(".")
        return member.leaf_of(rest) if isinstance(member := self.members[name], System) else name

    def joined(self) -> list[tuple[str, str, Connection]]:
        """Each of its own connections, after the names of the two leaves that it joins."""
        return [
            (self.leaf_of(link.source.group), self.leaf_of(link.target.group), link.connection)
            for link in self._links
        ]

    def check(self, output: Output) -> None:
        for name, member in self.members.items():
            own: dict[str, Any] = {
                field: {
                    key.removeprefix(f"{name}."): each
                    for key, each in table.items()
                    if key.startswith(f"{name}.")
                }
                for field, table in vars(output).items()
                if isinstance(table, dict)
            }
            member.check(replace(output, **own))

    def equations(self) -> dict[str, str]:
        """The connections alone: each circuit lists its own equations."""
        lines = [
            f"{link.connection}: {len(link.wiring.weights):,} synapses"
            + f", delay {float(link.connection.delay):g} s"
            + ", the largest counts" * (link.connection.pool == "max")
            for link in self._links
        ]
        return {"connections": "\n".join(lines) or "none"}


def _within(circuit: str, part: Part) -> Part:
    """The part with the circuit's name before its own, and before those of the parts and clocks it uses."""

    def inner(name: str) -> str:
        return f"{circuit}.{name}"

    changes: dict[str, Any] = {"name": inner(part.name)}
    if isinstance(part, Neurons | Synapses | Projection | Operation):
        changes["clock"] = inner(part.clock)
    if isinstance(part, Neurons | Synapses):
        changes["regularly"] = tuple(
            replace(code, clock=code.clock and inner(code.clock)) for code in part.regularly
        )
    if isinstance(part, Neurons):
        changes["links"] = {
            name: inner(link) if isinstance(link, str) else (inner(link[0]), link[1])
            for name, link in part.links.items()
        }
    elif isinstance(part, Synapses | Projection):
        changes |= {"source": inner(part.source), "target": inner(part.target)}
    elif isinstance(part, Log):
        changes["group"] = inner(part.group)
    return replace(part, **changes)
