"""`to_brian2`: a circuit as Brian2's own objects, for use in plain Brian2 code."""

from collections.abc import Mapping
from typing import Any

import brian2
from brian2.devices.device import RuntimeDevice

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine import hide_brian2_deprecations
from visuomotor.circuits.engine.network import BuiltNetwork, wired
from visuomotor.circuits.engine.projections import AsSynapses
from visuomotor.circuits.engine.simulator import starting_state
from visuomotor.circuits.registry import find_circuit
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.protocols.runner.settings import Settings


def to_brian2(
    circuit: str | type[Circuit], *, seed: int | None = None, set: Mapping[str, Any] | None = None
) -> brian2.Network:
    """A circuit as a `brian2.Network`, with its wiring and values, on Brian2's current device.

    Its groups have the names that `describe` lists, as in `network["cells"]`; in a system, such as
    `network["v6a__cells"]`. Parameters are shared variables of the groups that use them.

    Args:
        circuit: A name such as "v6a", or a subclass of `vm.Circuit`.
        seed: Gives the wiring that `vm.run` has with the same seed; 0 by default.
        set: Parameter values by dotted name, such as "circuit.v6a.neurons".
    """
    hide_brian2_deprecations()
    kind = find_circuit(circuit)
    made = Settings.alone(kind).updated(set, seed).circuit(kind)
    blueprint, constants = made.with_constants()
    if not blueprint.parts:
        raise InputError(f"'{kind.name}' is solved in closed form, and has no Brian2 network.")
    state = {**starting_state(made, blueprint, constants), **made.random_start(generator(made.seed, "start"))}
    listed = AsSynapses(blueprint)
    state = listed.state(state)
    built = BuiltNetwork(listed.blueprint, wired(state), isinstance(brian2.get_device(), RuntimeDevice))
    built.fill(state)
    return built.network
