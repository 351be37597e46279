"""Every parameter of one run, under its dotted name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.registry import find_circuit, label_of, register_circuit
from visuomotor.circuits.system import System
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import dotted
from visuomotor.core.parameters import About, SeededParameters
from visuomotor.core.seeds import derive
from visuomotor.protocols.runner.checks import check_circuit_class
from visuomotor.protocols.runner.perturbation import Treatment
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.recordings.electrode import ElectrodeParameters

DEFAULT_SEED = 0


@dataclass(frozen=True)
class Settings:
    """`parts` holds the parameters of "protocol", "electrode" and each "circuit.NAME"."""

    protocol_type: type[Protocol]
    parts: Mapping[str, SeededParameters]
    seed: int = DEFAULT_SEED

    @classmethod
    def of(cls, protocol: type[Protocol]) -> Self:
        """The protocol's defaults."""
        names = [circuit.name for circuit in circuits_of(protocol)]
        for name in {name for name in names if names.count(name) > 1}:
            raise InputError(
                f"Two circuits are named '{name}'. Give one another name, as in Mine.named('left')."
            )
        parts = {"protocol": protocol.Parameters()}
        if protocol.has_electrode:
            parts["electrode"] = ElectrodeParameters()
        parts |= {f"circuit.{circuit.name}": circuit.Parameters() for circuit in circuits_of(protocol)}
        return cls(protocol, parts).updated(protocol.defaults)

    @classmethod
    def alone(cls, circuit: type[Circuit]) -> Self:
        """The defaults of a circuit outside any experiment."""
        check_circuit_class(circuit)
        members = {
            "name": circuit.name,
            "circuits": (circuit,),
            "has_electrode": False,
            "Parameters": SeededParameters,
        }
        return cls.of(type("NoExperiment", (Protocol,), members))

    def updated(self, changes: Mapping[str, Any] | None = None, seed: int | None = None) -> Self:
        seed = self.seed if seed is None else seed
        if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
            raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
        flat = {self._current(name): value for name, value in dotted(changes or {}).items()}
        known = self.with_room_for(flat).values()
        for name in flat:
            if name.startswith("protocol.perturbation") and not hasattr(
                self.parts["protocol"], "perturbations"
            ):
                raise InputError(
                    f"Unknown parameter '{name}': {self.protocol_type.name} cannot be perturbed."
                )
            if name not in known:
                raise unknown("parameter", name, known)
        parts = {
            part: parameters.updated({k: v for k, v in flat.items() if k.startswith(f"{part}.")}, f"{part}.")
            for part, parameters in self.parts.items()
        }
        return replace(self, parts=parts, seed=int(seed))

    def _current(self, name: str) -> str:
        """A circuit that is derived from the one it replaces takes that one's parameters, by either name."""
        for old, new in self.protocol_type.replaced.items():
            if issubclass(new, old) and name.startswith(f"circuit.{old.name}."):
                return f"circuit.{new.name}.{name.split('.', 2)[2]}"
        return name

    def with_room_for(self, names: Iterable[str]) -> Self:
        """With default values under each name, such as that of a perturbation, that these names bring."""
        names = list(names)
        return replace(
            self, parts={part: each.with_room_for(names, f"{part}.") for part, each in self.parts.items()}
        )

    def with_paths_from(self, folder: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
        """`changes` as read from a file in `folder`, where their relative paths start."""
        paths = {name for name, _, about in self.entries() if about.is_path}
        return {
            name: folder / Path(value).expanduser()
            if name in paths and isinstance(value, str) and value.lower() != "none"
            else value
            for name, value in changes.items()
        }

    def entries(self) -> Iterator[tuple[str, Any, About]]:
        for part, parameters in self.parts.items():
            yield from parameters.entries(f"{part}.")

    def values(self) -> dict[str, Any]:
        """Values that TOML and JSON can hold, and that `updated` reads back."""
        return {name: plain_value(value) for name, value, _ in self.entries()}

    def changes(self) -> dict[str, Any]:
        """The values that differ from the protocol's defaults."""
        defaults = self.of(self.protocol_type).with_room_for(self.values()).values()
        return {name: value for name, value in self.values().items() if value != defaults[name]}

    def replacements(self) -> list[str]:
        """The circuits that stand in for the protocol's own, as `find_circuit` knows them."""
        return [label_of(each) for each in self.protocol_type.replaced.values()]

    def unperturbed(self) -> Self:
        parameters = self.parts["protocol"]
        defaults = {
            name: field.get_default()
            for name, field in type(parameters).model_fields.items()
            if isinstance(field.default, Treatment) or name == "perturbations"
        }
        return replace(self, parts={**self.parts, "protocol": parameters.model_copy(update=defaults)})

    def seed_of(self, part: str) -> int:
        # A changed copy of a circuit gets the wiring of the original, so that the two can be compared.
        originals = {
            f"circuit.{new.name}": f"circuit.{old.name}"
            for old, new in self.protocol_type.replaced.items()
            if issubclass(new, old)
        }
        own = self.parts[part].seed
        return derive(self.seed, originals.get(part, part)) if own is None else own

    def protocol(self) -> Protocol:
        return self.protocol_type(self.parts["protocol"])

    def circuit(self, circuit: type[Circuit] | str, within: Sequence[type[Circuit]] = ()) -> Any:
        kind = _in_place_of(circuit, self.protocol_type, within)
        if (part := f"circuit.{kind.name}") not in self.parts:
            raise InputError(f"'{kind.name}' is not among the `circuits` of {self.protocol_type.name}.")
        if issubclass(kind, System):
            members = [self.circuit(each, [*within, kind]) for each in kind.member_types()]
            return kind(self.parts[part], self.seed_of(part), members)
        return kind(self.parts[part], self.seed_of(part))


def _in_place_of(
    circuit: type[Circuit] | str, protocol: type[Protocol], within: Sequence[type[Circuit]]
) -> type[Circuit]:
    """A system that replaces a circuit may hold that very circuit, which then stays as it is."""
    kind = find_circuit(circuit)
    other = protocol.replaced.get(kind, kind)
    return kind if other in within else other


def circuits_of(protocol: type[Protocol]) -> list[type[Circuit]]:
    """Every circuit that the protocol runs, with those inside its systems."""

    def with_members(
        circuit: type[Circuit] | str, within: Sequence[type[Circuit]] = ()
    ) -> list[type[Circuit]]:
        kind = _in_place_of(circuit, protocol, within)
        members = kind.member_types() if issubclass(kind, System) else ()
        return [kind, *(each for member in members for each in with_members(member, [*within, kind]))]

    return [each for circuit in protocol.circuits for each in with_members(circuit)]


def with_circuits(protocol: type[Protocol], circuits: Sequence[type[Circuit] | str]) -> type[Protocol]:
    """The protocol with these circuits in place of its own.

    Each replaces the one that it derives from or is named after, or else the protocol's only circuit.
    A task file takes any others in place of all its own.
    """
    if not isinstance(circuits, list | tuple):
        raise InputError(
            f"circuits must be a list, as in circuits=[{getattr(circuits, '__name__', circuits)}]."
        )
    own, replaced = circuits_of(protocol), dict(protocol.replaced)
    given = list(map(find_circuit, circuits))
    for new in given:
        check_circuit_class(new)
    originals = [[old for old in own if issubclass(new, old) or new.name == old.name] for new in given]
    if not all(originals) and not len(own) == len(given) == 1 and (recast := protocol.performed_by(given)):
        return recast
    for new, fitting in zip(given, originals, strict=True):
        if not fitting and len(protocol.circuits) == 1:
            fitting = own[:1]
        if not fitting or fitting[0] in replaced:
            raise InputError(
                f"{protocol.name} runs {', '.join(each.name for each in own) or 'no circuit'}. It is not "
                f"clear which of them '{new.name}' is to replace: derive it from that one, or use its name."
            )
        if new is not fitting[0]:
            replaced[fitting[0]] = new
            register_circuit(new)
    if replaced == protocol.replaced:
        return protocol
    changed: Any = type(protocol.__name__, (protocol,), {"replaced": replaced, "__doc__": protocol.__doc__})
    kept = circuits_of(changed)
    gone = tuple(f"circuit.{old.name}." for old in own if not any(issubclass(each, old) for each in kept))
    changed.defaults = {name: value for name, value in protocol.defaults.items() if not name.startswith(gone)}
    return changed


def plain_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [plain_value(item) for item in value]
    return "none" if value is None else str(value) if isinstance(value, Path) else value
