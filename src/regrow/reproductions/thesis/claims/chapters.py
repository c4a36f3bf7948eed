"""The words in which the claims of chapters 5 and 6 are written. Each gives a value for each run."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr

from regrow.reproductions import logic
from regrow.reproductions.logic import Finding

Window = tuple[int, int]  # The first and last subtask.
FIRST, EARLY, LATE, BY_500 = (1, 1), (1, 30), (1001, 4000), (401, 500)
ERROR_ALLOWANCE = 0.02  # Final errors this close are similar, however small they are.

SIZES, SQUASHING, SMOOTH = (15, 40), ("logistic", "tanh"), ("logistic", "tanh", "softsign")


def nets(*activations: str) -> list[str]:
    return [f"{activation}-{size}" for activation, size in product(activations, SIZES)]


ALL = nets("logistic", "tanh", "relu", "softsign")
RELU, SOFTSIGN, SIGMOID = nets("relu"), nets("softsign"), nets(*SQUASHING)


def windows(first: int = 1) -> list[Window]:
    return [(start, start + 99) for start in range(first, 4000, 100)]


def similar_errors(a: np.ndarray, b: np.ndarray) -> Finding:
    return logic.similar(a, b, ERROR_ALLOWANCE)


def no_worse(a: np.ndarray, b: np.ndarray) -> Finding:
    return logic.below_or_similar(a, b, ERROR_ALLOWANCE)


@dataclass
class Chapters:
    runs: xr.Dataset
    sweep: xr.Dataset

    def mean(self, measure: str, net: str, algorithm: str, window: Window) -> np.ndarray:
        name, dim = (f"early_{measure}", "subtask") if window[1] <= 30 else (measure, "block")
        values = self.runs[name].sel(net=net, algorithm=algorithm).sel({dim: slice(*window)})
        return values.transpose("run", dim).values.mean(1, dtype=float)

    def error(self, net: str, algorithm: str = "bp", window: Window = LATE) -> np.ndarray:
        return self.mean("final_error", net, algorithm, window)

    def slope(self, net: str, algorithm: str = "bp", window: Window = LATE) -> np.ndarray:
        """The activation's mean derivative."""
        return self.mean("mean_derivative", net, algorithm, window)

    def calcified(self, net: str, algorithm: str = "bp", window: Window = LATE) -> np.ndarray:
        return self.mean("calcified", net, algorithm, window)

    def rise(self, net: str, algorithm: str = "bp", until: Window = LATE) -> np.ndarray:
        return self.error(net, algorithm, until) - self.error(net, algorithm, EARLY)

    def change(self, net: str, algorithm: str) -> np.ndarray:
        """The rise, turned so that its mean is positive."""
        return self.rise(net, algorithm) * np.sign(self.rise(net, algorithm).mean())

    def slope_kept(self, net: str) -> np.ndarray:
        return self.slope(net) / self.slope(net, window=FIRST)

    def curve(self, net: str, subtask: int, algorithm: str = "bp") -> np.ndarray:
        """(stretch of 500 samples, run)."""
        errors = self.runs.error.sel(net=net, algorithm=algorithm, curve=subtask)
        return errors.transpose("stretch", "run").values.astype(float)

    def step(self, net: str) -> float:
        return float(self.runs.feature_step.sel(net=net, algorithm="bp"))

    def plateaus(self, net: str, algorithm: str = "bp") -> Finding:
        return similar_errors(
            *(self.error(net, algorithm, w) for w in [(1001, 1500), (3501, 4000)])
        )
