"""`list` and `describe`: what there is, generated from the protocols and circuits themselves."""

import builtins
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import unknown
from visuomotor.core.parameters import About
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.protocols.runner.settings import Settings, plain_value


def terminal_table(frame: pd.DataFrame, title: str = "") -> Table:
    table = Table(
        title=Text(title) if title else None, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for place, column in enumerate(frame.columns):
        # The first column holds names that users copy, so it is never broken.
        table.add_column(Text(str(column)), overflow="fold", no_wrap=place == 0)
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(str(value)) for value in row))
    return table


def _parameter_listing(table: pd.DataFrame) -> Group:
    """Long names and six columns fit no terminal, so each parameter gets a line and its meaning below."""
    lines: builtins.list[Text | Padding] = [Text("Parameters\n", "italic")]
    for name, value, unit, span, source, meaning in table.itertuples(index=False):
        about = "; ".join(filter(None, [span, source]))
        lines.append(Text.assemble((name, "bold"), f" = {value} {unit}".rstrip()))
        lines.append(Padding.indent(Text(f"{meaning} [{about}]" if about else meaning), 4))
    return Group(*lines, Text())


@dataclass(repr=False)
class Description:
    """What `describe` prints, and a report gives as its methods."""

    paragraphs: builtins.list[str] = field(default_factory=builtins.list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    equations: dict[str, str] = field(default_factory=dict)

    def __rich__(self) -> Group:
        return Group(
            *(Text(f"{paragraph}\n") for paragraph in self.paragraphs),
            *(
                _parameter_listing(table) if title == "Parameters" else terminal_table(table, title)
                for title, table in self.tables.items()
            ),
            *(Text.assemble((heading, "bold"), f"\n{text}\n") for heading, text in self.equations.items()),
        )

    def __repr__(self) -> str:
        console = Console(width=100, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(self)
        return captured.get().encode(console.encoding, "backslashreplace").decode(console.encoding)


def _paragraphs(kind: Any) -> builtins.list[str]:
    text = inspect.cleandoc(kind.__doc__ or "")
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def _circuits() -> dict[str, type[Circuit]]:
    return {circuit.name: circuit for name in protocol_names() for circuit in find_protocol(name).circuits}


def list() -> pd.DataFrame:
    """Every protocol and circuit: its name, kind and summary."""
    protocols = [(name, "protocol", _paragraphs(find_protocol(name))[0]) for name in protocol_names()]
    circuits = [(name, "circuit", _paragraphs(circuit)[0]) for name, circuit in _circuits().items()]
    return pd.DataFrame([*protocols, *circuits], columns=["name", "kind", "summary"])


def describe(name: str | type[Protocol]) -> Description:
    """A protocol's or circuit's parameters, equations and citation.

    The result prints as the command does, and its `tables["Parameters"]` has a row a parameter.

    Args:
        name: As `list` gives it, or your own protocol's class.
    """
    if not isinstance(name, str) or name in protocol_names():
        return describe_settings(Settings.of(find_protocol(name)))
    circuits = _circuits()
    if name not in circuits:
        raise unknown("protocol or circuit", name, [*protocol_names(), *circuits])
    circuit = circuits[name](circuits[name].Parameters(), seed=0)
    description = Description(
        tables={"Parameters": _parameter_table(circuit.parameters.entries(f"circuit.{name}."))}
    )
    _add_circuit(description, circuit)
    return description


def describe_settings(settings: Settings) -> Description:
    protocol = settings.protocol_type
    description = Description(_introduction(protocol), {"Parameters": _parameter_table(settings.entries())})
    _add_table(
        description, "Epochs", ["epoch", "window"], {name: [epoch] for name, epoch in protocol.epochs.items()}
    )
    for circuit in protocol.circuits:
        _add_circuit(description, settings.circuit(circuit))
    return description


def _introduction(kind: Any) -> builtins.list[str]:
    first, *rest = _paragraphs(kind)
    return [f"{kind.name}: {first}", *rest, *([f"Sources: {kind.citation}"] if kind.citation else [])]


def _parameter_table(entries: Iterable[tuple[str, Any, About]]) -> pd.DataFrame:
    rows = [
        (name, str(plain_value(value)), about.unit, about.range, about.source, about.description)
        for name, value, about in entries
    ]
    return pd.DataFrame(rows, columns=["parameter", "value", "unit", "range", "source", "meaning"])


def _add_table(
    description: Description, title: str, columns: builtins.list[str], rows: Mapping[str, Any]
) -> None:
    if rows:
        description.tables[title] = pd.DataFrame(
            [[name, *map(str, row)] for name, row in rows.items()], columns=columns
        )


def _add_circuit(description: Description, circuit: Circuit) -> None:
    description.paragraphs += _introduction(type(circuit))
    description.equations |= {
        f"{circuit.name}: {heading}": text for heading, text in circuit.equations().items()
    }
    populations = {
        name: (
            len(each.cells),
            "rate" if each.rate else "spikes",
            each.drive_unit or "its rate's scale",
            each.description,
        )
        for name, each in circuit.populations().items()
    }
    columns = ["population", "cells", "output", "unit of drive", "meaning"]
    _add_table(description, f"Populations of {circuit.name}", columns, populations)
    signals = {name: (each.unit, each.description) for name, each in circuit.observables().items()}
    _add_table(description, f"Signals of {circuit.name}", ["signal", "unit", "meaning"], signals)
    ports = {name: (each.description,) for name, each in circuit.ports().items()}
    _add_table(description, f"Ports of {circuit.name}", ["port", "meaning"], ports)
