"""The working-memory loops as a user of Brian2's runtime mode, or of ANNarchy, would write them.

Both have a group for each nucleus of each loop and a projection for each pair, and count time in ms. They
take their sizes, constants and weights from the product's first network, and are given stimuli and rewards.
"""

import re

import numpy as np

from benchmarks.measure import cpu_seconds, timed
from visuomotor.circuits.working_memory.projections import FIXED, LEARNED
from visuomotor.core.seeds import derive


def plus(text):
    return f"clip({text}, 0.0, 1e9)"


BRAKED = "brake_post * dev_post * dev_post * w"
ONTO_STRIATUM = (f"f_post * c - {BRAKED}", 250, -1e9, 1e9, f"(dev_pre - THRESHOLD) * {plus('dev_post')}", 500)
THALAMIC = (f"{plus('dev_pre')} * (dev_post - THRESHOLD) - {BRAKED}", "ETA", 0, 1e9, None, 0)
# Change, eta, bounds, and the aim and decay of the trace.
RULES = {
    "itc_to_pfc": (
        f"{plus('dev_pre')} * dev_post - brake_post * dev_pre * dev_post * w",
        800,
        0,
        1e9,
        None,
        0,
    ),
    "thalamus_to_pfc": THALAMIC,
    "pfc_to_thalamus": THALAMIC,
    **{each.name: ONTO_STRIATUM for each in LEARNED if each.target == "striatum"},
    "pfc_to_stn": (f"f_post * c - {BRAKED}", 250, 0, 1e9, f"{plus('dev_pre')} * {plus('dev_post')}", 500),
    "striatum_to_gpi": (
        f"-f_post * c - low{BRAKED}",
        500,
        -1e9,
        0,
        f"{plus('dev_pre')} * (pause_post - 0.6)",
        250,
    ),
    "gpi_to_gpi": (f"{plus('-dev_pre')} * {plus('-dev_post')} - {BRAKED}", 100, 0, 1e9, None, 0),
    "striatum_to_snc": (f"-f_post * {plus('dev_pre')}", 10_000, -1e9, 1e9, None, 0),
}
F = f"{plus('DOPAMINE - 0.5')} - PHI * {plus('0.5 - DOPAMINE')}"


def filled(text, values):
    return re.sub(r"\b[A-Z_]{3,}\b", lambda name: f"({values[name[0].lower()]})", text)


