"""Runs jobs in processes that stay for the next, which so need not import and compile again."""

import os
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path
from queue import Empty, LifoQueue

from snakemake.exceptions import WorkflowError

from regrow.workflow.jobs.job import Call

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            command = "-m", "regrow.workflow.jobs.job", str(theirs.fileno()), str(os.getpid())
            self.process = subprocess.Popen(
                [sys.executable, *command], env=os.environ | ONE_THREAD, pass_fds=[theirs.fileno()]
            )


# By whether they fork for each job. Those run none themselves, as torch's threads cannot be forked.
IDLE: dict[bool, LifoQueue[Worker]] = {False: LifoQueue(), True: LifoQueue()}


def run_job(call: str, log: str) -> None:
    """Snakemake calls this from a thread for each job that is running."""
    text = Path(call).read_bytes()
    idle = IDLE[Call.model_validate_json(text).job.needs_own_process]
    try:
        worker = idle.get_nowait()
    except Empty:
        worker = Worker()
    try:
        worker.connection.send((text, log))
        worker.connection.recv()
    except (EOFError, OSError):
        raise WorkflowError(f"the job ended with status {worker.process.wait()}") from None
    idle.put(worker)
