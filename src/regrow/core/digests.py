"""Short names for contents: of values, and of files."""

import hashlib
from pathlib import Path
from typing import Any


def digest(*values: Any) -> str:
    """Of bytes as they are, and of anything else by its `repr`."""
    total = hashlib.sha256()
    for value in values:
        total.update(value if isinstance(value, bytes) else repr(value).encode())
    return total.hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
