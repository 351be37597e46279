"""Runs a job on Brian2's NumPy target: where there is no compiler, or the network holds Python."""

from collections.abc import Callable, Mapping
from typing import Any

import brian2
import numpy as np
from brian2.core.variables import Constant
from brian2.devices.device import RuntimeDevice
from numpy.typing import NDArray

from visuomotor.circuits.block import Block, Probe
from visuomotor.circuits.blueprint import MAIN_CLOCK, Blueprint, Neurons, split
from visuomotor.circuits.engine.job import Result, make_job
from visuomotor.circuits.engine.network import BuiltNetwork, private_brian, random_numbers, wired
from visuomotor.core.errors import InputError


def _numpy_target(blueprint: Blueprint) -> Any:
    preferences = {"codegen.target": "numpy", "core.default_float_dtype": np.dtype(blueprint.dtype).type}
    return private_brian(RuntimeDevice(), preferences)


def evaluated(blueprint: Blueprint, state: Mapping[str, Any], seed: int) -> dict[str, NDArray[Any]]:
    """The state with each value that is Brian2 text worked out, in order."""
    with _numpy_target(blueprint):
        built = BuiltNetwork(blueprint, wired(state))
        built.fill({name: values for name, values in state.items() if not isinstance(values, str)})
        brian2.seed(seed % 2**32)
        worked_out = {}
        for variable, text in state.items():
            if isinstance(text, str):
                part, name = split(variable)
                try:
                    getattr(built.group(part), name).set_item("True", text, namespace={})
                except Exception as error:
                    raise InputError(f"Brian2 refused {variable} = '{text}': {error}") from error
                worked_out[variable] = built.arrays[variable].get_value().copy()
    return {**state, **worked_out}


class InterpretedProcess:
    """One job, step by step. It calls Brian2's objects itself: each `Network.run` prepares them anew."""

    def __init__(self, blueprint: Blueprint, block: Block, until: Probe | None) -> None:
        self.steps, self.is_over = 0, False
        with _numpy_target(blueprint):
            built = self._built = BuiltNetwork(blueprint, wired(block.state), may_hold_python=True)
            for part in blueprint.of_kind(Neurons):
                if (blueprint.dtype, part.method) != ("float32", "euler"):
                    continue
                # The clock's own dt is a NumPy float64, which would widen every float32 array that it meets.
                own_dt = Constant("dt", float(blueprint.clocks[part.clock]), brian2.second.dim)
                built.groups[part.name].variables._variables["dt"] = own_dt
            self.variables = built.variables
            self.job = make_job(block, until, blueprint.clocks[MAIN_CLOCK], built.variables)
            built.fill(self.job.state)
            self._arrays = {name: variable.get_value() for name, variable in built.arrays.items()}
            built.network._clocks = set(built.clocks.values())
            built.network.before_run({})
            brian2.seed(self.job.seed)
            self._random_state = [np.random.get_state()]  # noqa: NPY002
        step = blueprint.clocks[MAIN_CLOCK]
        self._clocks = [
            (
                round(clock.dt_ / step),
                clock.dt_,
                *(clock.variables[name].get_value() for name in ("timestep", "t")),
            )
            for clock in built.clocks.values()
        ]
        self._objects: list[tuple[int, Callable[[], None]]] = [
            (round(each.clock.dt_ / step), each.run)
            for each in built.network.sorted_objects
            if each.code_objects or isinstance(each, brian2.NetworkOperation)
        ]
        self._written = [0] * len(self.job.writes)
        self._samples: list[list[Any]] = [[] for _ in self.job.reads]
        self._write()

    def array(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def advance(self, steps: int, pause: Callable[[], Any] = lambda: False) -> None:
        """pause: is asked after each step whether to stop short."""
        until, last = self.job.until, self.steps + steps
        with random_numbers(self._random_state), np.errstate(all="ignore"):
            while self.steps < last and not self.is_over:
                self._step()
                self.is_over = self.steps == self.job.steps or bool(
                    until and self._arrays[until.variable][until.cells].all()
                )
                if not self.is_over:
                    self._write()
                if pause():
                    break

    def _write(self) -> None:
        for number, tap in enumerate(self.job.writes):
            while (row := self._written[number]) < len(tap.steps) and tap.steps[row] <= self.steps:
                assert tap.values is not None
                self._arrays[tap.variable][tap.cells] = tap.values[row]
                self._written[number] += 1

    def _step(self) -> None:
        for period, run in self._objects:
            if self.steps % period == 0:
                run()
        for period, dt, timestep, time in self._clocks:
            if self.steps % period == 0:
                timestep[0] += 1
                time[0] = timestep[0] * dt
        for rows, tap in zip(self._samples, self.job.reads, strict=True):
            while len(rows) < len(tap.steps) and tap.steps[len(rows)] <= self.steps:
                rows.append(self._arrays[tap.variable][tap.cells])
        self.steps += 1

    def finish(self) -> Result:
        samples = [
            np.array(rows, dtype=self.variables[tap.variable].dtype).reshape(len(rows), len(tap.cells))
            for rows, tap in zip(self._samples, self.job.reads, strict=True)
        ]
        changed = {name: each for name, each in self._built.arrays.items() if self.variables[name].changes}
        return Result(self.steps, samples, {name: each.get_value().copy() for name, each in changed.items()})

    def close(self) -> None:
        self.is_over = True
