"""The protocols by name. Each loads on first use."""

import pkgutil
import runpy
import traceback
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.registry import register_circuit
from visuomotor.core.errors import InputError, VisuomotorError, unknown
from visuomotor.protocols.runner.checks import check_circuit_class, check_protocol
from visuomotor.protocols.runner.protocol import SHIPPED_TASKS, Protocol, shipped_task_file
from visuomotor.protocols.runner.settings import circuits_of

_PROTOCOLS: dict[str, str | type[Protocol]] = {
    "reach-in-depth": "task.toml",
    "delayed-response": "working_memory.protocol:DelayedResponse",
    "delayed-alternation": "working_memory.protocol:DelayedAlternation",
    "1-2-ax": "working_memory.protocol:OneTwoAX",
    "grasp": "grasp.protocol:Grasping",
    "fixation-in-depth": "task.toml",
    "covert-attention": "task.toml",
    "object-search": "object_search.protocol:ObjectSearch",
    "biased-competition": "biased_competition.protocol:BiasedCompetition",
    "vergence": "vergence.protocol:Vergence",
    "saccadic-adaptation": "saccadic_adaptation.protocol:SaccadicAdaptation",
    "look-and-reach": "look_and_reach.protocol:LookAndReach",
    "affordance-learning": "affordance_learning.protocol:AffordanceLearning",
    "allocentric-reach": "allocentric_reach.protocol:AllocentricReach",
}
ProtocolLike = str | Path | Mapping[str, Any] | type[Protocol]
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


def is_file(name: Any) -> bool:
    """Whether it names a TOML file, and not a protocol."""
    return isinstance(name, Path) or (isinstance(name, str) and name.lower().endswith(".toml"))


def _of_task(source: Any) -> type[Protocol]:
    return pkgutil.resolve_name("visuomotor.protocols.tasks.protocol:task_protocol")(source)


@cache
def _shipped_task(name: str) -> type[Protocol]:
    return _of_task(shipped_task_file(name))


def is_own_task(protocol: type[Protocol]) -> bool:
    """Whether it comes from a task file other than the shipped ones."""
    shipped = _shipped_task(protocol.name).content if protocol.name in SHIPPED_TASKS else {}
    return bool(protocol.content) and protocol.content != shipped


def find_protocol(name: ProtocolLike) -> type[Protocol]:
    """From its name, its class, a task file, or a dict with a task file's keys."""
    if is_file(name) or isinstance(name, Mapping):
        return _of_task(name)
    if name in [*SHIPPED_TASKS]:
        return _shipped_task(str(name))
    if not isinstance(name, str):
        check_protocol(name)
        return cast(type[Protocol], name)
    if name not in _PROTOCOLS:
        own = "One of your own needs @vm.register, and on the command line --plugin FILE.py."
        raise InputError(f"{unknown('protocol', name, _PROTOCOLS)} {own}")
    entry = _PROTOCOLS[name]
    return pkgutil.resolve_name(f"visuomotor.protocols.{entry}") if isinstance(entry, str) else entry
