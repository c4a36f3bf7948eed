"""The sweep of backpropagation's two steps."""

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from regrow.figures import style


def _trials(runs: xr.Dataset, sweep: xr.Dataset, net: str) -> pd.DataFrame:
    """Best first; empty if the net's steps were pinned."""
    chosen = runs.sel(net=net, algorithm="bp")
    steps = {
        "scaled_output_step": float(chosen.output_step * chosen.features),
        "feature_step": float(chosen.feature_step),
    }
    if net not in sweep.net:
        return pd.DataFrame(columns=[*steps, "score"], dtype=float)
    table = sweep.sel(net=net, algorithm="bp").to_dataframe().dropna(subset="score")
    return table.reindex(columns=[*steps, "score"]).fillna(steps)  # A step that was not varied.


def step_table(runs: xr.Dataset, sweep: xr.Dataset) -> pd.DataFrame:
    rows = []
    for net in runs.net.values:
        chosen = runs.sel(net=net, algorithm="bp")
        best, second = _trials(runs, sweep, net).reindex([1, 2]).itertuples()
        rows.append(
            {
                "activation": chosen.activation.item().lower(),
                "features": chosen.features.item(),
                "scaled_output_step": float(chosen.output_step * chosen.features),
                "feature_step": chosen.feature_step.item(),
                "error": best.score,
                "runner_up_scaled_output_step": second.scaled_output_step,
                "runner_up_feature_step": second.feature_step,
                "runner_up_error": second.score,
                "on_the_edge_of": chosen.on_edge.item(),
            }
        )
    return pd.DataFrame(rows)


def heat_map(runs: xr.Dataset, sweep: xr.Dataset) -> Figure:
    nets = runs.sel(algorithm="bp")
    columns = len(set(nets.features.values))
    labels = "feature step", "output step × features"
    figure, axes = style.wrapped(nets.sizes["net"], *labels, columns, size=(3.2, 2.1), sharex=False)
    scores = sweep.score.values[np.isfinite(sweep.score.values) & (sweep.score.values > 0)]
    scale = LogNorm(min(scores.min(initial=1), 0.05), 0.5)
    for panel, net in zip(axes, nets.net.values, strict=True):
        panel.set_title(
            style.net_title(*(nets[key].sel(net=net).item() for key in ("activation", "features")))
        )
        trials = _trials(runs, sweep, net)
        if trials.empty:
            panel.text(0.5, 0.5, "steps pinned: no sweep", ha="center", transform=panel.transAxes)
            panel.set(xticks=[], yticks=[])
            continue
        grid = trials.pivot(index="scaled_output_step", columns="feature_step", values="score")
        grid = grid[::-1]
        ticks = {
            "xticklabels": [f"{each:.3g}" for each in grid.columns],
            "yticklabels": [f"{each:.3g}" for each in grid.index],
        }
        shown = panel.get_xlabel(), panel.get_ylabel()
        sns.heatmap(style.finite(grid), ax=panel, norm=scale, cmap="viridis", cbar=False, **ticks)
        panel.set(facecolor="0.8", xlabel=shown[0], ylabel=shown[1])
        panel.grid(False)
        panel.tick_params(labelsize=6.5)
        panel.tick_params("x", rotation=60)
        panel.tick_params("y", rotation=0)
        for trial, marker in zip(trials.itertuples(), "*o", strict=False):
            x = grid.columns.get_loc(trial.feature_step)
            y = grid.index.get_loc(trial.scaled_output_step)
            fill = "white" if marker == "*" else "none"
            panel.plot(x + 0.5, y + 0.5, marker, mec="white", mfc=fill, mew=0.9, ms=7)
    colours = ScalarMappable(scale, "viridis")
    label = "final error (★ chosen, ○ runner-up, grey diverged)"
    figure.colorbar(colours, ax=axes, label=label, shrink=0.5, aspect=35, extend="max")
    return figure
