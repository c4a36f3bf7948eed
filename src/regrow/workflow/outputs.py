"""Where summaries and pictures go, and when they may replace the tracked ones."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from regrow.data import mnist
from regrow.data.cifar10 import ARCHIVE
from regrow.workflow.catalogue import DRAWN
from regrow.workflow.config import Config, read_config
from regrow.workflow.jobs.job import Job
from regrow.workflow.jobs.plan import scratch_file
from regrow.workflow.jobs.studies import Jobs
from regrow.workflow.parts import is_recorded, parts_of, with_digests
from regrow.workflow.record import Part, Record

RULES_FOLDERS = (
    "data",
    "logs",
    "mnist",
    "own_data",
    "paper",
    "receipts",
    "runs",
    "streams",
    "sweeps",
)


class Outputs:
    def __init__(self, given: dict[str, Any], root: Path) -> None:
        places = Config.model_construct()
        with suppress(ValueError):  # Reading the whole config will say what is wrong.
            places = Config(results_dir=given["results_dir"], figures_dir=given["figures_dir"])
        self.figures = places.figures_dir or Path("figures")
        self.twin = places.results_dir / "figures"
        _check_places(places.results_dir, self.figures, root)
        # A user's own record hides only those of the packaged parts that it has too.
        self.folders = [self.figures / "data", root / "figures/data"]
        self.record = Record(*self.folders)
        self.config = config = read_config(given, self.record)
        self.plan, self.parts = Jobs(config, self.record).plan, parts_of(config)
        self.is_recorded = cache(lambda name: is_recorded(self.parts[name], config, self.record))
        self.looks = config.model_dump(include={"formats", "watermark", "looks"})
        self.drawn_parts = [part for part in self.parts.values() if part.files(config.formats)]
        for part in self.drawn_parts:
            self._add_drawing(part)

    def _add_drawing(self, part: Part) -> None:
        name, files = part.name, list(part.files(self.config.formats))
        job = self.looks | {"inputs": self.summaries(name), "part": part}
        if part.kind == "claims":
            fresh = ["thesis", "paper"] + ["runner_up"] * self.config.runner_up
            recorded = [name for name in self.record.readings if name not in fresh]
            sources = self.summaries(*fresh) + self.record.summaries(*recorded)
            job["inputs"] = [path for path in sources if "networks" not in path.name]
        job |= {"also_runs": [f"{DRAWN[part.kind][0]}:makers"], "paths": {"folder": self.twin}}
        job["products"] = [self.twin / file for file in files]
        receipt = self.plan.add("workflow.drawing:draw", f"receipts/draw_{name}.json", **job)
        is_recorded = name in {*self.record.parts, "claims"} and not self.config.figures_dir
        job = {"inputs": [receipt], "part": name, "products": [self.figures / f for f in files]}
        job["paths"] = {"source": self.twin, "folder": self.figures, "is_recorded": is_recorded}
        self.plan.add("workflow.drawing:export", f"receipts/export_{name}.json", names=files, **job)

    def summaries(self, *names: str) -> list[Path]:
        data = self.config.results_dir / "data"
        return [data / file for name in names for file in self.parts[name].summaries]

    def is_exported(self, name: str) -> bool:
        if self.config.figures_dir:
            return self.figures.resolve() != self.twin.resolve()
        if name == "claims":
            return self.is_exported("thesis") and self.is_exported("paper")
        may_replace = name not in self.record.parts or self.is_recorded(name)
        return may_replace and not self.config.watermark

    def targets(self, *names: str) -> list[Path]:
        """Receipts stand for the pictures. Tracked files are no rule's outputs, to be deleted."""
        files = [f"receipts/draw_{name}.json" for name in names]
        files += [f"receipts/export_{name}.json" for name in filter(self.is_exported, names)]
        files += [f"data/{name}/curves.nc" for name in names]  # If a study keeps them.
        paths = [self.config.results_dir / file for file in files]
        return self.summaries(*names) + [path for path in paths if path in self.plan.jobs]

    def destinations(self, rules: Iterable[str]) -> Iterable[str]:
        for name in sorted({rule[len("draw_") :] for rule in rules if rule.startswith("draw_")}):
            folder = Path(next(iter(self.parts[name].files(self.config.formats)))).parent
            if self.is_exported(name) or self.config.figures_dir:
                yield f"{name}: see {self.figures / folder}"
            else:
                why = f"These are not the record's settings, so {self.figures} is as it was."
                yield f"{name}: see {self.twin / folder}. {why}"

    def report_entries(self, part: Part) -> dict[str, dict[str, Any]]:
        entries = {}
        for file, item in part.files(self.config.formats).items():
            labels = {"item": item.title.format(study=part.name), "format": Path(file).suffix[1:]}
            caption = str(scratch_file(item.caption, ".rst").absolute())  # Snakemake wants a file.
            entries[str(self.twin / file)] = dict(
                category=item.chapter, labels=labels, caption=caption
            )
        return entries

    @property
    def shown_record(self) -> list[Path]:
        """What `figures` and `verify` take. A `figures_dir` that has a record stands alone."""
        is_alone = self.config.figures_dir and Record(self.folders[0]).parts
        return self.folders[:1] if is_alone else self.folders

    def redrawing(self, threads: int) -> Job:
        # The twin is the rules' own: it must not be filled from a record of other results.
        is_twin = self.figures.resolve() == self.twin.resolve()
        record = self.folders[:1] if is_twin else self.shown_record
        job = self.looks | {"record": record, "figures": self.figures, "threads": threads}
        return self.plan.job("workflow.drawing:redraw", **job)

    def publishing(self, targets: Iterable[str]) -> Job:
        """Takes the parts that have been run or are asked for now; if none, the two sources."""
        asked = set(targets) | ({"runner_up"} if self.config.runner_up else set())
        asked |= {study.name for study in self.config.studies if "studies" in asked}
        asked |= {"thesis", "paper"} if "all" in asked else set()
        asked |= {name for name in self.parts if all(map(Path.exists, self.summaries(name)))}
        if not asked & (self.parts.keys() - {"runner_up", "claims"}):
            asked |= {"thesis", "paper"}
        asked |= {"thesis"} if "runner_up" in asked else set()
        names = [name for name in self.parts if name in asked - {"claims"}]
        parts = [with_digests(self.parts[name], self.config, self.record) for name in names]
        record = self.folders[:1] if self.config.figures_dir else self.folders
        job = self.looks | {"inputs": self.summaries(*names), "parts": parts, "record": record}
        return self.plan.job("workflow.drawing:publish", **job)

    def verifying(self, threads: int = 1) -> Job:
        """With `verify=all`, the workflow redoes each part whose settings are the record's."""
        sources = {}
        for key, name in {"cifar10": ARCHIVE, "mnist": mnist.FOLDER}.items():
            downloaded = self.config.results_dir / "downloads" / name  # It never downloads.
            sources[key] = getattr(self.config, key) or (
                downloaded if downloaded.exists() else None
            )
        redone = [
            name
            for name, part in Record(*self.shown_record).parts.items()
            if self.config.verify == "all" and name in self.parts and self.is_recorded(name)
            if not part.lacks(sources)
        ]
        job = dict(inputs=self.summaries(*redone), record=self.shown_record, lenders=self.folders)
        function = "workflow.verification.verify:verify"
        return self.plan.job(function, datasets=sources, threads=threads, **job)


def _check_places(results_dir: Path, figures_dir: Path, root: Path) -> None:
    """Rules overwrite what is in `results_dir`, and only `publish` may touch a record."""
    results, figures = results_dir.resolve(), figures_dir.resolve()
    tracked = [Path("figures").resolve(), (root / "figures").resolve()]
    # Inside the results, a record is safe only where no rule writes.
    is_apart = figures.is_relative_to(results) and figures != results
    is_apart = is_apart and figures.relative_to(results).parts[0] not in RULES_FOLDERS
    for kept in tracked + [figures / "data"] * (not is_apart):
        if results.is_relative_to(kept) or kept.is_relative_to(results):
            raise ValueError(f"results_dir ({results_dir}) overlaps the record, in {kept}")
    for kept in (folder / "data" for folder in tracked):
        if figures.is_relative_to(kept):
            raise ValueError(f"figures_dir ({figures_dir}) is inside the record, {kept}")
