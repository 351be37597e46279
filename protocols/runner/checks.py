"""Names the mistakes that are easy to make in one's own protocol or circuit, before anything is compiled."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from visuomotor.circuits.blueprint import Blueprint, Neurons
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.registry import find_circuit
from visuomotor.circuits.system import System
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.parameters import SeededParameters
from visuomotor.protocols.runner.protocol import Protocol


def check_protocol(protocol: Any) -> None:
    """The class, and the classes of its circuits."""
    _check_class(protocol, Protocol)
    for name in ("circuits", "conditions"):
        if not isinstance(getattr(protocol, name), list | tuple):
            raise InputError(
                f"{protocol.__name__}.{name} must be a tuple. One of a single item ends in a comma."
            )
    for circuit in protocol.circuits:
        check_circuit_class(find_circuit(circuit) if isinstance(circuit, str) else circuit)


def check_circuit_class(circuit: Any) -> None:
    _check_class(circuit, Circuit)
    if not re.fullmatch(r"[A-Za-z][\w-]*", circuit.name, re.ASCII):
        raise InputError(f"A circuit's name is a word of letters, digits, - and _, not '{circuit.name}'.")
    for member in circuit.member_types() if issubclass(circuit, System) else ():
        check_circuit_class(member)


def _check_class(kind: Any, base: type) -> None:
    if base not in getattr(kind, "__mro__", ()):
        raise InputError(f"Expected a subclass of vm.{base.__name__}, not {kind!r}.")
    if not isinstance(getattr(kind, "name", None), str):
        raise InputError(f'{kind.__name__} has no name. Add a line such as: name = "my-model"')
    if lacking := sorted(getattr(kind, "__abstractmethods__", ())):
        raise InputError(f"{kind.__name__} must define `{'` and `'.join(lacking)}`.")
    if not issubclass(kind.Parameters, SeededParameters):
        raise InputError(
            f"{kind.__name__}.Parameters must extend those of its base class, as in: "
            f"class Parameters({kind.__base__.__name__}.Parameters)"
        )
    try:
        kind.Parameters()
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, [kind.__name__, "Parameters", *first["loc"]]))
        raise InputError(f"The default of {where}: {first['msg'].removeprefix('Value error, ')}.") from None


def check_circuit(circuit: Circuit) -> None:
    """That an electrode can record it."""
    name, blueprint = type(circuit).__name__, circuit.blueprint()
    if not isinstance(blueprint, Blueprint):
        raise InputError(f"{name}.blueprint must return a vm.Blueprint of a tuple of parts, as in (cells,).")
    groups = {group.name: group for group in blueprint.of_kind(Neurons)}
    if not groups or not circuit.populations():
        raise InputError(f"{name} must define `{'populations' if groups else 'blueprint'}`.")
    for method, kind in ((circuit.ports, Port), (circuit.outputs, Port), (circuit.populations, Population)):
        if not isinstance(found := method(), Mapping) or not all(
            isinstance(each, kind) for each in found.values()
        ):
            raise InputError(f"{name}.{method.__name__} must return a dict of vm.{kind.__name__} by name.")
    for label, population in circuit.populations().items():
        if (group := groups.get(population.group)) is None:
            raise InputError(f"The population '{label}': {unknown('group', population.group, groups)}")
        if np.ndim(population.cells) != 1 or not np.isin(population.cells, range(group.size)).all():
            raise InputError(f"The population '{label}' must be a range of cells within range({group.size}).")
        if population.rate is None and group.threshold is None:
            raise InputError(
                f"The cells of '{label}' cannot spike. Give their Neurons a `threshold`, or give the "
                "Population the name of their `rate`."
            )


def check_trials(protocol: Protocol, trials: Any) -> None:
    """What the method `trials` returned."""
    source = f"{type(protocol).__name__}.trials"
    if not isinstance(trials, pd.DataFrame) or not len(trials):
        raise InputError(f"{source} must return a DataFrame with a row a trial.")
    for column in ("stop_time", *protocol.conditions):
        if column not in trials:
            raise InputError(f"{source} gives no column '{column}', only: {', '.join(map(str, trials))}.")
    stop = trials["stop_time"]
    if not pd.api.types.is_numeric_dtype(stop) or not (np.isfinite(stop) & (stop > 0)).all():
        raise InputError(f"{source} must give every trial a stop_time above 0, as a number of seconds.")
