"""The attention loop: its equations, ports and populations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.attention.connections import (
    INPUT_LAYER,
    POOLING_LAYER,
    VISUAL_SHARES,
    Connections,
    Layout,
)
from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.packing import Packing
from visuomotor.circuits.attention.parameters import AttentionParameters
from visuomotor.circuits.block import Block, Change, Output
from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Operation
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.engine.simulator import Simulator

PEAK_RATE_HZ = 100.0
# Below this many places, Python's share of a step is large, so several trials run side by side.
PLACES_AT_A_TIME = 30_000
Item = TypeVar("Item")

# The comments give what `Connections` fills in. G is a Gaussian of sum 1, and * is convolution.
HVA_INPUT = """
dr/dt = (gain * clip(input_peak * E * A / (semisaturation + E * (A + S)) + drive, 0, inf) - r) / tau : 1
E : 1  # the feature's drive from V1
A : 1  # 1 + spatial_gain vbar + the largest h nearby, weighted by distance
S : 1  # feature_suppression (sum over rivals of the largest h nearby, cubed) + spatial_suppression D^3
"""
HVA_POOLING = """
dh/dt = (gain * clip(pooling_peak * Q * B / (1 + Q * B) + drive, 0, inf) - h) / tau : 1
B = 1 + template_gain * T : 1
Q : 1  # (G(6 x 6, sd 5/3) * r^4)^(1/4), for each 2 x 2 places
T : 1  # 1 for the features of the object sought
"""
FEF = """
vbar : 1  # the mean of z at this place
X : 1  # G(9 x 9, sd 1.5) * v
M : 1  # G * d
D : 1  # max(G * vbar) - G * vbar
U : 1
max_vbar : 1  # over the whole map, as are the next three
max_M : 1
sum_v : 1
sum_d : 1
"""
SELECTION = """
U = clip(selection_gain * X / (1 + crowding * sum_v) - competition * D + delay_gain * (2 * M - max_M), 0, 1.5)
"""
FEF_VISUAL = """
dv/dt = (gain * clip(2 * (g * max_h - visual_threshold) + drive, 0, 1) - v) / tau : 1
g = visual_gain - template_caution * searching : 1
max_h : 1  # over the features at this place
searching : 1  # 1 while there is a template
"""
FEF_VISUOMOVEMENT = """
dz/dt = (gain * clip(mixture + drive, 0, inf) - z) / tau : 1
mixture : 1  # b U + (1 - b) m, for six cells a place with b from 1 to 0
"""
FEF_DELAY = """
dd/dt = (gain * hold * peripheral * clip(4 * (recurrence - delay_threshold) + drive, 0, 1) - d) / tau : 1
recurrence = X + 2 * M - delay_inhibition * sum_d : 1
hold : 1
peripheral : 1 (constant)  # 0 within fovea_radius of the fovea
"""
FEF_MOVEMENT = """
dm/dt = (gain * clip(movement_gain * vbar - inhibition + drive, 0, inf) - m) / tau_movement : 1
inhibition = movement_inhibition * max_vbar + fixation_inhibition * fixation : 1
fixation : 1
"""
EYES = """
peak : 1  # the largest m so far
moved : boolean  # once peak has passed saccade_threshold
steps : integer  # until then
row : 1  # where to
column : 1
"""


class Layer(NamedTuple):
    """A group of maps: `depth` of them, with a cell at every `stride`-th place."""

    equations: str
    rate: str
    description: str
    depth: int = 1
    stride: int = 1
    shares: tuple[str, ...] = ()


class Saccade(NamedTuple):
    """Seconds from the start, and the pixel aimed at."""

    time: float
    x: float
    y: float


def pixel_of(place: ArrayLike) -> NDArray[np.float64]:
    return PLACE * np.asarray(place, float) + (PLACE - 1) / 2


class AttentionLoop(Circuit):
    """Rate cells of a higher visual area (HVA, like V4) and the frontal eye field, coupled both ways.

    HVA's input layer takes learned features from V1, and its pooling layer takes the template of the object
    sought. The FEF's visual cells follow the strongest feature at each place. Its visuomovement cells compete
    and amplify HVA where they win, its delay cells hold a cued place, and its movement cells start a saccade.
    The sizes shown are for an image of 264 × 200 pixels; they follow the image.
    """

    name = "attention"
    citation = "EYESHOTS report 2011, task 3.2; Beuth, Wiltschut and Hamker 2010; dynamics after Beuth 2019."
    Parameters = AttentionParameters

    def __init__(self, parameters: AttentionParameters, seed: int, layout: Layout | None = None) -> None:
        super().__init__(parameters, seed)
        self.layout = layout or Layout()
        features, mixtures = len(self.layout.rivals), len(VISUAL_SHARES)
        self.layers = {
            "fef_visuomovement": Layer(FEF_VISUOMOVEMENT, "z", "FEF visuomovement cells", mixtures),
            "fef_visual": Layer(FEF_VISUAL, "v", "FEF visual cells"),
            "fef_delay": Layer(FEF_DELAY, "d", "FEF delay cells", shares=("X", "M", "sum_d")),
            "fef_movement": Layer(FEF_MOVEMENT, "m", "FEF movement cells", shares=("vbar", "max_vbar")),
            INPUT_LAYER: Layer(HVA_INPUT, "r", "HVA input layer", features),
            POOLING_LAYER: Layer(HVA_POOLING, "h", "HVA pooling layer", features, stride=2),
        }

    def over(self, layout: Layout) -> Self:
        """The same loop with maps of another size."""
        return type(self)(self.parameters, self.seed, layout)

    def shape(self, name: str) -> tuple[int, int, int]:
        """A group's maps, rows and columns, in one copy."""
        layer = self.layers[name]
        return layer.depth, self.layout.rows // layer.stride, self.layout.columns // layer.stride

    def size(self, name: str) -> int:
        return int(np.prod(self.shape(name)))

    def blueprint(self) -> Blueprint:
        copies, simulated = self.layout.copies, self.layout.simulated
        connections = Connections(self.parameters, self.layout)
        groups = [
            Neurons(
                name,
                len(simulated[name]) if name in simulated else copies * self.size(name),
                layer.equations
                + "".join(f"{each} : 1 (linked)\n" for each in layer.shares)
                + "gain : 1\ndrive : 1",
                links={each: f"fef.{each}" for each in layer.shares},
            )
            for name, layer in self.layers.items()
        ]
        return Blueprint(
            (
                *groups,
                Neurons("fef", copies * self.size("fef_visual"), FEF, regularly=(Code(SELECTION, order=1),)),
                Neurons("eyes", copies, EYES),
                Operation("within_fef", connections.within_fef),
                Operation("to_visuomovement", connections.to_visuomovement, order=2),
                Operation("with_hva", connections.with_hva, order=2),
                Operation("to_eyes", connections.to_eyes, when="end"),
            ),
            clocks={"step": self.parameters.dt},
            dtype="float32",
        )

    def initial_state(self) -> dict[str, NDArray[Any]]:
        rows, columns, _, fovea, copies, _ = self.layout
        x, y = fovea or ((columns - 1) / 2, (rows - 1) / 2)
        distance = np.hypot(np.arange(rows)[:, None] - y, np.arange(columns) - x)
        return {"fef_delay.peripheral": np.tile(distance.ravel() > self.parameters.fovea_radius, copies)}

    def ports(self) -> dict[str, Port]:
        return {
            "features": Port("hva_input.E", "Each feature's drive at each place, 0 to 1"),
            "template": Port("hva_pooling.T", "1 for the pooling cells of the features sought"),
            "searching": Port("fef_visual.searching", "1 while there is a template"),
            "hold": Port("fef_delay.hold", "1 while a cued place is to be remembered"),
            "fixation": Port("fef_movement.fixation", "1 while the eyes are to stay still"),
        }

    def populations(self) -> dict[str, Population]:
        populations = {
            name: Population(name, range(self.size(name)), layer.description, layer.rate, PEAK_RATE_HZ)
            for name, layer in self.layers.items()
        }
        _, rows, columns = self.shape("hva_pooling")
        pooling = populations["hva_pooling"]
        column = pooling.cells[rows // 2 * columns + columns // 2 :: rows * columns]
        about = "The pooling cells at the centre of the image, one a feature"
        return populations | {"hva_column": replace(pooling, cells=column, description=about)}

    def receptive_field(self, population: str, cell: int) -> tuple[int, float, float]:
        """A cell's map within its group (the feature, in HVA), and the pixel at which it looks."""
        found = self.populations()[population]
        depth, row, column = np.unravel_index(found.cells[cell], self.shape(found.group))
        x, y = pixel_of(self.layers[found.group].stride * (np.array([column, row]) + 0.5) - 0.5)
        return int(depth), float(x), float(y)

    def saccade(self, output: Output) -> Saccade | None:
        moved, steps, column, row = (
            output.state[f"eyes.{name}"] for name in ("moved", "steps", "column", "row")
        )
        return (
            Saccade(round(int(steps) * self.parameters.dt, 9), *pixel_of([column, row]).tolist())
            if moved
            else None
        )

    def batches(self, trials: Sequence[Item]) -> list[Sequence[Item]]:
        """The trials in groups of a size that `run` takes well."""
        size = max(1, PLACES_AT_A_TIME // self.size("fef_visual"))
        return [trials[first : first + size] for first in range(0, len(trials), size)]

    def run(self, blocks: Sequence[Block], *, until_saccade: bool = False) -> list[Output]:
        """Run each block from rest in a copy of its own, all in one network, as long as the longest.

        Blocks may probe rates, `vbar` and `max_h`. Of the final state, the outputs hold that of the eyes.
        """
        ports = self.ports()
        trials = [
            [*(Change(ports[port].variable, *given) for port, given in block.inputs.items()), *block.changes]
            for block in blocks
        ]
        shapes = {name: self.shape(name) for name in self.layers} | {"fef": self.shape("fef_visual")}
        packing = Packing(shapes, trials)
        changes = [packing.change(copy, change) for copy, trial in enumerate(trials) for change in trial]
        probes, kept = {}, {}
        for copy, block in enumerate(blocks):
            for name, probe in block.probes.items():
                kept[copy, name], cells = packing.locate(copy, probe)
                probes[f"{copy} {name}"] = probe._replace(cells=cells)
        layout = self.layout._replace(
            rows=packing.rows, columns=packing.columns, copies=len(blocks), simulated=packing.simulated
        )
        duration, until = max(block.duration for block in blocks), "eyes.moved" if until_saccade else None
        together = Block(duration, changes=changes, probes=probes, until=until)
        whole = Simulator(self.over(layout)).run(together)

        def own(copy: int) -> Output:
            samples = {}
            for name in blocks[copy].probes:
                values = whole.probes[f"{copy} {name}"]
                samples[name] = np.zeros((len(values), len(kept[copy, name])), values.dtype)
                samples[name][:, kept[copy, name]] = values
            eyes = {name: values[copy] for name, values in whole.state.items() if name.startswith("eyes.")}
            eyes["eyes.row"], eyes["eyes.column"] = packing.unpacked(
                copy, eyes["eyes.row"], eyes["eyes.column"]
            )
            return replace(whole, probes=samples, state=eyes)

        return [own(copy) for copy in range(len(blocks))]
