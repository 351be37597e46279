"""SAAM for whole images, derived from the text of the plain model.

An image has over a million neurons, of which a few thousand can fire, and other ones in each image.

- A group's size is compiled in, and a projection's is not. So each neuron in use is a synapse onto its
  field's pool, and sends and receives through a terminal of its own: spare ones cost next to nothing.
- One synapse holds the anatomical and all template weights between two neurons, and carries changes of y.
- Brian2's clock only counts steps. Each advances the model's time by `stride`, which is short at first.
- Inhibition is stiff, so the neurons feel the total A that is foreseen for the end of the step.

Edits of the equations of the fields, their pools and the templates are carried along. Others are refused.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Part, Synapses, split
from visuomotor.circuits.engine.speedup import Rewrite, Speedup, State
from visuomotor.circuits.engine.speedups.sent_changes import passing_on
from visuomotor.circuits.equation_text import Declaration, declarations, inlined, names_in, substituted
from visuomotor.circuits.saam import model
from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.core.errors import InputError

Lines = dict[str, Declaration]
TICK = 0.001
POOLS = tuple(f"{finger}_pool" for finger in FINGERS)
SUMS = {f"from_{finger}" for finger in FINGERS}
# What has another meaning here, or would differ between the neurons that are left out.
NOT_CARRIED = {"t", "dt", "i", "N", "xi", "rand", "randn", "poisson", *SUMS}
# The slope of the thesis's sigmoid; that of any other y is taken over this step in x, which is slower.
STEEPNESS, NUDGE = "m * y * (1 - y / (gain + 1e-300))", 1e-7

INHIBIT = "foreseen = (A + trend - slope * foreseen) / (1 - slope)"
FORESIGHT = """
foreseen : 1  # A as the last step predicted it
trend : 1  # the change of A in a step, if the neurons felt the A that they last did
slope : 1  # how that change depends on the A that they feel
stride : second (shared)
least_change : 1 (shared, constant)
"""


def refusal(what: str) -> InputError:
    return InputError(
        f"SAAM's shortcuts for whole images cannot carry {what}. Run this variant on the small field, with "
        "a Simulator, in a System or through vm.to_brian2."
    )


def _lines(part: Any) -> Lines:
    """Without the copies that the engine keeps of rates and outputs, which are stored here anyway."""
    return {name: line for name, line in declarations(part.equations).items() if "stored_" not in name}


def _text(lines: Iterable[Declaration]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _check_edits(blueprint: Blueprint, templates: int) -> None:
    shipped: dict[str, Any] = {part.name: part for part in model.parts(blueprint["thumb"].size, templates)}
    for name in shipped.keys() ^ {part.name for part in blueprint.parts}:
        raise refusal(f"a model {'without' if name in shipped else 'with'} the part '{name}'")
    for name, original in shipped.items():
        part, lines = blueprint[name], _lines(blueprint[name])
        own_code = tuple(code for code in part.regularly if not code.statements.startswith("stored_"))
        if replace(part, equations=original.equations, regularly=own_code) != original:
            raise refusal(f"a change to '{name}' outside its equations")
        fixed = _lines(original).keys() | lines.keys()
        if name in (*FINGERS, *POOLS, "templates"):
            fixed &= {"anatomy", "feedback", "A", "M"}
            for line in (line for line in lines.values() if line.name not in fixed):
                for word in names_in(line.expression) & NOT_CARRIED:
                    raise refusal(f"'{word}' in the equation of '{line.name}' in '{name}'")
        for variable in (each for each in sorted(fixed) if lines.get(each) != _lines(original).get(each)):
            raise refusal(f"the change to '{variable}' in '{name}'")


def _merged(groups: Sequence[Neurons], index: str) -> Lines:
    """The lines of five groups as those of one, in which `index` is the finger."""
    merged, own = {}, [_lines(group) for group in groups]
    for name, line in {name: line for lines in own for name, line in lines.items()}.items():
        versions = {k: lines[name] for k, lines in enumerate(own) if name in lines}
        if len({each._replace(expression=bool(each.expression)) for each in versions.values()}) > 1:  # type: ignore[arg-type]
            raise refusal(f"'{name}' as different kinds of variable in different fields")
        if len(set(versions.values())) > 1:
            terms = (f"int({index} == {k}) * ({each.expression})" for k, each in versions.items())
            line = line._replace(expression=" + ".join(terms))
        merged[name] = line
    return merged


def _striding(lines: Lines, stored: str, *flags: str) -> tuple[Lines, str]:
    """The lines that hold a value, on the model's own time; and the expression for `stored`, now one too."""
    expression = lines[stored].expression
    lines = lines | {stored: lines[stored]._replace(expression="")}
    kept = {name: line for name, line in lines.items() if line.is_stored}
    for name, line in kept.items():
        if line.is_differential:
            change = f"(stride / dt) * ({inlined(line.expression, lines)})"
            kept[name] = line._replace(expression=change, flags=flags)
    return kept, inlined(expression, lines)


