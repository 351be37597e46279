"""Sensorimotor maps: basis populations with a linear read-out that learns by the delta rule."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from visuomotor.circuits.basis import DIMENSIONS, TUNING, Axis, Basis
from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Synapses
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.maps.parameters import BodyMapsParameters, SaccadeMapParameters

PEAK_RATE_HZ = 50.0
RIDGE = 1e-8
RETINAL = "A target's place to the right of and above the fovea, and its disparity, in pixels"
Range = tuple[float, float]

BASIS = f"""{TUNING}x0 : 1 (linked)
x1 : 1 (linked)
x2 : 1 (linked)
signal0 : integer (constant)
signal1 : integer (constant)
signal2 : integer (constant)
on : 1
rate : 1
gain : 1
drive : 1
"""
GAIN_FIELD = """
field = height * clip(1 + slope * eye, 0, inf) * exp(-0.5 * ((eye - preferred) * sharpness)**2) : 1
eye : 1 (shared)  # the version from which the saccade starts
height : 1 (constant)
slope : 1 (constant)
preferred : 1 (constant)
sharpness : 1 (constant)
"""
READOUT = """
weighted : 1
total : 1
power : 1
answer : 1
error : 1
lesson : 1
"""
# A step's error is that of the answer one step before, so the weights change before the rates do.
LEARN = "w += lesson_post * rate_pre"


class MapLayout(NamedTuple):
    """`rest` is what a map answers before it has learned anything."""

    description: str
    basis: Basis
    rest: ArrayLike = (0, 0, 0)


class Maps(Circuit, ABC):
    """Each map takes three coordinates and gives three. It answers, and learns, once a step.

    Subclasses give the sums onto the read-out cells, and those cells' `lesson` and `answer`.

    focal: that of the eyes in pixels, which gives the cells' fields. A task sets it before any use.
    """

    cells: ClassVar[str] = BASIS
    activity: ClassVar[str] = "tuning"
    sums: ClassVar[str] = "weighted_post = w * rate_pre : 1 (summed)"
    lesson: ClassVar[str] = "learning_rate * error"
    answer: ClassVar[str] = "weighted"
    focal = 750.0

    @cached_property
    @abstractmethod
    def layouts(self) -> Mapping[str, MapLayout]: ...

    @property
    def pools(self) -> int:
        """How many copies there are of each basis."""
        return 1

    @cached_property
    def _owners(self) -> NDArray[np.intp]:
        """The number of each basis cell's map."""
        sizes = [self.pools * layout.basis.size for layout in self.layouts.values()]
        return np.repeat(np.arange(len(sizes)), sizes)

    def _channels(self, name: str) -> range:
        """A map's cells in the groups "senses" and "readout"."""
        first = DIMENSIONS * list(self.layouts).index(name)
        return range(first, first + DIMENSIONS)

    def blueprint(self) -> Blueprint:
        channels = DIMENSIONS * len(self.layouts)
        return Blueprint(
            (
                Neurons("senses", channels, "signal : 1"),
                Neurons(
                    "basis",
                    len(self._owners),
                    self.cells,
                    links={f"x{axis}": ("senses.signal", f"signal{axis}") for axis in range(DIMENSIONS)},
                    regularly=(Code(f"rate = gain * clip(on * {self.activity} + drive, 0, inf)", order=1),),
                ),
                Neurons(
                    "readout",
                    channels,
                    READOUT,
                    regularly=(
                        Code(f"lesson = {self.lesson}", order=-1),
                        Code(f"answer = {self.answer}\nerror = 0", "end"),
                    ),
                ),
                Synapses("weights", "basis", "readout", f"w : 1\n{self.sums}", regularly=(Code(LEARN),)),
            ),
            {"step": self.parameters.dt},
        )

    def initial_state(self) -> dict[str, Any]:
        layouts = self.layouts.values()
        constants = [layout.basis.constants() for layout in layouts]
        state = {
            f"basis.{name}": np.concatenate([np.tile(each[name], self.pools) for each in constants])
            for name in constants[0]
        }
        channels = DIMENSIONS * self._owners[:, None] + np.arange(DIMENSIONS)
        state |= {f"basis.signal{axis}": channels[:, axis] for axis in range(DIMENSIONS)}
        return state | {
            "basis.on": 1,
            "weights.i": np.repeat(np.arange(len(channels)), DIMENSIONS),
            "weights.j": channels.ravel(),
            "weights.w": np.ravel([layout.rest for layout in layouts])[channels.ravel()],
        }

    def weights(self, state: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """The part of a state that is learned."""
        return {"weights.w": state["weights.w"]}

    def ports(self) -> dict[str, Port]:
        ports = {}
        for name, cells in self.populations().items():
            short_by = "What the last answer fell short by, in degrees; 0 for no lesson"
            ports[f"{name}_input"] = Port("senses.signal", cells.description, self._channels(name))
            ports[f"{name}_on"] = Port("basis.on", "1 while there is such an input, else 0", cells.cells)
            ports[f"{name}_error"] = Port("readout.error", short_by, self._channels(name))
        return ports

    def outputs(self) -> dict[str, Port]:
        return {
            f"{name}_answer": Port("readout.answer", "Three angles, in degrees", self._channels(name))
            for name in self.layouts
        }

    def fields(self, name: str) -> NDArray[np.float64] | None:
        if name != "vision_to_eye":
            return None
        centres = self.layouts[name].basis.centres()[:, :2]
        return np.tile(np.degrees(np.arctan(centres / self.focal)), (self.pools, 1))

    def populations(self) -> dict[str, Population]:
        edges = np.searchsorted(self._owners, np.arange(len(self.layouts) + 1)).tolist()
        return {
            name: Population(
                "basis", range(*edges[number : number + 2]), each.description, "rate", PEAK_RATE_HZ
            )
            for number, (name, each) in enumerate(self.layouts.items())
        }


class SaccadeMap(Maps):
    """Gaussian cells for a target's place on the retinae, whose weighted sum is the saccade to it.

    The eyes' position scales each cell's response, so what is learned at one position is partly kept to it.
    """

    name = "saccade-map"
    citation = "EYESHOTS report 2011, tasks 4.2 and 5.3."
    Parameters = SaccadeMapParameters
    cells = BASIS + GAIN_FIELD
    activity = "field * tuning"

    @cached_property
    def layouts(self) -> dict[str, MapLayout]:
        p = self.parameters
        radii, growth = (p.radii, 1) if p.spacing == "uniform" else (p.largest_radii, p.growth)
        axes = (
            Axis(-extent, extent, centres, radius / p.radius_sds, growth, p.widening)
            for extent, centres, radius in zip(p.extent, p.centres, radii, strict=True)
        )
        return {"vision_to_eye": MapLayout(RETINAL, Basis(tuple(axes)))}

    @property
    def pools(self) -> int:
        return {"none": 1, "linear": 2, "gaussian": 7}[self.parameters.gain_fields]

    def initial_state(self) -> dict[str, Any]:
        p, order = self.parameters, np.arange(self.pools) - (self.pools - 1) / 2
        tuned = p.gain_fields == "gaussian"
        fields = {
            "slope": 2 * order / p.linear_reach * (not tuned),
            "preferred": order * p.gaussian_sd,
            "sharpness": np.full(self.pools, tuned / p.gaussian_sd),
            # With the eyes straight ahead, every kind of gain field learns equally fast.
            "height": np.full(self.pools, np.exp(-(order**2) * tuned).sum() ** -0.5),
        }
        each = len(self._owners) // self.pools
        return super().initial_state() | {f"basis.{name}": row.repeat(each) for name, row in fields.items()}

    def ports(self) -> dict[str, Port]:
        return super().ports() | {"eye": Port("basis.eye", "Version before the saccade, in degrees")}

    def fitted(self, rates: NDArray[Any], saccades: ArrayLike) -> dict[str, NDArray[Any]]:
        """The state in which each row of the cells' rates gives its saccade, by least squares."""
        rates = rates.reshape(len(rates), self.pools, -1).sum(axis=1)
        # With more threads, the order of sums and so the last digits would depend on the machine.
        with threadpool_limits(1):
            gram = rates.T @ rates
            weights = np.linalg.solve(gram + RIDGE * gram.mean() * np.eye(len(gram)), rates.T @ saccades)
        return {"weights.w": np.tile(weights.ravel(), self.pools)}


class Ranges(NamedTuple):
    """The least and the most of each coordinate that a body meets."""

    retina: tuple[Range, ...] = ((-1, 1),) * DIMENSIONS
    gaze: tuple[Range, ...] = ((-1, 1),) * DIMENSIONS
    joints: tuple[Range, ...] = ((-1, 1),) * DIMENSIONS


class BodyMaps(Maps):
    """Three maps that join the senses of an agent: vision to eye, eye to arm and arm to eye.

    Each population is divided by its total, and each lesson by the population's power. A task sets the
    `ranges` of its own body before any use.
    """

    name = "body-maps"
    citation = "EYESHOTS report 2011, task 4.2."
    Parameters = BodyMapsParameters
    sums = f"{Maps.sums}\ntotal_post = rate_pre : 1 (summed)\npower_post = rate_pre**2 : 1 (summed)"
    lesson = "learning_rate * error * total / (power + 1e-200)"
    answer = "weighted / (total + 1e-100)"
    ranges = Ranges()

    @cached_property
    def layouts(self) -> dict[str, MapLayout]:
        p = self.parameters

        def basis(ranges: tuple[Range, ...]) -> Basis:
            spans = [(high - low) * p.margin for low, high in ranges]
            return Basis(
                tuple(
                    Axis(middle - span / 2, middle + span / 2, p.centres, p.width * span / (p.centres - 1))
                    for middle, span in zip(np.mean(ranges, axis=1), spans, strict=True)
                )
            )

        retina, gaze, joints = self.ranges
        return {
            "vision_to_eye": MapLayout(RETINAL, basis(retina)),
            "eye_to_arm": MapLayout(
                "Version, elevation and vergence, in degrees", basis(gaze), np.mean(joints, axis=1)
            ),
            "arm_to_eye": MapLayout(
                "Shoulder azimuth and elevation and the elbow, in degrees",
                basis(joints),
                np.mean(gaze, axis=1),
            ),
        }
