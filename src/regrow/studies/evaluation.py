"""Chooses each cell's settings from its sweep, and runs them on fresh streams."""

from pathlib import Path

import xarray as xr

from regrow.discovery.learner import Learner
from regrow.discovery.simulation import simulate
from regrow.discovery.tasks import AnyTask
from regrow.studies.cell import Cell, build_learner
from regrow.user_code import load_file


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
