"""Where each object is, as the gaze that would fixate it, kept across fixations by a Kalman filter."""

import numpy as np

from visuomotor.circuits.body.parameters import Triple
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.world.body import Floats


class Uncertainty(Parameters):
    """Standard deviations of version, elevation and vergence."""

    peripheral: Triple = param((0.5, 0.5, 0.2), "Of a place seen from afar", unit="deg", range=(0.001, 90))
    foveal: Triple = param((0.2, 0.2, 0.05), "Of a place that is fixated", unit="deg", range=(0.001, 90))
    drift: Triple = param((0.1, 0.1, 0.02), "Of a place's change in one second", unit="deg", range=(0, 90))


class Memory:
    def __init__(self, drift: Triple) -> None:
        self.drift = np.square(drift)
        self.places: dict[str, Floats] = {}
        self._last: dict[str, tuple[float, Floats]] = {}

    def update(self, name: str, time: float, measured: Floats, sd: Triple) -> None:
        noise = np.square(sd)
        if name not in self.places:
            self.places[name], self._last[name] = measured, (time, noise)
            return
        then, variance = self._last[name]
        variance = variance + self.drift * (time - then)
        gain = variance / (variance + noise)
        self.places[name] = self.places[name] + gain * (measured - self.places[name])
        self._last[name] = time, (1 - gain) * variance
