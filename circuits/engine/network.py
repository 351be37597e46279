"""Builds a blueprint's Brian2 objects, without touching or reading the user's own Brian2 settings."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import brian2
import numpy as np
from brian2.core.base import BrianObjectException
from brian2.core.variables import ArrayVariable, DynamicArrayVariable
from brian2.devices.device import reset_device
from brian2.equations.equations import dimensions_and_type_from_string

from visuomotor.circuits.blueprint import (
    Arrays,
    Binomial,
    Blueprint,
    Log,
    Neurons,
    Operation,
    Synapses,
    Table,
    split,
)
from visuomotor.circuits.engine.job import Variable
from visuomotor.circuits.equation_text import Declaration, declarations
from visuomotor.core.errors import SimulationError, VisuomotorError, unknown

# Brian2's device, preferences and random numbers are global.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def random_numbers(own: list[Any]) -> Iterator[None]:
    """NumPy's global generator goes on from the state in `own`, if any, and leaves its new state there."""
    with _ONE_AT_A_TIME:
        users = np.random.get_state()  # noqa: NPY002
        try:
            np.random.set_state(own[0] if own else users)  # noqa: NPY002
            yield
        finally:
            own[:] = [np.random.get_state()]  # noqa: NPY002
            np.random.set_state(users)  # noqa: NPY002


@contextmanager
def private_brian(device: Any, preferences: Mapping[str, Any]) -> Iterator[None]:
    with random_numbers([]):
        users_preferences = dict(brian2.prefs.prefs)
        brian2.prefs.reset_to_defaults()
        brian2.set_device(device, build_on_run=False)
        try:
            brian2.prefs.update({**preferences, "core.stop_on_keyboard_interrupt": False})
            yield
        except BrianObjectException as error:
            if isinstance(error.__cause__, VisuomotorError):
                raise error.__cause__ from None
            raise SimulationError(f"Brian2 refused '{error._brian_objname}': {error.__cause__}") from error
        finally:
            reset_device()
            brian2.prefs.prefs.update(users_preferences)


def brian_name(name: str) -> str:
    """Brian2's names are identifiers, and a system's are such as "working-memory.cells"."""
    return name.replace(".", "__").replace("-", "_")


def dimensions_of(unit: str) -> Any:
    return dimensions_and_type_from_string(unit)[0]


def wired(state: Mapping[str, Any]) -> Callable[[str, Any], None]:
    def connect(name: str, synapses: Any) -> None:
        sources, targets = (np.asarray(state[f"{name}.{end}"], dtype=np.int32) for end in "ij")
        synapses.connect(i=sources, j=targets) if len(sources) else synapses.connect(False)

    return connect


