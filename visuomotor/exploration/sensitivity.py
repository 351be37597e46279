"""Sobol indices from a sweep on Saltelli's design, with the noise between seeds apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.exploration.design import unit_cube

INDICES = {"first_order": "S1", "total": "ST"}
LEAST_COMPLETE = 0.5


def _noise(values: NDArray[np.float64]) -> tuple[float, float]:
    """From points × seeds, the share of one run's variance that is noise, and the total index of noise."""
    points, seeds = values.shape
    if seeds < 2:
        return np.nan, np.nan
    means, within = values.mean(axis=1), values.var(axis=1, ddof=1).mean()
    # All points have the same seeds, so what a seed adds to every point does not blur their differences.
    blur = (values - values.mean(axis=0)).var(axis=1, ddof=1).mean() * points / (points - 1) / seeds
    between = means.var(ddof=1)
    return within / (within + max(between - blur, 0)), min(blur / between, 1)


def sobol_indices(
    table: pd.DataFrame, parameters: Sequence[str], outputs: Sequence[str], seeds: int
) -> pd.DataFrame:
    """A row for each output and parameter, with 95% intervals. The table's rows are in the design's order.

    The design has a group of points for each sample. A group with a failed or undefined run is left out
    whole and counted in `samples_left_out`; with over half of them out, no index is given.
    """
    from SALib.analyze import sobol

    rows = []
    for output in outputs:
        groups = table[output].to_numpy(float).reshape(-1, len(parameters) + 2, seeds)
        kept = groups[np.isfinite(groups).all(axis=(1, 2))]
        means, left_out = kept.mean(axis=2).ravel(), len(groups) - len(kept)
        found, noise = {}, (np.nan, np.nan)
        if len(kept) < max(2, LEAST_COMPLETE * len(groups)):
            note = "Too many runs failed or gave no value."
        elif np.ptp(means) == 0:
            note = "It does not vary."
        else:
            note = "The indices hold only where runs gave a value, and may be biased." if left_out else ""
            resamples = int(np.clip(5_000_000 // len(kept), 50, 1000))
            cube = unit_cube(len(parameters))
            found = sobol.analyze(cube, means, calc_second_order=False, num_resamples=resamples, seed=1)
            noise = _noise(kept.reshape(-1, seeds))
        for number, parameter in enumerate(parameters):
            row: dict[str, object] = {"output": output, "parameter": parameter}
            for name, key in INDICES.items():
                index, half = (found[each][number] if found else np.nan for each in (key, f"{key}_conf"))
                row |= {name: index, f"{name}_low": index - half, f"{name}_high": index + half}
            row |= {"noise_share": noise[0], "noise_floor": noise[1]}
            rows.append(row | {"samples": len(kept), "samples_left_out": left_out, "note": note})
    return pd.DataFrame(rows)
