"""The files in examples/tasks, performed by one job. The rows of vm.run write nothing, and the command writes
its whole result folder. The search and the match to sample are steered by their circuits.
"""

from pathlib import Path

from benchmarks.commands_call import Bench

TITLE = "Task files"
EXAMPLES = Path(__file__).parents[1] / "examples/tasks"
SIZES = {
    "memory-reach": {"60 trials (default)": 10, "600 trials": 100},
    "search": {"24 trials (default)": 3},
    "match-to-sample": {"1,000 trials (default)": 100},
}


def rows(scratch):
    bench = Bench(scratch, longest_repeated=12)
    yield bench.command("describe", "memory-reach", EXAMPLES / "memory-reach.toml")
    for name, sizes in SIZES.items():
        statement = (
            f"vm.run({str(EXAMPLES / name)!r} + '.toml', set={{{{'protocol.repeats': {{}}}}}}, jobs=1)"
        )
        bench.call(statement.format(1))  # Compiles the circuit, if the cache lacks it.
        for size, repeats in sizes.items():
            yield bench.call(statement.format(repeats), size, work=f"vm.run, {name}")
    many = ("--set", "protocol.repeats=1667", "--jobs", 1)
    yield bench.command("run", "memory-reach, 10,002 trials", EXAMPLES / "memory-reach.toml", *many)
