"""Where runs are made: on this machine's cores, or on the workers of a dask scheduler."""

import io
import logging
import pickle
import sys
import threading
import time
import weakref
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from typing import Any

import cloudpickle

from visuomotor.core.errors import InputError, SimulationError
from visuomotor.exploration.digests import is_users, modules_of
from visuomotor.exploration.evaluation import Evaluator, Outcome
from visuomotor.exploration.space import Run
from visuomotor.exploration.worker import Worker

log = logging.getLogger(__name__)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Send a user's cached functions to the worker without their cached values."""
        if isinstance(value, weakref.WeakKeyDictionary):
            return weakref.WeakKeyDictionary, ()
        if hasattr(type(value), "cache_info") and is_users(value.__module__):
            return cache, (value.__wrapped__,)
        return super().reducer_override(value)


def _pickled(evaluator: Evaluator) -> bytes:
    """The user's own classes are pickled with their code, since a worker may be unable to import them."""
    protocol = evaluator.protocol
    names = modules_of([protocol, *evaluator.circuits]) - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name in sys.modules and is_users(name)]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(buffer := io.BytesIO()).dump(evaluator)
    except (pickle.PicklingError, TypeError) as error:
        raise SimulationError(f"{protocol.name} cannot be sent to a worker process: {error}.") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


class WorkerPool:
    """Keeps a worker process for each thread that calls `perform`. A copy on another machine has its own."""

    def __init__(self, evaluator: bytes, time_limit: float) -> None:
        self.evaluator, self.time_limit = evaluator, time_limit
        self._workers: dict[int, Worker] = {}
        self._lock, self._closed = threading.Lock(), False

    def __reduce__(self) -> tuple[Any, ...]:
        return WorkerPool, (self.evaluator, self.time_limit)

    def perform(self, run: Run) -> Outcome:
        thread = threading.get_ident()
        # A worker may have been killed from outside, so the run is blamed only for a second death.
        for _ in range(2):
            with self._lock:
                if self._closed:
                    raise SimulationError("The workers were stopped.")
                worker = self._workers[thread] = self._workers.get(thread) or Worker()
            try:
                worker.ready = worker.ready or worker.ask((self.evaluator, self.time_limit))
                started = time.monotonic()
                return worker.ask(run, self.time_limit)
            except (EOFError, TimeoutError, SimulationError) as error:
                self._workers.pop(thread).close()
                if isinstance(error, SimulationError):
                    raise
                if isinstance(error, TimeoutError):
                    reason = f"It passed the time limit of {self.time_limit:g} s."
                    return Outcome({}, self.time_limit, reason, timed_out=True)
        status = f"exit status {worker.process.exitcode}"
        if not worker.ready:
            raise SimulationError(f"A worker process ended as it started ({status}).")
        return Outcome({}, time.monotonic() - started, f"It killed its worker twice ({status}).")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in list(self._workers.values()):
                worker.close()


class LocalPool:
    """Makes runs on this machine. At most `most_waiting` runs are submitted and not yet collected."""

    def __init__(self, evaluator: Evaluator, time_limit: float, jobs: int) -> None:
        self.jobs, self.most_waiting = jobs, 4 * jobs
        self._workers, self._threads = WorkerPool(_pickled(evaluator), time_limit), ThreadPoolExecutor(jobs)

    def submit(self, run: Run) -> Any:
        return self._threads.submit(self._workers.perform, run)

    def outcome(self, future: Any) -> Outcome:
        return future.result()

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(cancel_futures=True)


class ClusterPool:
    """Makes runs with dask. Code, data and results go through the scheduler, so no disk need be shared."""

    most_waiting = 4096

    def __init__(self, evaluator: Evaluator, time_limit: float, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs dask: pip install 'visuomotor[cluster]'") from None
        if not address.strip():
            raise InputError("The scheduler's address is empty.")
        pickled = _pickled(evaluator)
        try:
            self._client = Client(address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a dask scheduler at {address}: {error}") from None
        self.jobs = max(1, sum(self._client.nthreads().values()))
        if not self._client.nthreads():
            log.warning("The scheduler has no workers yet; waiting for one.")
        # As a task's result, the pool is made again if its node dies, and dropped when this client leaves.
        self._workers = self._client.submit(WorkerPool, pickled, time_limit, pure=False)

    def submit(self, run: Run) -> Any:
        return self._client.submit(WorkerPool.perform, self._workers, run, pure=False)

    def outcome(self, future: Any) -> Outcome:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return Outcome({}, float("nan"), "Each dask worker that took it died.")
        except CancelledError:
            raise SimulationError("The scheduler was lost. The same command goes on from here.") from None
        finally:
            future.release()

    def close(self) -> None:
        self._client.close()
