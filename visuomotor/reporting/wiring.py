"""Which circuits an experiment has and what joins them, as a diagram and as text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from visuomotor.analysis.report.sections import Plot, Section
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.senses import Sense
from visuomotor.circuits.system import System
from visuomotor.core.units import amount

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WORLD = "task"
MOST_NAMED = 8


class Arrow(NamedTuple):
    source: str
    target: str
    carries: str


def _leaves(circuits: Sequence[Circuit]) -> dict[str, Circuit]:
    return {
        leaf.name: leaf
        for each in circuits
        for leaf in (each.leaves() if isinstance(each, System) else [each])
    }


def _connections(circuit: Circuit) -> Iterator[Arrow]:
    if isinstance(circuit, System):
        for source, target, connection in circuit.joined():
            ends = (each.rpartition(".")[2] for each in (connection.source, connection.target))
            yield Arrow(source, target, " → ".join(dict.fromkeys(ends)))
        for member in circuit.members.values():
            yield from _connections(member)


def arrows_of(circuits: Sequence[Circuit], senses: bool, commands: bool) -> list[Arrow]:
    """One for each pair and direction. `senses` and `commands`: whether a task file gives and takes those."""
    found = [arrow for each in circuits for arrow in _connections(each)]
    for circuit in circuits:
        for port in circuit.ports().values() if senses else ():
            if sense := port.sense.name if isinstance(port.sense, Sense) else port.sense:
                found.append(Arrow(WORLD, _owner(circuit, port.variable), sense))
        for port in circuit.outputs().values() if commands else ():
            found += [Arrow(_owner(circuit, port.variable), WORLD, port.command)] if port.command else []
    # A protocol in Python sets the ports itself.
    found += (
        []
        if senses
        else [
            Arrow(WORLD, name, "")
            for name in _leaves(circuits)
            if name not in {each.target for each in found}
        ]
    )
    pairs: dict[tuple[str, str], dict[str, None]] = {}
    for each in found:
        pairs.setdefault((each.source, each.target), {})[each.carries] = None
    return [Arrow(*pair, ", ".join(carried)) for pair, carried in pairs.items()]


def _owner(circuit: Circuit, variable: str) -> str:
    return circuit.leaf_of(variable) if isinstance(circuit, System) else circuit.name


def wiring_text(arrows: Sequence[Arrow]) -> str:
    return "\n".join(
        f"{each.source} --> {each.target}" + f": {each.carries}" * bool(each.carries) for each in arrows
    )


def _box_text(name: str, circuit: Circuit) -> str:
    """Populations that are parts of others are left out."""
    groups: dict[str, tuple[str, set[int]]] = {}
    for own, each in circuit.populations().items():
        first, cells = groups.setdefault(each.group, (own, set()))
        groups[each.group] = (
            first if set(each.cells) <= cells or not cells else each.group,
            cells | set(each.cells),
        )
    lines = [f"{own}: {amount(len(cells), 'cell')}" for own, cells in groups.values()]
    return "\n".join([name, *lines[:MOST_NAMED], *["and more"] * (len(lines) > MOST_NAMED)])


def wiring_section(circuits: Sequence[Circuit], arrows: Sequence[Arrow]) -> list[Section]:
    """The task lies along the bottom. Connections between circuits arch over them."""
    from textwrap import fill

    from visuomotor.analysis.figures.style import COLOURS, GREY, INK, WIDTH, panels

    if not (leaves := _leaves(circuits)):
        return []
    texts = {name: _box_text(name, each) for name, each in leaves.items()}
    inner = [each for each in arrows if WORLD not in each[:2]]
    tall = 0.17 * max(text.count("\n") + 1 for text in texts.values()) + 0.2
    below = 1.0 if any(each.carries for each in arrows if each not in inner) else 0.45
    height, width = tall + below + 0.5 + 0.33 * len(inner), min(WIDTH, 5.5 * len(leaves))
    figure, [[ax]] = panels(1, 1, height, width, layout=None)
    ax.set(position=(0, 0, 1, 1), xlim=(0, width), ylim=(-below - 0.4, height - below - 0.4))
    ax.axis("off")
    room = width / len(leaves)
    middles, half = {name: room * (k + 0.5) for k, name in enumerate(leaves)}, min(1.3, 0.46 * room)
    _box(ax, WORLD, width / 2, width / 2 - 0.05, -below - 0.35, 0.35, GREY, 9)
    for name, text in texts.items():
        _box(ax, text, middles[name], half, 0, tall, COLOURS[0], min(9, 5 * room))
    line = {"arrowstyle": "-|>", "color": INK, "shrinkA": 0, "shrinkB": 0, "lw": 1}
    for each in (each for each in arrows if each not in inner):
        is_up = each.source == WORLD
        x = middles[each.target if is_up else each.source] + (-0.08 if is_up else 0.08)
        ax.annotate("", *[(x, 0), (x, -below)][:: 1 if is_up else -1], arrowprops=line)
        side = {"ha": "right", "x": x - 0.08} if is_up else {"ha": "left", "x": x + 0.08}
        ax.text(y=-below / 2, s=fill(each.carries, max(12, int(7 * room))), va="center", size=8, **side)
    for number, each in enumerate(inner):
        shift, top = half * (1.6 * (number + 1) / (len(inner) + 1) - 0.8), tall + 0.33 * (number + 1) - 0.1
        start = middles[each.source] + shift
        stop = middles[each.target] + shift + 0.15 * (each.source == each.target)
        ax.plot([start, start, stop], [tall, top, top], color=INK, lw=1)
        ax.annotate("", (stop, tall), (stop, top), arrowprops=line)
        ax.text(
            (start + stop) / 2,
            top + 0.03,
            each.carries[:90],
            ha="center",
            va="bottom",
            size=8,
            parse_math=False,
        )
    return [
        Section(
            "The circuits",
            [Plot("circuits", figure, "Each circuit with its cells, and what passes between them.")],
        )
    ]


def _box(
    ax: "Axes", text: str, x: float, half: float, y: float, tall: float, colour: str, size: float
) -> None:
    ax.fill_between([x - half, x + half], y, y + tall, facecolor=colour + "22", edgecolor=colour)
    name, _, rest = text.partition("\n")
    ax.text(x, y + tall - 0.1, name, ha="center", va="top", size=size, weight="bold", parse_math=False)
    ax.text(x, y + tall - 0.3, rest, ha="center", va="top", size=size - 1, linespacing=1.35, parse_math=False)
