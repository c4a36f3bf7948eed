"""Loads the Python files that a config names."""

import ast
import importlib.util
import pkgutil
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from regrow.core.code import EVERYTHING, code_digest
from regrow.core.digests import digest
from regrow.core.named import Named

BESIDE: dict[str, ModuleType] = {}  # The modules that the last file imported from its own folder.


@cache
def load_file(path: Path) -> ModuleType:
    """As for a script, modules beside the file can be imported."""
    name, folder = f"user_{digest(path.resolve())}", str(path.parent.resolve())
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if not (spec and spec.loader and path.is_file()):
        raise ValueError(f"{path} is not a Python file")
    code_digest(f"{path}:{EVERYTHING}")  # Reading a file disarms a stale `.pyc`.
    if sys.path[0] != folder:  # Another folder may have had modules of the same names.
        sys.path.insert(0, folder)
        while BESIDE:
            sys.modules.pop(BESIDE.popitem()[0], None)
    before = set(sys.modules)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise ValueError(f"{path} fails with {type(error).__name__}: {error}") from error
    for new in sys.modules.keys() - before:
        own = str(Path(folder, new.partition(".")[0]))
        if str(getattr(sys.modules[new], "__file__", "")).startswith((f"{own}.py", f"{own}/")):
            BESIDE[new] = sys.modules[new]
    _check_names(path, module)
    return module


def _check_names(path: Path, module: ModuleType) -> None:
    """Python would let the later of two definitions win, in silence."""
    lines: dict[str, int] = {}
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ClassDef) and isinstance(
            found := vars(module).get(node.name), type(Named)
        ):
            if (first := lines.setdefault(node.name, node.lineno)) != node.lineno:
                raise ValueError(f"{path} defines {node.name} on lines {first} and {node.lineno}")
            if issubclass(found, Named):
                found.find(node.name)


def resolve(reference: str) -> Any:
    """What "path/file.py:name" or "package.module:name" names."""
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        return getattr(load_file(Path(place)), name)
    return pkgutil.resolve_name(reference)


def class_digest(kind: type[Named]) -> str:
    if kind.is_built_in():
        return code_digest(f"{kind.__module__}:{kind.__name__}")
    # The root of its top package is the folder from which it imports.
    top = Path(kind.source_file).parents[
        kind.__module__.count(".") + kind.source_file.endswith("__init__.py")
    ]
    place = kind.source_file if kind.__module__.startswith("user_") else kind.__module__
    return code_digest(f"{place}:{kind.__qualname__.partition('.')[0]}", top)
