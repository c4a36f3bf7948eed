"""Runs jobs in processes that stay for the next, which so need not import and compile again."""

import os
import subprocess
import sys
from multiprocessing import Pipe
from queue import Empty, LifoQueue

from snakemake.exceptions import WorkflowError

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            command = "-m", "regrow.workflow.jobs.job", str(theirs.fileno()), str(os.getpid())
            self.process = subprocess.Popen(
                [sys.executable, *command], env=os.environ | ONE_THREAD, pass_fds=[theirs.fileno()]
            )


IDLE: LifoQueue[Worker] = LifoQueue()


def run_job(call: str, log: str) -> None:
    """Snakemake calls this from a thread for each job that is running."""
    try:
        worker = IDLE.get_nowait()
    except Empty:
        worker = Worker()
    try:
        worker.connection.send((call, log))
        stays = worker.connection.recv()
    except (EOFError, OSError):
        raise WorkflowError(f"the job ended with status {worker.process.wait()}") from None
    if stays:
        IDLE.put(worker)
    else:
        worker.process.wait()
