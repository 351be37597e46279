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

    # Up to 13 values of each parameter show whether it changes what is compiled.
    tried = {name: each[:: math.ceil(len(each) / 12)] + each[-1:] for name, each in space.grid.items()}
    tried |= {axis.name: [axis.low, axis.high] for axis in space.axes}
    shaping = [
        name for name in tried if len({keys({name: each}) for each in tried[name]} - {frozenset()}) > 1
    ]
    every = ({name: point[name] for name in shaping} for point in (design.points() if shaping else [{}]))
    shapes = list({repr(shape): shape for shape in every}.values())
    found = frozenset().union(*map(keys, shapes[:MOST_SURVEYED]))
    unseen = len(shapes[MOST_SURVEYED:]) * len(found) // MOST_SURVEYED
    return len(found) + unseen, sum(not is_compiled(key) for key in found) + unseen


def estimate(exploration: Exploration, design: Design, needed: Iterable[Run]) -> pd.DataFrame:
    """The one row of a dry run."""
    elapsed = {exploration.key(run): (exploration.stored(run) or {}).get("elapsed_s") for run in needed}
    times = [each for each in elapsed.values() if each is not None and each > 0]
    left = sum(each is None for each in elapsed.values())
    structures, missing = compiles(design) if exploration.evaluator.backend == "cpp" else (0, 0)
    if left and not times:
        log.info("Timing one run.")
        times = [_timed(exploration.pool, design)]
    each, jobs = fmean(times or [0]), exploration.pool.jobs if left else exploration.jobs
    row = {
        "runs": len(elapsed),
        "finished": len(elapsed) - left,
        "structures": structures,
        "compiles": missing,
    }
    seconds = each * math.ceil(left / jobs) + COMPILE_SECONDS * missing
    return pd.DataFrame([row | {"seconds_a_run": each, "jobs": jobs, "estimated_s": seconds}])


def _timed(pool: Any, design: Design) -> float:
    """Time a run from the middle of the design, since its ends tend to be the quickest and the slowest."""
    for place in (0.5, 0, 0.999):
        run = next(islice(design.runs(), int(place * design.runs_in_all), None))
        if not (first := pool.outcome(pool.submit(run))).reason:
            # A short first run is mostly the loading of libraries.
            return (pool.outcome(pool.submit(run)) if first.elapsed_s < 2 else first).elapsed_s
    raise SimulationError(
        f"No time can be estimated, since three trial runs failed. The last: {first.reason}"
    )
