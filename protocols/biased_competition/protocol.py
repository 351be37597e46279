"""Conditions and stimuli of the pair experiment."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.block import Block, Input, Output
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.core.parameters import param
from visuomotor.protocols.biased_competition.findings import ATTENTION, BARS, SIGNAL
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.from_rest import Trial, run_from_rest
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import (
    Performed,
    PlannedProtocol,
    TrialParameters,
    shuffled_conditions,
)
from visuomotor.protocols.world.looking import loop_for, steady
from visuomotor.protocols.world.objects import built_in, drawn
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.repertoire import feature_count, learned_built_in
from visuomotor.protocols.world.scenes import SCREEN_GREY, Screen
from visuomotor.recordings.epochs import Epoch

# The image is this many pixels around the recorded cells' receptive field, which is this far from the fovea.
SIDE = 72
ECCENTRICITY = 72
HEAD = Head(SIDE, SIDE)
FOVEA = ((SIDE / 2 - ECCENTRICITY) / PLACE, SIDE / 2 / PLACE)
LIGHTS = (*BARS, "spot")


class PairParameters(TrialParameters):
    separation: float = param(
        16.0, "Distance between the bars, one above the other", unit="px", range=(8, 40)
    )
    contrasts: tuple[float, ...] = param((1.0,), "Contrasts of the bars", range=(0, 1))
    cue: float = param(0.1, "Duration of the spot that cues a place", unit="s", range=(0.01, 2))
    delay: float = param(0.15, "From the end of the cue to the bars", unit="s", range=(0, 5))
    duration: float = param(0.3, "Duration of the bars", unit="s", range=(0.15, 5))


class BiasedCompetition(PlannedProtocol):
    """A vertical bar, a horizontal bar or both lie in one HVA receptive field, and either can be attended.

    The eyes stay still. Attention is drawn to a bar's place by a spot that flashes there beforehand, or to
    its feature by the template. Each bar is one cell's preferred stimulus and the other cell's poor one.
    """

    name = "biased-competition"
    citation = "Reynolds, Chelazzi and Desimone 1999, J Neurosci 19:1736."
    circuits = (AttentionLoop,)
    Parameters = PairParameters
    conditions = ("stimulus", "attention")
    epochs = {"RESPONSE": Epoch("stimulus_on", "stop", 0.1)}
    defaults = {
        "electrode.populations": SIGNAL,
        "electrode.units": 3,
        "electrode.signals": SIGNAL,
        "circuit.attention.learning.features": 3,
        "circuit.attention.learning.patch": 3,
    }
    quick = {"protocol.repeats": 2, "protocol.duration": 0.15, "circuit.attention.learning.runs": 1}

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.parameters
        levels = {"stimulus": (*BARS, "pair"), "attention": list(ATTENTION), "contrast": p.contrasts}
        trials = shuffled_conditions(levels, repeats, rng)
        return trials.assign(stimulus_on_time=p.cue + p.delay, stop_time=p.cue + p.delay + p.duration)

    def simulated(self, rig: Rig) -> list[AttentionLoop]:
        loop = rig.circuit(AttentionLoop)
        return [loop_for(loop, HEAD, feature_count(built_in(LIGHTS), loop.parameters.learning), FOVEA)]

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        p, loop = self.parameters, rig.circuit(AttentionLoop)
        repertoire = learned_built_in(LIGHTS, None, loop.parameters.learning, loop.seed)
        loop = loop_for(loop, HEAD, repertoire.features.rivals, FOVEA)
        places = dict(zip(BARS, [(0, -p.separation / 2), (0, p.separation / 2)], strict=True))

        @threadpool_limits.wrap(limits=1)
        def drive(*lights: tuple[str, str], contrast: float = 1) -> Floats32:
            """For lights by name, each at one bar's place."""
            pair = Screen.seen([(drawn(light), places[bar]) for light, bar in lights], SIDE)
            left, right = SCREEN_GREY + contrast * (pair - SCREEN_GREY)
            return repertoire.features.drive(left, right, loop.parameters.match_threshold).ravel()

        cues = {bar: drive(("spot", bar)) for bar in BARS}
        shown = {bar: [(bar, bar)] for bar in BARS} | {"pair": [(bar, bar) for bar in BARS]}
        stimuli = {(name, each): drive(*shown[name], contrast=each) for name in shown for each in p.contrasts}

        def plan(trial: Trial) -> tuple[Block, Callable[[Output], None]]:
            by, attended = ATTENTION[trial["attention"]]
            bars = stimuli[trial["stimulus"], trial["contrast"]]
            cue = cues[attended] if by == "place" else 0 * bars
            inputs = {
                "features": Input([0, p.cue, trial["stimulus_on_time"]], [cue, 0 * cue, bars]),
                "hold": steady(by == "place"),
                "fixation": steady(1),
            }
            if by == "feature":
                inputs["template"] = steady(repertoire.template(attended))
            return Block(trial["stop_time"], inputs=inputs), lambda output: None

        return Performed(trials, run_from_rest(rig, experiment, rig.simulator(loop), trials, plan)[0])
