"""What a rule hands to `regrow.job`: a function, its settings, and a digest of its code."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from regrow import store
from regrow.code_digest import code_digest

CALLS = Path(".snakemake/calls")


def call(function: str, *, digests: Sequence[str] = (), **settings: Any) -> str:
    """The path of a file that holds the call. It is named by its content, as `params` needs.

    `digests` stand for the user's files that the function reads.
    """
    code = [code_digest(function.partition(":")[0]), *filter(None, digests)]
    text = as_json(function=function, code="+".join(code), settings=settings)
    return str(scratch_file(text, ".json"))


def scratch_file(text: str, suffix: str) -> Path:
    path = CALLS / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}{suffix}"
    if not path.exists():
        with store.atomic(path) as partial:
            partial.write_bytes(text.encode())
    return path


def as_json(**values: Any) -> str:
    return json.dumps(to_jsonable_python(values), sort_keys=True)


def file_digest(path: Path | None) -> str:
    if not path:
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
