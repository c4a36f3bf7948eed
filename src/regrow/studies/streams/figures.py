"""A stream study's table and plots."""

import json
import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from regrow.data.shifts import DAMAGE
from regrow.figures import style
from regrow.figures.looks import Look, looks_for
from regrow.figures.render import Makers
from regrow.figures.tables import mark_best
from regrow.studies.streams.measures import interval
from regrow.studies.streams.summary import upgraded
from regrow.studies.streams.verdict import BASELINES, CONTROL, verdict
from regrow.studies.tuning import chosen_settings

VARIANTS: list[Any] = ["-", "--", ":", "-.", (0, (6, 3)), (0, (1, 3)), (0, (4, 1, 1, 1, 1, 1))]
NOTE = (
    "Scores are of answers on arrival; all but log loss are percentages. Gain is in points of "
    "accuracy over the frozen model. Recall and average precision are the rare class's. In "
    "brackets are 95% intervals, over both stretches of the stream and seeded models."
)


def gains(summary: xr.Dataset, sweep: xr.Dataset | None, rank: int) -> pd.DataFrame:
    """Indexed by arm."""
    tables, arms = [], summary[["strategy", "labels"]].to_pandas()
    control = summary.accuracy.sel(arm=arms.index[arms.strategy == CONTROL][0])
    frozen = control.mean("network").to_series()
    for stream in summary.stream.values:
        found = summary.accuracy.sel(stream=stream).transpose("network", "arm").to_pandas()
        gain = found.sub(control.sel(stream=stream).to_series(), axis=0)
        cost = frozen.get("clean", np.nan) - frozen[stream]
        is_costly = stream in ("sudden", "gradual", *DAMAGE) and cost > 0
        with np.errstate(invalid="ignore"):
            table = arms.assign(accuracy=found.mean(), accuracy_se=found.sem())
            table = table.assign(gain=gain.mean(), gain_se=gain.sem())
        table["share_of_shift_won_back"] = table.gain / cost if is_costly else np.nan
        if sweep and sweep.score.size:
            table["settings"] = [chosen_settings(sweep, stream, arm, rank) for arm in table.index]
        if "scores" in summary:  # Regrow 0.1 kept only accuracy.
            table = _with_measures(table, summary.sel(stream=stream))
        table.insert(0, "stream", stream)
        tables.append(table.dropna(subset="accuracy"))
    table = pd.concat(tables).dropna(axis=1, how="all")
    table.attrs["number_format"] = "{:.2f}"
    if "scores" in summary:
        table.attrs["caption"] = verdict(summary)
        table.attrs["note"] = NOTE
    best = dict.fromkeys(["accuracy", "balanced_accuracy", "recall", "average_precision"], "max")
    return mark_best(table, "stream", log_loss="min", **best)


def _with_measures(table: pd.DataFrame, summary: xr.Dataset) -> pd.DataFrame:
    control = summary.scores.sel(arm=table.index[table.strategy == CONTROL][0], measure="accuracy")
    measures = {name: summary.scores.sel(measure=name) for name in summary.measure.values}
    for name, scores in (measures | {"gain": measures["accuracy"] - control}).items():
        mean, margin = (each.to_series() for each in interval(scores))
        least, most = {"gain": (-100, 100), "log_loss": (0, None)}.get(name, (0, 100))
        table[name] = table.get(name, mean)
        table[f"{name}_low"] = (mean - margin).clip(least, most)
        table[f"{name}_high"] = (mean + margin).clip(least, most)
    came = summary.labels_came.sum("network").to_series()
    is_idle = (table.labels != "none") & (came == 0) & np.isfinite(table.accuracy)
    table.loc[is_idle, table.columns.str.match("gain|share_of")] = np.nan
    return table.assign(remark=is_idle.map({True: "no label came"}))


def what_was_read(summary: xr.Dataset) -> pd.DataFrame:
    lines = json.loads(summary.attrs.get("report", "[]")) or [("", "", "not recorded")]
    return pd.DataFrame(lines, columns=["what", "name", "found"])


def _looks(table: pd.DataFrame, config: dict[str, Any]) -> dict[str, Look]:
    """A strategy's name may go on with its settings, and such variants have other dashes."""
    names = {name: name.partition(" ")[0] for name in table.strategy}
    kinds, looks = looks_for(dict.fromkeys(names.values()), config), dict[str, Look]()
    for name, kind in names.items():
        turn = sum(names[other] == kind for other in looks)
        settings, axes = re.subn(r" \w+=\[.*?\]", "", name.removeprefix(kind))
        label = kinds[kind].label + settings + ", tuned" * bool(axes)
        looks[name] = Look(label, kinds[kind].colour, VARIANTS[turn % len(VARIANTS)])
    return looks


