"""The chance of detecting a perturbation, and of seeing one in a sham."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from visuomotor.analysis.conditions import TREATMENT, conditions_of, ratio
from visuomotor.analysis.shares import share_interval
from visuomotor.analysis.treatment import treatment_effects
from visuomotor.analysis.tuning import responses
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.exploration.space import Run, Space
from visuomotor.exploration.spec import Power
from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

PERTURBATION = "protocol.perturbation"
SHUFFLES = 1999
SHAM = {f"{PERTURBATION}.gain": 1.0, f"{PERTURBATION}.drive": 0.0}


def check_power(space: Space, power: Power) -> None:
    protocol = space.defaults.protocol_type
    if not (protocol.has_electrode and SHAM.keys() <= space.about.keys()):
        raise InputError(
            f"[power] needs a protocol with units and a perturbation, and {protocol.name} is none."
        )
    if power.epoch is not None:
        Recording(epochs=dict(protocol.epochs)).epoch(power.epoch)

    def has_controls(settings: Settings) -> None:
        values = settings.values()
        if not values[f"{PERTURBATION}.populations"]:
            raise InputError(f"[power] needs something to detect: set {PERTURBATION}.populations.")
        if values[f"{PERTURBATION}.schedule"] == "all" and not values[f"{PERTURBATION}.trials"]:
            raise InputError(
                f'[power] needs control trials: set {PERTURBATION}.schedule to "random" or "blocks".'
            )

    space.attempt({}, has_controls)


def sham_of(run: Run) -> Run:
    """The same experiment, with trials that are marked as perturbed and are not."""
    return run._replace(point={**run.point, **SHAM})


def with_shams(runs: Iterable[Run]) -> Iterator[Run]:
    return (each for run in runs for each in (run, sham_of(run)))


def p_value(recording: Recording, power: Power) -> float:
    """Of the hypothesis that the perturbation changed no unit's rate."""
    epoch = power.epoch or recording.provenance["parameters"][f"{PERTURBATION}.epoch"]
    epoch = Epoch() if epoch == "none" else epoch
    conditions_of(recording, TREATMENT, required=True)
    if power.test == "permutation":
        return _permutation_test(recording, epoch)
    from scipy.stats import wilcoxon

    index = treatment_effects(recording, epoch)["index"].dropna()
    return float(wilcoxon(index).pvalue) if index.any() else 1.0


def _permutation_test(recording: Recording, epoch: str | Epoch) -> float:
    """Sums each unit's squared, standardised effect, so that rises and falls do not cancel.

    Labels are shuffled within conditions and for all units at once, which allows for their shared noise.
    """
    found = responses(recording, epoch, required=False)
    known = np.isfinite(found.rate)
    residuals = np.zeros((found.n_units, len(recording.trials)))
    residuals[found.unit[known], found.trial[known]] = (found.rate - found.means().ravel()[found.cell])[known]
    residuals = np.nan_to_num(ratio(residuals, np.linalg.norm(residuals, axis=1, keepdims=True).round(9)))
    labels = np.tile(recording.trials[TREATMENT].to_numpy(bool), (1 + SHUFFLES, 1))
    rng = generator(recording.provenance["seed"], "power")
    for condition in range(len(found.conditions)):
        trials = found.conditions.of_trial == condition
        labels[1:, trials] = rng.permuted(labels[1:, trials], axis=1)
    effects = ((labels @ residuals.T) ** 2).sum(axis=1)
    return float(np.mean(effects >= effects[0] * (1 - 1e-9)))


def power_table(table: pd.DataFrame, parameters: Sequence[str], seeds: int, alpha: float) -> pd.DataFrame:
    """A row a point, with 95% Wilson intervals. Runs without a p-value are counted beside the others."""
    power = table.loc[::seeds, list(parameters)].reset_index(drop=True)
    for name, source in (("power", "p_value"), ("false_positives", "sham_p_value")):
        p = table[source].to_numpy(float).reshape(-1, seeds)
        found, tested = (p < alpha).sum(axis=1), np.isfinite(p).sum(axis=1)
        shares = [
            (k / n, *share_interval(int(k), int(n))) if n else (np.nan,) * 3
            for k, n in zip(found, tested, strict=True)
        ]
        power[[name, f"{name}_low", f"{name}_high"]] = shares
        power[f"{name}_untested"] = seeds - tested
    return power.assign(experiments=seeds)
