"""The projections between the nuclei, and their learning rules.

As in the paper, x and y are the pre- and postsynaptic rates less the means of their layers, f is what
dopamine does to learning, a is the brake on an overactive cell, and c is an eligibility trace.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Code, Synapses
from visuomotor.circuits.working_memory.anatomy import MOTOR, Layer

# Places within a step. Brian2 sums inputs at -1, and advances potentials at 0.
MEANS, LEARNING, BOUNDS = -4, -3, -2
# The paper's weights have no largest size. This one keeps a diverging network finite until it is stopped.
POSITIVE, NEGATIVE, FREE = "w = clip(w, 0, 1e6)", "w = clip(w, -1e6, 0)", "w = clip(w, -1e6, 1e6)"


@dataclass(frozen=True)
class Projection:
    """The synapses from one nucleus onto another. `carries` is what each adds to a variable of its target.

    cells: whether each source cell reaches all cells of a layer, its own one, or all the others.
    loops: whether each layer reaches that of its own loop, those of all loops, or that of the motor loop.
    """

    source: str
    target: str
    carries: str
    _: KW_ONLY
    cells: Literal["all", "own", "others"] = "all"
    loops: Literal["own", "all", "motor"] = "own"
    rule: str = ""
    bounds: str = ""
    called: str = ""
    order: int = -1

    @property
    def name(self) -> str:
        return self.called or f"{self.source}_to_{self.target}"

    def synapses(self) -> Synapses:
        equations = f"{self.carries} : 1 (summed)"
        schedule = {f"summed_variable_{self.carries.split()[0]}": ("groups", self.order)}
        if not self.rule:
            return Synapses(self.name, self.source, self.target, equations, schedule=schedule)
        equations += f"\n{self.rule.strip()}\nx = deviation_pre : 1"
        equations += "\ny = deviation_post : 1" * (self.target != "snc")
        bounds = Code(self.bounds, "groups", BOUNDS)
        return Synapses(self.name, self.source, self.target, equations, regularly=(bounds,), order=LEARNING)

    def joined(
        self, layers: Mapping[str, Sequence[Layer]]
    ) -> Iterator[tuple[Layer, Layer, NDArray[np.bool_]]]:
        """Each pair of layers that it joins, and which pairs of cells, as sources × targets."""
        for source in layers[self.source]:
            for target in layers[self.target]:
                if target.loop == {"own": source.loop, "all": target.loop, "motor": MOTOR}[self.loops]:
                    own = np.eye(len(source.cells), len(target.cells), dtype=bool)
                    yield source, target, {"own": own, "others": ~own, "all": own | True}[self.cells]


SENSORY = """
dw/dt = plastic * (clip(x, 0, inf) * y - a * x * y * w) / rules_sensory_eta : 1 (clock-driven)
"""
THALAMOCORTICAL = """
dw/dt = plastic * (clip(x, 0, inf) * (y - rules_pfc_threshold) - a * y * y * w) / rules_pfc_eta
    : 1 (clock-driven)
"""
CORTICOTHALAMIC = """
dw/dt = plastic * (clip(x, 0, inf) * (y - rules_thalamus_threshold) - a * y * y * w) / rules_thalamus_eta
    : 1 (clock-driven)
"""
CORTICOSTRIATAL = """
dw/dt = plastic * (f * c - a * y * y * w) / rules_striatum_eta : 1 (clock-driven)
dc/dt = (h - c) / rules_striatum_trace : 1 (clock-driven)
h = (x - theta) * clip(y, 0, inf) : 1
"""
HYPERDIRECT = """
dw/dt = plastic * (f * c - a * y * y * w) / rules_stn_eta : 1 (clock-driven)
dc/dt = (h - c) / rules_stn_trace : 1 (clock-driven)
h = clip(x, 0, inf) * clip(y, 0, inf) : 1
"""
DIRECT = """
dw/dt = plastic * (-f * c - a_floor * y * y * w) / rules_gpi_eta : 1 (clock-driven)
dc/dt = (h - c) / rules_gpi_trace : 1 (clock-driven)
h = clip(x, 0, inf) * pause : 1
pause = 1 / (1 + exp(rules_gpi_slope * y)) - rules_gpi_threshold : 1
"""
LATERAL = """
dw/dt = plastic * prefrontal * (clip(-x, 0, inf) * clip(-y, 0, inf) - a * y * y * w) / rules_lateral_eta
    : 1 (clock-driven)
