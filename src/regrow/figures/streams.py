"""A stream study's table and plots."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from regrow.figures import style
from regrow.figures.render import Makers, read, render

CONTROL = "Frozen | none"  # No strategy augments its predictions or replays seeding data.


def gains(summary: xr.Dataset) -> pd.DataFrame:
    rows = []
    frozen = summary.accuracy.sel(arm=CONTROL).mean("network").to_series()
    for stream in summary.stream.values:
        accuracy = (
            summary.accuracy.sel(stream=stream)
            .transpose("network", "arm")
            .to_pandas()
            .dropna(axis=1)
        )
        cost = (
            frozen.get("clean", np.nan) - frozen[stream]
            if stream in ("sudden", "gradual")
            else np.nan
        )
        for arm, found in accuracy.items():
            strategy, labels = str(arm).split(" | ")
            gain = found - accuracy[CONTROL]
            rows.append(
                {"stream": stream, "strategy": strategy, "labels": labels}
                | {"accuracy": found.mean(), "accuracy_se": found.sem()}
                | {"gain": gain.mean(), "gain_se": gain.sem()}
                | {"share_of_shift_won_back": gain.mean() / cost if cost > 0 else np.nan}
            )
    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    table.attrs["number_format"] = "{:.2f}"
    return table


def _colours(table: pd.DataFrame) -> dict[str, Any]:
    others = [name for name in dict.fromkeys(table.strategy) if name != "Frozen"]
    palette = [colour for colour in style.COLOURS if colour not in (style.GREY, style.YELLOW)]
    return {"Frozen": style.GREY} | {
        name: palette[n % len(palette)] for n, name in enumerate(others)
    }


def _line(strategy: object, dashes: str) -> dict[str, Any]:
    """The control is wide, so that it shows behind a strategy that changes nothing."""
    return {"lw": 3.5, "zorder": 1} if strategy == "Frozen" else {"lw": 1.3, "ls": dashes}


def along_the_stream(summary: xr.Dataset, table: pd.DataFrame) -> Figure:
    """Strategies with labels are dashed, and shown at their first delay."""
    size = (4, 2.7) if summary.sizes["stream"] > 1 else (7, 3.2)
    figure, axes = style.wrapped(
        summary.sizes["stream"], "sample", "accuracy (%)", size=size, sharex=False
    )
    colours = _colours(table)
    for panel, stream in zip(axes, summary.stream.values, strict=True):
        own = summary.sel(stream=stream)
        middles = (own.stretch + 0.5) / own.sizes["stretch"] * float(own.samples.mean())
        for row in table[table.stream == stream].drop_duplicates("strategy").itertuples():
            along = (
                own.along.sel(arm=f"{row.strategy} | {row.labels}")
                .transpose("network", ...)
                .to_pandas()
            )
            mean, error, colour = along.mean(), along.sem(), colours[row.strategy]
            label = row.strategy if row.labels == "none" else f"{row.strategy} ({row.labels})"
            line = _line(row.strategy, "-" if row.labels == "none" else "--")
            panel.plot(middles, mean, color=colour, label=label, **line)
            panel.fill_between(
                middles, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0
            )
        panel.set_title(stream)
    return style.legend(figure, columns=3)


def against_delay(table: pd.DataFrame) -> Figure:
    figure, (panel,) = style.wrapped(
        1, "delay of the labels (samples)", "gain over the frozen model (points)", size=(6, 3)
    )
    first, colours = table[table.stream == table.stream[0]], _colours(table)
    first = first.assign(delay=first.labels.str.extract(r"delay (\d+)")[0].astype(float))
    for strategy, rows in first.sort_values("delay").groupby("strategy", sort=False):
        colour = colours[str(strategy)]
        if rows.delay.notna().any():
            bars = rows.delay, rows.gain, rows.gain_se
            style.curve(panel, rows.delay, rows.gain, bars, str(strategy), colour, marker="o", ms=4)
        else:
            line = _line(strategy, ":")
            panel.axhline(rows.gain.iloc[0], color=colour, label=f"{strategy} (no labels)", **line)
    panel.set_xscale("symlog", linthresh=1)
    delays = sorted(set(first.delay.dropna()))
    panel.set_xticks(delays, [f"{delay:,.0f}" for delay in delays])
    panel.set_xlim(0.7 * min(delays, default=0) - 0.1, 1.5 * max(delays, default=1) + 0.1)
    panel.minorticks_off()
    panel.set_title(first.stream.iloc[0])
    return style.legend(figure, columns=3)


def draw(
    *, inputs: list[Path], outputs: list[Path], config: dict[str, Any], watermark: str | None
) -> None:
    name = config["studies"][0]["name"]
    summary = read(inputs)[f"{name}/streams"]
    table = gains(summary)
    makers: Makers = {
        name: lambda: table,
        f"{name}_stream": partial(along_the_stream, summary, table),
        f"{name}_delay": partial(against_delay, table),
    }
    render("streams", makers, outputs, watermark, study=name)
