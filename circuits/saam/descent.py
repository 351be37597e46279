"""One run on a whole image: what goes into the shortcuts, their time steps, and what is read out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.block import Block, Change, Output, Probe
from visuomotor.circuits.blueprint import split
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.saam.anatomy import FINGERS, PairMaps
from visuomotor.circuits.saam.parameters import SAAMParameters
from visuomotor.circuits.saam.shortcuts import TICK, refusal
from visuomotor.circuits.saam.wiring import Cells, Crowded, wire

Floats = NDArray[np.float64]
# Each frame of the fields is this much later than the one before, as they change ever more slowly.
FRAME_SPACING = 1.1
# Until each multiple of the time of ignition, a step is split into so many parts.
SHORT_STEPS = ((1.4, 10), (2.1, 5), (3.5, 2))
# Silent means y < exp(-24): a million such neurons add 0.00004 to their field's total.
SILENCE = 24
# Three more neurons a field stand for those that are left out: one without input, one with this much of
# every input, and one that starts on the verge of silence.
TEST_INPUT = 10.0
SAMPLES = "every simulated neuron"


@dataclass(frozen=True)
class Descent:
    """The network's way down its energy, in seconds.

    field, pixels, x: each simulated neuron's finger, its (row, column), and its last potential.
    frames: their activity y at the `frame_steps`, which end with the last step.
    totals, rest, energy, templates, weights: a row for each of `times`. `weights` has the factor on each map,
    and `rest` the potential of a neuron without input.
    slip: the largest error that a step made in a field's total.
    output: the block's probes, and the final outputs.
    """

    reached_criterion: bool
    field: Cells
    pixels: Cells
    x: Floats
    times: Floats
    frame_steps: Cells
    frames: Floats
    totals: Floats
    rest: Floats
    energy: Floats
    templates: Floats
    weights: Floats
    slip: float
    output: Output

    @property
    def samples(self) -> Floats:
        return self.output.probes[SAMPLES][:, : len(self.field)]

    @property
    def winners(self) -> Cells:
        """Of each field's most active neurons, the one with the highest potential; y saturates, and ties."""
        own = self.field == np.arange(len(FINGERS))[:, None]
        y = own * self.frames[-1]
        return np.where(own & (y >= 0.99 * y.max(axis=1, keepdims=True)), self.x, -np.inf).argmax(axis=1)


def nearest_steps(times: Floats, wanted: Any) -> Cells:
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def silent_below(p: SAAMParameters) -> float:
    return p.s - SILENCE / p.m


def _step_times(ignition: float, t_max: float, dt: float) -> Floats:
    """The time at each step. `ignition` is when the slowest field gets to threshold on its input alone."""
    pieces, start, last = [], 0, round(t_max / dt)
    for until, parts in SHORT_STEPS:
        stop = min(int(np.ceil(until * ignition / dt)), last)
        pieces.append(np.arange(start * parts, stop * parts) / parts)
        start = stop
    return (np.concatenate([*pieces, np.arange(start, last + 1)]) * dt).round(12)


def corner_of(image: tuple[int, ...], field: tuple[int, ...]) -> Cells:
    """The (row, column) at which an image starts, in the middle of the fields."""
    return np.subtract(field, image) // 2


class _Placing:
    """Finds the plain model's cells among the simulated neurons, and its times among the ticks."""

    def __init__(self, cells: Sequence[Cells], size: int, times: Floats, end: float) -> None:
        self.cells, self.size, self.times, self.end = cells, size, times, end

    def __call__(self, request: Any) -> tuple[Any, NDArray[np.bool_] | None]:
        """The probe or change on the shortcuts and, for one of a field, which of its cells are simulated."""
        part, name = split(request.variable)
        in_time = np.asarray(request.times) < self.end - 1e-9
        steps = np.where(in_time, nearest_steps(self.times, request.times), len(self.times))
        request = request._replace(times=steps * TICK)
        if part not in FINGERS:
            return request, None
        if name not in (("y",) if isinstance(request, Probe) else ("gain", "drive")):
            raise refusal(f"a {type(request).__name__.lower()} of '{request.variable}'")
        finger = FINGERS.index(part)
        asked = np.arange(self.size) if request.cells is None else np.asarray(request.cells)
        there = np.isin(asked, self.cells[finger])
        neurons = sum(map(len, self.cells[:finger])) + np.searchsorted(self.cells[finger], asked[there])
        if isinstance(request, Change):
            request = request._replace(values=values_of(request, len(asked))[:, there])
        return request._replace(variable=f"neurons.{name}", cells=neurons), there


def values_of(change: Change, cells: int) -> Floats:
    """Times × cells."""
    values = np.asarray(change.values, dtype=float)
    by_time = values.ndim == 1 and len(values) == np.size(change.times)
    return np.broadcast_to(values[:, None] if by_time else values, (np.size(change.times), cells))


