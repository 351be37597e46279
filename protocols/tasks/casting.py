"""Fits circuits to a task, and checks that they can perform it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.connection import Connection, Kernel
from visuomotor.circuits.system import System
from visuomotor.core.errors import InputError
from visuomotor.protocols.tasks.appearance import Appearance
from visuomotor.protocols.tasks.file import EYES, HAND, Link
from visuomotor.protocols.tasks.parameters import number
from visuomotor.protocols.tasks.reading import naming
from visuomotor.protocols.tasks.readouts import Readouts
from visuomotor.protocols.tasks.sensing import Feeds
from visuomotor.protocols.tasks.steering import Commands, check_commands, commands_of
from visuomotor.protocols.tasks.timeline import Timeline

# Senses that say when to act, but nothing of what the task shows or the body does.
PROMPTS = {"remember", "eyes_held", "hand_held", "feedback", "reward", "sought"}
SIGHT = {"lights", "cue", "symbols"}


class TaskSystem(System):
    """The task's circuits, and its connections between them."""

    name = "system"
    links: Sequence[Link] = ()

    def connections(self) -> list[Connection]:
        return [_connection(each) for each in self.links]


def _connection(link: Link) -> Connection:
    weight, delay = (number(key, getattr(link, key), {}) for key in ("weight", "delay"))
    weights = weight if link.sd is None else Kernel(number("sd", link.sd, {}), weight)
    return Connection(link.source, link.target, weights, delay=delay, pool=link.pool)


class Cast(NamedTuple):
    """The circuit as a task needs it, and all that passes between the two."""

    circuit: Circuit
    appearance: Appearance
    feeds: Feeds
    readouts: Readouts
    commands: Commands


def cast_of(circuit: Circuit, timelines: Sequence[Timeline]) -> Cast:
    """`timelines` has a trial of each condition."""
    task, parameters = timelines[0].task, timelines[0].parameters
    shown = [(own, light) for own in timelines for each in own.shown for light in each.lights]
    leaves = circuit.leaves() if isinstance(circuit, System) else [circuit]
    with naming(f"In the task {task.task}"):
        appearance = Appearance((light for _, light in shown), leaves, parameters.learned)
        away = (np.abs(light.spot.gaze - own.start[EYES])[:2].max() for own, light in shown)
        circuit = circuit.seeing(appearance.rivals, max(away, default=0.0))
        if isinstance(circuit, TaskSystem):
            circuit.links = task.connections
        feeds, commands = Feeds(circuit), commands_of(circuit) if parameters.behaviour == "circuit" else {}
    _check_senses(circuit, feeds, appearance, timelines)
    if parameters.behaviour == "circuit":
        check_commands(task, circuit, commands)
        if commands.keys() & {EYES, HAND} and task.readouts:
            raise InputError(f"In the task {task.task}: [readouts] need the movements to be scripted.")
    return Cast(circuit, appearance, feeds, Readouts(task, circuit), commands)


def _check_senses(
    circuit: Circuit, feeds: Feeds, appearance: Appearance, timelines: Sequence[Timeline]
) -> None:
    task, given = timelines[0].task, set[str]()
    for name, step in task.steps.items():
        places = [each.places for each in timelines if name in each.steps]
        lights = [light for own in places for place in step.show for light in own.lights(place)]
        symbols = {each.symbol for each in lights if each.symbol}
        with naming(task.where(name)):
            feeds.check_symbols(symbols)
            appearance.sought(
                [*{word for own in places for each in step.seek or () if (word := own.word(each))}]
            )
        given |= {
            sense for sense, has in (("lights", lights), ("cue", step.attend), ("symbols", symbols)) if has
        }
    if not (taken := {each.name for each in feeds.senses.values()}) - PROMPTS - (SIGHT - given):
        first = next((name for name, step in task.steps.items() if step.show), next(iter(task.steps)))
        own = f"It takes only {', '.join(sorted(taken))}." if taken else "None of its ports has a `sense`."
        raise InputError(f"{task.where(first)}: {circuit.name} can sense nothing of this task. {own}")
