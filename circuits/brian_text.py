"""Brian2's objects as the text that a blueprint holds."""

from collections.abc import Iterable
from typing import Any

import brian2

from visuomotor.circuits.equation_text import Declaration
from visuomotor.core.errors import InputError
from visuomotor.core.units import unit_text


def lines_of(equations: Iterable[Any]) -> list[Declaration]:
    """From Brian2's single equations, whose own printed form cannot be read back."""
    return [
        Declaration(
            each.varname,
            unit_text(each.dim) if each.var_type == "float" else each.var_type,
            str(each.expr or ""),
            each.type == "differential equation",
            tuple(each.flags),
        )
        for each in equations
    ]


def text_of(value: Any, what: str) -> str:
    if isinstance(value, brian2.Equations):
        return "\n".join(map(str, lines_of(value.values())))
    if isinstance(value, brian2.Quantity) and value.ndim == 0:
        return f"{float(value)!r} * {unit_text(value)}"
    raise InputError(f"{what} must be text, Brian2 Equations or one quantity, not {value!r}.")
