"""The vergence controllers and the body maps as matrix products: a reference for benchmark and tests."""

import numpy as np

from visuomotor.circuits.vergence.fovea import SHAPE
from visuomotor.circuits.vergence.model import CONTROLLERS, LINEAR_CELLS
from visuomotor.protocols.look_and_reach.practice import MAPS
from visuomotor.protocols.vergence.loop import Course


class PlainVergence:
    """Stands in for a `VergenceLoop`, with its weights, on scenes that have texture."""

    def __init__(self, loop):
        self.simulator, self.p = loop.simulator, loop.circuit.parameters
        state = self.state = loop.circuit.initial_state() | loop.weights
        self.hidden = loop.circuit.hidden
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

    def run(self, looks):
        return [self._course(look) for look in looks], None

    def _course(self, look):
        vergence = [look.start.vergence]
        for frame in range(look.frames):
            gaze = look.start._replace(vergence=vergence[-1])
            vergence.append(
                gaze.vergence + self.command(look.controller, look.see(frame, gaze.vergence), gaze)
            )
            if look.until_steady and Course(np.array(vergence), True).steady:
                break
        return Course(np.array(vergence), True)


class PlainMaps:
    """Stands in for `LearnedMaps`."""

    def __init__(self, circuit):
        self.circuit, layouts = circuit, circuit.layouts().values()
        self.centres = np.array([each.basis.centres() for each in layouts])
        self.sds = np.array([[[axis.sd for axis in each.basis.axes]] for each in layouts])
        self.weights = np.array([np.tile(each.rest, (each.basis.size, 1)) for each in layouts], float)

    def rates(self, signals):
        rates = np.exp(-0.5 * (((signals[:, None] - self.centres) / self.sds) ** 2).sum(axis=-1))
        return rates / (rates.sum(axis=1, keepdims=True) + 1e-100)

    def answer(self, name, question):
        number = MAPS.index(name)
        return [self.rates(np.tile(question, (len(MAPS), 1)))[number] @ self.weights[number]]

    def learn(self, pupil):
        signals, errors, answers = np.zeros((3, len(MAPS), 3))
        arrays = dict(zip(MAPS, signals, strict=True)) | {"readout.answer": answers.ravel()}
        arrays |= {f"{name}_error": row for name, row in zip(MAPS, errors, strict=True)}
        rates = self.rates(signals)

        def lesson():
            shares = self.circuit.parameters.learning_rate * rates / (rates**2).sum(axis=1, keepdims=True)
            self.weights += shares[:, :, None] * errors[:, None]
            errors[:] = 0

        for _ in pupil.script(arrays):
            lesson()
            rates = self.rates(signals)
            answers[:] = np.einsum("mc,mck->mk", rates, self.weights)
        lesson()
