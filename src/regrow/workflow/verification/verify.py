"""Compares the record with fresh results, and writes to neither."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from regrow import store
from regrow.core.files import say
from regrow.workflow.jobs.processes import in_processes
from regrow.workflow.record import Record
from regrow.workflow.verification.comparing import Check, Outcome, compare, count
from regrow.workflow.verification.sampling import Sample


def verify(
    *,
    inputs: list[Path],
    record: list[Path],
    lenders: list[Path],
    datasets: dict[str, Path | None],
    threads: int,
) -> None:
    """`inputs` are the summaries that the workflow has just redone in full."""
    if not (recorded := Record(*record)).parts:
        raise ValueError(f"there is no record in {record[0]}")
    fresh = {_name(path): path for path in inputs}
    checks = [
        c
        for name in recorded.parts
        for c in _checks(name, recorded, Record(*lenders), fresh, datasets)
    ]
    outcomes = []
    for outcome in in_processes(checks, threads):
        outcomes.append(outcome)
        say(outcome)
    if mismatches := [str(each) for each in outcomes if each.status == "MISMATCH"]:
        raise ValueError("\n".join(["the record and this code disagree:", *mismatches]))
    passed, skipped, intact = (
        [each.values for each in outcomes if each.status == status]
        for status in ("passed", "not checked", "intact")
    )
    if not passed:
        raise ValueError("nothing in the record could be recomputed, so nothing is verified")
    say(
        f"{len(passed)} checks passed, and {len(skipped)} could not be made. They recomputed "
        f"{sum(passed):,} of the record's {sum(intact):,} values."
    )


def _name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _checks(
    name: str,
    record: Record,
    lenders: Record,
    fresh: dict[str, Path],
    datasets: dict[str, Path | None],
) -> Iterator[Check]:
    paths = record.summaries(name)
    yield partial(_is_intact, name, paths)
    if all(_name(path) in fresh for path in paths):
        yield from (partial(_compare_whole, path, fresh[_name(path)]) for path in paths)
    else:
        yield from Sample(name, lenders, datasets).checks()


def _is_intact(name: str, paths: list[Path]) -> Outcome:
    values = 0
    for path in paths:
        try:
            values += count(store.load(path))
        except store.Altered as error:
            return Outcome("MISMATCH", _name(path), error.detail)
    return Outcome("intact", name, "every stored value has its saved digest", values)


def _compare_whole(path: Path, fresh: Path) -> Outcome:
    recorded, found = store.load(path, checked=False), store.load(fresh)
    if path.name.startswith("networks"):  # Their platform is in the scores' attributes.
        scores = (
            each.with_name(each.name.replace("networks", "growing")) for each in (path, fresh)
        )
        recorded.attrs, found.attrs = map(store.attributes, scores)
    if found.sizes != recorded.sizes or set(recorded) - set(found):
        return Outcome(
            "MISMATCH", _name(path), f"its sizes or variables differ: {dict(found.sizes)}"
        )
    return compare(_name(path), "all of it", found, recorded)
