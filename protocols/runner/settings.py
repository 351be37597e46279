"""Every parameter of one run, under its dotted name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import dotted
from visuomotor.core.parameters import About, SeededParameters
from visuomotor.core.seeds import derive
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
        parts = {"protocol": protocol.Parameters()}
        if protocol.has_electrode:
            parts["electrode"] = ElectrodeParameters()
        parts |= {f"circuit.{circuit.name}": circuit.Parameters() for circuit in protocol.circuits}
        return cls(protocol, parts).updated(protocol.defaults)

    def updated(self, changes: Mapping[str, Any] | None = None, seed: int | None = None) -> Self:
        seed = self.seed if seed is None else seed
        if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
            raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
        flat, known = dotted(changes or {}), self.values()
        for name in flat:
            if name not in known:
                raise unknown("parameter", name, known)
        parts = {
            part: parameters.updated({k: v for k, v in flat.items() if k.startswith(f"{part}.")}, f"{part}.")
            for part, parameters in self.parts.items()
        }
        return replace(self, parts=parts, seed=int(seed))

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
        defaults = self.of(self.protocol_type).values()
        return {name: value for name, value in self.values().items() if value != defaults[name]}

    def seed_of(self, part: str) -> int:
        own = self.parts[part].seed
        return derive(self.seed, part) if own is None else own

    def protocol(self) -> Protocol:
        return self.protocol_type(self.parts["protocol"])

    def circuit(self, circuit: type[Circuit]) -> Any:
        part = f"circuit.{circuit.name}"
        return circuit(self.parts[part], self.seed_of(part))


def plain_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [plain_value(item) for item in value]
    return "none" if value is None else str(value) if isinstance(value, Path) else value
