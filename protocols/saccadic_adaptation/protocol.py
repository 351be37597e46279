"""Sessions, trials and calibration of saccadic adaptation."""

from collections.abc import Generator, Iterator, Sequence
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from threadpoolctl import threadpool_limits

from visuomotor.analysis.report.sections import Section
from visuomotor.circuits.blueprint import Arrays
from visuomotor.circuits.maps import REPORT, SaccadeMap
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.scripts import run_script
from visuomotor.protocols.runner.trial_protocol import MOST_TRIALS
from visuomotor.protocols.runner.trial_tables import check_run_size, one_a_second
from visuomotor.protocols.saccadic_adaptation.findings import FINDINGS, summary
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.renderer import Gaze, Head
from visuomotor.protocols.world.sighting import retinal_error, sighted
from visuomotor.recordings.recording import Recording

# Calibration targets along x and y, and their distances as shares of the screen's. With few distances the
# fit would be wrong between them, where the saccades back to the start lie.
LATTICE, DEPTHS = (17, 11), 1 / np.linspace(0.55, 1.45, 7)
RIDGE = 1e-8


class AdaptationParameters(SeededParameters):
    amplitude: float = param(11.89, "Of the adapted saccade", unit="deg", range=(1, 40), source=REPORT)
    displaced: tuple[float, ...] = param(
        (7.96, 15.73), "Where the target steps to, a session each", unit="deg", range=(0, 40), source=REPORT
    )
    adapted_positions: tuple[float, ...] = param(
        (-10, 0, 10), "Versions from which the saccade starts, a session each", unit="deg", range=(-20, 20)
    )
    trials: int = param(100, "Adaptation trials in a session", range=(1, 10_000), source=REPORT)
    returns: bool = param(True, "Learn from the saccade back to the start too", source=REPORT)
    test_amplitudes: tuple[float, ...] = param(
        tuple(np.arange(2, 26.5, 1).tolist()), "Tested before and after", unit="deg", range=(-40, 40)
    )
    test_elevations: tuple[float, ...] = param(
        (-8, 0, 8), "Upward parts with which each of those is tested", unit="deg", range=(-30, 30)
    )
    test_positions: tuple[float, ...] = param(
        (-10, -5, 0, 5, 10),
        "Versions from which the adapted saccade is tested",
        unit="deg",
        range=(-20, 20),
        source=REPORT,
    )
    motor_noise: float = param(0.0, "Scatter (sd) of the landing point", unit="deg", range=(0, 5))
    screen: float = param(72.0, "Distance of the screen", unit="cm", range=(20, 1000), source=REPORT)
    focal: float = param(750.0, "Focal length of the eyes", unit="px", range=(100, 5000), source="fitted")

    @model_validator(mode="after")
    def _has_sessions(self) -> Self:
        for name in ("displaced", "adapted_positions"):
            values = getattr(self, name)
            if not values or len(set(values)) < len(values):
                raise ValueError(f"`{name}` must be one or more different values")
        return self


