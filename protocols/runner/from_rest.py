"""Trials that each start from rest, in a block of their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd
from threadpoolctl import threadpool_limits

from visuomotor.circuits.block import Block, Output
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.runner.experiment import Experiment, Recorded
from visuomotor.protocols.runner.rig import Rig

Trial = Mapping[str, Any]
Reading = TypeVar("Reading")


def run_from_rest(
    rig: Rig,
    experiment: Experiment,
    simulator: Simulator,
    trials: pd.DataFrame,
    plan: Callable[[Trial], tuple[Block, Callable[[Output], Reading]]],
) -> tuple[Recorded, list[Reading]]:
    """The electrode's data, and what was read from each trial's output.

    plan: gives a trial's block, and the function that reads its output.
    Where nothing is random, trials with equal rows share one run. Each still gets spikes of its own.
    """
    circuit = simulator.circuit
    is_random = simulator.plain.is_random or circuit.random_start(rig.rng("start"))
    by = trials.index if is_random else list(trials.columns)
    alike = [rows for _, rows in trials.groupby(by, dropna=False, sort=False)]

    def run_batch(batch: Sequence[pd.DataFrame]) -> dict[int, tuple[Any, Reading]]:
        # With more threads, the order of sums and so the last digits would depend on the number of jobs.
        with threadpool_limits(1):
            plans = [plan(rows.iloc[:1].to_dict("records")[0]) for rows in batch]
        blocks = [
            experiment.prepared(
                circuit, replace(block, seed=rig.seed("noise", int(rows.index[0]))), rows.iloc[:1]
            )
            for rows, (block, _) in zip(batch, plans, strict=True)
        ]
        results = {}
        for rows, (block, read), output in zip(batch, plans, simulator.run_together(blocks), strict=True):
            reading = read(output)
            for place, row in enumerate(rows.index):
                data = experiment.recorded(circuit, block, rows.iloc[place : place + 1], output)
                results[row] = data[row], reading
        return results

    size = max(1, simulator.blocks_at_a_time)
    batches = rig.map(
        run_batch, [alike[first : first + size] for first in range(0, len(alike), size)], simulator
    )
    results = {row: each for batch in batches for row, each in batch.items()}
    return {row: data for row, (data, _) in results.items()}, [results[row][1] for row in trials.index]
