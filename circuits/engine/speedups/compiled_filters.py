"""Projections as Brian2 statements over linked variables, one for each tap.

Where a tap lies the same number of cells from each target, the compiler makes vector instructions of it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.axis_weights import (
    AxisWeights,
    Cells,
    one_to_one,
    passes,
    source_count,
    synapses_onto,
    target_count,
)
from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Projection
from visuomotor.circuits.engine.projections import WHEN, WithoutProjections


@dataclass
class _Stage:
    """Passes that share one piece of code: they run at the same point, and have equally many targets."""

    name: str
    lines: list[str] = field(default_factory=list)
    links: dict[str, tuple[str, str | int]] = field(default_factory=dict)
    statements: list[str] = field(default_factory=list)

    def declared(self, kind: str) -> str:
        self.lines.append(f"x{len(self.lines)} : {kind}")
        return f"x{len(self.lines) - 1}"

    def linked(self, variable: str, unit: str, index: str | int) -> str:
        self.links[name := self.declared(f"{unit} (linked)")] = variable, index
        return name


@dataclass
class _Tap:
    """offset: from each target to its source, if that is the same for all."""

    sources: Cells
    weights: NDArray[np.float64]
    offset: int | None


def _taps(axes: Sequence[AxisWeights]) -> list[_Tap]:
    targets, taps = np.arange(target_count(axes)), []
    for sources, weights in zip(*synapses_onto(axes, targets), strict=True):
        if len(offsets := np.unique((sources - targets)[weights != 0])):
            taps.append(_Tap(sources, weights, int(offsets[0]) if len(offsets) == 1 else None))
    return taps


def _passes(axes: Sequence[AxisWeights]) -> list[list[AxisWeights]]:
    """A kernel gets offsets only where it keeps the number of cells, so a change of that comes after it."""
    if not any(axis.in_two for axis in axes):
        return passes(axes)
    first, second = zip(*(axis.in_two or (axis, one_to_one(axis.targets)) for axis in axes), strict=True)
    return passes(first) + passes(second)


def _overhang(axes: Sequence[AxisWeights]) -> int:
    """How far the taps with an offset reach past the ends of the sources."""
    spare = source_count(axes) - target_count(axes)
    return max([0, *(max(-tap.offset, tap.offset - spare) for tap in _taps(axes) if tap.offset is not None)])


class CompiledFilters(WithoutProjections):
    def __init__(self, blueprint: Blueprint, projections: Iterable[Projection]) -> None:
        super().__init__(blueprint, projections)
        self._stages: dict[tuple[str, int, int, bool], _Stage] = {}
        for each in self.projections:
            self._add(each)
        for (clock, order, size, _), stage in self._stages.items():
            code = Code("\n".join(stage.statements), WHEN, order)
            group = Neurons(
                stage.name, size, "\n".join(stage.lines), links=stage.links, regularly=(code,), clock=clock
            )
            self.blueprint = self.blueprint.with_parts(group)

    def _add(self, projection: Projection) -> None:
        """Each pass but the last writes into a group of its own, with zeros where the next one overhangs."""
        unit, steps = self.blueprint.declaration(projection.target).unit, _passes(projection.axes)
        if _overhang(steps[0]):
            steps.insert(0, [one_to_one(axis.sources) for axis in projection.axes])
        source, start = projection.source, 0
        for number, axes in enumerate(steps):
            name, size, copies = f"{projection.name}_pass_{number}", target_count(axes), 1
            if axes[0].sources == 1 and (axes[0].weights == 1).all():
                # All maps get the same, so it is worked out once.
                copies, axes = axes[0].targets, [one_to_one(1), *axes[1:]]
            target, margin = projection.target, 0
            if number + 1 < len(steps):
                target, margin = f"{name}_result.value", _overhang(steps[number + 1])
                result = Neurons(
                    f"{name}_result", size + 2 * margin, f"value : {unit}", clock=projection.clock
                )
                self.blueprint = self.blueprint.with_parts(result)
            taps = _taps(axes)
            # One tap without an offset would keep the whole stage from vector instructions.
            has_offsets = all(tap.offset is not None for tap in taps)
            key = projection.clock, projection.order + number, size // copies, has_offsets
            stage = self._stages.setdefault(key, _Stage(name))
            total = f"0 * {unit}"
            for tap in taps:
                term = self._term(stage, tap, source, unit, range(start, start + source_count(axes)))
                both = (
                    f"{total} + {term}"
                    if projection.pool == "sum"
                    else f"clip({term}, {total}, inf * {unit})"
                )
                total = f"so_far{len(stage.statements)}"
                stage.statements.append(f"{total} = {both}")
            for first in range(margin, margin + size, size // copies):
                stage.statements.append(f"{stage.linked(target, unit, first)} = {total}")
            source, start = target, margin

    def _term(self, stage: _Stage, tap: _Tap, source: str, unit: str, cells: range) -> str:
        """cells: those of the source that are no margin."""
        weights = tap.weights
        if tap.offset is None:
            index = stage.declared("integer (constant)")
            self.values[f"{stage.name}.{index}"] = cells.start + tap.sources
            value = stage.linked(source, unit, index)
        else:
            value = stage.linked(source, unit, cells.start + tap.offset)
            weights = weights[max(0, -tap.offset) : len(cells) - tap.offset]
        if (weights == 1).all():
            return value
        is_shared = np.ptp(weights) == 0
        weight = stage.declared("1 (shared, constant)" if is_shared else "1 (constant)")
        self.values[f"{stage.name}.{weight}"] = weights[:1] if is_shared else tap.weights
        return f"{weight} * {value}"
