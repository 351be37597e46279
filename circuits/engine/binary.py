"""Runs a job in a compiled binary, through pipes, without importing Brian2."""

import json
import mmap
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from visuomotor.circuits.blueprint import Blueprint, Synapses, split
from visuomotor.circuits.engine.job import Job, Result, Variable
from visuomotor.core.errors import SimulationError

# The commands of `exchange.h`. Any other is a number of steps to run.
FINISH, SHARE = 0, -1
_NUMBER, _STATUS = struct.Struct("=Qq"), struct.Struct("=Qqq")


class Binary:
    """A compiled blueprint. Each job runs in a process of its own."""

    def __init__(self, folder: Path, blueprint: Blueprint) -> None:
        self.folder, self.blueprint = folder, blueprint
        listed = json.loads((folder / "variables.json").read_text())
        self.variables = {name: Variable(*about) for name, about in listed.items()}
        self.wanted = [name for name, variable in self.variables.items() if variable.changes]
        self.running: set[subprocess.Popen[bytes]] = set()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"running": set()}

    def abort(self) -> None:
        """End the runs that other threads are waiting for."""
        for main in self.running.copy():
            main.kill()

    def fields(self, job: Job) -> Iterator[Any]:
        """In the order in which `exchange.h` takes them."""
        state = self._bookkeeping(job) | job.state
        yield from (job.steps, job.seed, len(state))
        for name, values in state.items():
            yield from (name, values)
        for taps in (job.writes, job.reads, [job.until] if job.until else []):
            yield len(taps)
            for tap in taps:
                yield from (tap.variable, tap.steps, tap.cells, "" if tap.values is None else tap.values)
        yield from (len(self.wanted), *self.wanted)

    @cached_property
    def _per_synapse(self) -> list[str]:
        synapses = {part.name for part in self.blueprint.of_kind(Synapses)}
        return [
            name for name, each in self.variables.items() if each.size is None and split(name)[0] in synapses
        ]

    def _bookkeeping(self, job: Job) -> dict[str, NDArray[Any]]:
        """What Brian2 would have set up itself: time steps, synapse counts, and room for each synapse."""
        arrays = {
            f"{name}._dt": np.array([dt], dtype=np.float64) for name, dt in self.blueprint.clocks.items()
        }
        for name in self._per_synapse:
            if name not in job.state:
                arrays[name] = np.zeros(len(job.state[f"{split(name)[0]}.i"]), self.variables[name].dtype)
        for part in self.blueprint.of_kind(Synapses):
            sources, targets = job.state[f"{part.name}.i"], job.state[f"{part.name}.j"]
            counts = {
                "N": np.array([len(sources)]),
                "N_outgoing": np.bincount(sources, minlength=self.blueprint[part.source].size),
                "N_incoming": np.bincount(targets, minlength=self.blueprint[part.target].size),
            }
            arrays |= {f"{part.name}._{name}": each.astype(np.int32) for name, each in counts.items()}
            if part.on_post:
                arrays[f"{part.name}._post_delay"] = np.zeros(len(sources), self.blueprint.dtype)
        return arrays


class BinaryProcess:
    """One job in the binary, which stays alive and waits between calls of `advance`."""

    def __init__(self, binary: Binary, job: Job) -> None:
        self.binary, self.job, self.variables = binary, job, binary.variables
        self.steps, self.is_over = 0, False
        self._shared: dict[str, NDArray[Any]] = {}
        with ExitStack() as opened:
            self._file = opened.enter_context(tempfile.TemporaryFile())
            pipe = subprocess.PIPE
            self._main = subprocess.Popen(
                [binary.folder / "main"],
                cwd=binary.folder,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                pass_fds=[self._file.fileno()],
            )
            assert self._main.stdin and self._main.stdout and self._main.stderr
            self._to: IO[bytes] = self._main.stdin
            self._from: IO[bytes] = self._main.stdout
            self._errors: IO[bytes] = self._main.stderr
            binary.running.add(self._main)
            opened.callback(self._end)
            self._ask(_framed(binary.fields(job)))
            self._opened = opened.pop_all()

    def advance(self, steps: int) -> None:
        self._ask((_NUMBER.pack(8, steps),))

    def array(self, name: str) -> NDArray[Any]:
        """A variable's values. The binary takes them up when it goes on, and updates them when it pauses."""
        if name not in self._shared:
            dtype, size = np.dtype(self.variables[name].dtype), self.job.size_of(name, self.variables)
            if size == 0:
                return np.empty(0, dtype)
            offset, length = self._file.tell(), size * dtype.itemsize
            # Written, not just reserved: a full disk is then an error here, and no crash later.
            self._file.write(bytes(length + -length % mmap.ALLOCATIONGRANULARITY))
            self._file.flush()
            self._ask(_framed([SHARE, name, self._file.fileno(), offset]))
            self._shared[name] = np.frombuffer(mmap.mmap(self._file.fileno(), length, offset=offset), dtype)
        return self._shared[name]

    def finish(self) -> Result:
        self._send(_framed([FINISH]))
        answer = self._from.read()
        if self._main.wait():
            self._fail()
        fields = _unframed(answer)

        def take(name: str) -> NDArray[Any]:
            return np.frombuffer(next(fields), self.variables[name].dtype).copy()

        samples = [
            take(tap.variable).reshape(int(np.searchsorted(tap.steps, self.steps)), len(tap.cells))
            for tap in self.job.reads
        ]
        return Result(self.steps, samples, {name: take(name) for name in self.binary.wanted})

    def close(self) -> None:
        self._opened.close()

    def _end(self) -> None:
        self._main.kill()
        self.binary.running.discard(self._main)
        with suppress(BrokenPipeError):
            self._main.__exit__(None, None, None)

    def _send(self, pieces: Iterable[bytes]) -> None:
        # It reads all before it writes, so this cannot block; `communicate` is far slower.
        try:
            self._to.writelines(pieces)
            self._to.flush()
        except BrokenPipeError:
            self._fail()

    def _ask(self, pieces: Iterable[bytes]) -> None:
        self._send(pieces)
        if len(status := self._from.read(_STATUS.size)) < _STATUS.size:
            self._fail()
        _, self.steps, self.is_over = _STATUS.unpack(status)

    def _fail(self) -> NoReturn:
        cause = self._errors.read().decode(errors="replace").strip() or f"exit status {self._main.wait()}"
        raise SimulationError(f"The simulation stopped before its end: {cause}") from None


def _framed(fields: Iterable[str | int | NDArray[Any]]) -> Iterator[bytes]:
    for field in fields:
        data = field.encode() if isinstance(field, str) else np.asarray(field).tobytes()
        yield from (len(data).to_bytes(8, sys.byteorder), data)


def _unframed(answer: bytes) -> Iterator[memoryview]:
    rest = memoryview(answer)
    while rest:
        end = 8 + int.from_bytes(rest[:8], sys.byteorder)
        yield rest[8:end]
        rest = rest[end:]
