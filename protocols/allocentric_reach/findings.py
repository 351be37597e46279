"""Orders and contrasts of the allocentric weights. No published weight was available to test."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from math import inf
from typing import get_args

import numpy as np
import pandas as pd

from visuomotor.circuits.landmark_observer.model import LandmarkObserver, Model
from visuomotor.core.errors import InputError
from visuomotor.protocols.allocentric_reach.measures import named_weights
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

PAPER = "Abedi Khoozani et al."
EXPERIMENT_2015 = "Klinghammer et al. 2015"
EXPERIMENT_2017 = "Klinghammer et al. 2017"
COUNTS = (1, 3, 5)
RELEVANT, IRRELEVANT = ([f"{group} {count}" for count in COUNTS] for group in ("relevant", "irrelevant"))
# A one-sided p < 0.01, and our reading of "no effect" for a weight that could reach 1.
SIGNIFICANT = (2.33, inf)
NEGLIGIBLE = (-0.1, 0.1)
MANY_TRIALS = {"protocol.repeats": 20_000}
MIXED = {"protocol.layout": "mixed"}
_observer = partial(under, f"circuit.{LandmarkObserver.name}")
SPREAD_CAUSES = {
    "glc": "Global clustering weighs a landmark by its relevance alone, wherever it lies; the paper brings "
    "in distributed clustering for that reason. Noise that grows with each stored offset gives the fall, "
    "but is no longer the paper's model.",
    "dlc": "The fall is kept near its limit, since more noise with distance would lower every weight.",
}


def _row(recording: Recording, model: str, condition: str) -> pd.Series:
    table = named_weights(recording)
    if (model, condition) not in table.index:
        raise InputError(f"This run has no condition '{condition}' for {model}.")
    return table.loc[(model, condition)]


def _weight_step(low: pd.Series, high: pd.Series) -> float:
    return (high["weight"] - low["weight"]) / np.hypot(low["weight_se"], high["weight_se"])


def _sd_step(low: pd.Series, high: pd.Series) -> float:
    return np.log(high["residual_sd"] / low["residual_sd"]) / np.sqrt(
        0.5 / low["trials"] + 0.5 / high["trials"]
    )


def _least_step(
    model: str, pairs: Iterable[tuple[str, str]], step: Callable[[pd.Series, pd.Series], float] = _weight_step
) -> Callable[[Recording], float]:
    """The smallest rise from the first condition of a pair to the second, in standard errors."""
    listed = list(pairs)
    return lambda run: np.min([step(_row(run, model, low), _row(run, model, high)) for low, high in listed])


def _largest_weight(model: str, *conditions: str) -> Callable[[Recording], float]:
    return lambda run: max((_row(run, model, each)["weight"] for each in conditions), key=abs)


FINDINGS = tuple(
    finding
    for model in get_args(Model)
    for finding in (
        Finding(
            name=f"{model}_number",
            claim=f"{model.upper()}: the weight grows with 1, 3 and 5 relevant objects shifted; smallest "
            "step, in standard errors.",
            published="grows",
            source=EXPERIMENT_2015,
            role="built-in",
            accept=SIGNIFICANT,
            measure=_least_step(model, pairwise(RELEVANT)),
        ),
        Finding(
            name=f"{model}_relevance",
            claim=f"{model.upper()}: 1, 3 or 5 relevant objects outweigh as many irrelevant ones; smallest "
            "gap, in standard errors.",
            published="outweigh",
            source=EXPERIMENT_2015,
            role="built-in",
            accept=SIGNIFICANT,
            measure=_least_step(model, zip(IRRELEVANT, RELEVANT, strict=True)),
            cause="One object of either kind weighs so little that their gap is only a few standard errors.",
        ),
        Finding(
            name=f"{model}_irrelevant",
            claim=f"{model.upper()}: irrelevant objects are almost ignored; their largest weight.",
            published="almost none",
            source=EXPERIMENT_2015,
            role="built-in",
            accept=NEGLIGIBLE,
            measure=_largest_weight(model, *IRRELEVANT),
        ),
        Finding(
            name=f"{model}_together",
            claim=f"{model.upper()}: the weight is highest when all move together; lead over 5 relevant, in "
            "standard errors.",
            published="highest",
            source=PAPER,
            role="predicted",
            accept=SIGNIFICANT,
            measure=_least_step(model, [("relevant 5", "both 10")]),
            runs=(MANY_TRIALS,),
            cause="Irrelevant objects weigh so little that the lead is only a few standard errors.",
        ),
        Finding(
            name=f"{model}_opposed",
            claim=f"{model.upper()}: shifting the groups in opposite directions lowers the weight; drop, in "
            "standard errors.",
            published="lower",
            source=PAPER,
            role="predicted",
            accept=SIGNIFICANT,
            measure=_least_step(model, [("opposed 10", "both 10")]),
            runs=(MANY_TRIALS,),
        ),
        Finding(
            name=f"{model}_incoherent",
            claim=f"{model.upper()}: relevant objects that move apart cause no systematic error; their "
            "weight.",
            published="none",
            source=EXPERIMENT_2017,
            role="predicted",
            accept=NEGLIGIBLE,
            measure=_largest_weight(model, "incoherent 5"),
        ),
        Finding(
            name=f"{model}_variability",
            claim=f"{model.upper()}: scatter grows from all shifted to 3 relevant to incoherent; smallest "
            "step, in standard errors.",
            published="more",
            source=PAPER,
            role="predicted",
            accept=SIGNIFICANT,
            measure=_least_step(model, pairwise(["both 10", "relevant 3", "incoherent 5"]), _sd_step),
            runs=(MANY_TRIALS,),
            cause="Shifting 3 relevant objects adds little scatter, so that step is only a few standard "
            "errors.",
        ),
        Finding(
            name=f"{model}_spread",
            claim=f"{model.upper()}: the weight of 5 relevant objects falls when they are spread through the "
            "scene; share that is left.",
            published="much lower",
            source=EXPERIMENT_2017,
            role="predicted" if model == "glc" else "fitted",
            accept=(0, 0.75),
            measure=lambda grouped, mixed, model=model: (
                _row(mixed, model, "relevant 5")["weight"] / _row(grouped, model, "relevant 5")["weight"]
            ),
            runs=(MANY_TRIALS, MANY_TRIALS | MIXED),
            cause=SPREAD_CAUSES[model],
        ),
        Finding(
            name=f"{model}_magnified",
            claim="GLC: magnifying the scene leaves the reach where it was; its weight."
            if model == "glc"
            else "DLC: the reach follows a magnified scene; its weight.",
            published="unchanged" if model == "glc" else "sensitive",
            source=PAPER,
            role="built-in",
            accept=NEGLIGIBLE if model == "glc" else (NEGLIGIBLE[1], 1),
            measure=_largest_weight(model, "magnified 10"),
        ),
        Finding(
            name=f"{model}_no_common_cause",
            claim=f"{model.upper()}: an observer sure of a different scene ignores landmarks; weight when "
            "all move.",
            published="none",
            source=PAPER,
            role="control",
            accept=NEGLIGIBLE,
            measure=_largest_weight(model, "both 10"),
            runs=(_observer(prior_same=0),),
        ),
        Finding(
            name=f"{model}_equal_noise",
            claim=f"{model.upper()}: with equal noise and mixed places relevance does not matter; gap in "
            "weight for 5 objects.",
            published="none",
            source=PAPER,
            role="control",
            accept=NEGLIGIBLE,
            measure=lambda run, model=model: (
                _row(run, model, "relevant 5")["weight"] - _row(run, model, "irrelevant 5")["weight"]
            ),
            runs=(_observer(irrelevant_sd=2.5) | MIXED,),
        ),
    )
)
