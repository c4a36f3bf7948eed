"""One run at a time in a results folder. The system drops the lock when its holder dies."""

import fcntl
import os
from pathlib import Path

from snakemake.exceptions import WorkflowError


def lock(results: Path) -> None:
    results.mkdir(parents=True, exist_ok=True)
    held_until_exit = os.open(results / ".lock", os.O_CREAT | os.O_WRONLY, 0o666)
    try:
        fcntl.flock(held_until_exit, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise WorkflowError(f"another run is writing to {results}") from None
