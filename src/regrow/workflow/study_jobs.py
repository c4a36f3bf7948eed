"""Splits a study into jobs. No split changes a result; it only decides who waits for whom."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from regrow.discovery.layout import Layout
from regrow.discovery.learner import Learner
from regrow.studies.cell import Cell, build_learner
from regrow.studies.study import THESIS, Study
from regrow.workflow.calls import call, file_digest

# Work is counted in updates of one feature. This much takes about ten seconds, which is worth a
# job's start-up, and splits the thesis widely enough for 64 cores.
JOB_WORK = 4 * 10**10
CELLS_IN_A_JOB = 64


@dataclass(frozen=True)
class StudyJobs:
    study: Study
    cells: list[Cell]
    seed: int
    results: Path
    thesis: "StudyJobs | None" = None

    @cached_property
    def borrowed(self) -> list[str]:
        """The cells that would repeat the thesis's runs exactly, and so use its files."""
        shape = {"task", "runs", "rank"}
        if not self.thesis or self.study.curves:
            return []
        if self.study.model_dump(include=shape) != self.thesis.study.model_dump(include=shape):
            return []
        theirs = {f"{cell.net} {cell.method}@{THESIS}": cell for cell in self.thesis.cells}
        return [
            name
            for cell in self.cells
            if (name := f"{cell.net} {cell.method}") in theirs
            and _apart_from_tuned_steps(cell) == _apart_from_tuned_steps(theirs[name])
        ]

    @cached_property
    def tuning_shards(self) -> dict[str, list[Cell]]:
        tuning = self.study.tuning
        cells = [cell for cell in self.cells if cell.size > 1 and cell.study == self.study.name]
        settings = sum(
            min(cell.size, tuning.budget or cell.size) * _features(cell) for cell in cells
        )
        work = settings * tuning.runs * tuning.subtasks * self.study.task.length
        if work < JOB_WORK / 4 and 0 < len(cells) <= CELLS_IN_A_JOB:
            return {"all": cells}
        return {f"{cell.net}/{cell.method}": [cell] for cell in cells}

    @cached_property
    def run_shards(self) -> dict[str, tuple[list[Cell], tuple[int, int]]]:
        runs, samples = self.study.runs, self.study.task.subtasks * self.study.task.length
        own = [cell for cell in self.cells if f"{cell.net} {cell.method}" not in self.borrowed]
        work = sum(map(_features, own)) * runs * samples
        if work < JOB_WORK / 4 and 0 < len(own) <= CELLS_IN_A_JOB:
            return {"all": (own, (0, runs))}
        groups = defaultdict(list)
        for cell in own:
            groups[cell.net, _kernel(cell)].append(cell)
        shards = {}
        for cells in groups.values():
            blocks = max(2, round(JOB_WORK / (Layout.lanes * _features(cells[0]) * samples)))
            size = max(1, blocks * Layout.lanes // len(cells))
            size = runs if runs <= 2 * size else size  # A remnant is not worth a job.
            for first in range(0, runs, size):
                name = f"{cells[0].net}/{cells[0].method}_{first}"
                shards[name] = cells, (first, min(first + size, runs))
        return shards

    @property
    def sweeps(self) -> list[Path]:
        return [self._file("sweeps", shard) for shard in self.tuning_shards]

    @property
    def runs(self) -> list[Path]:
        files = [self._file("runs", shard) for shard in self.run_shards]
        if self.thesis:
            for shard, (cells, _) in self.thesis.run_shards.items():
                if any(f"{cell.net} {cell.method}@{THESIS}" in self.borrowed for cell in cells):
                    files.append(self.thesis._file("runs", shard))
        return files

    def sweeps_for(self, shard: str, studies: dict[str, "StudyJobs"]) -> list[Path]:
        needed = filter(None, (cell.tuned for cell in self.run_shards[shard][0]))
        return sorted({studies[cell.study]._sweep_of(cell) for cell in needed})

    def _sweep_of(self, cell: Cell) -> Path:
        shard = "all" if "all" in self.tuning_shards else f"{cell.net}/{cell.method}"
        return self._file("sweeps", shard)

    def _file(self, folder: str, shard: str) -> Path:
        return self.results / folder / self.study.name / f"{shard}.nc"

    def tune(self, shard: str) -> str:
        study, cells = self.study, self.tuning_shards[shard]
        return self._simulating(
            "tuning:tune", cells=cells, task=study.tuning_task, tuning=study.tuning
        )

    def evaluate(self, shard: str) -> str:
        cells, runs = self.run_shards[shard]
        shared = self.study.model_dump(include={"task", "rank", "curves", "curve_bin"})
        return self._simulating("evaluation:evaluate", cells=cells, runs=runs, **shared)

    def _simulating(self, step: str, **settings: object) -> str:
        file = self.study.definitions
        function = f"regrow.studies.{step}"
        return call(
            function, digests=[file_digest(file)], definitions=file, seed=self.seed, **settings
        )

    def summarise_runs(self) -> str:
        return self._summarising(
            "summarise_runs", late_from=self.study.first_late_subtask, borrowed=self.borrowed
        )

    def summarise_curves(self) -> str:
        return self._summarising("summarise_curves")

    def _summarising(self, step: str, **settings: Any) -> str:
        return call(
            f"regrow.studies.summary:{step}",
            nets=list(self.study.named_nets),
            methods=[arm.label for arm in self.study.methods],
            block=self.study.block_size,
            **settings,
        )


def _apart_from_tuned_steps(cell: Cell) -> Learner:
    point = cell.point(0)
    own = {key: value for key, value in point.items() if cell.steps_from or "step" not in key}
    return build_learner({"step": math.pi} | own)  # Any step that nobody would give.


def _features(cell: Cell) -> float:
    return max(cell.grid["features"])


def _kernel(cell: Cell) -> tuple[object, ...]:
    """Cells that agree in this can fill the lanes of one block."""
    rule, tester = (
        str(cell.grid.get(f"{kind}.name", [""])[0]).lower() for kind in ("rule", "method")
    )
    is_frozen = cell.grid.get("feature_step") == [0]
    return is_frozen, rule, "" if tester in ("rgt", "prr") else tester
