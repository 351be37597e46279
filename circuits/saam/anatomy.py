"""The hand's weight maps and the grasp templates. The thesis only draws them, so their sizes are ours."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.saam.parameters import SAAMParameters

FINGERS = ("thumb", "index", "middle", "ring", "little")
PAIRS = ((0, 1), (0, 2), (0, 3), (0, 4), *pairwise(range(1, 5)))


class Reach(NamedTuple):
    """Where a pair's second finger can be, in pixels from the first, in a right hand with the thumb below.

    It prefers (`right`, `up`), and gets `sideways` to either side, down to `lowest` and up to `highest`.
    """

    right: float
    sideways: float
    up: float
    lowest: float
    highest: float

    def fitted_to(self, p: SAAMParameters) -> "Reach":
        sized = Reach(*(p.hand_size * length for length in self))
        return sized._replace(right=-sized.right) if p.hand == "left" else sized

    def strain(self, right: Any, up: Any) -> Any:
        """ρ²: 0 at the preferred offset and 1 on the outline."""
        room = np.where(up > self.up, self.highest - self.up, self.up - self.lowest)
        return ((right - self.right) / self.sideways) ** 2 + ((up - self.up) / room) ** 2

    def weights(self, right: Any, up: Any, sigma: float, floor: float) -> NDArray[np.float64]:
        """Eq. 5.17."""
        strain = self.strain(right, up)
        return np.where(strain <= 1, (np.exp(-strain / (2 * sigma**2)) + floor) / (1 + floor), 0)


ANATOMY = (
    Reach(-25, 25, 125, 15, 215),
    Reach(10, 25, 135, 15, 225),
    Reach(45, 25, 125, 15, 215),
    Reach(80, 25, 100, 10, 190),
    Reach(35, 20, 5, -40, 60),
    Reach(35, 20, -5, -45, 40),
    Reach(35, 20, -15, -75, 35),
)


def _template(heights: tuple[float, ...], with_thumb: float, between_fingers: float) -> tuple[Reach, ...]:
    """From the four fingers' heights above the thumb, and the vertical play of each kind of pair."""
    places = np.column_stack([(0, -25, 10, 45, 80), (0, *heights)])
    reaches = []
    for first, second in PAIRS:
        right, up = places[second] - places[first]
        play = between_fingers if first else with_thumb
        reaches.append(Reach(right, 25, up, up - play, up + play))
    return tuple(reaches)


class TemplateSet(NamedTuple):
    """Templates that compete. An intended one starts at `intended`, and the others at one less that."""

    templates: Mapping[str, tuple[Reach, ...]]
    intended: float


TEMPLATE_SETS = {
    "none": TemplateSet({}, 0.5),
    "shapes": TemplateSet(
        {
            "small": _template((60, 60, 60, 60), 60, 20),
            "large": _template((160, 160, 160, 160), 90, 20),
            "circular": _template((110, 140, 135, 85), 70, 45),
        },
        0.7,
    ),
    "tools": TemplateSet(
        {"hammer": _template((40, 40, 40, 40), 40, 20), "pliers": _template((115, 122, 128, 134), 80, 20)},
        0.6,
    ),
}


class PairMaps(NamedTuple):
    """`weights[k, row, column]` joins two neurons when the second lies at `corner` + (row, column) from the
    first. Floats32 0 is the anatomy, and the templates follow.
    """

    first: int
    second: int
    corner: NDArray[np.intp]
    weights: NDArray[np.float64]


def pair_maps(p: SAAMParameters, templates: str) -> list[PairMaps]:
    maps = []
    for pair, *reaches in zip(PAIRS, ANATOMY, *TEMPLATE_SETS[templates].templates.values(), strict=True):
        own, *grips = reaches = [reach.fitted_to(p) for reach in reaches]
        corners = np.array(
            [(-each.highest, each.right - each.sideways) for each in reaches]
            + [(-each.lowest, each.right + each.sideways) for each in reaches]
        )
        (top, left), (bottom, right) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        down, across = np.ogrid[top : bottom + 1, left : right + 1]
        weights = [own.weights(across, -down, p.map_sigma, p.map_floor)]
        weights += [grip.weights(across, -down, p.template_sigma, 0) for grip in grips]
        maps.append(PairMaps(pair[0], pair[1], np.array([top, left], dtype=np.intp), np.array(weights)))
    return maps


def overstretched(p: SAAMParameters, places: NDArray[Any]) -> list[tuple[str, str]]:
    """The pairs of fingers, at these (row, column), that lie outside their anatomical map."""
    pairs = []
    for (first, second), reach in zip(PAIRS, ANATOMY, strict=True):
        down, right = places[second] - places[first]
        if reach.fitted_to(p).strain(right, -down) > 1:
            pairs.append((FINGERS[first], FINGERS[second]))
    return pairs
