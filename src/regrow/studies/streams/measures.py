"""What a history scores, and how sure that is."""

import numpy as np
import xarray as xr

STRETCHES = 20  # Points in a curve along the stream, and the blocks of the jackknife.
MEASURES = ["accuracy", "balanced_accuracy", "log_loss", "recall", "average_precision"]
LEAST = 1e-7  # No probability counts as less, so one sure mistake costs 16 and not infinity.


def scores(history: xr.Dataset) -> np.ndarray:
    """(measure, stretch left out), with the whole stream last. All but log loss are percentages."""
    label, rare = history.label.values, int(history.rare_class)
    stretch = np.arange(len(label)) * STRETCHES // int(history.samples)
    names = "correct", "label_probability", "rare_probability"
    columns = [label, *(history[name].values.astype(float) for name in names)]
    kept = (~np.isnan(label) & (stretch != left_out) for left_out in range(STRETCHES + 1))
    return np.transpose([_scored(rare, *(each[own] for each in columns)) for own in kept])


def _scored(
    rare: int, label: np.ndarray, correct: np.ndarray, chance: np.ndarray, alarm: np.ndarray
) -> list[float]:
    from sklearn.metrics import average_precision_score

    if not label.size:
        return [np.nan] * len(MEASURES)
    counts, hits = np.bincount(label.astype(int)), np.bincount(label.astype(int), correct)
    balanced = np.mean(hits[counts > 0] / counts[counts > 0])
    found = [100 * correct.mean(), 100 * balanced, -np.log(chance.clip(LEAST)).mean()]
    if not (is_rare := label == rare).any():
        return [*found, np.nan, np.nan]
    return [*found, 100 * correct[is_rare].mean(), 100 * average_precision_score(is_rare, alarm)]


def interval(found: xr.DataArray, level: float = 0.95) -> tuple[xr.DataArray, xr.DataArray]:
    """The mean over networks of `scores`, and half the width of its interval.

    Networks share their samples, so the stream's own noise does not average out over them. It is
    found by leaving out a stretch at a time, since neighbouring samples are not independent.
    """
    from scipy.stats import t

    whole, parts = found.isel(left_out=-1, drop=True), found.isel(left_out=slice(-1))
    of_stream = ((STRETCHES - 1) * parts.var("left_out")).mean("network")
    of_networks = whole.var("network", ddof=1) / found.sizes["network"]
    variance = of_stream + of_networks
    spread = of_stream**2 / (STRETCHES - 1) + of_networks**2 / (found.sizes["network"] - 1)
    freedom = (variance**2 / spread).fillna(1)  # By Welch and Satterthwaite.
    quantile = freedom.copy(data=t.ppf((1 + level) / 2, freedom))
    return whole.mean("network"), quantile * variance**0.5
