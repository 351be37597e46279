"""A Brian2 network as plain data: equations and sizes, but no values.

The engine turns it into Brian2 objects. It is also the key of the compile cache, so whatever is not written
here (parameter values, wiring, weights, inputs, time steps) can change without a new compile.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from numpy.typing import NDArray

from visuomotor.circuits.axis_weights import AxisWeights
from visuomotor.circuits.equation_text import Declaration, assignments, declarations, names_in
from visuomotor.core.errors import InputError, unknown

if TYPE_CHECKING:
    from visuomotor.circuits.engine.speedup import Speedup

MAIN_CLOCK = "step"
Kind = TypeVar("Kind")

# Live arrays of a running network, by "group.variable" and by port name.
Arrays = Mapping[str, NDArray[Any]]


def split(variable: str) -> tuple[str, str]:
    """The part and the name of a "part.variable". In a system, the part's own name has dots too."""
    part, _, name = variable.rpartition(".")
    return part, name


def _as_text(part: Any, *fields: str) -> None:
    """Brian2's `Equations` and quantities become the text that they stand for."""
    for name in fields:
        if not isinstance(value := getattr(part, name), str) and value is not None and value is not False:
            from visuomotor.circuits.brian_text import text_of

            object.__setattr__(part, name, text_of(value, f"The {name} of '{part.name}'"))


@dataclass(frozen=True)
class Code:
    """Statements that run every step, as in Brian2's `run_regularly`; by default on the group's clock."""

    statements: str
    when: str = "start"
    order: float = 0
    clock: str | None = None


@dataclass(frozen=True)
class Neurons:
    """A `brian2.NeuronGroup`. A parameter's name in any of its text becomes a shared constant.

    on_event: statements for each custom event. links: for each `(linked)` variable, its "group.variable",
    alone, with the name of an index variable, or with the offset k at which cell i finds cell i + k.
    distinct: the index variables whose values all differ, so
    that code may write through them. schedule: (when, order) for the group's inner objects, such as
    "stateupdater" or "spike_thresholder".
    """

    name: str
    size: int
    equations: str
    _: KW_ONLY
    threshold: str | None = None
    reset: str | None = None
    refractory: str | None = None
    method: str | tuple[str, ...] = "euler"
    events: Mapping[str, str] = field(default_factory=dict)
    on_event: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str | tuple[str, str | int]] = field(default_factory=dict)
    distinct: tuple[str, ...] = ()
    regularly: tuple[Code, ...] = ()
    schedule: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    clock: str = MAIN_CLOCK
    order: int = 0

    def __post_init__(self) -> None:
        _as_text(self, "equations", "refractory")

    @property
    def has_gain(self) -> bool:
        """Whether the equations themselves say how a perturbation acts; see `Population`."""
        return {"gain", "drive"} <= declarations(self.equations).keys()

    def with_text(self, change: Callable[[str], str]) -> Self:
        """The same cells, with `change` applied to every piece of Brian2 text."""
        return replace(
            _with_changed(self, change, "equations", "threshold", "reset", "refractory"),
            events={name: change(text) for name, text in self.events.items()},
            on_event={name: change(text) for name, text in self.on_event.items()},
        )

    def texts(self) -> dict[str, str]:
        """Every piece of Brian2 text, by what it is for."""
        labelled = {"equations": self.equations, "threshold": self.threshold, "reset": self.reset}
        labelled |= {"refractory": self.refractory}
        labelled |= {f"event {name}": text for name, text in self.events.items()}
        labelled |= {f"on {name}": text for name, text in self.on_event.items()}
        return _with_regular_code(labelled, self.regularly, self.clock)


