"""The one parameter set of V6A. No paper gives this circuit, so every value is assumed or fitted."""

from typing import Literal, Self

from pydantic import model_validator

from visuomotor.core.parameters import SeededParameters, param

MOST_SYNAPSES = 50_000_000


class V6AParameters(SeededParameters):
    variant: Literal["network", "poisson"] = param(
        "network",
        "network, or the baseline poisson: no recurrence, adaptation, reset or refractoriness",
        source="setting",
    )
    neurons: int = param(1000, "Spiking cells", range=(20, 100_000))
    excitatory_share: float = param(0.8, "Share of them that is excitatory", range=(0.1, 0.9))
    dt: float = param(0.001, "Time step", unit="s", range=(0.00005, 0.002), source="setting")
    afferent_dt: float = param(
        0.01, "Time step of the afferents", unit="s", range=(0.00005, 0.02), source="setting"
    )
    afferent_tolerance: float = param(
        0.002,
        "Change at which an afferent sends its rate anew; the peak is 1",
        range=(0, 0.1),
        source="setting",
    )

    tau_membrane: float = param(0.015, "Membrane time constant", unit="s", range=(0.004, 0.1))
    v_rest: float = param(
        -63.3, "Potential under background input alone", unit="mV", range=(-90, -30), source="fitted"
    )
    v_reset: float = param(-63.0, "Potential after a spike", unit="mV", range=(-90, -30), source="fitted")
    v_threshold: float = param(
        -50.0, "Potential at which the hazard is threshold_rate", unit="mV", range=(-70, -20)
    )
    threshold_rate: float = param(100.0, "Hazard of a spike at threshold", unit="Hz", range=(1, 1000))
    softness: float = param(4.0, "Depolarisation that multiplies the hazard by e", unit="mV", range=(1, 20))
    refractory_period: float = param(0.002, "Time without spikes after each", unit="s", range=(0, 0.05))
    tau_adaptation: float = param(0.1, "Decay of adaptation", unit="s", range=(0.004, 5))
    adaptation_jump: float = param(
        0.25, "Adaptation that a spike adds", unit="mV", range=(0, 20), source="fitted"
    )
    excitability_sd: float = param(
        2.0, "Spread of excitability between cells", unit="mV", range=(0, 10), source="fitted"
    )
    drift_sd: float = param(
        1.3, "Drift of each cell's excitability", unit="mV", range=(0, 10), source="fitted"
    )
    drift_trials: float = param(10.0, "Trials over which that drift decorrelates", range=(0.01, 10_000))
    poisson_scale: float = param(
        0.7,
        "Factor on the afferent weights that gives the poisson variant a like spread of rates",
        range=(0, 2),
        source="fitted",
    )
    poisson_offset: float = param(
        -1.2,
        "Shift that gives the poisson variant the network's mean rate",
        unit="mV",
        range=(-30, 30),
        source="fitted",
    )

    recurrent_inputs: int = param(100, "Recurrent synapses on each cell", range=(0, 5000))
    recurrent_delay: float = param(0.001, "Their delay", unit="s", range=(0, 0.05))
    tau_excitation: float = param(0.005, "Decay of recurrent excitation", unit="s", range=(0.002, 0.2))
    tau_inhibition: float = param(0.01, "Decay of recurrent inhibition", unit="s", range=(0.002, 0.2))
    excitatory_weight: float = param(0.8, "Excitation that a spike adds", unit="mV", range=(0, 20))
    inhibitory_weight: float = param(2.0, "Inhibition that a spike adds", unit="mV", range=(0, 50))

    afferent_inputs: int = param(5, "Synapses on each cell from each afferent population", range=(1, 36))
    suppressive_share: float = param(0.14, "Share of them that is suppressive", range=(0, 1), source="fitted")
    mixture_spread: float = param(
        1.0,
        "Spread (sd of the logarithm) of a population's influence between cells",
        range=(0, 2),
        source="fitted",
    )
    vergence_sd: float = param(6.2, "Width of tuning to vergence", unit="deg", range=(1, 30), source="fitted")
    version_sd: float = param(16.0, "Width of tuning to version", unit="deg", range=(3, 90), source="fitted")
    shoulder_sd: float = param(
        80.0, "Width of tuning to shoulder angles", unit="deg", range=(5, 120), source="fitted"
    )
    elbow_sd: float = param(
        28.0, "Width of tuning to the elbow angle", unit="deg", range=(5, 120), source="fitted"
    )
    sideways_sd: float = param(
        18.0, "Width of tuning to the hand's sideways displacement", unit="cm", range=(1, 50), source="fitted"
    )
    forward_sd: float = param(
        8.0, "Width of tuning to its forward displacement", unit="cm", range=(1, 50), source="fitted"
    )
    elevation_slope: float = param(
        0.04, "Steepest gain field for the eyes' elevation, as a share for each degree", range=(0, 1)
    )
    upward_slope: float = param(
        0.05, "Steepest gain field for the hand's upward displacement, as a share for each cm", range=(0, 1)
    )
    fixation_fading: float = param(0.2, "Time constant of the fading eye signal", unit="s", range=(0.02, 5))
    retinal_fading: float = param(0.05, "Time constant of the visual transient", unit="s", range=(0.02, 5))
    eye_weight: float = param(
        1.72, "Mean weight from tonic eye position", unit="mV", range=(0, 50), source="fitted"
    )
    fixation_weight: float = param(
        3.6, "Mean weight from fading eye position", unit="mV", range=(0, 50), source="fitted"
    )
    saccade_weight: float = param(
        5.5, "Mean weight from the saccade burst", unit="mV", range=(0, 50), source="fitted"
    )
    retina_weight: float = param(6.0, "Mean weight from retinal stimuli", unit="mV", range=(0, 50))
    posture_weight: float = param(
        1.95, "Mean weight from arm posture", unit="mV", range=(0, 50), source="fitted"
    )
    command_weight: float = param(
        5.4, "Mean weight from the motor command", unit="mV", range=(0, 50), source="fitted"
    )
    attention_weight: float = param(4.0, "Mean weight from spatial attention", unit="mV", range=(0, 50))

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.neurons * self.recurrent_inputs > MOST_SYNAPSES:
            raise ValueError(f"neurons × recurrent_inputs may be at most {MOST_SYNAPSES:,}")
        return self
