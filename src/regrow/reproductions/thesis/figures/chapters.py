"""The thesis's figures and tables. Chapters 5 and 6 are here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from regrow.figures import style
from regrow.figures.looks import Look, looks_for
from regrow.figures.render import Makers
from regrow.figures.style import legend
from regrow.reproductions.thesis.figures import diagrams, diversity, sweep

WITH_GRADIENTS = ["bp", "bp+prr", "bp+rgt"]
MEASURES = {
    "final_error": "final error",
    "mean_derivative": "mean derivative",
    "calcified": "calcified share",
    "calcified_nonzero": "calcified share,\nwithout the zero input",
}


@dataclass
class Chapters:
    runs: xr.Dataset
    curves: xr.Dataset
    looks: dict[str, Look]

    def __post_init__(self) -> None:
        about = self.runs[["activation", "features", "feature_step"]]
        self.nets = about.sel(algorithm="bp", drop=True).to_pandas()
        self.activations = list(dict.fromkeys(self.nets.activation))
        self.sizes = sorted(set(self.nets.features))

    def title(self, net: str) -> str:
        return style.net_title(self.nets.activation[net], self.nets.features[net])

    def within_subtasks(self, size: int, lines: list[tuple[str, int, str, Any]]) -> Figure:
        """Each line is an algorithm, a subtask, a label and a colour."""
        nets = self.nets.index[self.nets.features == size]
        labels = "sample within the subtask", "squared error"
        figure, axes = style.wrapped(len(nets), *labels, sharey=True)
        every = max(1, self.curves.sizes["sample"] // 30)
        for panel, net in zip(axes, nets, strict=True):
            for algorithm, subtask, label, colour in lines:
                shown = self.curves.sel(net=net, algorithm=algorithm, curve=subtask)
                bars = shown.isel(sample=slice(every - 1, None, every))
                where = bars["sample"], bars.error, bars.error_se
                style.curve(panel, shown["sample"], shown.error, where, label, colour)
            panel.set(title=self.title(net), ylim=(0, 0.6))
            panel.locator_params("x", nbins=4)
        return legend(figure)

    def backpropagation_within(self, size: int) -> Figure:
        kept = self.curves.curve.values.tolist()
        shown = [each for each in kept if each != 100 or len(kept) < 5]  # As in the thesis.
        colours = dict(zip(shown, style.shades(len(shown)), strict=True))
        lines = [("bp", each, f"subtask {each:,}", colours[each]) for each in shown]
        return self.within_subtasks(size, lines)

    def algorithms_within(self, size: int) -> Figure:
        last = int(self.curves.curve[-1])
        lines = [(each, last, *self.looks[each][:2]) for each in WITH_GRADIENTS]
        figure = self.within_subtasks(size, lines)
        figure.legends[0].set_title(f"subtask {last:,}")
        return figure

    def line(
        self,
        panel: Axes,
        cell: tuple[Any, str],
        measure: str,
        *key: Any,
        scale: float = 1,
        **look: Any,
    ) -> None:
        """A cell is a net and an algorithm. The key is a label and a colour."""
        data = self.curves.sel(net=cell[0], algorithm=cell[1])
        mean = data[measure] * scale
        bars = data.block, mean.sel(subtask=data.block), data[f"{measure}_se"] * scale
        if measure.startswith("calcified"):
            mean = mean[:: max(1, mean.size // 80)]
        look.setdefault("linewidth", 0.4 if measure == "final_error" and mean.size > 500 else 1.1)
        style.curve(panel, mean.subtask, mean, bars, *key, **look)

    def each_net(self, measure: str, activations: Sequence[str]) -> Iterator[tuple[Axes, str]]:
        shape = len(activations), len(self.sizes)
        _, axes = style.panels(*shape, "subtask", MEASURES[measure], (3.5, 1.8), sharey="row")
        for net, (activation, size, *_) in self.nets.iterrows():
            if activation in activations:
                panel = axes[activations.index(activation), self.sizes.index(size)]
                panel.set_title(self.title(str(net)))
                yield panel, str(net)

    def compare(self, measure: str, algorithms: list[str]) -> Figure:
        activations = self.activations
        if measure == "calcified":  # The thesis leaves SoftSign out.
            activations = [each for each in activations if each != "SoftSign"] or activations
        for panel, net in self.each_net(measure, activations):
            for algorithm in algorithms:
                self.line(panel, (net, algorithm), measure, *self.looks[algorithm][:2])
                if measure == "calcified":
                    colour = self.looks[algorithm].colour
                    self.line(panel, (net, algorithm), "calcified_nonzero", "", colour, ls="--")
            _scale(panel, measure, self.nets.activation[net])
        if measure == "calcified":
            panel.plot([], "--", color=style.INK, label="without the zero input")
        assert isinstance(panel.figure, Figure)
        return legend(panel.figure)

    def by_size(self, measures: list[str], times_step: bool = False) -> Figure:
        """Backpropagation: a panel for each activation and measure, a curve for each size."""
        count, label = (
            len(self.activations),
            "feature step ×\n" * times_step + MEASURES[measures[0]],
        )
        if len(measures) == 1:
            figure, axes = style.wrapped(count, "subtask", label)
        else:
            figure, axes = style.wrapped(
                2 * count, "subtask", label, count, size=(2.4, 2), sharey=True
            )
            axes[count].set_ylabel(MEASURES[measures[1]])
        for row, measure in enumerate(measures):
            for net, (activation, size, step) in self.nets.iterrows():
                panel = axes[row * count + self.activations.index(activation)]
                key = f"{size} features", style.shades(len(self.sizes))[self.sizes.index(size)]
                self.line(panel, (net, "bp"), measure, *key, scale=step if times_step else 1)
                panel.set_title(style.ACTIVATION_NAMES.get(activation, activation))
                if measure != "mean_derivative":
                    _scale(panel, measure, activation)
        for panel, activation in zip(axes, self.activations * (len(measures) == 1), strict=False):
            # Most of the fall comes in the first subtasks, and each activation has its own range.
            panel.set_xscale("log")
            panel.set_yscale("linear" if activation == "ReLU" else "log")
            low, high = panel.get_ylim()
            if activation == "ReLU":  # It reaches 0.
                panel.set_yscale("symlog", linthresh=1e-4)
                panel.set_ylim(-1e-5, 1.5 * high)
            elif high < 100 * low:
                panel.yaxis.set(
                    major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter()
                )
                panel.yaxis.set_major_formatter("{x:g}")
        return legend(figure)

    def without_gradients(self) -> Figure:
        net = self.nets.index[0]
        figure, (panel,) = style.wrapped(1, "subtask", "final error", size=(5.5, 2.8))
        for algorithm in ("prr", "fixed", "rgt"):
            blocks = self.runs.final_error.sel(net=net, algorithm=algorithm).to_pandas()
            bars = blocks.columns, blocks.mean(skipna=False), blocks.sem(skipna=False)
            style.curve(panel, *bars[:2], bars, *self.looks[algorithm][:2])
        panel.set_title(self.title(net))
        panel.set_ylim(0, 1.15 * panel.get_ylim()[1])
        return legend(figure)


def _scale(panel: Axes, measure: str, activation: str) -> None:
    if measure == "final_error":
        panel.update_datalim([(1, 0)])
        panel.margins(y=0.04)
    elif measure != "mean_derivative":
        panel.set_ylim(-0.04, 1.04)
    elif activation == "ReLU":  # It reaches 0.
        panel.set_yscale("symlog", linthresh=1e-4)
        panel.set_ylim(-1e-5, 1)
    else:
        panel.set_yscale("log")
        panel.yaxis.set_minor_formatter(NullFormatter())
        panel.update_datalim([(1, 1), (1, 0.1)])  # So that two ticks have labels.


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    looks = looks_for(data["thesis/runs"].algorithm.values, config)
    chapters = Chapters(data["thesis/runs"], data["thesis/curves"], looks)
    small, large = chapters.sizes[0], chapters.sizes[-1]
    return {
        "figure_1_1": diagrams.network,
        "figure_2_1": partial(diagrams.activations, derivatives=False),
        "figure_2_2": partial(diagrams.activations, derivatives=True),
        "figure_3_1": partial(
            diversity.learning_curves, data["diversity/runs"], data["diversity/curves"]
        ),
        "table_3_1": partial(diversity.step_table, data["diversity/runs"]),
        "table_5_1": partial(sweep.step_table, data["thesis/runs"], data["thesis/sweep"]),
        "figure_sweep": partial(sweep.heat_map, data["thesis/runs"], data["thesis/sweep"]),
        "figure_5_1": partial(chapters.backpropagation_within, small),
        "figure_5_2": partial(chapters.backpropagation_within, large),
        "figure_5_3": partial(chapters.compare, "final_error", ["fixed", "bp"]),
        "figure_5_4": partial(chapters.by_size, ["mean_derivative"]),
        "figure_5_5": partial(chapters.by_size, ["mean_derivative"], times_step=True),
        "figure_5_6": partial(chapters.by_size, ["calcified", "calcified_nonzero"]),
        "figure_6_1": partial(chapters.algorithms_within, small),
        "figure_6_2": partial(chapters.algorithms_within, large),
        "figure_6_3": partial(chapters.compare, "final_error", WITH_GRADIENTS),
        "figure_6_4": partial(chapters.compare, "mean_derivative", WITH_GRADIENTS),
        "figure_6_5": partial(chapters.compare, "calcified", WITH_GRADIENTS),
        "figure_6_6": chapters.without_gradients,
    }