@dataclass(frozen=True)
class Shortcuts(Speedup):
    """It acts on SAAM alone, and its blocks need the neurons and the wiring that `descend` gives them."""

    templates: int = 0
    capacity: int = 0

    def apply(self, blueprint: Blueprint, state: Mapping[str, NDArray[Any]], compiled: bool) -> Rewrite:
        _check_edits(blueprint, self.templates)
        fields = self._fields(blueprint)
        return _Shortened(Blueprint((*fields, *self._templates(blueprint)), {"step": TICK}))

    def _each(self, text: str) -> list[str]:
        return [text.format(k=k) for k in range(self.templates)]

    def _fields(self, blueprint: Blueprint) -> tuple[Part, ...]:
        field = _merged([blueprint[name] for name in FINGERS], "j")
        field = {name: line for name, line in field.items() if name not in SUMS}
        field["anatomy"] = Declaration("anatomy", "1")
        pool = _merged([blueprint[name] for name in POOLS], "i")
        pool |= {name: line for name, line in field.items() if line.is_stored and "shared" in line.flags}
        field = {name: line for name, line in field.items() if name not in pool}
        neuron, y = _striding(field, "y", "clock-driven")
        pool, energy = _striding(pool, "E")
        if not neuron["x"].is_differential or "A" in names_in(y):
            raise refusal("an x without a differential equation, or a y that depends on A")
        neuron = {
            name: line._replace(expression=substituted(line.expression, {"A": "foreseen"}))
            for name, line in neuron.items()
        }

        step = f"dt * {neuron['x'].expression}"
        nudged = f"({substituted(y, {'x': f'(x + {NUDGE})'})} - y) / {NUDGE}"
        steepness = STEEPNESS if y == declarations(model.FIELD)["y"].expression else nudged
        sums = {line.name: line.expression for line in declarations(model.POOLING).values()}
        sums |= {f"match_{k}_post": f"y * fit_{k}_pre" for k in range(self.templates)}
        sums["trend_post"] = f"steepness * {step}"
        sums["slope_post"] = f"steepness * ({substituted(step, {'foreseen': '(foreseen + 1)'})} - {step})"
        own = {f"{name}_pre": name for name in field}
        stored = field | {"y": neuron["y"]}
        pooling = [
            "anatomy = heard_pre",
            f"feedback = {' + '.join(self._each('z_{k}_post * fit_{k}_pre')) or 0}",
            *(f"{name} += {inlined(substituted(term, own), stored)}" for name, term in sums.items()),
        ]
        # Whatever passes between groups is cleared and then added to, which Brian2 knows to be safe.
        clear = [*(f"{name.removesuffix('_post')} = 0" for name in sums), *self._each("z_{k} = 0")]
        last = {"stateupdater": ("end", 0)}
        return (
            Neurons(
                "pools",
                len(FINGERS),
                _text(pool.values()) + FORESIGHT + "\n".join(self._each("match_{k} : 1\nz_{k} : 1")),
                regularly=(Code("\n".join(clear)), Code(f"{INHIBIT}\nE = {energy}", "after_resets", 1)),
                schedule=last if any(line.is_differential for line in pool.values()) else {},
            ),
            Neurons(
                "terminals",
                self.capacity,
                "\n".join(["change : 1", "heard : 1", *self._each("fit_{k} : 1")]),
                threshold="abs(change) > 0",
                reset="change = 0",
            ),
            Synapses(
                "neurons",
                "terminals",
                "pools",
                _text(neuron.values()) + "steepness : 1\nsent_y : 1",
                # The first of these reads nothing through an index, so the compiler can vectorise it.
                regularly=(
                    Code(f"y = {y}\nsteepness = {steepness}"),
                    Code(f"{passing_on('y', 'least_change')}\nchange_pre += change_y", order=1),
                    Code("\n".join(pooling), "after_resets"),
                ),
                schedule=last,
            ),
            Synapses(
                "maps",
                "terminals",
                "terminals",
                "\n".join(["T : 1 (constant)", *self._each("U_{k} : 1 (constant)")]),
                on_pre="\n".join(
                    ["heard_post += T * change_pre", *self._each("fit_{k}_post += U_{k} * change_pre")]
                ),
            ),
        )

    def _templates(self, blueprint: Blueprint) -> tuple[Part, ...]:
        lines, z = _striding(_lines(blueprint["templates"]), "z")
        down = "\n".join(self._each("z_{k}_pre += int(j == {k}) * z_post"))
        up = "\n".join(self._each("M_post += int(j == {k}) * match_{k}_pre"))
        code = (Code(down, order=1), Code(up, "after_resets", 1)) if self.templates else ()
        return (
            replace(
                blueprint["templates"],
                equations=_text(lines.values()) + "stride : second (shared)",
                regularly=(Code(f"z = {z}\nM = 0"),),
                schedule={"stateupdater": ("end", 0)},
            ),
            blueprint["rivalry"],
            Synapses("matching", "pools", "templates", regularly=code),
        )