class SaccadicAdaptation(Protocol):
    """A target steps while the eyes move to it, and the saccade's size adapts.

    Each session starts from a calibrated map. Saccades of other sizes, and from other eye positions, are
    tested before and after with learning switched off. Angles are versions: positive is to the right.
    """

    name = "saccadic-adaptation"
    citation = "EYESHOTS report 2011, tasks 4.2 and 5.3."
    circuits = (SaccadeMap,)
    Parameters = AdaptationParameters
    conditions = ("displaced", "adapted_position")
    has_electrode = False
    quick = {"protocol.trials": 10, "protocol.adapted_positions": (0,), "protocol.test_elevations": (0,)}

    @property
    def head(self) -> Head:
        return Head(1024, 768, self.parameters.focal)

    def _on_screen(self, version: float, elevation: float = 0.0) -> Floats:
        line = Gaze(version, elevation).axes()[2]
        return line * self.parameters.screen / line[1]

    def _plan(self, adapted_position: float) -> pd.DataFrame:
        p = self.parameters
        tests = [
            *(
                ("amplitude", adapted_position, *each)
                for each in product(p.test_amplitudes, p.test_elevations)
            ),
            *(("position", position, p.amplitude, 0.0) for position in p.test_positions),
        ]
        phases = {
            "before": tests,
            "adaptation": [("none", adapted_position, p.amplitude, 0.0)] * p.trials,
            "after": tests,
        }
        rows = [(phase, number, *row) for phase, each in phases.items() for number, row in enumerate(each, 1)]
        return pd.DataFrame(rows, columns=["phase", "number", "test", "position", "amplitude", "elevation"])

    def run(self, rig: Rig) -> Recording:
        p = self.parameters
        sessions = list(product(p.displaced, p.adapted_positions))
        length = len(self._plan(0))
        check_run_size(len(sessions) * length, "trials", MOST_TRIALS)
        circuit, tables = rig.circuit(SaccadeMap), []
        lights = self._lights(circuit)

        def script(arrays: Arrays) -> Iterator[None]:
            weights = yield from self._calibration(arrays, lights, circuit.pools)
            for number, session in enumerate(sessions):
                arrays["weights.w"][:], arrays["vision_to_eye_error"][:] = weights, 0
                tables.append((yield from self._session(arrays, *session, rig.rng("noise", number))))

        run_script(rig.simulator(circuit, stepped=True), script, len(lights) + 2 * len(sessions) * length)
        return Recording(one_a_second(pd.concat(tables, ignore_index=True)))

    def _lights(self, circuit: SaccadeMap) -> Floats:
        """Targets all over the map, on the screen and before and behind it."""
        head, extent = self.head, np.array(circuit.parameters.extent[:2])
        lattice = np.array(list(product(*(np.linspace(-1, 1, count) for count in LATTICE))))
        rays = head.ray(head.centre + lattice * np.minimum(extent, 0.9 * head.centre), Gaze())
        return np.concatenate([rays * self.parameters.screen * depth for depth in DEPTHS])

    def _calibration(self, arrays: Arrays, lights: Floats, pools: int) -> Generator[None, None, Floats]:
        """Weights that send the eyes to these lights, by least squares on the cells' rates."""
        head, answers, saccades = self.head, [], []
        start = head.gaze_at(self._on_screen(0))
        for light in lights:
            if (place := sighted(head, light, start)) is not None:
                arrays["vision_to_eye"][:] = place
                yield
                answers.append(arrays["basis.rate"].reshape(pools, -1).sum(axis=0))
                saccades.append(np.subtract(head.gaze_at(light), start))
        rates = np.array(answers)
        # With more threads, the order of sums and so the last digits would depend on the machine.
        with threadpool_limits(1):
            gram = rates.T @ rates
            weights = np.linalg.solve(gram + RIDGE * gram.mean() * np.eye(len(gram)), rates.T @ saccades)
        return np.tile(weights.ravel(), pools)

    def _session(
        self, arrays: Arrays, displaced: float, position: float, rng: np.random.Generator
    ) -> Generator[None, None, pd.DataFrame]:
        p, head, plan = self.parameters, self.head, self._plan(position)
        landed = np.full((len(plan), 2), np.nan)

        def saccade(gaze: Gaze, target: Floats, shown: Floats | None) -> Generator[None, None, Gaze | None]:
            """Where the eyes land, if they see the target. They learn from the light that is `shown` then."""
            if (place := sighted(head, target, gaze)) is None:
                return None
            arrays["vision_to_eye"][:], arrays["eye"][...] = place, gaze.version
            yield
            gaze = Gaze(*(gaze + arrays["readout.answer"] + [*rng.normal(0, p.motor_noise, 2), 0]))
            if shown is not None and (left := sighted(head, shown, gaze)) is not None:
                arrays["vision_to_eye_error"][:] = retinal_error(head, left)
            return gaze

        for row, trial in enumerate(plan.to_dict("records")):
            start = self._on_screen(trial["position"])
            target = self._on_screen(trial["position"] + trial["amplitude"], trial["elevation"])
            shown = self._on_screen(position + displaced) if trial["phase"] == "adaptation" else None
            fixation = head.gaze_at(start)
            if gaze := (yield from saccade(fixation, target, shown)):
                landed[row] = np.subtract(gaze, fixation)[:2]
                if shown is not None and p.returns:
                    yield from saccade(gaze, start, start)
        plan.insert(0, "displaced", displaced)
        plan.insert(1, "adapted_position", position)
        outcome = np.where(np.isnan(landed[:, 0]), "out of view", "saccade")
        return plan.assign(landed=landed[:, 0], landed_elevation=landed[:, 1], outcome=outcome)

    def findings(self) -> Sequence[Finding]:
        return FINDINGS

    def measures(self, recording: Recording) -> dict[str, float]:
        return summary(recording)

    def sections(self, recording: Recording) -> list[Section]:
        from visuomotor.protocols.saccadic_adaptation.figures import sections

        return sections(recording)
