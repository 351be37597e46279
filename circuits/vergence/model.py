"""Three controllers that turn foveal V1 responses into a vergence command, with no map of disparity."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons, Part, Synapses
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.vergence.fovea import CENTRE, POOL_PLACES, SCALES, SHAPE
from visuomotor.circuits.vergence.parameters import VergenceParameters
from visuomotor.circuits.vision.v1 import PHASE_SHIFTS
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

COMMAND = """
velocity : hertz
textured : 1
step = int(controller == 0) * dual + int(controller == 1) * y_linear + int(controller == 2) * network : 1
dual = locked * short_step * y_short + (1 - locked) * long_step * y_long : 1
locked = clip(0.5 + (y_zero - zero_threshold) / switch_width, 0, 1) : 1
network : 1
controller : integer
error : 1  # the teacher's: the vergence wanted, less the present one
"""
STEER = """
textured = int(fovea > least_energy)
velocity = clip(loop_gain * textured * step, least - vergence, most - vergence) / dt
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
        heard["vergence"] = ("posture.angle", "vergence_cell")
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
                links={"error": "command.error", "network": "command.network"},
                regularly=(Code(RESPOND, "groups", 5), *learns(TEACH, 0)),
                order=4,
            ),
            Neurons(
                "command",
                1,
                f"{COMMAND}{hearing}least : 1 (constant)\nmost : 1 (constant)",
                links=heard,
                regularly=(Code(STEER, "groups", 8),),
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
            Synapses("output", "readout", "command", "network_post = v_pre * y_pre : 1 (summed)"),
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
            **{f"command.y_{name}_cell": cell for cell, name in enumerate(LINEAR_CELLS)},
            "command.fovea_cell": TEXTURE_POOL,
            "command.vergence_cell": 2,
            "command.least": min(self.parameters.vergence_limits),
            "command.most": max(self.parameters.vergence_limits),
        }

    @staticmethod
    def weights(state: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """The part of a state that is learned."""
        return {name: state[name] for name in ("from_v1.w", "from_posture.w", "readout.v")}

    def ports(self) -> dict[str, Port]:
        return {
            "energy": Port("complex.energy", "Pooled binocular energy: scales × places × cells"),
            "gaze": Port("posture.angle", "Version, elevation and vergence, in degrees", range(3)),
            "controller": Port("command.controller", f"Which one is used, from 0: {', '.join(CONTROLLERS)}"),
            "error": Port("command.error", "While learning: degrees of vergence that are missing"),
            "plasticity": Port("readout.plasticity", "Factor on the learning rate"),
        }

    def outputs(self) -> dict[str, Port]:
        return {
            "velocity": Port("command.velocity", "Of vergence until the next frame, in degrees a second"),
            "textured": Port("command.textured", "1 if the fovea has enough texture to go by, else 0"),
        }

    def fields(self, name: str) -> NDArray[np.float64] | None:
        scale = SCALES.get(name.removeprefix("v1_"))
        return None if scale is None else scale * POOL_PLACES.repeat(SHAPE[2], axis=0)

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
