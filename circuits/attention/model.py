"""The attention loop: its equations, ports, outputs and populations."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.attention.connections import VISUAL_SHARES, Layout, projections
from visuomotor.circuits.attention.features import PLACE
from visuomotor.circuits.attention.parameters import MOST_PLACES_A_SIDE, AttentionParameters
from visuomotor.circuits.block import Output
from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, split
from visuomotor.circuits.circuit import Circuit, Population, Port, readable
from visuomotor.circuits.engine.speedups.filters import Filters
from visuomotor.circuits.engine.speedups.single_precision import SinglePrecision
from visuomotor.circuits.equation_text import declarations
from visuomotor.circuits.senses import FEATURES, Sense, Values, in_fields
from visuomotor.core.errors import InputError

PEAK_RATE_HZ = 100.0
# A light drives a Gaussian patch of the maps, with this sd in places, as far as its drive is above the least.
LIGHT_WIDTH, LEAST_LIGHT = 2.0, 0.011
CUE_BIAS = 0.1
GROWTH = 20

# A variable without a formula is a port, or is set by a projection. G is a Gaussian, and * is convolution.
HVA_INPUT = """
dr/dt = (gain * clip(input_peak * E * A / (semisaturation + E * (A + S)) + drive, 0, inf) - r) / tau : 1
A = 1 + spatial_gain * zbar + feedback : 1
S = feature_suppression * rivalry + spatial_suppression * (max_Z - Z)**3 : 1
r4 = (r**2)**2 : 1
E : 1  # the feature's drive from V1
feedback : 1  # the largest h nearby, weighted by distance
rivalry : 1  # the sum of nearby3 over the rival features
zbar : 1
Z : 1
max_Z : 1 (linked)
"""
HVA_POOLING = """
dh/dt = (gain * clip(pooling_peak * Q * B / (1 + Q * B) + drive, 0, inf) - h) / tau : 1
Q = Q4**0.25 : 1
B = 1 + template_gain * T : 1
nearby3 = nearby * nearby**2 : 1
Q4 : 1  # G * r^4, for each 2 x 2 places
nearby : 1  # the largest h of 3 x 3 cells
T : 1  # 1 for the features of the object sought
"""
FEF_VISUAL = """
dv/dt = (gain * clip(2 * (g * max_h - visual_threshold) + drive, 0, 1) - v) / tau : 1
g = visual_gain - template_caution * max_T : 1
max_h : 1  # over the features at this place
max_T : 1
"""
# What the FEF's cells of one place have in common.
FEF = """
U = clip(selection_gain * X / (1 + crowding * sum_v) - competition * D + delay_gain * (2 * M - max_M)
         + bias, 0, 1.5) : 1
