"""Table 1 of the report, the range of convergence, and the controls that show where they come from."""

from functools import partial

import numpy as np
import pandas as pd

from visuomotor.circuits.vergence.fovea import SCALES
from visuomotor.circuits.vergence.model import CONTROLLERS
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS, silenced, trial_mean, under
from visuomotor.protocols.runner.finding import Finding, once_per_recording
from visuomotor.recordings.recording import Recording

REPORT = "EYESHOTS 2011"
MOVING = ("ramp", "sinusoid", "staircase")
# The sd of the distance error across runs, in % of the distance and averaged over time, for each of MOVING.
TABLE_1 = {
    ("linear", "flat"): (3.89, 5.23, 5.43),
    ("linear", "cluttered"): (8.45, 10.03, 10.68),
    ("convolutional", "flat"): (3.70, 4.89, 4.36),
    ("convolutional", "cluttered"): (6.44, 6.98, 6.53),
}
# The report does not put the dual-mode controller to this test, so it is held to the better of the two.
BOUNDS = TABLE_1 | {("dual-mode", scene): TABLE_1["convolutional", scene] for scene in ("flat", "cluttered")}
# The default run has the dual-mode controller.
NETWORKS = under("protocol", controllers=("linear", "convolutional"), motions=MOVING, repeats=10)
TRACKING: tuple[dict[str, object], ...] = ({}, NETWORKS)
STEPS = under(
    "protocol", controllers=CONTROLLERS, motions=("step",), scenes=("flat",), steps=(-6, 6), repeats=20
)
SMALL_STEPS = STEPS | under(
    "protocol", controllers=("linear",), steps=(-1.5, -1, -0.5, 0.5, 1, 1.5), step_frames=5, repeats=30
)
CONTROL = STEPS | under("protocol", controllers=("dual-mode",), steps=(-3, 3), repeats=10)
MOST = (0.9, 1)
CONVERGED = "outcome == 'converged'"
CAPTURE = (
    "Now and then a small, faint target lies before a bolder wall, which the wider scales see in its place. "
    "The eyes then rest on the wall or on a false match of it, and that scene dominates a seed's spread."
)


@once_per_recording
def frames(recording: Recording) -> pd.DataFrame:
    """A row a frame, with its trial's conditions. Distances are in cm, and `error` in % of the target's."""
    trials, distance, vergence = (
        recording.trials,
        recording.signals["distance"],
        recording.signals["vergence"],
    )
    rows = trials.loc[trials.index.repeat(trials["frames"]), [*recording.conditions, "step"]]
    table = rows.rename_axis("trial").reset_index()
    eyes, target = distance.values.T
    return table.assign(
        time=(1 + table.groupby("trial").cumcount()) / distance.rate,
        distance=eyes,
        target=target,
        error=100 * (eyes / target - 1),
        vergence_error=vergence.values[:, 1] - vergence.values[:, 0],
    )


@once_per_recording
def tracking(recording: Recording) -> pd.DataFrame:
    """By condition with a moving target: the spread of Table 1, the bias and the mean absolute error."""
    moving, by = frames(recording).query("motion != 'step'"), list(recording.conditions)
    across_runs = moving.assign(size=moving["error"].abs()).groupby([*by, "time"])
    return (
        across_runs.agg(spread=("error", "std"), bias=("error", "mean"), error=("size", "mean"))
        .groupby(by)
        .mean()
    )


def _tracking(measure: str, condition: tuple[str, ...], recording: Recording) -> float:
    table = tracking(recording)
    if condition not in table.index:
        raise InputError(f"The run lacks the condition {', '.join(condition)}.")
    return table.loc[condition, measure]


def _worst_error(dual_mode: Recording, networks: Recording) -> float:
    """Eyes that never move have no spread, so the same bounds are also put to the whole error."""
    return max(
        _tracking("error", (*key, motion), networks if key in TABLE_1 else dual_mode) / bound
        for key, bounds in BOUNDS.items()
        for motion, bound in zip(MOVING, bounds, strict=True)
    )


