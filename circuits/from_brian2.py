"""`from_brian2`: a user's Brian2 network as a circuit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import brian2
import numpy as np
from brian2.core.namespace import get_local_namespace
from brian2.devices.device import RuntimeDevice
from numpy.typing import ArrayLike
from pydantic import create_model

from visuomotor.circuits.blueprint import Blueprint, Neurons, split
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.engine import hide_brian2_deprecations
from visuomotor.circuits.engine.translation import Translation, whole_group
from visuomotor.circuits.senses import Sense
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.parameters import SeededParameters, param

_DRIVE_UNITS = {"1": "", "volt": "mV", "amp": "pA", "siemens": "nS"}


def _end(blueprint: Blueprint, given: Any, what: str) -> tuple[str, str, range]:
    """The group, variable (or "") and cells of "group", "group.variable", a group, or (group, "variable")."""
    group, variable = given if isinstance(given, tuple) else (given, "")
    if isinstance(group, str) and "." in group:
        group, variable = split(group)
    name = group if isinstance(group, str) else getattr(whole_group(group), "name", repr(group))
    groups = {each.name: each for each in blueprint.of_kind(Neurons)}
    try:
        if name not in groups:
            raise unknown("group", name, groups)
        if variable:
            blueprint.declaration(f"{name}.{variable}")
    except InputError as error:
        raise InputError(f"The {what}: {error}") from None
    is_part = isinstance(group, brian2.Subgroup)
    return name, variable, range(group.start, group.stop) if is_part else range(groups[name].size)


def _ports(blueprint: Blueprint, given: Mapping[str, Any], kind: str) -> dict[str, Port]:
    ports = {}
    for name, each in given.items():
        group, variable, cells = _end(blueprint, each, f"{kind} '{name}'")
        if not variable:
            raise InputError(f"The {kind} '{name}' must name a variable, as in '{group}.v'.")
        line = blueprint.declaration(f"{group}.{variable}")
        if kind == "port" and not line.is_stored:
            raise InputError(f"The port '{name}' cannot be set, since an equation computes '{variable}'.")
        about = f"{variable} of {group}" + f", in {line.unit}" * (line.unit != "1")
        ports[name] = Port(f"{group}.{variable}", about, None if "shared" in line.flags else cells)
    return ports


def _population(
    blueprint: Blueprint, name: str, given: Any, ports: Mapping[str, Port], rate_hz: float
) -> Population:
    group, rate, cells = _end(blueprint, given, f"population '{name}'")
    if not rate and not blueprint[group].threshold:
        raise InputError(f"The cells of '{name}' cannot spike. Name their rate, as in '{group}.r'.")
    is_in_hertz = bool(rate) and blueprint.declaration(f"{group}.{rate}").unit != "1"
    inputs = [
        blueprint.declaration(port.variable) for port in ports.values() if split(port.variable)[0] == group
    ]
    driven = next((line for line in inputs if not line.is_differential), None)
    if blueprint[group].has_gain:
        driven = blueprint.declaration(f"{group}.drive")
    unit = _DRIVE_UNITS.get(driven.unit, driven.unit) if driven else ""
    return Population(
        group,
        cells,
        f"Cells of {group}",
        rate or None,
        1.0 if is_in_hertz else rate_hz,
        unit,
        driven and driven.name,
    )


def from_brian2(
    network: brian2.Network,
    name: str = "brian2",
    *,
    ports: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    populations: Mapping[str, Any] | None = None,
    fields: Mapping[str, ArrayLike] | None = None,
    senses: Mapping[str, Sense | str] | None = None,
    commands: Mapping[str, str] | None = None,
    rate_hz: float = 100.0,
    namespace: Mapping[str, Any] | None = None,
) -> type[Circuit]:
    """Turn a Brian2 network into a circuit that can be compiled, wired, recorded, perturbed and swept.

    The circuit starts from the network's wiring and values as they are now. Each outside constant in its
    equations becomes a parameter, in SI units. Monitors are left out. What cannot be carried over, such as
    a `NetworkOperation`, is refused by name.

    Args:
        network: A `brian2.Network`, on Brian2's default device.
        name: The circuit's name, as in `circuit.NAME.PARAMETER`.
        ports: For each input, its "group.variable", or `(group[a:b], "variable")` for some cells. A
            perturbation's drive adds to the first port of the population's group.
        outputs: The variables that others may read, in the same form.
        populations: For each, a spiking group or subgroup, or its name; for rate cells, the variable that
            holds the rate. By default, every spiking `NeuronGroup`.
        fields: For a population, port or output: cells × (version, elevation), in degrees.
        senses: For a port, what it takes from the world of a task file, such as "gaze" or a `vm.Sense`.
        commands: For an output, the command that it gives to the body, such as "buttons".
        rate_hz: The spikes a second that the electrode records for a rate of 1, if it has no unit.
        namespace: The values of outside constants. By default, those that the caller sees, as in Brian2.

    Returns:
        A subclass of `vm.Circuit`.
    """
    hide_brian2_deprecations()
    if not isinstance(network, brian2.Network):
        raise InputError(f"Expected a brian2.Network, such as Network(collect()), not {network!r}.")
    if not isinstance(brian2.get_device(), RuntimeDevice):
        raise InputError("Build the network without set_device, so that its values can be read.")
    # The objects may never run in Brian2 itself, which it would take for a mistake.
    brian2.BrianLogger.suppress_name("unused_brian_object")
    found = Translation(network, get_local_namespace(level=1) if namespace is None else namespace)
    blueprint, state = found.blueprint, found.state
    for group in blueprint.of_kind(Neurons):
        gain, drive = (state.get(f"{group.name}.{each}") for each in ("gain", "drive"))
        if group.has_gain and (np.any(gain != 1) or np.any(drive != 0)):
            raise InputError(
                f"The group '{group.name}' has both `gain` and `drive`, which a perturbation sets. Start "
                "them at 1 and 0, or rename one."
            )
    own_ports = _ports(blueprint, ports or {}, "port")
    own_outputs = _ports(blueprint, outputs or {}, "output")
    for own, kind, field, roles in (
        (own_ports, "port", "sense", senses),
        (own_outputs, "output", "command", commands),
    ):
        for key, role in (roles or {}).items():
            if key not in own:
                raise unknown(kind, key, own)
            own[key] = replace(own[key], **{field: role})  # type: ignore[arg-type]
    if populations is None:
        cells = (each for each in found.objects if type(each) is brian2.NeuronGroup)
        populations = {each.name: each.name for each in cells if "spike" in each.events}
    own_populations = {
        key: _population(blueprint, key, each, own_ports, rate_hz) for key, each in populations.items()
    }
    places = {key: np.asarray(each, dtype=float) for key, each in (fields or {}).items()}
    ends: dict[str, Any] = {**own_ports, **own_outputs, **own_populations}
    for key, each in places.items():
        if key not in ends:
            raise unknown("population, port or output", key, ends)
        if each.shape != (shape := (len(ends[key].cells or [0]), 2)):
            raise InputError(f"The fields of '{key}' must have the shape {shape}, not {each.shape}.")
    declared: dict[str, Any] = {
        key: (type(value), param(value, "From the Brian2 network", unit="" if unit == "1" else unit))
        for key, (value, unit) in found.constants.items()
    }
    members = {
        "__doc__": "A Brian2 network of your own.",
        "name": name,
        "Parameters": create_model("Parameters", __base__=SeededParameters, **declared),
        "blueprint": lambda self: blueprint,
        "initial_state": lambda self: state,
        "ports": lambda self: own_ports,
        "outputs": lambda self: own_outputs,
        "populations": lambda self: own_populations,
        "fields": lambda self, name: places.get(name),
    }
    return type(name, (Circuit,), members)