D = clip(max_Z - Z, 0, inf) : 1
zbar : 1  # the mean of z at this place
X : 1  # G * v
M : 1  # G * d
Z : 1  # G * zbar
bias : 1
sum_v : 1 (linked)
max_M : 1 (linked)
max_Z : 1 (linked)
"""
FEF_VISUOMOVEMENT = """
dz/dt = (gain * clip(b * U + (1 - b) * m + drive, 0, inf) - z) / tau : 1
b : 1 (constant)  # from 1 to 0 over the six cells of a place
U : 1
m : 1
"""
FEF_DELAY = """
dd/dt = (gain * hold * peripheral * clip(4 * (recurrence - delay_threshold) + drive, 0, 1) - d) / tau : 1
recurrence = X + 2 * M - delay_inhibition * sum_d : 1
hold : 1
peripheral : 1 (constant)  # 0 within fovea_radius of the fovea
X : 1 (linked)
M : 1 (linked)
sum_d : 1 (linked)
"""
FEF_MOVEMENT = """
dm/dt = (gain * clip(movement_gain * zbar - inhibition + drive, 0, inf) - m) / tau_movement : 1
inhibition = movement_inhibition * max_zbar + fixation_inhibition * fixation : 1
fixation : 1
zbar : 1 (linked)
max_zbar : 1 (linked)
# A saccade goes to the centroid of the cells within 5 places of the peak that reach 80% of the threshold.
place_if_peak = int(m > 0) * int(m >= max_m) * (row * columns + column + 0.5) : 1
peak_row = floor(peak / columns) : 1
is_near = (row - peak_row)**2 + (column + 0.5 - peak + peak_row * columns)**2 <= 25 : boolean
vote = m * int(m >= 0.8 * saccade_threshold) * int(is_near) : 1
row : 1 (constant)
column : 1 (constant)
columns : 1 (shared, constant)
max_m : 1 (linked)
peak : 1 (linked)
"""
WHOLE_MAP = ("sum_v", "sum_d", "max_zbar", "max_M", "max_Z")
SACCADE = ("max_m", "peak", "votes", "across", "up", "readiness", "on", "version", "elevation")
AIMING = """
readiness = max_m / saccade_threshold
on = int(max_m > saccade_threshold)
version = on * across / (votes + 1 - on)
elevation = on * up / (votes + 1 - on)
"""
# Where each linked variable lives.
SHARED = {"fef": ("X", "M", "zbar"), "whole_map": WHOLE_MAP, "saccade": SACCADE}


class Layer(NamedTuple):
    """A group of maps: `depth` of them, with a cell at every `stride`-th place."""

    equations: str
    rate: str
    description: str
    depth: int = 1
    stride: int = 1


class Saccade(NamedTuple):
    """Seconds from the start, and the pixel aimed at."""

    time: float
    x: float
    y: float


def pixel_of(place: ArrayLike) -> NDArray[np.float64]:
    return PLACE * np.asarray(place, float) + (PLACE - 1) / 2


def _group(name: str, size: int, equations: str, **more: Any) -> Neurons:
    linked = [line.name for line in declarations(equations).values() if "linked" in line.flags]
    links = {each: f"{home}.{each}" for home, own in SHARED.items() for each in own if each in linked}
    return Neurons(name, size, equations, links=links, **more)


class AttentionLoop(Circuit):
    """Rate cells of a higher visual area (HVA, like V4) and the frontal eye field, coupled both ways.

    HVA's input layer takes learned features from V1, and its pooling layer takes the template of the object
    sought. The FEF's visual cells follow the strongest feature at each place. Its visuomovement cells compete
    and amplify HVA where they win, its delay cells hold a cued place, and its movement cells start a saccade.
    The maps' size follows from `extent` and `spacing`, or from the image where a protocol shows one.
    """

    name = "attention"
    citation = "EYESHOTS report 2011, task 3.2; Beuth, Wiltschut and Hamker 2010; dynamics after Beuth 2019."
    Parameters = AttentionParameters

    def __init__(self, parameters: AttentionParameters, seed: int, layout: Layout | None = None) -> None:
        super().__init__(parameters, seed)
        side, rivals = parameters.side, 1 - np.eye(parameters.feature_maps)
        self.layout = layout or Layout(
            side, side, parameters.spacing, rivals, ((side - 1) / 2, (side - 1) / 2)
        )
        self.sees_images = layout is not None
        features, mixtures = len(self.layout.rivals), len(VISUAL_SHARES)
        self.layers = {
            "fef_visuomovement": Layer(FEF_VISUOMOVEMENT, "z", "FEF visuomovement cells", mixtures),
            "fef_visual": Layer(FEF_VISUAL, "v", "FEF visual cells"),
            "fef_delay": Layer(FEF_DELAY, "d", "FEF delay cells"),
            "fef_movement": Layer(FEF_MOVEMENT, "m", "FEF movement cells"),
            "hva_input": Layer(HVA_INPUT, "r", "HVA input layer", features),
            "hva_pooling": Layer(HVA_POOLING, "h", "HVA pooling layer", features, stride=2),
        }

    def over(self, layout: Layout) -> Self:
        """The same loop with the maps of an image."""
        for name in ("extent", "spacing", "feature_maps"):
            if getattr(self.parameters, name) != type(self.parameters).model_fields[name].default:
                raise InputError(
                    f"circuit.{self.name}.{name} cannot be set here: the images decide the maps."
                )
        return type(self)(self.parameters, self.seed, layout)

    def seeing(self, rivals: NDArray[np.floating], eccentricity: float) -> Self:
        """The maps grow in steps, so that a small change of a task compiles nothing."""
        p = self.parameters
        lacking = 2 * (eccentricity / p.spacing + LIGHT_WIDTH) - p.side
        side = p.side + GROWTH * max(0, int(np.ceil(lacking / GROWTH)))
        if side > MOST_PLACES_A_SIDE:
            raise InputError(
                f"A light lies {eccentricity:.0f}° from the fovea, beyond the largest maps of "
                f"{MOST_PLACES_A_SIDE} places a side. Raise circuit.{self.name}.spacing."
            )
        among = 1 - np.eye(max(p.feature_maps, len(rivals)))
        among[: len(rivals), : len(rivals)] = rivals
        seeing = type(self)(p, self.seed, Layout(side, side, p.spacing, among, ((side - 1) / 2,) * 2))
        seeing.sees_images = False
        return seeing

    def shape(self, group: str) -> tuple[int, int, int]:
        """A group's maps, rows and columns. Its cells are numbered in that order, rows from the top."""
        layer = self.layers["fef_visual" if group == "fef" else group]
        return layer.depth, self.layout.rows // layer.stride, self.layout.columns // layer.stride

    def size(self, group: str) -> int:
        return int(np.prod(self.shape(group)))

    def blueprint(self) -> Blueprint:
        wiring = projections(self.layout)
        filters = Filters(tuple(each.name for each in wiring), in_numpy=not self.layout.compiled)
        return Blueprint(
            (
                *(
                    _group(name, self.size(name), f"{each.equations}gain : 1\ndrive : 1")
                    for name, each in self.layers.items()
                ),
                _group("fef", self.size("fef"), FEF),
                Neurons("template", len(self.layout.rivals), "T : 1"),
                Neurons("whole_map", 1, "\n".join(f"{name} : 1" for name in WHOLE_MAP)),
                Neurons(
                    "saccade",
                    1,
                    "\n".join(f"{name} : 1" for name in SACCADE),
                    regularly=(Code(AIMING, "end"),),
                ),
                *wiring,
            ),
            clocks={"step": self.parameters.dt},
            dtype="float32",
            speedups=(SinglePrecision((*self.layers, "fef") if self.layout.compiled else ()), filters),
        )

    def initial_state(self) -> dict[str, ArrayLike]:
        _, column, row = self._places("fef")
        x, y = self.layout.fovea
        return {
            "fef_visuomovement.b": VISUAL_SHARES.repeat(len(row)),
            "fef_delay.peripheral": np.hypot(column - x, row - y) > self.parameters.fovea_radius,
            "fef_movement.row": row,
            "fef_movement.column": column,
            "fef_movement.columns": self.layout.columns,
        }

    def ports(self) -> dict[str, Port]:
        lights, cue = Sense("lights", self._feature_maps), Sense("cue", self._bias)
        sought = Sense("sought", self._template)
        return {
            "features": Port("hva_input.E", "Each feature's drive at each place, 0 to 1", sense=lights),
            "template": Port("template.T", "For each feature, 1 if it is sought", sense=sought),
            "bias": Port(
                "fef.bias", "Added to the input of the visuomovement cells at each place", sense=cue
            ),
            "hold": Port("fef_delay.hold", "1 while a cued place is to be remembered", sense="remember"),
            "fixation": Port(
                "fef_movement.fixation", "1 while the eyes are to stay still", sense="eyes_held"
            ),
        }

    def outputs(self) -> dict[str, Port]:
        return {
            "priority": Port(
                "fef.zbar", "The priority map: the mean of the visuomovement cells at each place"
            ),
            "strongest_feature": Port("fef_visual.max_h", "HVA's most active pooling cell at each place"),
            "movement_peak": Port("saccade.readiness", "The most active movement cell, over the threshold"),
        } | {
            f"saccade_{name}": Port(f"saccade.{name}", about, command=f"saccade_{name}")
            for name, about in {
                "on": "1 while that is above 1, and calls for a saccade",
                "version": "Degrees to the right that it aims; else 0",
                "elevation": "Degrees upward that it aims; else 0",
            }.items()
        }

    def populations(self) -> dict[str, Population]:
        populations = {
            name: Population(name, range(self.size(name)), layer.description, layer.rate, PEAK_RATE_HZ)
            for name, layer in self.layers.items()
        }
        _, rows, columns = self.shape("hva_pooling")
        pooling = populations["hva_pooling"]
        column = pooling.cells[rows // 2 * columns + columns // 2 :: rows * columns]
        about = "The pooling cells at the centre of the maps, one a feature"
        return populations | {"hva_column": replace(pooling, cells=column, description=about)}

    def _places(
        self, group: str, cells: range | None = None
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Each cell's map, and the column and row of the middle of the places that it serves."""
        cells, shape = cells or range(self.size(group)), self.shape(group)
        depth, row, column = np.unravel_index(np.arange(cells.start, cells.stop, cells.step), shape)
        stride = self.layout.rows // shape[1]
        return depth, stride * (column + 0.5) - 0.5, stride * (row + 0.5) - 0.5

    def fields(self, name: str) -> NDArray[np.float64] | None:
        port = readable(self, name) or self.ports()[name]
        if (group := split(port.variable)[0]) not in ("fef", *self.layers):
            return None
        return np.column_stack(self.layout.degrees(*self._places(group, port.cells)[1:]))

    def cell_columns(self, population: str) -> dict[str, NDArray[Any]]:
        """`map` is the feature in HVA. `field_x` and `field_y` are pixels of the image, if there is one."""
        found = self.populations()[population]
        depth, column, row = self._places(found.group, found.cells)
        return {"map": depth} | (
            {"field_x": pixel_of(column), "field_y": pixel_of(row)} if self.sees_images else {}
        )

    def light(self, version: float, elevation: float, feature: int = 0) -> NDArray[np.float64]:
        """Values for the port `features`: a small light at this place, in degrees, with one feature."""
        features = np.eye(len(self.layout.rivals))[feature]
        return self._feature_maps(np.array([[[version, elevation, 0, 1, *features]]]))[0]

    @cached_property
    def _map_fields(self) -> NDArray[np.float64]:
        return np.column_stack(self.layout.degrees(*self._places("fef")[1:]))

    def _spots(self, lights: Values, strengths: Values | float = 1.0) -> Values:
        """Times × places. A spot ends where it has all but faded, so that the cells beyond stay silent."""
        spots = in_fields(lights, self._map_fields, LIGHT_WIDTH * self.layout.spacing, strengths)
        return spots * (spots > LEAST_LIGHT)

    def _bias(self, cue: Values) -> Values:
        return CUE_BIAS * self._spots(cue)

    def _template(self, sought: Values) -> Values:
        return np.pad(sought, ((0, 0), (0, len(self.layout.rivals) - sought.shape[1])))

    def _feature_maps(self, lights: Values) -> NDArray[Any]:
        maps = np.zeros((len(lights), len(self.layout.rivals), len(self._map_fields)), np.float32)
        for feature, strengths in enumerate(np.moveaxis(lights[..., FEATURES], -1, 0)):
            maps[:, feature] = self._spots(lights, strengths)
        return maps.reshape(len(lights), -1)

    def saccade(self, output: Output) -> Saccade | None:
        """From a block that ran until "saccade_on"."""
        on, right, up = (
            float(output.outputs[f"saccade_{name}"][0]) for name in ("on", "version", "elevation")
        )
        x, y = pixel_of(self.layout.fovea + np.array([right, -up]) / self.layout.spacing).tolist()
        # The step that notices the saccade starts with it.
        return Saccade(round(output.duration - self.parameters.dt, 9), x, y) if on else None
