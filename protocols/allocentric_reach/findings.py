"""Orders and contrasts of the allocentric weights. No published weight was available to test."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import inf

import numpy as np
import pandas as pd

from visuomotor.circuits.landmark_observer import LandmarkObserver, Model
from visuomotor.core.errors import InputError
from visuomotor.protocols.allocentric_reach.measures import named_weights
from visuomotor.protocols.runner.criteria import under
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

PAPER = "Abedi Khoozani et al."
EXPERIMENT_2015 = "Klinghammer et al. 2015"
EXPERIMENT_2017 = "Klinghammer et al. 2017"
COUNTS = (1, 3, 5)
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


def findings_of(model: Model) -> list[Finding]:
    return [
        replace(each, name=f"{model}_{each.name}", claim=f"{model.upper()}: {each.claim}")
        for each in _findings(model)
    ]


def _findings(model: Model) -> Iterator[Finding]:
    is_global = model == "glc"
    weight, step = partial(_largest_weight, model), partial(_least_step, model)
    relevant, irrelevant = ([f"{group} {count}" for count in COUNTS] for group in ("relevant", "irrelevant"))
    yield Finding(
        "number",
        "the weight grows with 1, 3 and 5 relevant objects shifted; smallest step, in standard errors.",
        "grows",
        EXPERIMENT_2015,
        "built-in",
        SIGNIFICANT,
        step(pairwise(relevant)),
    )
    yield Finding(
        "relevance",
        "1, 3 or 5 relevant objects outweigh as many irrelevant ones; smallest gap, in standard errors.",
        "outweigh",
        EXPERIMENT_2015,
        "built-in",
        SIGNIFICANT,
        step(zip(irrelevant, relevant, strict=True)),
        cause="One object of either kind weighs so little that their gap is only a few standard errors.",
    )
    yield Finding(
        "irrelevant",
        "irrelevant objects are almost ignored; their largest weight.",
        "almost none",
        EXPERIMENT_2015,
        "built-in",
        NEGLIGIBLE,
        weight(*irrelevant),
    )
    yield Finding(
        "together",
        "the weight is highest when all move together; lead over 5 relevant, in standard errors.",
        "highest",
        PAPER,
        "predicted",
        SIGNIFICANT,
        step([("relevant 5", "both 10")]),
        runs=(MANY_TRIALS,),
        cause="Irrelevant objects weigh so little that the lead is only a few standard errors.",
    )
    yield Finding(
        "opposed",
        "shifting the groups in opposite directions lowers the weight; drop, in standard errors.",
        "lower",
        PAPER,
        "predicted",
        SIGNIFICANT,
        step([("opposed 10", "both 10")]),
        runs=(MANY_TRIALS,),
    )
    yield Finding(
        "incoherent",
        "relevant objects that move apart cause no systematic error; their weight.",
        "none",
        EXPERIMENT_2017,
        "predicted",
        NEGLIGIBLE,
        weight("incoherent 5"),
    )
    yield Finding(
        "variability",
        "scatter grows from all shifted to 3 relevant to incoherent; smallest step, in standard errors.",
        "more",
        PAPER,
        "predicted",
        SIGNIFICANT,
        step(pairwise(["both 10", "relevant 3", "incoherent 5"]), _sd_step),
        runs=(MANY_TRIALS,),
        cause="Shifting 3 relevant objects adds little scatter, so that step is only a few standard errors.",
    )
    yield Finding(
        "spread",
        "the weight of 5 relevant objects falls when they are spread through the scene; share that is left.",
        "much lower",
        EXPERIMENT_2017,
        "predicted" if is_global else "fitted",
        (0, 0.75),
        lambda grouped, mixed: weight("relevant 5")(mixed) / weight("relevant 5")(grouped),
        runs=(MANY_TRIALS, MANY_TRIALS | MIXED),
        cause=SPREAD_CAUSES[model],
    )
    if is_global:
        yield Finding(
            "magnified",
            "magnifying the scene leaves the reach where it was; its weight.",
            "unchanged",
            PAPER,
            "built-in",
            NEGLIGIBLE,
            weight("magnified 10"),
        )
    else:
        yield Finding(
            "magnified",
            "the reach follows a magnified scene; its weight.",
            "sensitive",
            PAPER,
            "built-in",
            (NEGLIGIBLE[1], 1),
            weight("magnified 10"),
        )
    yield Finding(
        "no_common_cause",
        "an observer sure of a different scene ignores landmarks; weight when all move.",
        "none",
        PAPER,
        "control",
        NEGLIGIBLE,
        weight("both 10"),
        runs=(_observer(prior_same=0),),
    )
    yield Finding(
        "equal_noise",
        "with equal noise and mixed places relevance does not matter; gap in weight for 5 objects.",
        "none",
        PAPER,
        "control",
        NEGLIGIBLE,
        lambda run: weight("relevant 5")(run) - weight("irrelevant 5")(run),
        runs=(_observer(irrelevant_sd=2.5) | MIXED,),
    )