def _drawn(table: pd.DataFrame) -> pd.DataFrame:
    """A baseline is left out when it is far below the model, or it would flatten the rest."""
    return table[table.gain.notna() & ~(table.strategy.isin(list(BASELINES)) & (table.gain < -5))]


def _line(strategy: object, dashes: str) -> dict[str, Any]:
    """The control is wide, so that it shows behind a strategy that changes nothing."""
    return {"lw": 3.5, "zorder": 1} if strategy == CONTROL else {"lw": 1.3, "ls": dashes}


def along_the_stream(summary: xr.Dataset, table: pd.DataFrame, looks: dict[Any, Look]) -> Figure:
    """Strategies with labels are shown at their first delay."""
    size = (4, 2.3) if summary.sizes["stream"] > 1 else (7, 3.2)
    figure, axes = style.wrapped(
        summary.sizes["stream"],
        "sample",
        "accuracy (%)",
        2 + (summary.sizes["stream"] > 4),
        size=size,
        sharex=False,
    )
    table = _drawn(table)
    for panel, stream in zip(axes, summary.stream.values, strict=True):
        own = summary.sel(stream=stream)
        middles = (own.stretch + 0.5) / own.sizes["stretch"] * float(own.samples.mean())
        for row in table[table.stream == stream].drop_duplicates("strategy").itertuples():
            along = own.along.sel(arm=row.Index).transpose("network", ...).to_pandas()
            mean, error, colour = along.mean(), along.sem(), looks[row.strategy].colour
            label = looks[row.strategy].label + f" ({row.labels})" * (row.labels != "none")
            line = _line(row.strategy, looks[row.strategy].dashes)
            panel.plot(middles, mean, color=colour, label=label, **line)
            panel.fill_between(
                middles, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0
            )
        panel.set_title(stream)
    return style.legend(figure, columns=3)


def by_stream(table: pd.DataFrame, looks: dict[Any, Look]) -> Figure:
    """With one delay or none, there is no curve to draw."""
    streams = _drawn(table[table.strategy != CONTROL]).groupby("stream", sort=False)
    size, count = (3, 0.55 + 0.13 * max(streams.size(), default=1)), max(1, streams.ngroups)
    label = "gain over the frozen model (points)" if count <= 4 else "gain (points)"
    figure, axes = style.wrapped(
        count, label, "", 2 + (count > 4), size=size, sharex=False, sharey=True
    )
    for panel, (stream, rows) in zip(axes, streams, strict=False):
        panel.axvline(0, color=style.GREY)
        for row in rows.itertuples():
            name = looks[row.strategy].label + f" ({row.labels})" * (row.labels != "none")
            point: Any = {"xerr": style.finite(row.gain_se), "color": looks[row.strategy].colour}
            panel.errorbar(style.finite(row.gain), [name], fmt="o", ms=4, **point)
        panel.set_title(str(stream))
    axes[0].margins(y=0.15)
    axes[0].invert_yaxis()
    return figure


def against_delay(summary: xr.Dataset, table: pd.DataFrame, looks: dict[Any, Look]) -> Figure:
    if _drawn(table).labels.eq("none").all() or summary.delay.to_series().nunique() < 2:
        return by_stream(table, looks)
    figure, (panel,) = style.wrapped(
        1, "delay of the labels (samples)", "gain over the frozen model (points)", size=(6, 3)
    )
    first = _drawn(table[table.stream == table.stream.iloc[0]])
    first = first.assign(delay=summary.delay.to_series())
    for strategy, rows in first.sort_values("delay").groupby("strategy", sort=False):
        label, colour, dashes = looks[strategy]
        if rows.delay.notna().any():
            bars = rows.delay, rows.gain, rows.gain_se
            style.curve(
                panel, rows.delay, rows.gain, bars, label, colour, marker="o", ms=4, ls=dashes
            )
        else:
            line = _line(strategy, dashes)
            panel.axhline(rows.gain.iloc[0], color=colour, label=f"{label} (no labels)", **line)
    panel.set_xscale("symlog", linthresh=1)
    delays = sorted(set(first.delay.dropna()))
    panel.set_xticks(delays, [f"{delay:,.0f}" for delay in delays])
    panel.set_xlim(0.7 * min(delays, default=0) - 0.1, 1.5 * max(delays, default=1) + 0.1)
    panel.minorticks_off()
    panel.set_title(first.stream.iloc[0])
    return style.legend(figure, columns=3)


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    name, rank = config["studies"][0]["name"], config["studies"][0].get("rank", 1)
    summary = upgraded(data[f"{name}/streams"])
    table = gains(summary, data.get(f"{name}/sweep"), rank)
    looks = _looks(table, config)
    return {
        name: lambda: table,
        f"{name}_data": partial(what_was_read, summary),
        f"{name}_stream": partial(along_the_stream, summary, table, looks),
        f"{name}_delay": partial(against_delay, summary, table, looks),
    }
