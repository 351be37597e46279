"""What ITC is shown: pure symbols, or HVA's responses to rendered objects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.working_memory.anatomy import SYMBOLS
from visuomotor.core.parameters import Parameters, param

MOST_VIEWS = 500


class Objects(Parameters):
    rendered: bool = param(
        False, "The combined model: symbols are objects that HVA recognises", source="setting"
    )
    views: int = param(40, "Views of each object; a trial shows one", range=(1, MOST_VIEWS), source="setting")
    exponent: float = param(
        8.0, "Sharpness of the competition between ITC cells", range=(1, 16), source="fitted"
    )
    semisaturation: float = param(
        0.15, "Response of HVA that drives an ITC cell half way", range=(0.01, 1), source="fitted"
    )

    def itc_rates(self, seed: int) -> NDArray[Any]:
        """Symbols × views × ITC cells."""
        if not self.rendered:
            return np.eye(len(SYMBOLS))[:, None]
        from visuomotor.circuits.attention.parameters import AttentionParameters
        from visuomotor.protocols.world.looking import hva_responses
        from visuomotor.protocols.world.repertoire import learned_built_in
        from visuomotor.protocols.world.scenes import Desk

        features = hva_responses(SYMBOLS, self.views, seed)
        templates = learned_built_in(SYMBOLS, Desk(), AttentionParameters().learning, seed).templates
        return self.read_out(features, templates)

    def read_out(self, features: NDArray[Any], templates: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Each ITC cell takes the strongest of its object's features, and the cells divide one another."""
        drive = (features[..., None, :].astype(float) * templates).max(axis=-1) ** self.exponent
        return drive / (drive.sum(axis=-1, keepdims=True) + self.semisaturation**self.exponent)
