"""A network as plain arrays: its activity by "group.variable", and its weights and traces as matrices."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Neurons
from visuomotor.circuits.equation_text import declarations
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.circuits.working_memory.projections import LEARNED
from visuomotor.core.errors import InputError

Arrays = Mapping[str, NDArray[Any]]


class SavedForm:
    """The way between a circuit's state and those arrays. A matrix joins two layers: sources × targets."""

    def __init__(self, circuit: WorkingMemory) -> None:
        self.circuit, self.blueprint = circuit, circuit.blueprint()
        # With the weights and traces, these decide all that a network does next.
        self.carried = {"snc.recruited": circuit.sizes["snc"]} | {
            f"{group.name}.{line.name}": group.size
            for group in self.blueprint.of_kind(Neurons)
            for line in declarations(group.equations).values()
            if line.is_differential
        }

    def _learned(self, state: Arrays) -> Iterator[tuple[str, NDArray[np.float32], Any, dict[str, Any]]]:
        """Each learned variable, an empty matrix over whole nuclei, its synapses' places and its layers'."""
        for each in (each for each in LEARNED if f"{each.name}.i" in state):
            shape = self.circuit.sizes[each.source], self.circuit.sizes[each.target]
            synapses = state[f"{each.name}.i"], state[f"{each.name}.j"]
            for variable, word in (("w", "weights"), ("c", "traces")):
                if variable in declarations(self.blueprint[each.name].equations):
                    layers = {
                        f"{word} {source.name} to {target.name}": (source.span, target.span)
                        for source, target, _ in each.joined(self.circuit.layers)
                    }
                    yield f"{each.name}.{variable}", np.zeros(shape, np.float32), synapses, layers

    def saved(self, state: Arrays) -> Arrays:
        arrays = {name: state[name] for name in self.carried}
        for variable, whole, synapses, layers in self._learned(state):
            whole[synapses] = state[variable]
            arrays |= {name: whole[place] for name, place in layers.items()}
        return arrays

    def restored(self, arrays: Arrays, start: Arrays) -> Arrays:
        """The state `start`, carrying on from `saved` arrays. What a user has added starts anew."""
        state = dict(start)
        for variable, whole, synapses, layers in self._learned(start):
            for name, place in layers.items():
                whole[place] = _fitting(arrays, name, whole[place].shape)
            state[variable] = whole[synapses]
        arrays = self._by_nucleus(arrays) if "cells.m" in arrays else arrays
        known = (name for name in self.carried if name in arrays)
        return state | {name: _fitting(arrays, name, (self.carried[name],)) for name in known}

    def _by_nucleus(self, arrays: Arrays) -> Arrays:
        """Migrates the first saved form, in which all nuclei but SNc lay one after another in "cells"."""
        snc = {"m": "m", "R": "reward", "P": "expectation", "recruited": "recruited"}
        migrated = {
            f"snc.{new}": _fitting(arrays, f"snc.{old}", (self.circuit.sizes["snc"],))
            for new, old in snc.items()
        }
        sizes = {nucleus: size for nucleus, size in self.circuit.sizes.items() if nucleus != "snc"}
        for new, old in (("m", "m"), ("a", "brake"), ("a_floor", "floor_brake")):
            cells = _fitting(arrays, f"cells.{old}", (sum(sizes.values()) // 8 * 8 + 8,))
            pieces = np.split(cells, np.cumsum([*sizes.values()]))
            migrated |= {f"{nucleus}.{new}": own for nucleus, own in zip(sizes, pieces, strict=False)}
        return migrated


def _fitting(arrays: Arrays, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    if name not in arrays or arrays[name].shape != shape:
        found = f"shape {arrays[name].shape}" if name in arrays else "no values"
        raise InputError(
            f"The saved network has another shape than this circuit: '{name}' has {found}, "
            f"not {shape}. Set the numbers of loops and striatal cells as they were in its run."
        )
    return arrays[name]
