"""What a recording keeps of each grasp: a row of the trial table, signals and arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.saam.descent import Descent, nearest_steps
from visuomotor.circuits.saam.grasping import Grasp
from visuomotor.protocols.grasp.silhouettes import View
from visuomotor.protocols.grasp.soundness import fault
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.world.images import to_image
from visuomotor.recordings.electrode import Trace, TrialData, check_signal_size
from visuomotor.recordings.recording import Recording

POSITIONS = [f"{finger}_{axis}" for finger in FINGERS for axis in "xy"]
SNAPSHOTS = (0, 0.1, 0.3, 1)


@dataclass(frozen=True)
class Trial:
    """`fields` holds, for each finger that is recorded in full, its neurons' (x, y) and their samples."""

    row: dict[str, Any]
    maxima: NDArray[np.float64]
    arrays: dict[str, NDArray[Any]]
    signals: dict[str, NDArray[Any]] = field(default_factory=dict)
    fields: dict[str, tuple[NDArray[np.intp], NDArray[np.float32]]] = field(default_factory=dict)
    data: TrialData = TrialData()


def trial_of(
    found: Grasp,
    view: View,
    saam: SAAM,
    data: TrialData | None,
    sample_times: NDArray[np.float64],
    in_full: Sequence[str],
) -> Trial:
    p, templates = saam.parameters, saam.template_names
    problem = fault(view.silhouette, found.fingers, p.hand, p.hand_size) if found.settled else ""
    reaction = found.duration if found.settled else np.nan
    row: dict[str, Any] = {
        "stop_time": found.duration,
        "settled_time": reaction,
        "settled": found.settled,
        "reaction_s": reaction,
    }
    row |= dict(zip(POSITIONS, to_image(found.fingers, view.zoom).ravel().round(3), strict=True))
    row |= {"reason": found.reason, "sound": found.settled and not problem, "fault": problem}
    descent = found.descent
    if templates:
        last = descent.templates[-1] if descent else np.full(len(templates), np.nan)
        row["template"] = found.template or "none"
        row |= {f"template_{name}": z for name, z in zip(templates, last, strict=True)}
    trial = Trial(row, to_image(found.peaks, view.zoom), {"silhouette": view.silhouette, "zoom": view.zoom})
    if descent is None:
        return trial

    steps = nearest_steps(descent.times, sample_times[sample_times < found.duration - 1e-9])
    signals = {"activity": descent.totals[steps], "energy": descent.energy[steps, None]}
    signals |= {"templates": descent.templates[steps]} if templates else {}
    cells = {name: descent.field == FINGERS.index(name) for name in in_full}
    fields = {
        name: (descent.pixels[own, ::-1], descent.samples[: len(steps), own].astype(np.float32))
        for name, own in cells.items()
    }
    return replace(
        trial, arrays=trial.arrays | _maps(descent), signals=signals, fields=fields, data=data or TrialData()
    )


def _maps(descent: Descent) -> dict[str, NDArray[Any]]:
    times = descent.times[descent.frame_steps]
    peaks = [descent.frames[:, descent.field == finger].max(axis=1) for finger in range(len(FINGERS))]
    # From the frame at which every field is active to the last, and closest where they change most.
    active = (descent.totals[descent.frame_steps] > 1).all(axis=1)
    shown = np.unique(
        np.interp(SNAPSHOTS, (0, 1), (int(active.argmax()), len(times) - 1)).round().astype(int)
    )
    return {
        "neurons": np.column_stack([descent.field, descent.pixels[:, ::-1]]).astype(np.int32),
        "maps": descent.frames[shown].astype(np.float32),
        "map_times": times[shown],
        "peaks": np.column_stack([times, *peaks]),
    }


def array_of(recording: Recording, name: str, row: int) -> Any:
    """One trial's array, or None if nothing was simulated in it."""
    return recording.arrays.get(f"{name}_{recording.trials['trial'].iloc[row]}")


def maxima(recording: Recording) -> NDArray[np.float64]:
    """Trials × fingers × (x, y) in the image: where each field was highest, whether or not it settled."""
    return recording.arrays["maxima"][recording.trials["trial"].to_numpy()]


def recording_of(
    experiment: Experiment, plan: pd.DataFrame, trials: Sequence[Trial], templates: Sequence[str], rate: float
) -> Recording:
    traces = {
        "activity": Trace("", "Total activity of each finger field", FINGERS, rate),
        "energy": Trace("", "Energy of the hand network", ("energy",), rate),
    }
    if templates:
        traces["templates"] = Trace("", "Activity of each grasp template", tuple(templates), rate)
    simulated = {row: trial for row, trial in enumerate(trials) if trial.signals}
    signals = {row: dict(trial.signals) for row, trial in simulated.items()}
    for name in next(iter(simulated.values())).fields if simulated else ():
        # A channel for each pixel that any trial simulated; in the other trials it was silent.
        own = [trial.fields[name] for trial in simulated.values()]
        pixels, channels = np.unique(np.vstack([places for places, _ in own]), axis=0, return_inverse=True)
        check_signal_size(len(pixels) * sum(len(samples) for _, samples in own))
        ends = np.cumsum([len(places) for places, _ in own])[:-1]
        for row, (_, samples), columns in zip(simulated, own, np.split(channels.ravel(), ends), strict=True):
            signals[row][name] = np.zeros((len(samples), len(pixels)), dtype=np.float32)
            signals[row][name][:, columns] = samples
        names = tuple(f"x {x:g} y {y:g}" for x, y in to_image(pixels, trials[0].arrays["zoom"]).round(2))
        traces[name] = Trace("", f"Activity of each neuron of the {name} field", names, rate)

    table = pd.DataFrame([{"start_time": 0.0, **trial.row} for trial in trials])
    plan = plan.drop(columns=["start_time", "stop_time"])
    table = pd.concat([table.iloc[:, :3], plan, table.iloc[:, 3:]], axis=1)
    experiment.traces.update(traces)
    data = {row: simulated[row].data + TrialData(signals=each) for row, each in signals.items()}
    recording = experiment.recording(table, data)
    arrays = {
        f"{name}_{row}": each for row, trial in enumerate(trials) for name, each in trial.arrays.items()
    }
    arrays |= {"maxima": np.array([trial.maxima for trial in trials])}
    return replace(recording, arrays=arrays)
