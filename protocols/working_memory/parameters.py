"""What all the learning tasks let a user set."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import model_validator

from visuomotor.analysis.conditions import TREATMENT
from visuomotor.circuits.working_memory.parameters import PAPER
from visuomotor.core.parameters import Parameters, param
from visuomotor.protocols.runner.perturbation import LAST_TRIAL, PerturbableParameters, Perturbation
from visuomotor.protocols.working_memory.objects import Objects
from visuomotor.protocols.working_memory.tasks import MOST_TRIALS_A_STEP
from visuomotor.protocols.working_memory.treatments import DopamineChange, Lesion, PlasticityBlock

MOST_NETWORKS, MOST_RECORDED = 1000, 2000


class RecordedTrials(Parameters):
    network: int = param(
        0, "The network that the electrode is in", range=(0, MOST_NETWORKS - 1), source="setting"
    )
    early: int = param(20, "Trials recorded at each step's start", range=(0, MOST_RECORDED), source="setting")
    late: int = param(20, "Trials recorded at each step's end", range=(0, MOST_RECORDED), source="setting")
    trials: tuple[int, ...] = param(
        (), "Trial numbers from 0, in place of those", range=(0, LAST_TRIAL), source="setting"
    )

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if len(self.trials) > MOST_RECORDED:
            raise ValueError(f"at most {MOST_RECORDED:,} trials can be chosen")
        return self

    def mark(self, trials: pd.DataFrame) -> NDArray[np.str_]:
        """For each trial "early", "late", "chosen" or "no"."""
        steps = trials.groupby(["network", "step"])
        phases = (
            {"chosen": trials["trial"].isin(self.trials)}
            if self.trials
            else {"late": steps.cumcount(ascending=False) < self.late, "early": steps.cumcount() < self.early}
        )
        own = trials["network"] == self.network
        return np.select([own & each for each in phases.values()], list(phases), "no")


class TrainingParameters(PerturbableParameters):
    networks: int | None = param(
        None,
        "Independently seeded networks; unset for all those of start_from, or else 10 (4 in 1-2-ax)",
        range=(1, MOST_NETWORKS),
        source="setting",
    )
    max_trials: int = param(
        10_000,
        "Trials of a step after which a network has failed",
        range=(1, MOST_TRIALS_A_STEP),
        source=PAPER,
    )
    stop_at_criterion: bool = param(True, "False trains the last step on to max_trials", source="setting")
    reward_size: float = param(0.5, "Reward for a correct response", range=(0, 10), source=PAPER)
    start_from: Path | None = param(
        None, "A result folder or its recording.nwb, whose networks go on", source="setting"
    )
    record: RecordedTrials = RecordedTrials()
    lesion: Lesion = Lesion()
    dopamine: DopamineChange = DopamineChange()
    plasticity: PlasticityBlock = PlasticityBlock()
    objects: Objects = Objects()

    def treatments(self) -> dict[str, Perturbation]:
        """Those of `lesion`, `dopamine` and `plasticity` that act, each as a perturbation."""
        found: dict[str, Perturbation] = {"lesion": self.lesion} if self.lesion.populations else {}
        if (d := self.dopamine).clamped or d.level != 1:
            found["dopamine"] = Perturbation(populations=("snc",), gain=d.level, start=d.start, stop=d.stop)
        if self.plasticity.blocked:
            found["plasticity"] = Perturbation(start=self.plasticity.start, stop=self.plasticity.stop)
        return found

    def column_of(self, treatment: str) -> str:
        """`perturbed` goes to the first that is set of `perturbation`, `lesion` and `dopamine`."""
        is_first = treatment == next(iter(self.treatments())) and not self.perturbation.populations
        return TREATMENT if is_first and treatment != "plasticity" else f"{TREATMENT}_{treatment}"

    def held_ports(self) -> dict[str, str]:
        """For each port that a treatment holds at 1, the trial column that says when."""
        ports = {"dopamine": "dopamine_clamp"} if self.dopamine.clamped else {}
        ports |= {"plasticity": "plasticity_block"} if self.plasticity.blocked else {}
        return {port: self.column_of(treatment) for treatment, port in ports.items()}

    @model_validator(mode="after")
    def _columns_differ(self) -> Self:
        for name in self.treatments().keys() & self.perturbations.keys():
            raise ValueError(f"`{name}` is set, so `perturbations.{name}` needs another name")
        return self
