"""`list` and `describe`: what there is, generated from the protocols and circuits themselves."""

import pandas as pd

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.registry import circuit_names, find_circuit
from visuomotor.core.errors import unknown
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.protocols.runner.settings import Settings
from visuomotor.reporting.description import Description, describe_circuit, describe_settings, paragraphs_of


def list() -> pd.DataFrame:
    """Every protocol and circuit: its name, kind and summary."""
    protocols = [(name, "protocol", paragraphs_of(find_protocol(name))[0]) for name in protocol_names()]
    circuits = [(name, "circuit", paragraphs_of(find_circuit(name))[0]) for name in circuit_names()]
    return pd.DataFrame([*protocols, *circuits], columns=["name", "kind", "summary"])


def describe(name: str | type[Protocol] | type[Circuit]) -> Description:
    """A protocol's or circuit's parameters, equations and citation.

    The result prints as the command does, and its `tables["Parameters"]` has a row a parameter.

    Args:
        name: As `list` gives it, or your own protocol's or circuit's class.
    """
    is_circuit = isinstance(name, type) and issubclass(name, Circuit)
    if not is_circuit and (not isinstance(name, str) or name in protocol_names()):
        return describe_settings(Settings.of(find_protocol(name)))  # type: ignore[arg-type]
    if not is_circuit and name not in circuit_names():
        raise unknown("protocol or circuit", name, [*protocol_names(), *circuit_names()])
    return describe_circuit(find_circuit(name))
