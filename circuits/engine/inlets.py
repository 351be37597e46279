"""Turns a system's connections into Brian2 parts.

Brian2 allows one summed projection onto a variable, and no delay on it. So each port that connections drive
gets a group, its inlet, in which every connection has a sum of its own. A delay is a ring of earlier sums.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Projection, Synapses
from visuomotor.circuits.connection import Connection, Kernel, Wiring
from visuomotor.circuits.equation_text import assignments, declarations, names_in
from visuomotor.core.errors import InputError

# Inlets work ahead of all circuits, in this order.
WHEN = "before_start"
SUM, DELAY, TURN, DELIVER = 0, 1, 2, 3
MOST_DELAYED_VALUES = 100_000_000


class End(NamedTuple):
    """Some cells of a group. Without a `variable` they are a source of spikes."""

    group: str
    variable: str | None
    cells: NDArray[np.intp]

    @property
    def name(self) -> str:
        return f"{self.group}.{self.variable}"


class Link(NamedTuple):
    connection: Connection
    source: End
    target: End
    wiring: Wiring


def _plain_unit(blueprint: Blueprint, end: End) -> str:
    unit = blueprint.declaration(end.name).unit if end.variable else "1"
    return "1" if unit in ("integer", "boolean") else unit


def _check_units(blueprint: Blueprint, link: Link) -> None:
    weights = link.connection.weights
    weights = weights.peak if isinstance(weights, Kernel) else weights
    given, wanted = (_plain_unit(blueprint, end) for end in (link.source, link.target))
    if blueprint.declaration(link.target.name).unit != wanted:
        raise link.connection.refusal("the port takes only whole numbers or truth values")
    if given == wanted and not hasattr(weights, "dim"):
        return
    from brian2 import get_dimensions

    from visuomotor.circuits.engine.network import dimensions_of
    from visuomotor.core.units import unit_text

    needed = dimensions_of(wanted) / dimensions_of(given)
    if get_dimensions(weights) != needed:
        kind = "plain numbers" if needed.is_dimensionless else f"a Brian2 quantity in {unit_text(needed)}"
        gives = f"has the unit {given}" if link.source.variable else "spikes"
        raise link.connection.refusal(
            f"its weights must be {kind}, since the port's unit is {wanted} and the source {gives}"
        )


def _follows_at_once(blueprint: Blueprint) -> dict[str, set[str]]:
    """For each variable without a state of its own, those from which it is computed."""
    causes = {each.target: {each.source} for each in blueprint.of_kind(Projection)}
    for part in blueprint.parts:
        if not isinstance(part, Neurons | Synapses):
            continue
        lines = declarations(part.equations)

        def full(name: str, part: Any = part, lines: Any = lines) -> str:
            if isinstance(part, Neurons) or (name in lines and not name.endswith(("_pre", "_post"))):
                return f"{part.name}.{name}"
            group = part.source if name.endswith("_pre") else part.target
            return f"{group}.{name.removesuffix('_pre').removesuffix('_post')}"

        rules = [(name, names_in(line.expression)) for name, line in lines.items() if not line.is_stored]
        rules += [rule for code in part.regularly for rule in assignments(code.statements)]
        for name, used in rules:
            if name not in used:
                causes.setdefault(full(name), set()).update(map(full, used))
        for name, source in getattr(part, "links", {}).items():
            causes.setdefault(full(name), set()).add(source if isinstance(source, str) else source[0])
    return causes


def _check_loops(blueprint: Blueprint, links: Sequence[Link]) -> None:
    instant = [link for link in links if link.source.variable and not link.connection.delay]
    causes = _follows_at_once(blueprint)

    def fed_by(link: Link) -> Iterator[str]:
        reached, waiting = set(), [link.source.name]
        while waiting:
            if (variable := waiting.pop()) not in reached:
                reached.add(variable)
                waiting += causes.get(variable, ())
        return (str(other.connection) for other in instant if other.target.name in reached)

    try:
        TopologicalSorter({str(link.connection): fed_by(link) for link in instant}).prepare()
    except CycleError as error:
        raise InputError(
            f"The loop {', '.join(error.args[1][1:])} has no delay and no differential equation, so its "
            "values would depend on themselves. Give one of its connections a delay."
        ) from None


def sets_its_port(blueprint: Blueprint, link: Link) -> bool:
    """False where spikes add to a variable that has dynamics of its own."""
    if not blueprint.declaration(link.target.name).is_differential:
        return True
    if link.source.variable:
        raise link.connection.refusal("the port has a differential equation, so only spikes can drive it")
    return False


class Inlets:
    """`blueprint` is the given one with the connections added, and `state` holds their wiring."""

    def __init__(self, blueprint: Blueprint, links: Sequence[Link]) -> None:
        self.blueprint = blueprint
        self.state: dict[str, Any] = {}
        by_port: dict[tuple[str, bytes], dict[str, Link]] = {}
        for number, link in enumerate(links, 1):
            _check_units(blueprint, link)
            if link.connection.pool == "max" and not link.source.variable:
                raise link.connection.refusal("spikes can only be summed")
            if sets_its_port(blueprint, link):
                port = link.target.name, link.target.cells.tobytes()
                by_port.setdefault(port, {})[f"connection_{number}"] = link
            else:
                self._add_spikes(f"connection_{number}", link, link.target)
        _check_loops(blueprint, links)
        for number, onto_port in enumerate(by_port.values(), 1):
            self._add_inlet(f"inlet_{number}", onto_port)

    def _step_of(self, group: str) -> float:
        return self.blueprint.clocks[self.blueprint[group].clock]

    def _add_synapses(self, part: Synapses, link: Link, targets: NDArray[np.intp]) -> None:
        equations = f"connection_weight : 1 (constant)\n{part.equations}"
        self.blueprint = self.blueprint.with_parts(replace(part, equations=equations))
        self.state |= {
            f"{part.name}.i": link.source.cells[link.wiring.sources],
            f"{part.name}.j": targets[link.wiring.targets],
            f"{part.name}.connection_weight": link.wiring.weights,
        }

    def _add_spikes(self, name: str, link: Link, target: End) -> None:
        on_pre = f"{target.variable}_post += connection_weight * ({_plain_unit(self.blueprint, target)})"
        clock = self.blueprint[link.source.group].clock
        part = Synapses(name, link.source.group, target.group, on_pre=on_pre, clock=clock)
        self._add_synapses(part, link, target.cells)
        self.state[f"{name}.delay"] = float(link.connection.delay)

    def _add_inlet(self, name: str, links: dict[str, Link]) -> None:
        port = next(iter(links.values())).target
        unit, target = _plain_unit(self.blueprint, port), self.blueprint[port.group]
        cells = np.arange(len(port.cells))
        if "shared" in self.blueprint.declaration(port.name).flags:
            # Brian2 lets no other group write to a shared variable, so each cell gets the value.
            self.blueprint = self.blueprint.with_parts(_unshared(target, str(port.variable)))
            port = port._replace(cells=np.arange(target.size))
            links = {key: _to_all(link, target.size) for key, link in links.items()}
            cells = port.cells
        terms = " + ".join(f"from_{key}" for key in links)
        inlet = Neurons(
            name,
            len(cells),
            f"port : {unit} (linked)\ncell : integer (constant)",
            links={"port": (port.name, "cell")},
            distinct=("cell",),
            regularly=(Code(f"port = ({terms}) * ({unit})", WHEN, DELIVER),),
            method="exact",
            clock=target.clock,
        )
        self.blueprint = self.blueprint.with_parts(inlet)
        self.state[f"{name}.cell"] = port.cells
        for key, link in links.items():
            if link.source.variable:
                self._add_values(key, link, name)
            else:
                decay = f"dfrom_{key}/dt = -from_{key} / tau_{key} : 1\ntau_{key} : second (shared, constant)"
                self.blueprint = self.blueprint.edited(name, add=decay)
                self.state[f"{name}.tau_{key}"] = float(link.connection.tau)
                self._add_spikes(key, link, End(name, f"from_{key}", cells))

    def _add_values(self, key: str, link: Link, inlet: str) -> None:
        """They pass on the slower side's clock: a slow circuit's state lies ahead of the ticks between."""
        step = max(self._step_of(link.source.group), self._step_of(inlet))
        self.blueprint = replace(self.blueprint, clocks={**self.blueprint.clocks, key: step})
        ticks = float(link.connection.delay) / step
        if abs(ticks - round(ticks)) > 1e-6:
            raise link.connection.refusal(
                f"its delay must be a multiple of {step:g} s, the slower side's step"
            )
        total = f"newest_{key}" if ticks else f"from_{key}"
        self.blueprint = self.blueprint.edited(inlet, add=f"{total} : 1")
        value = f"{link.source.variable}_pre / ({_plain_unit(self.blueprint, link.source)})"
        if self.blueprint.declaration(link.source.name).unit == "boolean":
            value = f"int({link.source.variable}_pre)"
        flag = "largest" if link.connection.pool == "max" else "summed"
        part = Synapses(
            key,
            link.source.group,
            inlet,
            f"{total}_post = connection_weight * {value} : 1 ({flag})",
            schedule={f"summed_variable_{total}_post": (WHEN, SUM)},
            clock=key,
        )
        self._add_synapses(part, link, np.arange(self.blueprint[inlet].size))
        if ticks:
            self._add_ring(key, link, self.blueprint[inlet], round(ticks))

    def _add_ring(self, key: str, link: Link, inlet: Neurons, ticks: int) -> None:
        if ticks * inlet.size > MOST_DELAYED_VALUES:
            raise link.connection.refusal(f"its delay would hold over {MOST_DELAYED_VALUES:,} values")
        oldest, place, length = f"oldest_{key}", f"place_{key}", f"length_{key}"
        lines = (
            f"from_{key} : 1\n{oldest} : 1 (linked)\n{place} : integer\n{length} : integer (shared, constant)"
        )
        self.blueprint = self.blueprint.with_parts(
            # Its size is compiled in. A power of two lets similar delays share a binary.
            Neurons(f"ring_{key}", inlet.size * 2 ** (ticks - 1).bit_length(), "value : 1", clock=key),
            replace(
                inlet,
                equations=f"{inlet.equations}\n{lines}",
                links={**inlet.links, oldest: (f"ring_{key}.value", place)},
                distinct=(*inlet.distinct, place),
                regularly=(
                    *inlet.regularly,
                    Code(f"from_{key} = {oldest}\n{oldest} = newest_{key}", WHEN, DELAY, key),
                    Code(f"{place} = ({place} + N) % {length}", WHEN, TURN, key),
                ),
            ),
        )
        self.state |= {
            f"{inlet.name}.{place}": np.arange(inlet.size),
            f"{inlet.name}.{length}": inlet.size * ticks,
        }


def _unshared(group: Neurons, variable: str) -> Neurons:
    """Shared expressions may depend on the variable, so they become each cell's own too."""
    lines = [
        line._replace(flags=tuple(flag for flag in line.flags if flag != "shared"))
        if line.name == variable or not line.is_stored
        else line
        for line in declarations(group.equations).values()
    ]
    return replace(group, equations="\n".join(map(str, lines)))


def _to_all(link: Link, cells: int) -> Link:
    sources, _, weights = link.wiring
    every = np.tile(np.arange(cells), len(sources))
    return link._replace(wiring=Wiring(sources.repeat(cells), every, weights.repeat(cells)))
