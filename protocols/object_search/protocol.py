"""Trials, scenes and outcomes of the search for a named object."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import AttentionLoop, pixel_of
from visuomotor.circuits.block import Block, Output, Probe
from visuomotor.circuits.vision.v1 import Floats32, check_image_size
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.parameters import param
from visuomotor.protocols.object_search.findings import FINDINGS, LAYERS, MAP_PERIOD
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.from_rest import Trial, run_from_rest
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import (
    Performed,
    PlannedProtocol,
    TrialParameters,
    shuffled_conditions,
)
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.images import read_image, resized
from visuomotor.protocols.world.looking import TIME_LIMIT, loop_for, steady
from visuomotor.protocols.world.objects import PATTERNS, blend, built_in
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.repertoire import Repertoire, feature_count, learned_built_in
from visuomotor.protocols.world.scenes import OBJECT_SIZE, Desk, Scene
from visuomotor.recordings.epochs import Epoch

EXAMPLE_FRAMES = 6


class SearchParameters(TrialParameters):
    repeats: int = param(25, "Searches for each target", range=(1, 10_000), source="EYESHOTS 2011")
    objects: tuple[str, ...] = param(PATTERNS[:4], "Built-in objects that HVA learns", source="setting")
    learned: Path | None = param(None, "A file from 'visuomotor learn', in their place", source="setting")
    targets: tuple[str, ...] = param((), "Objects sought; empty for each in turn", source="setting")
    image: Path | None = param(None, "A picture for both eyes, in place of the desk", source="setting")
    object_size: float = param(
        OBJECT_SIZE,
        "Longer side of the objects in that picture",
        unit="px",
        range=(10, 10_000),
        source="setting",
    )
    desk: Desk = Desk()
    distractors: tuple[int, ...] = param(
        (), "Numbers of distractors; empty for every other object once", range=(0, 1000), source="setting"
    )
    similarity: float = param(0.0, "Share of the target blended into each distractor", range=(0, 1))
    absent: bool = param(False, "Leave the target off the desk", source="setting")
    template: bool = param(True, "Tell HVA what to seek; false is a control", source="setting")
    time_limit: float = param(TIME_LIMIT, "Time allowed for a saccade", unit="s", range=(0.05, 5))
    tolerance: float = param(16.0, "Largest error of a correct saccade", unit="px", range=(1, 100))

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.image and (self.distractors or self.similarity or self.absent):
            raise ValueError(
                "`distractors`, `similarity` and `absent` lay out the desk, so they cannot go with an image"
            )
        if not self.image and self.object_size != OBJECT_SIZE:
            raise ValueError("`object_size` describes an image, and none is given")
        if self.perturbation.epoch == "PRESACCADIC":
            raise ValueError("PRESACCADIC cannot be perturbed, because the saccade's time is not known ahead")
        return self


class Search(NamedTuple):
    """columns: for the trial table. activity: layers × (target, distractors) × times. example: arrays."""

    columns: dict[str, float]
    activity: Floats32
    example: dict[str, NDArray[Any]]


class ObjectSearch(PlannedProtocol):
    """The eyes find a named object among others on a desk, or in your own image.

    HVA first learns the objects from sequences of views. Each trial then shows a new stereo scene, with the
    target's template in HVA, and ends when the FEF starts a saccade or the time is up.
    """

    name = "object-search"
    citation = "EYESHOTS report 2011, task 3.2; Beuth, Wiltschut and Hamker 2010."
    circuits = (AttentionLoop,)
    Parameters = SearchParameters
    conditions = ("target",)
    epochs = {
        "VISUAL": Epoch.around("start", 0.02, 0.08),
        "SELECTION": Epoch.around("start", 0.08, 0.16),
        "PRESACCADIC": Epoch.around("saccade_on", -0.05, 0),
    }
    quick = {
        "protocol.repeats": 2,
        "protocol.objects": PATTERNS[:2],
        "protocol.desk.width": 128,
        "protocol.desk.height": 80,
        "circuit.attention.learning.runs": 2,
        "circuit.attention.learning.features": 2,
    }

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.parameters
        names = list(Repertoire.load(p.learned).pictures if p.learned else built_in(p.objects))
        for target in p.targets:
            if target not in names:
                raise unknown("object", target, names)
        scenes = shuffled_conditions({"target": p.targets or names}, repeats, rng).assign(
            stop_time=p.time_limit
        )
        if p.image:
            return scenes
        counts = shuffled_conditions({"distractors": p.distractors or [len(names) - 1]}, 1, rng)
        most = counts["distractors"].max()
        if most and len(names) < 2:
            raise InputError("Distractors need a second learned object.")
        p.desk.check_room(most + 1)
        places = rng.permutation(np.resize(rng.permutation(len(p.desk.places)), len(scenes)))
        # Each scene is shown with every number of distractors, so that set sizes can be compared within it.
        trials = scenes.assign(scene=scenes.index, place=places).merge(counts, how="cross")
        return trials.sample(frac=1, random_state=rng)

    def simulated(self, rig: Rig) -> list[AttentionLoop]:
        p, loop = self.parameters, rig.circuit(AttentionLoop)
        if p.learned:
            return [loop_for(loop, self._head, Repertoire.load(p.learned).features.rivals)]
        return [loop_for(loop, self._head, feature_count(built_in(p.objects), loop.parameters.learning))]

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        p, loop = self.parameters, rig.circuit(AttentionLoop)
        if p.learned:
            repertoire = Repertoire.load(p.learned)
        else:
            repertoire = learned_built_in(p.objects, p.desk, loop.parameters.learning, loop.seed)
        loop = loop_for(loop, self._head, repertoire.features.rivals)
        drive_of = partial(repertoire.features.drive, threshold=loop.parameters.match_threshold)
        given = drive_of(self._picture, self._picture) if p.image else None
        times = np.arange(0, p.time_limit - loop.parameters.dt, MAP_PERIOD)
        probes = {name: Probe(output, times) for name, output in LAYERS.items()}
        first = trials.iloc[0].to_dict()

        def plan(trial: Trial) -> tuple[Block, Callable[[Output], Search]]:
            if p.image:
                images, pixels = self._picture[None], np.full((1, 2), np.nan)
            else:
                images, pixels = self._on_desk(repertoire, trial, rig.rng("scene", trial["scene"]))
            inputs = {
                "features": steady(drive_of(*images) if given is None else given),
                "template": steady(repertoire.template(trial["target"]) & p.template),
            }
            block = Block(trial["stop_time"], inputs=inputs, probes=probes, until="saccade_on")
            return block, partial(self._search, loop, pixels, len(times), images if trial == first else None)

        data, searches = run_from_rest(rig, experiment, rig.simulator(loop), trials, plan)
        trials = self._scored(trials.join(pd.DataFrame([each.columns for each in searches])))
        activity = {} if p.image else {"activity": np.array([each.activity for each in searches])}
        return Performed(trials, data, searches[0].example | activity)

    @property
    def _head(self) -> Head:
        return Head(*self._picture.shape[::-1]) if self.parameters.image else self.parameters.desk.head

    @cached_property
    def _picture(self) -> Floats32:
        """The user's image, scaled so that its objects have the size at which they were learned."""
        p = self.parameters
        picture, scale = read_image(p.image).over(0.5), OBJECT_SIZE / p.object_size
        try:
            check_image_size(round(picture.shape[0] * scale), round(picture.shape[1] * scale), OBJECT_SIZE)
        except InputError as error:
            scaled = f", once scaled by {scale:.3g} for protocol.object_size" if scale != 1 else ""
            raise InputError(f"{p.image}{scaled}: {error}") from None
        return resized(picture, scale)

    def _on_desk(
        self, repertoire: Repertoire, trial: Trial, rng: np.random.Generator
    ) -> tuple[Floats32, Floats]:
        """The stereo pair, and the pixels of the target (NaN if absent) and then of the distractors."""
        p, scene = self.parameters, Scene(self.parameters.desk, rng)
        target = repertoire.pictures[trial["target"]]
        others = [picture for picture in repertoire.pictures.values() if picture is not target]
        order = np.resize(rng.permutation(len(others)), trial["distractors"])
        pictures = [target, *(blend(others[each], target, p.similarity) for each in order)]
        free = rng.permutation(np.delete(np.arange(len(p.desk.places)), trial["place"]))
        pixels = scene.pixels_near([trial["place"], *free])[: len(pictures)]
        laid = [scene.laid(picture, pixel) for picture, pixel in zip(pictures, pixels, strict=True)]
        if p.absent:
            laid, pixels[0] = laid[1:], np.nan
        return scene.seen(laid), pixels

    def _search(
        self, loop: AttentionLoop, pixels: Floats, samples: int, images: Floats32 | None, output: Output
    ) -> Search:
        saccade = loop.saccade(output)
        names = ("target_x", "target_y", "saccade_on_time", "saccade_x", "saccade_y")
        columns = dict(zip(names, (*pixels[0], *(saccade or [np.nan] * 3)), strict=True))
        for axis in ("version", "elevation"):
            columns[f"saccade_{axis}"] = float(output.outputs[f"saccade_{axis}"][0]) if saccade else np.nan
        reached = int(np.ceil(round(saccade.time / MAP_PERIOD, 6))) if saccade else samples
        maps = np.array([output.probes[name][:reached] for name in LAYERS])
        activity = np.full((len(LAYERS), 2, samples), np.nan, np.float32)
        _, rows, wide = loop.shape("fef_visual")
        y, x = pixel_of(np.divmod(np.arange(rows * wide), wide))
        near = np.hypot(x - pixels[:, :1], y - pixels[:, 1:]) <= OBJECT_SIZE / 2 + PLACE
        for which, cells in enumerate((near[0], near[1:].any(axis=0))):
            if cells.any():
                activity[:, which, : maps.shape[1]] = maps[..., cells].max(axis=-1)
        if images is None:
            return Search(columns, activity, {})
        # Early frames lie closer together, since that is when the competition is settled.
        count = maps.shape[1]
        frames = np.unique(np.geomspace(min(2, count), count, EXAMPLE_FRAMES).round().astype(int) - 1)
        example = {
            "example_images": (255 * images.clip(0, 1)).round().astype(np.uint8),
            "example_maps": maps[:, frames].reshape(len(LAYERS), -1, rows, wide),
            "example_times": frames * MAP_PERIOD,
        }
        return Search(columns, activity, example)

    def _scored(self, trials: pd.DataFrame) -> pd.DataFrame:
        p, moved = self.parameters, trials["saccade_on_time"].notna()
        trials = trials.assign(stop_time=trials["saccade_on_time"].fillna(trials["stop_time"]))
        if p.image:
            aim = (trials[["saccade_x", "saccade_y"]] + 0.5) * p.object_size / OBJECT_SIZE - 0.5
            trials = trials.drop(columns=["target_x", "target_y"]).assign(**aim)
            return trials.assign(outcome=np.where(moved, "saccade", "no saccade"))
        error = np.hypot(trials["saccade_x"] - trials["target_x"], trials["saccade_y"] - trials["target_y"])
        hit = error <= p.tolerance
        outcome = np.select([hit, moved], ["on target", "elsewhere"], "no saccade")
        return trials.assign(error=error, outcome=outcome, correct=~moved if p.absent else hit)

    def findings(self) -> Sequence[Finding]:
        return () if self.parameters.image else FINDINGS
