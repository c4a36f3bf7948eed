"""From histories to the numbers in the paper's tables. Accuracies are in percent."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from regrow import store

CONFIDENT = 0.8  # The top probability above which a sample counts as confident.


def score(history: xr.Dataset) -> dict[str, float]:
    """`accuracy` counts each sample once. The two `..._twice` scores are diagnostics only."""
    table = pd.DataFrame({name: each.values for name, each in history.items() if each.ndim})
    reason = table.reason.to_numpy().astype(str)
    stayed, learned = reason == "stayed", reason == "learned"
    right = table.prediction == table.label
    right_later = table.prediction_on_leaving == table.label
    given = table.trained_as.where(learned, table.prediction_on_leaving)
    wait = (table.left_at.where(~stayed, len(table)) - table.index).clip(lower=0)
    left = (~stayed).sum() or np.nan
    return {
        "accuracy": 100 * right.mean(),
        "accuracy_on_leaving": 100 * right_later.mean(),
        "accuracy_of_given_class": 100 * (given == table.label).mean(),
        "accuracy_of_leavers": 100 * right[~stayed].mean(),
        "accuracy_of_final_queue": 100 * right[stayed].mean(),
        # Every sample's right answers, and then the final queue's again.
        "counted_twice": 100 * (right.sum() + right_later[stayed].sum()) / len(table),
        "leavers_counted_twice": 100 * right.sum() / left,
        "confidence_of_leavers": table.confidence[~stayed].mean(),
        "confidence_of_final_queue": table.confidence[stayed].mean(),
        "confidence_wait_correlation": wait.corr(table.confidence, "spearman")
        if wait.std()
        else np.nan,
        "confident_wait": wait[table.confidence > CONFIDENT].mean(),
        "updates": table.left_at[learned].nunique(),
        "gated": (reason == "gated").sum(),
    }


def score_arms(data: xr.Dataset) -> pd.DataFrame:
    """Of one network at one queue size."""
    rows, place = [], {"queue_size": int(data.queue_size), "network": int(data.network)}
    for arm in data.arm.values:
        history = data.sel(arm=arm)
        distances = {name: float(history[name]) for name in ("weight_change", "disagreement")}
        rows.append({"arm": arm, **place, **score(history), **distances})
    return pd.DataFrame(rows).set_index(["arm", *place]).astype(float)


def summarise_growing(*, inputs: list[Path]) -> xr.Dataset:
    """By arm, queue size and network. An arm is NaN at the sizes where it was not run."""
    tables, digests = [], []
    for data in map(store.load, inputs):
        place = {"queue_size": int(data.queue_size), "network": int(data.network)}
        digests.append(place | {"history_digest": int(data.digest[:12], 16)})
        tables.append(score_arms(data))
    scores = pd.concat(tables).to_xarray()
    summary = scores.merge(pd.DataFrame(digests).set_index(list(place)).to_xarray())
    return summary.assign_attrs(processor=data.processor, stream_length=data.sizes["sample"])


def stack(*parts: xr.Dataset, dim: str) -> xr.Dataset:
    return xr.concat(parts, dim).drop_attrs()
