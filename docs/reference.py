"""Prints the reference of public names: `./run python docs/reference.py > docs/reference.md`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pydantic import BaseModel

from regrow import discovery, feedback, store, torch
from regrow.discovery import definitions

NAMES = {module: module.__all__ for module in (discovery, torch, feedback)} | {
    definitions: ["Net", "Feature", "Weight", "NewWeight"],
    store: ["load", "save"],
}
METHODS = {  # Those that users call or write.
    "Task": ["stream"],
    "Activation": ["respond"],
    "Tester": ["trace_net", "trace_feature", "count", "score", "approves"],
    "WeightRule": ["trace_net", "trace_weight", "change"],
    "Optimiser": ["trace_weight", "change"],
    "Generator": ["merit", "incoming"],
    "Plastic": ["step", "diagnostics"],
    "GrowingClassifier": ["observe", "teach", "finish", "save", "restore"],
    "Strategy": ["start", "predict", "on_sample", "on_label", "add_class", "on_end"],
}


def page() -> str:
    parts = [
        "# Reference",
        "`docs/reference.py` makes this page from the code. Its examples are tests.",
    ]
    for module, names in NAMES.items():
        parts += [f"## `{module.__name__}`", ", ".join(f"[{n}](#{n.lower()})" for n in names)]
        for name in names:
            parts += [f"### {name}", *entry(name, getattr(module, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


def entry(name: str, thing: Any) -> Iterator[str]:
    has_fields = inspect.isclass(thing) and issubclass(thing, BaseModel | tuple)
    if not has_fields:
        yield f"`{call(name, thing)}`"
    yield from prose(thing.__doc__ or "")
    if has_fields:
        yield from fields(thing)
    for method in METHODS.get(name, []):
        function = getattr(thing, method)
        yield from prose(f"`.{call(method, function)}`: {inspect.getdoc(function)}")


def call(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return f"{name}{inspect.Signature(bare)}"


def prose(docstring: str) -> Iterator[str]:
    text, mark, example = inspect.cleandoc(docstring).partition(">>>")
    text = re.sub(r"^    (\w[\w, ]*):", r"- `\1`:", text.replace("Args:\n", ""), flags=re.M)
    yield re.sub(r"^ +", "  ", text.strip(), flags=re.M)
    if mark:
        yield f"```pycon\n{mark}{example}\n```"


def fields(kind: Any) -> Iterator[str]:
    """Its own, and those of any base that has no entry. A field's comment is its description."""
    public = {getattr(module, name) for module, names in NAMES.items() for name in names}
    parent = next((each for each in kind.__mro__[1:] if each in public), None)
    own = [each for each in kind.__mro__ if each.__module__.startswith("regrow.")]
    own = [each for each in own if not (parent and issubclass(parent, each))]
    comments = {name: text for each in reversed(own) for name, text in comments_in(each)}
    if parent:
        yield f"Extends [`{parent.__name__}`](#{parent.__name__.lower()})."
    if issubclass(kind, tuple):
        rows = [f"| `{name}` | {comments[name]} |" for name in kind._fields]
        yield "\n".join(["| Field | |", "|---|---|", *rows])
    elif known := {k: v for k, v in kind.model_fields.items() if k in comments}:
        rows = [
            f"| `{name}` | {default(each)} | {comments[name]} |" for name, each in known.items()
        ]
        yield "\n".join(["| Field | Default | |", "|---|---|---|", *rows])


def default(field: Any) -> str:
    if field.is_required():
        return "required"
    return "from the others" if field.default_factory else f"`{field.default!r}`"


def comments_in(kind: type) -> Iterator[tuple[str, str]]:
    """The comment beside each field, or else on the lines above it."""
    source = textwrap.dedent(inspect.getsource(kind))
    lines = source.splitlines()
    for node in ast.parse(source).body[0].body:
        if isinstance(node, ast.AnnAssign):
            above = takewhile(lambda line: line.startswith("    # "), lines[node.lineno - 2 :: -1])
            text = lines[node.lineno - 1].partition("  # ")[2]
            text = text or " ".join(line.removeprefix("    # ") for line in reversed([*above]))
            yield ast.unparse(node.target), text.replace("|", r"\|")


if __name__ == "__main__":
    print(page(), end="")
