"""The paper's figures and tables, with ours beside the published values."""

from functools import partial
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from regrow.figures import style
from regrow.figures.render import Makers
from regrow.figures.style import BLUE, GREY, INK, ORANGE, PURPLE
from regrow.figures.tables import mark_best
from regrow.reproductions.paper import diagrams
from regrow.reproductions.paper.published import FROZEN, published

LEAVERS = "basic, without the final queue"
UNGATED = "colour+batch, beside ours with no gate"
COUNTS = {
    "counted_once": ("each sample counted once", BLUE),
    "counted_twice": ("final queue counted twice", ORANGE),
    "counted_twice_without_learning": ("counted twice, with no learning", PURPLE),
}


def _measured(**columns: xr.DataArray) -> dict[str, float]:
    """Each column's mean over networks, and its standard error."""
    cells: dict[str, float] = {}
    for name, values in columns.items():
        cells |= {name: float(values.mean(skipna=False)), f"{name}_se": values.to_series().sem()}
    return cells


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    table.attrs["number_format"] = "{:.2f}"
    return table


def _sizes(scores: xr.Dataset) -> list[tuple[int, xr.Dataset]]:
    return [(size, scores.sel(queue_size=size)) for size in scores.queue_size.values.tolist()]


def table_1(scores: xr.Dataset) -> pd.DataFrame:
    frozen = scores.accuracy.sel(arm="frozen").isel(queue_size=0)
    lines = [("frozen", frozen, FROZEN, frozen.where(False))]
    for size, at in _sizes(scores):
        basic, control = (at.accuracy.sel(arm=arm) for arm in ("basic", "basic control"))
        lines.append((str(size), basic, published("basic", size), control))
    table = _table(
        [
            {"queue_size": name}
            | {str(network): value for network, value in accuracy.to_series().items()}
            | _measured(mean=accuracy, gain=accuracy - frozen, step_0_control=control)
            | {"published": reported}
            for name, accuracy, reported, control in lines
        ]
    )
    return mark_best(table, None, mean="max", published="max")


def table_2(scores: xr.Dataset) -> pd.DataFrame:
    return _table(
        [
            {"queue_size": size}
            | _measured(without_final_queue=basic.accuracy_of_leavers)
            | {"published_without": published(LEAVERS, size)}
            | _measured(all_samples=basic.accuracy)
            | {"published_all": published("basic", size)}
            | _measured(final_queue=basic.accuracy_of_final_queue)
            | _measured(frozen=at.accuracy.sel(arm="frozen"))
            for size, at in _sizes(scores)
            for basic in [at.sel(arm="basic")]
        ]
    )


def against_basic(scores: xr.Dataset, arm: str, beside: str) -> pd.DataFrame:
    """Tables 3 and 4."""
    rows = []
    for size, at in _sizes(scores):
        accuracy = at.accuracy.reindex(arm=[arm, "basic", beside, "frozen"])
        row: dict[str, Any] = {"queue_size": size}
        for name in (arm, "basic"):
            row |= _measured(**{name: accuracy.sel(arm=name)})
            row[f"published_{name}"] = published(name, size)
        rows.append(
            row | _measured(**{name: accuracy.sel(arm=name) for name in (beside, "frozen")})
        )
    table, ours = _table(rows), [arm, "basic", beside, "frozen"]
    table.attrs["best"] = {name: (table[name] == table[ours].max(axis=1)).tolist() for name in ours}
    return table


def accounting(scores: xr.Dataset) -> pd.DataFrame:
    rows = []
    for column in ("basic", LEAVERS, "colour", "colour+batch", UNGATED):
        arm = {LEAVERS: "basic", UNGATED: "batch"}.get(column, column)
        once, twice = (
            ("accuracy_of_leavers", "leavers_counted_twice")
            if column == LEAVERS
            else ("accuracy", "counted_twice")
        )
        for size, at in _sizes(scores):
            found = _measured(
                counted_once=at[once].sel(arm=arm),
                counted_twice=at[twice].sel(arm=arm),
                counted_twice_without_learning=at[twice].reindex(arm=[f"{arm} control"])[0],
                frozen=at.accuracy.sel(arm="frozen"),
            )
            reported = published("colour+batch" if column == UNGATED else column, size)
            rows.append({"column": column, "queue_size": size, "published": reported} | found)
    return _table(rows)


def accounting_figure(scores: xr.Dataset) -> Figure:
    table = accounting(scores)
    figure, axes = style.wrapped(5, "queue size", "right answers (%)", size=(3.5, 1.8), sharey=True)
    for panel, (column, rows) in zip(axes, table.groupby("column", sort=False), strict=True):
        panel.axhline(rows.frozen.iloc[0], color=GREY, linestyle="--", label="our frozen network")
        for name, (label, colour) in COUNTS.items():
            bars = rows.queue_size, rows[name], rows[f"{name}_se"]
            style.curve(panel, rows.queue_size, rows[name], bars, label, colour, marker=".")
        panel.plot(rows.queue_size, rows.published, "D", color=INK, ms=4, label="published")
        panel.set(title=str(column), xscale="log")
        panel.set_xticks(rows.queue_size, [f"{size:,}" for size in rows.queue_size])
        panel.minorticks_off()
    return style.legend(figure, columns=3)


def readings(scores: xr.Dataset, swapped: xr.Dataset) -> pd.DataFrame:
    rows = []
    for experiment, data in {"as published": scores, "swapped sets": swapped}.items():
        for size, at in _sizes(data):
            frozen = at.accuracy.sel(arm="frozen")
            for arm in at.dropna("arm", subset=["accuracy"]).arm.values:
                own = at.sel(arm=arm)
                found = _measured(
                    on_arrival=own.accuracy,
                    gain=own.accuracy - frozen,
                    on_leaving=own.accuracy_on_leaving,
                    class_given=own.accuracy_of_given_class,
                )
                place = {"experiment": experiment, "queue_size": size, "arm": arm}
                rows.append(place | found | {"updates": round(float(own.updates.mean()))})
    return _table(rows)


def trees_figure(trees: xr.Dataset) -> Figure:
    labels = "share used for seeding", "accuracy (%)"
    figure, axes = style.wrapped(trees.sizes["depth"], *labels, 4, size=(2.3, 2.1), sharey=True)
    for panel, depth in zip(axes, trees.depth.values, strict=True):
        for name, colour in {"frozen": GREY, "growing": BLUE}.items():
            accuracy = trees[name].sel(depth=depth).to_pandas()
            bars = accuracy.columns, accuracy.mean(), accuracy.sem()
            style.curve(panel, *bars[:2], bars, f"{name} tree", colour, marker=".")
        panel.set_title(f"depth {depth}")
    return style.legend(figure)


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    scores = data["paper/growing_train"]
    return {
        "figure_1": diagrams.late_label,
        "figure_2": diagrams.growing_phase,
        "figure_3": diagrams.update_rule,
        "figure_4": partial(trees_figure, data["paper/trees"]),
        "table_1": partial(table_1, scores),
        "table_2": partial(table_2, scores),
        "table_3": partial(against_basic, scores, "colour", "random gate"),
        "table_4": partial(against_basic, scores, "colour+batch", "batch"),
        "table_accounting": partial(accounting, scores),
        "figure_accounting": partial(accounting_figure, scores),
        "table_readings": partial(readings, scores, data["paper/growing_test"]),
    }
