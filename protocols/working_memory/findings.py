"""What the paper and the report found. Where they give words alone, the claim says how those are read."""

from math import inf

from visuomotor.circuits.working_memory.parameters import PAPER
from visuomotor.protocols.runner.criteria import measured_with, under
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.working_memory import physiology
from visuomotor.protocols.working_memory.measures import above_fixed_answer, median_score, share_learned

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


# Half the 95% interval of a share near one half, in 1,200 trials and in 300.
MARGIN_OF_CONTROLS, MARGIN_OF_LESIONS = (1.96 * 0.5 / trials**0.5 for trials in (1200, 300))
# Trained networks, whose last 60 trials are with a lesion.
LESION = BEHAVIOUR | under("protocol", networks=5, stop_at_criterion=False, max_trials=300)
LESION |= {
    "protocol.lesion.start": 240,
    "protocol.plasticity.blocked": False,
    "protocol.plasticity.start": 240,
}
STN_LESION = LESION | {"protocol.lesion.populations": ("stn",)}

LEARNS = {
    task: Finding(
        name=name,
        claim=f"Share of networks, 17 a seed, that learn {task} within 5,000 trials a step.",
        published=published,
        source=PAPER,
        role="fitted",
        accept=(0.9, 1),
        measure=share_learned,
        runs=(run,),
        cause=STALLS,
    )
    for name, task, published, run in (
        ("learns", "delayed response", "all or all but one", SAMPLE),
        ("conditional_learns", "the conditional task", "all or all but one", SAMPLE | CONDITIONAL),
        ("learns", "delayed alternation", "all or all but one", SAMPLE),
        ("learns", "1-2-AX", 1.0, SAMPLE),
    )
}
SLOW_SECOND_STEP = (
    "This step is slower than published, and varies more between networks. It needs the "
    "second loop, whose recruitment departs from the paper; no single cause has been isolated."
)
SCORES = {
    step: Finding(
        name=name,
        claim=f"Median trials to the last error in {step}; accepted within one published "
        "interquartile range.",
        published=median,
        source=PAPER,
        role="fitted",
        accept=(max(0, median - spread), median + spread),
        measure=measured_with(median_score, number),
        runs=(run,),
        cause=SLOW_SECOND_STEP if number == 2 else "",
    )
    for name, step, number, run in (
        ("score", "delayed response", 1, SAMPLE),
        ("conditional_score", "conditional delayed response", 1, SAMPLE | CONDITIONAL),
        ("score", "delayed alternation", 1, SAMPLE),
        ("score_step_1", "digits", 1, SAMPLE),
        ("score_step_2", "digits and letters", 2, SAMPLE),
        ("score_step_3", "1-2-AX", 3, SAMPLE),
    )
    for median, spread in [PUBLISHED[step]]
}
CONTROLS, CONDITIONAL_CONTROLS = (
    [
        Finding(
            name=prefix + name,
            claim=f"With {cause}{task}: share correct less that of the best fixed answer, in 400 "
            "trials a seed.",
            published="no learning",
            source=PAPER,
            role="control",
            accept=(-1, MARGIN_OF_CONTROLS),
            measure=above_fixed_answer,
            runs=(run | change,),
        )
        for name, cause, change in (
            ("learning_off", "learning off", LEARNING_OFF),
            ("dopamine_clamped", "dopamine clamped", {"protocol.dopamine.clamped": True}),
        )
    ]
    for prefix, task, run in (
        ("", "", CONTROL),
        ("conditional_", " in the conditional task", CONTROL | CONDITIONAL),
    )
)

PHYSIOLOGY = (
    Finding(
        name="delay_activity",
        claim="Prefrontal units whose delay spikes depend on the stimulus after learning (p < "
        "0.01, corrected).",
        published="selective delay activity",
        source=PAPER,
        role="fitted",
        accept=(1, inf),
        measure=physiology.selective_delay_cells,
    ),
    Finding(
        name="no_delay_activity_without_learning",
        claim="The same number with learning off.",
        published="none",
        source=PAPER,
        role="control",
        accept=(0, 0),
        measure=physiology.selective_delay_cells,
        runs=(LEARNING_OFF | {"protocol.networks": 1, "protocol.max_trials": 200},),
    ),
    Finding(
        name="gpi_pause",
        claim="Delay rate of each stimulus's slowest GPi cell over the median one; a pause is "
        "read as under half.",
        published="a pause",
        source=PAPER,
        role="fitted",
        accept=(0, 0.5),
        measure=physiology.gpi_pause,
        cause=ONE_NETWORK,
    ),
    Finding(
        name="dopamine_burst_fades",
        claim="Dopamine burst at the last 20 rewards over that at the first 20; fading is read as "
        "under half.",
        published="fades as reward is predicted",
        source=PAPER,
        role="built-in",
        accept=(-0.5, 0.5),
        measure=physiology.burst_left,
    ),
    Finding(
        name="dopamine_dip_grows",
        claim="Correlation of dopamine at an error with the rewards of the 20 trials before; read "
        "as under -0.3.",
        published="dips when expected reward fails",
        source=PAPER,
        role="fitted",
        accept=(-1, -0.3),
        measure=physiology.dip_growth,
        # Raised after a miss on three. Seeds scatter by 0.11, around a mean that is 0.04 inside the range.
        seeds=20,
        cause="The dip does grow as training goes on, but most errors come while a network is near chance, "
        "when its last 20 rewards vary by luck, and each error uses up much of the prediction. "
        "Changing how SNc learns strengthens the correlation, but most networks then learn far more slowly.",
    ),
)

