"""What every circuit offers: parameters, equations, ports, outputs and populations."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import dedent
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.block import Output
from visuomotor.circuits.blueprint import Blueprint, Neurons, Projection, Synapses
from visuomotor.circuits.senses import Sense
from visuomotor.core.parameters import Parameters, SeededParameters
from visuomotor.core.units import unit_named


@dataclass(frozen=True)
class Port:
    """An input or an output: a "group.variable" in SI units, for all its cells or some.

    In a task file, an input takes its `sense` from the world, and an output gives its `command` to the body.
    """

    variable: str
    description: str
    cells: range | None = None
    sense: Sense | str | None = None
    command: str | None = None


@dataclass(frozen=True)
class Population:
    """Cells that an electrode can record and a protocol can perturb.

    Rate cells name the variable that holds their `rate`; `rate_hz` turns it into spikes a second. Without
    `rate` the cells spike.

    A group can say how a perturbation acts on it: it declares `gain : 1`, which scales the cells' output and
    starts at 1, and `drive`, which adds to their input in `drive_unit`. In any other group, a gain scales the
    rate or is the chance that a spike leaves the cell, and a drive adds to the variable named `input`.
    """

    group: str
    cells: range
    description: str
    rate: str | None = None
    rate_hz: float = 1.0
    drive_unit: str = ""
    input: str | None = None


@dataclass(frozen=True)
class Observable:
    """A signal other than a population's rate: a weighted sum of stored variables of one group.

    It has a channel for each recorded unit of that group, or one for the mean over the cells `mean_over`.
    """

    group: str
    weights: Mapping[str, float]
    unit: str
    description: str
    mean_over: range | None = None


def with_parameters(blueprint: Blueprint, *sets: Parameters) -> tuple[Blueprint, dict[str, float]]:
    """The blueprint with the parameters that its text uses declared, and their values by "group.variable"."""
    values, units = {}, {}
    for parameters in sets:
        for dotted_name, value, about in parameters.entries():
            name = dotted_name.replace(".", "_")
            if isinstance(value, int | float) and name != "seed":
                unit = unit_named(about.unit)
                values[name] = value * unit.in_si
                kind = {bool: "boolean", int: "integer"}.get(type(value)) if not about.unit else None
                units[name] = kind or unit.brian
    declared, parameter_of = blueprint.with_constants(units)
    return declared, {variable: values[parameter] for variable, parameter in parameter_of.items()}


class Circuit:
    """A model of a brain region. Subclasses set `name` and `citation`; the docstring says what they model."""

    name: ClassVar[str]
    citation: ClassVar[str] = ""
    Parameters: ClassVar[type[SeededParameters]] = SeededParameters

    def __init__(self, parameters: Any, seed: int) -> None:
        self.parameters = parameters
        self.seed = seed

    @classmethod
    def named(cls, name: str) -> type[Self]:
        """The same circuit under another name, with parameters and wiring of its own: a second hemisphere."""
        return type(cls.__name__, (cls,), {"name": name, "__doc__": cls.__doc__})

    def blueprint(self) -> Blueprint:
        """The equations and sizes. A closed-form observer has no parts, and methods of its own instead."""
        return Blueprint(())

    def initial_state(self) -> Mapping[str, ArrayLike]:
        """Wiring, weights and starting values by "group.variable", in SI units, drawn from `self.seed`.

        A value may also be a Brian2 quantity, or text such as "v_rest + 5 * mV * rand()". Whatever is left
        out starts at zero.
        """
        return {}

    def random_start(self, rng: np.random.Generator) -> Mapping[str, ArrayLike]:
        """Starting values that are drawn anew for each block."""
        return {}

    def drift(self, trials: int, rng: np.random.Generator) -> Mapping[str, NDArray[Any]]:
        """Variables that change slowly from trial to trial: trials × cells, by "group.variable"."""
        return {}

    def ports(self) -> Mapping[str, Port]:
        """The inputs that a protocol may set, by name."""
        return {}

    def outputs(self) -> Mapping[str, Port]:
        """What a protocol or another circuit may read, by name. Every population can be read as well."""
        return {}

    def populations(self) -> Mapping[str, Population]:
        """By name. The electrode samples the first unless told otherwise."""
        return {}

    def fields(self, name: str) -> NDArray[np.float64] | None:
        """Where the cells of a population, port or output look: cells × (version, elevation) in degrees.

        None for cells without a field. Fields give a site to the electrode, a perturbation and a kernel.
        """
        return None

    def cell_columns(self, population: str) -> Mapping[str, NDArray[Any]]:
        """What else the table of units is to say of a population's cells: a value a cell, by column."""
        return {}

    def observables(self) -> Mapping[str, Observable]:
        """The signals that `electrode.signals` may name."""
        return {}

    @property
    def learns(self) -> bool:
        """Whether each trial of a task must go on from the state in which the one before ended."""
        return False

    def failure(self, outputs: Mapping[str, NDArray[Any]]) -> str | None:
        """Why a learner that ended a block with these outputs cannot go on, if it cannot."""
        return None

    def seeing(self, rivals: NDArray[np.floating], eccentricity: float) -> Self:
        """The circuit with room for a task's lights, which lie up to `eccentricity` degrees from the fovea.

        rivals: features × features, 1 for those that belong to different things.
        """
        return self

    def check(self, output: Output) -> None:
        """Raise SimulationError for a run that stayed finite but left the model's valid range."""

    def with_constants(self) -> tuple[Blueprint, dict[str, float]]:
        """The blueprint as it is built, and the values of the constants that were added to it."""
        blueprint, constants = with_parameters(self.blueprint(), self.parameters)
        gains = {f"{group.name}.gain": 1.0 for group in blueprint.of_kind(Neurons) if group.has_gain}
        return blueprint, constants | gains

    def equations(self) -> dict[str, str]:
        """The model's text under a heading for each part, for `describe` and the report's methods."""
        listings = {}
        for part in self.blueprint().parts:
            if isinstance(part, Neurons | Synapses):
                extent = (
                    f"{part.size} cells" if isinstance(part, Neurons) else f"{part.source} → {part.target}"
                )
                pieces = [f"# {label}\n{dedent(text).strip()}" for label, text in part.texts().items()]
                listings[f"{part.name} ({extent})"] = "\n".join(pieces)
        if projections := self.blueprint().of_kind(Projection):
            listings["projections (weights along maps × rows × columns)"] = "\n".join(map(str, projections))
        return listings


def readable(circuit: Circuit, name: str) -> Port | None:
    """The output of this name, or else the rate of the population."""
    if name in (outputs := circuit.outputs()):
        return outputs[name]
    if (population := circuit.populations().get(name)) and population.rate:
        return Port(f"{population.group}.{population.rate}", population.description, population.cells)
    return None
