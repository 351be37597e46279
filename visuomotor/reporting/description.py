"""A protocol or circuit in words, tables and equations, generated from the model itself."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from visuomotor.analysis.report.sections import Content, Listing, Plot, ReportTable, Section
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.system import System
from visuomotor.core.notebook import card
from visuomotor.core.parameters import About
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings, plain_value
from visuomotor.reporting.wiring import arrows_of, wiring_section, wiring_text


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
    lines: list[Text | Padding] = [Text("Parameters\n", "italic")]
    for name, value, unit, span, source, meaning in table.itertuples(index=False):
        about = "; ".join(filter(None, [span, source]))
        lines.append(Text.assemble((name, "bold"), f" = {value} {unit}".rstrip()))
        lines.append(Padding.indent(Text(f"{meaning} [{about}]" if about else meaning), 4))
    return Group(*lines, Text())


@dataclass(repr=False)
class Description:
    """What `describe` prints, and a report gives as its methods.

    outline: the task and the wiring as text. pictures: makes the same as figures.
    """

    paragraphs: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    equations: dict[str, str] = field(default_factory=dict)
    outline: dict[str, str] = field(default_factory=dict)
    pictures: Callable[[], list[Section]] = list
    title: str = ""

    def contents(self) -> list[Content]:
        tables = (ReportTable(table, title, folded=len(table) > 15) for title, table in self.tables.items())
        return [*self.paragraphs, *tables, *(Listing(text, title) for title, text in self.equations.items())]

    def report(self, path: str | Path) -> None:
        """Write it as a web page that opens with its pictures."""
        from visuomotor.reporting.page import check_page_name, write_report

        check_page_name(path)
        write_report(path, self.title, "", [*self.pictures(), Section("Methods", self.contents())])

    def _repr_html_(self) -> str:
        figures = [part.figure for each in self.pictures() for part in each.parts if isinstance(part, Plot)]
        return f"{card(self.title, figures)}<pre>{escape(repr(self))}</pre>"

    def __rich__(self) -> Group:
        return Group(
            *(Text.assemble((heading, "bold"), f"\n{text}\n") for heading, text in self.outline.items()),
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


def paragraphs_of(kind: Any) -> list[str]:
    text = inspect.cleandoc(kind.__doc__ or "")
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def describe_circuit(circuit: type[Circuit]) -> Description:
    settings = Settings.alone(circuit)
    entries = (each for each in settings.entries() if each[0].startswith("circuit."))
    description = Description(tables={"Parameters": _parameter_table(entries)})
    _add_circuit(description, built := settings.circuit(circuit))
    arrows, description.title = arrows_of([built], senses=True, commands=True), circuit.name
    description.outline = {"Wiring in a task": wiring_text(arrows)} if arrows else {}
    description.pictures = partial(wiring_section, [built], arrows)
    return description


def describe_settings(settings: Settings) -> Description:
    protocol = settings.protocol_type
    description = Description(_introduction(protocol), {"Parameters": _parameter_table(settings.entries())})
    _add_table(
        description, "Epochs", ["epoch", "window"], {name: [epoch] for name, epoch in protocol.epochs.items()}
    )
    performed, description.title = settings.protocol(), protocol.name
    # A task decides the size of its circuits and the connections between them.
    is_task = bool(protocol.content)
    circuits = (
        performed.simulated(Rig(settings, 1, "numpy"))
        if is_task
        else [*map(settings.circuit, protocol.circuits)]
    )
    arrows = arrows_of(circuits, is_task, is_task and performed.parameters.behaviour == "circuit")
    for circuit in circuits:
        _add_circuit(description, circuit)
    description.outline = performed.outline() | ({"Wiring": wiring_text(arrows)} if arrows else {})
    description.pictures = lambda: [*performed.pictures(), *wiring_section(circuits, arrows)]
    return description


def _introduction(kind: Any) -> list[str]:
    first, *rest = paragraphs_of(kind)
    return [
        *filter(
            None, [first and f"{kind.name}: {first}", *rest, kind.citation and f"Sources: {kind.citation}"]
        )
    ]


def _parameter_table(entries: Iterable[tuple[str, Any, About]]) -> pd.DataFrame:
    rows = [
        (name, str(plain_value(value)), about.unit, about.range, about.source, about.description)
        for name, value, about in entries
    ]
    return pd.DataFrame(rows, columns=["parameter", "value", "unit", "range", "source", "meaning"])


def _add_table(description: Description, title: str, columns: list[str], rows: Mapping[str, Any]) -> None:
    if rows:
        description.tables[title] = pd.DataFrame(
            [[name, *map(str, row)] for name, row in rows.items()], columns=columns
        )


def _add_circuit(description: Description, circuit: Circuit) -> None:
    description.paragraphs += _introduction(type(circuit))
    description.equations |= {
        f"{circuit.name}: {heading}": text for heading, text in circuit.equations().items()
    }
    if isinstance(circuit, System):
        for member in circuit.members.values():
            _add_circuit(description, member)
        return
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
    for kind, ports in (("port", circuit.ports()), ("output", circuit.outputs())):
        rows = {name: (each.description,) for name, each in ports.items()}
        _add_table(description, f"{kind.capitalize()}s of {circuit.name}", [kind, "meaning"], rows)
