"""Pictures of maps of activity."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from visuomotor.analysis.figures.style import WIDTH, panels


def map_frames(maps: NDArray[Any], layers: Sequence[str], moments: Sequence[str]) -> Figure:
    """Maps as layers × moments × rows × columns, all on one scale from 0 to 1."""
    height = min(2.5, (WIDTH - 1.2) / len(moments) * maps.shape[2] / maps.shape[3])
    figure, axes = panels(len(layers), len(moments), max(height, 1.0) + 0.3 / len(layers))
    for row, layer, frames in zip(axes, layers, maps, strict=True):
        for ax, frame in zip(row, frames, strict=True):
            image = ax.imshow(frame, vmin=0, vmax=1, cmap="magma")
            ax.set(xticks=[], yticks=[])
        row[0].set_ylabel(layer.replace(" ", "\n"), fontsize=9)
    for ax, moment in zip(axes[0], moments, strict=True):
        ax.set_title(moment, fontsize=10)
    figure.colorbar(image, ax=axes, shrink=0.7, pad=0.01, label="Activity")
    return figure
