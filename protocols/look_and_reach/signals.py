"""An episode as the signals that V6A's ports take."""

import numpy as np

from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import pixel_of
from visuomotor.circuits.body.parameters import Limb
from visuomotor.circuits.v6a.afferents import VISUAL_FIELD, strongest_in_fields
from visuomotor.circuits.vision.v1 import Floats32, block_mean
from visuomotor.protocols.look_and_reach.agent import Episode
from visuomotor.protocols.look_and_reach.seeing import contrast
from visuomotor.protocols.look_and_reach.timeline import PERIOD
from visuomotor.protocols.world.body import Body, Floats
from visuomotor.protocols.world.movements import Movements, Reach, move_arm, saccade_burst
from visuomotor.protocols.world.renderer import Head

# The difference from the ground's grey that drives a retinal afferent fully.
FULL_CONTRAST = 0.4


def _arm_signals(episode: Episode, limb: Limb) -> dict[str, Floats]:
    hand, monkey, reaches = episode.paths["hand"], Body(), []
    if "move_on" in episode.events:
        start, stop, planned = (episode.events[event] * PERIOD for event in ("move_on", "move_off", "plan"))
        reaches = [Reach(start, stop, hand[-1], planned)]
    # Only the command is taken from this script. Its arm is one that no path can leave.
    anywhere = Body(shoulder=limb.shoulder, upper_arm=100, forearm=100).model_copy(update={"button": hand[0]})
    signals = move_arm(Movements(), anywhere, reaches, np.arange(len(hand)) * PERIOD)
    # V6A's cells are tuned to the reaches of a macaque, so these are scaled to its arm.
    signals["movement"] *= (monkey.upper_arm + monkey.forearm) / (limb.upper_arm + limb.forearm)
    return signals | {"joints": episode.paths["joints"]}


def _in_fields(head: Head, maps: Floats32) -> Floats:
    right, down = (pixel_of(np.indices(maps.shape[1:])[::-1].reshape(2, -1)).T - head.centre).T / head.focal
    return strongest_in_fields(maps.reshape(len(maps), -1), *np.degrees(np.arctan([right, -down])))


def afferent_signals(episode: Episode, head: Head, limb: Limb) -> dict[str, Floats]:
    """For each port, a row every PERIOD."""
    gaze, movements = episode.paths["gaze"][:, [0, 2]], Movements()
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
    eyes = {"gaze": gaze, "fixating": fixating, "saccade_goal": goal, "saccade_burst": burst}
    return _arm_signals(episode, limb) | eyes | {"retina": retina, "attention": attention}
