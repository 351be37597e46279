"""The learning tasks: their steps, timings and findings."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Self

from pydantic import model_validator

from visuomotor.circuits.working_memory.anatomy import NUCLEI
from visuomotor.circuits.working_memory.model import WorkingMemory
from visuomotor.circuits.working_memory.parameters import PAPER
from visuomotor.core.parameters import param
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.perturbation import Perturbation
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.working_memory import tasks
from visuomotor.protocols.working_memory.parameters import TrainingParameters
from visuomotor.protocols.working_memory.tasks import LEFT, RIGHT, Step, Timing
from visuomotor.protocols.working_memory.trainer import Session
from visuomotor.protocols.working_memory.training import Training, loops_in
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording


class LearningTask(Protocol):
    """A task that the loops learn from reward. Subclasses give its `steps`."""

    citation = WorkingMemory.citation
    circuits = (WorkingMemory,)
    conditions = ("stimulus",)
    epochs = {"stimulus": Epoch("start", "stimulus_off"), "delay": Epoch("stimulus_off", "response")}
    defaults = {"electrode.units": 16, "electrode.signals": tuple(NUCLEI), "electrode.signal_rate": 100}
    quick = {
        "protocol.networks": 2,
        "protocol.max_trials": 12,
        "protocol.record.early": 2,
        "protocol.record.late": 2,
        "electrode.units": 2,
        "electrode.signals": ("pfc", "snc"),
    }
    default_networks: ClassVar[int] = 10

    @abstractmethod
    def steps(self) -> list[Step]: ...

    @property
    def resumes(self) -> bool:
        """Whether a saved network takes up the step that it was in."""
        return True

    def simulated(self, rig: Rig) -> list[Session]:
        network = rig.circuit(WorkingMemory)
        return [Session(network, tick=loops_in(network)[1].parameters.slow_dt)]

    def perturbations(self) -> Mapping[str, Perturbation]:
        own = {self.parameters.column_of(name): each for name, each in self.parameters.treatments().items()}
        return {**super().perturbations(), **own}

    def run(self, rig: Rig) -> Recording:
        (session,) = self.simulated(rig)
        return Training(
            rig, session, self.parameters, self.steps(), self.default_networks, self.resumes
        ).run()

    def findings(self) -> Sequence[Finding]:
        return self._shipped("findings", "FINDINGS").get(self.name, ())


class DelayedResponseParameters(TrainingParameters):
    conditional: bool = param(False, "Show two symbols at once, whose pairing decides", source="setting")
    timing: Timing = Timing()


class DelayedResponse(LearningTask):
    """Networks learn from reward to press the button that a vanished stimulus asks for.

    A means left and B right. In the conditional task AX and BY mean left, and AY and BX right.
    """

    name = "delayed-response"
    Parameters = DelayedResponseParameters

    def steps(self) -> list[Step]:
        name, answers = "delayed response", {"A": LEFT, "B": RIGHT}
        if self.parameters.conditional:
            name, answers = f"conditional {name}", {"AX": LEFT, "BY": LEFT, "AY": RIGHT, "BX": RIGHT}
        return [Step(name, 1, self.parameters.timing, tasks.mapping(answers))]


class AlternationParameters(TrainingParameters):
    timing: Timing = Timing(response_at=1.2, duration=1.2)


class DelayedAlternation(LearningTask):
    """Networks learn from reward to press the other button than last time, after a delay.

    Each trial starts by showing the last response, rewarded or not: the symbol 1 for left, 2 for right.
    """

    name = "delayed-alternation"
    Parameters = AlternationParameters

    def steps(self) -> list[Step]:
        return [Step("delayed alternation", 1, self.parameters.timing, tasks.alternation)]


class OneTwoAXParameters(TrainingParameters):
    shaping: bool = param(True, "False gives the whole task at once, as step 1", source="setting")
    first_step: int | None = param(
        None,
        "First step; unset for 1, or the one that a saved network was in",
        range=(1, 3),
        source="setting",
    )
    last_step: int = param(3, "Last step", range=(1, 3), source="setting")
    most_letters: int = param(2, "Most letters after a digit in step 2", range=(1, 100), source=PAPER)
    most_pairs: int = param(4, "Most pairs after a digit in step 3", range=(1, 100), source=PAPER)
    target_share: float = param(
        0.5, "Chance that a pair is drawn from A-X and B-Y alone", range=(0, 1), source=PAPER
    )
    step1: Timing = Timing(response_at=0.8, duration=1.6)
    step2: Timing = Timing(response_at=0.8, duration=1.6)
    step3: Timing = Timing(stimulus_duration=0.8, response_at=0.4, duration=1.6, criterion=150)

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        if (self.first_step or 1) > self.last_step:
            raise ValueError("first_step comes after last_step")
        if not self.shaping and (self.first_step or self.last_step != 3):
            raise ValueError("first_step and last_step need shaping")
        return self


class OneTwoAX(LearningTask):
    """Networks learn the 1-2-AX task from reward, in three steps of shaping.

    One symbol is shown a trial. Right is correct for the X of A-X if the last digit was 1, and for the Y of
    B-Y if it was 2; else left. Step 1 teaches the digits alone, and step 2 a digit followed by letters.
    """

    name = "1-2-ax"
    citation = f"O'Reilly and Frank 2006; {LearningTask.citation}"
    Parameters = OneTwoAXParameters
    quick = LearningTask.quick | {"protocol.step1.criterion": 2, "protocol.step2.criterion": 2}
    default_networks = 4

    @property
    def resumes(self) -> bool:
        return self.parameters.first_step is None

    def steps(self) -> list[Step]:
        p = self.parameters
        steps = [
            Step("digits", 1, p.step1, tasks.mapping({"1": RIGHT, "2": LEFT})),
            Step("digits and letters", 2, p.step2, tasks.digit_then_letters(p.most_letters)),
            Step("1-2-AX", 3, p.step3, tasks.digit_then_pairs(p.most_pairs, p.target_share)),
        ]
        return steps[(p.first_step or 1) - 1 : p.last_step] if p.shaping else [replace(steps[-1], number=1)]
