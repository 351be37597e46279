"""Runs the benchmarks, each in a process of its own. A run of them all remakes docs/speed.md."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import measured

NAMES = (
    "sweep",
    "v6a",
    "tasks",
    "working_memory",
    "attention",
    "grasp",
    "active_vision",
    "affordances",
    "allocentric",
    "analysis",
    "commands",
)
PAGE = Path(__file__).parents[1] / "docs/speed.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(NAMES)}; all by default")
    parser.add_argument("--page", type=Path, help="where to write the page")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        benchmarks = list(processes.map(measured, options.names or NAMES))
    if options.page or not options.names:
        from benchmarks.page import write_page

        write_page(options.page or PAGE, benchmarks)


if __name__ == "__main__":
    main()
