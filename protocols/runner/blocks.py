"""Trials laid one after another on the clocks of blocks."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from visuomotor.circuits.block import Block, Change, Input
from visuomotor.circuits.circuit import Circuit
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.rig import Rig
from visuomotor.recordings.assembly import shifted

Times = NDArray[np.float64]
# From a trial, and its sample times from its own start, to each port's values at some of those times.
TrialInputs = Callable[[Mapping[str, Any], Times], Mapping[str, Input]]


class TrialBlock(NamedTuple):
    """`trials` are on their own clocks, and `placed` on the block's. The block has no inputs yet."""

    block: Block
    trials: pd.DataFrame
    placed: pd.DataFrame
    times: list[Times]

    def inputs(self, of_trial: TrialInputs) -> dict[str, Input]:
        pieces = list(map(of_trial, self.trials.to_dict("records"), self.times))
        if any(piece.keys() != pieces[0].keys() for piece in pieces):
            raise InputError("A protocol's `inputs` must give the same ports in every trial.")
        starts = self.placed["start_time"].tolist()
        return {
            port: Input(
                np.concatenate(
                    [np.add(each[port].times, at) for each, at in zip(pieces, starts, strict=True)]
                ),
                np.concatenate([each[port].values for each in pieces]),
            )
            for port in pieces[0]
        }


def trial_blocks(
    rig: Rig, circuit: Circuit, trials: pd.DataFrame, size: int, period: float, settling: float
) -> Iterator[TrialBlock]:
    """Blocks of `size` trials, sampled every `period` from `settling` seconds before their start."""
    drift, lead = circuit.drift(len(trials), rig.rng("drift")), round(settling / period)
    lengths = lead + np.ceil((trials["stop_time"].to_numpy() / period).round(6)).astype(int)
    clock = (np.arange(lengths.max()) - lead) * period
    for first in range(0, len(trials), size):
        own, samples = trials.iloc[first : first + size], lengths[first : first + size]
        starts = (np.cumsum(samples) - samples + lead) * period
        placed = shifted(own, starts)
        changes = [
            Change(name, starts - settling, each[first : first + size]) for name, each in drift.items()
        ]
        block = Block(placed["stop_time"].max(), rig.seed("noise", first), changes=changes)
        yield TrialBlock(block, own, placed, [clock[:count] for count in samples])
