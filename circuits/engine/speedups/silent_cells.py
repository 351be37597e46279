"""Finds the cells that stay at exactly zero through a run, from the signs that its equations can take."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from visuomotor.circuits.axis_weights import source_count
from visuomotor.circuits.blueprint import Neurons, Projection
from visuomotor.circuits.engine.job import Job
from visuomotor.circuits.engine.speedups.numpy_filter import reached
from visuomotor.circuits.equation_text import declarations, names_in


def _either(one: Any, other: Any) -> Any:
    return other if one is False or other is True else one if other is False or one is True else one | other


def _both(one: Any, other: Any) -> Any:
    return other if one is True or other is False else one if other is True or one is False else one & other


class Sign(NamedTuple):
    """Where a value can ever be above and below zero: True, False, or a mask of runs × cells."""

    positive: Any
    negative: Any

    @property
    def nonzero(self) -> Any:
        return _either(*self)

    def plus(self, other: "Sign") -> "Sign":
        return Sign(*map(_either, self, other))

    def times(self, other: "Sign") -> "Sign":
        return Sign(_either(*map(_both, self, other)), _either(*map(_both, self, other[::-1])))


ZERO, POSITIVE, NEGATIVE, ANY = Sign(False, False), Sign(True, False), Sign(False, True), Sign(True, True)


def _sign(node: ast.expr, named: Mapping[str, Sign]) -> Sign:
    of = partial(_sign, named=named)
    match node:
        case ast.Constant(float(value) | int(value)):
            return Sign(value > 0, value < 0)
        case ast.Name(name):
            return POSITIVE if name == "inf" else named.get(name, ANY)
        case ast.UnaryOp(ast.USub(), value):
            return of(value).times(NEGATIVE)
        case ast.BinOp(left, ast.Add(), right):
            return of(left).plus(of(right))
        case ast.BinOp(left, ast.Sub(), right):
            return of(left).plus(of(right).times(NEGATIVE))
        case ast.BinOp(left, ast.Mult() | ast.Div(), right):
            return of(left).times(of(right))
        case ast.BinOp(base, ast.Pow(), ast.Constant(float(power) | int(power))) if power > 0:
            return Sign((sign := of(base)).nonzero, sign.negative)
        case ast.Call(ast.Name("sqrt" | "abs"), [value]):
            return Sign(of(value).nonzero, False)
        case ast.Call(ast.Name("int"), [value]):
            return of(value)
        case ast.Compare(left, [ast.Gt()], [right]):
            return Sign(_either(of(left).positive, of(right).negative), False)
        case ast.Compare() | ast.BoolOp():
            return POSITIVE
        case ast.Call(ast.Name("clip"), [value, low, high]):
            inner, least, most = of(value), of(low), of(high)
            positive = _either(_both(inner.positive, most.positive), least.positive)
            return Sign(positive, _either(_both(inner.negative, least.negative), most.negative))
    return ANY


class _Rule(NamedTuple):
    """How the sign of a variable follows from those of its causes."""

    variable: str
    causes: Sequence[str]
    sign: Callable[..., Sign]


def _text_rules(group: Neurons) -> Iterator[_Rule]:
    lines = declarations(group.equations)
    formulas: list[tuple[str, ast.expr]] = [
        (line.name, ast.parse(line.expression, mode="eval").body)
        for line in lines.values()
        if line.expression
    ]
    for code in group.regularly:
        for statement in (
            each for text in code.statements.splitlines() for each in ast.parse(text.strip()).body
        ):
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    formulas.append((name, value))
                case ast.AugAssign(ast.Name(name)):
                    formulas.append((name, ast.Name("")))
    for name, formula in formulas:
        # A variable leaves zero only if its derivative at zero lets it.
        at_zero = {name: ZERO} if name in lines and lines[name].is_differential else {}
        names = sorted(names_in(ast.unparse(formula)) & lines.keys() - at_zero.keys())

        def sign(*signs: Sign, formula: Any = formula, names: Any = names, at_zero: Any = at_zero) -> Sign:
            return _sign(formula, dict(zip(names, signs, strict=True)) | at_zero)

        yield _Rule(f"{group.name}.{name}", [f"{group.name}.{each}" for each in names], sign)
    for name, source in group.links.items():
        yield _Rule(f"{group.name}.{name}", [str(source)], lambda sign: sign)


def _projected(projection: Projection, sign: Sign) -> Sign:
    """The first axis is that of the runs."""
    axes = projection.axes
    shape = axes[0].sources, source_count(axes[1:])
    if any((axis.weights < 0).any() for axis in axes):
        sign = Sign(sign.nonzero, sign.nonzero)
    return Sign(
        *(
            each is not False and reached(axes, np.broadcast_to(each, shape)).reshape(shape[0], -1)
            for each in sign
        )
    )


def _simplest(mask: Any) -> Any:
    return bool(mask.flat[0]) if isinstance(mask, np.ndarray) and (mask.all() or not mask.any()) else mask


def _given(jobs: Sequence[Job], sizes: Mapping[str, int]) -> dict[str, Sign]:
    """The signs of the starting values and the inputs."""
    masks: dict[str, Any] = {}
    for run, job in enumerate(jobs):
        given: list[Any] = [(name, slice(None), values[None]) for name, values in job.state.items()]
        for name, cells, values in given + [(tap.variable, tap.cells, tap.values) for tap in job.writes]:
            if name not in masks:
                masks[name] = np.zeros((2, len(jobs), sizes[name]), bool)
            for mask, found in zip(masks[name], (values > 0, values < 0), strict=True):
                if found.any():
                    mask[run, cells] |= found.any(axis=0)
    return {name: Sign(*map(_simplest, both)) for name, both in masks.items()}


def signs(
    groups: Sequence[Neurons],
    projections: Sequence[Projection],
    jobs: Sequence[Job],
    sizes: Mapping[str, int],
) -> dict[str, Sign]:
    """By "group.variable"; one that is missing stays zero. The projections' first axis counts the jobs."""
    rules = [rule for group in groups for rule in _text_rules(group)]
    rules += [_Rule(each.target, [each.source], partial(_projected, each)) for each in projections]
    found, waiting = _given(jobs, sizes), dict.fromkeys(range(len(rules)))
    while waiting:
        del waiting[number := next(iter(waiting))]
        variable, causes, sign = rules[number]
        old = found.get(variable, ZERO)
        new = Sign(*map(_simplest, old.plus(sign(*(found.get(each, ZERO) for each in causes)))))
        if not all(one is other or np.array_equal(one, other) for one, other in zip(old, new, strict=True)):
            found[variable] = new
            waiting |= {other: None for other, rule in enumerate(rules) if variable in rule.causes}
    return found
