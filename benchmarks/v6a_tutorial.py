"""The V6A experiment as Brian2's tutorial would write it: Cython runtime, one clock, a draw each step,
summed afferents and a `run` a trial. The equations, wiring and inputs are the product's own."""

import numpy as np

from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.v6a import afferents
from visuomotor.circuits.v6a.model import AFTER_SPIKE, MEMBRANE, V6A
from visuomotor.protocols.runner.blocks import trial_blocks
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.runner.trial_protocol import TrialProtocol
from visuomotor.protocols.tasks.sensing import PERIOD, Feeds, Senses


class Experiment:
    """What every simulator is given: constants and wiring in SI units, and each trial's signals and drift."""

    def __init__(self, changes=None, seed=1):
        rig = Rig(Settings.of(find_protocol("reach-in-depth")).updated(changes, seed))
        protocol, self.circuit = rig.settings.protocol(), rig.circuit(V6A)
        simulator = Simulator(self.circuit, compile=False)
        self.state = simulator.initial_state
        self.constants = {name.partition(".")[2]: value for name, value in simulator.constants.items()}
        trials = protocol.trials(protocol.parameters.repeats, rig.rng("trials"))
        self.trials = protocol.prepared(rig, self.circuit, trials)
        self.drift = self.circuit.drift(len(self.trials), rig.rng("drift"))["cells.drift"]
        self.settling, self.period = TrialProtocol.settling, PERIOD
        self.signals, feeds, appearance = [], Feeds(self.circuit), protocol.cast(rig).appearance
        (block,) = trial_blocks(rig, self.circuit, self.trials, len(trials), self.period, self.settling)
        for trial, times in zip(self.trials.to_dict("records"), block.times, strict=True):
            signals = np.tile(self.state["body.signal"].astype(float), (len(times), 1))
            for name, each in feeds.inputs(Senses(protocol.timeline(trial), appearance, times)).items():
                signals[:, simulator.ports[name].cells] = each.values[
                    np.searchsorted(each.times, times, "right") - 1
                ]
            self.signals.append(signals)
        self.durations = self.period * np.array([len(signals) for signals in self.signals])


def tutorial_brian2(experiment, seed=1):
    """The cell and time of every spike, with the trials end to end."""
    import brian2 as b2

    b2.prefs.codegen.target = "cython"
    b2.defaultclock.dt = experiment.circuit.parameters.dt * b2.second
    b2.seed(seed)
    state, constants = experiment.state, experiment.constants
    units = {"s": b2.second, "mV": b2.volt, "Hz": b2.hertz}
    namespace = {
        name: constants[name] * units.get(about.unit, 1)
        for name, _, about in experiment.circuit.parameters.entries()
        if name in constants
    }
    namespace["signal"] = b2.TimedArray(
        np.concatenate(experiment.signals), dt=experiment.period * b2.second, name="signal"
    )

    equations = afferents.EQUATIONS
    for name in ("vertical", "envelope"):
        equations = equations.replace(f"{name} : 1 (linked)", f"{name} = signal(t, {name}_signal) : 1")
    for axis in range(3):
        equations = equations.replace(f"x{axis} : 1 (linked)", f"x{axis} = signal(t, signal{axis}) : 1")
    inputs = b2.NeuronGroup(experiment.circuit.afferents.size, equations, name="afferents")
    inputs.run_regularly(afferents.UPDATE)
    cells = b2.NeuronGroup(
        len(experiment.circuit.cells),
        MEMBRANE,
        threshold="rand() < 1 - exp(-hazard * dt)",
        reset=AFTER_SPIKE,
        method="euler",
        name="cells",
    )
    projections = [
        b2.Synapses(
            inputs, cells, "w : volt\nafferent_post = w * rate_pre : volt (summed)", name="feedforward"
        ),
        b2.Synapses(cells, cells, on_pre="excitation_post += excitatory_weight", name="excitatory"),
        b2.Synapses(cells, cells, on_pre="inhibition_post += inhibitory_weight", name="inhibitory"),
    ]
    for each in projections:
        each.connect(i=state[f"{each.name}.i"], j=state[f"{each.name}.j"])
    spikes = b2.SpikeMonitor(cells, name="spikes")
    network = b2.Network(inputs, cells, *projections, spikes)
    inputs.gain = cells.gain = 1
    for name, values in state.items():
        group, _, variable = name.partition(".")
        if group != "body" and variable not in ("i", "j"):
            setattr(network[group], f"{variable}_", values)

    for duration, drift in zip(experiment.durations, experiment.drift, strict=True):
        cells.drift_ = drift
        network.run(duration * b2.second, namespace=namespace)
    return np.array(spikes.i), np.array(spikes.t_)
