"""A digest of the code behind a name, which ignores comments, docstrings and layout.

A reference is "package.module:name" or "path/file.py:name". Its code is all that the name uses, in
regrow and in the modules beside a user's file. Of a module that it uses, only the plain functions,
classes and imports that it never mentions are left out.
"""

import ast
import os
import py_compile
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from regrow.core.digests import digest

SOURCE = Path(__file__).parents[2]
PLUMBING = {"regrow.store", "regrow.core.files", "regrow.core.code"}  # These change no value.
EVERYTHING = "*"
IMPORTS = ast.Import, ast.ImportFrom
NOTED = ast.Name, *IMPORTS


class Statement(NamedTuple):
    defines: str | None  # If None, it counts whenever its module does.
    text: str
    uses: set[tuple[str, str]]  # Modules, and names in them.


@cache
def code_digest(reference: str, folder: Path = Path()) -> str:
    place, _, name = reference.rpartition(":")
    is_file = place.endswith(".py")
    folder, module = (Path(place).parent, Path(place).stem) if is_file else (folder, place)
    pending, seen, counted = [(module, name)], set(), {}
    while pending:
        module, name = wanted = pending.pop()
        file = Path(place) if is_file and module == Path(place).stem else _find(module, folder)
        if wanted in seen or not file:
            continue
        seen.add(wanted)
        pending.append((module.rpartition(".")[0], ""))  # Importing it runs its package.
        for line, statement in enumerate(_read(file, module)):
            if name in (EVERYTHING, statement.defines) or not statement.defines:
                counted[module, line] = statement.text
                pending += statement.uses - seen
    return digest([counted[key] for key in sorted(counted)])


def forget() -> None:
    """So that files are read again."""
    for function in (code_digest, _find, _read):
        function.cache_clear()


@cache
def _find(module: str, folder: Path) -> Path | None:
    if not module or module in PLUMBING:
        return None
    stem = (SOURCE if module.partition(".")[0] == "regrow" else folder).joinpath(*module.split("."))
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)


@cache
def _read(file: Path, module: str) -> list[Statement]:
    distrust_file_times(file)
    return _statements(file.read_bytes(), file, module)


@cache
def _statements(source: bytes, file: Path, module: str) -> list[Statement]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{file} is not valid Python: {error}") from None
    is_package = file.name == "__init__.py"
    package = module if is_package else module.rpartition(".")[0]
    statements, imports = [], []
    for top in tree.body:
        words: list[Any] = []
        uses = set()
        for node in _spell(top, words):
            if isinstance(node, ast.Name):
                uses.add((module, node.id))
            else:
                found = [_imported(node, alias, package) for alias in node.names]
                imports += found * (node is top)
                uses.update(*(each.uses for each in found))
        if isinstance(top, ast.ClassDef | ast.FunctionDef) and not (
            top.decorator_list or is_package
        ):
            statements.append(Statement(top.name, repr(words), uses))
        elif words and not isinstance(top, IMPORTS) and (module, "__all__") not in uses:
            statements.append(Statement(None, repr(words), uses))
    mentioned = set().union(*(each.uses for each in statements))
    for each in sorted(imports, key=lambda each: each.text):
        # An import that nothing mentions is for its effects, unless our package passes it on.
        passes_on = is_package and all(name.startswith("regrow.") for name, _ in each.uses)
        is_plain = each.defines != EVERYTHING and (passes_on or (module, each.defines) in mentioned)
        statements.append(each if is_plain else each._replace(defines=None))
    return statements


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias, package: str) -> Statement:
    if isinstance(node, ast.Import):
        uses = {(alias.name, EVERYTHING), (alias.name.partition(".")[0], EVERYTHING)}
    else:
        source = resolve_name("." * node.level + (node.module or ""), package or "no package")
        uses = {(source, alias.name), (f"{source}.{alias.name}", EVERYTHING)}
    name = alias.asname or alias.name.partition(".")[0]
    return Statement(name, f"{name} {sorted(uses)}", uses)


def _spell(node: Any, words: list[Any]) -> list[Any]:
    """Writes a tree out, less its docstrings. Returns the names and imports in it."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []
    found = [node] if isinstance(node, NOTED) else []
    words.append(type(node).__name__)
    for field in node._fields:
        value = getattr(node, field)
        if field == "ctx" or value is None:
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, ast.AST):
                before = len(words)
                found += _spell(item, words)
                words += [field] * (len(words) > before)
            else:
                words.append((field, item))
    return found


def distrust_file_times(file: Path) -> None:
    """Has Python check a `.pyc` by its source's content, and not by its size and time."""
    cached = Path(cache_from_source(file))
    with suppress(OSError):
        if os.access(cached, os.W_OK) and cached.read_bytes()[4:5] != b"\x03":  # See PEP 552.
            mode = py_compile.PycInvalidationMode.CHECKED_HASH
            py_compile.compile(str(file), invalidation_mode=mode, quiet=2)