"""
PREDICTION = """
dw/dt = plastic * -f * clip(x, 0, inf) / rules_snc_eta : 1 (clock-driven)
"""
# A trace decays towards its aim h from above, but jumps up to it from below.
JUMP = "\nc = clip(c, h, inf)"


def _onto_striatum(source: str, variable: str, loops: Literal["own", "motor"] = "own") -> Projection:
    called = f"{source}_to_motor_striatum" * (loops == "motor")
    carries = f"{variable}_post = w * u_pre"
    return Projection(
        source, "striatum", carries, loops=loops, rule=CORTICOSTRIATAL, bounds=FREE + JUMP, called=called
    )


LEARNED = (
    Projection(
        "itc", "pfc", "from_itc_post = w * u_pre", cells="own", loops="all", rule=SENSORY, bounds=POSITIVE
    ),
    Projection("thalamus", "pfc", "from_thalamus_post = w * u_pre", rule=THALAMOCORTICAL, bounds=POSITIVE),
    Projection("pfc", "thalamus", "from_pfc_post = w * u_pre", rule=CORTICOTHALAMIC, bounds=POSITIVE),
    _onto_striatum("pfc", "from_pfc"),
    _onto_striatum("m1", "from_m1"),
    _onto_striatum("itc", "from_itc", "motor"),
    _onto_striatum("pfc", "from_other_loops", "motor"),
    Projection(
        "pfc", "stn", "from_pfc_post = w * u_pre", cells="own", rule=HYPERDIRECT, bounds=POSITIVE + JUMP
    ),
    Projection("striatum", "gpi", "from_striatum_post = w * u_pre", rule=DIRECT, bounds=NEGATIVE + JUMP),
    Projection(
        "gpi",
        "gpi",
        "from_gpi_post = w * clip(rules_lateral_onset - u_pre, 0, inf)",
        cells="others",
        rule=LATERAL,
        bounds=POSITIVE,
    ),
    Projection("striatum", "snc", "from_striatum_post = w * u_pre", rule=PREDICTION, bounds=FREE),
)
FIXED = (
    Projection(
        "striatum", "striatum", "from_striatum_post = -weights_striatal_inhibition * u_pre", cells="others"
    ),
    Projection("stn", "gpe", "from_stn_post = weights_stn_to_gpe * u_pre", cells="own"),
    Projection("stn", "gpi", "from_stn_post = weights_stn_to_gpi * u_pre"),
    Projection("gpe", "gpi", "from_gpe_post = -weights_gpe_to_gpi * u_pre"),
    Projection("gpi", "thalamus", "from_gpi_post = -weights_gpi_to_thalamus * u_pre", cells="own"),
    Projection("thalamus", "m1", "from_thalamus_post = weights_thalamus_to_m1 * u_pre", cells="own"),
    Projection("m1", "thalamus", "from_m1_post = weights_m1_to_thalamus * u_pre", cells="own"),
)
# What the learning rules need to know: each loop's dopamine, and each layer's mean rate.
FOR_LEARNING = (
    *(Projection("snc", each, "DA_post = u_pre", order=MEANS) for each in ("striatum", "stn", "gpi")),
    *(
        Projection(each, each, "mean_u_post = u_pre / N_incoming", called=f"{each}_mean", order=MEANS)
        for each in ("itc", "pfc", "m1", "striatum", "stn", "gpi", "thalamus")
    ),
)
PROJECTIONS = (*LEARNED, *FIXED, *FOR_LEARNING)
