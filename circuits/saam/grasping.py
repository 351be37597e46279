"""`grasp`: from a silhouette to five finger positions, or the reason that there are none."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from visuomotor.circuits.block import Block, Output, Probe
from visuomotor.circuits.blueprint import split
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.saam.anatomy import ANATOMY, FINGERS, overstretched, pair_maps
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.saam.descent import SAMPLES, Descent, Floats, corner_of, descend, values_of
from visuomotor.circuits.saam.features import edge_inputs
from visuomotor.circuits.saam.parameters import SAAMParameters
from visuomotor.circuits.saam.silence import could_fire
from visuomotor.circuits.saam.wiring import Crowded
from visuomotor.core.errors import InputError, SimulationError
from visuomotor.core.seeds import generator

Image = NDArray[np.float32]
# Neurons with a weaker input are left out, unless they turn out to be needed.
EDGE = 0.2
# A run whose steps miss a field's total by more than this is repeated with shorter ones.
MOST_SLIP = 0.5
MOST_ATTEMPTS = 12
SHORTEST_STEP = 1e-5


def _nowhere() -> Floats:
    return np.full((len(FINGERS), 2), np.nan)


@dataclass(frozen=True)
class Grasp:
    """reason: why there is no grasp; empty if there is one. output: what the block's probes got.
    peaks: (x, y) of each field's maximum, thumb to little, in the silhouette's pixels, settled or not.
    template: the one that won, if any. descent: the run, unless there was nothing to simulate.
    """

    reason: str
    output: Output
    peaks: Floats = field(default_factory=_nowhere)
    template: str = ""
    descent: Descent | None = None

    @property
    def settled(self) -> bool:
        return not self.reason

    @property
    def fingers(self) -> Floats:
        """The peaks of a settled grasp, else NaN."""
        return self.peaks if self.settled else _nowhere()

    @property
    def duration(self) -> float:
        """Seconds until the network stopped: the reaction time, if it settled."""
        return self.output.duration


def grasp(
    silhouette: ArrayLike,
    simulator: Simulator,
    *,
    seed: int = 0,
    templates: str | None = None,
    intention: str | None = None,
    block: Block | None = None,
    sample_times: ArrayLike = (),
) -> Grasp:
    """Let the fields of a SAAM simulator settle on a silhouette: rows × columns, true on objects.

    templates: the set that classifies the grasp, "shapes" or "tools". intention: the one of them that is
    wanted. block: its probes of the fields' y, and its changes of their gain and drive, from the image's
    onset. They count the cells of `SAAM.on_images`, in whose middle the silhouette lies.
    sample_times: when to keep every simulated neuron's activity, as `descent.samples`.
    """
    mask = np.asarray(silhouette)
    if mask.ndim != 2 or (mask.dtype != bool and not np.isin(mask, (0, 1)).all()):
        raise InputError("A silhouette is a table of rows and columns, true on objects and false elsewhere.")
    saam, simulator = _on_images(simulator, mask.shape, templates)
    p, block = saam.parameters, block or Block(saam.parameters.t_max)
    state = {**saam.intending(intention or "none"), **block.state}
    block = replace(block, state=state, probes={**block.probes, SAMPLES: Probe("neurons.y", sample_times)})
    unseen = Output(0.0, {}, {name: np.empty((0, 1)) for name in block.probes}, {}, {})
    if not mask.any():
        return Grasp("The image shows no object.", unseen)

    inputs = edge_inputs(mask := mask.astype(bool), p.vertical)
    edges = [each > EDGE for each in inputs]
    if not all(each.any() for each in edges):
        reason = _misfit(p, mask) or "No object has both a lower and an upper edge inside the image."
        return Grasp(reason, unseen)
    bounds = [_most_input(saam, block, finger, each) for finger, each in enumerate(inputs)]
    numb = [name for name, most, edge in zip(FINGERS, bounds, edges, strict=True) if most[edge].max() < 0]
    fault = f"The {numb[0]} field is silenced along every edge." if numb else ""
    try:
        descent = _verified_descent(simulator, block, inputs, bounds, edges, seed)
    except Crowded:
        if reason := fault or _misfit(p, mask):
            return Grasp(reason, unseen)
        raise

    places = descent.pixels[descent.winners]
    peaks = np.where(descent.frames[-1, descent.winners, None] > 0, places[:, ::-1], np.nan)
    won = saam.template_names and descent.reached_criterion
    template = saam.template_names[descent.templates[-1].argmax()] if won else ""
    if not fault and (fault := _fault(saam, descent, edges)):
        fault = f"{_misfit(p, mask)} {fault}".strip()
    return Grasp(fault, descent.output, peaks, template, descent)


def _on_images(simulator: Simulator, shape: tuple[int, ...], templates: str | None) -> tuple[SAAM, Simulator]:
    saam = simulator.circuit
    if not isinstance(saam, SAAM):
        raise InputError(f"A grasp needs SAAM or a subclass of it, not '{saam.name}'.")
    if not saam.is_on_images or templates not in (None, saam.templates):
        saam = saam.on_images(saam.shape if saam.is_on_images else shape, templates or "none")
        simulator = Simulator(saam, compile=simulator.compiles)
    if (corner_of(shape, saam.shape) < 0).any():
        raise InputError(f"A silhouette of the shape {shape} does not fit into fields of {saam.shape}.")
    return saam, simulator


def _most_input(saam: SAAM, block: Block, finger: int, edges: Image) -> Image:
    """A field's I with its strongest drive added, and minus infinity where it is silenced throughout."""
    own = [each for each in block.changes if split(each.variable)[0] == FINGERS[finger]]
    if not own:
        return edges
    p, extra = saam.parameters, np.zeros(len(saam.cells), np.float32)
    for change in own:
        cells = np.asarray(saam.cells if change.cells is None else change.cells)
        times = np.asarray(change.times)
        values = values_of(change, len(cells))[times < p.t_max - 1e-9]
        if change.variable.endswith(".drive"):
            extra[cells] += values.max(axis=0, initial=0) / (p.a_inp * p.input_weights[finger])
        elif len(values) and times[0] < 1e-9:
            extra[cells[~values.any(axis=0)]] = -np.inf
    (top, left), (rows, columns) = corner_of(edges.shape, saam.shape), edges.shape
    return edges + extra.reshape(saam.shape)[top : top + rows, left : left + columns]


