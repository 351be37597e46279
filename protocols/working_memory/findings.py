"""What the paper and the report found. Where they give words alone, the claim says how those are read."""

from collections.abc import Mapping
from functools import partial
from math import inf
from typing import Any

from visuomotor.circuits.working_memory.parameters import PAPER
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.working_memory import physiology
from visuomotor.protocols.working_memory.scores import above_fixed_answer, median_score, share_learned

Run = Mapping[str, Any]
# The paper's median score and its interquartile range, by the name of the step.
PUBLISHED = {
    "delayed response": (111, 33),
    "conditional delayed response": (443.5, 221),
    "delayed alternation": (70.5, 22),
    "digits": (130, 23),
    "digits and letters": (365, 78),
    "1-2-AX": (352.5, 402),
}
BEHAVIOUR = {"electrode.units": 0, "electrode.signals": ()}
# Three seeds share the paper's 50 networks. Half its limit of trials can only count more of them as failed.
SAMPLE = BEHAVIOUR | {"protocol.networks": 17, "protocol.max_trials": 5000}
CONDITIONAL = {"protocol.conditional": True}
CONTROL = BEHAVIOUR | {"protocol.networks": 1, "protocol.max_trials": 400}
LEARNING_OFF = {"circuit.working-memory.learning": False}
STALLS = "A few networks in a hundred stall before criterion, and some samples draw more of them."
ONE_NETWORK = "The electrode sits in one network a seed, and a few in a hundred stall before criterion."


def _margin(trials: int) -> float:
    """Half the 95% interval of a share near one half."""
    return 1.96 * 0.5 / trials**0.5


def _learns(name: str, task: str, published: float | str, run: Run) -> Finding:
    claim = f"Share of networks, 17 a seed, that learn {task} within 5,000 trials a step."
    return Finding(name, claim, published, PAPER, "fitted", (0.9, 1), share_learned, (run,), cause=STALLS)


def _score(name: str, step: str, number: int, run: Run, cause: str = "") -> Finding:
    median, spread = PUBLISHED[step]
    claim = f"Median trials to the last error in {step}; accepted within one published interquartile range."
    accept = (max(0, median - spread), median + spread)
    measure = partial(median_score, step=number)
    return Finding(name, claim, median, PAPER, "fitted", accept, measure, (run,), cause=cause)


def _controls(prefix: str = "", run: Run = CONTROL, task: str = "") -> list[Finding]:
    causes = {
        "learning_off": ("learning off", LEARNING_OFF),
        "dopamine_clamped": ("dopamine clamped", {"protocol.dopamine.clamped": True}),
    }
    return [
        Finding(
            prefix + name,
            f"With {cause}{task}: share correct less that of the best fixed answer, in 400 trials a seed.",
            "no learning",
            PAPER,
            "control",
            (-1, _margin(1200)),
            above_fixed_answer,
            ({**run, **change},),
        )
        for name, (cause, change) in causes.items()
    ]


def _lesioned(*populations: str, learning: bool = True) -> tuple[Run]:
    """Trained networks, whose last 60 trials are with the lesion."""
    run = BEHAVIOUR | {
        "protocol.networks": 5,
        "protocol.stop_at_criterion": False,
        "protocol.max_trials": 300,
    }
    run |= {"protocol.lesion.populations": populations, "protocol.lesion.start": 240}
    return (run | {"protocol.plasticity.blocked": not learning, "protocol.plasticity.start": 240},)


PHYSIOLOGY = (
    Finding(
        "delay_activity",
        "Prefrontal units whose delay spikes depend on the stimulus after learning (p < 0.01, corrected).",
        "selective delay activity",
        PAPER,
        "fitted",
        (1, inf),
        physiology.selective_delay_cells,
    ),
    Finding(
        "no_delay_activity_without_learning",
        "The same number with learning off.",
        "none",
        PAPER,
        "control",
        (0, 0),
        physiology.selective_delay_cells,
        (LEARNING_OFF | {"protocol.networks": 1, "protocol.max_trials": 200},),
    ),
    Finding(
        "gpi_pause",
        "Delay rate of each stimulus's slowest GPi cell over the median one; a pause is read as under half.",
        "a pause",
        PAPER,
        "fitted",
        (0, 0.5),
        physiology.gpi_pause,
        cause=ONE_NETWORK,
    ),
    Finding(
        "dopamine_burst_fades",
        "Dopamine burst at the last 20 rewards over that at the first 20; fading is read as under half.",
        "fades as reward is predicted",
        PAPER,
        "built-in",
        (-0.5, 0.5),
        physiology.burst_left,
    ),
    Finding(
        "dopamine_dip_grows",
        "Correlation of dopamine at an error with the rewards of the 20 trials before; read as under -0.3.",
        "dips when expected reward fails",
        PAPER,
        "built-in",
        (-1, -0.3),
        physiology.dip_growth,
        cause="The dip does grow as training goes on, but most errors come while a network is near chance, "
        "when its last 20 rewards vary by luck, and each error uses up much of the prediction. "
        "Changing how SNc learns strengthens the correlation, but most networks then learn far more slowly.",
    ),
)

