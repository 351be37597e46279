"""Table 2 of the report, the agent's skills, and the controls that show where they come from."""

from functools import partial

import numpy as np
from scipy import stats

from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.criteria import OURS, trial_mean, under
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.world.body import Floats
from visuomotor.recordings.recording import Recording

REPORT = "EYESHOTS 2011"
# The mean and sd of each map's error, in degrees.
TABLE_2 = {"vision_to_eye": (0.42, 0.34), "eye_to_arm": (3.95, 3.55), "arm_to_eye": (0.44, 0.31)}
# Three seeds give 51 scenes.
LOOK = under("protocol", tasks=("look",), repeats=17)
UNPRACTISED = LOOK | {"protocol.repeats": 4, "protocol.practice.reaches": 0}
MOST = (0.9, 1)
PRACTICE = "After its fixed amount of practice, the vision-to-eye map's error lies just under the robot's."
LAPSES = (
    "Few scenes are run, so a lapse or two decides it. An object in a corner of the desk can drive HVA too "
    "weakly to be found in time, and vergence on stripes can be off by about the tolerance in height."
)


def _map_errors(recording: Recording, name: str) -> Floats:
    if f"error_{name}" not in recording.arrays:
        raise InputError("No held-out target is within the arm's reach.")
    return recording.arrays[f"error_{name}"]


def _map_error(name: str, statistic: str, recording: Recording) -> float:
    return float(getattr(np, statistic)(_map_errors(recording, name)))


def _reach_cells(recording: Recording) -> float:
    """The share of units whose rate differs, at p < 0.01, between planning and moving."""
    from visuomotor.analysis.rates import epoch_rates

    planning, moving = (
        epoch_rates(recording, each).set_index(["unit", "trial"])["rate_hz"] for each in ("PLAN", "MOV")
    )
    by_unit = (moving - planning).dropna().groupby("unit")
    changed = [change.std() > 0 and stats.ttest_1samp(change, 0).pvalue < 0.01 for _, change in by_unit]
    return float(np.mean(changed)) if changed else np.nan


FINDINGS = (
    *(
        Finding(
            name=f"{name}_{statistic}",
            claim=f"The {name.replace('_', '-')} map is accurate on held-out targets "
            f"({word} error, degrees).",
            published=bound,
            source=f"{REPORT}, Table 2",
            role="fitted",
            accept=(0, bound),
            measure=partial(_map_error, name, statistic),
            cause=PRACTICE if name == "vision_to_eye" else "",
        )
        for name, bounds in TABLE_2.items()
        for statistic, word, bound in zip(("mean", "std"), ("mean", "sd of the"), bounds, strict=True)
    ),
    Finding(
        name="reaches",
        claim="The agent finds a named object, looks at it and reaches it (share of new scenes).",
        published="it does",
        source=REPORT,
        role="fitted",
        accept=MOST,
        measure=trial_mean("reached", "task == 'look'"),
        runs=(LOOK,),
        cause=LAPSES,
    ),
    Finding(
        name="grasps",
        claim="It reaches, and SAAM puts the fingers within 1 cm of the true outline on average (share).",
        published="not given",
        source=OURS,
        role="fitted",
        accept=MOST,
        measure=trial_mean("reached and finger_error < 1", "task == 'look'"),
        runs=(LOOK,),
        cause=LAPSES,
    ),
    Finding(
        name="reaches_without_looking",
        claim="It reaches an object that it does not look at (share).",
        published="it does",
        source=REPORT,
        role="fitted",
        accept=MOST,
        measure=trial_mean("reached", "task == 'peripheral'"),
        cause=LAPSES,
    ),
    Finding(
        name="looks_at_hand",
        claim="It then looks at its hand, from the joint angles alone (mean error, degrees).",
        published=TABLE_2["arm_to_eye"][0],
        source=f"{REPORT}, Table 2",
        role="predicted",
        accept=(0, TABLE_2["arm_to_eye"][0]),
        measure=trial_mean("hand_look_error_deg", "task == 'peripheral'"),
    ),
    Finding(
        name="remembers",
        claim="It turns to a remembered object that is out of view, and reaches it (share).",
        published="it does",
        source=REPORT,
        role="fitted",
        accept=MOST,
        measure=trial_mean("reached and not in_view_at_cue", "task == 'remembered'"),
        cause=LAPSES,
    ),
    Finding(
        name="v6a_hears_the_reach",
        claim="V6A's rates change from planning to moving in more units than chance gives "
        "(share at p < 0.01).",
        published="reach-related cells",
        source=REPORT,
        role="built-in",
        accept=(0.05, 1),
        measure=_reach_cells,
        runs=(LOOK,),
    ),
    Finding(
        name="without_practice",
        claim="With maps that have not practised, the hand misses (share reached).",
        published="none",
        source=OURS,
        role="control",
        accept=(0, 0.1),
        measure=trial_mean("reached", "task == 'look'"),
        runs=(UNPRACTISED,),
    ),
)
