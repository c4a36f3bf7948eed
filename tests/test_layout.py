"""Imports point one way."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import regrow

SOURCE = Path(regrow.__file__).parent
FILES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py"
}
# Each may import from those before it. The first that a module's name begins with is its own.
ORDER = """core store vectors data discovery.expressions discovery.tracing discovery.definitions
discovery.programs discovery.updates discovery.methods discovery.tasks discovery.learner
discovery.diagnostics discovery.results discovery.kernels discovery.lanes discovery.deep discovery
torch.graph
torch feedback.columns feedback.models feedback figures studies reproductions.logic
reproductions.thesis reproductions.paper reproductions.ledger reproductions workflow""".split()  # noqa: SIM905
APART = {  # Though it comes later, it knows nothing of these.
    "discovery.tasks": ("discovery.definitions", "discovery.methods", "discovery.programs"),
    "feedback": ("discovery",),
    "figures": ("discovery", "feedback"),
}


def imports(module):
    """Wherever they stand: in a function too."""
    names = []
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            names += [n if n.removeprefix("regrow.") in FILES else node.module for n in inner]
    return {name.removeprefix("regrow.") for name in names if name.startswith("regrow.")}


def place(module):
    return next(n for n, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}."))


def test_imports_point_one_way():
    for module in FILES:
        apart = tuple(name for key in APART if module.startswith(key) for name in APART[key])
        for imported in imports(module):
            assert place(imported) <= place(module), f"{module} imports {imported}"
            assert not imported.startswith(apart), f"{module} imports {imported}"


def test_imports_form_no_circle():
    ordered = TopologicalSorter({module: imports(module) for module in FILES}).static_order()
    assert set(ordered) == set(FILES)


def test_the_two_works_are_named_only_where_they_belong():
    documented = r'PaperRule|paper_rule|"paper"|"thesis"'
    for module, path in FILES.items():
        if not module.startswith(("reproductions", "workflow")):
            text = re.sub(documented + "|that paper's", "", path.read_text())
            assert not re.search(r"\b(thesis|paper)\b", text, re.IGNORECASE), module


def test_the_map_explains_every_folder():
    page = (Path(__file__).parents[1] / "docs/code.md").read_text()
    for path in SOURCE.rglob("*/__init__.py"):
        assert f"{path.parent.name}/`" in page, path.parent