@dataclass(frozen=True)
class Synapses:
    """A `brian2.Synapses`. Its wiring is state: "NAME.i", "NAME.j" and, with `on_pre`, "NAME.delay".

    Summed variables follow this part's clock. The flag `(largest)` in place of `(summed)` gives the target
    the largest of its synapses' values, and at least 0. schedule: as for `Neurons`, with "stateupdater",
    "pre", "post" and, for either flag, "summed_variable_X_post".
    """

    name: str
    source: str
    target: str
    equations: str = ""
    _: KW_ONLY
    on_pre: str | None = None
    on_post: str | None = None
    on_event: str | Mapping[str, str] = "spike"
    method: str | tuple[str, ...] = "euler"
    regularly: tuple[Code, ...] = ()
    schedule: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    clock: str = MAIN_CLOCK
    order: int = 0

    def __post_init__(self) -> None:
        _as_text(self, "equations")

    def with_text(self, change: Callable[[str], str]) -> Self:
        return _with_changed(self, change, "equations", "on_pre", "on_post")

    def texts(self) -> dict[str, str]:
        labelled = {"equations": self.equations, "on pre": self.on_pre, "on post": self.on_post}
        return _with_regular_code(labelled, self.regularly, self.clock)


def _with_changed(part: Any, change: Callable[[str], str], *fields: str) -> Any:
    texts = {name: change(text) for name in fields if (text := getattr(part, name))}
    regularly = tuple(replace(code, statements=change(code.statements)) for code in part.regularly)
    return replace(part, **texts, regularly=regularly)


def _with_regular_code(
    labelled: Mapping[str, str | None], regularly: tuple[Code, ...], clock: str
) -> dict[str, str]:
    texts = {label: text for label, text in labelled.items() if text}
    for code in regularly:
        label = f"each tick of '{code.clock or clock}'"
        texts[label] = f"{texts[label]}\n{code.statements}" if label in texts else code.statements
    return texts


@dataclass(frozen=True)
class Projection:
    """Synapses between two groups that are stacks of maps, given by their weights along each of the `axes`.

    At the start of each step, by rising `order`, the `target` variable becomes the sum of the weighted values
    of the `source` variable, or with `pool="max"` the largest of them. A maximum takes no negative weights,
    and is at least 0. The engine makes Brian2 synapses of it, unless a speedup does its work.
    """

    name: str
    source: str
    target: str
    axes: tuple[AxisWeights, ...]
    _: KW_ONLY
    pool: Literal["sum", "max"] = "sum"
    order: int = 0
    clock: str = MAIN_CLOCK

    def __post_init__(self) -> None:
        if self.pool == "max" and any((axis.weights < 0).any() for axis in self.axes):
            raise InputError(f"The projection '{self.name}' takes a maximum, so no weight may be negative.")

    def __str__(self) -> str:
        weights = " × ".join(axis.description for axis in self.axes)
        return f"{self.target} = {self.pool} of {self.source}  # {self.name}: {weights}"


@dataclass(frozen=True)
class Log:
    """A `brian2.EventMonitor`: the cell `i`, the time `t` and the variables at each event."""

    name: str
    group: str
    event: str = "spike"
    variables: tuple[str, ...] = ()
    when: str | None = None
    order: int | None = None


@dataclass(frozen=True)
class Table:
    """A `brian2.TimedArray`, looked up as `NAME(row * period, column)`. Its state is "NAME.values".

    With 0 columns it is looked up by time alone.
    """

    name: str
    rows: int
    columns: int
    period: float = 1.0
    unit: str = "1"


@dataclass(frozen=True)
class Binomial:
    """A `brian2.BinomialFunction`: `NAME()` draws how many of `count` inputs fire, each with this chance."""

    name: str
    count: int
    chance: float


@dataclass(frozen=True)
class Operation:
    """Python that runs every tick, as for a convolution by FFT. It keeps the network on the NumPy target."""

    name: str
    function: Callable[[Arrays], None]
    when: str = "start"
    order: int = 0
    clock: str = MAIN_CLOCK


Part = Neurons | Synapses | Projection | Log | Table | Binomial | Operation


