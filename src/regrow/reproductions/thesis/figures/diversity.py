"""The thesis's chapter 3."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from regrow.figures.style import curve, legend, panels, shades

TUNINGS = {
    "published": "published steps",
    "swept": "tuned for the end",
    "swept_for_mean": "tuned for the mean",
}


def learning_curves(runs: xr.Dataset, curves: xr.Dataset) -> Figure:
    features, similarity = (
        runs[name].isel(algorithm=0).to_series() for name in ("features", "similarity")
    )
    sizes, levels = sorted(set(features)), sorted(set(similarity))
    colours = dict(zip(levels, shades(len(levels)), strict=True))
    tunings = list(curves.algorithm.values)
    figure, axes = panels(
        len(tunings), len(sizes), "sample", "squared error", (2.5, 1.7), sharey=True
    )
    every = max(1, curves.sizes["sample"] // 10)
    for row, tuning in zip(axes, tunings, strict=True):
        for net in features.index:
            panel = row[sizes.index(features[net])]
            shown = curves.sel(net=net, algorithm=tuning).isel(curve=-1)
            bars = shown.isel(sample=slice(every - 1, None, every))
            where = bars["sample"], bars.error, bars.error_se
            key = f"{similarity[net]:g}", colours[similarity[net]]
            curve(panel, shown["sample"], shown.error, where, *key, linewidth=0.6)
            title = (
                f"{features[net]} feature{'s' * int(features[net] > 1)}"
                if tuning == tunings[0]
                else ""
            )
            panel.set(title=title, yscale="log", ylim=(1e-4, 5))
        row[0].set_ylabel(f"{TUNINGS[tuning]}\nsquared error")
    return legend(figure, "initial similarity of the features")


def step_table(runs: xr.Dataset) -> pd.DataFrame:
    first = runs.isel(algorithm=0)
    table = pd.DataFrame({"features": first.features, "similarity": first.similarity})
    for tuning in runs.algorithm.values:
        chosen = runs.sel(algorithm=tuning)
        name = {"swept_for_mean": "for_mean"}.get(tuning, tuning)
        errors = chosen.late_mean_error if tuning == "swept_for_mean" else chosen.late_final_error
        table[f"{name}_scaled_output_step"] = chosen.output_step * chosen.features
        table[f"{name}_feature_step"] = chosen.feature_step
        table[f"{name}_error"] = errors.mean("run", skipna=False).astype(float)
        table[f"{name}_error_se"] = (
            errors.to_pandas().astype(float).sem(axis=1, skipna=False).values
        )
        if chosen.diverged.any():
            table[f"{name}_runs_diverged"] = chosen.diverged.sum("run")
    return table
