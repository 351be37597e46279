"""One trial on one time axis, as a figure and as an animation."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from visuomotor.analysis.figures.style import COLOURS, GREY, INK, WIDTH, label, legend
from visuomotor.core.errors import InputError
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.renderer import LEFT, RIGHT, Gaze, Head
from visuomotor.recordings.epochs import TIME_TOLERANCE, index_at
from visuomotor.recordings.recording import Recording

FRAME_SECONDS = 0.04
MOST_FRAMES, MOST_UNITS = 60, 150
MARKED = {
    "saccade_on": "saccade",
    "plan": "grasp",
    "move_on": "reach",
    "move_off": "hold",
    "hand_look": "look at hand",
}


class Film:
    """The example trial's figure. `show` sets its pictures and its cursor to a moment."""

    def __init__(self, recording: Recording, head: Head) -> None:
        self.arrays, self.head = recording.arrays, head
        self.trial = recording.trials.iloc[_example_row(recording)]
        span = self.trial[["start_time", "stop_time"]].to_numpy(float)
        rows = slice(*index_at(recording.signals["gaze"].times, span))
        self.times = recording.signals["gaze"].times[rows] - span[0]
        self.gaze, self.hand = (recording.signals[name].values[rows] for name in ("gaze", "hand"))
        self.figure = Figure(figsize=(WIDTH, 8.5), dpi=90, layout="constrained")
        top, bottom = self.figure.subfigures(2, 1, squeeze=False, height_ratios=(1, 2)).flat
        self._pictures(top.subplots(1, 3))
        axes = bottom.subplots(4, 1, sharex=True, height_ratios=(1, 0.7, 1, 1.8))
        self._traces(axes, recording, span)
        self.cursors = [ax.axvline(0, color=COLOURS[1], linewidth=1.2) for ax in axes]

    def _pictures(self, axes: list[Axes]) -> None:
        views, priority = self.arrays["example_views"][0], self.arrays["example_priority"][0]
        self.eyes = [
            ax.imshow(view, cmap="gray", vmin=0, vmax=255) for ax, view in zip(axes, views, strict=False)
        ]
        self.priority = axes[2].imshow(priority, cmap="magma", vmin=0, vmax=1)
        self.foveae = [ax.plot(*self.head.centre, "+", color=COLOURS[4], markersize=14)[0] for ax in axes[:2]]
        self.hands = [ax.plot([], [], "o", color=COLOURS[2], markersize=8)[0] for ax in axes[:2]]
        self.fingers = [ax.plot([], [], "o", color=COLOURS[5], markersize=4)[0] for ax in axes[:2]]
        for ax, title in zip(axes, ("Left eye", "Right eye", "Priority map (FEF)"), strict=True):
            ax.set(xticks=[], yticks=[], autoscale_on=False)
            label(ax, title=title)

    def _traces(self, axes: list[Axes], recording: Recording, span: Floats) -> None:
        direction, vergence, hand, raster = axes
        for ax, values, names, unit in (
            (direction, (self.gaze - self.gaze[0])[:, :2], ("version", "elevation"), "Gaze (°)"),
            (vergence, self.gaze[:, 2:], ("vergence",), "Eyes (°)"),
            (hand, self.hand - self.hand[0], ("right", "ahead", "up"), "Hand (cm)"),
        ):
            ax.set_prop_cycle(color=[COLOURS[0], COLOURS[2], COLOURS[3]])
            legend(ax, ax.plot(self.times, values), names, loc="center left", bbox_to_anchor=(1, 0.5))
            label(ax, y=unit)
        shown = recording.units.iloc[:: len(recording.units) // MOST_UNITS + 1]
        populations = shown["population"].sort_values(kind="stable")
        for row, train in enumerate(map(recording.spikes, populations.index)):
            times = train[slice(*index_at(train, span))] - span[0]
            raster.plot(times, np.full(len(times), row), "|", color=INK, markersize=1.5, markeredgewidth=0.8)
        recorded, firsts = np.unique(populations, return_index=True)
        raster.set_yticks(firsts, recorded, va="bottom")
        raster.set_xlim(0, self.times[-1])
        label(raster, "Time from the trial's start (s)", "Units")
        for event, name in MARKED.items():
            if np.isfinite(time := self._when(event)):
                direction.text(
                    time, 1.03, name, transform=direction.get_xaxis_transform(), fontsize=8, ha="center"
                )
                for ax in axes:
                    ax.axvline(time, color=GREY, linewidth=0.6, zorder=0)
        for ax in axes:
            ax.spines[["top", "right"]].set_visible(False)

    def _when(self, event: str) -> float:
        return self.trial[f"{event}_time"] - self.trial["start_time"]

    def _latest(self, name: str, time: float) -> int:
        return int(np.searchsorted(self.arrays[f"example_{name}_times"], time + TIME_TOLERANCE)) - 1

    def _row(self, time: float) -> int:
        return int(np.abs(self.times - time).argmin())

    def show(self, time: float) -> list[Artist]:
        """Returns what it changed. The priority map stays as the last search left it."""
        view = self._latest("view", time)
        gaze = Gaze(*self.gaze[self._row(self.arrays["example_view_times"][view])])
        # The fingers are pixels of the view in which they were chosen.
        grasping = (
            "example_fingers" in self.arrays
            and time >= self._when("move_on")
            and view == self._latest("view", self._when("plan"))
        )
        for side, eye in enumerate((LEFT, RIGHT)):
            self.eyes[side].set_data(self.arrays["example_views"][view, side])
            self.hands[side].set_data(self.head.project(self.hand[self._row(time)], gaze, eye)[:, None])
            self.fingers[side].set_data(self.arrays["example_fingers"].T if grasping else ([], []))
        self.priority.set_data(self.arrays["example_priority"][self._latest("priority", time)])
        for cursor in self.cursors:
            cursor.set_xdata([time, time])
        return [*self.eyes, self.priority, *self.foveae, *self.fingers, *self.hands, *self.cursors]

    def frames(self) -> list[Image.Image]:
        """Only what moves is drawn again for each."""
        canvas, moving = FigureCanvasAgg(self.figure), self.show(0)
        for artist in moving:
            artist.set_visible(False)
        canvas.draw()
        still, frames = canvas.copy_from_bbox(self.figure.bbox), []
        for time in np.linspace(
            0, self.times[-1], min(MOST_FRAMES, round(self.times[-1] / FRAME_SECONDS) + 1)
        ):
            canvas.restore_region(still)
            for artist in self.show(time):
                artist.set_visible(True)
                self.figure.draw_artist(artist)
            frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
        return frames


def _example_row(recording: Recording) -> int:
    """With trials of their own, units repeat rows of the pool, and may all leave the example out."""
    rows = (
        np.asarray(recording.trials.get("pool_trial", recording.trials.index))
        == recording.arrays["example_trial"]
    )
    if not rows.any():
        raise InputError("No unit was recorded in the example trial.")
    return int(rows.argmax())
