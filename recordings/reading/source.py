"""One file being read, and the account of what became of everything in it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from visuomotor.core.errors import InputError
from visuomotor.recordings.reading.mapping import PER_SECOND, Check, Map

_LONGEST_NAME = 60


def some(names: Iterable[object], most: int = 12) -> str:
    """The first few names, so that a message fits on a screen."""
    texts = [str(name) for name in names]
    shown = [text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}..." for text in texts[:most]]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(shown) + more or "none"


def toml_list(names: Iterable[object]) -> str:
    """For a mapping's line in a message."""
    return json.dumps(list(dict.fromkeys(map(str, names))), ensure_ascii=False)


@dataclass
class Item:
    """Something that a file holds. It counts as left out until a reader says what it was `used_as`."""

    kind: str
    name: str
    detail: str = ""
    used_as: str = ""
    reason: str = ""
    line: str = ""


class MappingNeeded(InputError):
    """A refusal that the `lines` of a mapping would settle."""

    lines: tuple[str, ...] = ()


class NoRecording(InputError):
    """A file that is known to hold nothing that loads. Among the files of a folder it is left out."""


@dataclass
class Source:
    """One file being read, with its mapping.

    A reader first lists all that the file `holds`, and then says what it `uses`. The rest is reported as left
    out, so nothing goes unmentioned because a reader did not think of it. `notes` are for what it assumed.
    Where a wrong guess could change who fired when, it raises `needs`.
    """

    path: Path
    map: Map
    notes: list[str] = field(default_factory=list)
    is_ours: bool = False
    items: dict[tuple[str, str], Item] = field(default_factory=dict)
    clocks_checked: bool = False
    # The keys of `[names]` that found their column.
    named: set[str] = field(default_factory=set)

    def holds(self, kind: str, names: Iterable[object] | Mapping[str, str]) -> None:
        """`kind` is a singular noun, such as "column". A mapping gives each name a detail, such as a size."""
        for name in names:
            item = self._item(kind, name)
            item.detail = names[str(name)] if isinstance(names, Mapping) else item.detail

    def uses(self, kind: str, names: Iterable[object], used_as: str) -> None:
        for name in names:
            self._item(kind, name).used_as = used_as

    def leaves_out(self, kind: str, names: Iterable[object], reason: str, line: str = "") -> None:
        """`reason` follows the names in brackets. `line` is the mapping's line that brings them back."""
        for name in names:
            item = self._item(kind, name)
            item.used_as, item.reason, item.line = "", reason, line

    def _item(self, kind: str, name: object) -> Item:
        return self.items.setdefault((kind, str(name)), Item(kind, str(name)))

    def account(self) -> list[str]:
        """The notes, and a sentence for each kind of thing that was left out."""
        groups: dict[tuple[str, str, str], list[str]] = {}
        for item in self.items.values():
            if not item.used_as:
                groups.setdefault((item.kind, item.reason, item.line), []).append(item.name)
        sentences = [
            f"Left out {f'{len(names):,} {kind}s' if len(names) > 1 else f'the {kind}'}"
            f"{reason and f' ({reason})'}: {some(names)}.{line and f' To change that, write {line}'}"
            for (kind, reason, line), names in groups.items()
        ]
        return list(dict.fromkeys([*self.notes, *sentences]))

    def needs(self, what: str, *lines: str) -> MappingNeeded:
        """The error for something that only the user knows, with the mapping to write."""
        example = "\n".join(f"    {line}" for line in lines)
        error = MappingNeeded(
            f"{self.path.name}: {what}. Say so in a mapping file (--map), such as:\n{example}"
        )
        error.lines = lines
        return error

    def doubts(self, check: Check, what: str, *lines: str) -> None:
        """Refuse what is most likely misread, unless the mapping confirms this one check."""
        if check not in self.map.confirm:
            way_out = f'# confirm = ["{check}"]   # only if the file is right as it is'
            top = next((k for k, line in enumerate(lines) if line.startswith("[")), len(lines))
            raise self.needs(what, *lines[:top], way_out, *lines[top:])

    def spike_unit(self, stated: str | None = None) -> str | None:
        """The unit of the spike times. Only `spike_time_unit` overrules one that the file has `stated`."""
        return self.map.spike_time_unit or stated or self.map.time_unit

    def unit_for_trials(self, stated: str | None = None) -> str | None:
        """Trials are taken to have the spikes' time unit, unless the mapping gives those their own."""
        return None if self.map.spike_time_unit else stated or self.map.time_unit

    def spike_ticks(self, stated: str | None = None, what: str = "its spike times") -> float:
        """What to divide the spike times by to get seconds."""
        return self.per_second(what, self.spike_unit(stated))

    def per_second(self, what: str = "its times", unit: str | None = None) -> float:
        """How many of the file's time units make a second. `unit` is one that the file states."""
        unit = unit or self.map.time_unit
        if unit is None:
            raise self.needs(
                f"nothing says whether {what} are in seconds or milliseconds",
                'time_unit = "ms"   # or "s", "us", "samples"',
            )
        if unit != "samples":
            return PER_SECOND[unit]
        if self.map.sampling_rate is None:
            raise self.needs(f"{what} are in samples of an unknown rate", 'sampling_rate = "30 kHz"')
        return self.map.sampling_rate
