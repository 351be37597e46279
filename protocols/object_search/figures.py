"""The search's report: a scene and its saccade, the maps over time, and the outcomes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from visuomotor.analysis.conditions import TREATMENT
from visuomotor.analysis.figures.maps import map_frames
from visuomotor.analysis.figures.style import COLOURS, band, label, legend, panels, plain, signed_image
from visuomotor.analysis.overview import overview
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.circuits.vision.disparity import disparity_map
from visuomotor.protocols.object_search.findings import LAYERS, MAP_PERIOD
from visuomotor.protocols.object_search.measures import latencies
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.trial_tables import outcome_counts
from visuomotor.protocols.world.scenes import OBJECT_SIZE
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

SACCADE = "#ffd21f"


def _draw_saccades(ax: Axes, trials: pd.DataFrame, centre: np.ndarray) -> None:
    for trial in trials.dropna(subset="saccade_x").itertuples():
        aim = (trial.saccade_x, trial.saccade_y)
        ax.annotate("", aim, tuple(centre), arrowprops={"arrowstyle": "-|>", "color": SACCADE, "lw": 2})
        box = {"facecolor": SACCADE, "edgecolor": "none", "pad": 1.5}
        ax.annotate(plain(trial.target, 25), aim, (8, 8), textcoords="offset points", fontsize=9, bbox=box)


def _scene(images: np.ndarray, trials: pd.DataFrame, scale: float) -> Figure:
    """`scale`: pixels of the user's image to one of the model's."""
    stereo, size = len(images) == 2, scale * np.array(images.shape[:0:-1])
    figure, (axes,) = panels(1, 3, 2.9) if stereo else panels(1, 1, 6, 8)
    for ax, image, title in zip(axes, images, ("Left eye", "Right eye") if stereo else ("",), strict=False):
        ax.imshow(image, cmap="gray", vmin=0, vmax=255, extent=(-0.5, size[0] - 0.5, size[1] - 0.5, -0.5))
        _draw_saccades(ax, trials, (size - 1) / 2)
        label(ax, "Pixels", title=title)
    if stereo:
        across = disparity_map(images[0] / 255, images[1] / 255)[0]
        limit = max(1, np.percentile(np.abs(across), 98))
        figure.colorbar(signed_image(axes[2], across, limit), shrink=0.7)
        label(axes[2], "Pixels", title="Disparity from V1 (pixels; red is near)")
    return figure


def _time_courses(activity: np.ndarray) -> Figure:
    figure, (axes,) = panels(1, len(LAYERS), 2.8, sharey=True)
    for ax, layer, courses in zip(axes, LAYERS, activity.transpose(1, 2, 0, 3), strict=True):
        lines = []
        for course, colour in zip(courses, COLOURS, strict=False):
            table = pd.DataFrame(course).dropna(axis=1, thresh=(len(course) + 1) // 2)
            lines.append(band(ax, table.columns * MAP_PERIOD, table.mean(), table.std(ddof=0), colour))
        label(ax, "Time from the scene's onset (s)", "Activity" if ax is axes[0] else "", layer)
    legend(figure, lines, ["target", "strongest distractor"], loc="outside upper right", ncols=2)
    return figure


def _outcomes(recording: Recording) -> pd.DataFrame:
    trials = recording.trials.assign(latency=latencies(recording))
    by = [name for name in ("target", "distractors", TREATMENT) if name in trials]
    means = ["latency", "error"] if "error" in trials else ["latency", "saccade_x", "saccade_y"]
    names = {
        "latency": "mean latency (s)",
        "error": "mean error (px)",
        "saccade_x": "x (px)",
        "saccade_y": "y (px)",
    }
    return (
        outcome_counts(trials, by).join(trials.groupby(by)[means].mean().rename(columns=names)).reset_index()
    )


def sections(recording: Recording, protocol: Protocol) -> list[Section]:
    scale = protocol.parameters.object_size / OBJECT_SIZE
    arrays, trials = recording.arrays, recording.trials
    on_desk, first = "activity" in arrays, trials.iloc[0]
    shown = trials.iloc[:1] if on_desk else trials.drop_duplicates(["target", "outcome"])
    caption = f"The first trial, a search for {first['target']}: {first['outcome']}."
    moments = [f"{1000 * time:.0f} ms" for time in arrays["example_times"]]
    search = Section(
        "The search",
        [
            Plot(
                "scene",
                _scene(arrays["example_images"], shown, scale),
                f"{caption if on_desk else 'Your image.'} Arrows are saccades.",
            ),
            Plot(
                "maps",
                map_frames(arrays["example_maps"], list(LAYERS), moments),
                f"{caption} HVA shows the most active pooling cell at each place.",
            ),
            ReportTable(_outcomes(recording), "Searches by their outcome"),
        ],
    )
    if on_desk:
        caption = (
            "The most active cell on each object: mean and sd over trials, while half or more are running."
        )
        search.parts.append(Plot("time-courses", _time_courses(arrays["activity"]), caption))
    windows = [Epoch.around("start", 0, float((trials["stop_time"] - trials["start_time"]).min()))]
    return [
        search,
        *overview(recording, "SELECTION", "place" if on_desk else None, alignments=windows, examples=1),
    ]
