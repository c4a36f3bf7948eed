"""Writes the record, and redraws from it."""

import pkgutil
import shutil
from pathlib import Path

from regrow import store
from regrow.workflow.parts import Part, read_parts


def copy_files(*, inputs: list[Path], outputs: list[Path]) -> None:
    for source, target in zip(inputs, outputs, strict=True):
        with store.atomic(target) as partial:
            shutil.copyfile(source, partial)


def publish(
    *, parts: list[Part], data: Path, figures: Path, formats: list[str], watermark: str | None
) -> None:
    record, names = figures / "data", [name for part in parts for name in part.summaries]
    copy_files(inputs=[data / name for name in names], outputs=[record / name for name in names])
    if "runner_up/runs.nc" in names:  # Says which results of the thesis it is to be set against.
        runner_up = store.load(record / "runner_up/runs.nc")
        thesis = store.attributes(record / "thesis/runs.nc")["digest"]
        store.save(runner_up.assign_attrs(thesis_digest=thesis), record / "runner_up/runs.nc")
    for part in parts:
        with store.atomic(record / f"{part.name}.json") as partial:
            partial.write_text(part.model_dump_json(indent=1) + "\n", encoding="utf-8")
    redraw(record=record, figures=figures, formats=formats, watermark=watermark)


def redraw(*, record: Path, figures: Path, formats: list[str], watermark: str | None) -> None:
    parts = read_parts(record)
    if not parts:
        raise ValueError(f"there is no record in {record}: run the target publish first")
    sources = {name: part.summaries for name, part in parts.items()}
    if {"thesis", "paper"} <= parts.keys():
        config = parts["thesis"].config | parts["paper"].config
        parts["claims"] = Part(name="claims", kind="claims", config=config)
        sources["claims"] = sources["thesis"] + sources["paper"]
    for name, part in parts.items():
        if files := part.files(formats):
            pkgutil.resolve_name(part.drawing_function)(
                inputs=[record / summary for summary in sources[name]],
                outputs=[figures / file for file in files],
                config=part.config,
                watermark=watermark,
                **({"record": record} if name == "claims" and "runner_up" in parts else {}),
            )
