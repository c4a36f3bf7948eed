"""Splits a study into jobs. No split changes a result, and no two methods share a file."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from regrow.discovery.tasks.permuted import KnownImages
from regrow.studies.cell import Cell
from regrow.studies.study import Experiment
from regrow.studies.tasks.study import LENDER, TaskStudy
from regrow.workflow.config import Config
from regrow.workflow.jobs import datasets
from regrow.workflow.jobs.paper import PaperJobs
from regrow.workflow.jobs.plan import Plan
from regrow.workflow.record import Record

CELLS_IN_A_JOB = 64
VALUES_AT_ONCE = 10**7  # Keeps a large sweep's memory flat.


class Jobs:
    """All of a config's."""

    def __init__(self, config: Config, record: Record) -> None:
        self.config, self.record, self.plan = config, record, Plan(config.results_dir)
        self.paper = PaperJobs(self.plan, config, record)
        self.studies: dict[str, StudyJobs] = {}
        for name, study in config.all_studies.items():
            self.studies[name] = (TaskJobs if study.kind == "study" else StreamJobs)(study, self)
            self.studies[name].add()


class StudyJobs:
    """The pipeline. A subclass says what its runs need, and how they are summarised."""

    folder: str

    def __init__(self, study: Any, jobs: Jobs) -> None:
        self.study, self.name, self.jobs, self.plan = study, study.name, jobs, jobs.plan
        self.cells = jobs.config.cells(study.name)
        self.sweeps: dict[str, Path] = {}  # By the cell's name.
        self.runs: dict[str, list[Path]] = defaultdict(list)

    def add(self) -> None:
        raise NotImplementedError

    def inputs(self, runs: range, tuning: bool) -> list[Path]:
        return []

    def experiment(self, tuning: bool = False) -> Experiment:
        return self.study.experiment(self.jobs.config.seed, tuning, self.jobs.config.device)

    def tune(self, runs: range, recorded: list[Path], **more: Any) -> None:
        experiment, budget = self.experiment(tuning=True), self.study.tuning.budget

        def work(cell: Cell) -> float:
            return min(cell.size, budget or cell.size) * len(runs) * experiment.work(cell)

        own = [cell for cell in self.cells if cell.swept is cell and cell.study == self.name]
        for shard, cells in _shards(own, work):
            job = self._running(experiment, cells, runs) | more | {"budget": budget}
            name, inputs = f"sweeps/{self.name}/{shard}.nc", self.inputs(runs, tuning=True)
            path = self.plan.add("studies.tuning:tune", name, inputs=inputs, **job)
            self.sweeps |= {cell.name: path for cell in cells}
        cases = {experiment.dims[1]: sorted({cell.case for cell in self.cells})}
        name, sweeps = f"data/{self.name}/sweep.nc", recorded + sorted({*self.sweeps.values()})
        self.plan.add("studies.tuning:gather_sweeps", name, inputs=sweeps, cases=cases)

    def evaluate(self, all_cells: list[Cell], runs: range) -> None:
        experiment, studies = self.experiment(), self.jobs.studies
        for shard, cells in _shards(all_cells, lambda cell: len(runs) * experiment.work(cell)):
            swept = [cell.swept for cell in cells if cell.swept]
            sweeps = sorted({studies[cell.study].sweeps[cell.name] for cell in swept})
            choice = {"sweeps": len(sweeps), "rank": self.study.rank} if sweeps else {}
            # Runs go in whole vectors, at least two to a job. A remnant is not worth a job.
            vector = experiment.runs_at_once(cells[0])
            size = vector * max(2, round(1 / (vector * sum(map(experiment.work, cells)))))
            starts = range(0, size * max(1, round(len(runs) / size)), size)
            for start in starts:
                part = runs[start : None if start == starts[-1] else start + size]
                job = self._running(experiment, cells, part) | choice
                name = f"{self.folder}/{self.name}/{shard}{f'_{part[0]}' * ('/' in shard)}.nc"
                inputs = sweeps + self.inputs(part, tuning=False)
                path = self.plan.add("studies.evaluation:evaluate", name, inputs=inputs, **job)
                for cell in cells:
                    self.runs[cell.name].append(path)

    def _running(self, experiment: Experiment, cells: list[Cell], runs: range) -> dict[str, Any]:
        code = [
            f"{type(experiment).__module__}:{type(experiment).__name__}",
            *self.study.model_code,
        ]
        settings = {"experiment": experiment, "cells": cells, "runs": (runs.start, runs.stop)}
        settings["reads"] = self.study.model_files
        return settings | {"also_runs": code, "definitions": self.study.definitions}

    def summarise(self, function: str, name: str, twins: dict[str, Cell], **job: Any) -> None:
        inputs, labels = [], defaultdict[str, Any](dict)
        for cell in self.cells:
            owner = self.jobs.studies[LENDER] if cell.name in twins else self
            stored = twins.get(cell.name, cell)
            inputs += owner.runs[stored.name]
            labels[stored.study][stored.name] = cell.label
        cases, methods = zip(*((cell.case, cell.label) for cell in self.cells), strict=True)
        order = {self.experiment().dims[1]: _unique(cases), "algorithm": _unique(methods)}
        job |= {"inputs": _unique(inputs), "labels": labels, "order": order}
        folders = ("sweeps", self.folder, "own_data", "data") if name != "curves" else ()
        owns = [self.plan.results / folder / self.name for folder in folders]
        self.plan.add(f"studies.{function}", f"data/{self.name}/{name}.nc", owns=owns, **job)


