"""`list` and `describe`: what there is, generated from the protocols and circuits themselves."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.registry import circuit_names, find_circuit
from visuomotor.commands.run import plan_run
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import dotted
from visuomotor.protocols.runner.registry import ProtocolLike, find_protocol, is_file, protocol_names
from visuomotor.reporting.description import Description, describe_circuit, describe_settings, paragraphs_of


def list() -> pd.DataFrame:
    """Every protocol and circuit: its name, kind and summary."""
    protocols = [(name, "protocol", paragraphs_of(find_protocol(name))[0]) for name in protocol_names()]
    circuits = [(name, "circuit", paragraphs_of(find_circuit(name))[0]) for name in circuit_names()]
    return pd.DataFrame([*protocols, *circuits], columns=["name", "kind", "summary"])


def describe(
    name: ProtocolLike | type[Circuit],
    *,
    circuits: Sequence[str | type[Circuit]] = (),
    set: Mapping[str, Any] | None = None,
) -> Description:
    """A task's places, timeline and wiring, and a protocol's or circuit's parameters, equations and citation.

    The result prints as the command does, its `tables["Parameters"]` has a row a parameter, and its
    `report("page.html")` writes it with pictures. A task is checked as it would be for a run.

    Args:
        name: As `list` gives it, a task's file or dict, or your own protocol's or circuit's class.
        circuits: Others in place of a protocol's own, as for `run`.
        set: A protocol's parameter values by dotted name.
    """
    is_circuit = isinstance(name, type) and issubclass(name, Circuit)
    if not is_circuit and (not isinstance(name, str) or name in protocol_names() or is_file(name)):
        return describe_settings(plan_run(name, dotted(set or {}), {}, circuits).settings)  # type: ignore[arg-type]
    if not is_circuit and name not in circuit_names():
        raise unknown("protocol or circuit", name, [*protocol_names(), *circuit_names()])
    if circuits or set:
        raise InputError(
            "Other circuits and parameter values go with a protocol or task, not with a circuit."
        )
    return describe_circuit(find_circuit(name))
