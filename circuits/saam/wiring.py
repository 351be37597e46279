"""The pairs of neurons that the weight maps join."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from visuomotor.circuits.saam.anatomy import PairMaps
from visuomotor.core.errors import InputError

Cells = NDArray[np.intp]
# About 2 GB. One object needs a million.
MOST_SYNAPSES = 25_000_000


class Crowded(InputError):
    """The fields need more neurons or synapses than there is room for."""


def joined(
    pixels: Sequence[Cells], maps: Sequence[PairMaps]
) -> Iterator[tuple[PairMaps, Cells, Cells, Cells]]:
    """Given the (row, column) of each field's neurons: each pair of fingers' maps, the neurons of its first
    and second field that they join, and where the weights lie in the flattened maps.
    """
    room = MOST_SYNAPSES // 2
    for each in maps:
        corners, points = pixels[each.first] + each.corner, pixels[each.second]
        size = np.array(each.weights.shape[1:])
        boxes, others = KDTree((corners + (size - 1) / 2) / size), KDTree(points / size)
        if len(corners) * len(points) > room and boxes.count_neighbors(others, 0.5, p=np.inf) > room:
            raise Crowded(
                f"The fields need more than {MOST_SYNAPSES:,} synapses. Lower protocol.scale, show fewer "
                "objects, or give a small field fewer neurons."
            )
        near = boxes.sparse_distance_matrix(others, 0.5, p=np.inf, output_type="ndarray")
        entry = (points @ (size[1], 1))[near["j"]] - (corners @ (size[1], 1))[near["i"]]
        used = each.weights.any(axis=0).ravel()[entry]
        room -= int(used.sum())
        yield each, near["i"][used], near["j"][used], entry[used]


def wire(pixels: Sequence[Cells], maps: Sequence[PairMaps]) -> dict[str, NDArray[Any]]:
    """The state of the synapses of `shortcuts.py`, whose neurons are numbered field by field."""
    starts = np.cumsum([0, *map(len, pixels)])
    tables = [each.weights.reshape(len(each.weights), -1) for each in maps]
    offsets = np.cumsum([0, *(table.shape[1] for table in tables)])
    found = [
        (starts[each.first] + first, starts[each.second] + second, offset + entry)
        for offset, (each, first, second, entry) in zip(offsets, joined(pixels, maps), strict=False)
    ]
    firsts, seconds, entries = zip(*found, strict=True)
    i, j, entry = (
        np.concatenate(both_ways, dtype=np.int32, casting="same_kind")
        for both_ways in (firsts + seconds, seconds + firsts, entries * 2)
    )
    # Sorted by source, a neuron's synapses lie together in memory.
    links = coo_array((entry, (i, j)), shape=(starts[-1], starts[-1])).tocsr().tocoo()
    T, *U = (row[links.data] for row in np.hstack(tables))
    templates = {f"maps.U_{k}": weights for k, weights in enumerate(U)}
    return {"maps.i": links.row, "maps.j": links.col, "maps.T": T, **templates}
