"""Runs one library function for one workflow job: `python -m regrow.job CALL.json --log FILE`.

The function gets the input files as datasets, then the call's settings as keywords. The datasets
that it returns are stored with their provenance. It can also ask, by naming the parameter, for
the paths of its `inputs` or `outputs`, or for a `checkpoint` that outlives a killed job.
"""

import argparse
import hashlib
import inspect
import json
import pkgutil
import sys
import traceback
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import validate_call

from regrow import store

LIBRARIES = ["regrow", "numpy", "numba", "torch", "scikit-learn", "xarray", "netcdf4"]


def run(
    call: dict[str, Any], inputs: list[Path], outputs: list[Path], paths: dict[str, Any]
) -> None:
    function = pkgutil.resolve_name(call["function"])
    parameters = inspect.signature(function).parameters
    datasets = [] if "inputs" in parameters else [store.load(path) for path in inputs]
    # Other settings, code or data give another name, so a stale checkpoint is never resumed.
    key = hashlib.sha256(repr((call, [each.digest for each in datasets])).encode()).hexdigest()
    checkpoint = (outputs[0].parent if outputs else Path()) / f".{key[:16]}.checkpoint"
    offered = paths | {"inputs": inputs, "outputs": outputs, "checkpoint": checkpoint}
    asked = {name: offered[name] for name in parameters & offered.keys()}
    checked = validate_call(config={"arbitrary_types_allowed": True})(function)
    results = checked(*datasets, **call["settings"], **asked)
    if results is not None:
        sources = [each.attrs for each in datasets] or list(map(store.attributes, inputs))
        attributes = provenance(call, sources)
        results = results if isinstance(results, tuple) else (results,)
        for result, path in zip(results, outputs, strict=True):
            store.save(result.assign_attrs(attributes), path)
    checkpoint.unlink(missing_ok=True)


def provenance(call: dict[str, Any], sources: list[dict[str, Any]]) -> dict[str, Any]:
    """The job's own settings and code, and those on which its inputs agree."""
    seen, code = defaultdict(list), {call["function"]: call["code"]}
    for source in sources:
        code |= json.loads(source["code"])
        for name, value in json.loads(source["settings"]).items():
            seen[name].append(value)
    agreed = {name: all_[0] for name, all_ in seen.items() if all_.count(all_[0]) == len(all_)}
    settings = agreed | call["settings"]
    return {
        "settings": json.dumps(settings, sort_keys=True),
        "seed": settings.get("seed", "none"),
        "code": json.dumps(code, sort_keys=True),
        "versions": json.dumps(versions()),
    }


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("call", type=lambda text: json.loads(Path(text).read_bytes()))
    parser.add_argument("--input", type=Path, nargs="*", default=[])
    parser.add_argument("--output", type=Path, nargs="*", default=[])
    parser.add_argument("--paths", type=json.loads, default={})
    parser.add_argument("--log", type=Path, required=True)
    arguments = parser.parse_args()
    with arguments.log.open("w", encoding="utf-8") as log:
        try:
            with redirect_stdout(log), redirect_stderr(log):
                run(arguments.call, arguments.input, arguments.output, arguments.paths)
        except Exception as error:
            traceback.print_exc(file=log)
            sys.exit(f"\nError: {error}\nThe traceback is in {arguments.log}\n")


if __name__ == "__main__":
    main()
