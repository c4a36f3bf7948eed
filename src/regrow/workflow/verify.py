"""Compares the record with fresh results, and writes to neither."""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from regrow import store
from regrow.workflow import sampling
from regrow.workflow.comparing import Check, Outcome, compare
from regrow.workflow.parts import Part, read_parts


def verify(
    *, record: Path, recomputed: dict[str, Path], cifar10: Path | None, threads: int
) -> None:
    """`recomputed` has the data folder of each part that the workflow has just redone in full."""
    parts = read_parts(record)
    if not parts:
        raise ValueError(f"there is no record in {record}")
    checks = [
        check
        for part in parts.values()
        for check in _checks(part, record, recomputed.get(part.name), cifar10)
    ]
    outcomes = []
    with ProcessPoolExecutor(threads, get_context("spawn")) as pool:
        for future in [pool.submit(check) for check in checks]:
            outcomes.append(future.result())
            for stream in (sys.stdout, sys.__stdout__):  # The log, and the console.
                print(outcomes[-1], file=stream, flush=True)
    if mismatches := [str(each) for each in outcomes if each.status == "MISMATCH"]:
        raise ValueError("\n".join(["the record and this code disagree:", *mismatches]))


def _checks(part: Part, record: Path, fresh: Path | None, cifar10: Path | None) -> Iterator[Check]:
    yield partial(_is_intact, record, part)
    if fresh:
        yield from (partial(_compare_whole, record, fresh, name) for name in part.summaries)
    else:
        yield from sampling.checks(part, record, cifar10)


def _is_intact(record: Path, part: Part) -> Outcome:
    for name in part.summaries:
        if changed := store.altered(store.load(record / name)):
            return Outcome("MISMATCH", name, f"changed since it was saved: {', '.join(changed)}")
    return Outcome("intact", part.name, "every stored value has its saved digest")


def _compare_whole(record: Path, fresh: Path, name: str) -> Outcome:
    recorded, found = store.load(record / name), store.load(fresh / name)
    if name.startswith("paper/networks"):  # Their platform is in the scores' attributes.
        scores = name.replace("networks", "growing")
        recorded.attrs, found.attrs = (store.attributes(each / scores) for each in (record, fresh))
    if found.sizes != recorded.sizes:
        return Outcome("MISMATCH", name, f"sizes {dict(found.sizes)}, not {dict(recorded.sizes)}")
    return compare(name, "all of it", found, recorded)
