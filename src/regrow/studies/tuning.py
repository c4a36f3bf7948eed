"""Sweeps a cell's grid, on streams of samples that evaluation never sees."""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
import pandas as pd
import xarray as xr

from regrow.core.randomness import generator
from regrow.studies.cell import Cell, word
from regrow.studies.study import AnyExperiment

ROUND = 8  # The fewest settings that are tried between looks at the best so far.
NOT_SETTINGS = {"point", "score", "gap_to_best_se", "scouted"}  # In a sweep.

Errors = dict[int, np.ndarray]  # Each run's, by a setting's index in its grid.


def tune(
    *given: xr.Dataset,
    experiment: AnyExperiment,
    cells: list[Cell],
    runs: tuple[int, int],
    budget: int | None = None,
    at_once: int = ROUND,
    scouts: Sequence[tuple[AnyExperiment, int]] = (),
) -> xr.Dataset:
    """Scores settings of each cell, `at_once` at most. `point` is a setting's index in its grid.

    `scouts` are cheaper experiments, with budgets. Each search starts from the last one's best.
    """
    experiment.check_unchanged(cells)
    tables, numbers = [], range(*runs)
    for cell in cells:
        stages: list[Errors] = [{}]
        last = min(budget or cell.size, cell.size)
        size = max(ROUND, experiment.runs_at_once(cell) // len(numbers))  # Fills the lanes.
        for stage, allowed in [*(scouts if last < cell.size else ()), (experiment, last)]:
            allowed = min(allowed, cell.size)
            leads = _best_first(stages[-1])[: min(size, allowed // 2)]
            stages.append(errors := Errors())
            while len(errors) < allowed:
                points = _next_points(cell, _best_first(errors), leads, allowed, size, stage.seed)
                points = points[: max(ROUND, at_once)]
                candidates = {str(point): stage.build(cell.point(point)) for point in points}
                data = stage.run(given, candidates, numbers)
                errors |= zip(points, stage.score(data, str(cell.tune_for)), strict=True)
        table = _sweep_table(cell, errors, scouted=stages[1] if scouts else {})
        tables.append(table.rename_axis(index={"case": experiment.dims[1]}))
    return _as_dataset(tables).assign_attrs(study=cells[0].study)


def _best_first(errors: Errors) -> list[int]:
    return sorted(errors, key=lambda point: float(np.mean(errors[point])))


def _next_points(
    cell: Cell, tried: list[int], leads: list[int], budget: int, size: int, seed: int
) -> list[int]:
    """The leads, or else a third of the budget at random; then the best setting's neighbours."""
    if budget == cell.size:
        return list(range(len(tried), budget))
    shuffled, turns = _shuffled(cell.size, seed)
    first = leads or shuffled[: max(1, budget // 3)].tolist()
    if len(tried) < len(first):
        return first[len(tried) :]
    best, count = np.unravel_index(tried[0], cell.shape), min(size, budget - len(tried))
    gaps = [np.square(np.arange(n) - at) for n, at in zip(cell.shape, best, strict=True)]
    distances = reduce(np.add.outer, gaps).ravel()
    distances[tried] = np.iinfo(distances.dtype).max
    near = np.flatnonzero(distances <= np.partition(distances, count - 1)[count - 1])
    return near[np.lexsort((turns[near], distances[near]))][:count].tolist()


@lru_cache(1)
def _shuffled(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The settings in a random order, and each one's turn in it, which breaks ties."""
    shuffled, turns = generator(seed, "search").permutation(size), np.empty(size, int)
    turns[shuffled] = np.arange(size)
    return shuffled, turns


def _sweep_table(cell: Cell, errors: Errors, scouted: Errors) -> pd.DataFrame:
    """The first scout's scores are kept too, since only they span the grid."""
    points = list(errors | scouted)
    table = pd.DataFrame(map(cell.point, points))[list(cell.axes)]
    table = table.map(lambda value: value if isinstance(value, float) else word(value))
    table["point"] = points
    by_run = np.array(list(errors.values()))
    table["score"] = pd.Series(by_run.mean(1))
    with np.errstate(invalid="ignore"):  # Paired, since all settings see the same samples.
        gaps = pd.DataFrame(by_run - by_run[table.score.argmin()])
        table["gap_to_best_se"] = gaps.sem(axis=1, skipna=False)
    if scouted:
        table["scouted"] = table.point.map({point: e.mean() for point, e in scouted.items()})
    table = table.sort_values(["score", "point"])
    table = table.assign(case=cell.case, algorithm=cell.label, rank=range(1, len(table) + 1))
    return table.set_index(["case", "algorithm", "rank"])


def _as_dataset(tables: list[pd.DataFrame]) -> xr.Dataset:
    """A setting that a method lacks is NaN, or among words is empty."""
    data = pd.concat(tables).dropna(subset="point").to_xarray()
    return data.map(lambda each: each.fillna("").astype(str) if each.dtype == object else each)


def gather_sweeps(*sweeps: xr.Dataset, cases: dict[str, list[str]]) -> xr.Dataset:
    """`cases` has the one dimension of the cases, and those that are wanted."""
    ((dim, wanted),) = cases.items()
    tables = [
        sweep.to_dataframe().query(f"{dim} in {wanted}") for sweep in sweeps if sweep.score.size
    ]
    if not tables:
        return xr.Dataset({"score": ((dim, "algorithm", "rank"), np.empty((0, 0, 0)))})
    return _as_dataset(tables)


def ranked(sweep: xr.Dataset, case: str, label: str, rank: int) -> xr.Dataset | None:
    """A cell's setting of that rank, or its last; None if the sweep does not have the cell."""
    place = {sweep.score.dims[0]: case, "algorithm": label}
    if not all(name in sweep[dim].values.tolist() for dim, name in place.items()):
        return None
    tried = int(sweep.score.sel(place).count())
    return sweep.sel(place).sel(rank=min(rank, tried)) if tried else None


def chosen_settings(sweep: xr.Dataset, case: str, label: str, rank: int) -> str:
    """The values that were evaluated, of those settings that were tuned."""
    chosen = ranked(sweep, case, label, rank) or xr.Dataset()
    values = {key: each.item() for key, each in chosen.items() if key not in NOT_SETTINGS}
    return ", ".join(f"{k} {word(v)}" for k, v in values.items() if pd.notna(v) and v != "")
