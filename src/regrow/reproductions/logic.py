"""Comparisons that can come out true, false or open, given the spread between runs.

Arguments hold one value for each run, and are paired. A comparison is reproduced when the interval
of two standard errors lies inside it, and contradicted when that lies outside.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

TWO_ERRORS = 2 * stats.norm.cdf(2) - 1
SIMILAR_SHARE = 0.2


class Verdict(IntEnum):
    CONTRADICTED, INCONCLUSIVE, REPRODUCED = range(3)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    measured: str
    margin: float = 0  # How far the mean is inside the claim.
    failing: tuple[str, ...] = ()

    def __and__(self, other: "Finding") -> "Finding":
        worst = min(self, other, key=lambda each: (each.verdict, each.margin))
        failing = tuple(dict.fromkeys(self.failing + other.failing))
        return replace(worst, measured=f"{self.measured}; {other.measured}", failing=failing)

    def noting(self, text: str) -> "Finding":
        return replace(self, measured=f"{self.measured} ({text})")


class Claim(NamedTuple):
    id: str
    source: str
    text: str
    test: Callable[[Any], Finding]


def show(values: Any) -> str:
    return f"{np.mean(values):.4g}" if abs(np.mean(values)) >= 10 else f"{np.mean(values):.3g}"


def positive(mean: float, error: float, measured: str, or_zero: bool = False) -> Finding:
    low, high = stats.norm.interval(TWO_ERRORS, mean, error) if error > 0 else (mean, mean)
    inside, outside = (low >= 0, high < 0) if or_zero else (low > 0, high <= 0)
    verdict = (
        Verdict.REPRODUCED if inside else Verdict.CONTRADICTED if outside else Verdict.INCONCLUSIVE
    )
    return Finding(verdict, measured, mean)


def _above_zero(gaps: Any, measured: str, or_zero: bool) -> Finding:
    gaps = np.ravel(gaps)
    error = stats.sem(gaps) if len(gaps) > 1 and np.isfinite(gaps).all() else 0
    return positive(gaps.mean(), error, measured, or_zero)


def below(a: Any, b: Any, by: float = 0) -> Finding:
    return _above_zero(b - a - by, f"{show(a)} vs {show(b)}", or_zero=False)


def at_most(a: Any, b: Any, slack: float = 0) -> Finding:
    return _above_zero(b - a + slack, f"{show(a)} vs {show(b)}", or_zero=True)


def below_or_similar(a: Any, b: Any, allowance: float = 0) -> Finding:
    means = np.abs([np.mean(a), np.mean(b)])
    return at_most(a, b, max(allowance, SIMILAR_SHARE * means[np.isfinite(means)].max(initial=0)))


def similar(a: Any, b: Any, allowance: float = 0) -> Finding:
    both = below_or_similar(a, b, allowance) & below_or_similar(b, a, allowance)
    return replace(both, measured=f"{show(a)} vs {show(b)}")


def between(low: Any, values: Any, high: Any) -> Finding:
    return replace(at_most(low, values) & at_most(values, high), measured=show(values))


def ratio_between(low: float, a: Any, b: Any, high: float) -> Finding:
    """Of the means, tested as `low * b <= a <= high * b`."""
    both = at_most(low * b, a) & at_most(a, high * b)
    return replace(both, measured=f"ratio {show(np.mean(a) / np.mean(b))}")


def fact(holds: Any, measured: str) -> Finding:
    return Finding(Verdict.REPRODUCED if holds else Verdict.CONTRADICTED, measured)


def always(values: Any, exactly: float) -> Finding:
    return fact(np.all(values == exactly), f"{np.min(values):.3g} to {np.max(values):.3g}")


def each(cases: Iterable[Any], test: Callable[..., Finding], needed: int | None = None) -> Finding:
    """All the cases, or `needed` of them. A case that is a tuple gives several arguments."""
    found = {}
    for case in cases:
        arguments = case if isinstance(case, tuple) else (case,)
        found[f"({', '.join(map(str, case))})" if case is arguments else str(case)] = test(
            *arguments
        )
    ordered = sorted(found.values(), key=lambda one: (one.verdict, one.margin), reverse=True)
    deciding = ordered[(needed or len(ordered)) - 1]
    failing = tuple(
        name + " (inconclusive)" * (one.verdict == Verdict.INCONCLUSIVE)
        for name, one in found.items()
        if one.verdict != Verdict.REPRODUCED
    )
    measured = ". ".join(f"{name}: {one.measured}" for name, one in found.items())
    return Finding(deciding.verdict, measured, deciding.margin, failing)


def throughout(cases: Iterable[Any], test: Callable[..., Finding], share: float = 1) -> Finding:
    """Like `each`, for many windows: reports only the one that decides."""
    ordered = sorted(map(test, cases), key=lambda one: (one.verdict, one.margin), reverse=True)
    return ordered[int(np.ceil(share * len(ordered))) - 1]


def negated(finding: Finding) -> Finding:
    return replace(finding, verdict=Verdict(2 - finding.verdict), failing=())
