"""What the benchmarks share."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress


def best_seconds(function, repeats=3):
    """The least of a few runs, after one that compiles and warms the caches."""
    function()
    return min(seconds(function) for _ in range(repeats))


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def seconds_in_turns(starts, turn=30):
    """Long commands take turns at the whole machine, so that its slow spells fall on all alike.

    Each of `starts` returns a process that leads its own group.
    """
    processes, taken = [None] * len(starts), [0.0] * len(starts)
    try:
        while unfinished := [n for n, p in enumerate(processes) if not p or p.returncode is None]:
            for n in unfinished:
                began = time.perf_counter()
                process = processes[n] = processes[n] or starts[n]()
                os.killpg(process.pid, signal.SIGCONT)
                try:
                    if process.wait(turn):
                        raise subprocess.CalledProcessError(process.returncode, process.args)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGSTOP)
                taken[n] += time.perf_counter() - began
    finally:
        for process in filter(None, processes):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return taken


@contextmanager
def one_core():
    """Threads started inside, such as JAX's, stay on that core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def show(what, ours, baseline, unit, target=""):
    cells = (
        what,
        f"{ours:,.2f} {unit}",
        f"{baseline:,.2f} {unit}",
        f"{baseline / ours:,.2f}x",
        target,
    )
    print("|", " | ".join(cells), "|", flush=True)
