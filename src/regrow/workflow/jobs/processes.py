"""One run at a time in a results folder, and no process that outlives its run."""

import fcntl
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from operator import call
from pathlib import Path
from typing import Any


def lock(results: Path) -> None:
    """The system drops the lock when its holder dies."""
    results.mkdir(parents=True, exist_ok=True)
    held_until_exit = os.open(results / ".lock", os.O_CREAT | os.O_WRONLY, 0o666)
    try:
        fcntl.flock(held_until_exit, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"another run is writing to {results}")
    except OSError as error:  # Such as on Lustre, unless it is mounted with `flock`.
        cause = f"its file system does not support flock ({error.strerror})"
        print(f"{results} is not locked: {cause}. Start no second run there.", file=sys.stderr)


def end_with(parent: int) -> None:
    """Ends this process as soon as that one is gone, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def in_processes(
    calls: Iterable[Callable[[], Any]], count: int, start: str = "spawn"
) -> Iterator[Any]:
    """Their results, in order."""
    with ProcessPoolExecutor(count, get_context(start), end_with, (os.getpid(),)) as pool:
        yield from pool.map(call, calls)
