"""Keeps what circuits have learned on disk, so that runs, sweeps and validations share it."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import joblib

from visuomotor import circuits, protocols
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.engine.cache import cache_folder, toolchain
from visuomotor.core.parameters import Parameters

MOST_BYTES = "2G"
Arguments = ParamSpec("Arguments")
Learned = TypeVar("Learned")


@cache
def _code_digest() -> str:
    """Whatever could change what is learned, other than the arguments."""
    digest = hashlib.sha256(toolchain() + " ".join(map(version, ("numpy", "scipy", "pillow"))).encode())
    for package in (circuits, protocols):
        for source in sorted(Path(inspect.getfile(package)).parent.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()


def _identity(value: Any) -> Any:
    if isinstance(value, Circuit):
        return (
            repr(value.with_constants()),
            _identity(value.parameters),
            value.seed,
            dict(value.initial_state()),
        )
    return (type(value).__name__, value.model_dump_json()) if isinstance(value, Parameters) else value


def _recall(key: str, learn: Callable[[], Any]) -> Any:
    return learn()


def learned(learn: Callable[Arguments, Learned]) -> Callable[Arguments, Learned]:
    """Decorates a function whose result follows from its arguments: circuits, parameters, seeds and arrays.

    A circuit counts as the same if its equations, parameters, seed and initial state are. The least recently
    used results make way when all together pass 2 GB.
    """

    @wraps(learn)
    def recalling(*arguments: Arguments.args, **named: Arguments.kwargs) -> Learned:
        given = inspect.signature(learn).bind(*arguments, **named).arguments
        key = joblib.hash(
            (
                learn.__module__,
                learn.__qualname__,
                _code_digest(),
                [*map(_identity, given.values())],
                [*given],
            )
        )
        memory = joblib.Memory(cache_folder() / "learned", verbose=0)

        def learn_anew() -> Learned:
            memory.reduce_size(MOST_BYTES)
            return learn(*arguments, **named)

        return memory.cache(_recall, ignore=["learn"])(key, learn_anew)

    return recalling
