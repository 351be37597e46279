"""Sessions, trials and calibration of saccadic adaptation."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.maps.model import SaccadeMap
from visuomotor.circuits.maps.parameters import REPORT
from visuomotor.core.errors import InputError
from visuomotor.core.parameters import param
from visuomotor.protocols.runner.experiment import Recorded
from visuomotor.protocols.runner.learning import learned
from visuomotor.protocols.runner.perturbation import PerturbableParameters
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import MOST_TRIALS
from visuomotor.protocols.runner.trial_tables import check_run_size, one_a_second
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.renderer import Gaze, Head
from visuomotor.protocols.world.sighting import retinal_error, sighted
from visuomotor.recordings.assembly import shifted
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

# Calibration targets along x and y, and their distances as shares of the screen's. With few distances the
# fit would be wrong between them, where the saccades back to the start lie.
LATTICE, DEPTHS = (17, 11), 1 / np.linspace(0.55, 1.45, 7)
# Seconds for which the map is shown a target. A trial has two such halves: out, and back.
HALF = 0.5


class AdaptationParameters(PerturbableParameters):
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


@learned
def calibration(circuit: SaccadeMap, head: Head, screen: float, compiled: bool) -> dict[str, NDArray[Any]]:
    """The state in which the map sends the eyes to lights all over it: on the screen, before and behind."""
    extent, start = np.minimum(circuit.parameters.extent[:2], 0.9 * head.centre), head.gaze_at((0, screen, 0))
    lattice = np.array(list(product(*(np.linspace(-1, 1, count) for count in LATTICE))))
    rays = head.ray(head.centre + lattice * extent, Gaze())
    places, saccades = [], []
    for light in np.concatenate([rays * screen * depth for depth in DEPTHS]):
        if (place := sighted(head, light, start)) is not None:
            places.append(place)
            saccades.append(np.subtract(head.gaze_at(light), start))
    times = np.arange(len(places)) * circuit.parameters.dt
    inputs, probes = {"vision_to_eye_input": Input(times, places)}, {"rates": Probe("vision_to_eye", times)}
    block = Block(len(places) * circuit.parameters.dt, inputs=inputs, probes=probes)
    return circuit.fitted(Simulator(circuit, compile=compiled).run(block).probes["rates"], saccades)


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
    epochs = {"SACCADE": Epoch.around("start", 0, HALF), "RETURN": Epoch.around("stop", -HALF, 0)}
    defaults = {"electrode.units": 0, "circuit.saccade-map.dt": HALF}
    quick = {"protocol.trials": 10, "protocol.adapted_positions": (0,), "protocol.test_elevations": (0,)}

    @property
    def head(self) -> Head:
        return Head(1024, 768, self.parameters.focal)

    def _on_screen(self, version: float, elevation: float = 0.0) -> Floats:
        line = Gaze(version, elevation).axes()[2]
        return line * self.parameters.screen / line[1]

    def _plan(self, displaced: float, adapted_position: float) -> pd.DataFrame:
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
        columns = [*self.conditions, "phase", "number", "test", "position", "amplitude", "elevation"]
        return pd.DataFrame([(displaced, adapted_position, *row) for row in rows], columns=columns)

    def simulated(self, rig: Rig) -> Sequence[SaccadeMap]:
        circuit = rig.circuit(SaccadeMap)
        if round(HALF / circuit.parameters.dt, 9) % 1:
            raise InputError(f"circuit.saccade-map.dt must divide the {HALF} s for which a target is shown.")
        circuit.focal = self.parameters.focal
        return [circuit]

    def run(self, rig: Rig) -> Recording:
        p, (circuit,) = self.parameters, self.simulated(rig)
        sessions, length = list(product(p.displaced, p.adapted_positions)), len(self._plan(0, 0))
        check_run_size(len(sessions) * length, "trials", MOST_TRIALS)
        trials = rig.marked(
            one_a_second(pd.concat([self._plan(*each) for each in sessions], ignore_index=True))
        )
        experiment, simulator = rig.experiment([circuit]), rig.simulator(circuit, stepped=True)
        experiment.check_size(len(trials))
        state, landed = calibration(circuit, self.head, p.screen, simulator.compiles), []
        data: Recorded = {}
        for number in range(len(sessions)):
            rows = shifted(trials.iloc[number * length :][:length], -number * length)
            block, rng = Block(length, rig.seed("map", number), state=state), rig.rng("noise", number)
            with experiment.start(simulator, block, rows) as (run, recorded):
                landed += [self._trial(run, trial, rng) for trial in rows.itertuples()]
            data |= recorded
        trials[["landed", "landed_elevation"]] = landed
        outcome = np.where(trials["landed"].isna(), "out of view", "saccade")
        return experiment.recording(trials.assign(outcome=outcome), data)

    def _trial(self, run: LiveRun, trial: Any, rng: np.random.Generator) -> Floats:
        """The saccade's rightward and upward part; NaN if its target is out of view."""
        p, head = self.parameters, self.head

        def saccade(gaze: Gaze, target: Floats | None, shown: Floats | None) -> Gaze | None:
            """Where the eyes land, if they see a target. They learn from the light that is `shown` then."""
            place = None if target is None else sighted(head, target, gaze)
            run["vision_to_eye_on"] = place is not None
            if place is None:
                run.advance(HALF)
                return None
            run["vision_to_eye_input"], run["eye"] = place, gaze.version
            run.advance(HALF)
            gaze = Gaze(
                *(gaze + run["vision_to_eye_answer"] + [*rng.normal(0, p.motor_noise, 2), 0]).tolist()
            )
            if shown is not None and (left := sighted(head, shown, gaze)) is not None:
                run["vision_to_eye_error"] = retinal_error(head, left)
            return gaze

        start, adapts = self._on_screen(trial.position), trial.phase == "adaptation"
        target = self._on_screen(trial.position + trial.amplitude, trial.elevation)
        fixation = head.gaze_at(start)
        gaze = saccade(
            fixation, target, self._on_screen(trial.position + trial.displaced) if adapts else None
        )
        saccade(gaze or fixation, start if gaze and adapts and p.returns else None, start)
        return np.subtract(gaze, fixation)[:2] if gaze else np.full(2, np.nan)
