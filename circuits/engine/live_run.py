"""A block that is under way: Python reads its outputs and spikes, sets its ports, and lets it go on."""

import ctypes
import threading
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from visuomotor.circuits.block import Block, Controller, Output
from visuomotor.core.errors import InputError, SimulationError, VisuomotorError, unknown

if TYPE_CHECKING:
    from visuomotor.circuits.engine.simulator import Simulator


class LiveRun(Mapping[str, NDArray[Any]]):
    """Use it in a `with` statement, after which `output` holds what the block gave.

    `run[name]` gives the values of a port, an output or a population's rate, which stay current through the
    run. `run[name] = values` sets a port, as does writing into its array.
    """

    output: Output

    def __init__(self, simulator: "Simulator", block: Block) -> None:
        self.simulator, self.block, self._dt = simulator, block, simulator.dt
        self._start, self._process = simulator.process(block)
        self._views: dict[str, NDArray[Any]] = {}
        self._scattered: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]] = []
        self._counts: dict[str, NDArray[Any]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: Any, *_: Any) -> None:
        try:
            if failure is None:
                self._put_back()
                self.output = self.simulator.output(self.block, self._start, self._process.finish())
        finally:
            self._process.close()

    @property
    def time(self) -> float:
        return self._process.steps * self._dt

    @property
    def is_over(self) -> bool:
        """Whether the block's duration is used up, or its `until` has come true."""
        return bool(self._process.is_over)

    def advance(self, seconds: float | None = None) -> None:
        """Run for this long, or for one time step."""
        if self._process.is_over:
            raise SimulationError(
                f"The block ended at {self.time:g} s, and cannot go on. Make it last longer."
            )
        if self._counts is None:
            # Spikes are counted from the first step, in case Python asks for them later.
            self._counts = {group: self._view(log) for group, log in self.simulator.spike_counts.items()}
        for counts in self._counts.values():
            counts.fill(0)
        self._put_back()
        self._process.advance(1 if seconds is None else max(1, round(seconds / self._dt)))
        for array, cells, view in self._scattered:
            view[:] = array[cells]

    def complete(self) -> None:
        """Run to the block's end, under its controller if it has one."""
        if self.block.controller:
            self._steer(self.block.controller)
        else:
            self._process.advance(self._process.job.steps)

    def spikes(self, population: str) -> NDArray[np.int32]:
        """How often each of the population's cells fired during the last `advance`."""
        populations = self.simulator.populations
        if population not in populations or (found := populations[population]).rate:
            spiking = [name for name, each in populations.items() if not each.rate]
            raise unknown("population of spiking cells", population, spiking)
        counts = self._counts[found.group] if self._counts else None
        return np.zeros(len(found.cells), np.int32) if counts is None else counts[found.cells].copy()

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._views:
            self._views[name] = self._view(*self.simulator.variable_of(name, ports_first=True))
        return self._views[name]

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        array = self[name]
        try:
            array[:] = np.ravel(values)
        except ValueError:
            raise InputError(f"'{name}' takes {len(array)} values, not {np.size(values)}.") from None

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.simulator.ports, *self.simulator.circuit.outputs()]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _view(self, variable: str, cells: ArrayLike | None = None) -> NDArray[Any]:
        variable, cells = self.simulator.rewrites.locate(variable, cells)
        if variable not in self._process.variables:
            raise unknown("port or output", variable, [*self, *self._process.variables])
        array = self._process.array(variable)
        if cells is None:
            return array
        cells = np.asarray(cells)
        if len(cells) and (np.diff(cells) == 1).all():
            return array[cells[0] : cells[-1] + 1]
        self._scattered.append((array, cells, array[cells]))
        return self._scattered[-1][2]

    def _put_back(self) -> None:
        for array, cells, view in self._scattered:
            array[cells] = view

    def _steer(self, controller: Controller) -> None:
        """The controller runs in a thread of its own, so that this one can give up on it."""
        finished: Future[None] = Future()
        calling: list[float | None] = [None]

        def steer() -> None:
            try:
                while not self.is_over:
                    calling[0] = self.time
                    stop = self._call(controller)
                    calling[0] = None
                    self.advance(None if stop else controller.period)
                    if stop:
                        break
                finished.set_result(None)
            except BaseException as error:
                finished.set_exception(error)

        thread = threading.Thread(target=steer, daemon=True)
        thread.start()
        try:
            waited, last = 0.0, None
            while thread.is_alive():
                thread.join(interval := min(controller.timeout / 10, 1.0))
                waited, last = waited + interval if calling[0] == last else 0.0, calling[0]
                if last is not None and waited >= controller.timeout:
                    raise SimulationError(
                        f"The controller has not returned for {controller.timeout:g} s, from its call at "
                        f"{last:g} s of the block. If it needs that long, raise the Controller's timeout."
                    )
        finally:
            if thread.is_alive():
                # Python has no other way to end a thread that loops for ever.
                stuck = ctypes.c_ulong(thread.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(stuck, ctypes.py_object(SystemExit))
        finished.result()

    def _call(self, controller: Controller) -> bool | None:
        try:
            return controller.step(self.time, self)
        except VisuomotorError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            where = frames[min(1, len(frames) - 1)]
            raise SimulationError(
                f"The controller failed at {self.time:g} s of the block, in {Path(where.filename).name}, "
                f"line {where.lineno}: {type(error).__name__}: {error}"
            ) from error
