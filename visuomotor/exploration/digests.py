"""Digests of the code and data that a stored run depends on."""

import dataclasses
import hashlib
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from visuomotor.protocols.runner.rig import versions

# Class attributes that Python and pydantic derive from the others, and that can differ between processes.
_DERIVED: tuple[str, ...] = ("__pydantic", "_abc_", "__abstractmethods__", "__signature__", "__slotnames__")
_DERIVED += ("__firstlineno__", "model_fields", "model_computed_fields", "model_config")


def digest(value: Any, own: Collection[str] = ()) -> str:
    """A hash of plain data, arrays, tables, and a user's classes and functions with all that they refer to.

    own: modules whose packages count as the user's, even if they are installed.
    """
    summed, own = hashlib.sha256(), {module.partition(".")[0] for module in own}
    for piece in _pieces(value, own, {}):
        summed.update(piece if isinstance(piece, bytes) else piece.encode(errors="replace"))
        summed.update(b"\0")
    return summed.hexdigest()[:32]


def package_digest() -> str:
    """A hash of our source, wherever it is installed, and of the versions of Python and the libraries."""
    sources: dict[str, bytes] = {}
    for name in ("core", "recordings", "circuits", "analysis", "protocols", "exploration"):
        folder = Path(import_module(f"visuomotor.{name}").__path__[0])
        files = sorted([*folder.rglob("*.py"), *folder.rglob("*.h"), *folder.rglob("*.toml")])
        sources |= {f"{name}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in files}
    return digest([sources, versions() | {"python": str(sys.version_info[:2])}])


def modules_of(classes: Iterable[type]) -> set[str]:
    """The modules that define these classes and their bases."""
    return {base.__module__ for each in classes for base in each.__mro__}


def is_users(module: str, own: Collection[str] = ()) -> bool:
    """Whether a module is the user's code: neither ours, nor Python's, nor an installed library's."""
    package = module.partition(".")[0]
    if package == "visuomotor" or package in sys.stdlib_module_names:
        return False
    place = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    return package in own or not {"site-packages", "dist-packages"} & set(place.parts)


def _name_suffices(value: Any, own: Collection[str]) -> bool:
    """It does for a library's class or function, but not for one that we made from the user's values."""
    module = value.__module__ or ""
    # A class from `type(...)` with an abstract base reports "abc" as its module.
    if module == "abc" or module.partition(".")[0] == "visuomotor":
        found = reduce(
            lambda owner, name: getattr(owner, name, None),
            value.__qualname__.split("."),
            sys.modules.get(module),
        )
        return getattr(found, "__func__", found) is value
    return not is_users(module, own)


def _pieces(value: Any, own: Collection[str], seen: dict[int, Any]) -> Iterator[str | bytes]:
    if isinstance(value, bytes):
        yield value
    elif isinstance(value, str | int | float | complex | range | Path | np.generic | None):
        yield repr(value)
    elif isinstance(value, pd.DataFrame | pd.Series):
        yield value.to_csv()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype} {value.shape}", value.tobytes())
    else:
        if isinstance(value, type | FunctionType | dict | list) or hasattr(value, "__dict__"):
            if id(value) in seen:
                yield f"object {seen[id(value)][0]}"
                return
            seen[id(value)] = len(seen), value
        parts = _parts(value, own)
        yield f"{len(parts)} parts"
        for part in parts:
            yield from _pieces(part, own, seen)


def _parts(value: Any, own: Collection[str]) -> list[Any]:
    """What a value is made of. Code is followed by its references, since its file may also hold the grid."""
    if isinstance(value, dict | MappingProxyType):
        return [each for pair in value.items() for each in pair]
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(digest(each, own) for each in value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType):
        if is_users(value.__name__, own) and getattr(value, "__file__", None):
            return [{name: each for name, each in vars(value).items() if not name.startswith("__")}]
        return [value.__name__]
    if hasattr(type(value), "tocoo"):
        return [value.shape, *(entries := value.tocoo()).coords, entries.data]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type | FunctionType) and _name_suffices(value, own):
        return [value.__module__, value.__qualname__]
    if isinstance(value, type):
        members = {name: each for name, each in vars(value).items() if not name.startswith(_DERIVED)}
        return [value.__bases__, members]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        enclosed = [each.cell_contents for each in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]
    # Methods, properties and cached functions.
    inner = [getattr(value, name) for name in ("__wrapped__", "fget", "func") if hasattr(value, name)]
    if dataclasses.is_dataclass(value):
        inner += [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif is_users(type(value).__module__, own) or hasattr(value, "model_dump"):
        inner.append(getattr(value, "__dict__", None))
    return [type(value), getattr(value, "__name__", None), *inner]


def _names(code: CodeType) -> list[str]:
    nested = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return [*code.co_names, *nested]
