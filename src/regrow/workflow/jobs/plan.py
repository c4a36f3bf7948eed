"""Every job of a config, by its output, and which results on disk are theirs.

A result's identity is a digest of its job's settings, code and data, and of its inputs' identities.
The file holds it. That alone decides what is remade: not file times, nor Snakemake's own notes.
"""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from regrow import store
from regrow.core import files
from regrow.core.digests import digest
from regrow.workflow.jobs.job import Call, Job, identity_in

CALLS = Path(".snakemake/calls")


class Plan:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.jobs: dict[Path, Job] = {}
        self.identity, self.is_stale = cache(self._identity), cache(self._is_stale)
        self.sources = cache(lambda output: self.jobs[output].sources())

    def add(self, function: str, *outputs: str, **fields: Any) -> Path:
        """Outputs are named inside the folder of results. Returns the first."""
        job = self.job(function, outputs=[self.results / name for name in outputs], **fields)
        self.jobs |= dict.fromkeys(job.outputs, job)
        return job.outputs[0]

    def job(self, function: str, **fields: Any) -> Job:
        """Keywords that are no fields of `Job` are its settings."""
        own = {name: fields.pop(name) for name in Job.model_fields.keys() & fields.keys()}
        recorded = [path for path in own.get("inputs", []) if path not in self.jobs]
        own["reads"] = [*own.get("reads", []), *recorded]
        return Job.model_construct(function=f"regrow.{function}", settings=fields, **own)

    def needs(self, job: Job) -> list[Path]:
        return [path for path in job.inputs if path in self.jobs]

    def _identity(self, output: Path) -> str:
        job = self.jobs[output]
        settings = json.dumps(to_jsonable_python(job.settings), sort_keys=True)
        inputs = list(map(self.identity, self.needs(job)))
        return digest(self._name(output), job.function, self.sources(output), settings, inputs)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.results).as_posix()

    def _is_stale(self, output: Path) -> bool:
        """Whether the file is there, and is not what its job would make."""
        job = self.jobs[output]
        if not output.exists():
            return any(map(Path.exists, job.products + job.outputs))
        identity = self.identity(output)
        is_own = store.plainly_holds(output, identity) or identity_in(output) == identity
        if not is_own or self.leftovers(job):
            return True
        with suppress(OSError):
            return bool(job.products) and output.read_text() != job.receipt(identity)
        return True

    def leftovers(self, job: Job) -> list[Path]:
        """Such as a dropped method's runs. A user's file, or copy, does not name its place."""
        found = []
        for path in (path for folder in job.owns for path in folder.rglob("*.nc")):
            with suppress(OSError, ValueError):
                if path not in self.jobs and store.attributes(path).get("file") == self._name(path):
                    found.append(path)
        return found

    def call(self, job: Job) -> str:
        """The path of a file that tells `job.run` what to do."""
        call = Call(
            job=job,
            sources=self.sources(job.outputs[0]) if job.outputs else [],
            identities={path: self.identity(path) for path in self.needs(job) + job.outputs},
            names=list(map(self._name, job.outputs)),
            leftovers=self.leftovers(job),
        )
        return str(scratch_file(call.model_dump_json(), ".json"))

    def compute(self, path: Path) -> Any:
        """A result, made here and now with all that it needs, and not stored."""
        if not (job := self.jobs.get(path)):
            return store.load(path)
        results = job.compute(list(map(self.compute, job.inputs)))
        return results[job.outputs.index(path)] if isinstance(results, tuple) else results


def scratch_file(text: str, suffix: str) -> Path:
    path = CALLS / f"{digest(text)}{suffix}"
    if not path.exists():
        files.write(path, text)
    return path
