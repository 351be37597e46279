"""What every benchmark measures with, and the rows that it gives.

A benchmark is a module with `TITLE`, a docstring that states its method, and a generator `rows(scratch)`.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Ratio:
    """One piece of work, done by the product and by something else.

    kind: "standalone" is Brian2's C++ mode, "tutorial" Brian2 as its tutorial teaches it, "peer" another
        package, and "plain" NumPy or SciPy.
    agreement: the evidence that both gave the same answer, as a few words with their numbers.
    """

    work: str
    other: str
    kind: Literal["standalone", "tutorial", "peer", "plain"]
    our_seconds: float
    other_seconds: float
    agreement: str = ""


@dataclass(frozen=True)
class Timing:
    """The product alone. `cold` is a first call in a new process, with an empty cache if `size` says so."""

    work: str
    size: str
    cold_seconds: float | None
    warm_seconds: float | None
    megabytes: float | None = None


@dataclass(frozen=True)
class Benchmark:
    title: str
    method: str
    rows: list[Ratio | Timing]


def cpu_seconds() -> float:
    """Of this process and of its children that have ended, such as compiled circuits."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(
    work: Callable[..., Result], *arguments: Any, best_of: int = 1, **options: Any
) -> tuple[float, Result]:
    """The least CPU seconds that a call took, and its result."""
    seconds = []
    for _ in range(best_of):
        start = cpu_seconds()
        result = work(*arguments, **options)
        seconds.append(cpu_seconds() - start)
    return min(seconds), result


def measured(name: str) -> Benchmark:
    module, rows = import_module(f"benchmarks.{name}"), []
    with tempfile.TemporaryDirectory() as scratch:
        for row in module.rows(Path(scratch)):
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
    return Benchmark(module.TITLE, module.__doc__ or "", rows)
