"""Draws parts, and puts their files in a folder of figures: from results, or from the record."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from regrow import store
from regrow.core import files
from regrow.core.digests import digest, file_digest
from regrow.core.user_code import resolve
from regrow.workflow.catalogue import DRAWN
from regrow.workflow.jobs.processes import in_processes
from regrow.workflow.record import Part, Record, replacing

PARTS_IN_A_PROCESS = 3  # Fewer are not worth its imports.


def draw(*, inputs: list[Path], part: Part, folder: Path, **style: Any) -> None:
    _deliver(folder, part.name, _drawn(inputs, part, **style))


def export(
    *, inputs: Any, part: str, names: list[str], source: Path, folder: Path, is_recorded: bool
) -> None:
    _deliver(folder, part, {name: (source / name).read_bytes() for name in names}, is_recorded)


def redraw(*, record: list[Path], figures: Path, threads: int, **style: Any) -> None:
    if not (recorded := Record(*record)).parts:
        raise ValueError(f"there is no record in {record[0]}: run the target publish first")
    parts = sorted(_drawable(recorded, set(recorded.parts)), key=lambda each: -len(each[1]))
    calls = [partial(_drawn, inputs, part, **style) for part, inputs in parts]
    count = min(threads, len(parts) // PARTS_IN_A_PROCESS)
    drawn = in_processes(calls, count) if count > 1 else (each() for each in calls)
    for (part, _), contents in zip(parts, drawn, strict=True):
        _deliver(figures, part.name, contents, is_recorded=True)


def publish(*, inputs: list[Path], parts: list[Part], record: list[Path], **style: Any) -> None:
    """The first folder of the record changes in one step, once all is copied and drawn."""
    names = [part.name for part in parts]
    with replacing(record[0]) as new:
        for outdated in Record(new).summaries(*names):
            outdated.unlink(missing_ok=True)
        for path in inputs:
            files.write(new / path.parent.name / path.name, path.read_bytes())
        for part in parts:
            files.write(new / f"{part.name}.json", part.model_dump_json(indent=1) + "\n")
        drawable = _drawable(Record(new, *record[1:]), set(names))
        drawn = {part.name: _drawn(paths, part, **style) for part, paths in drawable}
    for name, contents in drawn.items():
        _deliver(record[0].parent, name, contents)


def _drawable(record: Record, names: set[str]) -> list[tuple[Part, list[Path]]]:
    parts = [(record.parts[name], record.summaries(name)) for name in sorted(names - {"runner_up"})]
    judged = "thesis", "paper", *record.readings
    if {"thesis", "paper"} <= record.parts.keys() and names.intersection(judged):
        config = record.parts["thesis"].config | record.parts["paper"].config
        parts.append((Part(name="claims", kind="claims", config=config), record.summaries(*judged)))
    return parts


def _drawn(
    inputs: list[Path], part: Part, formats: list[str], watermark: str | None, looks: Any
) -> dict[str, bytes]:
    from regrow.figures.render import render  # Late: exporting needs no plotter.

    data = {f"{path.parent.name}/{path.stem}": store.load(path) for path in inputs}
    makers = resolve(f"{DRAWN[part.kind][0]}:makers")(data, part.config | {"looks": looks})
    if part.kind == "paper" and not part.needs_cifar10:
        watermark = "; ".join(filter(None, [watermark, "on scikit-learn's digits, not CIFAR-10"]))
    return {
        name: render(makers, Path(name).stem, Path(name).suffix[1:], item.caption, watermark)
        for name, item in part.files(formats).items()
    }


def _deliver(
    folder: Path, part: str, contents: dict[str, bytes], is_recorded: bool = False
) -> None:
    """Also removes what the part last put there and no longer has, unless someone has changed it.

    Where the numbers are the record's, its pictures are not out of date, and so they stay.
    """
    listing = folder / f".regrow/{part}.json"
    listed = json.loads(listing.read_bytes()) if listing.exists() else {}
    for name in listed.keys() - contents.keys():
        if not (is_recorded and name.endswith(".png")):
            if (folder / name).is_file() and file_digest(folder / name) == listed[name]:
                (folder / name).unlink()
            del listed[name]
    listed |= {name: digest(content) for name, content in contents.items()}
    files.write(listing, json.dumps(listed, indent=1, sort_keys=True))
    for name, content in contents.items():
        files.write(folder / name, content)
