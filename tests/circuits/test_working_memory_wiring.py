"""Weight matrices in Brian2's bundled synapses, for any size of the loops."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.circuits.working_memory.synapses import RULES, slots


@settings(max_examples=10, deadline=None)
@given(st.integers(1, 3), st.integers(2, 20), st.integers(2, 20))
def test_each_weight_joins_its_own_two_cells_and_comes_back_in_its_place(loops, prefrontal, motor):
    sizes = {"prefrontal_loops": loops, "striatal_cells": prefrontal, "motor_striatal_cells": motor}
    circuit = WorkingMemory(WorkingMemory.Parameters(**sizes), seed=1)
    wiring, state, matrices = circuit.wiring, circuit.initial_state(), circuit.first_weights(1)
    for name, rule in RULES.items():
        wanted, found = np.zeros((2, wiring.cells, wiring.cells))
        for each, matrix in matrices.items():
            if each.synapses == name:
                wanted[np.ix_(each.source.cells, each.target.cells)] = matrix
        for slot in slots(rule.width):
            sources = state[f"bundles.cell{slot}"][state[f"{name}.i"]] if slot else state[f"{name}.i"]
            np.add.at(found, (sources, state[f"{name}.j"]), state[f"{name}.w{slot}"])
        np.testing.assert_array_equal(found, wanted)
    for each, matrix in wiring.unpacked("w", state).items():
        np.testing.assert_array_equal(matrix, matrices[each].astype(np.float32))
