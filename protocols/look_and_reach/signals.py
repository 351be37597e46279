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
from visuomotor.protocols.world.movements import Movement, Movements, reach_command, saccade_burst
from visuomotor.protocols.world.renderer import Head

# The difference from the ground's grey that drives a retinal afferent fully.
FULL_CONTRAST = 0.4


def _arm_signals(episode: Episode, limb: Limb) -> dict[str, Floats]:
    hand, monkey, reaches = episode.paths["hand"], Body(), []
    if "move_on" in episode.events:
        start, stop, planned = (episode.events[event] * PERIOD for event in ("move_on", "move_off", "plan"))
        reaches = [Movement(start, stop, hand[-1], planned)]
    vector, command = reach_command(Movements(), hand[0], reaches, np.arange(len(hand)) * PERIOD)
    # V6A's cells are tuned to the reaches of a macaque, so these are scaled to its arm.
    metres = vector / 100 * (monkey.upper_arm + monkey.forearm) / (limb.upper_arm + limb.forearm)
    signals = {"movement": metres[:, :2], "movement_up": metres[:, 2], "command": command}
    return signals | {"joints": episode.paths["joints"]}


def _in_fields(head: Head, maps: Floats32) -> Floats:
    right, down = (pixel_of(np.indices(maps.shape[1:])[::-1].reshape(2, -1)).T - head.centre).T / head.focal
    return strongest_in_fields(maps.reshape(len(maps), -1), *np.degrees(np.arctan([right, -down])))


def afferent_signals(episode: Episode, head: Head, limb: Limb) -> dict[str, Floats]:
    """For each port, a row every PERIOD."""
    # The agent looks down on a desk, so elevation counts from where its eyes start.
    gaze, movements = episode.paths["gaze"] - (0, episode.paths["gaze"][0, 1], 0), Movements()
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
    eyes = {"gaze": gaze[:, ::2], "gaze_elevation": gaze[:, 1], "fixating": fixating, "saccade_burst": burst}
    eyes |= {"saccade_goal": goal[:, ::2], "saccade_goal_elevation": goal[:, 1]}
    return _arm_signals(episode, limb) | eyes | {"retina": retina, "attention": attention}
