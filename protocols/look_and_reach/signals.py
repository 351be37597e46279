"""An episode as the signals that V6A's ports take."""

import numpy as np

from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import pixel_of
from visuomotor.circuits.v6a.afferents import VISUAL_FIELD, strongest_in_fields
from visuomotor.circuits.vision.v1 import Map, block_mean
from visuomotor.protocols.look_and_reach.agent import PERIOD, Episode
from visuomotor.protocols.look_and_reach.seeing import contrast
from visuomotor.protocols.world.body import Body, Floats
from visuomotor.protocols.world.movements import Movements, Reach, move_arm, saccade_burst
from visuomotor.protocols.world.renderer import Head

# The difference from the ground's grey that drives a retinal afferent fully.
FULL_CONTRAST = 0.4


def reaches_of(episode: Episode, body: Body) -> list[Reach]:
    if episode.joints is None:
        return []
    start, stop, planned = (episode.events[event] * PERIOD for event in ("move_on", "move_off", "plan"))
    return [Reach(start, stop, body.hand(episode.joints), planned)]


def _in_fields(head: Head, maps: Map) -> Floats:
    right, down = (pixel_of(np.indices(maps.shape[1:])[::-1].reshape(2, -1)).T - head.centre).T / head.focal
    return strongest_in_fields(maps.reshape(len(maps), -1), *np.degrees(np.arctan([right, -down])))


def afferent_signals(episode: Episode, head: Head, body: Body) -> dict[str, Floats]:
    """For each port, a row every PERIOD."""
    gaze, movements = np.array(episode.gaze)[:, [0, 2]], Movements()
    rows = np.arange(len(gaze))
    goal, burst, fixating = gaze.copy(), np.zeros(len(rows)), np.ones(len(rows))
    for start, stop in episode.saccades:
        own = saccade_burst(rows.astype(float), start, stop)
        goal[own > burst], burst, fixating[start:stop] = gaze[stop], np.maximum(burst, own), 0
    contrasts = np.array([block_mean(contrast(images), PLACE) for images in episode.views.values()])
    seen = (rows - round(movements.visual_latency / PERIOD)).clip(min=0)
    retina = _in_fields(head, (contrasts / FULL_CONTRAST).clip(0, 1))
    retina = retina[np.searchsorted(list(episode.views), seen, side="right") - 1] * fixating[seen, None]
    attention = np.zeros((len(rows), VISUAL_FIELD.size))
    for start, maps in episode.priority.items():
        attention[start : start + len(maps)] = _in_fields(head, maps)
    arm = move_arm(movements, body, reaches_of(episode, body), rows * PERIOD)
    # V6A's cells are tuned to the reaches of a macaque, so these are scaled to its arm.
    monkey = Body()
    arm["movement"] *= (monkey.upper_arm + monkey.forearm) / (body.upper_arm + body.forearm)
    eyes = {"gaze": gaze, "fixating": fixating, "saccade_goal": goal, "saccade_burst": burst}
    return arm | eyes | {"retina": retina, "attention": attention}
