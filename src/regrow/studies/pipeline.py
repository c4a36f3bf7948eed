"""The pipeline's steps. Tuning and evaluation draw on different streams of samples."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from regrow.discovery.learner import Learner
from regrow.discovery.simulation import simulate
from regrow.randomness import generator
from regrow.studies.cell import Cell, build_learner
from regrow.studies.study import AnyTask, Tuning
from regrow.user_code import load_file

ROUND = 8  # Settings tried between looks at the best so far.
VALUES_AT_ONCE = 10**7  # Keeps a large sweep's memory flat.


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
    table["score"] = np.mean(list(errors.values()), axis=1)
    table = table.sort_values(["score", "point"])
    table = table.assign(net=cell.net, algorithm=cell.method, rank=range(1, len(table) + 1))
    return table.set_index(["net", "algorithm", "rank"])


def choose(cell: Cell, sweeps: tuple[xr.Dataset, ...], rank: int = 1) -> tuple[Learner, list[str]]:
    """The learner to evaluate, and the axes on whose edge it lies."""
    if cell.steps_from:
        source, edges = choose(cell.steps_from, sweeps, rank)
        steps = {"feature_step": source.feature_step, "step": source.output_step}
        own = cell.point(0)
        return build_learner(own if "step" in own else steps | own), edges
    if cell.size == 1:
        return build_learner(cell.point(0)), []
    sweep = next(
        each.sel(net=cell.net, algorithm=cell.method)
        for each in sweeps
        if each.study == cell.study and cell.net in each.net and cell.method in each.algorithm
    )
    point = cell.point(int(sweep.point.sel(rank=min(rank, int(sweep.point.count())))))
    edges = [
        key
        for key, values in cell.grid.items()
        if len(values) > 1 and isinstance(point[key], float) and point[key] not in values[1:-1]
    ]
    return build_learner(point), edges


def evaluate(
    *sweeps: xr.Dataset,
    cells: list[Cell],
    task: AnyTask,
    runs: tuple[int, int],
    seed: int,
    rank: int = 1,
    curves: tuple[int, ...] = (),
    curve_bin: int = 1,
    definitions: Path | None = None,
) -> xr.Dataset:
    """Runs `runs[0]` up to `runs[1]` of each cell at its chosen settings."""
    if definitions:
        load_file(definitions)
    learners, edges = zip(*(choose(cell, sweeps, rank) for cell in cells), strict=True)
    named = {f"{cell.net} {cell.method}": each for cell, each in zip(cells, learners, strict=True)}
    data = simulate(task, named, runs=range(*runs), seed=seed, curves=curves, curve_bin=curve_bin)
    return data.assign_attrs(learners=", ".join(named)).assign_coords(
        net=("learner", [cell.net for cell in cells]),
        # Not "method", which is a keyword of xarray's `sel`.
        algorithm=("learner", [cell.method for cell in cells]),
        definition=("learner", [learner.model_dump_json() for learner in learners]),
        on_edge=("learner", [", ".join(keys) for keys in edges]),
    )
