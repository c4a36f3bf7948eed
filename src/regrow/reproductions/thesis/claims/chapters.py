"""The words in which the claims of chapters 5 and 6 are written. Each gives a value for each run."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from regrow.reproductions import logic
from regrow.reproductions.logic import Finding, named

Window = tuple[int, int]  # The first and last subtask, or sample.
FIRST, EARLY, LATE, BY_500, WHOLE = (1, 1), (1, 30), (1001, 4000), (401, 500), (1, 4000)
ERROR_ALLOWANCE = 0.02  # Final errors this close are similar, however small they are.
STRETCHES = [(start, start + 499) for start in range(1, 15_000, 500)]  # Of a subtask.

SIZES, SQUASHING, SMOOTH = (15, 40), ("logistic", "tanh"), ("logistic", "tanh", "softsign")


def nets(*activations: str) -> list[str]:
    return [f"{activation}-{size}" for activation, size in product(activations, SIZES)]


ALL = nets("logistic", "tanh", "relu", "softsign")
RELU, SOFTSIGN, SIGMOID = nets("relu"), nets("softsign"), nets(*SQUASHING)


def windows(first: int = 1) -> list[Window]:
    return [(start, start + 99) for start in range(first, 4000, 100)]


def similar_errors(a: pd.Series, b: pd.Series) -> Finding:
    return logic.similar(a, b, ERROR_ALLOWANCE)


def no_worse(a: pd.Series, b: pd.Series) -> Finding:
    return logic.below_or_similar(a, b, ERROR_ALLOWANCE)


def _span(unit: str, window: Window) -> str:
    first, last = window
    return f"{unit} {first:,}" if first == last else f"{unit}s {first:,}–{last:,}"


def _who(net: str, algorithm: str) -> tuple[str, str]:
    return net, "fixed features" if algorithm == "fixed" else algorithm.upper()


@dataclass
class Chapters:
    runs: xr.Dataset
    sweep: xr.Dataset = field(default_factory=xr.Dataset)
    calcification: str = "calcified"

    def __post_init__(self) -> None:
        self.touched: set[str] = set()  # What claims have looked at.
        self._selected: dict[tuple[str, ...], pd.DataFrame] = {}

    def _mean(self, name: str, net: str, algorithm: str, window: Window, **at: int) -> np.ndarray:
        self.touched.add(algorithm)
        if (key := (name, net, algorithm, str(at))) not in self._selected:
            own = self.runs[name].sel(net=net, algorithm=algorithm).sel(at)
            self._selected[key] = pd.DataFrame(own.transpose(..., "run").to_pandas(), dtype=float)
        return self._selected[key].loc[window[0] : window[1]].to_numpy().mean(0)

    def _over(
        self, measure: str, words: str, net: str, algorithm: str, window: Window
    ) -> pd.Series:
        name = f"early_{measure}" if window[1] <= 30 else measure
        values = self._mean(name, net, algorithm, window)
        return named(values, *_who(net, algorithm), words, _span("subtask", window))

    def error(self, net: str, algorithm: str = "bp", window: Window = LATE) -> pd.Series:
        return self._over("final_error", "final error", net, algorithm, window)

    def slope(self, net: str, algorithm: str = "bp", window: Window = LATE) -> pd.Series:
        """The activation's mean derivative."""
        return self._over("mean_derivative", "mean derivative", net, algorithm, window)

    def calcified(self, net: str, algorithm: str = "bp", window: Window = LATE) -> pd.Series:
        self.touched.add("calcified")
        return self._over(self.calcification, "calcified share", net, algorithm, window)

    def curve(
        self, net: str, subtask: int, algorithm: str = "bp", samples: Window = (1, 15_000)
    ) -> pd.Series:
        values = self._mean("error", net, algorithm, samples, curve=subtask)
        where = _span("subtask", (subtask, subtask)), _span("sample", samples)
        return named(values, *_who(net, algorithm), "error", *where)

    def rise(self, net: str, algorithm: str = "bp", until: Window = LATE) -> pd.Series:
        rise = self.error(net, algorithm, until) - self.error(net, algorithm, EARLY)
        return named(rise, *_who(net, algorithm), "rise in error", f"by {_span('subtask', until)}")

    def change(self, net: str, algorithm: str) -> pd.Series:
        """The rise, turned so that its mean is positive."""
        rise = self.rise(net, algorithm)
        return named(rise * np.sign(rise.mean()), *_who(net, algorithm), "change in error")

    def fall(self, net: str, algorithm: str) -> pd.Series:
        fall = self.slope(net, algorithm, FIRST) - self.slope(net, algorithm, BY_500)
        return named(fall, *_who(net, algorithm), "fall in mean derivative by subtask 500")

    def help(self, net: str, without: str, algorithm: str) -> pd.Series:
        saved = self.error(net, without) - self.error(net, algorithm)
        return named(saved, *_who(net, algorithm), "error saved by replacement")

    def slope_kept(self, net: str) -> pd.Series:
        kept = self.slope(net) / self.slope(net, window=FIRST)
        return named(kept, net, "share of the mean derivative that is kept")

    def step(self, net: str) -> pd.Series:
        return named(self.runs["feature_step"].sel(net=net, algorithm="bp"), net, "feature step")

    def pace(self, net: str) -> pd.Series:
        return named(self.step(net)[0] * self.slope(net), net, "feature step × mean derivative")

    def plateaus(self, net: str, algorithm: str = "bp") -> Finding:
        return similar_errors(
            *(self.error(net, algorithm, w) for w in [(1001, 1500), (3501, 4000)])
        )

    def can_calcify(self, nets: list[str] = SIGMOID) -> "Chapters":
        """That none calcifies elsewhere means something only if some do here, under BP."""
        is_seen = any(self.calcified(net).mean() >= 0.02 for net in nets)
        logic.require(is_seen, "next to no logistic or tanh feature calcifies even under BP")
        return self
