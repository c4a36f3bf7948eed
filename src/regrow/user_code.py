"""Loads the Python files that a config names."""

import importlib.util
import sys
import zlib
from functools import cache
from pathlib import Path
from types import ModuleType


@cache
def load_file(path: Path) -> ModuleType:
    name = f"user_{zlib.crc32(bytes(path.resolve())):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not (spec and spec.loader and path.is_file()):
        raise ValueError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise ValueError(f"{path} fails with {type(error).__name__}: {error}") from error
    return module
