"""`inspect`: what a file holds, how it would be read, and a first mapping for it."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.core.files import whole_file
from visuomotor.core.units import amount
from visuomotor.recordings.files import Loadable, Reading
from visuomotor.recordings.reading.mapping import MapLike
from visuomotor.recordings.reading.source import Item, MappingNeeded, Source, some, toml_list
from visuomotor.recordings.recording import Recording

_WIDTH, _ROWS, _ROWS_OF_MANY, _NOTES = 110, 24, 10, 20
# A trial column with no more values than this may define conditions.
_FEW_VALUES = 12


@dataclass(frozen=True, repr=False)
class Inspection:
    """contents: a row for each column, variable or file, with what became of it.
    recording: what `load` would give, or None if it would raise `refusal`.
    mapping: the text of a first mapping. All its keys are comments, since only the user can confirm them.
    """

    contents: pd.DataFrame
    recording: Recording | None
    refusal: str
    mapping: str

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [_contents_text(self.contents), self._outcome()]))

    def _outcome(self) -> str:
        recording = self.recording
        if recording is None:
            cause, *lines = f"It cannot be read yet. {self.refusal}".splitlines()
            return "\n".join([textwrap.fill(cause, _WIDTH), *lines])
        seconds = np.array([np.diff(spans).sum() for spans in recording.counted_time])
        trials = recording.trials
        lines = [f"It reads as {recording.extent}, {amount(len(recording.spike_times), 'spike')}."]
        if seconds.any():
            from visuomotor.analysis.rates import mean_rates, observed_windows

            rates = mean_rates(observed_windows(recording), len(seconds))
            low, middle, high = np.nanpercentile(rates, [0, 50, 100])
            lines.append(f"Mean rates: {low:.3g} to {high:.3g} spikes/s, median {middle:.3g}.")
        if len(trials):
            since = {name: (trials[f"{name}_time"] - trials.start_time).median() for name in recording.events}
            order = sorted((name for name in since if name != "start"), key=lambda name: since[name])
            lines.append(f"Events, in s from the start: {some((f'{n} {since[n]:.3g}' for n in order), 16)}.")
            levels = [
                f"{name} ({some(trials[name].dropna().drop_duplicates(), 8)})"
                for name in recording.conditions
            ]
            lines.append(f"Conditions: {'; '.join(levels) or 'none'}.")
        lines += [
            f"{label}: {some(names)}."
            for label, names in (("Epochs", recording.epochs), ("Signals", recording.signals))
            if names
        ]
        notes = recording.provenance.get("notes", [])
        lines += [f"Note: {note}" for note in notes[:_NOTES]]
        if len(notes) > _NOTES:
            lines.append(f"And {len(notes) - _NOTES:,} more notes. Inspect one file at a time to see them.")
        return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="    ") for line in lines)


def inspect(
    paths: Loadable | Sequence[Loadable],
    *,
    map: MapLike = None,
    trials: str | Path | None = None,
    out: str | Path | None = None,
) -> Inspection:
    """Show what a file or folder holds and how `load` would read it, or why it would refuse.

    out: a new TOML file for a first mapping, which you then edit and give as `map`.

    Of a folder of files to pool, the contents are those of the first file, or of the one that is refused.
    """
    if out is not None and Path(out).expanduser().exists():
        raise InputError(f"{out} exists already. Choose another name for the mapping.")
    recording, refusal, sources = None, None, []
    try:
        reading = Reading(paths, map, trials)
        try:
            recording = reading.recording()
        finally:
            sources = [reading.whole, *filter(None, [reading.latest])]
    except InputError as error:
        if not isinstance(error, MappingNeeded) and not any(source.items for source in sources):
            raise
        refusal = error
    items = [item for source in sources for item in source.items.values()]
    rows = [(item.kind, item.name, item.detail, _fate(item, recording is not None)) for item in items]
    contents = pd.DataFrame(rows, columns=["kind", "name", "holds", "read_as"])
    lines = [*getattr(refusal, "lines", ()), *_suggestions(recording, sources, getattr(refusal, "lines", ()))]
    result = Inspection(contents, recording, str(refusal or ""), _as_mapping(lines, refusal))
    if out is not None:
        with whole_file(Path(out).expanduser()) as draft:
            draft.write_text(result.mapping, encoding="utf-8")
    return result


def _fate(item: Item, is_read: bool) -> str:
    if item.used_as or item.reason:
        return item.used_as or f"left out: {item.reason}"
    return "left out" if is_read else ""


def _contents_text(contents: pd.DataFrame) -> str:
    """Long lists, such as the files of a folder, are cut short, so that all fits on a screen or two."""
    rows = []
    for kind, own in contents.groupby("kind", sort=False):
        shown = (
            own if len(own) <= _ROWS else own.groupby("read_as", sort=False).head(_ROWS_OF_MANY).head(_ROWS)
        )
        rows += [
            (str(kind).capitalize(), "Holds", "Read as"),
            *((f"  {a}", b, c) for _, a, b, c in shown.to_numpy()),
        ]
        if len(shown) < len(own):
            rows.append((f"  and {len(own) - len(shown):,} more", "", ""))
    widths = [min(max((len(row[k]) for row in rows), default=0), most) for k, most in enumerate((44, 56))]

    def fitted(text: str, width: int) -> str:
        return text.ljust(width) if len(text) <= width else f"{text[: width - 3]}..."

    return "\n".join(f"{fitted(a, widths[0])}  {fitted(b, widths[1])}  {c}".rstrip() for a, b, c in rows)


def _suggestions(recording: Recording | None, sources: list[Source], asked: Sequence[str]) -> list[str]:
    """What is likely to be needed next, besides what a refusal has `asked` for."""
    if not sources:
        return []
    mapping, text = sources[-1].map, "\n".join(asked)
    top, events = [], []
    if recording is None:
        if "spike_times" in text and "time_unit" not in text and not mapping.time_unit:
            top.append('time_unit = "ms"   # of spike times and events; or "s", "us", "samples"')
        if "spike_counts" in text and "bin_width" not in text and not mapping.bin_width:
            top += [
                'bin_width = "1 ms"   # for spike_counts',
                'first_bin = "-500 ms"   # if the bins do not begin at 0',
            ]
        if mapping.conditions is None:
            top.append('conditions = ["COLUMN"]')
        if "[events]" not in text and not mapping.events:
            events = [
                "[events]",
                'go = "COLUMN"',
                'stop = { after = "go", offset = "1 s" }   # if no column gives it',
            ]
        return ["", *top, *events]
    trials = recording.trials
    others = [name for name in trials.columns if name.removesuffix("_time") not in recording.events]
    few = [
        name for name in others if 1 < trials[name].astype(str).nunique() <= min(_FEW_VALUES, len(trials) / 2)
    ]
    if few:
        top.append(f"conditions = {toml_list(recording.conditions or few[:1])}   # of: {some(few)}")
    top += [
        f'{key} = "NAME"' for key in ("animal", "area") if key not in recording.units and len(recording.units)
    ]
    timed = [name for name in others if name not in (*few, "trial") and trials[name].dtype.kind == "f"][:8]
    if timed:
        events = [
            "[events]",
            *(f"{_as_key(name)} = {toml_list([name])[1:-1]}   # if it is a time" for name in timed),
        ]
    if len(trials):
        event = next((name for name in recording.events if name not in ("start", "stop")), "start")
        events += [
            "[epochs]",
            f'RESPONSE = {{ start = "{event}", stop = "{event}", stop_offset = "500 ms" }}',
        ]
    top += [
        item.line
        for source in sources
        for item in source.items.values()
        if item.line and "[" not in item.line.split("=")[0]
    ]
    return ["", *dict.fromkeys(top), *events]


def _as_key(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "_", name).lower()


def _as_mapping(lines: Iterable[str], refusal: InputError | None) -> str:
    """Valid TOML, in which every key is a comment below its own table. An empty line returns to the top."""
    tables: dict[str, list[str]] = {"": []}
    table = ""
    for line in lines:
        if line.startswith("[") or not line:
            table = line
            tables.setdefault(table, [])
        else:
            tables[table].append(f"# {line.removeprefix('# ')}")
    why = (
        str(refusal).partition(" Say so in a mapping")[0].splitlines()[0]
        if refusal
        else "The file reads without them."
    )
    opening = [
        "A first mapping. Correct a line and remove its # to use it. Then inspect again with --map.",
        why,
    ]
    heading = [f"## {line}" for text in opening for line in textwrap.wrap(text, _WIDTH - 3)]
    blocks = ["\n".join([*filter(None, [name]), *own]) for name, own in tables.items() if own]
    return "\n\n".join(["\n".join(heading), *blocks]) + "\n"
