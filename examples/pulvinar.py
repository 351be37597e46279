import numpy as np
from brian2 import Network, NeuronGroup, ms, mV

import visuomotor as vm

tau, noise, versions = 10 * ms, 4 * mV, np.linspace(-24, 24, 200)
model = "dv/dt = (light + cortex - v) / tau + noise * xi / tau**0.5 : volt\nlight : volt\ncortex : volt"
cells = NeuronGroup(200, model, method="euler", threshold="v > 10*mV", reset="v = 0*mV", name="relay")
ports = {"light": "relay.light", "cortex": "relay.cortex"}
fields = dict.fromkeys(["relay", "cortex"], np.column_stack([versions, 0 * versions]))
Pulvinar = vm.from_brian2(Network(cells), "pulvinar", ports=ports, fields=fields)
FEF, SITE = "fef_visuomovement", {"site": [12, 0], "radius": 5}


class Loop(vm.System):
    name, circuits = "loop", (Pulvinar, "attention", "v6a")

    def connections(self):
        up = [
            vm.Connection("relay", port, vm.Kernel(2, 0.08)) for port in ("features", "retina", "attention")
        ]
        from_fef = vm.Connection("priority", "cortex", vm.Kernel(2, 1 * mV), delay=0.01)
        return [*up, from_fef, vm.Connection("v6a", "cortex", vm.Kernel(4, 0.1 * mV), delay=0.01)]


@vm.register
class Flash(vm.TrialProtocol):
    name, circuits, conditions = "flash", (Loop,), ("version",)
    epochs = {"LIGHT": vm.Epoch("light_on", "stop")}
    defaults = {
        "electrode": {"populations": [FEF, "v6a"], "counts": [20, 20], **SITE},
        "protocol.perturbation": {"populations": FEF, "gain": 0, "schedule": "random", **SITE},
    }

    def trials(self, repeats, rng):
        trials = vm.shuffled_conditions({"version": [-12, 12]}, repeats, rng)
        return trials.assign(light_on_time=0.2, stop_time=0.7)

    def inputs(self, trial, times):
        spot = 10 * mV * np.exp(-((versions - trial["version"]) ** 2) / 18)
        return {"light": np.outer(times >= trial["light_on_time"], spot), "fixation": 1}
