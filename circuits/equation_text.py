"""Reads and edits Brian2's text without importing Brian2, which takes longer than a compiled run."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

_DECLARATION = re.compile(
    r"^[ \t]*(?:d(?P<changing>\w+)\s*/\s*dt|(?P<name>\w+))\s*(?:=(?P<expression>[^:]+))?:"
    r"[ \t]*(?P<unit>[^\n]*?)(?:(?<=[\w)])[ \t]*\((?P<flags>[a-z, -]+)\))?[ \t]*$",
    re.MULTILINE,
)
_STATEMENT = re.compile(r"^\s*(\w+)\s*([-+*/]?)=(?!=)(.*)$", re.MULTILINE)
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


class Declaration(NamedTuple):
    """One line of equations. `expression` is empty for a variable that only holds a value."""

    name: str
    unit: str
    expression: str = ""
    is_differential: bool = False
    flags: tuple[str, ...] = ()

    @property
    def is_stored(self) -> bool:
        """Whether the group has an array of its own for it."""
        return (self.is_differential or not self.expression) and "linked" not in self.flags

    def __str__(self) -> str:
        left = f"d{self.name}/dt" if self.is_differential else self.name
        right = f" = {self.expression}" if self.expression else ""
        return f"{left}{right} : {self.unit}" + (f" ({', '.join(self.flags)})" if self.flags else "")


def _without_comments(text: str) -> str:
    return re.sub(r"#.*", "", text)


@cache
def declarations(equations: str) -> Mapping[str, Declaration]:
    found = [
        Declaration(
            line["changing"] or line["name"],
            line["unit"],
            " ".join((line["expression"] or "").split()),
            bool(line["changing"]),
            tuple(flag.strip() for flag in line["flags"].split(",")) if line["flags"] else (),
        )
        for line in _DECLARATION.finditer(_without_comments(equations))
    ]
    return {each.name: each for each in found}


def assignments(statements: str) -> list[tuple[str, set[str]]]:
    """Each variable that the statements write, with those from which its new value follows."""
    found = _STATEMENT.findall(_without_comments(statements).replace(";", "\n"))
    return [(name, names_in(value) | ({name} if operator else set())) for name, operator, value in found]


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(_without_comments(text)))


def substituted(text: str, replacements: Mapping[str, str]) -> str:
    """The text with whole names replaced, also in `dNAME/dt`."""

    def replacement(match: re.Match[str]) -> str:
        name = match[0]
        if (
            name[0] == "d"
            and name[1:] in replacements
            and re.match(r"\s*/\s*dt\s*=[^=]", text[match.end() :])
        ):
            return f"d{replacements[name[1:]]}"
        return replacements.get(name, name)

    return _NAME.sub(replacement, text)


def inlined(text: str, lines: Mapping[str, Declaration]) -> str:
    """The text with the expression of each of these subexpressions in place of its name."""
    used = [line for name in names_in(text) if (line := lines.get(name)) and not line.is_stored]
    return substituted(
        text, {each.name: f"({inlined(each.expression, lines)})" for each in used if each.expression}
    )
