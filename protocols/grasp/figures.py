"""The report of a grasp run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from visuomotor.analysis.conditions import treatments
from visuomotor.analysis.figures.style import COLOURS, GREY, INK, label, legend, panels, plain, wrapped_panels
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.protocols.grasp.record import POSITIONS, array_of, maxima
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.world.images import to_image
from visuomotor.recordings.recording import Recording

FINGER_COLOURS = (COLOURS[1], COLOURS[2], COLOURS[0], COLOURS[4], COLOURS[3])
MOST_PANELS, MOST_IN_DETAIL, MOST_ROWS = 36, 2, 200
MARGIN = 25
# A panel shows at most about this many pixels a side.
SHOWN_PIXELS = 600


def condition_name(stimulus: str, intention: str) -> str:
    return stimulus if intention == "none" else f"{stimulus}, intending {intention}"


def show_scene(ax: Axes, recording: Recording, row: int, *, photograph: bool = True) -> None:
    """The objects and their surroundings, on axes in the image's pixels."""
    silhouette, zoom = array_of(recording, "silhouette", row), array_of(recording, "zoom", row)
    box = []
    for axis in (1, 0):
        filled = np.flatnonzero(silhouette.any(axis=axis) | ~silhouette.any())
        box.append((max(filled[0] - MARGIN, 0), min(filled[-1] + MARGIN + 1, silhouette.shape[1 - axis])))
    (top, bottom), (left, right) = box
    step = max(bottom - top, right - left) // SHOWN_PIXELS + 1
    crop = np.s_[top:bottom:step, left:right:step]
    extent: Any = to_image(np.array([[left, bottom], [right, top]]) - 0.5, zoom).T.ravel()
    if photograph and "picture" in recording.arrays:
        picture = recording.arrays["picture"][crop]
        ax.imshow(np.broadcast_to(picture, (*picture.shape[:2], 3)), extent=extent)
    else:
        ax.imshow(silhouette[crop], cmap="Greys", vmin=0, vmax=4, extent=extent)


