"""The desk as the experimenter knows it: it gives the agent images, and judges what the agent did."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import ndimage

from visuomotor.circuits.body.parameters import Limb
from visuomotor.circuits.vergence.fovea import foveal_energies
from visuomotor.circuits.vision.v1 import Floats32
from visuomotor.protocols.look_and_reach.agent import Episode, Senses
from visuomotor.protocols.look_and_reach.timeline import EVENTS, PERIOD
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.depth_scenes import foveal_views
from visuomotor.protocols.world.renderer import Gaze, Surface, Texture
from visuomotor.protocols.world.scenes import Desk, Scene
from visuomotor.protocols.world.sighting import sighted

GROUND = 0.5
# A target whose grey varies by less than this has no texture.
BLANK = 0.005


def beyond_outline(surface: Surface, points: Floats) -> Floats:
    """Cm from the object's outline, seen from above: negative inside, and a little too large far outside."""
    solid = np.pad(surface.texture.alpha > 0.5, 1)
    signed = ndimage.distance_transform_edt(~solid) - ndimage.distance_transform_edt(solid)
    sides = np.array([surface.down, surface.across])
    shares = (np.atleast_2d(points) - surface.centre) @ sides.T / np.square(sides).sum(axis=1)
    at = (shares + 0.5) * surface.texture.alpha.shape + 0.5
    within = at.clip(0, np.array(solid.shape) - 1)
    texels = ndimage.map_coordinates(signed, within.T, order=1) + np.linalg.norm(at - within, axis=1)
    return texels * np.linalg.norm(surface.across) / surface.texture.alpha.shape[1]


class World:
    """Each object once, at a random place on a new desk. `contrast` scales all that the eyes get."""

    def __init__(
        self, desk: Desk, pictures: Mapping[str, Texture], contrast: float, rng: np.random.Generator
    ) -> None:
        self.scene, self.contrast = Scene(desk, rng), contrast
        self.head = self.scene.head
        pixels = self.scene.pixels_near(rng.permutation(len(desk.places))[: len(pictures)])
        self.objects = {
            name: self.scene.laid(pictures[name], pixel) for name, pixel in zip(pictures, pixels, strict=True)
        }

    def senses(self) -> Senses:
        surfaces = [self.scene.top, *self.objects.values()]

        def faded(images: Floats32) -> Floats32:
            return np.asarray(GROUND + self.contrast * (images - GROUND), np.float32)

        return Senses(
            lambda gaze: faded(self.head.render(surfaces, gaze)),
            lambda gaze: foveal_energies(faded(foveal_views(self.head, surfaces, gaze))),
        )

    def touched(self, hand: Floats, tolerance: float) -> str:
        """The object whose outline holds the hand, within `tolerance` cm of its height; else "none"."""
        for name, surface in self.objects.items():
            if beyond_outline(surface, hand)[0] <= 0 and abs(hand[2] - surface.centre[2]) <= tolerance:
                return name
        return "none"

    def judged(self, episode: Episode, target: str, arm: Limb, tolerance: float) -> dict[str, Any]:
        """The trial's columns: each stage's error, in cm unless named, and where it first went wrong."""
        head, surface, gazes = self.head, self.objects[target], episode.paths["gaze"]
        centre, nowhere, start = surface.centre, np.full(3, np.nan), Gaze(*gazes[0])

        def at_its_height(pixels: Floats, gaze: Gaze) -> Floats:
            rays = head.ray(pixels, gaze)
            return rays * centre[2] / rays[..., 2:]

        hand = episode.paths["hand"][-1] if "move_on" in episode.events else nowhere
        landed, verged = episode.landed.get(target), episode.verged.get(target)
        found = at_its_height(episode.found[target], start) if target in episode.found else nowhere
        fingers = beyond_outline(surface, at_its_height(*episode.fingers)) if episode.fingers else nowhere
        last_look = np.subtract(gazes[-1], head.gaze_at(hand)) if "hand_look" in episode.events else nowhere
        columns = {
            **{f"{event}_time": round(episode.events.get(event, np.nan) * PERIOD, 9) for event in EVENTS},
            "stop_time": round(len(gazes) * PERIOD, 9),
            **{f"target_{axis}": value for axis, value in zip("xyz", centre, strict=True)},
            **{f"hand_{axis}": value for axis, value in zip("xyz", hand, strict=True)},
            "in_view_at_cue": sighted(head, centre, Gaze(*gazes[episode.events.get("cue", 0)])) is not None,
            "search_error": np.linalg.norm(found - centre),
            "saccade_error": np.linalg.norm(at_its_height(head.centre, landed) - centre)
            if landed
            else np.nan,
            "vergence_error": abs(head.fixation_point(verged)[2] - centre[2]) if verged else np.nan,
            "reach_error": np.linalg.norm(hand - centre),
            "finger_error": np.abs(fingers).mean(),
            "hand_look_error_deg": np.linalg.norm(last_look),
            "touched": self.touched(hand, tolerance) if "move_on" in episode.events else "none",
        }
        stage, outcome = self._verdict(episode, target, columns, arm, tolerance)
        return columns | {"reached": columns["touched"] == target, "failed_stage": stage, "outcome": outcome}

    def _verdict(
        self, episode: Episode, target: str, columns: Mapping[str, Any], arm: Limb, tolerance: float
    ) -> tuple[str, ...]:
        surface = self.objects[target]
        if columns["touched"] == target:
            return ("none", "success") if episode.fingers else ("grasp", "no grasp")
        radius = np.linalg.norm(surface.across) / 2
        if not columns["search_error"] <= 1.5 * radius:
            if sighted(self.head, surface.centre, Gaze(*episode.paths["gaze"][0])) is None:
                return "search", "out of view"
            light, alpha = surface.texture.planes
            if self.contrast * np.std(light + (1 - alpha) * GROUND) < BLANK:
                return "search", "no texture"
            return "search", "wrong object" if target in episode.found else "not found"
        if columns["saccade_error"] > radius:
            return "saccade", "missed"
        if episode.gave_up:
            return episode.gave_up
        if not arm.reaches(surface.centre):
            return "reach", "out of reach"
        return ("vergence", "wrong depth") if columns["vergence_error"] > tolerance else ("reach", "missed")
