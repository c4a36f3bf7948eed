"""From the histories of a stream study to the numbers that it draws."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow import store
from regrow.studies import evaluation
from regrow.studies.streams.experiment import Labels, StreamExperiment
from regrow.studies.streams.measures import MEASURES, STRETCHES, scores


def reduce_histories(data: xr.Dataset) -> xr.Dataset:
    """Percent right on arrival, in all and along the stream. What diverged has minus infinity."""
    data = data.reset_coords(drop=True).transpose("arm", "network", ...)
    correct, stretch = 100 * data.correct.astype(float), data["sample"] * STRETCHES // data.samples
    stretches = pd.RangeIndex(STRETCHES, name="stretch")
    along = xr.concat([correct.where(stretch == n).mean("sample") for n in stretches], stretches)
    accuracy = correct.mean("sample").where(~data.diverged, -np.inf)
    found = [[scores(data.sel(arm=a, network=n)) for n in data.network] for a in data.arm]
    summary = xr.Dataset({"accuracy": accuracy, "along": along, "samples": data.samples})
    summary["scores"] = ("arm", "network", "measure", "left_out"), np.array(found, np.float32)
    return summary.assign(labels_came=(data.label_at >= 0).sum("sample"), measure=MEASURES)


def summarise_streams(
    *, inputs: list[Path], labels: evaluation.Labels, order: dict[str, list[str]]
) -> xr.Dataset:
    """By stream, network and arm. An arm is NaN on the streams that it was not run on."""

    def reduce(data: xr.Dataset) -> xr.Dataset:
        return reduce_histories(data).assign(definition=data.definition.variable)

    summary = evaluation.by_cell(inputs, labels, StreamExperiment.dims, reduce).sel(order)
    summary = summary.rename(algorithm="arm").transpose("stream", "network", "arm", ...)
    summary["samples"] = summary.samples.max("arm").astype(int)
    summary["definition"] = summary.definition.fillna("").astype(str)
    arms = []
    for arm in map(json.loads, summary.definition.values[0]):  # The first stream has them all.
        way = arm["labels"] and Labels(**arm["labels"])
        arms.append((arm["name"], way.describe() if way else "none", way and way.delay))
    attributes = {key: store.attributes(inputs[0])[key] for key in ("processor", "report")}
    return _described(summary, arms).drop_attrs().assign_attrs(attributes)


def _described(summary: xr.Dataset, arms: list[tuple[str, str, Any]]) -> xr.Dataset:
    strategies, labels, delays = map(list, zip(*arms, strict=True))
    columns = {"strategy": strategies, "labels": labels, "delay": np.array(delays, float)}
    return summary.assign({name: ("arm", values) for name, values in columns.items()})


def upgraded(summary: xr.Dataset) -> xr.Dataset:
    """Summaries of regrow 0.1 describe an arm by its name alone: "Replay | delay 100"."""
    if "strategy" in summary:
        return summary
    names = summary.arm.to_series().str.extract(r"(.*) \| ((?:(?:mean )?delay (\d+))?.*)")
    return _described(summary, list(names.itertuples(index=False)))
