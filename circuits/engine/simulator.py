"""Runs blocks of a circuit, in any of the three couplings and on either back end."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from visuomotor.circuits.block import Block, Change, Output, Probe, Spikes
from visuomotor.circuits.blueprint import MAIN_CLOCK, Blueprint, Log, Operation, Part, Synapses, split
from visuomotor.circuits.circuit import Circuit, Population, readable, with_parameters
from visuomotor.circuits.engine import hide_brian2_deprecations
from visuomotor.circuits.engine.binary import Binary, BinaryProcess
from visuomotor.circuits.engine.cache import compiled
from visuomotor.circuits.engine.instruments import Perturbable, Stored
from visuomotor.circuits.engine.job import Result, make_job, wiring
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.engine.projections import AsSynapses
from visuomotor.circuits.engine.speedup import Rewrite, Rewrites, State
from visuomotor.circuits.engine.speedups.side_by_side import SideBySide, blocks_at_a_time
from visuomotor.circuits.names import Names
from visuomotor.core.errors import InputError, SimulationError, unknown
from visuomotor.core.parameters import Parameters
from visuomotor.core.seeds import derive, generator

if TYPE_CHECKING:
    from visuomotor.circuits.engine.interpreted import InterpretedProcess

# Brian2's own variables that hold a time, which must follow the clock back to zero in the next block.
TIME_STAMPS = (".lastspike", ".lastupdate")


def _check_clocks(blueprint: Blueprint) -> None:
    step = blueprint.clocks[MAIN_CLOCK]
    for name, dt in blueprint.clocks.items():
        if dt < step or abs(dt / step - round(dt / step)) > 1e-9:
            raise InputError(
                f"The {name} clock's step, {dt:g} s, must be a multiple of the time step, {step:g} s."
            )


def _redirected(ports: Mapping[str, Any], variables: Mapping[str, str]) -> Mapping[str, Any]:
    if isinstance(ports, Names):
        return Names(
            ports.kind, {name: _redirected(own, variables) for name, own in ports.by_circuit.items()}
        )
    return {
        name: replace(each, variable=variables.get(each.variable, each.variable))
        for name, each in ports.items()
    }


def starting_state(circuit: Circuit, blueprint: Blueprint, constants: dict[str, float]) -> State:
    """The constants and the circuit's initial state, as arrays of plain numbers."""
    state: dict[str, Any] = {**constants, **circuit.initial_state()}
    if any(isinstance(values, str) for values in state.values()):
        hide_brian2_deprecations()
        from visuomotor.circuits.engine.interpreted import evaluated

        state = evaluated(blueprint, state, derive(circuit.seed, "initial state"))
    return {name: np.asarray(values) for name, values in state.items()}