class _Shortened(Rewrite):
    def state(self, plain: State) -> State:
        if "neurons.j" not in plain:
            raise InputError(
                "SAAM on whole images runs through `grasp`, which chooses and wires its neurons."
            )
        names = {part.name for part in self.blueprint.parts}
        fast = {name: values for name, values in plain.items() if split(name)[0] in names}
        by_finger: State = {}
        for name, values in plain.items():
            part, variable = split(name)
            if name in fast or not values.size:
                continue
            if part not in (*FINGERS, *POOLS) or np.ptp(values * 1.0):
                raise refusal(f"values of its own for '{name}'")
            finger = FINGERS.index(part.removesuffix("_pool"))
            by_finger.setdefault(variable, np.full(len(FINGERS), np.nan))[finger] = values.flat[0]
        pool = declarations(self.blueprint["pools"].equations)
        for variable, values in by_finger.items():
            if variable not in pool:
                fast[f"neurons.{variable}"] = np.nan_to_num(values)[plain["neurons.j"]]
            elif "shared" not in pool[variable].flags:
                fast[f"pools.{variable}"] = np.nan_to_num(values)
            elif len(distinct := np.unique(values[~np.isnan(values)])) == 1:
                fast[f"pools.{variable}"] = distinct
            else:
                raise refusal(f"different values of '{variable}' in different fields")
        links = np.indices((len(FINGERS), self.blueprint["templates"].size), np.int32).reshape(2, -1)
        own = {name: values for name, values in plain.items() if name.startswith("neurons.")}
        return fast | own | {"matching.i": links[0], "matching.j": links[1]}

    def locate(self, variable: str, cells: ArrayLike | None) -> tuple[str, ArrayLike | None]:
        part, name = split(variable.replace(".stored_", "."))
        return (f"pools.{name}", [POOLS.index(part)]) if part in POOLS else (f"{part}.{name}", cells)
