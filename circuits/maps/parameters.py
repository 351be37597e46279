"""The layout and the learning of the sensorimotor maps."""

from typing import Literal

from visuomotor.core.parameters import SeededParameters, param

REPORT = "EYESHOTS 2011"


class MapParameters(SeededParameters):
    dt: float = param(
        0.01, "Time in which a map answers once", unit="s", range=(0.001, 0.5), source="setting"
    )


class SaccadeMapParameters(MapParameters):
    spacing: Literal["uniform", "logarithmic"] = param("uniform", "Of the cells' centres", source=REPORT)
    centres: tuple[int, int, int] = param(
        (11, 7, 7), "Along x, y and disparity", range=(3, 21), source=REPORT
    )
    extent: tuple[float, float, float] = param(
        (500, 200, 100), "Outermost centres, either way", unit="px", range=(10, 5000), source=REPORT
    )
    radii: tuple[float, float, float] = param(
        (520, 270, 160), "With uniform spacing", unit="px", range=(10, 5000), source=REPORT
    )
    largest_radii: tuple[float, float, float] = param(
        (510, 320, 160), "With logarithmic spacing", unit="px", range=(10, 5000), source=REPORT
    )
    radius_sds: float = param(3.11, "Standard deviations in a radius", range=(1, 10), source="fitted")
    growth: float = param(
        1.4, "Ratio of neighbouring gaps in logarithmic spacing", range=(1, 3), source="fitted"
    )
    widening: float = param(
        0.5, "Power of the gap by which the radii then grow", range=(0, 1), source="fitted"
    )
    learning_rate: float = param(0.001, "Of the delta rule", range=(0, 0.05), source=REPORT)
    gain_fields: Literal["linear", "gaussian", "none"] = param(
        "linear", "Eye-position gain: a left and a right pool, seven tuned pools, or none", source=REPORT
    )
    linear_reach: float = param(20.0, "Version that silences a linear pool", unit="deg", range=(5, 200))
    gaussian_sd: float = param(8.0, "Width of a tuned pool, and their spacing", unit="deg", range=(2, 50))


class BodyMapsParameters(MapParameters):
    centres: int = param(7, "Cells along each coordinate of a map", range=(2, 15), source=REPORT)
    width: float = param(1.2, "A cell's sd, in gaps between centres", range=(0.3, 5), source="fitted")
    learning_rate: float = param(
        0.7, "Share of an error that one lesson removes", range=(0, 1.9), source="fitted"
    )
    margin: float = param(1.25, "Span of the centres over that of the body", range=(0.5, 3), source="fitted")
