"""Table 1 of the report, the range of convergence, and the controls that show where they come from."""

from functools import partial

import numpy as np
import pandas as pd

from visuomotor.circuits.vergence.fovea import SCALES
from visuomotor.circuits.vergence.model import CONTROLLERS
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS, silenced, trial_mean, under
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.vergence.measures import tracking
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


FINDINGS = (
    *(
        Finding(
            name=f"{controller}_{scene}_{motion}".replace("-", "_"),
            claim=f"The {controller} controller follows a {motion} in a {scene} scene "
            "(sd of the distance error, %).",
            published=f"{bound:g} (convolutional)" if controller == "dual-mode" else bound,
            source=f"{REPORT}, Table 1",
            role="fitted",
            accept=(0, bound),
            measure=partial(_tracking, "spread", (controller, scene, motion)),
            runs=({} if controller == "dual-mode" else NETWORKS,),
            cause=CAPTURE if scene == "cluttered" else "",
        )
        for (controller, scene), bounds in BOUNDS.items()
        for motion, bound in zip(MOVING, bounds, strict=True)
    ),
    Finding(
        name="whole_error",
        claim="The mean absolute error, bias included, is within those bounds too "
        "(largest of the 18 ratios).",
        published="not given",
        source=OURS,
        role="fitted",
        accept=(0, 1),
        measure=_worst_error,
        runs=TRACKING,
        cause=CAPTURE,
    ),
    *(
        Finding(
            name=f"{controller}_from_6_degrees".replace("-", "_"),
            claim=f"The {controller} controller converges from ±6° on a flat scene (share of trials).",
            published="converges",
            source=REPORT,
            role="fitted",
            accept=MOST,
            measure=trial_mean(CONVERGED, f"controller == '{controller}'"),
            runs=(STEPS,),
            cause="A step of 6° is half a period of the coarsest filters, so on some textures their sign is "
            "wrong or weak, and the eyes settle on a false match.",
        )
        for controller in CONTROLLERS
    ),
    Finding(
        name="decoding",
        claim="Within ±1.5°, the linear network's first command follows the disparity (correlation).",
        published="decoded",
        source=REPORT,
        role="built-in",
        accept=MOST,
        measure=_decoding,
        runs=(SMALL_STEPS,),
    ),
    Finding(
        name="new_textures",
        claim="The eyes follow random dots, which they never learned from (share converged).",
        published="holds across textures",
        source=REPORT,
        role="fitted",
        accept=MOST,
        measure=partial(_following, "texture == 'dots'"),
        runs=TRACKING,
        cause="A distant target's dots drive V1 weakly, and the wall's are coarser. The linear network, "
        "which cannot discount its wider scales, can then settle between the two.",
    ),
    Finding(
        name="dim_light",
        claim="They follow in the dimmer half of the rooms (share converged).",
        published="holds across lighting",
        source=REPORT,
        role="predicted",
        accept=MOST,
        measure=partial(_following, "lighting < lighting.median()"),
        runs=TRACKING,
    ),
    Finding(
        name="eccentric_gaze",
        claim="They follow in the more eccentric half of the directions of gaze (share converged).",
        published="holds across gaze",
        source=REPORT,
        role="predicted",
        accept=MOST,
        measure=partial(_following, "version.abs() > version.abs().median()"),
        runs=TRACKING,
    ),
    Finding(
        name="without_v1",
        claim="With V1 silenced, the eyes do not converge after a step of 3° (share).",
        published="none",
        source=OURS,
        role="control",
        accept=(0, 0.1),
        measure=trial_mean(CONVERGED),
        runs=(CONTROL | silenced(*(f"v1_{scale}" for scale in SCALES)),),
    ),
    Finding(
        name="without_learning",
        claim="Before learning, they do not converge either (share).",
        published="none",
        source=OURS,
        role="control",
        accept=(0, 0.1),
        measure=trial_mean(CONVERGED),
        runs=(CONTROL | {"circuit.vergence-control.passes": 0},),
    ),
)
