"""Runs a protocol's trials on the attention loop, under its electrode and its perturbation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits

from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.block import Block, Input, Output, Probe
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.recordings.electrode import TrialData
from visuomotor.recordings.recording import Recording

Trial = Mapping[str, Any]


class Showing(NamedTuple):
    """One trial's inputs, what the protocol itself probes, and what it keeps of the output."""

    inputs: Mapping[str, Input]
    probes: Mapping[str, Probe] = {}
    digest: Callable[[Output], Any] = lambda output: None


def run_loop(
    protocol: Protocol,
    rig: Rig,
    loop: AttentionLoop,
    recorder: Experiment,
    trials: pd.DataFrame,
    show: Callable[[Trial], Showing],
    *,
    until_saccade: bool = False,
) -> tuple[dict[int, TrialData], list[Any]]:
    """Each trial's data and digest. The loop has no noise, so trials with equal rows share one run."""

    def run_together(kinds: Sequence[pd.DataFrame]) -> dict[int, tuple[TrialData, Any]]:
        firsts = [rows.iloc[:1] for rows in kinds]
        done: dict[int, tuple[TrialData, Any]] = {}
        # With more threads, the order of sums and so the last digits would depend on the number of jobs.
        with threadpool_limits(1):
            showings = [show(first.to_dict("records")[0]) for first in firsts]
            blocks = [
                recorder.prepared(
                    loop,
                    Block(first["stop_time"].item(), inputs=showing.inputs, probes=showing.probes),
                    first,
                )
                for first, showing in zip(firsts, showings, strict=True)
            ]
            outputs = loop.run(blocks, until_saccade=until_saccade)
        for rows, showing, output in zip(kinds, showings, outputs, strict=True):
            if until_saccade and (saccade := loop.saccade(output)):
                rows = rows.assign(stop_time=saccade.time)
            digest = showing.digest(output)
            done |= {
                row: (
                    recorder.recorded(loop, Block(rows["stop_time"].max()), rows.loc[[row]], output)[row],
                    digest,
                )
                for row in rows.index
            }
        return done

    kinds = [rows for _, rows in trials.groupby(list(trials.columns), dropna=False, sort=False)]
    batches = rig.map(run_together, loop.batches(kinds))
    done = {row: each for batch in batches for row, each in batch.items()}
    return {row: data for row, (data, _) in done.items()}, [done[row][1] for row in trials.index]


def with_receptive_fields(recording: Recording, loop: AttentionLoop) -> Recording:
    """Give the loop's units the columns `map` (in HVA, the feature), `field_x` and `field_y` (pixels)."""
    units = recording.units[recording.units["population"].isin(loop.populations())]
    if units.empty:
        return recording
    fields = [loop.receptive_field(*unit) for unit in zip(units["population"], units["cell"], strict=True)]
    table = pd.DataFrame(fields, units.index, ["map", "field_x", "field_y"])
    return replace(recording, units=recording.units.join(table))
