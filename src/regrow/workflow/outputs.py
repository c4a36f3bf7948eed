"""Where summaries and pictures go, and when they may replace the tracked ones."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from regrow.config import Config
from regrow.workflow.calls import call, scratch_file
from regrow.workflow.parts import Part, parts_of, read_parts


class Outputs:
    def __init__(self, config: Config, root: Path) -> None:
        self.config, self.parts = config, parts_of(config)
        self.data, self.twin = config.results_dir / "data", config.results_dir / "figures"
        self.figures = config.figures_dir or Path("figures")
        own_record = self.figures / "data"
        self.record = own_record if read_parts(own_record) else root / "figures/data"
        self.recorded = read_parts(self.record)
        self.drawn_parts = [part for part in self.parts.values() if part.files(config.formats)]
        if config.seeded_networks:
            self._check_networks()

    def _check_networks(self) -> None:
        recorded = self.recorded["paper"].config if "paper" in self.recorded else {"paper": {}}
        wanted = self.parts["paper"].config
        if (
            recorded.get("seed") != wanted["seed"]
            or any(recorded["paper"][key] != wanted["paper"][key] for key in ("dataset", "seeding"))
            or recorded["paper"]["networks"] < wanted["paper"]["networks"]
        ):
            raise ValueError(
                "seeded_networks: the record has no networks for this seed, paper.dataset, "
                "paper.seeding and paper.networks; set it to false to seed them"
            )

    def matches_record(self, name: str) -> bool:
        if name == "claims":
            return self.matches_record("thesis") and self.matches_record("paper")
        return self.recorded.get(name, self.parts[name]) == self.parts[name]

    def is_exported(self, part: Part) -> bool:
        if self.figures.resolve() == self.twin.resolve():
            return False
        is_plain = not self.config.watermark
        return self.config.figures_dir is not None or (is_plain and self.matches_record(part.name))

    def files(self, part: Part, folder: Path) -> list[Path]:
        return [folder / file for file in part.files(self.config.formats)]

    def targets(self, *names: str) -> list[Path]:
        """The twin is always among them: a clone has the tracked figures, but has run nothing."""
        parts = [self.parts[name] for name in names]
        exported = [self.files(part, self.figures) for part in parts if self.is_exported(part)]
        twins = [self.files(part, self.twin) for part in parts]
        return [path for files in twins + exported for path in files]

    def destinations(self, rules: Iterable[str]) -> Iterable[str]:
        for rule in sorted(set(rules)):
            if part := rule.startswith("draw_") and self.parts[rule.removeprefix("draw_")]:
                if self.is_exported(part) or self.config.figures_dir:
                    yield f"{part.name}: see {self.files(part, self.figures)[0].parent}"
                else:
                    yield (
                        f"{part.name}: see {self.files(part, self.twin)[0].parent}. "
                        f"These are not the record's settings, so {self.figures} is as it was."
                    )

    def summaries(self, parts: Iterable[Part]) -> list[Path]:
        return [self.data / name for part in parts for name in part.summaries]

    def sources(self, part: Part) -> list[Path]:
        if part.kind != "claims":
            return self.summaries([part])
        sources = self.summaries([self.parts["thesis"], self.parts["paper"]])
        sources = [path for path in sources if not path.name.startswith("networks")]
        if self.config.runner_up:
            sources += self.summaries([self.parts["runner_up"]])
        return sources

    def drawing_call(self, part: Part) -> str:
        settings: dict[str, Any] = {"config": part.config, "watermark": self.config.watermark}
        if part.kind == "claims" and not self.config.runner_up and "runner_up" in self.recorded:
            settings["record"] = self.record
        return call(part.drawing_function, **settings)

    def report_entries(self, part: Part) -> dict[str, dict[str, Any]]:
        entries = {}
        for file, item in part.files(self.config.formats).items():
            title = item.title.format(study=part.name)
            entries[str(self.twin / file)] = {
                "category": item.chapter,
                "labels": {"item": title, "format": Path(file).suffix[1:]},
                # Snakemake reads each caption from a file of its own.
                "caption": str(scratch_file(item.caption, ".rst").absolute()),
            }
        return entries

    def redrawing_call(self) -> str:
        # The twin is the rules' own: it must not be filled from a record of other results.
        is_twin = self.figures.resolve() == self.twin.resolve()
        record = self.figures / "data" if is_twin else self.record
        return self._drawing_from_record("redraw", record=record)

    def publishable(self, targets: Iterable[str]) -> list[Part]:
        """The parts that have been run or are asked for now; if none, the two sources."""
        asked = set(targets) | ({"runner_up"} if self.config.runner_up else set())
        asked |= {study.name for study in self.config.studies if "studies" in asked}
        asked |= {"thesis", "paper"} if "all" in asked else set()
        for name, part in self.parts.items():
            if part.summaries and all(path.exists() for path in self.summaries([part])):
                asked.add(name)
        if not asked & (self.parts.keys() - {"runner_up"}):
            asked |= {"thesis", "paper"}
        asked |= {"thesis"} if "runner_up" in asked else set()
        return [part for name, part in self.parts.items() if name in asked]

    def publishing_call(self, targets: Iterable[str]) -> str:
        return self._drawing_from_record("publish", parts=self.publishable(targets), data=self.data)

    def _drawing_from_record(self, step: str, **settings: Any) -> str:
        looks = self.config.model_dump(include={"formats", "watermark"})
        return call(f"regrow.workflow.record:{step}", figures=self.figures, **looks, **settings)

    def cifar10_source(self) -> Path | None:
        """`verify` never downloads."""
        downloaded = self.config.results_dir / "downloads/cifar-10-binary.tar.gz"
        return self.config.cifar10 or (downloaded if downloaded.exists() else None)

    def recomputable(self) -> list[Part]:
        """The parts that `verify` has the workflow redo in full."""
        return [
            part
            for name, part in self.recorded.items()
            if self.config.verify == "all"
            and self.parts.get(name) == part
            and (self.cifar10_source() or not part.needs_cifar10)
        ]

    def verifying_call(self, threads: int) -> str:
        return call(
            "regrow.workflow.verify:verify",
            record=self.record,
            recomputed={part.name: self.data for part in self.recomputable()},
            cifar10=self.cifar10_source(),
            threads=threads,
        )
