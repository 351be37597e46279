"""The protocols by name. Each loads on first use."""

import pkgutil
import runpy
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.registry import register_circuit
from visuomotor.core.errors import InputError, VisuomotorError, unknown
from visuomotor.protocols.runner.checks import check_circuit_class, check_protocol
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.settings import circuits_of

_PROTOCOLS: dict[str, str | type[Protocol]] = {
    "reach-in-depth": "reach_in_depth.protocol:ReachInDepth",
    "delayed-response": "working_memory.protocol:DelayedResponse",
    "delayed-alternation": "working_memory.protocol:DelayedAlternation",
    "1-2-ax": "working_memory.protocol:OneTwoAX",
    "grasp": "grasp.protocol:Grasping",
    "fixation-in-depth": "fixation_in_depth.protocol:FixationInDepth",
    "covert-attention": "covert_attention.protocol:CovertAttention",
    "object-search": "object_search.protocol:ObjectSearch",
    "biased-competition": "biased_competition.protocol:BiasedCompetition",
    "vergence": "vergence.protocol:Vergence",
    "saccadic-adaptation": "saccadic_adaptation.protocol:SaccadicAdaptation",
    "look-and-reach": "look_and_reach.protocol:LookAndReach",
    "affordance-learning": "affordance_learning.protocol:AffordanceLearning",
    "allocentric-reach": "allocentric_reach.protocol:AllocentricReach",
}
Registered = TypeVar("Registered", bound=type[Protocol] | type[Circuit])


def register(protocol: Registered) -> Registered:
    """Make a protocol with its circuits, or a circuit alone, known by name. Works as a class decorator."""
    if isinstance(protocol, type) and issubclass(protocol, Circuit):
        check_circuit_class(protocol)
        register_circuit(protocol)
        return protocol
    check_protocol(protocol)
    if isinstance(_PROTOCOLS.get(protocol.name), str):
        raise InputError(f"'{protocol.name}' is a built-in protocol. Give yours another name.")
    _PROTOCOLS[protocol.name] = kind = cast(type[Protocol], protocol)
    for circuit in circuits_of(kind):
        register_circuit(circuit)
    return protocol


def load_plugins(paths: Iterable[Path] | None) -> None:
    """Run the Python files that the user named, so that they can register their protocols."""
    for path in paths or ():
        if not path.is_file():
            raise InputError(f"There is no plugin file {path}.")
        # Brian2 wires a network from NumPy's global generator, and a run file must get the same wiring again.
        np.random.seed(0)  # noqa: NPY002
        try:
            runpy.run_path(str(path), run_name="visuomotor_plugin")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f", line {each.lineno}" for each in frames[::-1] if each.filename == str(path)), "")
            kind = "" if isinstance(error, VisuomotorError) else f"{type(error).__name__}: "
            raise InputError(f"{path}{line}: {kind}{error}") from error


def protocol_names() -> list[str]:
    return list(_PROTOCOLS)


def find_protocol(name: str | type[Protocol]) -> type[Protocol]:
    if not isinstance(name, str):
        check_protocol(name)
        return name
    if name not in _PROTOCOLS:
        own = "One of your own needs @vm.register, and on the command line --plugin FILE.py."
        raise InputError(f"{unknown('protocol', name, _PROTOCOLS)} {own}")
    entry = _PROTOCOLS[name]
    return pkgutil.resolve_name(f"visuomotor.protocols.{entry}") if isinstance(entry, str) else entry
