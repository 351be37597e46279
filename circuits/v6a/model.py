"""The V6A circuit: its equations and its wiring."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.block import Output
from visuomotor.circuits.blueprint import Blueprint, Neurons, Synapses
from visuomotor.circuits.circuit import Circuit, Observable, Population, Port
from visuomotor.circuits.v6a.afferents import FIELD_CENTRES, Afferents, peaks_of
from visuomotor.circuits.v6a.parameters import V6AParameters
from visuomotor.core.errors import InputError, SimulationError
from visuomotor.core.seeds import generator

MILLIVOLT = 1e-3
RUNAWAY_RATE_HZ = 200
LFP_CELLS = 100
MOST_CELL_TRIALS = 200_000_000

# Inputs are the depolarisations that they would hold: a current times the membrane's resistance.
MEMBRANE = """
dv/dt = (v_rest - v + background + afferent + excitation - inhibition - adaptation) / tau_membrane : volt
background = excitability + drift + drive : volt
dexcitation/dt = -excitation / tau_excitation : volt
dinhibition/dt = -inhibition / tau_inhibition : volt
dadaptation/dt = -adaptation / tau_adaptation : volt
hazard = gain * threshold_rate * exp((v - v_threshold) / softness) * int(refractory_left < 0.5 * dt) : hertz
drefractory_left/dt = -1 : second
excitability : volt (constant)
drift : volt
afferent : volt
drive : volt
gain : 1
intrinsic : 1 (shared, constant)  # 0 in the poisson variant
"""

AFTER_SPIKE = """
v += intrinsic * (v_reset - v)
adaptation += intrinsic * adaptation_jump
refractory_left = intrinsic * refractory_period
"""


class V6A(Circuit):
    """Spiking cells of the medial parieto-occipital area V6A, under eye, arm, visual and attention afferents.

    The experiments are published but the circuit is ours. Adaptive leaky integrate-and-fire cells with escape
    noise are connected sparsely and at random, and each takes its own random mixture of the afferents. No
    cell is given a class. Movements are scripted, so silencing V6A changes spikes and never behaviour.
    """

    name = "v6a"
    citation = "Afferents after the EYESHOTS report 2011, WP5; mixed selectivity after Diomedi et al. 2020."
    Parameters = V6AParameters

    def __init__(self, parameters: V6AParameters, seed: int) -> None:
        super().__init__(parameters, seed)
        self.afferents = Afferents(parameters)
        self.cells = range(parameters.neurons)
        self.excitatory = self.cells[: round(parameters.excitatory_share * parameters.neurons)]
        self.inhibitory = self.cells[len(self.excitatory) :]

    def blueprint(self) -> Blueprint:
        # A cell fires when its integrated hazard has used up an exponential budget: one draw a spike.
        cells = Neurons(
            "cells",
            len(self.cells),
            f"{MEMBRANE}dbudget/dt = -hazard : 1",
            threshold="budget < 0",
            reset=f"{AFTER_SPIKE}budget = -log(rand())",
        )
        # Afferents are steady most of the time, so they send their changes instead of being summed anew.
        send_change = "afferent_post += w * (rate_pre - sent_pre)"
        return Blueprint(
            (
                *self.afferents.parts(),
                cells,
                Synapses("feedforward", "afferents", "cells", "w : volt (constant)", on_pre=send_change),
                Synapses("excitatory", "cells", "cells", on_pre="excitation_post += excitatory_weight"),
                Synapses("inhibitory", "cells", "cells", on_pre="inhibition_post += inhibitory_weight"),
            ),
            clocks={"step": self.parameters.dt, "afferent": self.parameters.afferent_dt},
            dtype="float32",
        )

    def initial_state(self) -> dict[str, Any]:
        p = self.parameters
        network = p.variant == "network"
        excitability = generator(self.seed, "excitability").normal(0, p.excitability_sd, p.neurons)
        state = {
            "cells.v": p.v_rest * MILLIVOLT,
            "cells.excitability": (excitability + (0 if network else p.poisson_offset)) * MILLIVOLT,
            "cells.intrinsic": float(network),
        }
        from_excitatory = round(p.recurrent_inputs * p.excitatory_share)
        for name, sources, count in (
            ("excitatory", self.excitatory, from_excitatory),
            ("inhibitory", self.inhibitory, p.recurrent_inputs - from_excitatory),
        ):
            pre, post = self._random_inputs(sources, count if network else 0, generator(self.seed, name))
            state |= {f"{name}.i": pre, f"{name}.j": post, f"{name}.delay": p.recurrent_delay}
        return state | self._feedforward() | self.afferents.initial_state()

    def _feedforward(self) -> dict[str, NDArray[Any]]:
        p = self.parameters
        scale = MILLIVOLT * (p.poisson_scale if p.variant == "poisson" else 1)
        columns = []
        for name, kind in self.afferents.kinds.items():
            pre, post, relative = self._from_afferents(name)
            columns.append((pre, post, relative * kind.weight * scale))
        return {
            f"feedforward.{name}": np.concatenate(parts) for name, *parts in zip("ijw", *columns, strict=True)
        }

    def _from_afferents(self, name: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]:
        """Each synapse's source, target and weight, as a share of that population's mean weight."""
        p, rng = self.parameters, generator(self.seed, "afferents", name)
        pre, post = self._random_inputs(self.afferents.cells[name], p.afferent_inputs, rng)
        # Log-normal with mean 1, cut at 2 sd so that no cell is driven to its ceiling.
        spread = p.mixture_spread * rng.standard_normal(p.neurons).clip(-2, 2)
        influence = np.exp(spread - p.mixture_spread**2 / 2)
        sign = np.where(rng.random(len(pre)) < p.suppressive_share, -1, 1)
        return pre, post, sign * influence[post]

    def _random_inputs(
        self, sources: range, count: int, rng: np.random.Generator
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """`count` sources for every cell, drawn with replacement. Sorted by source, they run fastest."""
        pre = rng.integers(sources.start, sources.stop, len(self.cells) * count, dtype=np.int32)
        order = np.argsort(pre, kind="stable")
        return pre[order], np.repeat(np.arange(len(self.cells), dtype=np.int32), count)[order]

    def random_start(self, rng: np.random.Generator) -> dict[str, NDArray[np.float64]]:
        return {"cells.budget": rng.exponential(size=len(self.cells))}

    def drift(self, trials: int, rng: np.random.Generator) -> dict[str, NDArray[np.float32]]:
        """A stationary first-order autoregression for each cell."""
        if trials * len(self.cells) > MOST_CELL_TRIALS:
            raise InputError(f"circuit.v6a.neurons × trials may be at most {MOST_CELL_TRIALS:,}.")
        kept = np.exp(-1 / self.parameters.drift_trials)
        drift = rng.standard_normal((trials, len(self.cells)), dtype=np.float32)
        for trial in range(1, trials):
            drift[trial] = kept * drift[trial - 1] + np.sqrt(1 - kept**2) * drift[trial]
        return {"cells.drift": drift * (self.parameters.drift_sd * MILLIVOLT)}

    def ports(self) -> dict[str, Port]:
        return self.afferents.ports()

    def populations(self) -> dict[str, Population]:
        return {
            "v6a": Population("cells", self.cells, "All spiking cells", drive_unit="mV"),
            "excitatory": Population("cells", self.excitatory, "Excitatory cells", drive_unit="mV"),
            "inhibitory": Population("cells", self.inhibitory, "Inhibitory cells", drive_unit="mV"),
            **self.afferents.populations(),
        }

    def fields(self, name: str) -> NDArray[np.float64] | None:
        """A spiking cell's field is the peak of its retinal input, or its trough if that only suppresses."""
        if name in ("retina", "attention"):
            return FIELD_CENTRES
        cells = {"v6a": self.cells, "excitatory": self.excitatory, "inhibitory": self.inhibitory}.get(name)
        return None if cells is None else self._retinal_peaks[cells]

    @cached_property
    def _retinal_peaks(self) -> NDArray[np.float64]:
        sources, targets, weights = self._from_afferents("retina")
        matrix = np.zeros((len(self.cells), len(FIELD_CENTRES)), np.float32)
        np.add.at(matrix, (targets, sources - self.afferents.cells["retina"].start), weights)
        matrix[matrix.max(axis=1) <= 0] *= -1
        return peaks_of(matrix)

    def observables(self) -> dict[str, Observable]:
        synaptic = dict.fromkeys(("excitation", "inhibition"), 1 / MILLIVOLT)
        about_lfp = (
            f"LFP proxy: recurrent excitation plus inhibition, averaged over {LFP_CELLS} excitatory cells"
        )
        return {
            "membrane": Observable(
                "cells", {"v": 1 / MILLIVOLT}, "mV", "Membrane potential of each recorded unit"
            ),
            "lfp": Observable("cells", synaptic, "mV", about_lfp, mean_over=self.excitatory[:LFP_CELLS]),
        }

    def check(self, output: Output) -> None:
        rate = len(output.spikes["cells"].times) / len(self.cells) / output.duration
        if rate > RUNAWAY_RATE_HZ:
            raise SimulationError(
                f"The simulation of v6a diverged: its cells fire at {rate:.0f} Hz on average. "
                "Lower the excitation or the drive."
            )
