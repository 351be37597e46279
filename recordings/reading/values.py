"""The kinds of value that a mapping's keys take."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from visuomotor.core.units import in_unit


def _seconds(value: Any) -> Any:
    seconds = in_unit(value, "s")
    if seconds is value and value != 0:
        raise ValueError('give it with its unit, in quotes, such as "20 ms" or "0.5 s"')
    return seconds


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int) else value


Seconds = Annotated[float, BeforeValidator(_seconds)]
Text = Annotated[str, BeforeValidator(_as_text)]
Value = bool | int | float | str
Folded = BeforeValidator(folded)


Listed = BeforeValidator(listed)
