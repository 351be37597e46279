"""What the monkeys showed. Where a paper gives words alone, the claim says how they are read as a number."""

from math import inf

from scipy.stats import binom

from visuomotor.analysis.shares import share_interval
from visuomotor.analysis.tuning import ALPHA
from visuomotor.circuits.v6a.afferents import Afferents
from visuomotor.circuits.v6a.parameters import V6AParameters
from visuomotor.protocols.reach_in_depth import measures as m
from visuomotor.protocols.runner.criteria import SOME, measured_with, silenced
from visuomotor.protocols.runner.finding import Finding

REPORT = "EYESHOTS 2011"
FIXATION_PAPER = "Breveglieri et al. 2012"
REACH_PAPER = "Hadjidimitrakis et al. 2014"
CELLS = 111
DEPTH_TUNED = {"MOV": 63, "HOLD": 57, "RET": 49}
# The 95% interval of the difference between two shares near one half, among 111 cells.
EQUAL_SHARES = 1.96 * (2 * 0.25 / CELLS) ** 0.5
FEWEST_BY_CHANCE, MOST_BY_CHANCE = map(float, binom.interval(0.95, CELLS, ALPHA))
AFFERENTS_CUT = silenced(*Afferents(V6AParameters()).kinds)
# A seed is one monkey's worth of cells, and several findings lie within one sd between seeds of their limit.
SEEDS = 20
FAR_BIAS = (
    "Cells lean to the far targets: the extended arm drives the posture afferents most, and the far reach "
    "differs most from the others. Evening out the posture code weakens HOLD's published far preference too."
)
FEW_CELLS = "No class of cells is built in, and random mixtures give only a few more such cells than chance."
ONE_WIDTH = (
    "One set of tuning widths must make depth equal direction in fixation and lead it in the reach, which "
    "leaves both near their common limit."
)


