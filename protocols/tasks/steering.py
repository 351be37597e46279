"""A trial in closed loop: the circuits' commands move the body, which changes what they sense."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.block import Input
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.live_run import LiveRun
from visuomotor.circuits.senses import COMMANDS
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.tasks.file import EYES, HAND, Task
from visuomotor.protocols.tasks.sensing import Feeds, Senses
from visuomotor.protocols.tasks.timeline import Decision
from visuomotor.protocols.world.body import Floats

# For each part of the body, the output that gives each of its commands.
Commands = Mapping[str, Mapping[str, str]]
Decisions = Mapping[str, list[Decision]]
TRIGGERS = {EYES: "saccade_on", HAND: "reach_on"}


def commands_of(circuit: Circuit) -> Commands:
    outputs: dict[str, str] = {}
    for name, port in circuit.outputs().items():
        if port.command and outputs.setdefault(port.command, name) != name:
            raise InputError(f"Both '{outputs[port.command]}' and '{name}' give the command {port.command}.")
    for command in outputs.keys() - (known := [each for own in COMMANDS.values() for each in own]):
        raise unknown("command", command, known)
    found = {part: own for part, own in COMMANDS.items() if own.keys() & outputs.keys()}
    for part, own in found.items():
        for command in own.keys() - outputs.keys():
            raise InputError(
                f"To move the {part}, {circuit.name} needs an output with the command {command}."
            )
    return {part: {command: outputs[command] for command in own} for part, own in found.items()}


def check_commands(task: Task, circuit: Circuit, commands: Commands) -> None:
    asked: dict[str, str] = {}
    for name, step in task.steps.items():
        for part in (*step.movements, *["buttons"] * bool(step.press)):
            asked.setdefault(part, name)
    if not asked.keys() & commands.keys():
        part, first = next(iter(asked.items()), ("", ""))
        where = (
            f"{task.where(first)}: It moves the {part}" if asked else f"The task {task.task} moves nothing"
        )
        own = f"commands only the {' and '.join(commands)}" if commands else "commands nothing"
        raise InputError(f'{where}, but {circuit.name} {own}. So protocol.behaviour must be "scripted".')


class Steering:
    """Takes a run through trials. `senses` lays a trial out, given what the circuits have decided in it."""

    def __init__(self, run: LiveRun, feeds: Feeds, commands: Commands, rng: np.random.Generator) -> None:
        self.run, self.feeds, self.commands, self.rng = run, feeds, commands, rng
        self.triggers = {part: run[commands[part][TRIGGERS[part]]] for part in TRIGGERS if part in commands}

    def trial(self, senses_given: Callable[[Decisions], Senses], start: float) -> Senses:
        """Run the trial that begins at `start` on the run's clock, and the rest of its share of that."""
        decisions: Decisions = {part: [] for part in self.commands}
        senses, sample = senses_given(decisions), 0
        armed = dict.fromkeys(self.triggers, True)
        while sample < len(senses.times):
            inputs = self.feeds.inputs(senses)
            rows, due = self._schedule(inputs, senses, sample)
            for place, sample in enumerate(due.tolist()):  # noqa: B020
                if (wait := start + senses.times[sample] - self.run.time) > 1e-9:
                    self.run.advance(wait)
                if self._decide(senses, sample, decisions, armed):
                    senses = senses_given(decisions)
                    break
                for port, own in rows.items():
                    if not place or own[place] != own[place - 1]:
                        self.run[port] = inputs[port].values[own[place]]  # type: ignore[index]
            else:
                break
        return senses

    def _schedule(
        self, inputs: Mapping[str, Input], senses: Senses, first: int
    ) -> tuple[dict[str, list[int]], NDArray[np.intp]]:
        """The samples from `first` on at which something can happen, and each port's row at each."""
        times = senses.times
        presses = [each.time - 1e-9 for each in senses.timeline.presses]
        changes = np.searchsorted(times, np.concatenate([presses, *(each.times for each in inputs.values())]))
        due = (
            np.arange(len(times)) if self.triggers else np.unique([first, *changes.clip(max=len(times) - 1)])
        )
        due = due[due >= first]
        rows = {port: np.searchsorted(each.times, times[due], "right") - 1 for port, each in inputs.items()}
        return {port: each.tolist() for port, each in rows.items()}, due

    def _decide(self, senses: Senses, sample: int, decisions: Decisions, armed: dict[str, bool]) -> bool:
        """Whether a command came. A movement starts when its trigger rises, and runs to its end."""
        now, timeline = senses.times[sample], senses.timeline
        for part, trigger in self.triggers.items():
            rises, armed[part] = armed[part] and trigger[0] > 0.5, not trigger[0] > 0.5
            if rises and 0 <= now < timeline.stop:
                own = senses.saccades if part == EYES else senses.reaches
                if not any(each.stop > now for each in own if not each.drift):
                    decisions[part].append(Decision(float(now), self._goal(part, senses, sample)))
                    return True
        is_last = sample == len(senses.times) - 1
        if any(each.pressed is None and (each.time <= now + 1e-9 or is_last) for each in timeline.presses):
            decisions["buttons"].append(Decision(float(now), self._button(len(timeline.task.buttons))))
            return True
        return False

    def _read(self, part: str, command: str, size: int) -> Any:
        if len(values := self.run[output := self.commands[part][command]]) != size:
            raise InputError(f"The command {command} needs {size} values, but '{output}' has {len(values)}.")
        return np.nan_to_num(values.astype(float))

    def _goal(self, part: str, senses: Senses, sample: int) -> Floats:
        if part == HAND:
            return senses.body.nearest_in_reach(self._read(HAND, "reach_goal", 3))
        right, up = (self._read(EYES, f"saccade_{axis}", 1)[0] for axis in ("version", "elevation"))
        return senses.gaze[sample] + (right, up, 0)

    def _button(self, count: int) -> int:
        """With two buttons, a lead of 0.5 makes the choice certain, as in Schroll et al. (2012)."""
        values = self._read("buttons", "buttons", count)
        chances = (1 / count + 2 * (values - values.mean())).clip(min=0)
        return int(self.rng.choice(count, p=chances / chances.sum()))
