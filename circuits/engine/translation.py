"""Reads a user's Brian2 objects into a blueprint, and leaves them as they are."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import brian2
import numpy as np
from brian2.core.namespace import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS, DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Constant
from brian2.groups.group import CodeRunner
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import (
    MAIN_CLOCK,
    Binomial,
    Blueprint,
    Code,
    Neurons,
    Part,
    Synapses,
    Table,
)
from visuomotor.circuits.brian_text import lines_of, text_of
from visuomotor.circuits.equation_text import assignments, declarations, names_in, substituted
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import SeededParameters
from visuomotor.core.units import unit_text

_GROUPS = (brian2.NeuronGroup, brian2.PoissonGroup, brian2.SpikeGeneratorGroup)
# The electrode takes their place.
_MONITORS = (brian2.EventMonitor, brian2.StateMonitor, brian2.PopulationRateMonitor)
_NOISE = re.compile(r"xi(_\w+)?")
_BUILT_IN = {*DEFAULT_CONSTANTS, *DEFAULT_FUNCTIONS, *DEFAULT_UNITS, "and", "or", "not", "True", "False"}


def _refusal(thing: Any, cause: str) -> InputError:
    return InputError(f"The {type(thing).__name__} '{thing.name}' cannot be carried over: {cause}.")


def whole_group(group: Any) -> Any:
    return group.source if isinstance(group, brian2.Subgroup) else group


def _own_numbering(group: Any, index: str, size: str) -> dict[str, str]:
    """Text counts a subgroup's cells from 0, but the blueprint has only whole groups."""
    is_part = isinstance(group, brian2.Subgroup)
    return {index: f"({index} - {group.start})", size: str(len(group))} if is_part else {}


