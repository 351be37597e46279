"""The V6A experiment in ANNarchy: as its manual would write it, and with every shortcut it can express."""

import numpy as np
from scipy.signal import lfilter
from scipy.sparse import coo_matrix

from benchmarks.measure import timed

MEMBRANE = [
    "tau_membrane * dv/dt = v_rest - v + bias + g_afferent + g_exc - g_inh - adaptation",
    "tau_excitation * dg_exc/dt = -g_exc",
    "tau_inhibition * dg_inh/dt = -g_inh",
    "tau_adaptation * dadaptation/dt = -adaptation",
    "escape = threshold_rate * exp((v - v_threshold) / softness)",
    "hazard = if refractory_left < 0.5: escape else: 0.0",
]
RESET = "v = v_reset\nadaptation += adaptation_jump"
FAST_FLAGS = "-march=native -O3 -ffast-math -funroll-loops --param vect-max-version-for-alias-checks=2000"


def afferent_rates(experiment, signals):
    """Times × cells, each 10 ms, in NumPy."""
    cell = {name.removeprefix("afferents."): values for name, values in experiment.state.items()}
    signals = signals.astype(np.float32)
    distance = sum(
        (
            (signals[:, cell[f"signal{axis}"]] - cell[f"c{axis}"].astype(np.float32))
            * cell[f"k{axis}"].astype(np.float32)
        )
        ** 2
        for axis in range(3)
    )
    rates = signals[:, cell["envelope_signal"]] * np.exp(-0.5 * distance)
    rates *= (1 + cell["slope"].astype(np.float32) * signals[:, cell["vertical_signal"]]).clip(0, 2)
    for fading in np.unique(cell["fading"])[1:]:
        own, step = cell["fading"] == fading, fading * experiment.period
        rates[:, own] -= lfilter([0, step], [1, step - 1], rates[:, own], axis=0)
    return rates.clip(min=0)


class Annarchy:
    """`shortcuts`: single precision, one draw a spike, and afferents each 10 ms, summed by BLAS."""

    def __init__(self, experiment, folder, shortcuts):
        import ANNarchy as ann

        self.experiment, self.shortcuts = experiment, shortcuts
        self.stepping = 0.0
        state, size = experiment.state, len(experiment.circuit.cells)
        # ANNarchy counts in ms and mV.
        scaled = {name: 1000 * value for name, value in experiment.constants.items()}
        scaled["threshold_rate"] = experiment.constants["threshold_rate"] / 1000
        equations = list(MEMBRANE)
        if shortcuts:
            # ANNarchy cannot draw in a reset, so one draw a step serves all cells, each shifted its own way.
            equations.append(ann.Variable("draw = Uniform(0.0, 1.0)", locality="global"))
            equations.append("budget -= dt * hazard")
        else:
            equations += [
                "draw = Uniform(0.0, 1.0)",
                "chance = 1.0 - exp(-dt * hazard)",
            ]
        equations.append("drefractory_left/dt = -1.0")
        reset = f"{RESET}\nrefractory_left = refractory_period"
        reset += "\nbudget = -log(1.0 - (draw + shift - floor(draw + shift)))" if shortcuts else ""
        used = " ".join([*MEMBRANE, reset])
        parameters = {
            name: value
            for name, value in scaled.items()
            if name in used.replace("(", " ").replace(")", " ").split()
        }
        neuron = ann.Neuron(
            parameters=parameters
            | {name: ann.Parameter(0.0, locality="local") for name in ("bias", "shift")},
            equations=equations,
            spike="budget < 0.0" if shortcuts else "draw < chance",
            reset=reset,
        )
        self.network = network = ann.Network(dt=1.0, seed=1)
        network.config(dtype=ann.float32 if shortcuts else ann.float64, num_threads=1, suppress_warnings=True)
        self.cells = cells = network.create(size, neuron)

        def matrix(name, weights, sources):
            weights = np.broadcast_to(weights, state[f"{name}.i"].shape)
            return coo_matrix((weights, (state[f"{name}.i"], state[f"{name}.j"])), (sources, size)).tocsr()

        feedforward = matrix("feedforward", 1000 * state["feedforward.w"], experiment.circuit.afferents.size)
        self.weights = feedforward.toarray().astype(np.float32)
        self.rows = max(len(signals) for signals in experiment.signals)
        width = size if shortcuts else feedforward.shape[0]
        self.input = network.create(ann.TimedArray(rates=np.zeros((self.rows, width)), schedule=10.0))
        drive = self.input
        if not shortcuts:
            drive = network.create(size, ann.Neuron(equations="r = sum(afferent)"))
            network.connect(self.input, drive, "afferent").from_sparse(feedforward)
        network.connect(ann.CurrentInjection(drive, cells, "afferent")).connect_current()
        for name, target in (("excitatory", "exc"), ("inhibitory", "inh")):
            network.connect(cells, cells, target).from_sparse(
                matrix(name, scaled[f"{name}_weight"], size), delays=2.0
            )
        self.monitor = network.monitor(cells, "spike")
        network.compile(str(folder), compiler_flags=FAST_FLAGS if shortcuts else "default", silent=True)

    def run(self):
        """The cell and time of every spike, with the trials end to end."""
        experiment = self.experiment
        self.cells.v = 1000 * float(experiment.state["cells.v"])
        if self.shortcuts:
            self.cells.shift = np.random.default_rng(2).random(self.cells.size)
            self.cells.budget = np.random.default_rng(1).exponential(size=self.cells.size)
        for signals, drift in zip(experiment.signals, experiment.drift, strict=True):
            rates = afferent_rates(experiment, signals)
            rates = np.pad(rates, ((0, self.rows - len(rates)), (0, 0)))
            self.cells.bias = 1000 * (experiment.state["cells.excitability"] + drift)
            self.input.update(rates @ self.weights if self.shortcuts else rates, schedule=10.0, reset=True)
            self.stepping += timed(self.network.simulate, 10.0 * len(signals))[0]
        steps = self.monitor.get("spike")
        cells = np.repeat(list(steps), [len(each) for each in steps.values()])
        return cells, np.concatenate([np.asarray(each, dtype=float) for each in steps.values()]) / 1000
