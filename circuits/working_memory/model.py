"""The loops as a circuit: their parts, ports and first weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.blueprint import MAIN_CLOCK, Blueprint, Code, Neurons, Part, Synapses
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.engine.speedups.bundled import Bundled
from visuomotor.circuits.engine.speedups.cheap_noise import CheapNoise
from visuomotor.circuits.engine.speedups.pooled import Pooled
from visuomotor.circuits.engine.speedups.single_precision import SinglePrecision
from visuomotor.circuits.engine.speedups.slower import SlowerLearning, SlowerSums
from visuomotor.circuits.senses import Sense
from visuomotor.circuits.working_memory import nuclei
from visuomotor.circuits.working_memory.anatomy import MOTOR, NUCLEI, SYMBOLS, Layer, layers
from visuomotor.circuits.working_memory.parameters import LoopParameters
from visuomotor.circuits.working_memory.projections import FOR_LEARNING, LEARNED, PROJECTIONS
from visuomotor.core.seeds import generator

DT, SLOW, WATCH = 0.001, "slow", "watch"
# Steps of the slow clock between two looks for potentials that have run away.
WATCH_EVERY = 4
NOISY = ("pfc", "m1", "striatum", "stn", "gpe", "gpi", "thalamus")

# No part of the model: it holds the switch of plasticity, and notes in which nuclei potentials have run away.
EXPERIMENTER = Neurons(
    "experimenter",
    1,
    "blocked : 1\nrunaways : 1\n" + "".join(f"in_{each} : 1\never_in_{each} : 1\n" for each in NOISY),
    regularly=(
        Code(
            "".join(f"ever_in_{each} += in_{each}\nrunaways += in_{each}\n" for each in NOISY),
            "end",
            clock=WATCH,
        ),
    ),
    clock=SLOW,
)
WATCHES = tuple(
    Synapses(
        f"{each}_watch",
        each,
        "experimenter",
        f"in_{each}_post = int(abs(m_pre) > runaway) : 1 (summed)",
        clock=WATCH,
    )
    for each in NOISY
)

# These projections leave their loop or predict reward. None feeds back within milliseconds, so they can wait.
OUTER = ("itc_to_pfc", "itc_to_motor_striatum", "pfc_to_motor_striatum", "striatum_to_snc")
AVERAGED = ("itc", "pfc", "striatum", "stn", "gpi", "thalamus")
SPEEDUPS = (
    SlowerLearning(tuple(each.name for each in LEARNED), SLOW, variables=("w", "c")),
    SlowerSums((*OUTER, *(each.name for each in FOR_LEARNING)), SLOW),
    Pooled(("striatum_to_striatum", "stn_to_gpi", "gpe_to_gpi", *(f"{each}_mean" for each in AVERAGED))),
    Bundled(
        (
            *("thalamus_to_pfc", "pfc_to_thalamus", "pfc_to_striatum", "striatum_to_gpi"),
            *("itc_to_motor_striatum", "pfc_to_motor_striatum", "m1_to_striatum"),
        )
    ),
    SinglePrecision((*NOISY, "snc")),
    CheapNoise(NOISY, SLOW),
)


class WorkingMemory(Circuit):
    """Two prefrontal loops learn what to hold in memory, and a motor loop learns which button to press.

    Each loop runs from cortex through striatum, GPi and thalamus back to cortex. A pause in GPi frees the
    thalamus, which keeps a cortical cell firing; STN ends the pause when a new stimulus arrives. Each loop's
    dopamine cell learns to predict reward, and its error changes the weights of that loop.
    """

    name = "working-memory"
    citation = "Schroll, Vitay and Hamker 2012, Neural Networks 26:59; EYESHOTS report 2011, task 3.3."
    Parameters = LoopParameters

    def __init__(self, parameters: LoopParameters, seed: int) -> None:
        super().__init__(parameters, seed)
        self.layers = layers(parameters)
        self.sizes = {nucleus: own[-1].cells.stop for nucleus, own in self.layers.items()}

    def blueprint(self) -> Blueprint:
        groups = nuclei.groups(self.parameters, self.sizes)
        parts: tuple[Part, ...] = (
            *groups,
            *(each.synapses() for each in PROJECTIONS),
            EXPERIMENTER,
            *WATCHES,
        )
        clocks = {MAIN_CLOCK: DT, SLOW: self.parameters.slow_dt, WATCH: WATCH_EVERY * self.parameters.slow_dt}
        return Blueprint(parts, clocks, "float32", SPEEDUPS)

    @property
    def learns(self) -> bool:
        return True

    def failure(self, outputs: Mapping[str, NDArray[Any]]) -> str | None:
        return f"a potential grew past {self.parameters.runaway:g}" if outputs["runaways"].any() else None

    def ports(self) -> Mapping[str, Port]:
        return {
            "stimulus": Port(
                "itc.stimulus", "Rate of each symbol's ITC cell", sense=Sense("symbols", symbols=SYMBOLS)
            ),
            "reward": Port("snc.reward", "The reward, which counts only at a response", sense="reward"),
            "response": Port("snc.response", "Rises from 0 to 1 at each response", sense="feedback"),
            "dopamine_clamp": Port("snc.clamped", "1 holds dopamine at its baseline"),
            "plasticity_block": Port(
                "experimenter.blocked", "1 holds all weights still, and recruits no loop"
            ),
        }

    def outputs(self) -> Mapping[str, Port]:
        last = self.sizes["snc"] - 1
        return {
            "buttons": Port("m1.u", "M1's rate for the left button and for the right one", command="buttons"),
            "dopamine": Port("snc.u", "The first prefrontal loop's dopamine", range(1, 2)),
            "recruited": Port(
                "snc.recruited", "1 once the last loop's SNc is at work", range(last, last + 1)
            ),
            "runaways": Port("experimenter.runaways", "Above 0 once a potential has passed `runaway`"),
        }

    def populations(self) -> Mapping[str, Population]:
        """Each nucleus as a whole, and its part in each loop."""
        found = {}
        for nucleus, description in NUCLEI.items():
            own = getattr(self.parameters, "cortex" if nucleus in ("itc", "pfc", "m1") else nucleus)
            whole = Population(nucleus, range(self.sizes[nucleus]), description, "u", own.rate_hz)
            for layer in self.layers[nucleus]:
                where = f"prefrontal loop {layer.loop}" if layer.loop else "motor loop"
                found[layer.name] = replace(whole, cells=layer.cells, description=f"{description}, {where}")
            found[nucleus] = whole
        return {"pfc": found["pfc"]} | found

    def initial_state(self) -> Mapping[str, ArrayLike]:
        state = self._cell_values()
        for projection in PROJECTIONS:
            ends, weights = [], []
            for source, target, present in projection.joined(self.layers):
                ends.append(np.argwhere(present) + np.array([source.cells.start, target.cells.start]))
                if projection.rule:
                    weights.append(self._first_weights(source, target, present.sum()))
            state[f"{projection.name}.i"], state[f"{projection.name}.j"] = np.concatenate(ends).T
            if weights:
                state[f"{projection.name}.w"] = np.concatenate(weights)
        for watch in WATCHES:
            cells = np.arange(self.sizes[watch.source])
            state |= {f"{watch.name}.i": cells, f"{watch.name}.j": 0 * cells}
        return state

    def _cell_values(self) -> dict[str, Any]:
        r, snc, loops = self.parameters.rules, self.parameters.snc, np.arange(self.sizes["snc"])

        def by_loop(nucleus: str, prefrontal: float, motor: float) -> NDArray[np.float64]:
            own = self.layers[nucleus]
            values = [motor if layer.loop == MOTOR else prefrontal for layer in own]
            return np.repeat(values, [len(layer.cells) for layer in own])

        return {
            "striatum.phi": by_loop("striatum", r.striatum_phi, r.motor_striatum_phi),
            "striatum.theta": by_loop("striatum", r.striatum_threshold, r.motor_striatum_threshold),
            "stn.phi": r.stn_phi,
            "gpi.phi": by_loop("gpi", r.gpi_phi, r.motor_gpi_phi),
            "gpi.b": by_loop("gpi", r.gpi_brake, r.motor_gpi_brake),
            "gpi.prefrontal": by_loop("gpi", 1, 0),
            "snc.phi": r.snc_phi,
            "snc.m": snc.baseline,
            "snc.closing": by_loop("snc", 0, np.exp(-snc.motor_window / snc.reward_tau)),
            "snc.recruited": loops <= 1,
            "snc.earlier_loop": np.maximum(loops - 1, 0),
        }

    def _first_weights(self, source: Layer, target: Layer, count: int) -> NDArray[np.float64]:
        w = self.parameters.weights
        start = {
            ("itc", "pfc"): w.itc_start,
            ("striatum", "gpi"): np.negative(w.direct_start),
            ("gpi", "gpi"): w.motor_gpi_lateral if target.loop == MOTOR else w.start,
            ("striatum", "snc"): 0.0,
        }.get((source.nucleus, target.nucleus), w.start)
        rng = generator(self.seed, f"weights {source.name} to {target.name}")
        return rng.uniform(np.min(start), np.max(start), count)

    def runaway_layers(self, state: Mapping[str, NDArray[Any]]) -> list[str]:
        """The layers in which a network has diverged, if it has."""
        found = []
        for nucleus in (each for each in NOISY if state[f"experimenter.ever_in_{each}"].any()):
            size = np.abs(state[f"{nucleus}.m"])
            # The run ends a moment after it is noticed, by when a potential may have swung back.
            limit = min(self.parameters.runaway, size.max())
            found += [layer.name for layer in self.layers[nucleus] if size[layer.span].max() >= limit]
        return found
