"""An agent's life under the electrode and the perturbations, and the recording of many."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from visuomotor.circuits.block import Block, Output, Probe
from visuomotor.circuits.contention_scheduling.model import weights_in
from visuomotor.circuits.contention_scheduling.repertoire import ACTIONS
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.affordance_learning import world
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.rig import Rig
from visuomotor.recordings.electrode import TrialData
from visuomotor.recordings.recording import Recording, Signal

# The populations that each signal traces, and its channels.
TRACED = {
    "action activation": (("schemas",), tuple(ACTIONS)),
    "object activation": (("objects", "hands"), tuple(world.THINGS)),
}


class Stretch(NamedTuple):
    """An agent's successive attempts under the same perturbations. To the electrode it is one trial.

    cycles_before: the agent's age at its start. marks: the perturbations' columns.
    """

    agent: int
    cycles_before: int
    marks: dict[str, bool]
    output: Output
    data: TrialData


def _schedule(rig: Rig, agent: int, attempts: int) -> list[tuple[int, int, dict[str, bool]]]:
    """The first attempt of each stretch, the one after its last, and its marks."""
    marks = rig.marked(pd.DataFrame(index=range(attempts)), "agent", agent)
    switches = np.flatnonzero(np.diff(marks.to_numpy(), axis=0).any(axis=1)) + 1
    return [(a, b, marks.iloc[a].to_dict()) for a, b in pairwise([0, *switches.tolist(), attempts])]


def life(
    rig: Rig,
    experiment: Experiment,
    simulator: Simulator,
    agent: int,
    attempts: int,
    state: Mapping[str, Any],
) -> Iterator[Stretch]:
    p, circuit, cycle, age = rig.settings.protocol().parameters, simulator.circuit, simulator.dt, 0
    traced = [name for names, _ in TRACED.values() for name in names if name in simulator.populations]
    is_recorded = len(experiment.units) or experiment.traces
    for first, last, own in (
        _schedule(rig, agent, attempts) if experiment.perturbations else [(0, attempts, {})]
    ):
        longest, seed = (last - first) * p.patience * cycle, rig.seed("agent", agent, *filter(None, [first]))
        probes = {name: Probe(name, np.arange(p.traced_cycles - age) * cycle) for name in traced if not agent}
        state = {**state, world.ATTEMPTS: last - first}
        block = prepared = Block(longest, seed, probes=probes, state=state, until=world.DONE)
        if own or is_recorded:
            trial = pd.DataFrame({"start_time": 0.0, "stop_time": longest} | own, [agent * attempts + first])
            prepared = experiment.prepared(circuit, block, trial, record=False)
        output, data = simulator.run(prepared), TrialData()
        if is_recorded:
            # The electrode needs to know how long it lasts, so it records an exact repeat.
            experiment.check_size(p.networks * output.duration)
            (data,) = experiment.run(simulator, replace(block, duration=output.duration), trial)[1].values()
        yield Stretch(agent, age, own, output, data)
        if output.state[world.ATTEMPTS].any():
            return
        perturbed = {change.variable for change in prepared.changes}
        state = {name: values for name, values in output.state.items() if name not in perturbed}
        age += round(output.duration / cycle)


def recording_of(experiment: Experiment, lives: Sequence[Sequence[Stretch]], cycle: float) -> Recording:
    stretches = [each for own in lives for each in own]
    table = pd.DataFrame(
        [{"start_time": 0.0, "stop_time": each.output.duration} | each.marks for each in stretches]
    )
    recording = experiment.recording(table, dict(enumerate(each.data for each in stretches)))
    starts, signals = recording.trials["start_time"].to_numpy(), dict(recording.signals)
    for name, (populations, channels) in TRACED.items():
        if populations[0] in lives[0][0].output.probes:
            values = [np.hstack([each.output.probes[own] for own in populations]) for each in lives[0]]
            times = np.hstack(
                [start + cycle * np.arange(len(own)) for start, own in zip(starts, values, strict=False)]
            )
            signals[name] = Signal(
                np.vstack(values), times, 1 / cycle, "1", channels, "Activations of agent 0"
            )
    ends = [own[-1].output.state for own in lives]
    arrays = {
        "weights": np.array([weights_in(state) for state in ends]),
        "stalled": np.array([state[world.ATTEMPTS].any() for state in ends]),
    }
    return replace(recording, trials=_attempts(stretches, starts, cycle), signals=signals, arrays=arrays)


def _attempts(stretches: Sequence[Stretch], starts: Any, cycle: float) -> pd.DataFrame:
    """A row an attempt. `starts` are those of the stretches on the recording's clock."""
    log = {
        name: np.concatenate([each.output.logs[f"log.{name}"] for each in stretches])
        for name in ("t", "action", "x", "y", "succeeded")
    }
    counts = [len(each.output.logs["log.t"]) for each in stretches]
    agent, before = np.repeat([(each.agent, each.cycles_before) for each in stretches], counts, axis=0).T
    attempt = np.arange(len(agent)) - np.searchsorted(agent, agent)
    cycles = before + np.rint(log["t"] / cycle).astype(np.int64) + 1
    latency = cycles - np.where(attempt == 0, 0, np.roll(cycles, 1))
    stop = np.repeat(starts, counts) + (cycles - before) * cycle
    things = pd.Index([*world.THINGS, "nothing"])
    empty_handed = (log["action"] == world.DISCARD) & ~log["succeeded"]
    return pd.DataFrame(
        {
            "start_time": (stop - latency * cycle).round(9),
            "stop_time": stop.round(9),
            "agent": agent,
            "attempt": attempt + 1,
            "cycle": cycles,
            "latency_cycles": latency,
            "action": pd.Index(list(ACTIONS))[log["action"]],
            "first_argument": things[log["x"]],
            "second_argument": things[np.where(empty_handed, -1, log["y"])],
            "succeeded": log["succeeded"],
        }
        | {name: np.repeat([each.marks[name] for each in stretches], counts) for name in stretches[0].marks}
    )
