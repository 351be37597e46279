"""The attention loop at work on images: one search, and HVA's responses to views of objects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from visuomotor.circuits.attention.connections import Layout
from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import AttentionLoop, Saccade, pixel_of
from visuomotor.circuits.attention.parameters import AttentionParameters
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.vision.v1 import Floats32, stereo_pair
from visuomotor.core.seeds import generator
from visuomotor.protocols.world.objects import SYMBOLS
from visuomotor.protocols.world.renderer import Head
from visuomotor.protocols.world.repertoire import JITTER, Repertoire, learned_built_in
from visuomotor.protocols.world.scenes import OBJECT_SIZE, SPACING, Desk, Scene

TIME_LIMIT = 0.6


def loop_for(
    loop: AttentionLoop,
    head: Head,
    rivals: Floats32 | int,
    fovea: tuple[float, float] | None = None,
    compiled: bool = False,
) -> AttentionLoop:
    """The loop with maps for this head's images. A place spans the degrees that it does at their centre.

    rivals: those of the learned features. Their number serves to place an electrode before they are learned.
    fovea: its column and row in places, if it is not the images' centre.
    """
    rows, columns = (side // PLACE + side // PLACE % 2 for side in (head.height, head.width))
    x, y = fovea or (head.centre - pixel_of(0)) / PLACE
    among = 1 - np.eye(rivals) if isinstance(rivals, int) else rivals
    return loop.over(Layout(rows, columns, float(np.degrees(PLACE / head.focal)), among, (x, y), compiled))


def steady(value: ArrayLike) -> Input:
    return Input([0.0], np.reshape(value, (1, -1)))


def search_block(
    loop: AttentionLoop,
    repertoire: Repertoire,
    left: ArrayLike,
    right: ArrayLike,
    target: str,
    time_limit: float,
) -> Block:
    """It ends as the saccade starts, which `loop.saccade` then reads from the output."""
    template = repertoire.template(target)
    drive = repertoire.features.drive(left, right, loop.parameters.match_threshold)
    return Block(
        time_limit, inputs={"features": steady(drive), "template": steady(template)}, until="saccade_on"
    )


def search(
    repertoire: Repertoire,
    left: ArrayLike,
    right: ArrayLike,
    target: str,
    parameters: AttentionParameters | None = None,
    time_limit: float = TIME_LIMIT,
) -> Saccade | None:
    """The saccade to a learned object, about 40 pixels wide, in two grey images (0 to 1); else None."""
    left, right = stereo_pair(left, right, OBJECT_SIZE)
    head = Head(*np.shape(left)[::-1])
    loop = loop_for(AttentionLoop(parameters or AttentionParameters(), 0), head, repertoire.features.rivals)
    return loop.saccade(Simulator(loop).run(search_block(loop, repertoire, left, right, target, time_limit)))


def hva_responses(
    names: Sequence[str] = SYMBOLS,
    views: int = 50,
    seed: int = 0,
    parameters: AttentionParameters | None = None,
    duration: float = 0.1,
) -> Floats32:
    """Objects × views × features, 0 to about 1: the running HVA's answer to new views of built-in objects.

    HVA first learns the objects. Each view then shows one of them alone on the desk, during fixation and
    without a template; a feature's response is its most active pooling cell after `duration` seconds.
    """
    p, desk = parameters or AttentionParameters(), Desk()
    repertoire = learned_built_in(tuple(names), desk, p.learning, seed)
    features, scene = repertoire.features, Scene(desk, generator(seed, "views"))
    loop = loop_for(AttentionLoop(p, 0), Head(SPACING, SPACING), features.rivals)
    pairs = [
        scene.glimpse(picture, SPACING, JITTER)
        for picture in repertoire.pictures.values()
        for _ in range(views)
    ]
    blocks = [
        Block(
            duration,
            inputs={
                "features": steady(features.drive(left, right, p.match_threshold)),
                "fixation": steady(1),
            },
            probes={"h": Probe("hva_pooling", [duration - p.dt])},
        )
        for left, right in pairs
    ]
    responses = [output.probes["h"] for output in Simulator(loop).run_together(blocks)]
    return np.reshape(responses, (len(names), views, len(features), -1)).max(axis=-1)
