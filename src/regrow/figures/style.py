"""One look for every picture, and files whose bytes depend on nothing but their content."""

from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = sns.color_palette("colorblind")
BLUE, ORANGE, GREEN, RED, PURPLE, _, _, GREY, _, _ = COLOURS
INK = "0.15"
PANEL, PAGE = (3.2, 2), (7, 9.2)  # Inches. No picture is larger than a page's text.
ACTIVATION_NAMES = {"Logistic": "logistic", "Tanh": "tanh", "Identity": "identity"}
NO_DATES: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def theme() -> Any:
    """A context, so that a notebook that draws one of our figures keeps its own style."""
    own = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.grid": True,
        "grid.color": "0.93",
        "font.family": "DejaVu Sans",  # It comes with matplotlib, so every machine has it.
        **dict.fromkeys(["axes.titlesize", "axes.labelsize", "legend.title_fontsize"], 8.5),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 7.5),
        "legend.frameon": False,
        "lines.linewidth": 1.1,
        "savefig.dpi": 200,
        "savefig.pad_inches": 0.02,
        "svg.hashsalt": "regrow",
        "pdf.fonttype": 42,
    }
    return mpl.rc_context(sns.axes_style("ticks") | sns.plotting_context("paper") | own)


def panels(
    rows: int,
    columns: int,
    x: str,
    y: str,
    size: tuple[float, float] = PANEL,
    sharex: Any = True,
    sharey: Any = False,
) -> tuple[Figure, np.ndarray]:
    width, height = max(5.5, size[0] * columns + 0.5), size[1] * rows + 0.7
    fits = rows <= 8  # More rows than that need more than a page.
    figure = Figure(
        (min(width, PAGE[0]), min(height, PAGE[1]) if fits else height), layout="constrained"
    )
    axes = figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey)
    for bottom in axes[-1]:
        bottom.set_xlabel(x)
    for left in axes[:, 0]:
        left.set_ylabel(y)
    return figure, axes


def wrapped(
    count: int, x: str, y: str, columns: int = 2, **options: Any
) -> tuple[Figure, list[Axes]]:
    """`count` panels, in rows of `columns`."""
    columns = min(columns, count)
    figure, axes = panels(-(-count // columns), columns, x, y, **options)
    for spare in axes.flat[count:]:
        spare.set_visible(False)
    for lowest in axes.flat[count - columns : count]:
        lowest.set_xlabel(x)
        lowest.tick_params(labelbottom=True)
    return figure, list(axes.flat[:count])


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """One unit is an inch."""
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.axis("off")
    return figure, axes


def curve(
    axes: Axes, x: Any, mean: Any, bars: tuple[Any, Any, Any], label: str, colour: Any, **line: Any
) -> None:
    """A line, with standard errors at `bars` (x, mean, error). Divergence is said, not hidden."""
    axes.plot(x, finite(mean), label=label, color=colour, **line)
    at, centre, error = map(finite, bars)
    dark = tuple(0.6 * np.array(mpl.colors.to_rgb(colour)))
    axes.errorbar(at, centre, error, fmt="none", ecolor=dark, elinewidth=0.7, zorder=3)
    if np.isinf(mean).any():
        height = 0.04 + 0.08 * len(axes.texts)
        note = f"{label}: a run diverged"
        axes.text(0.03, height, note, color=colour, size=7, transform=axes.transAxes)


def finite(values: Any) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def legend(figure: Figure, title: str | None = None, columns: int = 6) -> Figure:
    """One legend, above all the panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        place = {"loc": "outside upper center", "ncols": min(columns, len(entries))}
        shown = figure.legend(entries.values(), entries, title=title, **place)  # type: ignore[call-overload]
        for line in shown.get_lines():
            line.set_linewidth(2)
    return figure


def shades(count: int) -> list[Any]:
    """For what has an order. They are no method's colours."""
    return list(mpl.colormaps["viridis"](np.linspace(0.8, 0, count))[:, :3])


def net_title(activation: str, features: int) -> str:
    return f"{ACTIVATION_NAMES.get(activation, activation)}, {features} features"


def mark(figure: Figure, watermark: str) -> None:
    place = {"ha": "right", "va": "top", "parse_math": False}
    figure.text(1, 0, watermark, color=RED, weight="bold", **place)  # type: ignore[arg-type]
