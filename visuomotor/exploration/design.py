"""The points of a sweep: a grid, a sample of ranges, or each point of one with each of the other."""

import math
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError
from visuomotor.exploration.space import Point, Run, Space
from visuomotor.exploration.spec import MOST_RUNS, Sample, SweepSpec


def unit_cube(dimensions: int) -> dict[str, Any]:
    """The ranges, as SALib takes them."""
    return {"num_vars": dimensions, "names": [*map(str, range(dimensions))], "bounds": [[0, 1]] * dimensions}


def run_count(spec: SweepSpec) -> int:
    points = math.prod(map(len, spec.grid.values()))
    if spec.sample:
        points *= spec.sample.points * (len(spec.ranges) + 2 if spec.sample.method == "sensitivity" else 1)
    if (runs := points * len(spec.seeds)) > MOST_RUNS:
        raise InputError(f"The sweep would have {runs:,} runs; the limit is {MOST_RUNS:,}.")
    return runs


def _places(sample: Sample, dimensions: int) -> NDArray[np.float64]:
    from scipy.stats import qmc

    if sample.method == "latin-hypercube":
        return qmc.LatinHypercube(dimensions, rng=sample.seed).random(sample.points)
    with warnings.catch_warnings():
        # Any number of points is valid, though a power of two is the most even.
        warnings.filterwarnings("ignore", "The balance properties")
        if sample.method == "sobol":
            return qmc.Sobol(dimensions, rng=sample.seed).random(sample.points)
        from SALib.sample import sobol

        return sobol.sample(unit_cube(dimensions), sample.points, calc_second_order=False, seed=sample.seed)


class Design:
    """The points of a sweep. They are made one at a time, so that a long sweep needs little memory."""

    def __init__(self, spec: SweepSpec) -> None:
        self.runs_in_all, self.seeds = run_count(spec), spec.seeds
        self.space = Space(spec, spec.grid)
        self.places = _places(spec.sample, len(spec.ranges)) if spec.sample else np.empty((1, 0))

    def points(self) -> Iterator[Point]:
        for values in product(*self.space.grid.values()):
            for places in self.places:
                yield dict(zip(self.space.grid, values, strict=True)) | self.space.at(places)

    def runs(self) -> Iterator[Run]:
        return (Run(point, seed) for point in self.points() for seed in self.seeds)