FINDINGS = (
    *(
        Finding(
            name=f"depth_in_{epoch}",
            claim=f"Share of cells modulated by depth in {epoch} ({count} of {CELLS}).",
            published=count / CELLS,
            source=REPORT,
            role="fitted",
            accept=share_interval(count, CELLS),
            measure=measured_with(m.depth_share, epoch),
            seeds=SEEDS,
        )
        for epoch, count in DEPTH_TUNED.items()
    ),
    Finding(
        name="modulated_somewhere",
        claim="Share modulated in some epoch, corrected for 18 tests; read as two thirds or more.",
        published="a large majority",
        source=REPORT,
        role="predicted",
        accept=(2 / 3, 1),
        measure=m.modulated_somewhere,
        seeds=SEEDS,
    ),
    Finding(
        name="ranked_apart",
        claim="Ranked by preference on the same trials, best minus worst in MOV, beyond the "
        "99% limit by chance.",
        published="well apart",
        source=REPORT,
        role="built-in",
        accept=(0.01, 1),
        measure=measured_with(m.ranked_gap, "MOV"),
        seeds=SEEDS,
    ),
    *(
        Finding(
            name=f"held_out_apart_in_{epoch}",
            claim=f"Best minus worst target in {epoch} on held-out trials: t over cells, p < 0.01.",
            published="well apart",
            source=REPORT,
            role="built-in",
            accept=(2.58, inf),
            measure=measured_with(m.held_out_gap, epoch),
            seeds=SEEDS,
        )
        for epoch in m.ARM_EPOCHS
    ),
    Finding(
        name="worst_at_baseline",
        claim="The worst target in MOV against FREE: t over cells, p > 0.05.",
        published="at baseline",
        source=REPORT,
        role="fitted",
        accept=(-1.96, 1.96),
        measure=measured_with(m.worst_from_baseline, "MOV"),
        seeds=SEEDS,
    ),
    *(
        Finding(
            name=f"no_preferred_{what}_in_{epoch}",
            claim=f"The population's spread by {what} in {epoch}, over its 95% limit by chance.",
            published="superimposed",
            source=REPORT,
            role="fitted",
            accept=(0, 1),
            measure=measured_with(m.population_preference, epoch, what == "depth"),
            cause=FAR_BIAS,
            seeds=SEEDS,
        )
        for epoch in ("MOV", "RET")
        for what in ("position", "depth")
    ),
    Finding(
        name="far_in_HOLD",
        claim="Far minus near in HOLD, over best minus worst; read as up to a quarter.",
        published="a slight preference",
        source=REPORT,
        role="fitted",
        accept=(0, 0.25),
        measure=measured_with(m.far_preference, "HOLD"),
        seeds=SEEDS,
    ),
    Finding(
        name="tuned_throughout",
        claim="Cells tuned to depth in all six epochs, beyond the 99% limit by chance.",
        published="some",
        source=REPORT,
        role="predicted",
        accept=SOME,
        measure=m.tuned_throughout,
        cause=FEW_CELLS,
        seeds=SEEDS,
    ),
    Finding(
        name="tuned_in_MOV_alone",
        claim="Cells tuned to depth in MOV but not in fixation, HOLD or RET, beyond the 99% limit by chance.",
        published="some",
        source=REPORT,
        role="fitted",
        accept=SOME,
        measure=m.tuned_in_movement_alone,
        cause=FEW_CELLS,
        seeds=SEEDS,
    ),
    Finding(
        name="both_angles",
        claim="Share of cells modulated in fixation that follow both version and vergence.",
        published="most",
        source=FIXATION_PAPER,
        role="fitted",
        accept=(0.5, 1),
        measure=m.follows_both_angles,
        seeds=SEEDS,
    ),
    Finding(
        name="transient_cells",
        claim="Cells modulated in early fixation only, beyond the 99% limit by chance.",
        published="some",
        source=FIXATION_PAPER,
        role="fitted",
        accept=SOME,
        measure=m.transient_cells,
        cause=FEW_CELLS,
        seeds=SEEDS,
    ),
    Finding(
        name="more_sustained",
        claim="Share of sustained cells minus share of transient ones.",
        published="more sustained",
        source=FIXATION_PAPER,
        role="fitted",
        accept=(1 / CELLS, 1),
        measure=m.sustained_lead,
        seeds=SEEDS,
    ),
    Finding(
        name="depth_equals_direction",
        claim="Share tuned to depth minus share tuned to direction, in fixation.",
        published="equal",
        source=REACH_PAPER,
        role="fitted",
        accept=(-EQUAL_SHARES, EQUAL_SHARES),
        measure=measured_with(m.depth_lead, "ALL_FIX"),
        cause=ONE_WIDTH,
        seeds=SEEDS,
    ),
    *(
        Finding(
            name=f"depth_leads_in_{epoch}",
            claim=f"Share tuned to depth minus share tuned to direction, in {epoch}.",
            published="depth leads",
            source=REACH_PAPER,
            role="fitted",
            accept=(EQUAL_SHARES, 1),
            measure=measured_with(m.depth_lead, epoch),
            cause=ONE_WIDTH,
            seeds=SEEDS,
        )
        for epoch in ("PLAN", "MOV", "HOLD")
    ),
    Finding(
        name="prefers_middle",
        claim="Share of depth-tuned cells that prefer the middle depth; the interval is that of 6 in 63.",
        published=0.1,
        source="Bertozzi 2013",
        role="fitted",
        accept=share_interval(6, 63),
        measure=m.prefers_middle,
        seeds=SEEDS,
    ),
    Finding(
        name="lv",
        claim="Median LV in fixation.",
        published="none",
        source="assumed for parietal cortex",
        role="fitted",
        accept=(0.6, 1.1),
        measure=m.median_lv,
        seeds=SEEDS,
    ),
    Finding(
        name="fano",
        claim="Median Fano factor in HOLD.",
        published="none",
        source="assumed for parietal cortex",
        role="fitted",
        accept=(1, 1.5),
        measure=m.median_fano,
        seeds=SEEDS,
    ),
    Finding(
        name="afferents_cut",
        claim="With every afferent silenced, the share tuned to depth in MOV, HOLD and RET is at chance.",
        published=ALPHA,
        source="chance",
        role="control",
        accept=(FEWEST_BY_CHANCE / CELLS, MOST_BY_CHANCE / CELLS),
        measure=measured_with(m.depth_share, *m.ARM_EPOCHS),
        runs=(AFFERENTS_CUT,),
        seeds=5,
    ),
)
