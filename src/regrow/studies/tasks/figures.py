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

from regrow.discovery.diagnostics import DIAGNOSTICS
from regrow.figures import style
from regrow.figures.looks import Look, looks_for
from regrow.figures.render import Makers
from regrow.figures.tables import mark_best
from regrow.studies.tasks.experiment import error_of
from regrow.studies.tasks.study import Method
from regrow.studies.tuning import NOT_SETTINGS, chosen_settings

Looks = dict[Any, Look]


def ranking(runs: xr.Dataset, sweep: xr.Dataset, study: dict[str, Any]) -> pd.DataFrame:
    """`gap` is to the net's best method, paired by run."""
    methods = {
        each.label: each
        for each in map(Method.model_validate, study["methods"] + study.get("rivals", []))
    }
    rows, labels, measure = [], [], error_of(study["measure"])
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
                    **({"activation": own.activation.item().lower()} if "features" in own else {}),
                    **({"features": own.features.item()} if "features" in own else {}),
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
    table = pd.DataFrame(rows, labels)
    if study["measure"] != "accuracy":
        ranks = table.mean_error.fillna(np.inf).groupby(table.net.to_numpy()).rank(method="min")
        table["mean_rank"] = ranks.to_numpy(int)
        return mark_best(table, "net", late_error="min", mean_error="min")
    table[["late_error", "low", "high"]] = _percent(table[["late_error", "high", "low"]].to_numpy())
    table[["gap", "gap_se"]] *= 100
    names = {"late_error": "accuracy", "low": "accuracy_low", "high": "accuracy_high"}
    table = table.rename(columns=names).drop(columns="mean_error")
    table.attrs["number_format"] = "{:.2f}"
    return mark_best(table, "net", accuracy="max")


def _percent(errors: Any) -> Any:
    """Accuracy, from the share that is wrong. An interval ends where accuracy must."""
    return np.where(np.isfinite(errors), 100 * np.clip(1 - errors, 0, 1), -errors)


def _shown(errors: Any, measure: str) -> Any:
    return 100 * (1 - errors) if measure == "accuracy" else errors


def _label(measure: str) -> str:
    return "accuracy (%)" if measure == "accuracy" else measure.replace("_", " ")


def _net_panels(runs: xr.Dataset, x: str, y: str, **options: Any) -> tuple[Figure, dict[str, Axes]]:
    count = runs.sizes["net"]
    figure, axes = style.wrapped(count, x, y, 2 if count <= 8 else 4, **options)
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


def ranking_figure(runs: xr.Dataset, table: pd.DataFrame, measure: str, looks: Looks) -> Figure:
    size = 4.2, 0.6 + 0.13 * len(looks)
    label = f"late {_label(measure)}"
    figure, axes = _net_panels(runs, label, "", size=size, sharex=False)
    columns = ["late_error", "low", "high"]
    if measure == "accuracy":
        columns = ["accuracy", "accuracy_low", "accuracy_high"]
    for net, panel in axes.items():
        rows = table[table.net == net]
        names = [looks[name].label for name in rows.index]
        for place, (name, mean, low, high) in enumerate(rows[columns].itertuples()):
            if np.isfinite(mean):
                panel.plot([low, high], [place, place], color=style.INK)
                panel.plot(mean, place, "o", color=looks[name].colour, ms=4.5)
            else:
                names[place] += " (diverged)"
        panel.set_yticks(range(len(names)), names, size=7)
        panel.set_ylim(len(names) - 0.4, -0.6)
        if measure != "accuracy":
            _log(panel.xaxis, rows.late_error)
        if panel.get_xscale() == "linear":
            panel.locator_params(axis="x", nbins=4)
    return figure