FINDINGS = {
    "delayed-response": (
        _learns("learns", "delayed response", "all or all but one", SAMPLE),
        _score("score", "delayed response", 1, SAMPLE),
        _learns("conditional_learns", "the conditional task", "all or all but one", SAMPLE | CONDITIONAL),
        _score("conditional_score", "conditional delayed response", 1, SAMPLE | CONDITIONAL),
        *_controls(),
        *_controls("conditional_", CONTROL | CONDITIONAL, " in the conditional task"),
        *PHYSIOLOGY,
        Finding(
            "stn_lesion_perseverates",
            "Share of responses that repeat the last once STN is silenced; read as 0.75 or more.",
            "perseveration",
            PAPER,
            "predicted",
            (0.75, 1),
            physiology.repeats,
            _lesioned("stn"),
            cause="Without STN's reset the old stimulus does stay in memory. But learning goes on: soon both "
            "stimuli are held at once, and the response varies. With plasticity blocked, it is repeated.",
        ),
        Finding(
            "stn_lesion_perseverates_without_learning",
            "The same with plasticity blocked from the lesion on, a condition chosen after that miss.",
            "perseveration",
            PAPER,
            "fitted",
            (0.75, 1),
            physiology.repeats,
            _lesioned("stn", learning=False),
        ),
        Finding(
            "striatal_lesion_errs_at_random",
            "Share of repeats once prefrontal striatum is silenced; random responses give one half.",
            "random errors",
            PAPER,
            "predicted",
            (0.5 - _margin(300), 0.5 + _margin(300)),
            physiology.repeats,
            _lesioned("striatum_1", "striatum_2"),
        ),
    ),
    "delayed-alternation": (
        _learns("learns", "delayed alternation", "all or all but one", SAMPLE),
        _score("score", "delayed alternation", 1, SAMPLE),
        *_controls(),
        *PHYSIOLOGY,
    ),
    "1-2-ax": (
        _learns("learns", "1-2-AX", 1.0, SAMPLE),
        _score("score_step_1", "digits", 1, SAMPLE),
        _score(
            "score_step_2",
            "digits and letters",
            2,
            SAMPLE,
            cause="This step is slower than published, and varies more between networks. It needs the "
            "second loop, whose recruitment departs from the paper; no single cause has been isolated.",
        ),
        _score("score_step_3", "1-2-AX", 3, SAMPLE),
        Finding(
            "new_rule_brings_a_dip",
            "Dopamine less its baseline, 0.5, at the first error of step 2; deep is read as past half way.",
            "a deep dip",
            PAPER,
            "built-in",
            (-0.5, -0.25),
            physiology.dip_at_new_rule,
            (SAMPLE,),
        ),
        Finding(
            "new_rule_recruits",
            "Share of networks that recruit the second loop in the first 20 trials of step 2.",
            "a new rule recruits it",
            PAPER,
            "fitted",
            (0.9, 1),
            physiology.recruited_by_new_rule,
            (SAMPLE,),
        ),
        *(
            Finding(
                f"loop_{loop}_holds",
                f"Share of late trials in which loop {loop} holds the last of {', '.join(symbols)} "
                "while another symbol is shown.",
                "it does",
                PAPER,
                "predicted",
                (0.9, 1),
                partial(physiology.holds_last, loop=loop, symbols=symbols),
                cause=ONE_NETWORK,
            )
            for loop, symbols in ((1, "12"), (2, "12ABC"))
        ),
        *_controls(),
        Finding(
            "no_shaping",
            "Share of networks, one a seed, that learn the whole task without shaping in 2,500 trials.",
            0.0,
            PAPER,
            "control",
            (0, 0),
            share_learned,
            (BEHAVIOUR | {"protocol.networks": 1, "protocol.max_trials": 2500, "protocol.shaping": False},),
        ),
        Finding(
            "combined_model",
            "Share of networks, 7 a seed, that learn 1-2-AX from HVA's responses to rendered objects.",
            0.75,
            "EYESHOTS 2011",
            "fitted",
            (0.75, 1),
            share_learned,
            (SAMPLE | {"protocol.networks": 7, "protocol.objects.rendered": True},),
        ),
    ),
}
