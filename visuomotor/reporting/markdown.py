"""A report's paragraphs and tables as Markdown, for manuals and papers."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

from visuomotor.analysis.report.sections import ReportTable, Section
from visuomotor.core.files import whole_file
from visuomotor.reporting.page import cell_text


def escaped(text: object) -> str:
    """Text that stays text, on one line."""
    marked = re.sub(r"[\\`*\[\]|{]|\b_|_\b", r"\\\g<0>", re.sub(r"[\r\n]+", " ", str(text)))
    return html.escape(marked, quote=False)


def _table(table: ReportTable) -> str:
    def cell(column: str, value: object) -> str:
        text = escaped(cell_text(value))
        return f"**{text}**" if (column, value) == ("verdict", "failed") else text

    columns = table.frame.columns
    rows = [map(escaped, columns), ["---"] * len(columns)]
    rows += [map(cell, columns, row) for row in table.frame.itertuples(index=False)]
    return f"{escaped(table.caption)}\n\n".lstrip() + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def write_markdown(path: str | Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    blocks = [f"# {escaped(title)}", escaped(lead)]
    for section in sections:
        blocks.append(f"## {escaped(section.title)}")
        blocks += [_table(part) if isinstance(part, ReportTable) else escaped(part) for part in section.parts]
    with whole_file(path) as draft:
        draft.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
