"""A circuit that repeats its senses as signals, so that a test sees what reaches a circuit and when."""

import numpy as np
import pytest

import visuomotor as vm
from visuomotor.circuits.blueprint import Code
from visuomotor.circuits.senses import part

WIDTHS = {"gaze": 3, "hand": 3, "reach_vector": 3, "saccade_goal": 3, "reach_command": 1, "fixating": 1}
WIDTHS |= {"hand_held": 1, "eyes_held": 1, "remember": 1, "reward": 1, "feedback": 1}


def brightest(lights):
    """Version, elevation, disparity and brightness of the brightest light."""
    lights = np.concatenate([np.zeros((len(lights), 1, lights.shape[2])), lights], axis=1)
    return lights[np.arange(len(lights)), lights[..., 3].argmax(axis=1), :4]


class Mirror(vm.Circuit):
    """Once released, it moves the eyes or the hand to the brightest light after `latency`, off by `bias`."""

    name = "mirror"

    class Parameters(vm.Circuit.Parameters):
        latency: float = vm.param(0.1, "Latency", unit="s", range=(0, 10))
        bias: float = vm.param(0.0, "Added to each aim", range=(-100, 100))
        impulsive: float = vm.param(0.0, "1 moves without waiting to be released", range=(0, 1))

    def blueprint(self):
        sizes = WIDTHS | {"lights": 4, "cue": 4, "symbols": 2}
        groups = [vm.Neurons(f"s_{name}", size, "x : 1") for name, size in sizes.items()]
        waiting = """
        dwaited/dt = clip(1 - held + impulsive * lit, 0, 1) : second
        go = int(waited > latency - dt / 2) * clip(1 - held + impulsive * lit, 0, 1) : 1
        held : 1
        lit : 1
        """
        resetting = Code("waited *= clip(1 - held + impulsive * lit, 0, 1)")
        timers = [vm.Neurons(f"{each}_timer", 1, waiting, regularly=(resetting,)) for each in ("eye", "arm")]
        aims = [
            vm.Neurons(name, size, "x : 1\naim = x + bias : 1") for name, size in (("look", 2), ("goal", 3))
        ]
        return vm.Blueprint((*groups, *timers, *aims))

    def ports(self):
        senses = {name: name for name in WIDTHS} | {
            name: vm.Sense(name, brightest) for name in ("lights", "cue")
        }
        senses["symbols"] = vm.Sense("symbols", symbols=("A", "B"))
        retinal = vm.Sense("lights", lambda lights: brightest(lights)[:, :2])
        # It takes the light to lie 20 cm ahead of eyes that look straight on.
        placed = vm.Sense(
            "lights",
            lambda lights: 20 * np.tan(np.radians(brightest(lights)[:, [0, 0, 1]])) * (1, 0, 1) + (0, 20, 0),
        )
        return {name: vm.Port(f"s_{name}.x", "", sense=sense) for name, sense in senses.items()} | {
            "eye_held": vm.Port("eye_timer.held", "", sense="eyes_held"),
            "arm_held": vm.Port("arm_timer.held", "", sense="hand_held"),
            "lit": vm.Port("eye_timer.lit", "", sense=vm.Sense("lights", lambda each: brightest(each)[:, 3])),
            "look": vm.Port("look.x", "", sense=retinal),
            "goal": vm.Port("goal.x", "", sense=placed),
            "unused": vm.Port("arm_timer.lit", "", sense=part("gaze", 0, scale=0)),
        }

    def outputs(self):
        commands = {
            "saccade_on": ("eye_timer.go", None),
            "saccade_version": ("look.aim", range(1)),
            "saccade_elevation": ("look.aim", range(1, 2)),
            "reach_on": ("arm_timer.go", None),
            "reach_goal": ("goal.aim", None),
            "buttons": ("s_symbols.x", None),
        }
        return {
            name: vm.Port(variable, "", cells, command=name) for name, (variable, cells) in commands.items()
        }

    def populations(self):
        sizes = WIDTHS | {"lights": 4, "cue": 4, "symbols": 2}
        return {
            f"got_{name}": vm.Population(f"s_{name}", range(size), "", "x") for name, size in sizes.items()
        }


@pytest.fixture
def perform():
    """Runs a task on the mirror. `got(name, trial, times)` gives what reached it at those times."""

    def run(task, changes=None, **options):
        signals = [f"got_{name}" for name in (*WIDTHS, "lights", "cue", "symbols")]
        electrode = {"electrode.units": 0, "electrode.signals": signals, "electrode.signal_rate": 100}
        content = {"task": "test", "circuits": [Mirror], "repeats": 1} | task
        recording = vm.run(content, set=electrode | (changes or {}), **{"jobs": 1} | options)

        def got(name, trial, times):
            signal = recording.signals.get(f"got_{name}") or recording.signals[name.removeprefix("trace_")]
            at = recording.trials["start_time"][trial] + np.asarray(times)
            return signal.values[np.searchsorted(signal.times, at - 1e-6)]

        return recording, got

    return run
