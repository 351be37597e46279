"""Measured grasps beside the model's: distances, the thesis's similarity, and a figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from visuomotor.analysis.figures.style import label, wrapped_panels
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.core.errors import InputError
from visuomotor.protocols.grasp.figures import (
    MOST_PANELS,
    condition_name,
    finger_legend,
    mark_fingers,
    show_scene,
)
from visuomotor.protocols.grasp.measured import matching_rows, positions
from visuomotor.protocols.grasp.record import POSITIONS, array_of
from visuomotor.protocols.runner.trial_comparison import TrialComparison
from visuomotor.protocols.world.images import to_image
from visuomotor.recordings.recording import Recording

Floats = NDArray[np.float64]
# The similarity sets each measured grasp against every other, so it takes an even sample of more than these.
FEWEST_GRASPS, MOST_GRASPS = 3, 1000


def outline_of(model: Recording, row: int) -> Floats:
    """The closed outline, in the image's pixels, that the thumb of this trial is on."""
    padded = np.pad(array_of(model, "silhouette", row), 1)
    lines: Any = contour_generator(z=padded.astype(float)).lines(0.5)
    outlines = [to_image(line - 1, array_of(model, "zoom", row)) for line in lines]
    thumb = positions(model)[row, 0]
    return min(outlines, key=lambda line: np.linalg.norm(line - thumb, axis=1).min())


def similarity(outline: Floats, model: Floats, measured: Floats) -> tuple[float, float]:
    """Q of the model's grasp, and the share of measured grasps that score lower.

    Böhme 2011, eqs. 5.19 to 5.22. Each finger moves to the nearest point of the outline, and σ is the
    measured fingers' mean sd along it.
    """
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(outline, axis=0), axis=1))]
    places = along[KDTree(outline).query(np.concatenate([model[None], measured]))[1]]
    apart = np.abs(places[:, None] - places[1:])
    squares = np.minimum(apart, along[-1] - apart) ** 2
    count = len(measured)
    sigma = np.sqrt(squares[1:].sum(axis=(0, 1)) / (2 * count * (count - 1))).mean()
    if sigma == 0:
        return np.nan, np.nan
    alike = np.exp(-squares.sum(axis=2) / (2 * sigma**2))
    own, others = alike[0].mean(), (alike[1:].sum(axis=1) - 1) / (count - 1)
    return float(own), float((others < own).mean())


def _summary(model: Recording, row: int, measured: Floats, distances: pd.DataFrame) -> dict[str, Any]:
    trial = model.trials.iloc[row]
    whole = measured[np.isfinite(measured).all(axis=(1, 2))]
    scores = (np.nan, np.nan)
    if trial["settled"] and len(whole) >= FEWEST_GRASPS:
        sample = whole[:: -(-len(whole) // MOST_GRASPS)]
        scores = similarity(outline_of(model, row), positions(model)[row], sample)
    return {
        **trial[["stimulus", "intention", "settled"]],
        "grasps": len(measured),
        **distances.mean(),
        **dict(zip(("similarity", "above_measured"), scores, strict=True)),
    }


def _figure(number: int, model: Recording, groups: Mapping[int, Floats]) -> Plot:
    shown = list(groups.items())[:MOST_PANELS]
    figure, axes = wrapped_panels(len(shown), 3, 4.2 if len(shown) == 1 else 3)
    for ax, (row, measured) in zip(axes, shown, strict=True):
        show_scene(ax, model, row)
        ax.set_autoscale_on(True)
        mark_fingers(ax, measured[:MOST_GRASPS], "x", 30, alpha=0.8)
        mark_fingers(ax, positions(model)[row])
        trial = model.trials.iloc[row]
        title = condition_name(trial["stimulus"], trial["intention"])
        label(ax, "x (pixels)", "y (pixels)", title + ("" if trial["settled"] else ": no grasp"))
    finger_legend(figure)
    return Plot(f"fingers_{number}", figure, "Dots are the model's fingers, and crosses the measured ones.")


def comparison(models: Mapping[str, Recording], data: Recording) -> TrialComparison:
    if not set(POSITIONS) <= set(data.trials):
        raise InputError("Grasps are compared with a table of finger positions, or with another grasp run.")
    measured = positions(data)
    each_grasp, summaries, sections, verdicts = [], [], [], []
    for number, (name, model) in enumerate(models.items(), 1):
        rows = matching_rows(model, data)
        lengths = np.linalg.norm(positions(model)[rows] - measured, axis=2)
        distances = pd.DataFrame(lengths, columns=[f"{finger}_px" for finger in FINGERS])
        distances["mean_px"] = distances.mean(axis=1)
        groups = pd.Series(rows).groupby(rows).indices
        summary = pd.DataFrame(
            [_summary(model, row, measured[own], distances.iloc[own]) for row, own in groups.items()]
        )
        labels = model.trials.loc[rows, ["stimulus", "intention"]].reset_index(drop=True)
        each_grasp.append(pd.concat([data.trials.filter(["row"]), labels, distances], axis=1))
        summaries.append(summary)
        compared = int(distances["mean_px"].notna().sum())
        mean = distances["mean_px"].mean()
        verdict = f"The fingers of {name} are {mean:.1f} pixels from the measured ones on average"
        verdicts.append(
            f"{verdict}, over {compared} of {len(measured)} grasps."
            if compared
            else f"{name} has no grasp to compare."
        )
        caption = (
            "Mean straight distances, in the image's pixels; there are none where the model did not settle. "
            "similarity is Q of Böhme (2011), from 0 to 1, and above_measured the share of measured grasps "
            f"that are less like the others than the model's is. Both need {FEWEST_GRASPS} whole grasps."
        )
        figure = _figure(number, model, {row: measured[own] for row, own in groups.items()})
        sections.append(Section(name, [ReportTable(summary, caption), figure]))

    def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
        return (
            pd.concat(tables, keys=list(models), names=["model"]).reset_index(level=0).reset_index(drop=True)
        )

    return TrialComparison(
        " ".join(verdicts), {"scorecard": stacked(summaries), "distances": stacked(each_grasp)}, sections
    )
