"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

WIDTH = 11.0
INK, GREY = "#1c2127", "#8a939c"
# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a6a00", "#5d3a9b")


def plain(text: object, limit: int = 70) -> str:
    """Text from a user's file, kept short, and safe from being read as a formula."""
    short = " ".join(str(text).split())
    return (short if len(short) <= limit else short[: limit - 1] + "…").replace("$", r"\$")


def colours(n: int, *, ordered: bool = False) -> list[Any]:
    if ordered or n > len(COLOURS):
        return list(colormaps["viridis"](np.linspace(0, 0.9, n)))
    return list(COLOURS[:n])


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.0, width: float = WIDTH, **options: Any
) -> tuple[Figure, NDArray[Any]]:
    """A figure, and its axes as rows × columns. `height` is that of a row, in inches."""
    figure = Figure(figsize=(width, rows * height), layout=options.pop("layout", "constrained"))
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=9, length=3)
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes


def wrapped_panels(n: int, per_row: int, height: float = 3.0, **options: Any) -> tuple[Figure, list[Axes]]:
    """`n` panels in as many rows as they need."""
    columns = min(n, per_row)
    figure, axes = panels(-(-n // columns), columns, height, min(WIDTH, 1.5 + 4.5 * columns), **options)
    for spare in axes.flat[n:]:
        spare.remove()
    return figure, list(axes.flat[:n])


def label(ax: Axes, x: object = "", y: object = "", title: object = "") -> None:
    ax.set_xlabel(plain(x))
    ax.set_ylabel(plain(y))
    # Without `y`, matplotlib searches for a free place, which is slow.
    ax.set_title(plain(title), fontsize=10, loc="left", y=1.0)


def legend(owner: Axes | Figure, handles: Sequence[Any], names: Sequence[object], **options: Any) -> None:
    """A legend in an axes, or to the right of a figure. More than 16 entries would hide the data."""
    if len(handles) <= 16:
        place: dict[str, Any] = {"loc": "outside right upper"} if isinstance(owner, Figure) else {}
        texts = [plain(name, 40) for name in names]
        owner.legend(handles, texts, frameon=False, fontsize=8.5, **(place | options))


def band(ax: Axes, x: ArrayLike, mean: ArrayLike, error: ArrayLike, colour: Any, **options: Any) -> Any:
    """A line with a shaded error. Returns the line, for a legend."""
    low, high = np.subtract(mean, error), np.add(mean, error)
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    return ax.plot(x, mean, color=colour, linewidth=1.6, **options)[0]


def signed_image(ax: Axes, values: ArrayLike, limit: float, **options: Any) -> AxesImage:
    """Red above 0 and blue below, both at their deepest from `limit` on."""
    return ax.imshow(values, "RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest", **options)


def time_axis(ax: Axes, event: str, y: object = "", title: object = "") -> None:
    ax.margins(x=0)
    limits = ax.get_xlim()
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_xlim(limits)
    label(ax, f"Time from {event} (s)", y, title)
