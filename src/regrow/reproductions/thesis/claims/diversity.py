"""Chapter 3. `r.error(m, s)` is the error at sample 1,000, at the steps that our sweep chose."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import xarray as xr
from scipy import stats

from regrow.reproductions import logic
from regrow.reproductions.logic import Claim, Finding, each, fact

ZERO = 0.01  # Smaller errors count as 0, and smaller gaps as none, or rounding would decide.
SIZES, DIVERSE = (2, 5, 10), (0, 0.25, 0.5, 0.75)
CELLS = [(1, 0), *product(SIZES, (*DIVERSE, 1))]


@dataclass
class Diversity:
    runs: xr.Dataset

    def error(self, m: int, s: float, steps: str = "swept") -> np.ndarray:
        return self.runs.late_final_error.sel(net=f"identity-{m}-{s:g}", algorithm=steps).values

    def steps(self, m: int, s: float, steps: str) -> list[float]:
        chosen = self.runs.sel(net=f"identity-{m}-{s:g}", algorithm=steps)
        return [float(chosen.feature_step), float(chosen.output_step)]

    def last_zero(self, m: int) -> float:
        return max((s for s in (*DIVERSE, 1) if self.error(m, s).mean() < ZERO), default=-1)


def below(a: np.ndarray, b: np.ndarray) -> Finding:
    return logic.below(a, b, by=ZERO)


def similar(a: np.ndarray, b: np.ndarray) -> Finding:
    return logic.similar(a, b, ZERO)


def is_zero(errors: np.ndarray) -> Finding:
    return logic.below(errors, ZERO)


def least_when_diverse(r: Diversity, m: int) -> Finding:
    others = [s for s in (*DIVERSE[1:], 1) if (m, s) != (10, 0.25)]
    return logic.throughout(others, lambda s: below(r.error(m, 0), r.error(m, s)))


def rises_with_similarity(r: Diversity, m: int) -> Finding:
    """Each run's rank correlation, with errors that count as 0 tied."""
    levels = [*DIVERSE, 1]
    errors = np.array([r.error(m, s) for s in levels]).T
    floored = np.where(errors < ZERO, 0, errors)
    ranks = [stats.spearmanr(levels, run).statistic if np.ptp(run) else 0 for run in floored]
    return logic.below(0, np.array(ranks))


def falls_with_size(r: Diversity, s: float) -> Finding:
    ten, five, two = (r.error(m, s) for m in (10, 5, 2))
    return logic.below_or_similar(ten, five, ZERO) & below(five, two) & below(two, r.error(1, 0))


def sweep_agrees(r: Diversity) -> Finding:
    same = sum(np.allclose(r.steps(*cell, "swept"), r.steps(*cell, "published")) for cell in CELLS)
    weak = each(CELLS, lambda m, s: similar(r.error(m, s, "published"), r.error(m, s)))
    return weak.noting(f"our sweep chose the same pair in {same} of {len(CELLS)} cells")


IDENTICAL = [(1, 0), (2, 1), (5, 1), (10, 1)]

# fmt: off
CLAIMS = [
    Claim("T3-1", "Section 3.2", "With several features, any diversity ends with less error than none.",
        lambda r: each(product(SIZES, DIVERSE), lambda m, s: below(r.error(m, s), r.error(m, 1)))),
    Claim("T3-2", "Section 3.2", "Identical features end with the same error whatever their number, and it is not zero.",
        lambda r: logic.throughout(combinations(IDENTICAL, 2), lambda two: similar(r.error(*two[0]), r.error(*two[1])))
        & each(IDENTICAL, lambda m, s: logic.at_most(ZERO, r.error(m, s)))),
    Claim("T3-3", "Section 3.2", "Independent features end with the least error.",
        lambda r: each(SIZES, lambda m: least_when_diverse(r, m))),
    Claim("T3-4", "Section 3.2", "The error tends to rise with the initial similarity.",
        lambda r: each(SIZES, lambda m: rises_with_similarity(r, m))),
    Claim("T3-5", "Section 3.2", "With 2 features, similarities of 0.25, 0.5 and 0.75 end alike.",
        lambda r: each(combinations(DIVERSE[1:], 2), lambda a, b: similar(r.error(2, a), r.error(2, b)))),
    Claim("T3-6", "Section 3.2", "5 or 10 independent features reach zero error.",
        lambda r: each((5, 10), lambda m: is_zero(r.error(m, 0)))),
    Claim("T3-7", "Section 3.2", "10 features reach zero error from a similarity of 0.25.",
        lambda r: is_zero(r.error(10, 0.25))),
    Claim("T3-8", "Section 3.2", "At similarities of 0.5 and 0.75, 5 and 10 features end alike.",
        lambda r: each((0.5, 0.75), lambda s: similar(r.error(5, s), r.error(10, s)))),
    Claim("T3-9", "Figure 3.1", "Unless they are identical, more features end with less error.",
        lambda r: each(DIVERSE, lambda s: falls_with_size(r, s))),
    Claim("T3-10", "Section 3.3", "More features need less diversity to reach zero error.",
        lambda r: fact(r.last_zero(2) <= r.last_zero(5) < r.last_zero(10),
                       f"largest similarity with zero error: {[r.last_zero(m) for m in SIZES]}")),
    Claim("T3-11", "Table 3.1", "The listed steps are as good as each cell's best.", sweep_agrees),
]
# fmt: on