class TaskJobs(StudyJobs):
    study: TaskStudy
    folder = "runs"

    def add(self) -> None:
        study, twins = self.study, self._twins()
        recorded = self.jobs.record.summaries(study.against or "")  # A sweep, then runs.
        at_once = VALUES_AT_ONCE // (study.tuning.runs * study.tuning.subtasks)
        scouts = study.scouts(self.jobs.config.seed, self.jobs.config.device)
        self.tune(range(study.tuning.runs), recorded[:1], at_once=at_once, scouts=scouts)
        self.evaluate([cell for cell in self.cells if cell.name not in twins], range(study.runs))
        job: dict[str, Any] = study.summary | {"is_detailed": bool(study.curves)}
        job |= {"reads": recorded[1:], "paths": {"rivals": recorded[1]}} if recorded else {}
        self.summarise("tasks.summary:summarise_runs", "runs", twins, **job)
        if study.curves:
            self.summarise("tasks.summary:summarise_curves", "curves", twins, block=job["block"])

    def inputs(self, runs: range, tuning: bool) -> list[Path]:
        if not isinstance(task := self.study.task, KnownImages):
            return []
        return [datasets.add(self.plan, self.jobs.config, task.dataset, task.source)]

    def _twins(self) -> dict[str, Cell]:
        """The lender's cells whose runs some of this study's would repeat exactly."""
        if not self.study.borrows or self.study.curves:
            return {}
        lender, shape = self.jobs.studies[LENDER], {"task", "runs", "rank"}
        if self.study.model_dump(include=shape) != lender.study.model_dump(include=shape):
            return {}
        by_code = {(cell.case, cell.code): cell for cell in lender.cells}
        pairs = ((cell, by_code.get((cell.case, cell.code))) for cell in self.cells)
        return {cell.name: twin for cell, twin in pairs if twin and twin.swept == cell.swept}


class StreamJobs(StudyJobs):
    folder = "streams"

    def add(self) -> None:
        is_own = self.study.has_own_model
        runs = range(1, self.study.repeats + 1) if is_own else self.jobs.paper.networks
        if any(cell.axes for cell in self.cells):
            self.tune(runs[: self.study.tuning.runs], [])
        self.evaluate(self.cells, runs)
        self.summarise("streams.summary:summarise_streams", "streams", {})

    def inputs(self, runs: range, tuning: bool) -> list[Path]:
        study, paper, folder = self.study, self.jobs.paper, f"own_data/{self.name}"
        if not study.has_own_model:  # Tuning has the swapped sets.
            seeded_on, grown_on = ("test", "train") if tuning else ("train", "test")
            return [paper.data(grown_on), paper.data(seeded_on), *paper.weights(seeded_on, runs)]
        if isinstance(study.data, Path):
            paths = [self._read(f"{folder}/samples.nc")]
        else:
            is_held_out = tuning or study.data == "paper_tuning"
            sets = ["train", "test"] if study.data == "paper_swapped" else ["test", "train"]
            paths = list(map(paper.data, sets[is_held_out:]))  # The stream, and the seeding set.
        job = dict(inputs=paths[:], experiment=self.experiment(tuning), also_runs=study.model_code)
        job["reads"] = study.model_files
        for run in runs:
            name = f"{folder}/{'tuning' if tuning else 'evaluation'}_{run}.nc"
            paths += [
                self.plan.add("studies.streams.experiment:seed_model", name, network=run, **job)
            ]
        return paths

    def _read(self, name: str) -> Path:
        study = self.study
        job: dict[str, Any] = {"reads": [study.data], "paths": {"data": study.data}}
        if not study.is_table:
            return self.plan.add(
                "data.own_images:read_images", name, image_size=study.image_size, **job
            )
        keys = {"label_column", "time_column", "delay_column", "ignore_columns", "shuffle"}
        job |= study.model_dump(include=keys) | {"takes_any_text": bool(study.trained_model)}
        return self.plan.add("data.own_table:read_table", name, **job)


def _shards(cells: list[Cell], work: Callable[[Cell], float]) -> Iterator[tuple[str, list[Cell]]]:
    """A file for each method; or, if that is much work, for each method and case."""
    for method in _unique(cell.method for cell in cells):
        own = [cell for cell in cells if cell.method == method]
        if sum(map(work, own)) < 0.5 and len(own) <= CELLS_IN_A_JOB:
            yield method, own
        else:
            for case in _unique(cell.case for cell in own):
                yield f"{case}/{method}", [cell for cell in own if cell.case == case]


def _unique(values: Any) -> list[Any]:
    return list(dict.fromkeys(values))
