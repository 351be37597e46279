"""The grasp task: which images are shown, with which intentions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from visuomotor.circuits.block import Block
from visuomotor.circuits.saam.anatomy import TEMPLATE_SETS
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.saam.grasping import grasp
from visuomotor.circuits.saam.parameters import THESIS
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.parameters import param
from visuomotor.protocols.grasp import measured
from visuomotor.protocols.grasp.record import Trial, recording_of, trial_of
from visuomotor.protocols.grasp.silhouettes import View, drawn_view, read_view, scaled_shape
from visuomotor.protocols.grasp.stimuli import FIELD, OBJECTS, RANDOM, THESIS_STIMULI, draw
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.perturbation import PerturbableParameters
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_tables import check_run_size
from visuomotor.protocols.world.images import read_image
from visuomotor.recordings.recording import Recording

if TYPE_CHECKING:
    from visuomotor.protocols.runner.trial_comparison import TrialComparison

MOST_TRIALS = 2000


class GraspParameters(PerturbableParameters):
    image: Path | None = param(
        None,
        "A silhouette, or a photograph of objects on a plain ground, in place of stimuli",
        source="setting",
    )
    scale: float = param(
        1.0,
        "Model pixels to a pixel of the image; the hand opens to 190",
        range=(0.005, 50),
        source="setting",
    )
    stimuli: tuple[str, ...] = param(
        (), f"Objects by name, A+B for two, or {RANDOM}; empty for all of the thesis", source=THESIS
    )
    templates: Literal["none", "shapes", "tools"] = param(
        "none", "Grip templates that classify the grasp; an intention brings its own set", source=THESIS
    )
    intentions: tuple[Literal["none", "small", "large", "circular", "hammer", "pliers"], ...] = param(
        ("none",),
        "Intended grips, a condition each: small, large, circular; or hammer, pliers",
        source=THESIS,
    )
    repeats: int = param(1, "Trials a condition", range=(1, MOST_TRIALS), source="setting")
    signals: tuple[Literal["thumb", "index", "middle", "ring", "little"], ...] = param(
        (), "Fields recorded neuron by neuron; their totals and the energy always are", source="setting"
    )
    signal_rate: float = param(
        500.0, "Sampling rate of signals", unit="Hz", range=(1, 1000), source="setting"
    )

    @property
    def template_set(self) -> str:
        intended = set(self.intentions) - {"none"}
        for name in TEMPLATE_SETS if self.templates == "none" else [self.templates]:
            if intended <= TEMPLATE_SETS[name].templates.keys():
                return name
        raise ValueError("the templates are either shapes (small, large, circular) or tools (hammer, pliers)")

    @model_validator(mode="after")
    def _can_be_shown(self) -> Self:
        if not self.intentions:
            raise ValueError("give at least one of the intentions, or 'none'")
        if self.image and self.stimuli:
            raise ValueError("give an image or stimuli, not both")
        for stimulus in self.stimuli:
            if stimulus.count("+") > 1:
                raise ValueError(f"'{stimulus}' has more than two objects")
            for name in set(stimulus.split("+")) - {*OBJECTS, RANDOM}:
                raise ValueError(str(unknown("object", name, [*OBJECTS, RANDOM])).rstrip("."))
        _ = self.template_set
        return self


class Grasping(Protocol):
    """A hand chooses where to put its five fingers on an object in an image.

    The image appears at the start of a trial, and the finger fields settle on one object and one grasp of it.
    The time that they take is the reaction time. Positions are in the image's pixels, from its top left.
    """

    name = "grasp"
    citation = "Böhme 2011, Studies 1 to 3."
    circuits = (SAAM,)
    Parameters = GraspParameters
    conditions = ("stimulus", "intention")
    defaults = {"electrode.units": 0}
    quick = {"protocol.stimuli": ["trapezium-0", RANDOM], "protocol.signals": ["thumb"]}
    quick |= {"protocol.scale": 0.25, "circuit.saam.hand_size": 0.25}

    def stimuli(self) -> list[str]:
        p = self.parameters
        return [p.image.name] if p.image else list(dict.fromkeys(p.stimuli or THESIS_STIMULI))

    def simulated(self, rig: Rig, given: View | None = None) -> list[SAAM]:
        """The fields hold the largest image. `given` spares reading the user's file again."""
        p, saam = self.parameters, rig.circuit(SAAM)
        if not isinstance(saam, SAAM):
            raise InputError(f"grasp runs SAAM or a subclass of it, not '{saam.name}'.")
        for name in set(p.signals) & set(rig.electrode.parameters.signals):
            raise InputError(f"protocol.signals and electrode.signals both name '{name}'. Keep one of them.")
        if given:
            return [saam.on_images(given.silhouette.shape, p.template_set)]
        side = FIELD * max(len(each.split("+")) for each in self.stimuli())
        shape = read_image(p.image).alpha.shape if p.image else (side, side)
        return [saam.on_images(scaled_shape(shape, p.scale), p.template_set)]

    def run(self, rig: Rig) -> Recording:
        p = self.parameters
        conditions = list(product(self.stimuli(), dict.fromkeys(p.intentions)))
        check_run_size(len(conditions) * p.repeats, "trials", MOST_TRIALS)
        given = read_view(p.image, p.scale) if p.image else None
        (saam,) = self.simulated(rig, given)
        simulator, experiment, longest = rig.simulator(saam), rig.experiment([saam]), saam.parameters.t_max
        plan = [(shown, wanted, repeat) for shown, wanted in conditions for repeat in range(p.repeats)]
        table = pd.DataFrame(plan, columns=[*self.conditions, "repeat"])
        table = rig.marked(table.assign(trial=table.index, start_time=0.0, stop_time=longest))
        experiment.check_size(longest * len(table))
        times = np.arange(np.ceil(longest * p.signal_rate)) / p.signal_rate

        def perform(row: int) -> Trial:
            stimulus, intention, repeat = plan[row]
            view = given or drawn_view(draw(stimulus, rig.rng("stimulus", stimulus, repeat)), p.scale)
            block = experiment.prepared(saam, Block(longest), table.loc[[row]])
            seed = rig.seed("noise", "image" if given else stimulus, repeat)
            sample_times = times if p.signals else ()
            found = grasp(
                view.silhouette,
                simulator,
                seed=seed,
                intention=intention,
                block=block,
                sample_times=sample_times,
            )
            data = experiment.recorded(saam, block, table.loc[[row]], found.output)
            return trial_of(found, view, saam, data.get(row), times, p.signals)

        trials = rig.map(perform, range(len(table)), simulator)
        recording = recording_of(experiment, table, trials, saam.template_names, p.signal_rate)
        if given and given.picture is not None:
            return replace(recording, arrays=recording.arrays | {"picture": given.picture})
        return recording

    def findings(self) -> Sequence[Finding]:
        """Those of Study 1 need no run of their own where this one shows its stimuli."""
        from visuomotor.protocols.grasp.study_shapes import SHAPES

        p, shipped = self.parameters, super().findings()
        if p.image or p.stimuli or p.template_set != "none":
            return () if p.image else shipped
        return [replace(each, runs=({},)) if each.runs == SHAPES else each for each in shipped]

    def measures(self, recording: Recording) -> dict[str, float]:
        trials = recording.trials
        return {name: float(trials[name].mean()) for name in ("settled", "sound", "reaction_s")}

    def read_trials(self, path: Path) -> Recording:
        return measured.read_fingers(path)

    def misfit(self, rig: Rig, data: Recording) -> float:
        """The mean distance of a measured finger from its field's maximum, in the image's pixels."""
        return measured.mean_distance(self.run(rig), data)

    def compare_trials(self, models: Mapping[str, Recording], data: Recording) -> "TrialComparison":
        from visuomotor.protocols.grasp.comparison import comparison

        return comparison(models, data)
