"""A digest of the code behind a job, since Snakemake does not see edits to imported modules."""

import ast
import hashlib
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).parent.parent
PLUMBING = {"regrow.store"}  # Carries values without changing them.


@cache
def code_digest(module: str) -> str:
    """Covers a module and all it imports from regrow, but not comments, docstrings or layout."""
    pending, found = [module], {}
    while pending:
        name = pending.pop()
        if name not in found and name not in PLUMBING and _file(name):
            found[name], imports = _read(name)
            pending += imports
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()[:16]


def _file(module: str) -> Path | None:
    path = SOURCE.joinpath(*module.split(".")).with_suffix(".py")
    return path if module.startswith("regrow.") and path.exists() else None


@cache
def _read(module: str) -> tuple[str, list[str]]:
    path = _file(module)
    assert path
    tree = ast.parse(path.read_bytes())
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}", *(f"{node.module}.{each.name}" for each in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return ast.unparse(tree), imports


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
