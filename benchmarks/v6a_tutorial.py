"""The V6A experiment in Brian2 alone: as its tutorial would write it, and tuned in C++ standalone mode.

The equations, wiring and inputs are the product's own."""

import numpy as np

from benchmarks.measure import timed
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


def _network(experiment, seed, afferent_dt=None):
    """A draw each step, and summed afferents. Also returns the namespace."""
    import brian2 as b2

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
    inputs = b2.NeuronGroup(experiment.circuit.afferents.size, equations, dt=afferent_dt, name="afferents")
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
            inputs,
            cells,
            "w : volt\nafferent_post = w * rate_pre : volt (summed)",
            dt=afferent_dt,
            name="feedforward",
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
        if group != "body" and variable not in ("i", "j") and variable in network[group].variables:
            setattr(network[group], f"{variable}_", values)
    return network, namespace


def tutorial_brian2(experiment, seed=1):
    """Each spike's cell and time, with the trials end to end. Cython, one clock, and a `run` a trial."""
    import brian2 as b2

    b2.prefs.codegen.target = "cython"
    network, namespace = _network(experiment, seed)
    for duration, drift in zip(experiment.durations, experiment.drift, strict=True):
        network["cells"].drift_ = drift
        network.run(duration * b2.second, namespace=namespace)
    return np.array(network["spikes"].i), np.array(network["spikes"].t_)


def standalone_brian2(experiment, folder, seed=1):
    """The seconds of its binary, and the spikes. Single precision, afferents each 10 ms, and one `run`."""
    import brian2 as b2

    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.default_float_dtype = np.float32
    period = experiment.period * b2.second
    network, namespace = _network(experiment, seed, period)
    # Brian2 sums on the target's clock unless it is told otherwise.
    network["feedforward"].summed_updaters["afferent_post"]._clock = network["afferents"].clock
    trial = np.repeat(np.arange(len(experiment.signals)), [len(each) for each in experiment.signals])
    namespace["trial"] = b2.TimedArray(trial * b2.second, dt=period, name="trial")
    namespace["drifts"] = b2.TimedArray(experiment.drift * b2.volt, dt=b2.second, name="drifts")
    network.add(network["cells"].run_regularly("drift = drifts(trial(t), i)", dt=10 * period))
    network.run(experiment.durations.sum() * b2.second, namespace=namespace)
    b2.device.build(str(folder), run=False)
    seconds, _ = timed(b2.device.run, str(folder), with_output=False)
    return seconds, (np.array(network["spikes"].i), np.array(network["spikes"].t_))
