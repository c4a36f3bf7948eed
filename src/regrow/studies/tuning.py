"""Sweeps a cell's grid, on streams of samples that evaluation never sees."""

import numpy as np
import pandas as pd
import xarray as xr

from regrow.core.randomness import generator
from regrow.studies.cell import Cell, word
from regrow.studies.study import AnyExperiment

ROUND = 8  # Settings tried between looks at the best so far.
NOT_SETTINGS = {"point", "score", "gap_to_best_se"}  # In a sweep.


def tune(
    *given: xr.Dataset,
    experiment: AnyExperiment,
    cells: list[Cell],
    runs: tuple[int, int],
    budget: int | None = None,
    at_once: int = ROUND,
) -> xr.Dataset:
    """Scores settings of each cell, `at_once` at most. `point` is a setting's index in its grid."""
    experiment.check_unchanged(cells)
    tables = []
    for cell in cells:
        errors: dict[int, np.ndarray] = {}
        allowed = min(budget or cell.size, cell.size)
        while len(errors) < allowed:
            scores = {point: float(np.mean(by_run)) for point, by_run in errors.items()}
            points = _next_points(cell, scores, allowed, experiment.seed)[: max(ROUND, at_once)]
            candidates = {str(point): experiment.build(cell.point(point)) for point in points}
            data = experiment.run(given, candidates, range(*runs))
            errors |= zip(points, experiment.score(data, str(cell.tune_for)), strict=True)
        tables.append(_sweep_table(cell, errors).rename_axis(index={"case": experiment.dims[1]}))
    return _as_dataset(tables).assign_attrs(study=cells[0].study)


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
    table = pd.DataFrame(map(cell.point, errors))[list(cell.axes)]
    table = table.map(lambda value: value if isinstance(value, float) else word(value))
    table["point"] = list(errors)
    by_run = np.array(list(errors.values()))
    table["score"] = by_run.mean(1)
    with np.errstate(invalid="ignore"):  # Paired, since all settings see the same samples.
        gaps = pd.DataFrame(by_run - by_run[table.score.argmin()])
        table["gap_to_best_se"] = gaps.sem(axis=1, skipna=False)
    table = table.sort_values(["score", "point"])
    table = table.assign(case=cell.case, algorithm=cell.label, rank=range(1, len(table) + 1))
    return table.set_index(["case", "algorithm", "rank"])


def _as_dataset(tables: list[pd.DataFrame]) -> xr.Dataset:
    """A setting that a method lacks is NaN, or among words is empty."""
    data = pd.concat(tables).dropna(subset="score").to_xarray()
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
