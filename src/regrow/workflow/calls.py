"""What a rule hands to `regrow.job`: a function, its settings, and a digest of its code."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from regrow import store
from regrow.code_digest import code_digest

CALLS = Path(".snakemake/calls")


def call(function: str, *, user_files: tuple[Path | None, ...] = (), **settings: Any) -> str:
    """The path of a file that holds the call. It is named by its content, as `params` needs."""
    code = [code_digest(function.partition(":")[0]), *map(file_digest, filter(None, user_files))]
    text = as_json(function=function, code="+".join(code), settings=settings).encode()
    path = CALLS / f"{hashlib.sha256(text).hexdigest()[:16]}.json"
    if not path.exists():
        with store.atomic(path) as partial:
            partial.write_bytes(text)
    return str(path)


def as_json(**values: Any) -> str:
    return json.dumps(to_jsonable_python(values), sort_keys=True)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
