"""The protocol that a task file stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from visuomotor.analysis.report.sections import Section
from visuomotor.circuits.blueprint import MAIN_CLOCK
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.names import Names
from visuomotor.circuits.registry import find_circuit, label_of, register_circuit
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.runner.checks import check_circuit_class
from visuomotor.protocols.runner.experiment import Experiment
from visuomotor.protocols.runner.finding import Finding
from visuomotor.protocols.runner.protocol import SHIPPED_TASKS
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.trial_protocol import Performed, PlannedProtocol
from visuomotor.protocols.tasks import gaps, measures
from visuomotor.protocols.tasks.casting import Cast, TaskSystem, cast_of
from visuomotor.protocols.tasks.conditions import analysed_columns, condition_table, ordered_trials
from visuomotor.protocols.tasks.file import AXES, REST, Task
from visuomotor.protocols.tasks.outline import outline
from visuomotor.protocols.tasks.parameters import parameters_of, with_values
from visuomotor.protocols.tasks.performing import Performance
from visuomotor.protocols.tasks.places import Places
from visuomotor.protocols.tasks.reading import content_of, naming, read_task
from visuomotor.protocols.tasks.steering import Decisions
from visuomotor.protocols.tasks.timeline import Timeline
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.recording import Recording


class TaskProtocol(PlannedProtocol):
    """`task_protocol` makes a subclass for each file.

    written: the file's task, before a run's parameters change its numbers.
    """

    written: ClassVar[Task]
    quick = {"protocol.repeats": 2, "electrode.units": 12}

    @classmethod
    def performed_by(cls, circuits: Sequence[type[Circuit]]) -> type["TaskProtocol"]:
        """The file's settings for circuits that are gone are dropped."""
        kept = tuple(f"circuit.{each.name}." for each in circuits)
        settings = {
            name: value
            for name, value in cls.defaults.items()
            if name.startswith(kept) or not name.startswith("circuit.")
        }
        return task_protocol({**cls.content, "circuits": list(circuits), "set": settings})

    @cached_property
    def task(self) -> Task:
        return with_values(self.written, self.parameters)

    @cached_property
    def _places(self) -> dict[str, Places]:
        return {}

    def places(self, trial: Mapping[str, Any]) -> Places:
        """Trials of one condition share them."""
        if (key := str([trial[name] for name in self.task.columns])) not in self._places:
            self._places[key] = Places(self.task, self.parameters.body, trial)
        return self._places[key]

    def timeline(self, trial: Mapping[str, Any], decisions: Decisions | None = None) -> Timeline:
        return Timeline(self.places(trial), self.parameters, trial, decisions)

    @cached_property
    def replay(self) -> Any:
        from visuomotor.protocols.tasks.replay import Replay

        return self.parameters.like and Replay(self)

    @cached_property
    def typical(self) -> list[Timeline]:
        """A trial of each condition with the middle of every range. Asking for them checks the task."""
        conditions = self.replay.conditions if self.replay else condition_table(self.task)
        if not self.replay:
            gaps.check_room(self.task, self.parameters, conditions, self.places)
        trials = gaps.typical(self.task, self.parameters, conditions)
        return list(map(self.timeline, trials.to_dict("records")))

    def simulated(self, rig: Rig) -> list[Circuit]:
        return [self.cast(rig).circuit]

    def cast(self, rig: Rig) -> Cast:
        if not self.circuits:
            raise InputError(f'The task {self.name} names no circuit. Add a line such as: circuits = ["v6a"]')
        return cast_of(rig.circuit(self.circuits[0]), self.typical)

    def derived_parameters(self, rig: Rig) -> Mapping[str, Any]:
        if not (self.replay and self.circuits):
            return {}
        circuit = rig.circuit(self.circuits[0])
        populations = Names("population", {circuit.name: circuit.populations()})
        chosen = rig.electrode.parameters.populations
        own = [populations[name] for name in chosen or [*populations][:1] if name in populations]
        return self.replay.parameters(len({(each.group, cell) for each in own for cell in each.cells}))

    def trials(self, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
        return gaps.drawn(self.task, self.parameters, ordered_trials(self.task, repeats, rng), rng)

    def run(self, rig: Rig) -> Recording:
        # A mistake in the task gets its message before any trial is drawn.
        self.cast(rig)
        if not self.replay:
            return super().run(rig)
        pool, own_trials, notes = self.replay.plan(rig.rng("replay"))
        return replace(self.record(rig, pool, own_trials), provenance={"replay": notes})

    def event_columns(self, timeline: Timeline) -> dict[str, float]:
        return {f"{name}_time": time for name, time in timeline.events(self._events).items()}

    @cached_property
    def _events(self) -> list[str]:
        return self.task.events

    def prepared(self, rig: Rig, circuit: Circuit, trials: pd.DataFrame) -> pd.DataFrame:
        """The trials with their events. One that waits for a circuit gets the most time that it may take."""
        dt, trials = circuit.blueprint().clocks[MAIN_CLOCK], trials.reset_index(drop=True)
        timed = [name for name in trials if name.startswith("_") and not name.endswith(".reward")]
        trials[timed] = (trials[timed] / dt).round() * dt
        waiting: Decisions = {part: [] for part in self.cast(rig).commands}
        rows = []
        for trial in trials.to_dict("records"):
            rows.append(self.event_columns(timeline := self.timeline(trial, waiting)))
            for name, place in self.task.places.items():
                for axis in place.columns:
                    spot = timeline.places.spot(name)
                    rows[-1][axis] = dict(zip(AXES, (*spot.gaze, *spot.point), strict=True))[axis]
        return super().prepared(rig, circuit, trials.join(pd.DataFrame(rows)))

    def perform(self, rig: Rig, experiment: Experiment, trials: pd.DataFrame) -> Performed:
        # Where units have trials of their own, each would repeat the same paths.
        is_shared = not rig.electrode.parameters.own_trials and (not self.replay or self.replay.is_shared)
        return Performance(self, rig, experiment, self.cast(rig), traced=is_shared).run(trials)

    def findings(self) -> Sequence[Finding]:
        return [*super().findings(), *measures.findings(self.task)]

    def measures(self, recording: Recording) -> dict[str, float]:
        return super().measures(recording) or measures.summary(recording)

    def outline(self) -> dict[str, str]:
        return outline(self.typical)

    def pictures(self) -> list[Section]:
        from visuomotor.protocols.tasks.figures import task_section

        return [task_section(self.typical)]

    def sections(self, recording: Recording) -> list[Section]:
        from visuomotor.protocols.tasks.figures import run_sections

        return [*run_sections(recording, self.parameters.behaviour), *super().sections(recording)]


def task_protocol(source: str | Path | Mapping[str, Any]) -> type[TaskProtocol]:
    """The protocol of a task file, or of a dict with the same keys."""
    content = content_of(source)
    task = read_task(content)
    with naming(f"In the task {task.task}"):
        circuits = [find_circuit(each) for each in task.circuits]
        for each in circuits:
            check_circuit_class(each)
            register_circuit(each)
        if task.findings_of and task.findings_of not in SHIPPED_TASKS:
            raise unknown("shipped task", task.findings_of, SHIPPED_TASKS)
        for link in task.connections:
            for word in {link.weight, link.sd, link.delay} - {*task.parameters}:
                if isinstance(word, str):
                    raise unknown("parameter", word, task.parameters)
        if task.start.eyes == REST and any(each.place for each in task.readouts.values()):
            raise InputError("A readout's `place` needs the eyes to start on a place: give [start] eyes.")
        epochs = {name: Epoch(**window.model_dump()) for name, window in task.epochs.items()}
    content["circuits"] = list(map(label_of, circuits))
    if len(circuits) > 1 or task.connections:
        circuits = [type("TaskSystem", (TaskSystem,), {"circuits": tuple(circuits), "__doc__": ""})]
    members = {
        "__doc__": task.about,
        "name": task.task,
        "citation": task.citation,
        "circuits": tuple(circuits),
        "Parameters": parameters_of(task),
        "conditions": analysed_columns(task),
        "epochs": epochs,
        "defaults": task.set,
        "content": content,
        "written": task,
        "folder": SHIPPED_TASKS.get(task.findings_of or ""),
    }
    return type("Task", (TaskProtocol,), members)
