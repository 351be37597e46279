"""Works out a projection axis by axis, so that a kernel of 9 × 9 synapses costs 9 + 9 products."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Operation, Projection
from visuomotor.circuits.engine.projections import WHEN, WithoutProjections
from visuomotor.circuits.engine.speedup import Rewrite, Speedup
from visuomotor.circuits.engine.speedups.compiled_filters import CompiledFilters
from visuomotor.circuits.engine.speedups.numpy_filter import NumpyFilter


@dataclass(frozen=True)
class Filters(Speedup):
    """in_numpy: never compile them. That suits maps whose size varies, and whose cells are mostly silent."""

    in_numpy: bool = False

    def apply(self, blueprint: Blueprint, state: Mapping[str, NDArray[Any]], compiled: bool) -> Rewrite:
        projections = [each for each in blueprint.of_kind(Projection) if each.name in self.parts]
        if compiled and not self.in_numpy and not blueprint.of_kind(Operation):
            return CompiledFilters(blueprint, projections)
        rewrite = WithoutProjections(blueprint, projections)
        rewrite.blueprint = rewrite.blueprint.with_parts(
            *(
                Operation(each.name, NumpyFilter(each), WHEN, each.order, each.clock)
                for each in rewrite.projections
            )
        )
        return rewrite
