"""The loops as a circuit: their cells' constants, their first weights, and what a saved network holds."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.blueprint import MAIN_CLOCK, Blueprint
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.working_memory import equations
from visuomotor.circuits.working_memory.anatomy import MOTOR, NUCLEI, Anatomy, Layer, Projection
from visuomotor.circuits.working_memory.parameters import LoopParameters
from visuomotor.circuits.working_memory.synapses import RULES, SLOW
from visuomotor.circuits.working_memory.wiring import Arrays, Matrices, Wiring
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator

DT = 0.001
# With the weights and traces, these decide all that a network does next.
CARRIED = {"cells": ("m", "brake", "floor_brake"), "snc": ("m", "reward", "expectation", "recruited")}
SYNAPTIC = {"w": "weights", "c": "traces"}


def _name(variable: str, projection: Projection) -> str:
    return f"{SYNAPTIC[variable]} {projection.source.name} to {projection.target.name}"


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
        self.anatomy = Anatomy(parameters)
        self.wiring = Wiring(self.anatomy)

    def blueprint(self) -> Blueprint:
        parts = equations.parts(
            cells=self.wiring.cells,
            bundles=len(self.wiring.bundles),
            layers=len(self.wiring.layers),
            # One more pool stays empty, for the cells that have none.
            pools=len(self.anatomy.pools()) + 1,
            loops=len(self.anatomy.loops),
        )
        return Blueprint(parts, {MAIN_CLOCK: DT, SLOW: self.parameters.slow_dt}, "float32")

    def ports(self) -> Mapping[str, Port]:
        return {
            "stimulus": Port(
                "cells.stimulus", "Rate of each symbol's ITC cell", self.anatomy.of("itc")[0].cells
            ),
            "reward": Port("snc.reward_given", "The reward, which counts only at a response"),
            "response": Port("snc.response", "1 for one step of the slow clock at each response"),
        }

    def populations(self) -> Mapping[str, Population]:
        """Each nucleus as a whole, and its part in each loop."""
        found = {}
        for nucleus, description in NUCLEI.items():
            layers, group = self.anatomy.of(nucleus), "snc" if nucleus == "snc" else "cells"
            whole = range(min(each.cells.start for each in layers), max(each.cells.stop for each in layers))
            rate_hz = self._nucleus(nucleus).rate_hz
            for layer in layers:
                where = f"prefrontal loop {layer.loop}" if layer.loop else "motor loop"
                found[layer.name] = Population(group, layer.cells, f"{description}, {where}", "u", rate_hz)
            found[nucleus] = Population(group, whole, description, "u", rate_hz)
        return {"pfc": found["pfc"]} | found

    def _nucleus(self, nucleus: str) -> Any:
        return getattr(self.parameters, "cortex" if nucleus in ("itc", "pfc", "m1") else nucleus)

    def initial_state(self) -> Mapping[str, ArrayLike]:
        weights = self.wiring.packed("w", self.first_weights(self.seed))
        return self._cell_constants() | self._dopamine_cells() | self.wiring.connections() | weights

    def _cell_constants(self) -> Arrays:
        pools = self.anatomy.pools()
        state: Arrays = defaultdict(lambda: np.zeros(self.wiring.cells))
        for number, layer in enumerate(self.wiring.layers):
            values = {"brake_tau": DT, "eta": 1.0} | self._nucleus(layer.nucleus).model_dump(
                exclude={"rate_hz"}
            )
            values |= self._rule_constants(layer) | {"layer": number, "loop": layer.loop}
            values["pool"] = list(pools).index(layer) if layer in pools else len(pools)
            values["own_weight"] = pools.get(layer, {}).get(layer, 0.0)
            values["leak"], values["brake_leak"] = DT / values.pop("tau"), DT / values.pop("brake_tau")
            if values["knee"] is None:
                values["knee"] = self.parameters.runaway
            if layer.nucleus == "itc":
                values |= {"noise": 0.0, "baseline": 0.0}
            values["noise_grain"] = values.pop("noise") / equations.DRAWS
            for name, value in values.items():
                state[f"cells.{name}"][layer.cells] = value
        return {**state, "cells.half": np.array([0.5])}

    def _rule_constants(self, layer: Layer) -> dict[str, float]:
        """What differs between the targets of one rule."""
        r, motor = self.parameters.rules, layer.loop == MOTOR
        return {
            "pfc": {"eta": r.pfc_eta, "threshold": r.pfc_threshold},
            "thalamus": {"eta": r.thalamus_eta, "threshold": r.thalamus_threshold},
            "striatum": {
                "phi": r.motor_striatum_phi if motor else r.striatum_phi,
                "threshold": r.motor_striatum_threshold if motor else r.striatum_threshold,
            },
            "stn": {"phi": r.stn_phi},
            "gpi": {
                "phi": r.motor_gpi_phi if motor else r.gpi_phi,
                "floor_gain": r.motor_gpi_brake if motor else r.gpi_brake,
            },
        }.get(layer.nucleus, {})

    def _dopamine_cells(self) -> Arrays:
        snc, loops = self.parameters.snc, np.arange(len(self.anatomy.loops))
        return {
            "snc.m": np.full(len(loops), snc.baseline),
            "snc.level": np.ones(len(loops)),
            "snc.recruited": loops <= 1,
            "snc.earlier_loop": np.maximum(loops - 1, 0),
            "snc.closing": np.where(loops == MOTOR, np.exp(-snc.motor_window / snc.reward_tau), 0),
        }

    def first_weights(self, seed: int) -> Matrices:
        """Each projection as sources × targets: all that differs between the networks of two seeds."""
        matrices = {}
        for each in self.anatomy.projections():
            low, high = np.sort(np.broadcast_to(each.weight, 2))
            matrices[each] = np.zeros(each.mask.shape)
            matrices[each][each.mask] = generator(seed, _name("w", each)).uniform(low, high, each.mask.sum())
        return matrices

    def _plastic(self, variable: str) -> list[Projection]:
        """The learned projections that have weights, or traces."""
        rules = [name for name, rule in RULES.items() if variable == "w" or rule.trace]
        return [each for each in self.anatomy.projections() if each.synapses in rules]

    def saved(self, state: Mapping[str, NDArray[Any]]) -> Arrays:
        """A network as plain arrays: its activity, and its weights and traces as sources × targets."""
        arrays = {name: state[name] for name in self._carried()}
        for variable in SYNAPTIC:
            matrices = self.wiring.unpacked(variable, state)
            arrays |= {_name(variable, each): matrices[each] for each in self._plastic(variable)}
        return arrays

    def _carried(self) -> dict[str, tuple[int, ...]]:
        sizes = {"cells": self.wiring.cells, "snc": len(self.anatomy.loops)}
        return {f"{group}.{name}": (sizes[group],) for group, names in CARRIED.items() for name in names}

    def restored(self, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
        """The state that carries on from `saved` arrays."""
        shapes = {_name(v, each): each.mask.shape for v in SYNAPTIC for each in self._plastic(v)}
        for name, shape in (shapes | self._carried()).items():
            if name not in arrays or arrays[name].shape != shape:
                found = f"shape {arrays[name].shape}" if name in arrays else "no values"
                raise InputError(
                    f"The saved network has another shape than this circuit: '{name}' has {found}, "
                    f"not {shape}. Set the numbers of loops and striatal cells as they were in its run."
                )
        state = {name: arrays[name] for name in self._carried()}
        for variable in SYNAPTIC:
            matrices = {each: arrays[_name(variable, each)] for each in self._plastic(variable)}
            state |= self.wiring.packed(variable, matrices)
        return state

    def runaway_layers(self, state: Mapping[str, NDArray[Any]]) -> list[str]:
        """The layers in which a network has diverged, if it has."""
        if not state["watch.runaways"].any():
            return []
        size = np.abs(state["cells.m"])
        # The run ends a step after it is noticed, by when a potential may have swung back.
        limit = min(self.parameters.runaway, size.max())
        return [layer.name for layer in self.wiring.layers if size[layer.cells].max() >= limit]