def descend(
    simulator: Simulator,
    block: Block,
    pixels: Sequence[Cells],
    corner: Cells,
    inputs: Sequence[Floats],
    maps: Sequence[PairMaps],
    dt: float,
) -> Descent:
    """`pixels` and `inputs` hold the (row, column) and the I of each field's neurons, in order of pixels."""
    saam: Any = simulator.circuit
    p, fingers = saam.parameters, np.arange(len(FINGERS))
    field = np.repeat(fingers, [len(each) for each in pixels])
    real, (resting, driven, verging) = len(field), len(field) + np.arange(3 * len(fingers)).reshape(3, -1)
    if (count := verging[-1] + 1) > p.capacity:
        raise Crowded(
            f"This image needs {count:,} neurons, and there is room for {p.capacity:,}. "
            "Lower protocol.scale, or raise circuit.saam.capacity."
        )
    state = {**block.state, **wire(pixels, maps), "pools.least_change": p.news, "neurons.i": np.arange(count)}
    state["neurons.j"] = np.r_[field, fingers, fingers, fingers]
    state["neurons.I"] = np.pad(np.concatenate(inputs), (0, count - real))

    strongest = min(weight * each.max() for weight, each in zip(p.input_weights, inputs, strict=True))
    ignition = p.tau * p.s / (p.a_inp * strongest + 2 * p.a_inh)
    times = _step_times(ignition, p.t_max, dt)
    ticks = np.arange(len(times)) * TICK
    frames = int(np.log(times[-1] / (ignition / 3)) / np.log(FRAME_SPACING)) + 1
    frame_steps = np.unique(nearest_steps(times, np.r_[0, ignition / 3 * FRAME_SPACING ** np.arange(frames)]))

    cells = [np.ravel_multi_index(tuple((each + corner).T), saam.shape) for each in pixels]
    placed = _Placing(cells, len(saam.cells), times, p.t_max)
    asked = {name: placed(probe) for name, probe in block.probes.items()}
    traced = {name: Probe(name, ticks) for name in ("pools.A", "pools.foreseen", "pools.E", "templates.z")}
    traced["neurons.x"] = Probe("neurons.x", ticks, np.r_[resting, driven])
    traced["neurons.y"] = Probe("neurons.y", ticks[frame_steps])
    switches = [placed(change)[0] for change in block.changes]
    sums = ["terminals.heard", *(f"terminals.fit_{k}" for k in range(len(saam.template_names)))]
    changes = [
        *(Change(f"{group}.stride", ticks[:-1], np.diff(times)) for group in ("templates", "pools")),
        *(Change(name, [0], TEST_INPUT, driven) for name in (*sums, "neurons.drive")),
        Change("neurons.I", [0], 1, driven),
        Change("neurons.x", [0], silent_below(p), verging),
        Change("neurons.gain", [0], 0, np.r_[resting, driven]),
        Change("neurons.gain", [TICK], 0, verging),
        *switches,
    ]
    until = "templates.decided" if saam.template_names else "pools.placed"
    probes = traced | {f"asked {name}": probe for name, (probe, _) in asked.items()}
    output = simulator.run(Block(len(times) * TICK, changes=changes, probes=probes, state=state, until=until))

    totals, foreseen, energy, z, stand_ins, y = (output.probes[name] for name in traced)
    times, z = times[: len(totals)], z[:, : len(saam.template_names)]
    frame_steps = frame_steps[frame_steps < len(times) - 1]
    weights = np.column_stack([np.full(len(z), state["thumb.share"]), state["thumb.top_down"] * z])
    rest, answer = np.hsplit(stand_ins, 2)
    _check_stand_ins(p, times, weights, answer - rest, y[0, verging])
    # No step can foresee a change of gain.
    switched = np.isin(ticks[1 : len(times)], np.concatenate([[], *(each.times for each in switches)]))
    samples = {}
    for name, (_, there) in asked.items():
        reached = np.searchsorted(block.probes[name].times, times[-1] - 1e-9)
        samples[name] = taken = output.probes[f"asked {name}"][:reached]
        if there is not None:
            # The neurons that were left out are silent.
            samples[name] = np.zeros((len(taken), len(there)))
            samples[name][:, there] = taken
    return Descent(
        reached_criterion=bool(output.state[until].all()),
        field=field,
        pixels=np.concatenate(pixels),
        x=output.state["neurons.x"][:real],
        times=times,
        frame_steps=np.r_[frame_steps, len(times) - 1],
        frames=np.vstack([y[: len(frame_steps)], output.state["neurons.y"]])[:, :real],
        totals=totals,
        rest=rest,
        energy=energy.sum(axis=1),
        templates=z,
        weights=weights,
        slip=float(np.abs(totals[1:] - foreseen[:-1]).max(initial=0, where=~switched[:, None])),
        output=replace(output, duration=float(times[-1]), probes=samples, state={}),
    )


def _check_stand_ins(p: SAAMParameters, times: Floats, weights: Floats, rise: Floats, y: Floats) -> None:
    """`silence.py` holds for edited equations only if they keep a silent neuron this quiet and this slow."""
    if (y > 2 * np.exp(-SILENCE)).any():
        raise refusal(f"an equation of 'y' under which neurons are active at x = {silent_below(p):g}")
    most = TEST_INPUT * (2 * p.a_exc * weights.sum(axis=1).max() + 1) + p.a_inp * np.array(p.input_weights)
    if (rise[:-1] > -1.02 * np.expm1(-times[1:, None] / p.tau) * most).any():
        raise refusal("an equation of 'x' that strengthens or hastens an input, which a parameter can do")