def _verified_descent(
    simulator: Simulator,
    block: Block,
    inputs: list[Image],
    bounds: list[Image],
    simulated: list[NDArray[np.bool_]],
    seed: int,
) -> Descent:
    """Run again, with shorter steps or more neurons, until both shortcuts are known to have held."""
    saam: Any = simulator.circuit
    p, corner = saam.parameters, corner_of(inputs[0].shape, saam.shape)
    maps, dt = pair_maps(p, saam.templates), p.dt
    strongest = np.array(
        [
            EDGE if most is each else most.max(initial=0, where=~used)
            for most, each, used in zip(bounds, inputs, simulated, strict=True)
        ]
    )
    for _ in range(MOST_ATTEMPTS):
        rng = generator(seed, "input noise")
        seen = [rng.normal(each[used], p.noise) for each, used in zip(inputs, simulated, strict=True)]
        descent = descend(simulator, block, [np.argwhere(used) for used in simulated], corner, seen, maps, dt)
        if descent.slip > MOST_SLIP:
            dt /= 2
            if dt < SHORTEST_STEP:
                break
        elif more := could_fire(p, descent, maps, bounds, strongest):
            simulated = [used | new for used, new in zip(simulated, more, strict=True)]
        else:
            return descent
    raise SimulationError(
        "With these settings the finger fields run away, or spread far from the edges. "
        "Lower circuit.saam.a_exc or a_tpl, raise a_inh or a_inp, or weaken a perturbation."
    )


def _fault(saam: SAAM, descent: Descent, edges: list[NDArray[np.bool_]]) -> str:
    p, places = saam.parameters, descent.pixels[descent.winners]
    for name, edge, place in zip(FINGERS, edges, places, strict=True):
        if not edge[tuple(place)]:
            return f"The {name} field settled away from any edge."
    if pairs := overstretched(p, places):
        return "The best places for {} and {} are out of each other's reach.".format(*pairs[0])
    if descent.reached_criterion:
        return ""
    if saam.template_names:
        return f"No template won within {p.t_max:g} s."
    slowest = FINGERS[descent.frames[-1, descent.winners].argmin()]
    return f"The {slowest} field did not settle within {p.t_max:g} s."


def _misfit(p: SAAMParameters, mask: NDArray[np.bool_]) -> str:
    """Whether size explains a failure: a sentence on the largest object, or nothing."""
    boxes = ndimage.find_objects(ndimage.label(mask)[0])
    height, width = max(((r.stop - r.start, c.stop - c.start) for r, c in boxes), key=np.prod)
    span = min(reach.highest for reach in ANATOMY[:4]) * p.hand_size
    thinnest = max(reach.lowest for reach in ANATOMY[:4]) * p.hand_size
    spread = (ANATOMY[3].right - ANATOMY[0].right) * p.hand_size
    size = f"The object, {width} × {height} model pixels,"
    if height > span:
        return f"{size} is too large for the hand, which opens to {span:g}."
    if width < spread or height <= thinnest:
        return f"{size} is too small for the hand, which spreads over {spread:g} and closes to {thinnest:g}."
    return ""