def _following(where: str, *recordings: Recording) -> float:
    moving = pd.concat([each.trials for each in recordings], ignore_index=True).query("motion != 'step'")
    return float(moving.query(where).eval(CONVERGED).mean())


def _decoding(recording: Recording) -> float:
    return float(np.corrcoef(recording.trials["step"], recording.trials["first_command"])[0, 1])


def summary(recording: Recording) -> dict[str, float]:
    trials, table = recording.trials, tracking(recording)
    return {
        "converged_share": trial_mean(CONVERGED)(recording),
        "final_error_deg": float(trials["final_error"].mean()),
        "spread_percent": float(table["spread"].mean()),
        "bias_percent": float(table["bias"].mean()),
    }


def _table_finding(controller: str, scene: str, motion: str, bound: float) -> Finding:
    own = controller != "dual-mode"
    return Finding(
        f"{controller}_{scene}_{motion}".replace("-", "_"),
        f"The {controller} controller follows a {motion} in a {scene} scene (sd of the distance error, %).",
        bound if own else f"{bound:g} (convolutional)",
        f"{REPORT}, Table 1",
        "fitted",
        (0, bound),
        partial(_tracking, "spread", (controller, scene, motion)),
        (NETWORKS if own else {},),
        cause=CAPTURE if scene == "cluttered" else "",
    )


FINDINGS = (
    *(
        _table_finding(controller, scene, motion, bound)
        for (controller, scene), bounds in BOUNDS.items()
        for motion, bound in zip(MOVING, bounds, strict=True)
    ),
    Finding(
        "whole_error",
        "The mean absolute error, bias included, is within those bounds too (largest of the 18 ratios).",
        "not given",
        OURS,
        "fitted",
        (0, 1),
        _worst_error,
        TRACKING,
        cause=CAPTURE,
    ),
    *(
        Finding(
            f"{controller}_from_6_degrees".replace("-", "_"),
            f"The {controller} controller converges from ±6° on a flat scene (share of trials).",
            "converges",
            REPORT,
            "fitted",
            MOST,
            trial_mean(CONVERGED, f"controller == '{controller}'"),
            (STEPS,),
            cause="A step of 6° is half a period of the coarsest filters, so on some textures their sign is "
            "wrong or weak, and the eyes settle on a false match.",
        )
        for controller in CONTROLLERS
    ),
    Finding(
        "decoding",
        "Within ±1.5°, the linear network's first command follows the disparity (correlation).",
        "decoded",
        REPORT,
        "built-in",
        MOST,
        _decoding,
        (SMALL_STEPS,),
    ),
    Finding(
        "new_textures",
        "The eyes follow random dots, which they never learned from (share converged).",
        "holds across textures",
        REPORT,
        "fitted",
        MOST,
        partial(_following, "texture == 'dots'"),
        TRACKING,
        cause="A distant target's dots drive V1 weakly, and the wall's are coarser. The linear network, "
        "which cannot discount its wider scales, can then settle between the two.",
    ),
    Finding(
        "dim_light",
        "They follow in the dimmer half of the rooms (share converged).",
        "holds across lighting",
        REPORT,
        "predicted",
        MOST,
        partial(_following, "lighting < lighting.median()"),
        TRACKING,
    ),
    Finding(
        "eccentric_gaze",
        "They follow in the more eccentric half of the directions of gaze (share converged).",
        "holds across gaze",
        REPORT,
        "predicted",
        MOST,
        partial(_following, "version.abs() > version.abs().median()"),
        TRACKING,
    ),
    Finding(
        "without_v1",
        "With V1 silenced, the eyes do not converge after a step of 3° (share).",
        "none",
        OURS,
        "control",
        (0, 0.1),
        trial_mean(CONVERGED),
        (CONTROL | silenced(*(f"v1_{scale}" for scale in SCALES)),),
    ),
    Finding(
        "without_learning",
        "Before learning, they do not converge either (share).",
        "none",
        OURS,
        "control",
        (0, 0.1),
        trial_mean(CONVERGED),
        (CONTROL | {"circuit.vergence-control.passes": 0},),
    ),
)
