"""One network of 195 cells learns delayed response in steps of 1 ms. Our time is the whole of vm.run, closed
loop. A peer's time is its loop over steps alone, in trials that are all rewarded, and is scaled to ours from
40 trials for ANNarchy and 2 for tutorial Brian2. No compile is counted; the peers' builds, which take
minutes, are kept in the user's cache.

Both peers have our equations, with a group for each nucleus of each loop. Tutorial Brian2 is the Cython
runtime with one clock. ANNarchy has dense matrices, single precision, our compiler flags and the striatum's
inhibition as one sum, and it runs with weights updated each 10 ms, as ours are by default, and each step. It
lacks two of our shortcuts: it sums all inputs, and calls its random generator, at every step. With one clock
we lack them too.

The check is on the first trial, with equal first weights but other noise: the striatum's mean rate at the end
of the stimulus, and the weight that has grown most between ITC and PFC. Peak memory is that of the largest
process.
"""

import resource

import numpy as np

import visuomotor as vm
from benchmarks.measure import Ratio, Timing, timed
from benchmarks.working_memory_peers import Annarchy, Brian2Runtime, Model
from visuomotor.circuits.engine.cache import cache_folder
from visuomotor.circuits.working_memory.anatomy import SYMBOLS
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.protocols.working_memory.physiology import traces

TITLE = "Working memory"
TRIALS = 500
SMALL = {"protocol.networks": 1, "protocol.max_trials": 50}
CIRCUIT = WorkingMemory(WorkingMemory.Parameters(), 0)


def run(name, changes):
    return vm.run(name, set=changes, seed=1, jobs=1, progress=False)


def train(trials, slow_dt=0.01, signals=()):
    protocol = {"networks": 1, "max_trials": trials, "stop_at_criterion": False}
    changes = {"protocol": protocol, "electrode": {"units": 0, "signals": signals}}
    return run(
        "delayed-response", changes | {"circuit.working-memory": {"slow_dt": slow_dt, "seed": CIRCUIT.seed}}
    )


def our_first_trial(slow_dt):
    recording = train(1, slow_dt, "striatum_1")
    rate = traces(recording, "striatum_1").loc[0.385:].iloc[0].mean() / CIRCUIT.parameters.striatum.rate_hz
    return recording.trials["stimulus"][0], rate, recording.arrays["weights itc to pfc_1"].max()


def peers_trial(peer, symbol):
    """Its seconds, and the rate and weight of the check."""
    peer.show(np.eye(8)[SYMBOLS.index(symbol)])
    seconds = peer.run(400)
    rate = np.mean(peer.groups["striatum_1"].r[:])
    peer.show(np.zeros(8))
    seconds += peer.run(200)
    for layer in CIRCUIT.layers["snc"]:
        peer.groups[layer.name].reward, peer.groups[layer.name].expectation = 0.5, 1.0
    seconds += peer.run(400)
    return seconds, rate, np.max(peer.projections["itc", "pfc_1"].w[:])


def ratio(name, kind, peer, trials, slow_dt):
    for layer in CIRCUIT.layers["snc"]:
        peer.groups[layer.name].m, peer.groups[layer.name].recruited = 0.5, int(layer.loop <= 1)
    first, rate, weight = our_first_trial(slow_dt)
    symbols = (first + "AB" * trials)[:trials]
    seconds, rates, weights = zip(*(peers_trial(peer, each) for each in symbols), strict=True)
    return Ratio(
        f"Working memory, {TRIALS} trials, learning each {1000 * slow_dt:g} ms",
        name,
        kind,
        timed(train, TRIALS, slow_dt)[0],
        TRIALS * sum(seconds) / trials,
        f"rates {rate:.3f} and {rates[0]:.3f}; weights {weight:.3f} and {weights[0]:.3f}",
    )


def growth():
    for trials in (TRIALS, 10 * TRIALS):
        seconds, _ = timed(train, trials)
        peak = max(
            resource.getrusage(each).ru_maxrss for each in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        yield Timing("Training one network", f"{trials:,} trials", None, seconds, peak / 1024)


def protocols():
    for name, networks in (("delayed-response", 10), ("delayed-alternation", 10), ("1-2-ax", 4)):
        yield Timing(name, "1 network, 50 trials", None, timed(run, name, SMALL)[0])
        yield Timing(name, f"{networks} networks (default)", None, timed(run, name, {})[0])
    seconds, _ = timed(run, "delayed-alternation", {"protocol.networks": 100})
    yield Timing("delayed-alternation", "100 networks", None, seconds)


def peers():
    model, folder = Model(CIRCUIT), cache_folder() / "peers" / "annarchy-working-memory"
    folder.parent.mkdir(exist_ok=True)
    yield ratio("tutorial Brian2", "tutorial", Brian2Runtime(model), 2, 0.01)
    annarchy = Annarchy(model, folder)
    for period in (10, 1):
        yield ratio("ANNarchy", "peer", annarchy.learning_each(period), 40, period / 1000)


def rows(scratch):
    train(1)
    yield from growth()
    yield from protocols()
    yield from peers()
