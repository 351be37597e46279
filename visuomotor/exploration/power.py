"""The chance of detecting a perturbation, and of seeing one in a sham."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from visuomotor.analysis.conditions import TREATMENT, conditions_of, only_treatments, ratio
from visuomotor.analysis.shares import share_with_interval
from visuomotor.analysis.treatment import signed_ranks, treatment_effects
from visuomotor.analysis.tuning import responses
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.exploration.space import Run, Space
from visuomotor.exploration.spec import Power
from visuomotor.protocols.runner.settings import Settings
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording

SHUFFLES = 1999


def _names(power: Power) -> tuple[str, str]:
    """How the parameters of the perturbation under test begin, and its trial column."""
    if power.perturbation is None:
        return "protocol.perturbation", TREATMENT
    return f"protocol.perturbations.{power.perturbation}", f"{TREATMENT}_{power.perturbation}"


def check_power(space: Space, power: Power) -> None:
    protocol, (prefix, _) = space.defaults.protocol_type, _names(power)
    if not (protocol.has_electrode and "protocol.perturbation.gain" in space.about):
        raise InputError(f"[power] needs a protocol with units and a perturbation; {protocol.name} is none.")
    if power.epoch is not None:
        Recording(epochs=dict(protocol.epochs)).epoch(power.epoch)

    def has_controls(settings: Settings) -> None:
        values = settings.values()
        if not values.get(f"{prefix}.populations"):
            other = "or give [power] the name of another `perturbation`"
            raise InputError(f"[power] needs something to detect: set {prefix}.populations, {other}.")
        if values[f"{prefix}.schedule"] == "all" and not values[f"{prefix}.trials"]:
            raise InputError(f'[power] needs control trials: set {prefix}.schedule to "random" or "blocks".')

    space.attempt({}, has_controls)


def sham_of(run: Run, power: Power) -> Run:
    """The same experiment, in which the perturbation under test marks its trials and changes nothing."""
    prefix, _ = _names(power)
    return run._replace(point={**run.point, f"{prefix}.gain": 1.0, f"{prefix}.drive": 0.0})


def p_value(recording: Recording, power: Power) -> float:
    """The p value of the hypothesis that the perturbation changed no unit's rate."""
    prefix, column = _names(power)
    epoch = power.epoch or recording.provenance["parameters"][f"{prefix}.epoch"]
    epoch, recording = Epoch() if epoch == "none" else epoch, only_treatments(recording, [column])
    conditions_of(recording, column, required=True)
    if power.test == "permutation":
        return _permutation_test(recording, epoch, column)
    return float(np.nan_to_num(signed_ranks(treatment_effects(recording, epoch, column=column)), nan=1))


def _permutation_test(recording: Recording, epoch: str | Epoch, column: str) -> float:
    """The statistic sums the units' squared, standardised effects, so that rises and falls do not cancel.

    Labels are shuffled within conditions and for all units at once, which allows for their shared noise.
    """
    found = responses(recording, epoch, required=False)
    known = np.isfinite(found.rate)
    residuals = np.zeros((found.n_units, len(recording.trials)))
    residuals[found.unit[known], found.trial[known]] = (found.rate - found.means().ravel()[found.cell])[known]
    residuals = np.nan_to_num(ratio(residuals, np.linalg.norm(residuals, axis=1, keepdims=True).round(9)))
    labels = np.tile(recording.trials[column].to_numpy(bool), (1 + SHUFFLES, 1))
    rng = generator(recording.provenance["seed"], "power")
    for condition in range(len(found.conditions)):
        trials = found.conditions.of_trial == condition
        labels[1:, trials] = rng.permuted(labels[1:, trials], axis=1)
    effects = ((labels @ residuals.T) ** 2).sum(axis=1)
    return float(np.mean(effects >= effects[0] * (1 - 1e-9)))


def power_table(table: pd.DataFrame, parameters: Sequence[str], seeds: int, alpha: float) -> pd.DataFrame:
    """Each point's power and false positives, with 95% Wilson intervals, and its runs without a p value."""
    power = table.loc[::seeds, list(parameters)].reset_index(drop=True)
    for name, source in (("power", "p_value"), ("false_positives", "sham_p_value")):
        p = table[source].to_numpy(float).reshape(-1, seeds)
        found, tested = (p < alpha).sum(axis=1), np.isfinite(p).sum(axis=1)
        power[[name, f"{name}_low", f"{name}_high"]] = list(map(share_with_interval, found, tested))
        power[f"{name}_untested"] = seeds - tested
    return power.assign(experiments=seeds)
