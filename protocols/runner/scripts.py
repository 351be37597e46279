"""The stepped coupling, written as a story: a generator that sets ports and yields for each step."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from visuomotor.circuits.block import Block, Controller, Output
from visuomotor.circuits.blueprint import Arrays
from visuomotor.circuits.engine.simulator import Simulator

Script = Callable[[Arrays], Iterator[object]]
_DONE = object()


def run_script(simulator: Simulator, script: Script, steps: int, block: Block | None = None) -> Output:
    """Run until the script ends, after at most `steps` yields. `block` gives state, changes and probes."""
    running: list[Iterator[object]] = []

    def step(_: float, arrays: Arrays) -> bool:
        if not running:
            running.append(script(arrays))
        return next(running[0], _DONE) is _DONE

    # One more step lets the script read what its last one did.
    duration, controller = (steps + 1) * simulator.dt, Controller(simulator.dt, step)
    return simulator.run(replace(block or Block(duration), duration=duration, controller=controller))