class Translation:
    """The blueprint, state and parameters of a network."""

    def __init__(self, network: brian2.Network, namespace: Mapping[str, Any]) -> None:
        if network.schedule != brian2.Network().schedule:
            raise _refusal(network, "it has a schedule of its own")
        self.namespace, self.now = namespace, float(network.t)
        self.objects = sorted(network.sorted_objects, key=lambda each: each.name)
        self.parts: dict[str, Part] = {}
        self.state: dict[str, NDArray[Any]] = {}
        self.constants: dict[str, Any] = {}
        self._clocks_in_use: dict[float, str] = {}
        self._variables = {name for each in self.objects for name in getattr(each, "variables", None) or ()}
        steps = [each.clock.dt_ for each in self.objects if not isinstance(each, _MONITORS)]
        self._step = math.gcd(*(round(dt * 1e9) for dt in steps)) / 1e9

        # Synapses with code of their own count among the objects that their source holds.
        inner = {
            id(child)
            for each in self.objects
            for child in each.contained_objects
            if not isinstance(child, brian2.Synapses)
        }
        outer = [each for each in self.objects if id(each) not in inner and not isinstance(each, _MONITORS)]
        for each in sorted(outer, key=lambda each: not isinstance(each, _GROUPS)):
            if not each.active:
                raise _refusal(each, "it is not active")
            if type(each) in _GROUPS:
                self._add_group(each)
            elif type(each) is brian2.Synapses:
                self._add_synapses(each)
            elif not isinstance(each, brian2.PoissonInput | brian2.Subgroup) and type(each) is not CodeRunner:
                is_python = isinstance(each, brian2.NetworkOperation)
                raise _refusal(
                    each,
                    "Python cannot be compiled; use a Controller" if is_python else "no circuit can hold one",
                )
        for each in self.objects:
            if isinstance(each, brian2.PoissonInput) or type(each) is CodeRunner:
                self._add_code(each)
        if not self.parts:
            raise _refusal(network, "it holds no groups")
        clocks = {MAIN_CLOCK: self._step} | {name: dt for dt, name in self._clocks_in_use.items()}
        self.blueprint = Blueprint(tuple(self.parts.values()), clocks)

    def _clock(self, thing: Any) -> str:
        dt = float(thing.clock.dt_)
        name = MAIN_CLOCK if math.isclose(dt, self._step) else f"clock_{len(self._clocks_in_use)}"
        return self._clocks_in_use.setdefault(dt, name)

    def _part_of(self, user: Any, group: Any) -> Any:
        if (name := whole_group(group).name) not in self.parts:
            raise _refusal(user, f"it uses '{name}', which is not a group of neurons in the network")
        return self.parts[name]

    def _resolved(self, owner: Any, text: str) -> str:
        """The text, once every outside name in it is a parameter or a table."""
        renamed = {}
        own = {*owner.variables, *(name for name, _ in assignments(text))}
        for name in sorted(each for each in names_in(text) - _BUILT_IN - own if not _NOISE.fullmatch(each)):
            try:
                found = owner.resolve_all([name], self.namespace, user_identifiers=[name])[name]
            except KeyError:
                raise _refusal(owner, f"'{name}' has no value; give it in `namespace`") from None
            if isinstance(found, brian2.TimedArray):
                renamed[name] = self._add_table(found)
            elif isinstance(found, Constant):
                renamed[name] = self._add_constant(owner, name, found)
            else:
                raise _refusal(owner, f"'{name}' is a function or an array, not one number or a TimedArray")
        return substituted(text, renamed)

    def _add_constant(self, owner: Any, name: str, found: Constant) -> str:
        value = np.asarray(found.value).item()
        value = value if isinstance(value, bool) else float(value)
        entry = value, unit_text(found.dim)
        is_taken = name in self._variables or hasattr(SeededParameters, name) or name == "seed"
        if is_taken or name.startswith("_") or self.constants.get(name, entry) != entry:
            name = f"{whole_group(owner).name}_{name}"
        self.constants[name] = entry
        return name

    def _add_table(self, array: brian2.TimedArray) -> str:
        name, (rows, *columns) = array.name.lstrip("_"), array.values.shape
        self.parts[name] = Table(name, rows, sum(columns), array.dt, unit_text(array.dim))
        self.state[f"{name}.values"] = array.values.copy()
        return name

    def _equations(self, owner: Any, equations: Iterable[Any]) -> str:
        lines = lines_of(equations)
        return "\n".join(
            str(line._replace(expression=self._resolved(owner, line.expression))) for line in lines
        )

    def _options(self, owner: Any) -> dict[str, Any]:
        """How and when the part is updated."""
        updater = getattr(owner, "state_updater", None)
        if updater and updater.method_options:
            raise _refusal(owner, "it has method_options")
        method = updater.method_choice if updater else "euler"
        if not isinstance(method, str | tuple | list):
            raise _refusal(owner, "its method of integration is not one of Brian2's names")
        inner = {"stateupdater": updater} | {each.objname: each for each in getattr(owner, "_pathways", ())}
        inner |= {
            f"summed_variable_{name}": each for name, each in getattr(owner, "summed_updaters", {}).items()
        }
        for kind in ("thresholder", "resetter"):
            inner |= {f"{event}_{kind}": each for event, each in getattr(owner, kind, {}).items()}
        return {
            "method": method if isinstance(method, str) else tuple(method),
            "schedule": {name: (each.when, each.order) for name, each in inner.items() if each},
            "clock": self._clock(owner),
            "order": owner.order,
        }

    def _keep_values(self, owner: Any, names: Iterable[str]) -> None:
        for name in names:
            variable = owner.variables.get(name)
            if isinstance(variable, ArrayVariable) and variable.owner.name == owner.name:
                is_time = name in ("lastspike", "lastupdate")
                values = np.array(variable.get_value())
                self.state[f"{owner.name}.{name}"] = values - self.now if is_time else values

    def _add_group(self, group: Any) -> None:
        if isinstance(group, brian2.SpikeGeneratorGroup):
            return self._add_generator(group)
        resolved = partial(self._resolved, group)
        events = {event: resolved(text) for event, text in group.events.items()}
        on_event = {event: resolved(text) for event, text in getattr(group, "event_codes", {}).items()}
        if isinstance(group, brian2.PoissonGroup):
            equations = (
                f"rates = {resolved(group._rates)} : hertz"
                if isinstance(group._rates, str)
                else "rates : hertz"
            )
        else:
            equations = self._equations(group, group.user_equations.values())
        refractory = None if group._refractory is False else group._refractory
        links = self._links(group)
        equations += "".join(
            f"\n{link[1]} : integer (constant)" for link in links.values() if link[1].startswith("index_")
        )
        self.parts[group.name] = Neurons(
            group.name,
            len(group),
            equations,
            threshold=events.pop("spike", None),
            reset=on_event.pop("spike", None),
            refractory=resolved(refractory) if isinstance(refractory, str) else refractory,
            events=events,
            on_event=on_event,
            links=links,
            distinct=tuple(
                index for _, index in links.values() if getattr(group.variables.get(index), "unique", False)
            ),
            **self._options(group),
        )
        stored = [name for name, line in declarations(equations).items() if line.is_stored]
        self._keep_values(group, [*stored, "lastspike", "not_refractory"])
        return None

    def _links(self, group: Any) -> dict[str, tuple[str, str]]:
        links = {}
        for name in sorted(getattr(group, "_linked_variables", ())):
            if not isinstance(source := group.variables[name], ArrayVariable):
                raise _refusal(group, f"'{name}' is not linked to a stored variable")
            index = group.variables.indices[name]
            if index not in group.equations.names:
                is_array = index in group.variables and index != "_idx"
                cells = (
                    group.variables[index].get_value() if is_array else np.arange(len(group)) * (index != "0")
                )
                self.state[f"{group.name}.{(index := f'index_of_{name}')}"] = np.array(cells)
            links[name] = f"{source.owner.name}.{source.name}", index
        return links

    def _add_generator(self, group: brian2.SpikeGeneratorGroup) -> None:
        """Each cell goes down its own column of a table of steps."""
        if float(group.period[:]):
            raise _refusal(group, "it has a period")
        cells = np.asarray(group.variables["neuron_index"].get_value())
        steps = ((group.variables["spike_time"].get_value() - self.now) / group.clock.dt_ + 1e-3) // 1
        table = np.full((np.bincount(cells, minlength=1).max() + 1, len(group)), -1.0)
        for cell in np.unique(cells):
            own = np.sort(steps[(cells == cell) & (steps >= 0)])
            table[: len(own), cell] = own
        name = f"{group.name}_steps"
        self.parts[name], self.state[f"{name}.values"] = Table(name, *table.shape), table
        due = f"timestep(t, dt) == {name}(fired * second, i)"
        self.parts[group.name] = Neurons(
            group.name,
            len(group),
            "fired : integer",
            threshold=due,
            reset="fired += 1",
            clock=self._clock(group),
        )

    def _add_synapses(self, synapses: brian2.Synapses) -> None:
        source, target = (self._part_of(synapses, end) for end in (synapses.source, synapses.target))
        pathways = {each.objname: each for each in synapses._pathways}
        if extra := sorted(pathways.keys() - {"pre", "post"}):
            raise _refusal(synapses, f"it has pathways with names of their own, such as '{extra[0]}'")
        if "post" in pathways and np.any(pathways["post"].variables["delay"].get_value()):
            raise _refusal(synapses, "its on_post has a delay")
        if synapses.subexpression_updater or synapses._linked_variables:
            raise _refusal(synapses, "it has a linked variable, or one that is constant over dt")
        equations = {**synapses.equations, **(synapses.event_driven or {})}
        lines = [self._equations(synapses, equations.values())]
        for name, updater in synapses.summed_updaters.items():
            if isinstance(updater.target, brian2.Subgroup):
                raise _refusal(synapses, f"'{name}' is summed onto a subgroup; use the whole group")
            unit = unit_text(synapses.variables[name].dim)
            lines.append(f"{name} = {self._resolved(synapses, str(updater.expression))} : {unit} (summed)")
        code: dict[str, Any] = {
            f"on_{name}": self._resolved(synapses, each.code) for name, each in pathways.items()
        }
        options = self._options(synapses)
        if synapses.summed_updaters and options["clock"] != target.clock:
            if synapses.state_updater:
                raise _refusal(synapses, "it has both dynamics and a sum, on another clock than its target's")
            # Brian2 sums on the target's clock, and a blueprint on that of the synapses.
            options["clock"] = target.clock
        events = {name: each.event for name, each in pathways.items() if each.event != "spike"}
        part = Synapses(synapses.name, source.name, target.name, "\n".join(lines), **code, **options)
        numbering = _own_numbering(synapses.source, "i", "N_pre") | _own_numbering(
            synapses.target, "j", "N_post"
        )
        part = replace(part, on_event=events or "spike").with_text(
            partial(substituted, replacements=numbering)
        )
        self.parts[part.name] = part
        self._keep_values(synapses, [*equations, "lastupdate"])
        for end, name in (("i", "_synaptic_pre"), ("j", "_synaptic_post")):
            self.state[f"{part.name}.{end}"] = np.array(synapses.variables[name].get_value())
        if "pre" in pathways:
            self.state[f"{part.name}.delay"] = np.array(pathways["pre"].variables["delay"].get_value())

    def _add_code(self, runner: Any) -> None:
        """A `PoissonInput`, or the statements of `run_regularly`."""
        group = runner.group
        part = self._part_of(runner, group)
        if isinstance(runner, brian2.PoissonInput):
            weight = runner.weight
            if not isinstance(weight, str):
                weight = text_of(brian2.Quantity(weight), f"The weight of '{runner.name}'")
            self.parts[runner.name] = Binomial(
                runner.name, int(runner.N), float(runner.rate * runner.clock.dt)
            )
            weight = substituted(self._resolved(group, weight), _own_numbering(group, "i", "N"))
            gain = f"{runner.name}() * ({weight})"
            if isinstance(group, brian2.Subgroup):
                gain += f" * int(i >= {group.start} and i < {group.stop})"
            statements = f"{runner.target_var} += {gain}"
        elif isinstance(group, brian2.Subgroup):
            raise _refusal(runner, "it runs on a subgroup; use the whole group")
        else:
            statements = self._resolved(group, runner.abstract_code)
        code = Code(statements, runner.when, runner.order, self._clock(runner))
        self.parts[part.name] = replace(part, regularly=(*part.regularly, code))
