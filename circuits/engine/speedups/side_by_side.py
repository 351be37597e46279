"""Runs several blocks of a network of maps as one on the NumPy target, and leaves out the silent cells.

A step in NumPy costs much the same for a few cells as for thousands, and few cells of a map answer an image.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.axis_weights import Cells, one_to_one
from visuomotor.circuits.block import Block, Change, Probe
from visuomotor.circuits.blueprint import MAIN_CLOCK, Arrays, Blueprint, Neurons, Operation, split
from visuomotor.circuits.engine.job import Job, Result, Tap, Variable, make_job
from visuomotor.circuits.engine.speedups.numpy_filter import Kept, Mask, NumpyFilter
from visuomotor.circuits.engine.speedups.silent_cells import ZERO, signs
from visuomotor.circuits.equation_text import assignments, declarations, names_in

# Silent ones included. More would gain little, and leave fewer batches for several cores to share.
CELLS_AT_A_TIME = 1_500_000
# A group that would keep more than this share keeps all its cells, since whole maps are quicker to filter.
NEARLY_ALL = 0.55


def blocks_at_a_time(blueprint: Blueprint) -> int:
    """0 unless the network is all rate cells and filters, without noise and without use of cell numbers."""

    def is_plain(part: Any) -> bool:
        if not isinstance(part, Neurons):
            return isinstance(part, Operation) and isinstance(part.function, NumpyFilter)
        changing = (each for each in declarations(part.equations).values() if "shared" in each.flags)
        return not (
            part.threshold
            or part.events
            or names_in("\n".join(part.texts().values())) & {"i", "N"}
            or any(each.is_stored and "constant" not in each.flags for each in changing)
            or any(not isinstance(link, str) for link in part.links.values())
        )

    if blueprint.is_random or not blueprint.of_kind(Operation) or not all(map(is_plain, blueprint.parts)):
        return 0
    return max(1, CELLS_AT_A_TIME // sum(group.size for group in blueprint.of_kind(Neurons)))


def _run_each(filters: Sequence[NumpyFilter], arrays: Arrays) -> None:
    for each in filters:
        each(arrays)


class SideBySide:
    """The blocks are whole, as `make_job` takes them. watched: variables whose final values are outputs."""

    def __init__(
        self,
        blueprint: Blueprint,
        blocks: Sequence[Block],
        untils: Sequence[Probe | None],
        watched: Iterable[str],
    ) -> None:
        self.blueprint, self.dt = blueprint, blueprint.clocks[MAIN_CLOCK]
        self.groups = {group.name: group for group in blueprint.of_kind(Neurons)}
        self.variables, self.shared = {}, set()
        for group in self.groups.values():
            for line in filter(lambda line: line.is_stored, declarations(group.equations).values()):
                dtype = {"boolean": "bool", "integer": "int32"}.get(line.unit, blueprint.dtype)
                name, is_shared = f"{group.name}.{line.name}", "shared" in line.flags
                self.variables[name] = Variable(
                    dtype, 1 if is_shared else group.size, "constant" not in line.flags
                )
                self.shared |= {name} if is_shared else set()
        self.jobs = [
            make_job(block, until, self.dt, self.variables)
            for block, until in zip(blocks, untils, strict=True)
        ]
        self.watched = [*watched, *(tap.variable for job in self.jobs for tap in job.reads)]

    @property
    def is_possible(self) -> bool:
        """Not if the runs differ in a shared constant, or change or read one."""
        used = {tap.variable for job in self.jobs for tap in (*job.writes, *job.reads, job.until) if tap}
        values = {(name, float(job.state.get(name, [0])[0])) for job in self.jobs for name in self.shared}
        return len(values) == len(self.shared) and not used & self.shared

    def run(self) -> list[Result]:
        from visuomotor.circuits.engine.interpreted import InterpretedProcess

        blueprint, state = self._packed_network()
        changes, probes = [], {}
        for run, job in enumerate(self.jobs):
            for tap in job.writes:
                kept, cells = self._located(run, tap)
                changes.append(Change(tap.variable, tap.steps * self.dt, tap.values[:, kept], cells))  # type: ignore[index]
            for number, tap in enumerate(job.reads):
                probes[f"{run} {number}"] = Probe(
                    tap.variable, tap.steps * self.dt, self._located(run, tap)[1]
                )
        duration = max(job.steps for job in self.jobs) * self.dt
        process = InterpretedProcess(
            blueprint, Block(duration, changes=changes, probes=probes, state=state), None
        )
        untils = {
            run: (process.array(job.until.variable), self._located(run, job.until)[1])
            for run, job in enumerate(self.jobs)
            if job.until
        }
        waiting = set(range(len(self.jobs)))
        ends: dict[int, Any] = {}

        def ended() -> list[int]:
            reached = [
                run for run, (values, cells) in untils.items() if run in waiting and all(values[cells])
            ]
            return reached + [run for run in waiting if self.jobs[run].steps == process.steps]

        while waiting:
            process.advance(process.job.steps, pause=ended)
            ends |= {run: (process.steps, self._final(run, process)) for run in ended()}
            waiting -= ends.keys()
        samples, results = iter(process.finish().samples), []
        for run, job in enumerate(self.jobs):
            steps, final = ends[run]
            results.append(
                Result(steps, [self._sampled(run, tap, next(samples), steps) for tap in job.reads], final)
            )
        return results

    def _packed_network(self) -> tuple[Blueprint, dict[str, NDArray[Any]]]:
        """Also sets `kept`: each group's cells that remain, numbered through all runs."""
        runs, operations = len(self.jobs), self.blueprint.of_kind(Operation)
        plain = [each.function.projection for each in operations]  # type: ignore[attr-defined]
        projections = [replace(each, axes=(one_to_one(runs), *each.axes)) for each in plain]
        sizes = {name: each.size or 0 for name, each in self.variables.items()}
        found = signs(list(self.groups.values()), projections, self.jobs, sizes)

        def active(variable: str) -> Mask:
            return np.broadcast_to(
                found.get(variable, ZERO).nonzero, (runs, self.groups[split(variable)[0]].size)
            )

        masks = {name: np.zeros((runs, group.size), bool) for name, group in self.groups.items()}
        lasting = [
            f"{group.name}.{line.name}"
            for group in self.groups.values()
            for line in declarations(group.equations).values()
            if line.is_differential
            or any(line.name == name for code in group.regularly for name, _ in assignments(code.statements))
        ]
        for variable in {*self.watched, *lasting, *(each.source for each in plain)}:
            masks[split(variable)[0]] |= active(variable)
        for run, job in enumerate(self.jobs):
            if job.until:
                masks[split(job.until.variable)[0]][run, job.until.cells] = True
        for mask in masks.values():
            # Brian2 takes no empty group.
            mask[0, 0] = True
            mask |= mask.mean() > NEARLY_ALL
        links = [
            (name, split(str(link))[0])
            for name, group in self.groups.items()
            for link in group.links.values()
        ]
        for reader, source in [*dict.fromkeys(links)] * len(self.groups):
            masks[source] |= (
                masks[reader] if self.groups[source].size > 1 else masks[reader].any(axis=1, keepdims=True)
            )
        self.kept = {name: np.flatnonzero(mask) for name, mask in masks.items()}

        state = self._packed_state()
        parts: list[Any] = [self._packed_group(group, state) for group in self.groups.values()]
        slots: dict[tuple[str, int, str], list[NumpyFilter]] = {}
        for operation, each in zip(operations, projections, strict=True):
            sources, targets = (self.kept[split(end)[0]] for end in (each.source, each.target))
            kept = Kept(sources, targets, active(each.source).ravel())
            slots.setdefault((operation.when, operation.order, operation.clock), []).append(
                NumpyFilter(each, kept)
            )
        # Each of Brian2's objects takes time, so the filters that run one after another share one.
        parts += [
            Operation(own[0].projection.name, partial(_run_each, own), *slot) for slot, own in slots.items()
        ]
        return replace(self.blueprint, parts=tuple(parts)), state

    def _packed_group(self, group: Neurons, state: dict[str, NDArray[Any]]) -> Neurons:
        """A link needs to be told where each cell's source now is. That goes into `state`."""
        run, cell = np.divmod(self.kept[group.name], group.size)
        links, equations = {}, group.equations
        for name, link in group.links.items():
            source = self.groups[split(str(link))[0]]
            links[name] = str(link), (index := f"cell_of_{source.name.rpartition('.')[2]}")
            if f"{group.name}.{index}" not in state:
                equations += f"\n{index} : integer (constant)"
                cells = run * source.size + cell % source.size
                state[f"{group.name}.{index}"] = np.searchsorted(self.kept[source.name], cells)
        return replace(group, size=len(cell), equations=equations, links=links)

    def _packed_state(self) -> dict[str, NDArray[Any]]:
        state = {}
        for run, job in enumerate(self.jobs):
            for name, values in job.state.items():
                if name in self.shared:
                    state[name] = values
                else:
                    packed, cells = self._own(run, name)
                    state.setdefault(name, np.zeros(len(self.kept[split(name)[0]]), values.dtype))[packed] = (
                        values[cells]
                    )
        return state

    def _own(self, run: int, variable: str) -> tuple[slice, Cells]:
        """A run's stretch of the packed group, and the plain numbers of those cells."""
        group = self.groups[split(variable)[0]]
        kept = self.kept[group.name]
        packed = slice(*np.searchsorted(kept, [run * group.size, (run + 1) * group.size]))
        return packed, kept[packed] - run * group.size

    def _located(self, run: int, tap: Tap) -> tuple[Mask, Cells]:
        """Which of the tap's cells remain, and their numbers in the packed group."""
        packed, cells = self._own(run, tap.variable)
        number = np.full(self.variables[tap.variable].size or 0, -1, np.int32)
        number[cells] = np.arange(packed.start, packed.stop)
        found = number[tap.cells]
        return found >= 0, found[found >= 0].astype(np.intp)

    def _sampled(self, run: int, tap: Tap, values: NDArray[Any], steps: int) -> NDArray[Any]:
        samples = np.zeros((np.searchsorted(tap.steps, steps), len(tap.cells)), values.dtype)
        samples[:, self._located(run, tap)[0]] = values[: len(samples)]
        return samples

    def _final(self, run: int, process: Any) -> dict[str, NDArray[Any]]:
        """A silent cell keeps what it was given. What projections would bring it is not worked out."""
        job: Job = self.jobs[run]
        final = {
            name: job.state[name].copy() if name in job.state else np.zeros(each.size or 0, each.dtype)
            for name, each in self.variables.items()
            if each.changes
        }
        for name, values in final.items():
            packed, cells = self._own(run, name)
            values[cells] = process.array(name)[packed]
        for variable, steps, written, given in job.writes:
            silent = ~self._located(run, Tap(variable, steps, written, None))[0]
            if variable in final and (row := np.searchsorted(steps, process.steps)):
                final[variable][written[silent]] = given[row - 1, silent]  # type: ignore[index]
        return final