class Simulator:
    """A circuit that is ready to run. It can be pickled and, if `binary` is set, shared by threads.

    Blocks and outputs speak of the circuit's plain blueprint, whatever the engine has made of it.

    task, task_parameters: the equation text and tables of a protocol that runs inside the simulation.
    compile: False keeps to the NumPy target. plain: True leaves out the blueprint's speedups.
    perturbed: the populations that blocks may perturb, besides those with a `gain` of their own.
    stepped: tells whoever runs it in parallel that Python works between its steps.
    """

    def __init__(
        self,
        circuit: Circuit,
        *,
        task: Sequence[Part] = (),
        task_parameters: Parameters | None = None,
        compile: bool = True,
        plain: bool = False,
        perturbed: Iterable[Population] = (),
        stepped: bool = False,
    ) -> None:
        self.circuit, self.stepped = circuit, stepped
        self.ports, self.populations = circuit.ports(), circuit.populations()
        spiking = sorted({each.group for each in self.populations.values() if each.rate is None})
        self.spike_counts = {group: f"{group}_spikes.count" for group in spiking}
        blueprint, self.constants = circuit.with_constants()
        if task:
            blueprint = replace(blueprint, parts=(*blueprint.parts, *task))
            sets = filter(None, [task_parameters, circuit.parameters])
            blueprint, added = with_parameters(blueprint, *sets)
            self.constants |= added
        self.plain = blueprint.with_parts(*(Log(f"{group}_spikes", group) for group in spiking))
        _check_clocks(self.plain)

        rates = [f"{each.group}.{each.rate}" for each in self.populations.values() if each.rate]
        steps: list[Rewrite] = [perturbable := Perturbable(self.plain, perturbed)]
        # A port that is itself a perturbed rate takes its values ahead of the gain.
        self.ports = _redirected(self.ports, perturbable.unscaled) if perturbable.unscaled else self.ports
        steps.append(
            Stored(steps[-1].blueprint, [*rates, *(each.variable for each in circuit.outputs().values())])
        )
        for speedup in () if plain else self.plain.speedups:
            state = Rewrites(steps).state(dict(self.initial_state))
            steps.append(speedup.apply(steps[-1].blueprint, state, compile))
        self.rewrites = Rewrites([*steps, AsSynapses(steps[-1].blueprint)])
        self.blueprint = self.rewrites.blueprint
        self.compiles = compile and not self.blueprint.of_kind(Operation)

    @cached_property
    def binary(self) -> Binary | None:
        return Binary(compiled(self.blueprint, self.circuit.name), self.blueprint) if self.compiles else None

    @property
    def dt(self) -> float:
        return self.blueprint.clocks[MAIN_CLOCK]

    @cached_property
    def initial_state(self) -> State:
        return starting_state(self.circuit, self.plain, self.constants)

    @cached_property
    def blocks_at_a_time(self) -> int:
        """How many blocks `run_together` puts into one network; 0 where it cannot."""
        return blocks_at_a_time(self.blueprint)

    def run(self, block: Block) -> Output:
        return self.run_together([block])[0]

    def run_together(self, blocks: Sequence[Block]) -> list[Output]:
        """What `run` gives for each block. Networks of maps on the NumPy target take less time this way."""
        size = max(1, self.blocks_at_a_time)
        batches = [blocks[first : first + size] for first in range(0, len(blocks), size)]
        return [
            output for batch in batches for output in self._side_by_side(batch) or map(self._alone, batch)
        ]

    def _side_by_side(self, blocks: Sequence[Block]) -> list[Output] | None:
        if not self.blocks_at_a_time or any(block.controller for block in blocks):
            return None
        starts, wholes, ends = zip(*map(self._whole, blocks), strict=True)
        outputs = [self._located(name)[0] for name in self.circuit.outputs()]
        together = SideBySide(self.blueprint, wholes, ends, outputs)
        if not together.is_possible:
            return None
        hide_brian2_deprecations()
        # With more threads, the last digits of the filters' matrix products could depend on the machine.
        with threadpool_limits(1):
            return list(map(self.output, blocks, starts, together.run()))

    def _alone(self, block: Block) -> Output:
        with self.start(block) as run:
            run.complete()
        return run.output

    def start(self, block: Block) -> LiveRun:
        """The block, waiting before its first step. Its `duration` is the longest that it may go on."""
        return LiveRun(self, block)

    def variable_of(self, name: str, ports_first: bool = False) -> tuple[str, ArrayLike | None]:
        """The plain "group.variable" and cells of an output, a population's rate or a port."""
        port = self.ports.get(name) if ports_first else None
        port = port or readable(self.circuit, name) or self.ports.get(name)
        return (port.variable, port.cells) if port else (name, None)

    def _located(self, name: str, cells: ArrayLike | None = None) -> tuple[str, ArrayLike | None]:
        variable, own = (name, None) if self._is_variable(name) else self.variable_of(name)
        if own is not None and cells is not None:
            if not np.isin(cells, range(np.size(own))).all():
                raise InputError(f"'{name}' has only {np.size(own)} cells.")
            cells = np.asarray(own)[np.asarray(cells, dtype=np.intp)]
        return self.rewrites.locate(variable, own if cells is None else cells)

    def _is_variable(self, name: str) -> bool:
        return any(part.name == split(name)[0] for part in self.plain.parts)

    def process(self, block: Block) -> tuple[State, "BinaryProcess | InterpretedProcess"]:
        """The block's plain starting state, and the process that runs it."""
        state, whole, until = self._whole(block)
        if self.binary:
            return state, BinaryProcess(self.binary, make_job(whole, until, self.dt, self.binary.variables))
        hide_brian2_deprecations()
        from visuomotor.circuits.engine.interpreted import InterpretedProcess

        return state, InterpretedProcess(self.blueprint, whole, until)

    def _whole(self, block: Block) -> tuple[State, Block, Probe | None]:
        """The plain starting state, and the block and its `until` as `make_job` takes them."""
        given = {**self.circuit.random_start(generator(block.seed, "start")), **block.state}
        state = self.initial_state | {name: np.asarray(values) for name, values in given.items()}
        for part in self.plain.of_kind(Synapses):
            ends = wiring(state, part.name, self.plain[part.source].size, self.plain[part.target].size)
            state[f"{part.name}.i"], state[f"{part.name}.j"] = ends
        changes = []
        for name, (times, values) in block.inputs.items():
            if name not in self.ports:
                raise unknown("port", name, self.ports)
            changes.append(Change(self.ports[name].variable, times, values, self.ports[name].cells))

        def located(request: Any) -> Any:
            variable, cells = self._located(request.variable, request.cells)
            return request._replace(variable=variable, cells=cells)

        whole = Block(
            block.duration,
            block.seed,
            changes=[located(change) for change in (*changes, *block.changes)],
            probes={name: located(probe) for name, probe in block.probes.items()},
            state=self.rewrites.state(dict(state)),
        )
        return state, whole, located(Probe(block.until, ())) if block.until else None

    def output(self, block: Block, start: State, result: Result) -> Output:
        probes = dict(zip(block.probes, result.samples, strict=True))
        final = self.rewrites.plain_state(result.final)
        for name, values in (*final.items(), *probes.items()):
            if not np.isfinite(values).all():
                raise SimulationError(
                    f"The simulation of {self.circuit.name} diverged: '{name}' is no longer finite. "
                    "Check the parameters that you changed."
                )
        duration = result.steps * self.dt
        log_names = {log.name for log in self.plain.of_kind(Log)}
        # Parameters are left out, so that another circuit can carry on from this state with its own.
        parameters = self.constants.keys() - block.state.keys()
        logs, state = {}, {name: values for name, values in start.items() if name not in parameters}
        for name, values in final.items():
            if split(name)[0] in log_names:
                logs[name] = values
            else:
                state[name] = values - duration if name.endswith(TIME_STAMPS) else values
        spikes = {
            group: Spikes(logs.pop(f"{group}_spikes.i"), logs.pop(f"{group}_spikes.t"))
            for group in self.spike_counts
        }
        outputs = {}
        for name in self.circuit.outputs():
            variable, cells = self._located(name)
            if variable in result.final:
                outputs[name] = result.final[variable][slice(None) if cells is None else np.asarray(cells)]
        output = Output(duration, spikes, probes, logs, state, outputs)
        self.circuit.check(output)
        return output