@dataclass(frozen=True)
class Blueprint:
    """The parts of a network, and each clock's step in seconds; "step" must divide all the others.

    speedups: the steps by which the engine turns this plain network into a faster one that does the same.
    """

    parts: tuple[Part, ...]
    clocks: Mapping[str, float] = field(default_factory=lambda: {MAIN_CLOCK: 0.001})
    dtype: str = "float64"
    speedups: tuple["Speedup", ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.parts, list | tuple):
            raise InputError("A vm.Blueprint takes a tuple of parts. One of a single part is (cells,).")
        for part in self.parts:
            if not isinstance(part, Part):
                raise InputError(
                    f"A {type(part).__name__} cannot be part of a vm.Blueprint, which takes vm.Neurons and "
                    "vm.Synapses. Put Brian2's own objects into a brian2.Network, and use vm.from_brian2."
                )
        for name, count in Counter([part.name for part in self.parts]).most_common(1):
            if count > 1:
                raise InputError(f"Two parts of a blueprint are named '{name}'.")

    @property
    def is_random(self) -> bool:
        """Whether a run draws random numbers."""
        texts = [
            text
            for part in self.parts
            if isinstance(part, Neurons | Synapses)
            for text in part.texts().values()
        ]
        names = {name.partition("_")[0] for name in names_in("\n".join(texts))}
        return bool(names & {"xi", "rand", "randn", "poisson"} or self.of_kind(Binomial))

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [part for part in self.parts if isinstance(part, kind)]

    def __getitem__(self, name: str) -> Any:
        for part in self.parts:
            if part.name == name:
                return part
        raise unknown("part", name, [part.name for part in self.parts])

    def declaration(self, variable: str) -> Declaration:
        """The line of equations that declares a "part.variable"."""
        part, name = split(variable)
        declared = declarations(getattr(self[part], "equations", ""))
        if name not in declared:
            raise unknown(f"variable of '{part}'", name, declared)
        return declared[name]

    def with_parts(self, *parts: Part) -> Self:
        """Each of these replaces the part of its name, or is added."""
        return replace(self, parts=tuple({part.name: part for part in (*self.parts, *parts)}.values()))

    def edited(self, part: str, changes: Mapping[str, str] | None = None, *, add: str = "") -> Self:
        """The same network with some of one part's Brian2 text changed.

        Args:
            part: The name of a group of neurons or synapses, as `describe` lists it.
            changes: For each piece of text, what takes its place. It must occur exactly once in the part.
            add: Further lines of equations.
        """
        edited = self[part]
        for old, new in (changes or {}).items():
            if (count := sum(text.count(old) for text in edited.texts().values())) != 1:
                raise InputError(
                    f"'{old}' must occur once in the text of '{part}', but occurs {count} times."
                )
            edited = edited.with_text(lambda text, old=old, new=new: text.replace(old, new))
        return self.with_parts(replace(edited, equations=f"{edited.equations}\n{add}") if add else edited)

    def with_constants(self, units: Mapping[str, str]) -> tuple[Self, dict[str, str]]:
        """Declare the parameters that the text uses. Also returns the parameter of each "group.variable"."""
        used: dict[str, set[str]] = {group.name: set() for group in self.of_kind(Neurons)}
        for part in self.parts:
            if isinstance(part, Neurons | Synapses):
                text = "\n".join(part.texts().values())
                names = names_in(text) - {*declarations(part.equations), *dict(assignments(text))}
                # Synapses see their target's variables, and may not repeat their names.
                owner = part.target if isinstance(part, Synapses) else part.name
                used.get(owner, set()).update(names & set(units) - {"dt", "t", "i", "j", "N"})
        groups = []
        parameter_of: dict[str, str] = {}
        for group in self.of_kind(Neurons):
            new = sorted(used[group.name] - declarations(group.equations).keys())
            lines = "".join(f"\n{name} : {units[name]} (shared, constant)" for name in new)
            groups.append(replace(group, equations=group.equations + lines))
            parameter_of |= {f"{group.name}.{name}": name for name in new}
        return self.with_parts(*groups), parameter_of