def learning_curves(runs: xr.Dataset, measure: str, looks: Looks) -> Figure:
    figure, axes = _net_panels(runs, "subtask", _label(measure), size=(4.2, 2.4))
    for net, panel in axes.items():
        for label, look in looks.items():
            own = runs[error_of(measure)].sel(net=net, algorithm=label)
            errors = _shown(own.to_pandas().astype(float), measure)
            with np.errstate(invalid="ignore"):
                bars = errors.columns, errors.mean(skipna=False), errors.sem(skipna=False)
            every = max(1, len(errors.columns) // 8) if measure == "accuracy" else 1  # It is noisy.
            shown: Any = [np.asarray(each)[every - 1 :: every] for each in bars]
            style.curve(panel, *bars[:2], shown, look.label, look.colour, ls=look.dashes)
        if measure != "accuracy":
            _log(panel.yaxis, runs[measure].sel(net=net).mean("run"))
    return style.legend(figure, columns=4)


def sensitivity(runs: xr.Dataset, sweep: xr.Dataset, measure: str, looks: Looks) -> Figure:
    """A panel for each setting. Errors are relative to a method's best, so nets can be pooled."""
    keys = sorted({str(key) for key in sweep if sweep[key].dtype.kind == "f"} - NOT_SETTINGS)
    if not keys:
        return against_the_step(runs, measure, looks)
    figure, axes = style.wrapped(
        len(keys), "", "error / the least", 3, size=(2.6, 1.7), sharex=False, sharey=True
    )
    widest = sweep.get("scouted", sweep.score)
    widest = widest.where(widest.count("rank") > 0, sweep.score)
    trials = sweep.assign(score=widest).to_dataframe().dropna(subset="score").reset_index()
    trials["excess"] = trials.score / trials.groupby(["net", "algorithm"]).score.transform("min")
    highest = 1.1
    for panel, key in zip(axes, keys, strict=True):
        for label, own in trials.dropna(subset=key).groupby("algorithm"):
            best = own.groupby([key, "net"]).excess.min().groupby(key).median()
            look, shown = looks[label], style.finite(best)
            line: Any = {"color": look.colour, "ls": look.dashes, "marker": ".", "ms": 3}
            panel.plot(best.index, shown, label=look.label, **line)
            highest = np.nanmax([highest, *shown])
        panel.set_xlabel(key.replace("_", " ").replace(".", ": "))
        positive = trials[key][trials[key] > 0]
        if (trials[key] == 0).any() and len(positive):
            panel.set_xscale("symlog", linthresh=positive.min())
        else:
            _log(panel.xaxis, trials[key])
    top = min(30, 1.1 * highest)
    _log(axes[0].yaxis, np.array([1, top]))
    axes[0].set_ylim(1 - 0.1 * (1 - 1 / top), top)
    return style.legend(figure, columns=4)


def against_the_step(runs: xr.Dataset, measure: str, looks: Looks) -> Figure:
    """With nothing tuned, the settings that were given are all there is to compare."""
    label = f"late {_label(measure)}"
    step = "feature_step" if "feature_step" in runs else "step"
    figure, axes = _net_panels(runs, _label(step), label, size=(3.2, 1.5), sharex=False)
    for net, panel in axes.items():
        for name, look in looks.items():
            own = runs.sel(net=net, algorithm=name)
            errors = _shown(own[f"late_{error_of(measure)}"].to_series().astype(float), measure)
            with np.errstate(invalid="ignore"):
                bars = [float(own[step])], [errors.mean()], [errors.sem()]
            style.curve(panel, *bars[:2], bars, look.label, look.colour, marker="o", ls="", ms=4)
        _log(panel.xaxis, runs[step].sel(net=net))
    return style.legend(figure, columns=4)


def diagnostics_figure(runs: xr.Dataset, looks: Looks) -> Figure:
    """A row for each layer of each net, and a column for each sign."""
    means = runs[list(DIAGNOSTICS)].mean("run", skipna=False)
    exists = means.weight_size.notnull().any(["algorithm", "block"]).to_series()
    places = list(exists.index[exists])
    figure, axes = style.panels(len(places), len(DIAGNOSTICS), "subtask", "", size=(1.4, 1.15))
    for row, (net, layer) in zip(axes, places, strict=True):
        own = means.sel(net=net, layer=layer)
        name = net.replace("-", "\n", 2 * (len(net) > 16)) + "\n" if runs.sizes["net"] > 1 else ""
        row[0].set_ylabel(f"{name}layer {layer}", size=7.5)
        for panel, sign in zip(row, DIAGNOSTICS, strict=True):
            for label, look in looks.items():
                values = style.finite(own[sign].sel(algorithm=label))
                panel.plot(
                    own.block, values, label=look.label, color=look.colour, ls=look.dashes, lw=0.8
                )
            panel.tick_params(labelsize=6.5)
            if own[sign].isnull().all():  # The outputs have weights, and no features.
                panel.set_yticks([])
                panel.text(
                    0.5,
                    0.5,
                    "no features",
                    ha="center",
                    size=7,
                    color=style.GREY,
                    transform=panel.transAxes,
                )
            elif sign.endswith("size"):
                _log(panel.yaxis, own[sign])
            elif not own[sign].max():  # Or the axis would go below 0.
                panel.set_ylim(-0.05, 1)
    for panel, title in zip(axes[0], DIAGNOSTICS, strict=True):
        panel.set_title("share dead" if title == "dead" else _label(title))
    return style.legend(figure, columns=4)


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    name, measure = config["studies"][0]["name"], config["studies"][0]["measure"]
    runs, sweep = data[f"{name}/runs"], data[f"{name}/sweep"]
    table = ranking(runs, sweep, config["studies"][0])
    looks = looks_for(runs.algorithm.values, config)
    return {
        name: lambda: table,
        f"{name}_ranking": partial(ranking_figure, runs, table, measure, looks),
        f"{name}_curves": partial(learning_curves, runs, measure, looks),
        f"{name}_diagnostics": partial(diagnostics_figure, runs, looks),
        f"{name}_sensitivity": partial(sensitivity, runs, sweep, measure, looks),
    }
