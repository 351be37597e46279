"""These times are on the wall clock, and each includes starting the sweep's worker processes. Only the rows
that say so write a report.

The reach sweep varies one weight of the default reach-in-depth. The plain loop makes the same runs and
measures the same findings in one process that has already loaded its libraries, and stores nothing. So on
one core the ratio shows what workers and storage cost.

The long sweeps and the fit use a protocol that only squares a number, which leaves the cost of the machinery.
Memory is the peak of the main process, which holds the table at the end.
"""

import resource
import time

import numpy as np
import pandas as pd

import visuomotor as vm
from benchmarks.measure import Ratio, Timing
from visuomotor.commands.run import findings_of
from visuomotor.core.parameters import SeededParameters
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.runner.settings import Settings

TITLE = "Sweeps and fits"
SWEPT, VALUES = "circuit.v6a.command_weight", np.linspace(4, 6, 8)
POINTS = (500, 5_000, 50_000)
ONE_TRIAL = vm.Recording(trials=pd.DataFrame({"start_time": [0.0], "stop_time": [1.0]}))


class Square(vm.Protocol):
    """As little work as a run can be."""

    name = "square"
    has_electrode = False

    class Parameters(SeededParameters):
        x: float = vm.param(0.0, "A number", range=(0, 1))

    def run(self, rig):
        return ONE_TRIAL

    def findings(self):
        return [vm.Finding("square", "", 0.5, "", "built-in", (0.4, 0.6), lambda _: self.parameters.x**2)]


def waited(work, *arguments, **options):
    """As `timed`, on the wall clock, since a second core saves no CPU time."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def sweep(spec, out, jobs=2):
    """One whole shard makes and stores every run, and leaves the report to the plain call."""
    seconds, table = waited(vm.sweep, spec, out=out, jobs=jobs, shard="1/1", progress=False)
    assert set(table["status"]) == {"ok"}
    return seconds, table


def machinery(scratch):
    spec = {"protocol": Square, "ranges": {"protocol.x": [0, 1]}}
    for points in POINTS:
        sample = spec | {"sample": {"points": points}}
        seconds, _ = sweep(sample, scratch / str(points))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        yield Timing("Sweep of empty runs, two cores", f"{points:,} points", None, seconds, peak)
    seconds, _ = waited(vm.sweep, sample, out=scratch / str(points), progress=False)
    yield Timing("Gathering a finished sweep, with its report", f"{points:,} points", None, seconds)
    seconds, fitted = waited(vm.fit, spec, out=scratch / "fit", jobs=2, progress=False)
    yield Timing("Fit of empty runs, with its report", f"{fitted.attrs['runs_made']} runs", None, seconds)


def reach(scratch):
    protocol = Settings.of(find_protocol("reach-in-depth")).protocol()

    def plain(changes):
        simulating, recording = waited(vm.run, protocol.name, set=changes, seed=1, jobs=1, progress=False)
        measuring, findings = waited(findings_of, protocol, recording)
        return simulating, measuring, {each["name"]: each["model"] for each in findings}

    plain({"protocol.repeats": 2})
    simulating, measuring, found = zip(*(plain({SWEPT: value}) for value in VALUES), strict=True)
    expected = pd.DataFrame(found)
    yield Timing("A run of the reach sweep", "the simulation", None, np.mean(simulating))
    yield Timing("A run of the reach sweep", f"its {expected.shape[1]} findings", None, np.mean(measuring))

    spec = {"protocol": protocol.name, "grid": {SWEPT: VALUES}}
    for jobs, cores in ((1, "one core"), (2, "two cores")):
        seconds, table = sweep(spec, scratch / cores, jobs)
        pd.testing.assert_frame_equal(table[expected.columns], expected, check_exact=True)
        yield Ratio(
            f"Reach sweep of {len(VALUES)} points, {cores}",
            "A plain loop over vm.run, one core",
            "plain",
            seconds,
            sum(simulating) + sum(measuring),
            f"all {expected.size} values equal",
        )
    seconds, _ = waited(vm.sweep, spec, out=scratch / cores, progress=False)
    yield Timing("Gathering a finished sweep, with its report", f"{len(VALUES)} reach points", None, seconds)


def rows(scratch):
    # First, while the process's peak memory is still its own.
    yield from machinery(scratch)
    yield from reach(scratch)
