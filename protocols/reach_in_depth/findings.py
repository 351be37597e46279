"""What the monkeys showed. Where a paper gives words alone, the claim says how they are read as a number."""

from collections.abc import Callable
from math import inf
from typing import Any

from scipy.stats import binom

from visuomotor.analysis.shares import share_interval
from visuomotor.analysis.tuning import ALPHA
from visuomotor.circuits.v6a.afferents import Afferents
from visuomotor.circuits.v6a.parameters import V6AParameters
from visuomotor.protocols.reach_in_depth import measures as m
from visuomotor.protocols.runner.criteria import SOME, silenced
from visuomotor.protocols.runner.finding import Finding, Role

REPORT = "EYESHOTS 2011"
FIXATION_PAPER = "Breveglieri et al. 2012"
REACH_PAPER = "Hadjidimitrakis et al. 2014"
CELLS = 111
DEPTH_TUNED = {"MOV": 63, "HOLD": 57, "RET": 49}
# The 95% interval of the difference between two shares near one half, among 111 cells.
EQUAL_SHARES = 1.96 * (2 * 0.25 / CELLS) ** 0.5
CHANCE = tuple(float(count) / CELLS for count in binom.interval(0.95, CELLS, ALPHA))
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


def _finding(
    name: str,
    claim: str,
    published: float | str,
    source: str,
    role: Role,
    accept: Any,
    measure: Callable[..., float],
    *arguments: Any,
    **more: Any,
) -> Finding:
    more = {"seeds": SEEDS, **more}
    return Finding(name, claim, published, source, role, accept, lambda run: measure(run, *arguments), **more)


FINDINGS = (
    *(
        _finding(
            f"depth_in_{epoch}",
            f"Share of cells modulated by depth in {epoch} ({count} of {CELLS}).",
            count / CELLS,
            REPORT,
            "fitted",
            share_interval(count, CELLS),
            m.depth_share,
            epoch,
        )
        for epoch, count in DEPTH_TUNED.items()
    ),
    _finding(
        "modulated_somewhere",
        "Share modulated in some epoch, corrected for 18 tests; read as two thirds or more.",
        "a large majority",
        REPORT,
        "predicted",
        (2 / 3, 1),
        m.modulated_somewhere,
    ),
    _finding(
        "ranked_apart",
        "Ranked by preference on the same trials, best minus worst in MOV, beyond the 99% limit by chance.",
        "well apart",
        REPORT,
        "built-in",
        (0.01, 1),
        m.ranked_gap,
        "MOV",
    ),
    *(
        _finding(
            f"held_out_apart_in_{epoch}",
            f"Best minus worst target in {epoch} on held-out trials: t over cells, p < 0.01.",
            "well apart",
            REPORT,
            "built-in",
            (2.58, inf),
            m.held_out_gap,
            epoch,
        )
        for epoch in m.ARM_EPOCHS
    ),
    _finding(
        "worst_at_baseline",
        "The worst target in MOV against FREE: t over cells, p > 0.05.",
        "at baseline",
        REPORT,
        "fitted",
        (-1.96, 1.96),
        m.worst_from_baseline,
        "MOV",
    ),
    *(
        _finding(
            f"no_preferred_{what}_in_{epoch}",
            f"The population's spread by {what} in {epoch}, over its 95% limit by chance.",
            "superimposed",
            REPORT,
            "fitted",
            (0, 1),
            m.population_preference,
            epoch,
            what == "depth",
            cause=FAR_BIAS,
        )
        for epoch in ("MOV", "RET")
        for what in ("position", "depth")
    ),
    _finding(
        "far_in_HOLD",
        "Far minus near in HOLD, over best minus worst; read as up to a quarter.",
        "a slight preference",
        REPORT,
        "fitted",
        (0, 0.25),
        m.far_preference,
        "HOLD",
    ),
    _finding(
        "tuned_throughout",
        "Cells tuned to depth in all six epochs, beyond the 99% limit by chance.",
        "some",
        REPORT,
        "predicted",
        SOME,
        m.tuned_throughout,
        cause=FEW_CELLS,
    ),
    _finding(
        "tuned_in_MOV_alone",
        "Cells tuned to depth in MOV but not in fixation, HOLD or RET, beyond the 99% limit by chance.",
        "some",
        REPORT,
        "fitted",
        SOME,
        m.tuned_in_movement_alone,
        cause=FEW_CELLS,
    ),
    _finding(
        "both_angles",
        "Share of cells modulated in fixation that follow both version and vergence.",
        "most",
        FIXATION_PAPER,
        "fitted",
        (0.5, 1),
        m.follows_both_angles,
    ),
    _finding(
        "transient_cells",
        "Cells modulated in early fixation only, beyond the 99% limit by chance.",
        "some",
        FIXATION_PAPER,
        "fitted",
        SOME,
        m.transient_cells,
        cause=FEW_CELLS,
    ),
    _finding(
        "more_sustained",
        "Share of sustained cells minus share of transient ones.",
        "more sustained",
        FIXATION_PAPER,
        "fitted",
        (1 / CELLS, 1),
        m.sustained_lead,
    ),
    _finding(
        "depth_equals_direction",
        "Share tuned to depth minus share tuned to direction, in fixation.",
        "equal",
        REACH_PAPER,
        "fitted",
        (-EQUAL_SHARES, EQUAL_SHARES),
        m.depth_lead,
        "ALL_FIX",
        cause=ONE_WIDTH,
    ),
    *(
        _finding(
            f"depth_leads_in_{epoch}",
            f"Share tuned to depth minus share tuned to direction, in {epoch}.",
            "depth leads",
            REACH_PAPER,
            "fitted",
            (EQUAL_SHARES, 1),
            m.depth_lead,
            epoch,
            cause=ONE_WIDTH,
        )
        for epoch in ("PLAN", "MOV", "HOLD")
    ),
    _finding(
        "prefers_middle",
        "Share of depth-tuned cells that prefer the middle depth; the interval is that of 6 in 63.",
        0.1,
        "Bertozzi 2013",
        "fitted",
        share_interval(6, 63),
        m.prefers_middle,
    ),
    _finding(
        "lv",
        "Median LV in fixation.",
        "none",
        "assumed for parietal cortex",
        "fitted",
        (0.6, 1.1),
        m.median_lv,
    ),
    _finding(
        "fano",
        "Median Fano factor in HOLD.",
        "none",
        "assumed for parietal cortex",
        "fitted",
        (1, 1.5),
        m.median_fano,
    ),
    _finding(
        "afferents_cut",
        "With every afferent silenced, the share tuned to depth in MOV, HOLD and RET is at chance.",
        ALPHA,
        "chance",
        "control",
        CHANCE,
        m.depth_share,
        *m.ARM_EPOCHS,
        runs=(AFFERENTS_CUT,),
        seeds=5,
    ),
)
