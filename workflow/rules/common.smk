import sys

from snakemake.logging import logger

from regrow.config import read_config
from regrow.workflow.calls import as_json, call
from regrow.workflow.lock import lock
from regrow.workflow.outputs import Outputs
from regrow.workflow.paper_jobs import PaperJobs
from regrow.workflow.study_jobs import StudyJobs
from regrow.workflow.stream_jobs import StreamJobs

try:
    settings = read_config(config)
    outputs = Outputs(settings, ROOT)
except ValueError as error:
    sys.exit(str(error))

RESULTS = settings.results_dir
LOGS = RESULTS / "logs"
PYTHON = sys.executable

# Every rule hands one library function to regrow.job. Its settings and a digest of its code are
# in `params.call`, so that Snakemake reruns a job just when one of them changes.
JOB = "{PYTHON:q} -m regrow.job {params.call:q} --input {input:q} --output {output:q} --log {log:q}"


wildcard_constraints:
    study=r"[^/]+",
    network=r"\d+",


onstart:
    lock(RESULTS)


onsuccess:
    for line in outputs.destinations(job.rule.name for job in workflow.dag.jobs):
        logger.info(line)
