from snakemake.logging import logger

import regrow.workflow
from regrow.core import code

for file in (code.SOURCE / "regrow").rglob("*.py"):
    code.distrust_file_times(file)

from regrow.workflow.jobs.processes import lock
from regrow.workflow.jobs.workers import run_job
from regrow.workflow.rules import Wiring

# Every rule runs one job of the plan, which says what it needs and whether it is up to date.
wiring = Wiring(workflow)
outputs, plan, needs, call = wiring.outputs, wiring.plan, wiring.needs, wiring.call
settings = outputs.config

RESULTS = settings.results_dir
LOGS = RESULTS / "logs"
GPUS = int(settings.device == "cuda")


def uses_torch(name):
    study = settings.all_studies[name]
    return study.kind == "streams" or bool(study.models)


wildcard_constraints:
    study=r"[^/]+",
    network=r"\d+",
    seeded_on="train|test",


onstart:
    lock(RESULTS)
    if (
        workflow.local_exec
    ):  # It starts a timer for each job, and each wakes Snakemake ever after.
        workflow.scheduler.job_rate_limiter = None


onsuccess:
    for line in outputs.destinations(job.rule.name for job in workflow.dag.jobs):
        logger.info(line)
