"""Vergence, the body maps, eyes and arm in plain NumPy: a reference for the benchmark and the tests."""

from contextlib import contextmanager

import numpy as np

from visuomotor.circuits.vergence.fovea import SHAPE
from visuomotor.circuits.vergence.model import CONTROLLERS, LINEAR_CELLS
from visuomotor.protocols.look_and_reach.agent import Agent
from visuomotor.protocols.look_and_reach.practice import MAPS
from visuomotor.protocols.look_and_reach.timeline import PERIOD
from visuomotor.protocols.world.verging import Verged


class PlainVergence:
    """The controllers with these weights, on scenes that have texture."""

    def __init__(self, circuit, weights):
        self.p, self.hidden = circuit.parameters, circuit.hidden
        state = self.state = circuit.initial_state() | weights
        self.visual, self.postural = (np.zeros((len(self.hidden), size)) for size in (np.prod(SHAPE), 4))
        for matrix, name in ((self.visual, "from_v1"), (self.postural, "from_posture")):
            matrix[state[f"{name}.j"], state[f"{name}.i"]] = state[f"{name}.w"]

    def command(self, controller, energy, gaze):
        p, state, energy = self.p, self.state, energy.reshape(-1, 8, 7) + self.p.semisaturation
        channels = energy.mean(axis=2, keepdims=True)
        rates = energy / ((1 - p.pool_share) * channels + p.pool_share * channels.mean(axis=1, keepdims=True))
        posture = (np.array([*gaze, 0]) - state["posture.rest"]) / state["posture.span"]
        y = self.visual @ (rates.ravel() - 1) + self.postural @ posture
        long, short, zero, linear = y[: len(LINEAR_CELLS)]
        locked = np.clip(0.5 + (zero - p.zero_threshold) / p.switch_width, 0, 1)
        dual = locked * p.short_step * short + (1 - locked) * p.long_step * long
        network = np.tanh(y[self.hidden]) @ state["readout.v"][self.hidden]
        return p.loop_gain * (dual, linear, network)[CONTROLLERS.index(controller)]

    def verge(self, start, controller, see, frames, until_steady=False):
        vergence = [start.vergence]
        for frame in range(frames):
            gaze = start._replace(vergence=vergence[-1])
            vergence.append(gaze.vergence + self.command(controller, see(frame, gaze), gaze))
            if until_steady and Verged(vergence, True).steady:
                break
        return Verged(vergence, True)


class PlainMaps:
    def __init__(self, circuit):
        self.circuit, layouts = circuit, circuit.layouts.values()
        self.centres = np.array([each.basis.centres() for each in layouts])
        self.sds = np.array([[[axis.sd for axis in each.basis.axes]] for each in layouts])
        self.weights = np.array([np.tile(each.rest, (each.basis.size, 1)) for each in layouts], float)

    def rates(self, signals):
        rates = np.exp(-0.5 * (((signals[:, None] - self.centres) / self.sds) ** 2).sum(axis=-1))
        return rates / (rates.sum(axis=1, keepdims=True) + 1e-100)

    def answer(self, name, question):
        number = MAPS.index(name)
        return self.rates(np.tile(question, (len(MAPS), 1)))[number] @ self.weights[number]

    def learn(self, pupil):
        signals, errors, answers = np.zeros((3, len(MAPS), 3))
        kinds = {"input": signals, "error": errors, "answer": answers}
        arrays = {f"{name}_{kind}": rows[MAPS.index(name)] for kind, rows in kinds.items() for name in MAPS}
        rates = self.rates(signals)

        def lesson():
            shares = self.circuit.parameters.learning_rate * rates / (rates**2).sum(axis=1, keepdims=True)
            self.weights += shares[:, :, None] * errors[:, None]
            errors[:] = 0

        for _ in pupil.steps(arrays):
            lesson()
            rates = self.rates(signals)
            answers[:] = np.einsum("mc,mck->mk", rates, self.weights)
        lesson()


class PlainAgent(Agent):
    """Its eyes and arm are put at their goals, and its maps and vergence cannot be recorded."""

    def __init__(self, maps, vergence, *arguments):
        super().__init__(*arguments)
        self.maps, self.vergence = maps, vergence

    @contextmanager
    def _moving(self, part, traced, reset=None):
        yield {"gaze": np.array(reset.values[0])} if reset else {"joints": None}

    def _move(self, part, goal, seconds):
        part[next(iter(part))] = np.array(goal)
        self._wait(seconds)

    def _wait(self, seconds):
        self.timeline.now += round(seconds / PERIOD)

    def _ask(self, name, question, seconds):
        return self.maps.answer(name, question)

    def _verge(self):
        controller, frames = self.settings.controller, self.settings.vergence_frames
        verged = self.vergence.verge(
            self.gaze, controller, lambda _, gaze: self.senses.foveae(gaze), frames, True
        )
        self.eyes["gaze"][2] = verged.vergence[-1]
        return verged
