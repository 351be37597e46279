"""What a report is made of. Every string here is plain text: the page escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

# These are slow to import, and a run without a report does not need them.
if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image


@dataclass(frozen=True)
class Plot:
    """A figure, saved as `figures/NAME.png`. Make it with `Figure()`, since pyplot keeps global state."""

    name: str
    figure: "Figure"
    caption: str


@dataclass(frozen=True)
class Animation:
    """Pictures of one size, each shown for `frame_seconds` in a loop, and saved as `figures/NAME.webp`."""

    name: str
    frames: Sequence["Image"]
    frame_seconds: float
    caption: str


@dataclass(frozen=True)
class ReportTable:
    """A table without its index. The page colours the cells of a column named `verdict`."""

    frame: pd.DataFrame
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Listing:
    """Text whose layout matters, such as equations."""

    text: str
    caption: str = ""


Content = str | Plot | Animation | ReportTable | Listing


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, in order. A string is a paragraph."""

    title: str
    parts: list[Content] = field(default_factory=list)