def mark_fingers(ax: Axes, places: NDArray[Any], marker: str = "o", size: float = 70, **options: Any) -> None:
    """`places` is fingers × (x, y), or a stack of those."""
    points = places.reshape(-1, 2)
    outline: dict[str, Any] = {"edgecolors": "white", "linewidths": 1} if marker != "x" else {}
    colours = FINGER_COLOURS * (len(points) // len(FINGERS))
    ax.scatter(points[:, 0], points[:, 1], size, list(colours), marker=marker, **(outline | options))


def finger_legend(figure: Figure) -> None:
    legend(figure, [Line2D([], [], color=colour, marker="o", ls="") for colour in FINGER_COLOURS], FINGERS)


def _mark_trial(ax: Axes, recording: Recording, row: int, size: float = 70) -> str:
    trial = recording.trials.iloc[row]
    mark_fingers(ax, maxima(recording)[row], "o" if trial["settled"] else "x", size)
    outcome = f"{trial['reaction_s']:.3f} s" if trial["settled"] else "no grasp"
    return ", ".join([outcome, *(name for name in treatments(recording) if trial[name])])


def _gallery(recording: Recording) -> Plot:
    trials = recording.trials.head(MOST_PANELS)
    alone = len(trials) == 1
    if alone and "picture" in recording.arrays:
        figure, (axes,) = panels(1, 2, 4.2)
        for ax, photograph in zip(axes, (True, False), strict=True):
            show_scene(ax, recording, 0, photograph=photograph)
            outcome = _mark_trial(ax, recording, 0)
            label(ax, "x (pixels)", "y (pixels)", f"The image: {outcome}" if photograph else "The silhouette")
    else:
        figure, axes = wrapped_panels(
            len(trials), 6 if len(trials) > 9 else 3, 1.75 if len(trials) > 9 else 3.2
        )
        for row, (ax, trial) in enumerate(zip(axes, trials.itertuples(), strict=True)):
            show_scene(ax, recording, row)
            outcome = _mark_trial(ax, recording, row, 30)
            ax.set(xticks=[], yticks=[], aspect="equal", adjustable="datalim")
            ax.spines[:].set(visible=True, color=GREY, linewidth=0.5)
            title = condition_name(trial.stimulus, trial.intention)
            ax.set_title(f"{plain(title, 40)}\n{outcome}", fontsize=7.5, y=1.0)
    finger_legend(figure)
    caption = (
        "Dots are the fingers of a settled grasp. Crosses are the fields' maxima where there is no grasp."
    )
    return Plot(
        "grasps",
        figure,
        caption + (f" The first {MOST_PANELS} trials." if len(trials) < len(recording.trials) else ""),
    )


def _maps(recording: Recording, row: int) -> Plot:
    neurons, maps, times = (array_of(recording, name, row) for name in ("neurons", "maps", "map_times"))
    places = to_image(neurons[:, 1:], array_of(recording, "zoom", row))
    figure, axes = panels(len(times), len(FINGERS), 1.6)
    for (frame, finger), ax in np.ndenumerate(axes):
        show_scene(ax, recording, row, photograph=False)
        own = np.flatnonzero((neurons[:, 0] == finger) & (maps[frame] > 0.002))
        strength = np.sqrt(maps[frame, own])
        colours = np.column_stack([np.tile(to_rgb(FINGER_COLOURS[finger]), (len(own), 1)), strength])
        ax.scatter(*places[own].T, 4 + 36 * strength, colours, linewidths=0)
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        label(ax, y="" if finger else f"{times[frame]:.3f} s", title="" if frame else FINGERS[finger])
    return Plot(
        f"maps_{row}",
        figure,
        "The five fields as they settle. Size and opacity grow with a neuron's activity.",
    )


def _time_course(recording: Recording, row: int) -> Plot:
    trial = recording.trials.iloc[row]
    shown = {"energy": ("Energy", [INK]), "templates": ("Template activity", [INK, COLOURS[5], GREY])}
    signals = {name: recording.signals[name] for name in shown if name in recording.signals}
    figure, (axes,) = panels(1, len(signals) + 1, 2.8)
    times, *peaks = array_of(recording, "peaks", row).T
    lines = [
        axes[0].plot(times, peak, color=colour)[0] for peak, colour in zip(peaks, FINGER_COLOURS, strict=True)
    ]
    legend(axes[0], lines, FINGERS)
    label(axes[0], "Time (s)", "Highest activity in the field")
    for ax, (name, signal) in zip(axes[1:], signals.items(), strict=True):
        within = (signal.times >= trial["start_time"]) & (signal.times <= trial["stop_time"])
        ax.set_prop_cycle(color=shown[name][1])
        lines = ax.plot(signal.times[within] - trial["start_time"], signal.values[within])
        label(ax, "Time (s)", shown[name][0])
        if len(lines) > 1:
            legend(ax, lines, signal.channels)
    caption = (
        "The energy falls at once as the edges ignite the fields, and then as they narrow to one posture."
    )
    for ax in axes:
        ax.set(xscale="log", xlim=(times[1], None))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
    return Plot(f"time_course_{row}", figure, caption)


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    trials = recording.trials
    lead = (
        f"{trials['settled'].sum()} of {len(trials)} settled, and {trials['sound'].sum()} of those pass the "
    )
    lead += "independent check: all fingers on the outline of one object, opposed, in order and within reach."
    if not trials["settled"].any():
        lead = f"There is no grasp. {trials['reason'].iloc[0]}"
    outcomes = [name for name in ("settled", "reaction_s", "template", "reason", "fault") if name in trials]
    tables = [
        ReportTable(
            trials[[*recording.conditions, *treatments(recording), *columns]].head(MOST_ROWS),
            caption,
            folded=len(trials) > 8,
        )
        for columns, caption in (
            (outcomes, "Outcomes"),
            (POSITIONS, "Finger positions, in the image's pixels"),
        )
    ]
    found = [Section("Grasps", [lead, _gallery(recording), *tables])]
    first_of_each = trials.drop_duplicates(list(recording.conditions)).index
    simulated = [row for row in first_of_each if array_of(recording, "maps", row) is not None]
    for row in simulated[:MOST_IN_DETAIL]:
        name = condition_name(*trials.loc[row, list(recording.conditions)])
        found.append(Section(f"Settling on {name}", [_maps(recording, row), _time_course(recording, row)]))
    return found
