"""A job, and the process that runs those that `workers` sends it.

A job is one library function. That gets the input files as datasets, then its settings as keywords.
It can also ask, by naming the parameter, for the paths of its `inputs`, or for a `checkpoint` that
outlives a killed job. The datasets that it returns are stored with what made them.
"""

import gc
import inspect
import json
import sys
import traceback
from collections import defaultdict
from concurrent.futures import BrokenExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from pydantic import validate_call

from regrow import store
from regrow.core import code, files
from regrow.core.digests import digest, file_digest
from regrow.core.settings import Settings
from regrow.core.user_code import load_file, resolve
from regrow.workflow.jobs.processes import end_with, in_processes

LIBRARIES = ["regrow", "numpy", "scipy", "numba", "torch", "scikit-learn", "xarray", "netcdf4"]


class Job(Settings):
    function: str
    inputs: list[Path] = []
    settings: dict[str, Any] = {}
    also_runs: list[str] = []  # Code that the function reaches by name, or through a setting.
    reads: list[Path] = []  # Files that no job makes, or folders of images.
    # The rest says where things are, and so is no part of its identity.
    paths: dict[str, Any] = {}  # More keywords.
    definitions: Path | None = None
    outputs: list[Path] = []
    products: list[Path] = []  # Files that are not NetCDF. Its one output is then their receipt.
    owns: list[Path] = []  # Folders that it rids of results that are no longer planned.

    @property
    def needs_own_process(self) -> bool:
        """Users' code may leave state that changes a later job's result; CUDA keeps its memory."""
        is_users = not all(each.startswith("regrow.") for each in self.also_runs)
        device = self.settings.get("experiment", self.settings).get("device")
        return bool(self.definitions) or is_users or device == "cuda"

    def sources(self) -> list[str]:
        references = [self.function, *self.also_runs]
        return [*map(code.code_digest, references), *map(content_digest, self.reads)]

    def receipt(self, identity: str) -> str:
        return json.dumps({"identity": identity, "files": list(map(file_digest, self.products))})

    def compute(self, datasets: list[Any] | None = None, **offered: Any) -> Any:
        if self.definitions:
            load_file(self.definitions)
        for reference in self.also_runs:  # Settings can then name the classes defined there.
            if reference.startswith("regrow."):
                import_module(reference.partition(":")[0])
        function = resolve(self.function)
        parameters, offered = (
            inspect.signature(function).parameters,
            offered | dict(inputs=self.inputs),
        )
        if datasets is None:
            datasets = [] if "inputs" in parameters else list(map(store.load, self.inputs))
        asked = {name: offered[name] for name in parameters & offered.keys()}
        checked = validate_call(config={"arbitrary_types_allowed": True})(function)
        return checked(*datasets, **self.settings, **self.paths, **asked)


class Call(Settings):
    """A job, and what was planned for it."""

    job: Job
    sources: list[str]
    identities: dict[Path, str]  # Of its outputs, and of the inputs that other jobs make.
    names: list[str]  # Of its outputs, inside the folder of results.
    leftovers: list[Path]


def content_digest(path: Path) -> str:
    if path.suffix == ".nc":  # In the record. Its values stay the same when it is published again.
        return store.attributes(path)["digest"]
    if not path.is_dir():
        return file_digest(path)
    from regrow.data.own_images import image_files

    return digest([(file.relative_to(path).parts, file_digest(file)) for file in image_files(path)])


def identity_in(path: Path) -> str | None:
    """None if the file is missing or damaged, or does not say."""
    try:
        is_receipt = path.suffix == ".json"
        return (json.loads(path.read_bytes()) if is_receipt else store.attributes(path))["identity"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def run(call: Call) -> None:
    job = call.job
    for path in call.identities.keys() & job.inputs:
        if identity_in(path) != call.identities[path]:
            raise ValueError(f"{path} is not what these settings and this code make: run again")
    made = [call.identities[path] for path in job.outputs]
    # Other settings, code or data give another name, so a stale checkpoint is never resumed.
    checkpoint = (job.outputs or [Path()])[0].parent / f".{digest(made)}.checkpoint"
    results = job.compute(checkpoint=checkpoint)
    code.forget()
    if job.outputs and job.sources() != call.sources:
        checkpoint.unlink(missing_ok=True)
        raise ValueError("the job's code or data have changed since the run began: run again")
    for path in call.leftovers:
        path.unlink(missing_ok=True)
    if job.products:
        files.write(job.outputs[0], job.receipt(made[0]))
    elif job.outputs:
        results, attributes = results if isinstance(results, tuple) else [results], provenance(call)
        for result, path, identity, name in zip(
            results, job.outputs, made, call.names, strict=True
        ):
            store.save(result.assign_attrs(attributes, identity=identity, file=name), path)
    checkpoint.unlink(missing_ok=True)


def provenance(call: Call) -> dict[str, Any]:
    """The job's own settings and code, and those on which its inputs agree."""
    seen, digests = defaultdict(list), {call.job.function: "+".join(call.sources)}
    for source in map(store.attributes, call.job.inputs):
        digests |= json.loads(source["code"])
        for name, value in json.loads(source["settings"]).items():
            seen[name].append(value)
    agreed = {name: all_[0] for name, all_ in seen.items() if all_.count(all_[0]) == len(all_)}
    settings = agreed | call.job.settings
    settings |= settings.pop("experiment", {})
    return {
        "settings": json.dumps(settings, sort_keys=True),
        "seed": settings.get("seed", "none"),
        "code": json.dumps(digests, sort_keys=True),
        "versions": json.dumps(versions()),
    }


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def run_logged(call: Call, log: str) -> list[str]:
    """Returns those of regrow's modules that are now imported."""
    with Path(log).open("w", encoding="utf-8") as file:
        try:
            with redirect_stdout(file), redirect_stderr(file):
                run(call)
        except Exception as error:
            traceback.print_exc(file=file)
            sys.exit(f"\nError: {error}\nThe traceback is in {log}\n")
    return [name for name in sys.modules if name.startswith("regrow.")]


def main(channel: int, parent: int) -> None:
    end_with(parent)
    used: list[str] = []
    with Connection(channel) as connection, suppress(EOFError, KeyboardInterrupt):
        while True:
            text, log = connection.recv()
            call = Call.model_validate_json(text)
            if call.job.needs_own_process:
                for name in used:  # By the last fork, and so most likely by the next.
                    import_module(name)
                (used,) = in_processes([partial(run_logged, call, log)], 1, "fork")
            else:
                run_logged(call, log)
            connection.send("done")
            gc.collect()
            gc.freeze()  # Or Python would sift through every library's objects each time.


if __name__ == "__main__":
    try:
        main(*map(int, sys.argv[1:]))
    except BrokenExecutor:
        sys.exit("\nError: the job's process was killed, perhaps for want of memory\n")
