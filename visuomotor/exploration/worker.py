"""A process that makes runs. A run that hangs or crashes takes only this process with it.

loky starts the process, and a pipe of `multiprocessing` carries the runs. loky's executor is not used: it has
no time limit, outlives a killed parent, and adds most of a millisecond to each run.
This module imports little, so that a new worker is soon out of reach of Ctrl-C.
"""

import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from joblib.externals.loky.backend.process import LokyProcess
from joblib.externals.loky.backend.utils import kill_process_tree

from visuomotor.core.errors import SimulationError

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class RunTimer:
    """A run's stopwatch, in the worker. Around a pause it tells the main process how long to wait."""

    def __init__(self, limit: float, pipe: Any) -> None:
        self._limit, self._pipe, self._started = limit, pipe, time.perf_counter()

    @property
    def elapsed(self) -> float:
        return round(time.perf_counter() - self._started, 6)

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.elapsed
        self._pipe.send(_WaitAtMost(None))
        try:
            yield
        finally:
            self._started = time.perf_counter() - before
            self._pipe.send(_WaitAtMost(max(self._limit - before, 0)))


class _WaitAtMost(NamedTuple):
    seconds: float | None


class Worker:
    """The main process's handle on a worker, which ends when this is closed or dropped."""

    def __init__(self) -> None:
        scratch = Path(tempfile.mkdtemp(prefix="visuomotor-"))
        self.ready = False
        (self._pipe, pipe), (lifeline, self._lifeline) = multiprocessing.Pipe(), multiprocessing.Pipe(False)
        threads = {name: os.environ.get(name, "1") for name in THREAD_COUNTS}
        self.process = LokyProcess(target=_serve, args=(pipe, lifeline, scratch), env=threads, daemon=True)
        _allow_children()
        with pipe, lifeline:
            self.process.start()
        self.close = weakref.finalize(self, _end, self.process, scratch)

    def ask(self, request: Any, time_limit: float | None = None) -> Any:
        """The worker's answer. It is an EOFError if the worker dies, and a TimeoutError if it is too slow."""
        answer: Any = _WaitAtMost(time_limit)
        try:
            self._pipe.send(request)
            while isinstance(answer, _WaitAtMost):
                answer = self._pipe.recv() if self._pipe.poll(answer.seconds) else TimeoutError()
        except OSError:
            raise EOFError from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _allow_children() -> None:
    """Python forbids a daemon to start processes, and both dask's workers and ours are daemons."""
    if multiprocessing.current_process().daemon:
        multiprocessing.current_process().daemon = False


def _end(process: Any, scratch: Path) -> None:
    """End the worker and the compiled simulation that it may be waiting for."""
    if os.name == "posix":
        # A worker that is still starting has no group yet.
        process.terminate()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    else:
        kill_process_tree(process)
    process.join()
    shutil.rmtree(scratch, ignore_errors=True)


def _serve(pipe: Any, lifeline: Any, scratch: Path) -> None:
    """The worker's side. It gets the pickled `Evaluator` and the time limit first, and then each run."""

    def end_with_main_process() -> None:
        # Nothing is ever sent on this pipe. It closes when the main process ends, even by kill -9.
        with suppress(EOFError, OSError):
            lifeline.recv()
        shutil.rmtree(scratch, ignore_errors=True)
        if os.name == "posix":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    # Ctrl-C is for the main process. Here it would make a run look failed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        os.setsid()
    _allow_children()
    # What a protocol prints must not get into the command's own output.
    os.dup2(2, 1)
    (watcher := threading.Thread(target=end_with_main_process, daemon=True)).start()
    try:
        pickled, time_limit = pipe.recv()
        (evaluator := pickle.loads(pickled)).prepare(scratch)
        pipe.send(True)
        while True:
            pipe.send(evaluator.evaluate(pipe.recv(), RunTimer(time_limit, pipe)))
    except Exception as error:
        with suppress(OSError):
            pipe.send(SimulationError(f"A worker cannot go on: {error}"))
        watcher.join()
