"""The mapping: what a file cannot say about itself, with the same keys for every format."""

from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from visuomotor.core.files import read_toml
from visuomotor.core.schema import Schema
from visuomotor.core.units import in_unit
from visuomotor.recordings.reading.values import Folded, Listed, Seconds, Text, Value, folded, listed
from visuomotor.recordings.reading.vendor_keys import VendorKeys

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6}
_SPELLINGS = {
    "s": ("s", "sec", "secs", "second", "seconds"),
    "ms": ("ms", "msec", "millisecond", "milliseconds"),
    "us": ("us", "µs", "μs", "usec", "microsecond", "microseconds"),
    "samples": ("samples",),
}
TIME_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}
# The checks that a sound but unusual file can fail. `confirm` turns off one at a time.
Check = Literal[
    "time units", "clocks", "spikes outside trials", "far events", "label case", "counts", "copies"
]
_NEVER_NAMES = {
    *("time_unit", "spike_time_unit", "trial_time_unit", "sampling_rate", "bin_width", "first_bin"),
    *("spikes_from", "trial_offset", "conditions", "units", "observed", "no_event", "ignore", "confirm"),
    *("unit_columns", "trial_columns"),
}
TimeUnit = Annotated[
    Literal["s", "ms", "us", "samples"] | None,
    BeforeValidator(lambda value: TIME_UNITS.get(str(folded(value)), value)),
]
Names = Annotated[tuple[str, ...], Listed]


class Event(Schema):
    """The sum of a time in the file (a column, marker or code), an earlier event and an offset."""

    source: StrictInt | str | None = None
    after: str | None = None
    offset: Seconds = 0.0


class Window(Schema):
    start: str
    stop: str
    start_offset: Seconds = 0.0
    stop_offset: Seconds = 0.0


def _event(value: Any) -> Any:
    if type(value) in (int, str):
        return {"source": value}
    if not isinstance(value, Mapping):
        raise ValueError(
            'expected a code, a name in quotes, or a table such as { after = "go", offset = "1 s" }'
        )
    return value


class Variables(Schema):
    """Paths to the arrays of a file, with a name for each axis, such as "data.unit(unit).r(trial, bin)"."""

    spike_times: str | None = None
    spike_counts: str | None = None
    spike_rates: str | None = None
    spike_units: str | None = None
    spike_trials: str | None = None
    bin_starts: str | None = None
    bin_centres: str | None = None
    trials: Names = ()
    units: Names = ()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.spike_times, self.spike_counts, self.spike_rates))) > 1:
            raise ValueError("give only one of spike_times, spike_counts and spike_rates")
        # A FieldTrip structure says by itself where its spikes are.
        if self.model_fields_set - {"spike_units"} and not self.spikes:
            raise ValueError("give one of spike_times, spike_counts and spike_rates")
        if self.spike_times and (self.bin_starts or self.bin_centres):
            raise ValueError("spike_times have no bins")
        if (self.spike_counts or self.spike_rates) and (self.spike_units or self.spike_trials):
            raise ValueError("spike_units and spike_trials go with spike_times")
        if self.bin_starts and self.bin_centres:
            raise ValueError("give bin_starts or bin_centres, not both")
        return self

    @property
    def spikes(self) -> str:
        """The path to the spikes, in whichever form they come; empty if there is none."""
        return self.spike_times or self.spike_counts or self.spike_rates or ""


class Map(VendorKeys):
    """The keys of a mapping file; docs/formats.md explains each."""

    time_unit: TimeUnit = None
    spike_time_unit: TimeUnit = None
    trial_time_unit: TimeUnit = None
    trial_offset: Seconds | None = None
    sampling_rate: Annotated[float, BeforeValidator(lambda x: in_unit(x, "Hz")), Field(gt=0)] | None = None
    bin_width: Annotated[Seconds, Field(gt=0)] | None = None
    first_bin: Seconds | None = None
    resolution: Annotated[Seconds, Field(gt=0)] | None = None
    clock: Annotated[Literal["session", "trial"] | None, Folded] = None
    spikes_from: str | None = None
    observed: Annotated[Literal["session", "trials", "trials with spikes", "while firing"] | None, Folded] = (
        None
    )
    duplicates: Annotated[Literal["keep", "drop"] | None, Folded] = None
    units: Annotated[
        tuple[Text, ...] | None, BeforeValidator(lambda value: value and listed(value) or None)
    ] = None
    signals: Names | None = None
    conditions: Names | None = None
    unit_columns: Names | None = None
    trial_columns: Names | None = None
    no_event: Annotated[tuple[float, ...], Listed] | None = None
    ignore: Names = ()
    confirm: Annotated[tuple[Annotated[Check, Folded], ...], Listed] = ()
    trials: Path | None = None
    protocol: str | None = None
    animal: Text | None = None
    recording: Text | None = None
    hemisphere: Annotated[Literal["left", "right"] | None, Folded] = None
    area: Text | None = None
    variables: Variables = Variables()
    names: dict[str, str] = {}
    events: dict[str, Annotated[Event, BeforeValidator(_event)]] = {}
    labels: dict[str, dict[Text, Value]] = {}
    epochs: dict[str, Window] = {}
    select: dict[str, Annotated[tuple[Value, ...], Listed]] = {}
    files: dict[str, "Map"] = {}

    @model_validator(mode="before")
    @classmethod
    def _keys_in_their_place(cls, given: Any) -> Any:
        """In TOML, a key written below a [table] line belongs to that table."""
        for table in ("names", "events", "epochs") if isinstance(given, Mapping) else ():
            for key in _NEVER_NAMES.intersection(
                given[table] if isinstance(given.get(table), Mapping) else ()
            ):
                raise ValueError(f"'{key}' stands under [{table}]: move it above the first line in brackets")
        return given

    @model_validator(mode="after")
    def _whole_recording_keys(self) -> Self:
        if any(own.select or own.files for own in self.files.values()):
            raise ValueError("[select] and [files] belong at the top level, not under [files]")
        return self

    def ignores(self, name: str) -> bool:
        """Whether `ignore` names this column, variable or file."""
        folded_name = name.casefold()
        return any(
            each == folded_name or fnmatch(folded_name, each) for each in map(str.casefold, self.ignore)
        )

    def for_file(self, path: Path) -> Self:
        """With the keys of every `[files."PATTERN"]` that matches the file's name."""
        merged = self
        for pattern, own in self.files.items():
            if pattern == path.name or fnmatch(path.name, pattern):
                changes = {key: getattr(own, key) for key in own.model_fields_set}
                tables = {
                    key: getattr(merged, key) | new for key, new in changes.items() if type(new) is dict
                }
                merged = merged.model_copy(update=changes | tables)
        return merged


MapLike = str | Path | Mapping[str, Any] | None


def read_map(given: MapLike) -> Map:
    """From a TOML file, or a dict of the same keys. A file's `trials` are relative to that file."""
    if given is None or isinstance(given, Mapping):
        content, label, folder = dict(given or {}), "the mapping", Path()
    else:
        content, label, folder = read_toml(given), str(given), Path(given).parent
    mapping = Map.read(content, label)

    def anchored(own: Map) -> Map:
        return own.model_copy(update={"trials": folder / own.trials}) if own.trials else own

    files = {pattern: anchored(own) for pattern, own in mapping.files.items()}
    return anchored(mapping).model_copy(update={"files": files})
