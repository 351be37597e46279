"""Lesions, changes of dopamine and blocked plasticity. Trials count from 0 in each network."""

from visuomotor.core.parameters import param
from visuomotor.protocols.runner.perturbation import Perturbation, Treatment


class Lesion(Perturbation):
    """A perturbation that silences unless it is told otherwise."""

    gain: float = param(0.0, "Factor on their output: 0 silences", range=(0, 100), source="setting")


class DopamineChange(Treatment):
    level: float = param(
        1.0, "Factor on all dopamine: under 1 for Parkinson's disease", range=(0, 10), source="setting"
    )
    clamped: bool = param(False, "Hold dopamine at its baseline times that factor", source="setting")


class PlasticityBlock(Treatment):
    blocked: bool = param(False, "Hold all weights still, and recruit no loop", source="setting")
