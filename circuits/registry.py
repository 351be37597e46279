"""The circuits by name. Each shipped one loads on first use."""

import pkgutil
from typing import Any

from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError, unknown

SHIPPED = {
    "v6a": "V6A",
    "attention": "AttentionLoop",
    "working-memory": "WorkingMemory",
    "saam": "SAAM",
    "vergence-control": "VergenceControl",
    "saccade-map": "SaccadeMap",
    "body-maps": "BodyMaps",
    "eyes": "Eyes",
    "arm": "Arm",
    "contention-scheduling": "ContentionScheduling",
    "landmark-observer": "LandmarkObserver",
}
_USERS: dict[str, type[Circuit]] = {}


def label_of(circuit: type[Circuit]) -> str:
    """What `find_circuit` knows it by. A changed copy that keeps a shipped name goes by its class's name."""
    is_changed_copy = circuit.name in SHIPPED and circuit is not find_circuit(circuit.name)
    return circuit.__name__ if is_changed_copy else circuit.name


def register_circuit(circuit: type[Circuit]) -> None:
    if (label := label_of(circuit)) not in SHIPPED:
        _USERS[label] = circuit


def circuit_names() -> list[str]:
    return list(dict.fromkeys([*SHIPPED, *_USERS]))


def find_circuit(name: Any) -> type[Circuit]:
    """A circuit's class, from its name or from the class itself."""
    if isinstance(name, type) and issubclass(name, Circuit):
        return name
    if not isinstance(name, str):
        hint = " Turn a brian2.Network into one with vm.from_brian2." * (type(name).__name__ == "Network")
        raise InputError(f"Expected a circuit's name or a subclass of vm.Circuit, not {name!r}.{hint}")
    if name in SHIPPED:
        return pkgutil.resolve_name(f"visuomotor.circuits:{SHIPPED[name]}")
    if name not in _USERS:
        own = "One of your own needs vm.register, and on the command line --plugin FILE.py."
        raise InputError(f"{unknown('circuit', name, circuit_names())} {own}")
    return _USERS[name]