class Model:
    """The text of each layer and projection, in a notation that both simulators nearly share."""

    def __init__(self, circuit):
        self.circuit = circuit
        self.state = type(circuit)(circuit.parameters, derive(circuit.seed, 0)).initial_state()
        self.layers = [layer for own in circuit.layers.values() for layer in own]

    def snc_of(self, layer):
        return self.circuit.layers["snc"][layer.loop].name

    def constants(self, layer):
        p, nucleus = self.circuit.parameters, layer.nucleus

        def of_cell(name):
            values = np.broadcast_to(self.state.get(f"{nucleus}.{name}", 0.0), self.circuit.sizes[nucleus])
            return float(values[layer.cells.start])

        if nucleus == "snc":
            return {"phi": 5.0, "dopamine": "r", "closing": of_cell("closing")}
        own = getattr(p, "cortex" if nucleus in ("itc", "pfc", "m1") else nucleus).model_dump()
        return {name: float(value or 0) for name, value in own.items()} | {
            "knee": float(own["knee"] or 1000),
            "leak": 0.001 / own["tau"],
            "brake_leak": 0.001 / own.get("brake_tau", 0.001),
            "eta": 1000 * getattr(p.rules, f"{nucleus}_eta", 1.0),
            "threshold": of_cell("theta") or getattr(p.rules, f"{nucleus}_threshold", 0.0),
            "own_weight": -p.weights.striatal_inhibition,
            "phi": of_cell("phi"),
            "floor_gain": of_cell("b"),
        }

    def cell(self, layer, inputs, dopamine, noise, mean):
        """Derivatives, and quantities that follow from the potential."""
        values = {"dopamine": dopamine, "inputs": inputs, "draw": noise, "mean": mean} | self.constants(layer)
        values["size"] = len(layer.cells)
        slopes, derived = {}, {"r": plus("m"), "dev": "r - MEAN"}
        if layer.nucleus == "itc":
            derived["r"] = "stimulus"
        elif layer.nucleus == "snc":
            gate = "recruited * clip(1e6 * (expectation - CLOSING), 0.0, 1.0)"
            slopes = {"m": f"(-m + {gate} * (reward + expectation * INPUTS) + 0.5) * 0.1"}
            slopes |= {name: f"-0.001 * {name}" for name in ("reward", "expectation")}
            derived = {"r": plus("m"), "f": F}
        else:
            shared = " + OWN_WEIGHT * (SIZE * MEAN - r)" * (layer.nucleus == "striatum")
            slopes["m"] = f"(-m + INPUTS{shared} + BASELINE + NOISE * DRAW) * LEAK"
            if values["knee"] < 100:
                derived["r"] = f"clip(m, 0.0, KNEE) + 1.0 / (1.0 + exp(-{plus('m - KNEE')} * 0.5)) - 0.5"
            if layer.nucleus not in ("gpe", "m1"):
                slopes["brake"] = f"(BRAKE_GAIN * {plus('r - BRAKE_THRESHOLD')} - brake) * BRAKE_LEAK"
            if values["phi"]:
                derived["f"] = F
            if layer.nucleus == "gpi":
                slopes["lowbrake"] = f"(FLOOR_GAIN * {plus('-m - 1.0')} - lowbrake) * 0.5"
                derived["pause"] = "1.0 / (1.0 + exp(2.0 * dev))"
        return [{name: filled(text, values) for name, text in each.items()} for each in (slopes, derived)]

    def projections(self, period="1.0"):
        """Source, target, which pairs exist, their weights, what they carry, and their update."""
        for each in LEARNED:
            whole = np.zeros((self.circuit.sizes[each.source], self.circuit.sizes[each.target]))
            whole[self.state[f"{each.name}.i"], self.state[f"{each.name}.j"]] = self.state[f"{each.name}.w"]
            change, eta, low, high, aim, tau = RULES[each.name]
            update = [f"w = clip(w + {period} * ({change}) / {eta}, {low:.1f}, {high:.1f})"]
            if aim:
                update.append(f"c = c + {plus(f'{aim} - c')} - {period} / {tau} * {plus(f'c - {aim}')}")
            for source, target, mask in each.joined(self.circuit.layers):
                carries = plus("0.8 - r_pre") if source == target else "r_pre"
                own = (
                    []
                    if source.name == "gpi_motor"
                    else [filled(line, self.constants(target)) for line in update]
                )
                yield source, target, mask, whole[source.span, target.span], carries, own
        for each in FIXED:
            if each.source != each.target:
                weight = getattr(self.circuit.parameters.weights, each.name) * (
                    -1 if "= -" in each.carries else 1
                )
                for source, target, mask in each.joined(self.circuit.layers):
                    yield source, target, mask, mask * weight, "r_pre", []


class Brian2Runtime:
    """On the Cython target, with one clock."""

    def __init__(self, model):
        import brian2 as b2

        b2.prefs.codegen.target, b2.defaultclock.dt = "cython", 1 * b2.ms
        b2.seed(0)
        self.ms, projections = b2.ms, list(model.projections())
        means = b2.NeuronGroup(len(model.layers), "average : 1", order=-2)
        self.groups, self.projections, parts = {}, {}, [means]
        for number, layer in enumerate(model.layers):
            inputs = [f"input{k}" for k, each in enumerate(projections) if each[1] == layer]
            slopes, derived = model.cell(layer, " + ".join(inputs), "dopamine", "draw", "layer_mean")
            stored = [*inputs, *derived, "stimulus", "recruited"]
            lines = [f"d{name}/dt = ({text}) / ms : 1" for name, text in slopes.items()]
            lines += [f"{name} : 1" for name in stored] + ["dopamine : 1 (linked)", "layer_mean : 1 (linked)"]
            lines += ["draw = 2 * rand() - 1 : 1 (constant over dt)"] * ("draw" in slopes.get("m", ""))
            group = b2.NeuronGroup(len(layer.cells), "\n".join(lines), method="euler", order=3)
            group.run_regularly(f"r = {derived.pop('r')}", when="start")
            group.run_regularly("\n".join(f"{k} = {v}" for k, v in derived.items()), when="groups", order=0)
            group.layer_mean = b2.linked_var(means, "average", index=np.full(len(group), number))
            if layer.nucleus != "snc":
                own = means[number : number + 1]
                parts.append(b2.Synapses(group, own, "average_post = r_pre / N_pre : 1 (summed)"))
                parts[-1].connect()
            self.groups[layer.name] = group
        for layer in model.layers:
            self.groups[layer.name].dopamine = b2.linked_var(self.groups[model.snc_of(layer)], "r")
        for k, (source, target, mask, weights, carries, update) in enumerate(projections):
            equations = f"w : 1\nc : 1\ninput{k}_post = w * {carries} : 1 (summed)"
            synapses = b2.Synapses(self.groups[source.name], self.groups[target.name], equations)
            synapses.connect(i=mask.nonzero()[0], j=mask.nonzero()[1])
            synapses.w = weights[mask]
            if update:
                synapses.run_regularly("\n".join(update), when="groups", order=1)
            self.projections[source.name, target.name] = synapses
        self.network = b2.Network(*self.groups.values(), *self.projections.values(), *parts)

    def run(self, steps):
        """Seconds in the loop over steps, without Brian2's preparations."""
        marks = []
        self.network.run(
            steps * self.ms, report=lambda *_: marks.append(cpu_seconds()), report_period=1e9 * self.ms
        )
        return marks[-1] - marks[0]

    def show(self, rates):
        self.groups["itc"].stimulus = rates


