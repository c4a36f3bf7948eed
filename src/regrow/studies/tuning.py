"""Sweeps a cell's grid, on streams of samples that evaluation never sees."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field, PositiveInt, model_validator

from regrow.discovery.simulation import MAX_RUNS, simulate
from regrow.discovery.tasks import AnyTask
from regrow.randomness import generator
from regrow.settings import Settings
from regrow.studies.cell import Cell, build_learner
from regrow.user_code import load_file

ROUND = 8  # Settings tried between looks at the best so far.
VALUES_AT_ONCE = 10**7  # Keeps a large sweep's memory flat.


class Tuning(Settings):
    subtasks: PositiveInt = 30
    runs: int = Field(20, ge=1, le=MAX_RUNS)
    last: PositiveInt = 1  # The score is the mean over this many subtasks, at the end.
    budget: int | None = Field(None, ge=2)  # Settings tried for each cell; if empty, all.

    @model_validator(mode="after")
    def _check_last(self) -> Self:
        if self.last > self.subtasks:
            raise ValueError(f"last ({self.last}) must be at most subtasks ({self.subtasks})")
        return self


def tune(
    *, cells: list[Cell], task: AnyTask, tuning: Tuning, seed: int, definitions: Path | None = None
) -> xr.Dataset:
    """Scores settings of each cell. `point` is a setting's index in the cell's grid."""
    if definitions:
        load_file(definitions)
    tables = []
    for cell in cells:
        errors: dict[int, np.ndarray] = {}
        budget = min(tuning.budget or cell.size, cell.size)
        while len(errors) < budget:
            scores = {point: float(np.mean(runs)) for point, runs in errors.items()}
            points = _next_points(cell, scores, budget, seed)
            points = points[: max(ROUND, VALUES_AT_ONCE // (tuning.runs * task.subtasks))]
            learners = {str(point): build_learner(cell.point(point)) for point in points}
            data = simulate(task, learners, runs=tuning.runs, seed=seed, stream="tuning")
            found = data[cell.tune_for].values[..., -tuning.last :].mean(-1, dtype=np.float64)
            errors |= zip(points, found, strict=True)
        tables.append(_sweep_table(cell, errors))
    return pd.concat(tables).to_xarray().assign_attrs(study=cells[0].study)


def _next_points(cell: Cell, scores: dict[int, float], budget: int, seed: int) -> list[int]:
    """A third of the budget samples the grid at random; the rest climbs from the best setting."""
    if budget == cell.size:
        return list(range(len(scores), budget))
    untried = generator(seed, "search").permutation(cell.size)
    untried = untried[~np.isin(untried, list(scores))]
    if len(scores) < budget // 3 or not scores:
        return untried[: max(1, budget // 3 - len(scores))].tolist()
    best = np.unravel_index(min(scores, key=scores.__getitem__), cell.shape)
    distances = np.square(np.transpose(np.unravel_index(untried, cell.shape)) - best).sum(1)
    return untried[distances.argsort(kind="stable")][: min(ROUND, budget - len(scores))].tolist()


def _sweep_table(cell: Cell, errors: dict[int, np.ndarray]) -> pd.DataFrame:
    axes = [key for key, values in cell.grid.items() if len(values) > 1]
    table = pd.DataFrame(map(cell.point, errors))[axes].select_dtypes("number")
    table["point"] = list(errors)
    by_run = np.array(list(errors.values()))
    table["score"] = by_run.mean(1)
    with np.errstate(invalid="ignore"):  # Paired, since all settings see the same samples.
        gaps = pd.DataFrame(by_run - by_run[table.score.argmin()])
        table["gap_to_best_se"] = gaps.sem(axis=1, skipna=False)
    table = table.sort_values(["score", "point"])
    table = table.assign(net=cell.net, algorithm=cell.method, rank=range(1, len(table) + 1))
    return table.set_index(["net", "algorithm", "rank"])
