"""Learners on a task, as an experiment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from regrow.core.settings import as_list
from regrow.core.user_code import class_digest
from regrow.discovery.lanes.layout import LANES
from regrow.discovery.learner import Learner
from regrow.discovery.programs import program_of
from regrow.discovery.simulation import simulate
from regrow.discovery.tasks.task import AnyTask
from regrow.studies.cell import Cell, Point, nested
from regrow.studies.study import Experiment

# A study may also give `step`, for both layers, or `scaled_output_step`: the step times features.
OUTPUT_STEP_KEYS = {"output_step", "scaled_output_step"}
JOB_WORK = 3 * 10**10  # Updates of one feature: ten seconds or more.


class TaskExperiment(Experiment):
    dims = "learner", "net", "run"
    runs_at_once = LANES

    task: AnyTask
    stream: str = "evaluation"
    last: int = 1  # The score is the mean over this many subtasks, at the end.
    curves: list[int] = []
    curve_bin: int = 1

    def build(self, point: Point) -> Learner:
        fields = nested(point)
        if OUTPUT_STEP_KEYS.issubset(fields):
            raise ValueError("give output_step or scaled_output_step, not both")
        if "step" in fields:
            fields = dict.fromkeys(["feature_step", "output_step"], fields.pop("step")) | fields
        if "scaled_output_step" not in fields:
            return Learner.model_validate(fields)
        scaled = fields.pop("scaled_output_step")
        if not isinstance(scaled, float) or scaled < 0:
            raise ValueError(f"scaled_output_step must be a number of at least 0, not {scaled!r}")
        learner = Learner.model_validate(fields | {"output_step": scaled})
        return learner.model_copy(update={"output_step": scaled / learner.features})

    def code_of(self, candidate: Learner) -> Any:
        programs = list(map(program_of, candidate.plugins.values()))
        return programs, candidate.activation.gain, class_digest(type(self.task))

    def work(self, cell: Cell) -> float:
        features = max(float(as_list(each)[-1]) for each in cell.grid["features"])
        return features * self.task.subtasks * self.task.length / JOB_WORK

    def run(self, inputs: Sequence[xr.Dataset], named: dict[str, Any], runs: range) -> xr.Dataset:
        shared = self.model_dump(include={"seed", "stream", "curves", "curve_bin"})
        del shared["name"]
        return simulate(self.task, named, runs=runs, progress=False, **shared)

    def score(self, data: xr.Dataset, measure: str) -> np.ndarray:
        return data[measure].values[..., -self.last :].mean(-1, dtype=np.float64)
