"""Three controllers that turn foveal V1 responses into a vergence command, with no map of disparity."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Part, Synapses
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.vergence.fovea import CENTRE, SCALES, SHAPE
from visuomotor.circuits.vision.v1 import PHASE_SHIFTS
from visuomotor.core.parameters import SeededParameters, param
from visuomotor.core.seeds import generator

ControllerName = Literal["dual-mode", "linear", "convolutional"]
CONTROLLERS: tuple[ControllerName, ...] = get_args(ControllerName)
# The dual-mode controller's cells and the linear network, with the pools that each reads at each scale. The
# convolutional network's cells follow them, and read all. SHORT and ZERO keep to the centre of the fovea,
# because the wider fields see what lies around a small target.
ALL = slice(None)
LINEAR_CELLS: dict[str, dict[str, int | slice]] = {
    "long": {"fine": CENTRE, "middle": CENTRE, "coarse": ALL},
    "short": {"fine": CENTRE},
    "zero": {"fine": CENTRE},
    "linear": {"fine": CENTRE, "middle": CENTRE, "coarse": ALL},
}
# How many complex cells each of the two means that normalise them is taken over.
MEANS = {"channel": len(PHASE_SHIFTS), "pool": SHAPE[2]}
# The middle scale's centre tells whether there is texture. The fine one's can be blind to a narrow grating.
TEXTURE_POOL = SHAPE[1] + CENTRE
MEAN_RATE_HZ = 20.0
GIBALDI = "Gibaldi et al. 2010"

COMPLEX = """
energy : 1
channel_mean : 1 (linked)  # of the 7 cells with this orientation, place and scale
pool_mean : 1 (linked)  # of the 56 with this place and scale
channel : integer (constant)
pool : integer (constant)
rate : 1
gain : 1
drive : 1
"""
NORMALISE = """
divisor = (1 - pool_share) * channel_mean + pool_share * pool_mean + semisaturation
rate = gain * clip((energy + semisaturation) / divisor + drive, 0, inf)
"""

READOUT = """
visual : 1
postural : 1
y : 1
v : 1  # weight onto the convolutional network's output
hidden : 1 (constant)  # 1 in the convolutional network
delta : 1
"""
RESPOND = "y = (1 - hidden) * (visual + postural) + hidden * tanh(visual + postural)"

EYES = """
dvergence/dt = loop_gain * int(fovea > least_energy) * command / dt : 1
command = int(controller == 0) * dual + int(controller == 1) * y_linear + int(controller == 2) * network : 1
dual = locked * short_step * y_short + (1 - locked) * long_step * y_long : 1
locked = clip(0.5 + (y_zero - zero_threshold) / switch_width, 0, 1) : 1
network : 1
controller : integer
error : 1  # the teacher's: the vergence wanted, less the present one
"""
# Each linear cell has its own teacher. The hidden cells get the output's error, propagated back.
TEACH = """
d = error / disparity_range
wanted = network_step * tanh(error / network_step)
eager = linear_step * tanh(linear_slope * error / linear_step)
close = exp(-2 * d**2)
wide = tanh(long_slope * d)
teacher = int(i == 0) * wide + int(i == 1) * d * close + int(i == 2) * close + int(i == 3) * eager
step = learning_rate * plasticity
delta = step * ((1 - hidden) * linear_share * (teacher - y) + hidden * (1 - y**2) * v * (wanted - network))
v += step * hidden * (wanted - network) * y
"""


class VergenceParameters(SeededParameters):
    dt: float = param(0.025, "Time between frames", unit="s", range=(0.005, 0.1))
    semisaturation: float = param(1e-4, "Energy added before V1 is normalised", range=(1e-12, 1))
    pool_share: float = param(
        0.2, "Share of a cell's divisor that comes from all orientations", range=(0, 1), source="fitted"
    )
    least_energy: float = param(3e-3, "Mean foveal energy below which the eyes hold still", range=(0, 1))
    disparity_range: float = param(
        1.5, "Δ: the largest disparity that the fine scale codes", unit="deg", range=(0.2, 6), source=GIBALDI
    )
    zero_threshold: float = param(0.58, "ZERO at which SHORT has half the say", range=(0, 2), source="fitted")
    switch_width: float = param(
        0.5, "Span of ZERO over which it takes over", range=(0.001, 2), source="fitted"
    )
    long_slope: float = param(
        0.7, "What LONG is taught for a small error, per Δ", range=(0.1, 5), source="fitted"
    )
    long_step: float = param(1.5, "Step for a LONG of 1", unit="deg", range=(0, 10), source="fitted")
    short_step: float = param(2.5, "Step for a SHORT of 1", unit="deg", range=(0, 10), source="fitted")
    network_step: float = param(
        1.5,
        "Largest step that the convolutional network is taught",
        unit="deg",
        range=(0.1, 10),
        source="fitted",
    )
    linear_step: float = param(
        1.2, "The same for the linear one", unit="deg", range=(0.1, 10), source="fitted"
    )
    linear_slope: float = param(1.8, "Its step over a small error", range=(0.1, 5), source="fitted")
    loop_gain: float = param(1.0, "Factor on every command", range=(0, 10))
    vergence_limits: tuple[float, float] = param(
        (0.5, 40), "Least and most that the eyes can converge", unit="deg", range=(0.1, 90)
    )
    hidden_cells: int = param(12, "Cells in the convolutional network's learned layer", range=(1, 200))
    samples: int = param(2600, "Stereo pairs learned from", range=(10, 50_000))
    passes: int = param(8, "Times that each is shown", range=(0, 1000))
    learning_rate: float = param(0.005, "At first; it falls evenly to 0", range=(0, 0.05), source="fitted")
    linear_share: float = param(
        0.3, "Factor on that rate for the linear cells", range=(0, 1), source="fitted"
    )
    weight_decay: float = param(0.003, "Ridge penalty on the weights from V1", range=(0, 10), source="fitted")


class VergenceControl(Circuit):
    """Read-outs of binocular complex cells in the fovea, which drive the velocity of vergence.

    The dual-mode controller passes from a wide-range signal (LONG) to a precise one (SHORT) as a third
    detects that disparity is near zero. The linear network is one cell. The convolutional one sees 3 × 3
    places through a layer of tanh cells. All learn from a teacher, on textures that they are never tested on.
    """

    name = "vergence-control"
    citation = "EYESHOTS report 2011, task 2.1; Gibaldi et al. 2010."
    Parameters = VergenceParameters

    def __init__(self, parameters: VergenceParameters, seed: int, learning: bool = True) -> None:
        super().__init__(parameters, seed)
        self.learning = learning
        self.cells = np.arange(np.prod(SHAPE)).reshape(SHAPE)
        self.hidden = np.arange(len(LINEAR_CELLS) + parameters.hidden_cells) >= len(LINEAR_CELLS)

    def blueprint(self) -> Blueprint:
        def learns(statements: str, order: int = 1) -> tuple[Code, ...]:
            return (Code(statements, "end", order),) if self.learning else ()

        heard = {f"y_{name}": ("readout.y", f"y_{name}_cell") for name in LINEAR_CELLS}
        heard["fovea"] = ("pools.mean", "fovea_cell")
        hearing = "".join(f"{name} : 1 (linked)\n{name}_cell : integer (constant)\n" for name in heard)
        # Orders put the layers in sequence, so that a frame passes through all of them in one step.
        parts: tuple[Part, ...] = (
            *(
                Neurons(f"{each}s", self.cells.size // size, "mean : 1", order=1)
                for each, size in MEANS.items()
            ),
            Neurons(
                "complex",
                self.cells.size,
                COMPLEX,
                links={f"{each}_mean": (f"{each}s.mean", each) for each in MEANS},
                regularly=(Code(NORMALISE, "groups", 2),),
            ),
            Neurons("posture", 4, "angle : 1\nrest : 1 (constant)\nspan : 1 (constant)"),
            Neurons(
                "readout",
                len(self.hidden),
                f"{READOUT}error : 1 (linked)\nnetwork : 1 (linked)\nplasticity : 1 (shared)",
                links={"error": "eyes.error", "network": "eyes.network"},
                regularly=(Code(RESPOND, "groups", 5), *learns(TEACH, 0)),
                order=4,
            ),
            Neurons(
                "eyes",
                1,
                f"{EYES}{hearing}least : 1 (constant)\nmost : 1 (constant)",
                links=heard,
                regularly=(Code("vergence = clip(vergence, least, most)", "groups", 8),),
                order=7,
            ),
            *(
                Synapses(
                    f"to_{each}s", "complex", f"{each}s", f"mean_post = energy_pre / {size} : 1 (summed)"
                )
                for each, size in MEANS.items()
            ),
            Synapses(
                "from_v1",
                "complex",
                "readout",
                "w : 1\nvisual_post = w * (rate_pre - 1) : 1 (summed)",
                regularly=learns(
                    "w += delta_post * (rate_pre - 1) - learning_rate * plasticity * weight_decay * w"
                ),
            ),
            Synapses(
                "from_posture",
                "posture",
                "readout",
                "w : 1\nx = (angle_pre - rest_pre) / span_pre : 1\npostural_post = w * x : 1 (summed)",
                regularly=learns("w += delta_post * x"),
            ),
            Synapses("output", "readout", "eyes", "network_post = v_pre * y_pre : 1 (summed)"),
        )
        return Blueprint(parts, {"step": self.parameters.dt}, "float32")

    def initial_state(self) -> dict[str, Any]:
        rng, count = generator(self.seed, "weights"), len(self.hidden)
        reads = np.tile(self.hidden, (*SHAPE, 1))
        for cell, pools in enumerate(LINEAR_CELLS.values()):
            for scale, places in pools.items():
                reads[list(SCALES).index(scale), places, :, cell] = True
        pre, post = np.nonzero(reads.reshape(-1, count))
        cells = self.cells.ravel()
        means: dict[str, Any] = {}
        for each, size in MEANS.items():
            means |= {
                f"complex.{each}": cells // size,
                f"to_{each}s.i": cells,
                f"to_{each}s.j": cells // size,
            }
        # Version, elevation, vergence and a constant. Of these, the dual-mode cells get the constant alone.
        postural = np.ones((4, count), bool)
        postural[:3, : list(LINEAR_CELLS).index("linear")] = False
        return {
            **means,
            "from_v1.i": pre,
            "from_v1.j": post,
            "from_v1.w": self.hidden[post] * rng.normal(0, 0.02, len(post)),
            **dict(zip(("from_posture.i", "from_posture.j"), np.nonzero(postural), strict=True)),
            "posture.rest": [0, 0, 7, -1],
            "posture.span": [90, 90, 10, 1],
            "readout.hidden": self.hidden,
            "readout.v": self.hidden * rng.normal(0, 0.3, count),
            "output.i": np.arange(count),
            "output.j": np.zeros(count),
            **{f"eyes.y_{name}_cell": cell for cell, name in enumerate(LINEAR_CELLS)},
            "eyes.fovea_cell": TEXTURE_POOL,
            "eyes.least": min(self.parameters.vergence_limits),
            "eyes.most": max(self.parameters.vergence_limits),
        }

    @staticmethod
    def weights(state: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """The part of a state that is learned."""
        return {name: state[name] for name in ("from_v1.w", "from_posture.w", "readout.v")}

    def ports(self) -> dict[str, Port]:
        return {
            "energy": Port("complex.energy", "Pooled binocular energy: scales × places × cells"),
            "gaze": Port("posture.angle", "Version, elevation and vergence, in degrees", range(3)),
            "controller": Port("eyes.controller", f"Which drives the eyes, from 0: {', '.join(CONTROLLERS)}"),
            "error": Port("eyes.error", "While learning: the vergence wanted less the present, in degrees"),
            "plasticity": Port("readout.plasticity", "Factor on the learning rate"),
        }

    def populations(self) -> dict[str, Population]:
        each = self.cells[0].size
        return {
            f"v1_{name}": Population(
                "complex",
                range(number * each, (number + 1) * each),
                f"Complex cells tuned to 1/{16 * scale} cycles a pixel",
                "rate",
                MEAN_RATE_HZ,
            )
            for number, (name, scale) in enumerate(SCALES.items())
        }
