"""The attention loop at work on images: one search, and HVA's responses to views of objects."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.attention.connections import Layout
from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.model import AttentionLoop, Saccade
from visuomotor.circuits.attention.parameters import AttentionParameters
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.vision.v1 import Map, stereo_pair
from visuomotor.core.seeds import generator
from visuomotor.protocols.vision.repertoire import JITTER, Repertoire, learned_built_in
from visuomotor.protocols.world.objects import SYMBOLS
from visuomotor.protocols.world.scenes import OBJECT_SIZE, SPACING, Desk, Scene

TIME_LIMIT = 0.6


def loop_for(
    size: Sequence[int],
    repertoire: Repertoire,
    parameters: AttentionParameters,
    fovea: tuple[float, float] | None = None,
) -> AttentionLoop:
    """A loop for images of this size: rows and columns of pixels."""
    rows, columns = (side // PLACE + side // PLACE % 2 for side in size)
    return AttentionLoop(parameters, 0, Layout(rows, columns, repertoire.features.rivals, fovea))


def steady(value: ArrayLike) -> Input:
    return Input([0.0], np.reshape(value, (1, -1)))


def template_inputs(loop: AttentionLoop, template: NDArray[np.bool_]) -> dict[str, Input]:
    cells = np.repeat(template, loop.size("hva_pooling") // len(template))
    return {"template": steady(cells), "searching": steady(template.any())}


def search(
    repertoire: Repertoire,
    left: ArrayLike,
    right: ArrayLike,
    target: str,
    parameters: AttentionParameters | None = None,
    time_limit: float = TIME_LIMIT,
) -> Saccade | None:
    """The saccade to a learned object, about 40 pixels wide, in two grey images (0 to 1); else None."""
    template, parameters = repertoire.template(target), parameters or AttentionParameters()
    left, right = stereo_pair(left, right, OBJECT_SIZE)
    drive = repertoire.features.drive(left, right, parameters.match_threshold)
    loop = loop_for(np.shape(left), repertoire, parameters)
    block = Block(time_limit, inputs={"features": steady(drive), **template_inputs(loop, template)})
    return loop.saccade(loop.run([block], until_saccade=True)[0])


def hva_responses(
    names: Sequence[str] = SYMBOLS,
    views: int = 50,
    seed: int = 0,
    parameters: AttentionParameters | None = None,
    duration: float = 0.1,
) -> Map:
    """Objects × views × features, 0 to about 1: the running HVA's answer to new views of built-in objects.

    HVA first learns the objects. Each view then shows one of them alone on the desk, during fixation and
    without a template; a feature's response is its most active pooling cell after `duration` seconds.
    """
    p, desk = parameters or AttentionParameters(), Desk()
    repertoire = learned_built_in(tuple(names), desk, p.learning, seed)
    scene = Scene(desk, generator(seed, "views"))
    pairs = [
        scene.glimpse(picture, SPACING, JITTER)
        for picture in repertoire.pictures.values()
        for _ in range(views)
    ]
    drives = [repertoire.features.drive(left, right, p.match_threshold) for left, right in pairs]
    loop, probes = (
        loop_for((SPACING, SPACING), repertoire, p),
        {"h": Probe("hva_pooling.h", [duration - p.dt])},
    )
    blocks = [
        Block(duration, inputs={"features": steady(each), "fixation": steady(1)}, probes=probes)
        for each in drives
    ]
    outputs = [output for batch in loop.batches(blocks) for output in loop.run(batch)]
    return np.reshape([each.probes["h"] for each in outputs], (len(names), views, len(drives[0]), -1)).max(
        axis=-1
    )
