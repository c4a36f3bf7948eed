"""A study's ranked table, learning curves and sensitivity plot."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from scipy import stats

from regrow.figures import style
from regrow.figures.render import Makers
from regrow.studies.tasks.study import Method
from regrow.studies.tuning import NOT_SETTINGS, chosen_settings


def ranking(runs: xr.Dataset, sweep: xr.Dataset, study: dict[str, Any]) -> pd.DataFrame:
    """`gap` is to the net's best method, paired by run."""
    methods = {
        each.label: each
        for each in map(Method.model_validate, study["methods"] + study.get("rivals", []))
    }
    rows, labels, measure = [], [], study["measure"]
    for net in runs.net.values:
        of_net = runs.sel(net=net)
        errors = of_net[f"late_{measure}"].to_pandas().astype(float)
        order = errors.mean(axis=1, skipna=False).sort_values(kind="stable").index
        for rank, label in enumerate(order, 1):
            own, late = of_net.sel(algorithm=label), errors.loc[label]
            with np.errstate(invalid="ignore"):
                reach = stats.t.ppf(0.975, len(late) - 1) * late.sem()
                gap = late - errors.loc[order[0]]
            method, settings = methods[label], chosen_settings(sweep, net, label, study["rank"])
            tuning = method.steps_from if label != method.name else "tuned" if settings else "given"
            labels.append(label)
            rows.append(
                {
                    "net": net,
                    "activation": own.activation.item().lower(),
                    "features": own.features.item(),
                    "rank": rank,
                    "method": method.name,
                    "tuning": tuning,
                    "late_error": late.mean(),
                    "low": late.mean() - reach,
                    "high": late.mean() + reach,
                    "gap": gap.mean(skipna=False),
                    "gap_se": gap.sem(skipna=False),
                    "mean_error": float(own.late_mean_error.mean(skipna=False)),
                    "runs_diverged": int(own.diverged.sum()),
                    "settings": settings,
                    "on_the_edge_of": own.on_edge.item(),
                }
            )
    return pd.DataFrame(rows, labels)


def _net_panels(runs: xr.Dataset, x: str, y: str, **options: Any) -> tuple[Figure, dict[str, Axes]]:
    figure, axes = style.wrapped(runs.sizes["net"], x, y, **options)
    for panel, net in zip(axes, runs.net.values, strict=True):
        panel.set_title(net)
    return figure, dict(zip(runs.net.values, axes, strict=True))


def _log(axis: Any, values: Any) -> None:
    """A log scale, where the values span enough for one."""
    values = style.finite(values)
    if (values > 0).any() and np.nanmax(values) > 5 * values[values > 0].min():
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        if np.nanmax(values) < 100 * values[values > 0].min():
            axis.set_major_locator(LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def ranking_figure(runs: xr.Dataset, table: pd.DataFrame, measure: str) -> Figure:
    looks = style.colours_for(runs.algorithm.values)
    size = 4.2, 0.7 + 0.14 * len(looks)
    label = f"late {measure.replace('_', ' ')}"
    figure, axes = _net_panels(runs, label, "", size=size, sharex=False)
    for net, panel in axes.items():
        rows = table[table.net == net]
        names = list(rows.index)
        for place, (name, row) in enumerate(zip(names, rows.itertuples(), strict=True)):
            if np.isfinite(row.late_error):
                panel.plot([row.low, row.high], [place, place], color=style.INK)
                panel.plot(row.late_error, place, "o", color=looks[name]["colour"], ms=4.5)
            else:
                names[place] += " (diverged)"
        panel.set_yticks(range(len(names)), names, size=7)
        panel.set_ylim(len(names) - 0.4, -0.6)
        _log(panel.xaxis, rows.late_error)
    return figure


def learning_curves(runs: xr.Dataset, measure: str) -> Figure:
    looks = style.colours_for(runs.algorithm.values)
    figure, axes = _net_panels(runs, "subtask", measure.replace("_", " "), size=(4.2, 2.4))
    for net, panel in axes.items():
        for label, look in looks.items():
            errors = runs[measure].sel(net=net, algorithm=label).to_pandas().astype(float)
            with np.errstate(invalid="ignore"):
                bars = errors.columns, errors.mean(skipna=False), errors.sem(skipna=False)
            style.curve(panel, *bars[:2], bars, label, **look)
        _log(panel.yaxis, runs[measure].sel(net=net).mean("run"))
    return style.legend(figure, columns=4)


def sensitivity(runs: xr.Dataset, sweep: xr.Dataset) -> Figure:
    keys = sorted({str(key) for key in sweep if sweep[key].dtype.kind == "f"} - NOT_SETTINGS)
    if not keys:
        figure = Figure((5, 1))
        figure.text(0.5, 0.5, "No numeric setting was tuned in this study.", ha="center")
        return figure
    looks, nets = style.colours_for(runs.algorithm.values), list(sweep.net.values)
    figure, axes = style.panels(
        len(nets), len(keys), "", "", (1.9, 1.5), sharex="col", sharey="row"
    )
    trials = sweep.to_dataframe().dropna(subset="score").reset_index()
    for row, net in zip(axes, nets, strict=True):
        own = trials[trials.net == net]
        row[0].set_ylabel(f"{net}\nbest score")
        for panel, key in zip(row, keys, strict=True):
            for label, look in looks.items():
                best = own[own.algorithm == label].groupby(key).score.min()
                line = {"color": look["colour"], "ls": look["linestyle"], "marker": ".", "ms": 3}
                if len(best):
                    panel.plot(best.index, style.finite(best), label=label, **line)
        ceiling = 5 * np.nanmedian(style.finite(own.score)) if np.isfinite(own.score).any() else 1
        _log(row[0].yaxis, own.score.clip(upper=ceiling))
        row[0].set_ylim(
            0.8 * min(own.score.min(), ceiling) or None, min(ceiling, 1.2 * own.score.max())
        )
    for panel, key in zip(axes[-1], keys, strict=True):
        panel.set_xlabel(key)
        positive = trials[key][trials[key] > 0]
        if (trials[key] == 0).any() and len(positive):
            panel.set_xscale("symlog", linthresh=positive.min())
        else:
            _log(panel.xaxis, trials[key])
    return style.legend(figure, columns=max(3, len(keys)))


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    name, measure = config["studies"][0]["name"], config["studies"][0]["measure"]
    runs, sweep = data[f"{name}/runs"], data[f"{name}/sweep"]
    table = ranking(runs, sweep, config["studies"][0])
    return {
        name: lambda: table,
        f"{name}_ranking": partial(ranking_figure, runs, table, measure),
        f"{name}_curves": partial(learning_curves, runs, measure),
        f"{name}_sensitivity": partial(sensitivity, runs, sweep),
    }