FINDINGS = {
    "delayed-response": (
        LEARNS["delayed response"],
        SCORES["delayed response"],
        LEARNS["the conditional task"],
        SCORES["conditional delayed response"],
        *CONTROLS,
        *CONDITIONAL_CONTROLS,
        *PHYSIOLOGY,
        Finding(
            name="stn_lesion_perseverates",
            claim="Share of responses that repeat the last once STN is silenced; read as 0.75 or more.",
            published="perseveration",
            source=PAPER,
            role="predicted",
            accept=(0.75, 1),
            measure=physiology.repeats,
            runs=(STN_LESION,),
            cause="Without STN's reset the old stimulus does stay in memory. But learning goes on: soon both "
            "stimuli are held at once, and the response varies. With plasticity blocked, it is repeated.",
        ),
        Finding(
            name="stn_lesion_perseverates_without_learning",
            claim="The same with plasticity blocked from the lesion on, a condition chosen after that miss.",
            published="perseveration",
            source=PAPER,
            role="fitted",
            accept=(0.75, 1),
            measure=physiology.repeats,
            runs=(STN_LESION | {"protocol.plasticity.blocked": True},),
        ),
        Finding(
            name="striatal_lesion_errs_at_random",
            claim="Share of repeats once prefrontal striatum is silenced; random responses give one half.",
            published="random errors",
            source=PAPER,
            role="predicted",
            accept=(0.5 - MARGIN_OF_LESIONS, 0.5 + MARGIN_OF_LESIONS),
            measure=physiology.repeats,
            runs=(LESION | {"protocol.lesion.populations": ("striatum_1", "striatum_2")},),
        ),
    ),
    "delayed-alternation": (
        LEARNS["delayed alternation"],
        SCORES["delayed alternation"],
        *CONTROLS,
        *PHYSIOLOGY,
    ),
    "1-2-ax": (
        LEARNS["1-2-AX"],
        *(SCORES[step] for step in ("digits", "digits and letters", "1-2-AX")),
        Finding(
            name="new_rule_brings_a_dip",
            claim="Dopamine less its baseline, 0.5, at the first error of step 2; deep is read as "
            "past half way.",
            published="a deep dip",
            source=PAPER,
            role="built-in",
            accept=(-0.5, -0.25),
            measure=physiology.dip_at_new_rule,
            runs=(SAMPLE,),
        ),
        Finding(
            name="new_rule_recruits",
            claim="Share of networks that recruit the second loop in the first 20 trials of step 2.",
            published="a new rule recruits it",
            source=PAPER,
            role="fitted",
            accept=(0.9, 1),
            measure=physiology.recruited_by_new_rule,
            runs=(SAMPLE,),
        ),
        *(
            Finding(
                name=f"loop_{loop}_holds",
                claim=f"Share of late trials in which loop {loop} holds the last of {', '.join(symbols)} "
                "while another symbol is shown.",
                published="it does",
                source=PAPER,
                role="predicted",
                accept=(0.9, 1),
                measure=measured_with(physiology.holds_last, loop, symbols),
                cause=ONE_NETWORK,
            )
            for loop, symbols in ((1, "12"), (2, "12ABC"))
        ),
        *CONTROLS,
        Finding(
            name="no_shaping",
            claim="Share of networks, one a seed, that learn the whole task without shaping in 2,500 trials.",
            published=0.0,
            source=PAPER,
            role="control",
            accept=(0, 0),
            measure=share_learned,
            runs=(
                BEHAVIOUR | {"protocol.networks": 1, "protocol.max_trials": 2500, "protocol.shaping": False},
            ),
        ),
        Finding(
            name="combined_model",
            claim="Share of networks, 7 a seed, that learn 1-2-AX from HVA's responses to rendered objects.",
            published=0.75,
            source="EYESHOTS 2011",
            role="fitted",
            accept=(0.75, 1),
            measure=share_learned,
            runs=(SAMPLE | {"protocol.networks": 7, "protocol.objects.rendered": True},),
        ),
    ),
}
