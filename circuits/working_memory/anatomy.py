"""The cells of each nucleus in each loop. Loop 0 is the motor loop."""

from typing import NamedTuple

from visuomotor.circuits.working_memory.parameters import LoopParameters

SYMBOLS = ("1", "2", "A", "B", "C", "X", "Y", "Z")
BUTTONS = ("left", "right")
MOTOR = 0
NUCLEI = {
    "itc": "inferotemporal cortex",
    "pfc": "prefrontal cortex",
    "m1": "primary motor cortex",
    "striatum": "striatum",
    "stn": "subthalamic nucleus",
    "gpe": "external pallidum",
    "gpi": "internal pallidum",
    "thalamus": "thalamus",
    "snc": "dopamine cells",
}


class Layer(NamedTuple):
    """One nucleus's part in one loop. `cells` count within the nucleus."""

    nucleus: str
    loop: int
    cells: range

    @property
    def span(self) -> slice:
        return slice(self.cells.start, self.cells.stop)

    @property
    def name(self) -> str:
        if self.nucleus in ("itc", "m1"):
            return self.nucleus
        return f"{self.nucleus}_{self.loop or 'motor'}"


def layers(parameters: LoopParameters) -> dict[str, list[Layer]]:
    """Those of each nucleus: the prefrontal loops in order, and the motor loop last, but first in SNc."""
    prefrontal = dict.fromkeys(("pfc", "stn", "gpe", "gpi", "thalamus"), len(SYMBOLS))
    prefrontal |= {"striatum": parameters.striatal_cells, "snc": 1}
    motor = dict.fromkeys(("m1", "gpi", "thalamus"), len(BUTTONS))
    motor |= {"itc": len(SYMBOLS), "striatum": parameters.motor_striatal_cells, "snc": 1}
    loops = [*range(1, parameters.prefrontal_loops + 1), MOTOR]
    found: dict[str, list[Layer]] = {nucleus: [] for nucleus in NUCLEI}
    for nucleus, own in found.items():
        for loop in sorted(loops) if nucleus == "snc" else loops:
            if size := (motor if loop == MOTOR else prefrontal).get(nucleus):
                first = own[-1].cells.stop if own else 0
                own.append(Layer(nucleus, loop, range(first, first + size)))
    return found
