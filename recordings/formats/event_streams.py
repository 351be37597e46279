"""Events that a file lists apart from any trial, and the trials that they open or fall in."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import Times, spans_of
from visuomotor.recordings.epochs import event_times, index_at
from visuomotor.recordings.reading.building import on_one_clock
from visuomotor.recordings.reading.event_codes import from_codes
from visuomotor.recordings.reading.mapping import Event
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.reading.tables import find_column, plain_name
from visuomotor.recordings.reading.trial_table import from_nwb_columns, read_trials

Tables = Mapping[str, Callable[[], pd.DataFrame]]
_CHANNEL, _TABLE = "event channel", "table of intervals"


@dataclass(frozen=True)
class Events:
    """The events of one channel. Each goes by `channel`, its code, `channel=code`, and its `aliases`.

    A channel that `is_event` stands for one event of the task, and joins the trials without a mapping.
    """

    channel: str
    times: Times
    codes: NDArray[np.str_] | None = None
    aliases: tuple[NDArray[np.str_], ...] = ()
    is_event: bool = False
    marks_pauses: bool = False

    def named(self, name: str) -> NDArray[np.bool_]:
        found = np.full(len(self.times), name == self.channel)
        for texts in () if self.codes is None else (self.codes, *self.aliases):
            found |= texts == name.removeprefix(f"{self.channel}=")
        return found


def coded(channel: str, times: Times, values: NDArray[Any], *aliases: NDArray[np.str_]) -> Events:
    """Events that each carry a number or a text. The code of 700.0 and of "00700" is 700."""
    distinct, rows = np.unique(values, return_inverse=True)
    texts = [(x.decode("latin-1") if isinstance(x, bytes) else str(x)).strip() for x in distinct.tolist()]
    if not any(texts):
        return Events(channel, times)
    whole = [text.removesuffix(".0") if values.dtype.kind == "f" else text for text in texts]
    codes = [str(int(text)) if text.isdecimal() else text or channel for text in whole]
    as_written = [np.array(texts)[rows]] if codes != texts else []
    return Events(channel, times, np.array(codes)[rows], (*as_written, *aliases))


def edges(channel: str, rising: Times, falling: Times) -> list[Events]:
    """A pulse or an interval is an event where it begins. Its end is the event `NAME off`."""
    return [Events(channel, rising), Events(f"{channel} off", falling)]


class EventStreams:
    """All of a file's events, which keeps account of those that are used."""

    def __init__(self, streams: Iterable[Events], source: Source) -> None:
        self.streams = [stream for stream in streams if len(stream.times)]
        self.source = source
        self._used = [np.zeros(len(stream.times), dtype=bool) for stream in self.streams]

    def __contains__(self, name: object) -> bool:
        return name is not None and any(stream.named(str(name)).any() for stream in self.streams)

    def take(self, name: str, key: str = "start") -> Times:
        """The sorted times of the events of that name. `key` is the mapping's key that asks for them."""
        found = [stream.named(name) for stream in self.streams]
        channels = list(
            dict.fromkeys(s.channel for s, rows in zip(self.streams, found, strict=True) if rows.any())
        )
        if name in channels:
            found = [rows & (s.channel == name) for s, rows in zip(self.streams, found, strict=True)]
        elif len(channels) > 1:
            raise self.source.needs(
                f"the code {name} occurs on several event channels ({some(channels)})",
                *("[events]", f'{key} = "{channels[0]}={name}"'),
            )
        for used, rows in zip(self._used, found, strict=True):
            used |= rows
        return np.sort(
            np.concatenate([[], *(s.times[rows] for s, rows in zip(self.streams, found, strict=True))])
        )

    def _plainest_names(self) -> list[NDArray[np.str_]]:
        """Each event's code, with its channel if another channel has that code too."""
        codes = [(s.channel, np.unique(s.codes)) for s in self.streams if s.codes is not None]
        owners = pd.Series(
            [code for _, code in {(name, code) for name, own in codes for code in own}], dtype=str
        )
        shared = owners[owners.duplicated()].to_numpy(dtype=str)
        return [
            np.full(len(s.times), s.channel)
            if s.codes is None
            else np.where(np.isin(s.codes, shared), np.char.add(f"{s.channel}=", s.codes), s.codes)
            for s in self.streams
        ]

    def as_trials(self) -> pd.DataFrame:
        """The trials that the mapping's codes start and stop."""
        mapping = self.source.map
        keys = {str(code): "start" for labels in mapping.labels.values() for code in labels}
        keys |= {str(event.source): key for key, event in mapping.events.items() if event.source is not None}
        found = {name: self.take(name, key) for name, key in keys.items()}
        codes = [np.full(len(times), name) for name, times in found.items()]
        times = list(found.values())
        # The others are there for the messages that list what the file has.
        for stream, names, used in zip(self.streams, self._plainest_names(), self._used, strict=True):
            codes.append(names[~used])
            times.append(stream.times[~used])
        every_code = np.concatenate([np.empty(0, dtype=str), *codes]).astype(object)
        return from_codes(every_code, np.concatenate([[], *times]), self.source)

    def add_to(self, trials: pd.DataFrame, events: dict[str, Event]) -> pd.DataFrame:
        """A trial takes the first of each event that falls in it."""
        trials, spans = trials.copy(), spans_of(trials)
        for key, event in events.items():
            name = f"{key.removesuffix('_time')}_time"
            if event.source is None:
                times = event_times(trials, str(event.after))
            elif event.after:
                raise InputError(f"The event {event.source} has a time of its own: give '{key}' no `after`.")
            else:
                moments = self.take(str(event.source), key)
                first, last = index_at(moments, spans).T
                times = np.where(last > first, np.r_[moments, np.nan][first], np.nan)
                if np.isnan(times).all():
                    raise self.source.needs(
                        f"no event {event.source} falls in a trial, so their clocks or time units differ",
                        'trial_time_unit = "ms"   # or trial_offset, for another clock',
                    )
            timed = pd.Series(times + event.offset, trials.index)
            trials[name] = timed.fillna(trials[name]) if name == "stop_time" else timed
        for stream, used in zip(self.streams, self._used, strict=True):
            name = plain_name(stream.channel).removesuffix("_times").removesuffix("_time")
            if stream.is_event and not used.any() and f"{name}_time" not in trials:
                order = np.argsort(stream.times, kind="stable")
                first, last = index_at(stream.times[order], spans).T
                if (last - first).max(initial=0) == 1:
                    rows, present = order[first.clip(max=len(order) - 1)], last > first
                    trials[f"{name}_time"] = np.where(present, stream.times[rows], np.nan)
                    if stream.codes is not None and name not in trials:
                        trials[name] = pd.Series(stream.codes[rows], trials.index).where(present)
                    used[:] = True
        return trials

    def first_in_each(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Every event of the file as a column, for trials that are the file's own segments."""
        named = zip(self.streams, self._plainest_names(), strict=True)
        parts = [pd.Series(stream.times, names) for stream, names in named if not stream.marks_pauses]
        columns = {}
        for name, own in pd.concat(parts).groupby(level=0) if parts else ():
            moments = np.sort(own.to_numpy())
            first, last = index_at(moments, spans_of(trials)).T
            if f"{plain_name(name)}_time" not in trials and (last > first).any():
                columns[f"{name}_time"] = np.where(last > first, np.r_[moments, np.nan][first], np.nan)
        for names, used in zip(self._plainest_names(), self._used, strict=True):
            used |= np.isin(names, [name.removesuffix("_time") for name in columns])
        return pd.concat([trials, pd.DataFrame(columns, trials.index)], axis="columns")

    def account(self) -> None:
        for channel in dict.fromkeys(stream.channel for stream in self.streams):
            own = [
                (s, used) for s, used in zip(self.streams, self._used, strict=True) if s.channel == channel
            ]
            codes = np.unique([x for s, _ in own if s.codes is not None for x in np.unique(s.codes)])
            detail = f"{sum(len(s.times) for s, _ in own):,} events" + (
                f": {some(codes)}" if len(codes) else ""
            )
            self.source.holds(_CHANNEL, {channel: detail})
            if any(used.any() for _, used in own):
                self.source.uses(_CHANNEL, [channel], "events")
            elif own[0][0].marks_pauses:
                self.source.uses(_CHANNEL, [channel], "the time that was recorded")
            else:
                self.source.leaves_out(_CHANNEL, [channel], "not named under [events]")


def find_trials(
    tables: Tables, events: EventStreams, segments: pd.DataFrame | None = None
) -> pd.DataFrame | None:
    """The first that applies of: `--trials`, the mapping's codes, the file's table, and its `segments`."""
    source = events.source
    mapping, name = source.map, source.map.names.get("trials", "trials")
    source.holds(_TABLE, list(tables))
    table = read_trials(source) if mapping.trials else tables[name]() if name in tables else None
    if table is None and ("trials" in mapping.names or (tables and mapping.events and not events.streams)):
        raise unknown(_TABLE, name, tables)

    streamed: dict[str, Event] = {}
    for _ in mapping.events:
        for key, event in mapping.events.items():
            is_column = table is not None and find_column(table, str(event.source)) is not None
            if (event.source in events and not is_column) or (
                event.source is None and event.after in streamed
            ):
                streamed.setdefault(key, event)
    others = {key: event for key, event in mapping.events.items() if key not in streamed}
    tabled = replace(source, map=mapping.model_copy(update={"events": others}))

    if mapping.trials:
        trials = events.add_to(on_one_clock(table, tabled, assumed_unit="s"), streamed)
    elif "start" in streamed or (
        table is None and mapping.events and (segments is None or "start" in others)
    ):
        trials = events.as_trials()
    elif table is not None:
        trials = events.add_to(from_nwb_columns(table, tabled), streamed)
        source.uses(_TABLE, [name], "the trials")
    elif segments is not None:
        source.notes.append(f"Each of the file's {len(segments):,} stretches of recording counts as a trial.")
        trials = events.add_to(from_nwb_columns(events.first_in_each(segments), tabled), streamed)
    else:
        trials = None
        if not all(stream.marks_pauses for stream in events.streams):
            source.notes.append("The file has events. Name those that start and stop a trial under [events].")
    if unused := [each for each in tables if each != name and each not in events]:
        source.leaves_out(_TABLE, unused, "not the trials", f'names.trials = "{unused[0]}"')
    source.uses(_TABLE, [each for each in tables if each in events], "events")
    events.account()
    return trials
