"""What a sweep would cost: its runs, its compiles and its time."""

import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from statistics import fmean
from typing import Any

import pandas as pd

from visuomotor.circuits.engine.cache import is_compiled
from visuomotor.core.errors import InputError, SimulationError
from visuomotor.exploration.design import Design
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.space import MOST_SURVEYED, Run
from visuomotor.protocols.runner.rig import Rig

COMPILE_SECONDS = 15
log = logging.getLogger(__name__)


def compiles(design: Design) -> tuple[int, int]:
    """How many structures the sweep has, and how many of those this machine has yet to compile."""
    space = design.space

    def keys(changes: dict[str, Any]) -> frozenset[str]:
        with suppress(InputError):
            return space.attempt(changes, lambda settings: Rig(settings, 1).structures())
        return frozenset()

    trials = {
        name: levels[:: math.ceil(len(levels) / 12)] + levels[-1:] for name, levels in space.grid.items()
    }
    trials |= {axis.name: [axis.low, axis.high] for axis in space.axes}
    shaping = [
        name
        for name, values in trials.items()
        if len({keys({name: each}) for each in values} - {frozenset()}) > 1
    ]
    every = ({name: point[name] for name in shaping} for point in (design.points() if shaping else [{}]))
    shapes = list({repr(shape): shape for shape in every}.values())
    found = frozenset().union(*map(keys, shapes[:MOST_SURVEYED]))
    unseen = len(shapes[MOST_SURVEYED:]) * len(found) // MOST_SURVEYED
    return len(found) + unseen, sum(not is_compiled(key) for key in found) + unseen


def estimate(exploration: Exploration, design: Design, needed: Iterable[Run]) -> pd.DataFrame:
    distinct = {
        exploration.key(run): found["elapsed_s"] if (found := exploration.stored(run)) else None
        for run in needed
    }
    times = [each for each in distinct.values() if each is not None and each > 0]
    left = sum(each is None for each in distinct.values())
    structures, missing = compiles(design) if exploration.evaluator.backend == "cpp" else (0, 0)
    if left and not times:
        log.info("Timing one run.")
        times = [_timed(exploration, design)]
    each, jobs = fmean(times or [0]), exploration.pool.jobs if left else exploration.jobs
    counts = {
        "runs": len(distinct),
        "finished": len(distinct) - left,
        "structures": structures,
        "compiles": missing,
    }
    seconds = each * -(-left // jobs) + COMPILE_SECONDS * missing
    return pd.DataFrame([counts | {"seconds_a_run": each, "jobs": jobs, "estimated_s": seconds}])


def _timed(exploration: Exploration, design: Design) -> float:
    """A run from the middle of the design, since its ends tend to be the cheapest and the dearest."""
    for place in (0.5, 0, 0.999):
        run = next(islice(design.runs(), int(place * design.runs_in_all), None))
        outcome = exploration.pool.outcome(exploration.pool.submit(run))
        if not outcome.reason:
            # A short first run is mostly the loading of libraries.
            return (
                exploration.pool.outcome(exploration.pool.submit(run)) if outcome.elapsed_s < 2 else outcome
            ).elapsed_s
    raise SimulationError(
        f"No time can be estimated, since three trial runs failed. The last: {outcome.reason}"
    )
