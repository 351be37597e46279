"""The parameter values that a spec allows, all checked before anything runs."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from visuomotor.core.errors import InputError, unknown
from visuomotor.exploration.spec import Range, Spec
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings, with_circuits

MOST_SURVEYED = 200
Point = dict[str, Any]
Result = TypeVar("Result")


class Run(NamedTuple):
    """One point with one seed. `held_out` asks for the distance to the held-out data too."""

    point: Mapping[str, Any]
    seed: int
    held_out: bool = False


class Axis(NamedTuple):
    """A parameter's range. A `place` on it goes from 0 to 1, and `whole` marks a whole-number parameter."""

    name: str
    low: float
    high: float
    log: bool
    whole: bool

    def _ends(self) -> tuple[float, float]:
        # Each whole number gets a full step, the last one too.
        ends = self.low, self.high + self.whole
        return (math.log(ends[0]), math.log(ends[1])) if self.log else ends

    def value(self, place: float) -> float:
        first, last = self._ends()
        value = first + float(place) * (last - first)
        # Twelve digits leave out the rounding that differs between machines.
        value = float(f"{math.exp(value) if self.log else value:.12g}")
        return min(max(math.floor(value) if self.whole else value, self.low), self.high)

    def place(self, value: float) -> float:
        first, last = self._ends()
        value += self.whole / 2
        return ((math.log(value) if self.log else value) - first) / (last - first)


class Space:
    """`fixed`, `grid` and `axes` hold values as their parameters read them: "20 ms" has become 0.02."""

    def __init__(self, spec: Spec, grid: Mapping[str, Any]) -> None:
        defaults = Settings.of(with_circuits(find_protocol(spec.task_or_protocol), spec.circuits))
        tables: list[Mapping[str, Any]] = [spec.set, grid, spec.ranges]
        fixed, grid, ranges = ({defaults._current(name): each[name] for name in each} for each in tables)
        self.defaults = defaults.with_room_for([*fixed, *grid, *ranges])
        self.about = {name: about for name, _, about in self.defaults.entries()}
        for name, count in Counter([*fixed, *grid, *ranges]).items():
            if name not in self.about:
                raise unknown("parameter", name, self.about)
            if count > 1:
                raise InputError(f"{name} stands in more than one of [set], [grid] and [ranges].")
            if name in grid and not grid[name]:
                raise InputError(f"The grid has no values of {name}.")

        def anchored(name: str, value: Any) -> Any:
            is_path = self.about[name].is_path
            return self.defaults.with_paths_from(spec.folder, {name: value})[name] if is_path else value

        given: dict[str, Any] = {name: [value] for name, value in fixed.items()} | dict(grid)
        given |= {name: [each.low, each.high] for name, each in ranges.items()}
        given = {name: [anchored(name, value) for value in values] for name, values in given.items()}
        corners = [{name: values[end] for name, values in given.items()} for end in (0, -1)]
        self._contexts = [*corners, {name: corners[0][name] for name in fixed}]
        self.first = self.attempt({}, lambda settings: settings)

        read = {name: [self._read(name, value) for value in values] for name, values in given.items()}
        self.fixed = {name: read[name][0] for name in fixed}
        self.grid = {name: read[name] for name in grid}
        self.axes = [_axis(name, each, *read[name]) for name, each in ranges.items()]
        for name, levels in self.grid.items():
            if (twice := Counter(map(str, levels)).most_common(1)[0])[1] > 1:
                raise InputError(f"The grid has {name} = {twice[0]} twice.")
        every = {name: [value] for name, value in self.first.values().items()} | read
        self.files = sorted(
            {each for name in every if self.about[name].is_path for each in every[name]} - {"none"}
        )

    def attempt(self, changes: Mapping[str, Any], work: Callable[[Settings], Result]) -> Result:
        """Apply these changes to the first point, the last point or the defaults, until `work` accepts one.

        A value is refused only if all three fail. If it is wrong only beside some others, those runs fail.
        """
        errors = []
        for context in self._contexts:
            try:
                return work(self.defaults.updated(context | dict(changes)))
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def check_names(self) -> None:
        """Only the circuits can tell that a population, an epoch or a signal is misspelt."""
        named = [
            {name: value}
            for name, levels in self.grid.items()
            for value in levels[:MOST_SURVEYED]
            if not self.about[name].is_path
            and any(isinstance(each, str) for each in (value if isinstance(value, list) else [value]))
        ]
        for changes in named or [{}]:
            self.attempt(changes, lambda settings: Rig(settings, 1, "numpy").check())

    def _read(self, name: str, value: Any) -> Any:
        return self.attempt({name: value}, Settings.values)[name]

    @property
    def names(self) -> list[str]:
        return [*self.grid, *(axis.name for axis in self.axes)]

    def at(self, places: Iterable[float]) -> Point:
        """The point at these places in the unit cube."""
        return {axis.name: axis.value(place) for axis, place in zip(self.axes, places, strict=True)}


def _axis(name: str, given: Range, low: Any, high: Any) -> Axis:
    if not {type(low), type(high)} <= {int, float}:
        raise InputError(f"{name} is not a single number, so it has no range. List its values in a [grid].")
    if low >= high:
        raise InputError(f"The range of {name} must rise, but goes from {low} to {high}.")
    if given.scale == "log" and low <= 0:
        raise InputError(f"The range of {name} is logarithmic, so it must start above 0, not at {low}.")
    return Axis(name, low, high, given.scale == "log", isinstance(low, int))
