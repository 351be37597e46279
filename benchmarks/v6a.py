"""The default reach experiment: 1,000 spiking cells, 90 trials, 550 s of simulated time. All simulators have
the same equations, wiring and inputs. Our time is the whole of vm.run; the others are handed their trials and
inputs ready-made. Tutorial Brian2 is the Cython runtime with one clock, a draw a step and a run() a trial.
Standalone Brian2 has single precision, afferents each 10 ms and one run(), and only its binary is timed.

ANNarchy runs as its manual would write it, and with each of our shortcuts that it can express: single
precision, our compiler flags, one draw a spike, and afferents each 10 ms, summed by BLAS. The last ratio
counts its simulate() alone, without the afferents and the passing of data, against the whole of our time.

The larger circuits keep 135 synapses a cell, and run nine trials.
"""

import gc

import numpy as np

import visuomotor as vm
from benchmarks.commands_call import Bench
from benchmarks.measure import Ratio, timed
from benchmarks.v6a_annarchy import Annarchy
from benchmarks.v6a_tutorial import Experiment, standalone_brian2, tutorial_brian2
from visuomotor.analysis.rates import mean_rates, observed_windows
from visuomotor.analysis.variability import interval_statistics
from visuomotor.protocols.reach_in_depth.measures import ARM_EPOCHS, depth_share
from visuomotor.recordings.assembly import shifted, spans_of

TITLE = "Area V6A"
WORK = "reach-in-depth"


def as_recording(experiment, like, cells, times):
    """A peer's spikes, of the cells that the product recorded."""
    trials = shifted(
        experiment.trials, np.cumsum(experiment.durations) - experiment.durations + experiment.settling
    )
    trains = [times[cells == cell] for cell in like.units["cell"]]
    observed = [spans_of(trials)] * len(trains)
    return vm.Recording.from_trains(
        trains, observed, trials=trials, conditions=like.conditions, epochs=like.epochs
    )


def agreement(product, peer):
    both = (product, peer)
    rates = [mean_rates(observed_windows(each), len(each.units)) for each in both]
    return "; ".join(
        [
            f"rates correlate at {np.corrcoef(rates)[0, 1]:.3f}",
            "{:.2f} and {:.2f} Hz".format(*np.mean(rates, axis=1)),
            "LV {:.2f} and {:.2f}".format(*(interval_statistics(each)["lv"].median() for each in both)),
            "{:.0%} and {:.0%} depth-tuned".format(*(depth_share(each, *ARM_EPOCHS) for each in both)),
        ]
    )


def simulate(changes):
    return vm.run(WORK, set=changes, seed=1, jobs=1, progress=False)


def peers(scratch):
    simulate({"protocol.repeats": 1})
    ours, product = timed(simulate, {})
    experiment = Experiment()

    def ratio(other, kind, seconds, spikes):
        return Ratio(
            WORK, other, kind, ours, seconds, agreement(product, as_recording(experiment, product, *spikes))
        )

    # The same arrays give the same code, so a run of no length pays for Cython's compile.
    idle = Experiment()
    idle.durations, idle.drift = [0.0], idle.drift[:1]
    tutorial_brian2(idle)
    gc.collect()
    yield ratio("tutorial Brian2", "tutorial", *timed(tutorial_brian2, experiment))
    for name, shortcuts in (("ANNarchy", False), ("ANNarchy with shortcuts", True)):
        peer = Annarchy(experiment, scratch / f"annarchy{shortcuts}", shortcuts)
        yield ratio(name, "peer", *timed(peer.run))
    yield Ratio(WORK, "ANNarchy with shortcuts, its simulate() alone", "peer", ours, peer.stepping)
    # Last, since it changes Brian2's device and precision for the whole process.
    yield ratio(
        "Brian2 C++ standalone, tuned", "standalone", *standalone_brian2(experiment, scratch / "standalone")
    )


def sizes(scratch):
    bench = Bench(scratch, longest_repeated=30)
    for neurons in (1_000, 3_000, 10_000):
        changes = {"circuit.v6a.neurons": neurons, "protocol.repeats": 1}
        statement = f"vm.run({WORK!r}, set={changes}, jobs=1)"
        bench.call(statement)  # Each size has a binary of its own.
        yield bench.call(statement, f"{neurons:,} cells, {135 * neurons:,} synapses", work="vm.run")


def rows(scratch):
    yield from sizes(scratch)
    yield from peers(scratch)
