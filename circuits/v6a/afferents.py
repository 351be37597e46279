"""The rate populations that feed V6A, fused into one group of basis cells.

A cell's activity is its Gaussian tuning to some of the body's signals, times one more signal, its envelope.
Cells of gaze and of the motor command also have a planar gain field for the vertical.
The signals are the cells of a second group, which the ports fill.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.basis import DIMENSIONS, TUNING, Axis, Basis
from visuomotor.circuits.blueprint import Code, Neurons
from visuomotor.circuits.circuit import Population, Port
from visuomotor.circuits.senses import Sense, part
from visuomotor.circuits.v6a.parameters import V6AParameters

# Receptive fields of the retinal and attention cells: degrees to the right of, and above, the fovea.
VISUAL_FIELD = Basis((Axis(-24, 24, 7, 8), Axis(-24, 24, 7, 8)))
FIELD_CENTRES = np.array(
    [*product(*(np.linspace(axis.low, axis.high, axis.centres) for axis in VISUAL_FIELD.axes))]
)
PEAK_RATE_HZ = 50.0
GOLDEN_RATIO = (1 + 5**0.5) / 2

_FIELDS, _WIDTH = VISUAL_FIELD.size, VISUAL_FIELD.axes[0].sd
# Each signal's number of values, its meaning, and the sense that gives it in a task.
SIGNALS: dict[str, tuple[int, str, Sense | str | None]] = {
    "gaze": (2, "Version and vergence of the eyes, in degrees", part("gaze", 0, 2)),
    "gaze_elevation": (1, "Their elevation", part("gaze", 1)),
    "fixating": (1, "1 while the eyes are held on a target, else 0", "fixating"),
    "saccade_goal": (2, "Version and vergence at which the saccade aims", part("saccade_goal", 0, 2)),
    "saccade_goal_elevation": (1, "The elevation at which it aims", part("saccade_goal", 1)),
    "saccade_burst": (1, "Strength of the saccade burst, 0 to 1", "saccade_burst"),
    "joints": (3, "Shoulder azimuth, shoulder elevation and elbow angle, in degrees", "joints"),
    "movement": (
        2,
        "Rightward and forward displacement that the hand is to make, in metres",
        part("reach_vector", 0, 1, scale=0.01),
    ),
    "movement_up": (1, "Its upward displacement", part("reach_vector", 2, scale=0.01)),
    "command": (1, "Strength of the motor command, 0 to 1", "reach_command"),
    "retina": (_FIELDS, "Light in each receptive field, 0 to 1", Sense("lights", width=_WIDTH)),
    "attention": (_FIELDS, "Frontal eye field activity in each field, 0 to 1", Sense("cue", width=_WIDTH)),
    "always": (1, "", None),
}

EQUATIONS = f"""{TUNING}x0 : 1 (linked)
x1 : 1 (linked)
x2 : 1 (linked)
vertical : 1 (linked)
envelope : 1 (linked)
signal0 : integer (constant)
signal1 : integer (constant)
signal2 : integer (constant)
vertical_signal : integer (constant)
envelope_signal : integer (constant)
slope : 1 (constant)
fading : hertz (constant)  # 0 for a tonic cell
faded : 1
rate : 1
sent : 1  # the rate as V6A last heard it
gain : 1
drive : 1
"""

UPDATE = """
activity = envelope * tuning * clip(1 + slope * vertical, 0, 2)
rate = gain * clip(activity - faded + drive, 0, inf)
faded += (activity - faded) * fading * dt
"""


def in_receptive_fields(right: ArrayLike, up: ArrayLike) -> NDArray[np.float64]:
    """Places × cells: how much a point at each place, in degrees, falls into each receptive field."""
    across, along = (
        np.exp(
            -0.5
            * ((np.asarray(place)[..., None] - np.linspace(axis.low, axis.high, axis.centres)) / axis.sd) ** 2
        )
        for place, axis in zip((right, up), VISUAL_FIELD.axes, strict=True)
    )
    fields = across[..., :, None] * along[..., None, :]
    return fields.reshape(*fields.shape[:-2], VISUAL_FIELD.size)


def peaks_of(weights: NDArray[np.float32]) -> NDArray[np.float64]:
    """For cells × receptive fields of weights: the place, to a degree, where a light gives the most."""
    places = np.array([*product(*(np.arange(axis.low, axis.high + 1.0) for axis in VISUAL_FIELD.axes))])
    seen = in_receptive_fields(*places.T).T.astype(np.float32)
    return places[
        np.concatenate(
            [(weights[first : first + 1000] @ seen).argmax(axis=1) for first in range(0, len(weights), 1000)]
        )
    ]


def strongest_in_fields(maps: NDArray[Any], right: ArrayLike, up: ArrayLike) -> NDArray[Any]:
    """Times × cells, from times × places: an afferent follows the most active place in its field."""
    fields = in_receptive_fields(right, up).T.astype(np.float32)
    return np.column_stack([(maps * field).max(axis=1) for field in fields])


def _end_to_end(sizes: Sequence[int]) -> list[range]:
    return [range(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]


_SIGNAL_CELLS = dict(zip(SIGNALS, _end_to_end([width for width, *_ in SIGNALS.values()]), strict=True))


class Afferent(NamedTuple):
    """`coordinates`, `envelope` and `vertical` name signals. Without coordinates, each cell has its envelope.

    slope: the steepest of the cells' gain fields.
    """

    description: str
    basis: Basis
    coordinates: str | None
    envelope: str
    weight: float
    fading_time: float = np.inf
    vertical: str = "always"
    slope: float = 0.0


class Afferents:
    def __init__(self, p: V6AParameters) -> None:
        eyes = Basis((Axis(-48, 48, 8, p.version_sd), Axis(0, 26, 8, p.vergence_sd)))
        shoulder = Axis(-75, 25, 4, p.shoulder_sd)
        joints = Basis((shoulder, shoulder, Axis(42, 170, 6, p.elbow_sd)))
        reaches = Basis(
            (Axis(-0.18, 0.18, 4, p.sideways_sd / 100), Axis(-0.33, 0.33, 11, p.forward_sd / 100))
        )
        self.kinds = {
            "eye_position": Afferent("Version and vergence, tonic", eyes, "gaze", "always", p.eye_weight),
            "early_fixation": Afferent(
                "Version and vergence, fading", eyes, "gaze", "fixating", p.fixation_weight, p.fixation_fading
            ),
            "saccade": Afferent("Saccade burst", eyes, "saccade_goal", "saccade_burst", p.saccade_weight),
            "retina": Afferent(
                "Retinal stimuli", VISUAL_FIELD, None, "retina", p.retina_weight, p.retinal_fading
            ),
            "arm_posture": Afferent("Joint angles", joints, "joints", "always", p.posture_weight),
            "motor_command": Afferent(
                "Copy of the motor command", reaches, "movement", "command", p.command_weight
            ),
            "attention": Afferent(
                "Spatial attention from the FEF", VISUAL_FIELD, None, "attention", p.attention_weight
            ),
        }
        for name, vertical, slope in (
            ("eye_position", "gaze_elevation", p.elevation_slope),
            ("early_fixation", "gaze_elevation", p.elevation_slope),
            ("saccade", "saccade_goal_elevation", p.elevation_slope),
            ("motor_command", "movement_up", 100 * p.upward_slope),
        ):
            self.kinds[name] = self.kinds[name]._replace(vertical=vertical, slope=slope)
        sizes = [kind.basis.size for kind in self.kinds.values()]
        self.cells = dict(zip(self.kinds, _end_to_end(sizes), strict=True))
        self.size = sum(sizes)

    def parts(self) -> tuple[Neurons, Neurons]:
        links: dict[str, Any] = {f"x{axis}": ("body.signal", f"signal{axis}") for axis in range(DIMENSIONS)}
        links |= {name: ("body.signal", f"{name}_signal") for name in ("vertical", "envelope")}
        return (
            Neurons("body", _SIGNAL_CELLS["always"].stop, "signal : 1", clock="afferent"),
            Neurons(
                "afferents",
                self.size,
                EQUATIONS,
                threshold="abs(rate - sent) > afferent_tolerance",
                reset="sent = rate",
                links=links,
                regularly=(Code(UPDATE),),
                clock="afferent",
            ),
        )

    def initial_state(self) -> dict[str, NDArray[Any]]:
        pieces = [self._constants(kind) for kind in self.kinds.values()]
        state = {f"afferents.{name}": np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        always = _SIGNAL_CELLS["always"]
        return state | {"body.signal": np.arange(always.stop) == always.start}

    @staticmethod
    def _constants(kind: Afferent) -> dict[str, NDArray[Any]]:
        size = kind.basis.size
        values = {
            name: cells * (kind.coordinates is not None) for name, cells in kind.basis.constants().items()
        }
        coordinates = np.resize(_SIGNAL_CELLS[kind.coordinates or "always"], DIMENSIONS)
        values |= {f"signal{axis}": np.full(size, signal) for axis, signal in enumerate(coordinates)}
        values["envelope_signal"] = np.resize(_SIGNAL_CELLS[kind.envelope], size)
        values["vertical_signal"] = np.resize(_SIGNAL_CELLS[kind.vertical], size)
        # Steps of the golden ratio spread the slopes evenly among any few neighbours.
        values["slope"] = kind.slope * (2 * (np.arange(1, size + 1) * GOLDEN_RATIO % 1) - 1)
        return values | {"fading": np.full(size, 1 / kind.fading_time)}

    def ports(self) -> dict[str, Port]:
        return {
            name: Port("body.signal", about, _SIGNAL_CELLS[name], sense)
            for name, (_, about, sense) in SIGNALS.items()
            if about
        }

    def populations(self) -> dict[str, Population]:
        return {
            name: Population(
                "afferents", self.cells[name], kind.description, rate="rate", rate_hz=PEAK_RATE_HZ
            )
            for name, kind in self.kinds.items()
        }
