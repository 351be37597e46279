"""Protocols in closed form, written as a user would write them."""

import ctypes
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

import visuomotor as vm
from visuomotor.core.parameters import SeededParameters
from visuomotor.protocols.runner.finding import once_per_recording
from visuomotor.protocols.runner.trial_protocol import TrialParameters, shuffled_conditions
from visuomotor.recordings.reading.tables import read_table


def one_after_another(trials):
    return trials.assign(start_time=2.0 * np.arange(len(trials)), stop_time=2.0 * np.arange(len(trials)) + 1)


@cache
def ishigami_constants():
    return 7, 0.1


@once_per_recording
def outcome(recording):
    return recording.trials["outcome"].iloc[0]


@vm.register
class Ishigami(vm.Protocol):
    """Ishigami's function, which goes wrong where it is told to."""

    name = "ishigami"
    has_electrode = False

    class Parameters(SeededParameters):
        x: float = vm.param(0.0, "First", range=(-4, 4))
        y: float = vm.param(0.0, "Second", range=(-4, 4))
        z: float = vm.param(0.0, "Third", range=(-4, 4))
        noise: float = vm.param(0.0, "Sd of the noise", range=(0, 10))
        count: int = vm.param(0, "Added to the outcome", range=(0, 10**6))
        pause: float = vm.param(0.0, "Time that a run takes", unit="s", range=(0, 10))
        fault: Literal["none", "diverge", "bug", "hang", "stuck", "crash", "disk"] = vm.param(
            "none", "What goes wrong"
        )
        beyond: float = vm.param(-4.0, "The fault strikes where x is above this", range=(-4, 4))
        offset: Path | None = vm.param(None, "A file with a number to add")

    def run(self, rig):
        p = self.parameters
        print("Protocols may print.")
        # The environment is no part of a run, so tests use it to watch workers and to mend faults.
        if tally := os.environ.get("TOY_TALLY"):
            with Path(tally).open("a") as file:
                file.write(f"{os.getpid()} {os.getppid()}\n")
        time.sleep(p.pause)
        fault = p.fault if p.x > p.beyond and not os.environ.get("TOY_MENDED") else "none"
        if fault == "diverge":
            raise vm.SimulationError("It diverged.")
        if fault == "disk":
            raise OSError(28, "No space left on device")
        if fault == "crash":
            os._exit(3)
        if fault == "stuck":
            # As a compiled simulation would: a process of its own, and no turn for Python's other threads.
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            with Path(tally).open("a") as file:
                file.write(f"{child.pid} {os.getpid()}\n")
            ctypes.PyDLL(None).sleep(600)
        while fault == "hang":
            time.sleep(1)
        a, b = ishigami_constants()
        value = np.sin(p.x) * (1 + b * p.z**4) + a * np.sin(p.y) ** 2 + p.count + 0 // (fault != "bug")
        value += p.noise * rig.rng("noise", repr((p.x, p.y, p.z))).normal() if p.noise else 0
        value += float(p.offset.read_text()) if p.offset else 0
        trial = {"start_time": [0.0], "stop_time": [1.0], "outcome": [value], "x": [p.x]}
        return vm.Recording(trials=pd.DataFrame(trial))

    def findings(self):
        def shift(plain, shifted):
            return outcome(shifted) - outcome(plain)

        return [
            vm.Finding("near_five", "The outcome.", 5.0, "a test", "predicted", (4, 6), outcome),
            vm.Finding(
                "shift",
                "A count adds.",
                1,
                "a test",
                "control",
                (0.9, 1.1),
                shift,
                ({}, {"protocol.count": 1}),
            ),
        ]

    def measures(self, recording):
        return {"doubled": 2 * outcome(recording)}


@vm.register
class Line(vm.Protocol):
    """Responses are gain × scale × stimulus + bias, with Gaussian noise."""

    name = "line"
    has_electrode = False
    conditions = ("stimulus",)
    misfit_is_likelihood = True

    class Parameters(SeededParameters):
        gain: float = vm.param(1.0, "Slope", range=(0.01, 100))
        scale: float = vm.param(1.0, "Slope again", range=(0.01, 100))
        bias: float = vm.param(0.0, "Intercept", range=(-10, 10))
        sd: float = vm.param(1.0, "Noise", range=(0.01, 100))
        idle: float = vm.param(0.0, "Of no effect", range=(0, 1))

    def expected(self, trials):
        return self.parameters.gain * self.parameters.scale * trials["stimulus"] + self.parameters.bias

    def run(self, rig):
        trials = shuffled_conditions({"stimulus": [-2, -1, 0, 1, 2]}, 200, rig.rng("trials"))
        trials["response"] = rig.rng("noise").normal(self.expected(trials), self.parameters.sd)
        return vm.Recording(trials=one_after_another(trials))

    def read_trials(self, path):
        return vm.Recording(trials=one_after_another(read_table(path)), conditions=self.conditions)

    def misfit(self, rig, data):
        z = (data.trials["response"] - self.expected(data.trials)) / self.parameters.sd
        return np.mean(z**2) / 2 + np.log(self.parameters.sd * np.sqrt(2 * np.pi))


@vm.register
class Gamma(vm.Protocol):
    """Units that fire as gamma processes."""

    name = "gamma"
    conditions = ("side",)

    class Parameters(TrialParameters):
        rate: float = vm.param(10.0, "Mean rate", unit="Hz", range=(0, 200))
        shape: float = vm.param(1.0, "Regularity", range=(0.2, 20))

    def run(self, rig):
        p, units, rng = self.parameters, rig.electrode.parameters.units, rig.rng("spikes")
        trials = one_after_another(shuffled_conditions({"side": [0, 1]}, p.repeats, rig.rng("trials")))
        trials = rig.marked(trials)
        rates = np.full(len(trials), p.rate)
        for column, perturbation in self.perturbations().items():
            rates[trials[column]] *= perturbation.gain
        times = rng.gamma(p.shape, 1 / p.shape, (units, len(trials), 80)).cumsum(axis=2) / rates[:, None]
        starts = trials[["start_time"]].to_numpy()
        trains = [(own + starts)[own < 1] for own in times]
        return vm.Recording.from_trains(
            trains, [trials[["start_time", "stop_time"]].to_numpy()] * units, trials=trials
        )