def named_fractions(texts):
    """ANNarchy's float32 code garbles numbers such as 0.05, so they become parameters."""
    numbers = sorted({each for text in texts for each in re.findall(r"\d+\.\d+", text) if float(each) % 1})
    names = {number: f"k{place}k" for place, number in enumerate(numbers)}
    named = [re.sub(r"\d+\.\d+", lambda number: names.get(number[0], number[0]), text) for text in texts]
    return {name: float(number) for number, name in names.items()}, named


class Annarchy:
    """With dense matrices, and with float32 and fast arithmetic, as the product has."""

    def __init__(self, model, folder):
        import ANNarchy as ann

        self.network = network = ann.Network(dt=1.0, seed=0)
        network.config(dtype=ann.float32, suppress_warnings=True, disable_shared_library_time_offset=True)
        self.groups, self.projections, self.plastic = {}, {}, []
        for layer in model.layers:
            slopes, derived = model.cell(layer, "sum(exc)", "sum(dopa)", "Uniform(-1.0, 1.0)", "mean(r)")
            equations = [f"d{name}/dt = {text}" for name, text in slopes.items()]
            equations += [f"{name} = {text}" for name, text in derived.items()]
            parameters, equations = named_fractions(equations)
            parameters |= {"stimulus": 0.0, "recruited": 0.0}
            self.groups[layer.name] = network.create(len(layer.cells), ann.Neuron(parameters, equations))
        for layer in model.layers:
            if layer.nucleus in ("striatum", "stn", "gpi"):
                snc = self.groups[model.snc_of(layer)]
                network.connect(snc, self.groups[layer.name], "dopa").all_to_all(1.0, storage_format="dense")
        for source, target, mask, weights, carries, update in model.projections("period"):
            own_notation = [re.sub(r"(\w+)_(pre|post)", r"\2.\1", text) for text in (carries, *update)]
            parameters, own_notation = named_fractions(own_notation)
            synapse = ann.Synapse(
                parameters | {"period": 1.0}, own_notation[1:], psp=f"w * {own_notation[0]}"
            )
            projection = network.connect(self.groups[source.name], self.groups[target.name], "exc", synapse)
            matrix = np.where(mask, weights, None).T.tolist()
            projection.from_matrix(matrix, storage_format="dense" if mask.all() else "lil")
            self.projections[source.name, target.name] = projection
            self.plastic += [projection] * bool(update)
        flags = "-march=native -O3 -ffast-math"
        network.compile(directory=str(folder), compiler_flags=flags, silent=True)

    def learning_each(self, period):
        self.network.reset(projections=True, synapses=True)
        for projection in self.plastic:
            projection.period = float(period)
            projection.enable_learning(period=float(period), offset=0.0)
        return self

    def run(self, steps):
        return timed(self.network.simulate, steps)[0]

    def show(self, rates):
        itc = self.groups["itc"]
        itc.disable()
        itc.r, itc.dev = rates, rates - rates.mean()