class BuiltNetwork:
    """`arrays` holds Brian2's variable for each "group.variable", and `variables` what is known of it.

    may_hold_python: whether the device can run Python between its steps, as Brian2's default one can.
    """

    def __init__(
        self, blueprint: Blueprint, connect: Callable[[str, Any], None], may_hold_python: bool = False
    ) -> None:
        self.may_hold_python = may_hold_python
        self.clocks = {
            name: brian2.Clock(dt * brian2.second, name=f"clock_{brian_name(name)}")
            for name, dt in blueprint.clocks.items()
        }
        self.tables = {
            table.name: brian2.TimedArray(
                brian2.Quantity(
                    np.zeros([*filter(None, (table.rows, table.columns))]), dim=dimensions_of(table.unit)
                ),
                dt=table.period * brian2.second,
                name=brian_name(table.name),
            )
            for table in blueprint.of_kind(Table)
        }
        self.functions = self.tables | {
            each.name: brian2.BinomialFunction(each.count, each.chance, name=brian_name(each.name))
            for each in blueprint.of_kind(Binomial)
        }
        self.groups: dict[str, Any] = {}
        self.arrays: dict[str, Any] = {}
        self.variables = {
            f"{name}.values": Variable("float64", table.values.size, False)
            for name, table in self.tables.items()
        }
        makers: dict[type, Callable[[Any], Any]] = {
            Neurons: self._neurons,
            Synapses: self._synapses,
            Log: self._log,
        }
        for kind, make in makers.items():
            part: Any
            for part in blueprint.of_kind(kind):
                try:
                    self.groups[part.name] = make(part)
                except VisuomotorError:
                    raise
                except Exception as error:
                    raise SimulationError(f"Brian2 refused '{part.name}': {error}") from error
            if kind is Neurons:
                for part in blueprint.of_kind(Neurons):
                    self._link(part)
        for part in blueprint.of_kind(Synapses):
            connect(part.name, self.groups[part.name])
        operations = map(self._operation, blueprint.of_kind(Operation))
        self.network = brian2.Network(*self.groups.values(), *operations, name="network")
        for each in self.groups.values():
            # Brian2 would warn, when a group is deleted, that it has never run.
            each._network = self.network.id

    def fill(self, state: Mapping[str, Any]) -> None:
        """Set these values, in SI units. The wiring is in place already."""
        for variable, values in state.items():
            part, name = split(variable)
            if part in self.tables:
                self.tables[part].values.reshape(-1)[:] = np.ravel(values)
            elif variable not in self.arrays:
                raise unknown("stored variable", variable, self.arrays)
            elif not (name in ("i", "j") and isinstance(self.groups[part], brian2.Synapses)):
                array = self.arrays[variable]
                array.set_value(np.broadcast_to(np.ravel(values), array.size).astype(array.dtype))

    def group(self, name: str) -> Any:
        if name not in self.groups:
            raise unknown("group", name, self.groups)
        return self.groups[name]

    def _common(self, part: Neurons | Synapses) -> dict[str, Any]:
        if part.clock not in self.clocks:
            raise unknown("clock", part.clock, self.clocks)
        clock = self.clocks[part.clock]
        return {
            "name": brian_name(part.name),
            "clock": clock,
            "order": part.order,
            "method": part.method,
            # In a system, each circuit knows its own tables by their short names.
            "namespace": {
                split(name)[1]: function
                for name, function in self.functions.items()
                if split(name)[0] == split(part.name)[0]
            },
        }

    def _neurons(self, part: Neurons) -> Any:
        group = brian2.NeuronGroup(
            part.size,
            part.equations,
            threshold=part.threshold,
            reset=part.reset,
            refractory=part.refractory or False,
            events=dict(part.events),
            **self._common(part),
        )
        for event, statements in part.on_event.items():
            group.run_on_event(event, statements)
        self._finish(part, group)
        return group

    def _link(self, part: Neurons) -> None:
        for name, link in part.links.items():
            source, index = (link, None) if isinstance(link, str) else link
            group, variable = split(source)
            if isinstance(index, int):
                self._link_at_offset(self.groups[part.name], name, self.group(group), variable, index)
                continue
            setattr(self.groups[part.name], name, brian2.linked_var(self.group(group), variable, index=index))
            if index and (part.size == 1 or index in part.distinct):
                # Brian2 would warn of writes that collide, and loop over them in Python.
                self.groups[part.name].variables[index].unique = True

    def _link_at_offset(self, group: Any, name: str, source: Any, variable: str, offset: int) -> None:
        index = f"_offset_{name}" if self.may_hold_python else f"_idx + {offset}"
        if self.may_hold_python:
            cells = np.arange(len(group)) + offset
            group.variables.add_array(
                index, len(group), dtype=np.int32, values=cells, constant=True, unique=True
            )
        elif index not in group.variables:
            # Brian2 writes an index's name into the C++, where this one is a sum. An array would hide from
            # the compiler that neighbours read neighbours.
            group.variables.add_auxiliary_variable(index, dtype=np.int32)
            group.variables[index].unique = True
        group.variables.add_reference(name, source, variable, index)

    def _synapses(self, part: Synapses) -> Any:
        lines = declarations(part.equations).values()
        maxima = [line for line in lines if "largest" in line.flags]
        equations = part.equations
        if maxima:
            terms = [f"{line.name}_term : {line.unit}" for line in maxima if self.may_hold_python]
            equations = "\n".join([*(str(line) for line in lines if line not in maxima), *terms])
        synapses = brian2.Synapses(
            self.group(part.source),
            self.group(part.target),
            equations or None,
            on_pre=part.on_pre,
            on_post=part.on_post,
            on_event=part.on_event,
            **self._common(part),
        )
        for updater in synapses.summed_updaters.values():
            # Brian2 would sum on the target's clock, which is what makes rate projections slow.
            updater._clock = synapses.clock
        schedule = dict(part.schedule)
        for line in maxima:
            slot = schedule.pop(f"summed_variable_{line.name}", ("groups", synapses.target.order - 1))
            self._take_largest(synapses, line, *slot)
        self._finish(replace(part, schedule=schedule), synapses)
        self._expose(
            part.name, {"i": synapses.variables["_synaptic_pre"], "j": synapses.variables["_synaptic_post"]}
        )
        if part.on_pre:
            self._expose(part.name, {"delay": synapses.pre.variables["delay"]})
        return synapses

    def _take_largest(self, synapses: Any, line: Declaration, when: str, order: float) -> None:
        """Objects with the same slot run in the order of their names."""
        target, variable = synapses.target, line.name.removesuffix("_post")
        name, slot = (
            f"{synapses.name}_largest_{variable}",
            {"clock": synapses.clock, "when": when, "order": order},
        )
        target.run_regularly(f"{variable} = 0 * {line.unit}", name=f"{name}_0", **slot)
        if not self.may_hold_python:
            keep = f"{line.name} = clip({line.expression}, {line.name}, inf * {line.unit})"
            # Brian2 would warn that the order of the synapses matters, which for a maximum it does not.
            synapses.variables["_postsynaptic_idx"].unique = True
            synapses.run_regularly(keep, name=f"{name}_1", **slot)
            return
        synapses.run_regularly(f"{line.name}_term = {line.expression}", name=f"{name}_1", **slot)
        arrays = (
            target.variables[variable],
            *map(synapses.variables.get, ("_synaptic_post", f"{line.name}_term")),
        )

        def gather() -> None:
            np.maximum.at(*(each.get_value() for each in arrays))

        synapses.contained_objects.append(brian2.NetworkOperation(gather, name=f"{name}_2", **slot))

    def _operation(self, part: Operation) -> Any:
        if not self.may_hold_python:
            raise SimulationError(f"'{part.name}' is Python, which only Brian2's default device can run.")

        @cache
        def arrays() -> Arrays:
            """Within a system, it finds its own circuit's arrays under their short names."""
            prefix = part.name[: part.name.rfind(".") + 1]
            every = {name: variable.get_value() for name, variable in self.arrays.items()}
            return every | {name.removeprefix(prefix): each for name, each in every.items()}

        slot = {"clock": self.clocks[part.clock], "when": part.when, "order": part.order}
        return brian2.NetworkOperation(lambda: part.function(arrays()), name=brian_name(part.name), **slot)

    def _log(self, part: Log) -> Any:
        monitor = brian2.EventMonitor(
            self.group(part.group),
            part.event,
            variables=list(part.variables),
            when=part.when,
            order=part.order,
            name=brian_name(part.name),
        )
        logged = ("i", "t", "count", *part.variables)
        self._expose(part.name, {name: monitor.variables[name] for name in logged}, log=True)
        return monitor

    def _finish(self, part: Neurons | Synapses, group: Any) -> None:
        inner = {each.name.removeprefix(f"{group.name}_"): each for each in group.contained_objects}
        for name, slot in part.schedule.items():
            # Brian2 numbers a name that an earlier network still holds.
            matching = [
                each for key, each in inner.items() if name in (key, key.rstrip("0123456789").rstrip("_"))
            ]
            if not matching:
                raise unknown(f"object of '{part.name}'", name, inner)
            matching[0].when, matching[0].order = slot
        for number, code in enumerate(part.regularly):
            clock = self.clocks[code.clock or part.clock]
            name = f"{group.name}_code_{number:02}"
            group.run_regularly(code.statements, clock=clock, when=code.when, order=code.order, name=name)
        names = {*group.equations.names, *declarations(part.equations), "lastupdate"}
        stored = {name: group.variables.get(name) for name in sorted(names)}
        summed = {
            name
            for name, line in declarations(part.equations).items()
            if line.expression and not line.is_stored
        }
        self._expose(
            part.name,
            {
                name: each
                for name, each in stored.items()
                if isinstance(each, ArrayVariable) and name not in summed
            },
        )

    def _expose(self, group: str, arrays: Mapping[str, Any], log: bool = False) -> None:
        for name, array in arrays.items():
            size = None if isinstance(array, DynamicArrayVariable) else int(array.size)
            self.arrays[f"{group}.{name}"] = array
            self.variables[f"{group}.{name}"] = Variable(
                np.dtype(array.dtype).name, size, log or not array.constant
            )
