"""A process that makes runs. A run that hangs or crashes takes only this process with it.

loky starts the process, talks to it and notices its death. This module adds the time limit, and sees to it
that no process is left behind. It imports little, so that a new worker is soon out of reach of Ctrl-C.
"""

import faulthandler
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend.context import LokyContext

from visuomotor.core.errors import SimulationError

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# A worker creates this file once it is ready, and writes to it only when a run passes its time limit.
ALARM = "alarm"


class RunTimer:
    """A stopwatch that ends the process at the time limit, even if the run is stuck in compiled code."""

    def __init__(self, limit: float, alarm: IO[str]) -> None:
        self.limit, self.alarm, self.elapsed = limit, alarm, 0.0

    def start(self) -> None:
        faulthandler.dump_traceback_later(max(self.limit - self.elapsed, 1e-3), file=self.alarm, exit=True)
        self._since = time.perf_counter()

    def stop(self) -> float:
        self.elapsed += time.perf_counter() - self._since
        faulthandler.cancel_dump_traceback_later()
        return round(self.elapsed, 6)


class Worker:
    """The main process's handle on one worker. `evaluator` is a pickled `Evaluator`."""

    def __init__(self, evaluator: bytes) -> None:
        scratch = Path(tempfile.mkdtemp(prefix="visuomotor-"))
        self.alarm, self._context = scratch / ALARM, _RememberingContext()
        self._remove_scratch = weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        # A dask worker is a daemon, which Python would not allow to start processes.
        if multiprocessing.current_process().daemon:
            multiprocessing.current_process().daemon = False
        self.executor = ProcessPoolExecutor(
            max_workers=1,
            context=self._context,
            initializer=_set_up,
            initargs=(evaluator, scratch, lifeline),
            env={name: os.environ.get(name, "1") for name in THREAD_COUNTS},
        )

    def close(self) -> int | None:
        """End the process and all that it started, and return its exit status."""
        self.executor.shutdown(kill_workers=True)
        if process := self._context.process:
            _kill_group(process.pid)
        self._remove_scratch()
        return process and process.exitcode


class _RememberingContext(LokyContext):
    process: Any = None

    def Process(self, **options: Any) -> Any:
        self.process = LokyContext.Process(**options)
        return self.process


def _kill_group(pid: int | None) -> None:
    """A worker's group includes the compiled simulation that it is waiting for. Windows has no groups."""
    if pid and os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


# What follows runs in the worker.
_state: dict[str, Any] = {}


def _set_up(evaluator: bytes, scratch: Path, lifeline: Any) -> None:
    def end_with_main_process() -> None:
        # Nothing is ever sent: the pipe closes when the main process ends, even by kill -9.
        with suppress(EOFError, OSError):
            lifeline.recv()
        shutil.rmtree(scratch, ignore_errors=True)
        _kill_group(os.getpid())
        os._exit(1)

    # Ctrl-C is for the main process. Here it would make a run look failed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        os.setsid()
    # What a protocol prints must not get into the command's own output.
    os.dup2(2, 1)
    threading.Thread(target=end_with_main_process, daemon=True).start()
    _state.update(pickled=evaluator, scratch=scratch)


def evaluate(run: Any, time_limit: float) -> Any:
    """The run's `Outcome`. The first call also loads the protocol, outside the time limit."""
    try:
        if "alarm" not in _state:
            _state["evaluator"] = pickle.loads(_state["pickled"])
            _state["evaluator"].prepare(_state["scratch"])
            _state["alarm"] = (_state["scratch"] / ALARM).open("w")
        return _state["evaluator"].evaluate(run, RunTimer(time_limit, _state["alarm"]))
    except Exception as error:
        raise SimulationError(f"A worker cannot go on: {error}") from None
