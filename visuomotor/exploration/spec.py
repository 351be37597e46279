"""The files that describe a sweep or a fit. Reading one never runs code from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, StrictInt, model_validator

from visuomotor.core.errors import InputError
from visuomotor.core.files import dotted, read_toml
from visuomotor.core.schema import Schema
from visuomotor.core.units import in_unit
from visuomotor.protocols.runner.registry import is_file
from visuomotor.recordings.reading.values import Folded

MOST_RUNS = 2_000_000
SpecLike = str | Path | Mapping[str, Any]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return list(value.tolist())
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is given twice")
    return seeds


def _seeds(value: Any) -> Any:
    if isinstance(value, Mapping) and value.keys() == {"count"} and isinstance(value["count"], int):
        return list(range(1, min(value["count"], MOST_RUNS + 1) + 1))
    if not isinstance(value, list | tuple | range | np.ndarray):
        raise ValueError("give a list such as [1, 2, 3], or {count = 3} for the same")
    return _listed(value)


def _flat(table: Any) -> Any:
    return dotted(table) if isinstance(table, Mapping) else table


def _ranges(table: Any, prefix: str = "") -> Any:
    """As `dotted`, but a table of plain values is one range."""
    if not isinstance(table, Mapping):
        return table
    flat = {}
    for key, value in table.items():
        if isinstance(value, list | tuple) and len(value) == 2:
            flat[prefix + key] = {"low": value[0], "high": value[1]}
        elif not isinstance(value, Mapping):
            raise ValueError(f'{prefix}{key} needs [low, high] or {{low = 1, high = 100, scale = "log"}}')
        elif any(isinstance(each, Mapping | list | tuple) for each in value.values()):
            flat |= _ranges(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = dict(value)
    return flat


Seed = Annotated[StrictInt, Field(ge=0, lt=2**63)]
Seeds = Annotated[list[Seed], BeforeValidator(_seeds), Field(min_length=1), AfterValidator(_distinct)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Seconds = Annotated[float, BeforeValidator(lambda value: in_unit(value, "s"))]


class Range(Schema):
    """The ends may have units, such as "20 ms", since the parameter itself reads them."""

    low: Any
    high: Any
    scale: Annotated[Literal["linear", "log"], Folded] = "linear"


class Sample(Schema):
    method: Annotated[Literal["sobol", "latin-hypercube", "sensitivity"], Folded] = "sobol"
    points: Annotated[StrictInt, Field(ge=2, le=MOST_RUNS)]
    seed: Seed = 0


class Data(Schema):
    """A recording or a table of trials, and how runs are set against it."""

    file: Annotated[list[Path], BeforeValidator(_listed), Field(min_length=1)]
    map: Path | None = None
    trials: Path | None = None
    measures: Names = []
    epoch: Names = []
    by: Names | None = None
    same_task: bool | None = None
    min_rate: Annotated[float, Field(ge=0)] = 1.0

    def paths(self, folder: Path) -> tuple[list[Path], Path | None, Path | None]:
        """`file`, `map` and `trials`, for a spec that lies in `folder`."""
        mapping, trials = (path and folder / path.expanduser() for path in (self.map, self.trials))
        return [folder / path.expanduser() for path in self.file], mapping, trials


class Power(Schema):
    perturbation: str | None = None
    epoch: str | None = None
    test: Annotated[Literal["permutation", "signed-ranks"], Folded] = "permutation"
    alpha: Annotated[float, Field(ge=0.001, lt=1)] = 0.05


class Search(Schema):
    evaluations: Annotated[StrictInt, Field(ge=4, le=MOST_RUNS)] = 300
    population: Annotated[StrictInt, Field(ge=4, le=10_000)] | None = None
    seed: Seed = 0
    hold_out: Annotated[Literal["units", "trials"], Folded] | None = None
    held_out_share: Annotated[float, Field(gt=0, lt=1)] = 0.3
    fresh_seeds: Annotated[StrictInt, Field(ge=2, le=1000)] = 5


class Spec(Schema):
    """What sweeps and fits share. docs/spec-files.md explains each key."""

    protocol: Any
    circuits: Annotated[list[Any], BeforeValidator(_listed)] = []
    seeds: Seeds = [1]
    backend: str = "auto"
    time_limit: Annotated[Seconds, Field(gt=0, le=1e6)] = 3600.0
    findings: Names | None = None
    set: Annotated[dict[str, Any], BeforeValidator(_flat)] = {}
    ranges: Annotated[dict[str, Range], BeforeValidator(_ranges)] = {}
    data: Data | None = None
    _folder: Path = PrivateAttr(Path())

    @classmethod
    def of(cls, given: SpecLike) -> Self:
        """From a TOML file, or a dict of the same keys."""
        if isinstance(given, Mapping):
            return cls.read(given, "the spec")
        if not (path := Path(given).expanduser()).is_file():
            raise InputError(f"There is no file {path}. Give a TOML file with a protocol and what to vary.")
        spec = cls.read(read_toml(path), str(path))
        spec._folder = path.parent
        return spec

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return self._folder

    @property
    def task_or_protocol(self) -> Any:
        return self.folder / Path(self.protocol).expanduser() if is_file(self.protocol) else self.protocol

    @model_validator(mode="after")
    def _names_a_protocol(self) -> Self:
        if not isinstance(self.protocol, str | type | Path | Mapping):
            raise ValueError('name the protocol in quotes, such as: protocol = "reach-in-depth"')
        return self


class SweepSpec(Spec):
    grid: Annotated[dict[str, Annotated[list[Any], BeforeValidator(_listed)]], BeforeValidator(_flat)] = {}
    sample: Sample | None = None
    power: Power | None = None
    show: Annotated[Names, Field(max_length=60)] = []
    keep_recordings: bool = False

    @model_validator(mode="after")
    def _is_a_design(self) -> Self:
        if bool(self.ranges) != bool(self.sample):
            raise ValueError("[ranges] and [sample] go together: one has the bounds, the other `points`")
        if self.sample and self.sample.method == "sensitivity" and self.grid:
            raise ValueError("a sensitivity design takes no [grid]; move those parameters to [set]")
        return self


class FitSpec(Spec):
    search: Search = Search()

    @model_validator(mode="after")
    def _has_an_aim(self) -> Self:
        if not self.ranges:
            raise ValueError("a fit needs [ranges], with the bounds of each parameter to fit")
        if self.data and self.findings:
            raise ValueError("fit to [data] or to `findings`, not to both")
        if self.search.hold_out and not self.data:
            raise ValueError("`hold_out` needs [data]; findings are checked on fresh seeds")
        return self
