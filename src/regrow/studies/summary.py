"""Reduces a study's run-level results to what its figures, tables and verdicts need."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from regrow import store
from regrow.discovery.simulation import MEASURES

EARLY_SUBTASKS = 30
CURVE_STRETCHES = 30  # Each run's curves are kept in this many stretches: 500 samples each.
ERRORS = ["final_error", "mean_error"]
PROPERTIES = ["final_error", "mean_derivative", "calcified", "calcified_nonzero"]


def gather_sweeps(*sweeps: xr.Dataset) -> xr.Dataset:
    if not sweeps:
        return xr.Dataset({"score": (("net", "algorithm", "rank"), np.empty((0, 0, 0)))})
    return pd.concat(sweep.to_dataframe() for sweep in sweeps).dropna(subset="score").to_xarray()


def reduce_runs(data: xr.Dataset, block: int, late_from: int) -> xr.Dataset:
    """For each learner and run: means over blocks of subtasks, and a digest of every value."""
    is_detailed = "error" in data
    measures = data[list(dict.fromkeys(ERRORS + PROPERTIES * is_detailed))].reset_coords(drop=True)
    summary = _stretch_means(measures, "subtask", block).rename(subtask="block")
    if is_detailed:
        for name in PROPERTIES:
            early = measures[name].isel(subtask=slice(EARLY_SUBTASKS))
            summary[f"early_{name}"] = early
        size = -(-data.sizes["sample"] // CURVE_STRETCHES)
        errors = data[["error"]].reset_coords(drop=True)
        summary["error"] = _stretch_means(errors, "sample", size).error.rename(sample="stretch")
    summary = summary.map(_shortened)
    for name in ERRORS:
        late = data[name].values[..., late_from - 1 :].mean(-1, dtype=np.float64)
        summary[f"late_{name}"] = ("learner", "run"), late.astype(np.float32)
    values = np.concatenate([data[name].values for name in MEASURES], axis=-1)
    summary["run_digest"] = ("learner", "run"), np.apply_along_axis(_digest, -1, values)
    return summary.assign(diverged=data.diverged.reset_coords(drop=True))


def _shortened(values: xr.DataArray) -> xr.DataArray:
    """Keeps 12 bits after the leading one, which halves the record; 0, 1 and infinity are exact."""
    bits = values.values.astype(np.float32).view(np.uint32) >> 11 << 11
    return values.copy(data=bits.view(np.float32))


def _digest(values: np.ndarray) -> np.int64:
    return np.frombuffer(hashlib.sha256(values.tobytes()).digest(), np.int64)[0]


def _stretch_means(data: xr.Dataset, dim: str, size: int) -> xr.Dataset:
    """Labelled by each stretch's last place. The last stretch may be short."""
    starts = np.arange(0, data.sizes[dim], size)
    stops = np.minimum(starts + size, data.sizes[dim])

    def mean(variable: xr.DataArray) -> xr.Variable:
        sums = np.add.reduceat(variable.values, starts, axis=-1, dtype=np.float64)
        return xr.Variable(variable.dims, (sums / (stops - starts)).astype(np.float32))

    means = {name: mean(variable) for name, variable in data.data_vars.items()}
    return xr.Dataset(
        means, {name: data[name] for name in data.indexes} | {dim: data[dim].values[stops - 1]}
    )


def _reduce_curves(data: xr.Dataset, block: int) -> xr.Dataset:
    """The curves as drawn, with standard errors where bars can go."""
    values = data[[*PROPERTIES, "error"]].reset_coords(drop=True).astype(np.float64)
    with np.errstate(invalid="ignore"):
        at_bars = values.isel(subtask=slice(block - 1, None, block)).rename(subtask="block")
        errors = at_bars.std("run", ddof=1, skipna=False) / np.sqrt(data.sizes["run"])
    curves = values.mean("run", skipna=False)
    curves = curves.assign({f"{name}_se": each for name, each in errors.data_vars.items()})
    return curves.map(_shortened)


def summarise_runs(
    *,
    inputs: list[Path],
    nets: list[str],
    methods: list[str],
    block: int,
    late_from: int,
    borrowed: tuple[str, ...] = (),
) -> xr.Dataset:
    """`borrowed` names the cells whose runs are in the thesis's files."""
    parts = []
    for data in _joined(inputs, borrowed):
        labels = {
            name: data[name].variable for name in ("net", "algorithm", "definition", "on_edge")
        }
        parts.append(reduce_runs(data, block, late_from).assign(labels))
    summary = _by_net_and_method(parts, nets, methods)
    learners = [json.loads(text) for text in summary.definition.values.flat]
    table = pd.json_normalize(learners).rename(columns={"activation.name": "activation"})
    for name in ("activation", "features", "similarity", "feature_step", "output_step"):
        values = np.array(table[name].tolist()).reshape(len(nets), len(methods))
        summary[name] = ("net", "algorithm"), values
    return summary


def summarise_curves(
    *, inputs: list[Path], nets: list[str], methods: list[str], block: int
) -> xr.Dataset:
    parts = [
        _reduce_curves(data, block).assign(net=data.net.variable, algorithm=data.algorithm.variable)
        for data in _joined(inputs)
    ]
    return _by_net_and_method(parts, nets, methods)


def _joined(inputs: list[Path], borrowed: tuple[str, ...] = ()) -> Iterator[xr.Dataset]:
    """All the runs of a few learners at a time, which keeps memory small."""
    shards = defaultdict(list)
    for path in inputs:
        attributes = store.attributes(path)
        study = json.loads(attributes["settings"])["cells"][0]["study"]
        shards[study, attributes["learners"]].append(path)
    for (study, _), paths in shards.items():
        data = xr.concat(map(store.load, paths), "run").sortby("run")
        if borrowed and study == "thesis":
            names = {
                name: data[name].values.astype(object) + "@thesis"
                for name in ("learner", "algorithm")
            }
            data = data.assign_coords({name: ("learner", values) for name, values in names.items()})
            data = data.drop_dims(["curve", "sample"]).isel(
                learner=data.learner.isin(borrowed).values
            )
        yield data


def _by_net_and_method(parts: list[xr.Dataset], nets: list[str], methods: list[str]) -> xr.Dataset:
    joined = (
        xr.concat(parts, "learner").drop_vars("learner").set_index(learner=["net", "algorithm"])
    )
    ordered = joined.unstack().sel(net=nets, algorithm=methods).transpose("net", "algorithm", ...)
    return ordered.drop_attrs()
