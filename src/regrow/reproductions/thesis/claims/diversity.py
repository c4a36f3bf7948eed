"""Chapter 3. `r.error(m, s)` is the error at sample 1,000, for m features of similarity s."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from regrow.reproductions import logic
from regrow.reproductions.logic import Claim, Finding, each, fact, named

ZERO = 0.01
SIZES, DIVERSE = (2, 5, 10), (0, 0.25, 0.5, 0.75)
CELLS = [(1, 0), *product(SIZES, (*DIVERSE, 1))]


@dataclass
class Diversity:
    runs: xr.Dataset
    steps: str
    gap: float = ZERO  # Smaller gaps count as none, or rounding would decide.

    def __post_init__(self) -> None:
        self.touched: set[str] = set()  # What claims have looked at.

    def error(self, m: int, s: float, steps: str = "") -> pd.Series:
        self.touched.add(steps)
        own = self.runs.late_final_error.sel(
            net=f"identity-{m}-{s:g}", algorithm=steps or self.steps
        )
        words = "last error", f"{m} feature{'s' * (m > 1)}", f"similarity {s:g}"
        return named(own, *words, *[f"{steps} steps"] * bool(steps))

    def pair(self, m: int, s: float, steps: str) -> list[float]:
        chosen = self.runs.sel(net=f"identity-{m}-{s:g}", algorithm=steps)
        return [float(chosen.feature_step), float(chosen.output_step)]

    def last_zero(self, m: int) -> float:
        return max((s for s in (*DIVERSE, 1) if self.error(m, s).mean() < zero()), default=-1)

    @property
    def least_gap(self) -> float:
        return self.gap / logic.ours(1)

    def below(self, a: pd.Series, b: pd.Series) -> Finding:
        return logic.below(a, b, by=self.least_gap)

    @property
    def varied(self) -> "Diversity":
        """That some errors are zero, or alike, means something only if not all are zero."""
        is_varied = any(self.error(*cell).mean() >= zero() for cell in CELLS)
        logic.require(is_varied, "every cell ends with an error that counts as zero")
        return self


def zero() -> float:
    """Smaller errors count as 0."""
    return logic.ours(ZERO)


def similar(a: pd.Series, b: pd.Series) -> Finding:
    return logic.similar(a, b, ZERO)


def is_zero(errors: pd.Series) -> Finding:
    return logic.below(errors, zero())


def least_when_diverse(r: Diversity, m: int) -> Finding:
    others = [s for s in (*DIVERSE[1:], 1) if (m, s) != (10, 0.25)]
    return logic.throughout(others, lambda s: r.below(r.error(m, 0), r.error(m, s)))


def rises_with_similarity(r: Diversity, m: int) -> Finding:
    """Each run's rank correlation, with errors that count as 0 tied."""
    levels = [*DIVERSE, 1]
    errors = np.array([r.error(m, s) for s in levels]).T
    floored = np.where(errors < r.least_gap, 0, errors)
    ranks = [stats.spearmanr(levels, run).statistic if np.ptp(run) else 0 for run in floored]
    return logic.below(0, named(ranks, f"{m} features", "rank correlation of error and similarity"))


def falls_with_size(r: Diversity, s: float) -> Finding:
    ten, five, two = (r.error(m, s) for m in (10, 5, 2))
    return (
        logic.below_or_similar(ten, five, ZERO) & r.below(five, two) & r.below(two, r.error(1, 0))
    )


def tends_to_fall_with_size(r: Diversity) -> Finding:
    ten, two = (
        named(np.mean([r.error(m, s) for s in DIVERSE], 0), "mean last error", f"{m} features")
        for m in (10, 2)
    )
    return r.below(ten, two)


def sweep_agrees(r: Diversity) -> Finding:
    same = sum(np.allclose(r.pair(*cell, "swept"), r.pair(*cell, "published")) for cell in CELLS)
    weak = each(CELLS, lambda m, s: similar(r.error(m, s, "published"), r.error(m, s, "swept")))
    return weak.noting(f"our sweep chose the same pair in {same} of {len(CELLS)} cells")


IDENTICAL = [(1, 0), (2, 1), (5, 1), (10, 1)]

# fmt: off
CLAIMS = [
    Claim("T3-1", "Section 3.2", "Features that begin diverse end with less error than identical ones.",
        lambda r: each(product(SIZES, DIVERSE), lambda m, s: r.below(r.error(m, s), r.error(m, 1))),
        "a low mean squared error"),
    Claim("T3-2", "Section 3.2", "Identical features end with the same error whatever their number, and it is not zero.",
        lambda r: logic.throughout(combinations(IDENTICAL, 2), lambda two: similar(r.error(*two[0]), r.error(*two[1])))
        & each(IDENTICAL, lambda m, s: logic.at_most(r.least_gap, r.error(m, s))),
        "similarly high"),
    Claim("T3-3", "Section 3.2", "Independent features end with the least error.",
        lambda r: each(SIZES, lambda m: least_when_diverse(r, m)),
        "the lowest"),
    Claim("T3-4", "Section 3.2", "The error tends to rise with the initial similarity.",
        lambda r: each(SIZES, lambda m: rises_with_similarity(r, m)),
        "generally"),
    Claim("T3-5", "Section 3.2", "With 2 features, similarities of 0.25, 0.5 and 0.75 end alike.",
        lambda r: each(combinations(DIVERSE[1:], 2), lambda a, b: similar(r.varied.error(2, a), r.error(2, b))),
        "little difference"),
    Claim("T3-6", "Section 3.2", "5 or 10 independent features reach zero error.",
        lambda r: each((5, 10), lambda m: is_zero(r.varied.error(m, 0))),
        "zero error"),
    Claim("T3-7", "Section 3.2", "10 features reach zero error from a similarity of 0.25.",
        lambda r: is_zero(r.varied.error(10, 0.25)),
        "zero error"),
    Claim("T3-8", "Section 3.2", "At similarities of 0.5 and 0.75, 5 and 10 features end alike.",
        lambda r: each((0.5, 0.75), lambda s: similar(r.varied.error(5, s), r.error(10, s))),
        "little difference"),
    Claim("T3-9", "Figure 3.1", "Unless they are identical, more features end with less error.",
        lambda r: each(DIVERSE, lambda s: falls_with_size(r, s)),
        "tended to have lower error", {"only a tendency": tends_to_fall_with_size}),
    Claim("T3-10", "Section 3.3", "More features need less diversity to reach zero error.",
        lambda r: fact(r.last_zero(2) <= r.last_zero(5) < r.last_zero(10),
                       "largest similarity with zero error, for 2, 5 and 10 features: " + ", ".join(f"{r.last_zero(m):g}".replace("-1", "none") for m in SIZES)),
        "a little initial feature diversity"),
    Claim("T3-11", "Table 3.1", "The listed steps are as good as each cell's best.", sweep_agrees,
        "optimized"),
]
# fmt: on
