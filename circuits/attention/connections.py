"""The maps of the attention loop, and the projections between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.axis_weights import AxisWeights, all_to_one, kernel, matrix, one_to_all, one_to_one
from visuomotor.circuits.blueprint import Projection

# How much each of a place's visuomovement cells follows vision rather than movement.
VISUAL_SHARES = np.linspace(1, 0, 6)


class Layout(NamedTuple):
    """The maps' size in places, which must be even, and the degrees between places.

    rivals: features × features, 1 for those that suppress each other. fovea: its column and row.
    compiled: False for maps that take the size of each image, and so would compile anew for each.
    """

    rows: int
    columns: int
    spacing: float
    rivals: NDArray[np.floating]
    fovea: tuple[float, float]
    compiled: bool = True

    def degrees(
        self, column: NDArray[np.floating], row: NDArray[np.floating]
    ) -> tuple[NDArray[np.floating], ...]:
        """Version and elevation. Rows count from the top, as in an image."""
        return self.spacing * (column - self.fovea[0]), self.spacing * (self.fovea[1] - row)


def gaussian(side: int, sd: float) -> NDArray[np.float64]:
    """With a peak of 1."""
    return np.exp(-0.5 * ((np.arange(side) - (side - 1) / 2) / sd) ** 2)


def projections(layout: Layout) -> list[Projection]:
    features, mixtures, sides = len(layout.rivals), len(VISUAL_SHARES), (layout.rows, layout.columns)
    one_map, each_feature, to_features = one_to_one(1), one_to_one(features), one_to_all(features)
    same_place, whole_map = [*map(one_to_one, sides)], (one_map, *map(all_to_one, sides))

    def blur(side: int, sd: float, step: int = 1) -> list[AxisWeights]:
        taps = gaussian(side, sd)
        return [
            kernel(f"Gaussian({side}, sd {sd:.3g}, sum 1)", size, taps / taps.sum(), step) for size in sides
        ]

    def from_pooling(description: str, taps: NDArray[np.float64], repeat: int) -> list[AxisWeights]:
        return [kernel(description, size // 2, taps, repeat=repeat) for size in sides]

    lateral, served = (one_map, *blur(9, 1.5)), from_pooling("one to two", np.ones(1), 2)
    neighbours = (each_feature, *from_pooling("3 neighbours", np.ones(3), 1))
    feedback = (each_feature, *from_pooling("Gaussian(3, sd 0.83, peak 1)", gaussian(3, 0.83), 2))
    rivals = (matrix("rivals", layout.rivals.T), *served)
    template = (each_feature, *(one_to_all(size // 2) for size in sides))
    searching = (all_to_one(features), *map(one_to_all, sides))
    mean = (matrix("mean", np.full((mixtures, 1), 1 / mixtures)), *same_place)
    version, elevation = layout.degrees(*(np.arange(side, dtype=float) for side in sides[::-1]))
    by_version = (one_map, all_to_one(layout.rows), matrix("version", version[:, None]))
    by_elevation = (one_map, matrix("elevation", elevation[:, None]), all_to_one(layout.columns))
    return [
        # Within HVA, and from the template
        Projection("pooling", "hva_input.r4", "hva_pooling.Q4", (each_feature, *blur(6, 5 / 3, step=2))),
        Projection("feedback", "hva_pooling.h", "hva_input.feedback", feedback, pool="max"),
        Projection("neighbours", "hva_pooling.h", "hva_pooling.nearby", neighbours, pool="max"),
        Projection("rivalry", "hva_pooling.nearby3", "hva_input.rivalry", rivals, order=1),
        Projection("seeking", "template.T", "hva_pooling.T", template),
        Projection("caution", "template.T", "fef_visual.max_T", searching, pool="max"),
        # Between HVA and the FEF
        Projection(
            "salience", "hva_pooling.h", "fef_visual.max_h", (all_to_one(features), *served), pool="max"
        ),
        Projection("amplification", "fef.zbar", "hva_input.zbar", (to_features, *same_place), order=1),
        Projection("suppression", "fef.Z", "hva_input.Z", (to_features, *same_place), order=2),
        # Within the FEF
        Projection("mean_z", "fef_visuomovement.z", "fef.zbar", mean),
        Projection("spread_v", "fef_visual.v", "fef.X", lateral),
        Projection("spread_d", "fef_delay.d", "fef.M", lateral),
        Projection("spread_z", "fef.zbar", "fef.Z", lateral, order=1),
        Projection("total_v", "fef_visual.v", "whole_map.sum_v", whole_map),
        Projection("total_d", "fef_delay.d", "whole_map.sum_d", whole_map),
        Projection("peak_zbar", "fef.zbar", "whole_map.max_zbar", whole_map, pool="max", order=1),
        Projection("peak_M", "fef.M", "whole_map.max_M", whole_map, pool="max", order=1),
        Projection("peak_Z", "fef.Z", "whole_map.max_Z", whole_map, pool="max", order=2),
        Projection("selection", "fef.U", "fef_visuomovement.U", (one_to_all(mixtures), *same_place), order=3),
        Projection("corollary", "fef_movement.m", "fef_visuomovement.m", (one_to_all(mixtures), *same_place)),
        # From the movement cells to the saccade
        Projection("peak_m", "fef_movement.m", "saccade.max_m", whole_map, pool="max"),
        Projection(
            "peak_place", "fef_movement.place_if_peak", "saccade.peak", whole_map, pool="max", order=1
        ),
        Projection("votes", "fef_movement.vote", "saccade.votes", whole_map, order=2),
        Projection("votes_across", "fef_movement.vote", "saccade.across", by_version, order=2),
        Projection("votes_up", "fef_movement.vote", "saccade.up", by_elevation, order=2),
    ]
