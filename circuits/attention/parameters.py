"""The parameters of the attention loop. One set serves every protocol."""

from typing import Self

from pydantic import model_validator

from visuomotor.circuits.attention.features import Learning
from visuomotor.core.parameters import SeededParameters, param

LAB = "Beuth 2019"
MOST_PLACES_A_SIDE = 100


class AttentionParameters(SeededParameters):
    dt: float = param(0.001, "Time step", unit="s", range=(0.0001, 0.002), source="setting")
    tau: float = param(
        0.01, "Time constant of all but the movement cells", unit="s", range=(0.004, 1), source=LAB
    )
    extent: float = param(
        24.0,
        "How far the maps reach from the fovea, where no image sizes them",
        unit="deg",
        range=(1, 90),
        source="setting",
    )
    spacing: float = param(
        1.2, "Distance between their places", unit="deg", range=(0.1, 10), source="setting"
    )
    feature_maps: int = param(1, "Their features, which are all rivals", range=(1, 20), source="setting")
    learning: Learning = Learning()
    match_threshold: float = param(
        0.73, "Share of a feature's typical match at which its drive starts", range=(0, 0.99), source="fitted"
    )

    input_peak: float = param(1.066, "Scale of HVA's input layer", range=(0, 5), source=LAB)
    semisaturation: float = param(0.4, "Drive that gives it half its peak", range=(0.01, 10), source=LAB)
    spatial_gain: float = param(4.0, "Amplification by the FEF", range=(0, 50), source=LAB)
    feature_suppression: float = param(8.0, "Suppression by rival features", range=(0, 100), source="fitted")
    spatial_suppression: float = param(
        16.0, "Suppression away from the FEF's peak", range=(0, 200), source="fitted"
    )
    pooling_peak: float = param(1.35, "Scale of HVA's pooling layer", range=(0, 5), source="fitted")
    template_gain: float = param(1.75, "Amplification by the template", range=(0, 50), source=LAB)

    visual_gain: float = param(1.7, "Weight from HVA to FEF visual cells", range=(0, 10), source="fitted")
    template_caution: float = param(
        0.7, "Fall of that weight under a template", range=(0, 10), source="fitted"
    )
    visual_threshold: float = param(0.4, "Threshold of the visual cells", range=(0, 2), source="fitted")
    selection_gain: float = param(
        1.4, "Weight from visual to visuomovement cells", range=(0, 10), source="fitted"
    )
    crowding: float = param(0.0015, "Division of it by all visual cells", range=(0, 1), source="fitted")
    competition: float = param(2.0, "Inhibition away from the FEF's peak", range=(0, 20), source="fitted")
    delay_gain: float = param(1.2, "Weight from delay to visuomovement cells", range=(0, 10), source="fitted")
    delay_inhibition: float = param(0.02, "Inhibition among all delay cells", range=(0, 1), source="fitted")
    delay_threshold: float = param(0.15, "Threshold of the delay cells", range=(0, 2), source="fitted")
    fovea_radius: float = param(8.0, "Radius, in places, without delay cells", range=(0, 100))

    tau_movement: float = param(
        0.065, "Time constant of the movement cells", unit="s", range=(0.004, 1), source=LAB
    )
    movement_gain: float = param(
        1.3, "Weight from visuomovement to movement cells", range=(0, 10), source=LAB
    )
    movement_inhibition: float = param(0.3, "Inhibition by the most active place", range=(0, 10), source=LAB)
    fixation_inhibition: float = param(3.0, "Inhibition by fixation", range=(0, 50), source=LAB)
    saccade_threshold: float = param(
        0.8, "Movement activity that starts a saccade", range=(0.05, 10), source=LAB
    )

    @property
    def side(self) -> int:
        """Places along a side of the maps. Each pooling cell serves two."""
        return 2 * round(self.extent / self.spacing)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if not 4 <= self.side <= MOST_PLACES_A_SIDE:
            raise ValueError(
                f"`extent` and `spacing` give {self.side} places a side, not 4 to {MOST_PLACES_A_SIDE}"
            )
        return self
