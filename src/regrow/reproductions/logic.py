"""Comparisons that can come out true, false or open, given the spread between runs.

Arguments are numbers, or series with one value for each run, which are paired. A comparison is
reproduced when the interval of two standard errors lies inside it, and contradicted when that lies
outside. A series is named by a tuple of words, so that a finding can say what it compared.
"""

from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

SIMILAR_SHARE = 0.2
ROUNDING = 1e-10  # A smaller mean is shown as what it is.
LEEWAY = ContextVar("leeway", default=1.0)  # Scales each tolerance of ours, to see if one decides.


class Verdict(IntEnum):
    CONTRADICTED, INCONCLUSIVE, REPRODUCED = range(3)


class SaysNothing(Exception):
    """Under this reading the claim could not fail, or its premise is not met."""


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    measured: tuple[str, ...]  # The comparison that decides comes first.
    margin: float = 0  # How far the mean is inside the claim.
    failing: tuple[str, ...] = ()

    def __and__(self, other: "Finding") -> "Finding":
        worst, best = sorted([self, other], key=_badness)
        failing = tuple(dict.fromkeys(self.failing + other.failing))
        measured = tuple(dict.fromkeys(worst.measured + best.measured))
        return replace(worst, measured=measured, failing=failing)

    def noting(self, text: str) -> "Finding":
        return replace(self, measured=(f"{self.measured[0]} ({text})", *self.measured[1:]))


def _badness(finding: Finding) -> tuple[int, float]:
    return finding.verdict, finding.margin


Test = Callable[[Any], Finding]


class Claim(NamedTuple):
    id: str
    source: str
    text: str
    test: Test
    words: str = ""  # The source's own, where we have turned them into a tolerance.
    senses: Mapping[str, Test] = {}  # Other things that those words may mean, by name.


def require(premise: Any, otherwise: str) -> None:
    if not premise:
        raise SaysNothing(otherwise)


def named(values: Any, *words: Any) -> pd.Series:
    return pd.Series(np.ravel(values), name=tuple(map(str, words)), dtype=float)


def times(factor: float, values: Any) -> pd.Series:
    return named(factor * values, f"{factor:.2g} ×", *values.name)


def mean(values: Any) -> float:
    return float(np.mean(np.asarray(values)))  # Pandas would skip NaN.


def show(values: Any) -> str:
    size = abs(mean(values))
    return "0 to rounding" if 0 < size < ROUNDING else f"{mean(values):.{3 + (size >= 10)}g}"


def said(a: Any, b: Any) -> str:
    """What the two have in common is said once."""
    if not isinstance(a, pd.Series) or not isinstance(b, pd.Series):
        values, bound = (a, b) if isinstance(a, pd.Series) else (b, a)
        return f"{_alone(values)}, against {show(bound)}"
    first, second = (list(each.name) for each in (a, b))  # type: ignore[call-overload]
    common = [word for word in first if word in second]
    sides = (
        f"{', '.join(word for word in words if word not in common)} = {show(values)}"
        for words, values in [(first, a), (second, b)]
    )
    return f"{', '.join(common)}: {'; '.join(sides)}".removeprefix(": ")


def _alone(values: Any) -> str:
    return f"{', '.join(values.name)}: {show(values)}"


def positive(centre: float, error: float, measured: str, or_zero: bool = False) -> Finding:
    low, high = centre - 2 * error, centre + 2 * error
    inside, outside = (low >= 0, high < 0) if or_zero else (low > 0, high <= 0)
    verdict = (
        Verdict.REPRODUCED if inside else Verdict.CONTRADICTED if outside else Verdict.INCONCLUSIVE
    )
    return Finding(verdict, (measured,), centre)


def _gap(a: Any, b: Any, more: float, or_zero: bool) -> Finding:
    gaps = np.ravel(np.asarray(b) - np.asarray(a) + more)
    has_spread = len(gaps) > 1 and np.isfinite(gaps).all()
    error = gaps.std(ddof=1) / len(gaps) ** 0.5 if has_spread else 0
    return positive(gaps.mean(), error, said(a, b), or_zero)


def below(a: Any, b: Any, by: float = 0) -> Finding:
    return _gap(a, b, -by, or_zero=False)


def at_most(a: Any, b: Any) -> Finding:
    return _gap(a, b, 0, or_zero=True)


def ours(tolerance: float) -> float:
    """Every tolerance that is not the source's goes through here."""
    return tolerance * LEEWAY.get()


def below_or_similar(a: Any, b: Any, allowance: float = 0) -> Finding:
    means = np.abs([mean(a), mean(b)])
    slack = max(allowance, SIMILAR_SHARE * means[np.isfinite(means)].max(initial=0))
    return _gap(a, b, ours(slack), or_zero=True)


def similar(a: Any, b: Any, allowance: float = 0) -> Finding:
    both = below_or_similar(a, b, allowance) & below_or_similar(b, a, allowance)
    return replace(both, measured=(said(a, b),))


def between(low: float, values: Any, high: float) -> Finding:
    return replace(at_most(low, values) & at_most(values, high), measured=(_alone(values),))


def near(values: Any, stated: float, less: float, more: float) -> Finding:
    """We allow so much less, and so much more, than the source states."""
    return between(stated - ours(less), values, stated + ours(more))


def ratio_near(a: Any, b: Any, stated: float, low: float, high: float) -> Finding:
    """Of the means, which we allow to be from `low` to `high`."""
    low, high = (stated * (bound / stated) ** ours(1) for bound in (low, high))
    both = at_most(low * b, a) & at_most(a, high * b)
    return replace(both, measured=(f"{said(a, b)}, a ratio of {np.divide(mean(a), mean(b)):.3g}",))


def fact(holds: Any, measured: str) -> Finding:
    return Finding(Verdict.REPRODUCED if holds else Verdict.CONTRADICTED, (measured,))


def always(values: Any, exactly: float) -> Finding:
    share = mean(values == exactly)
    return fact(share == 1, f"{_alone(values)}, and {exactly:g} in {share:.0%} of runs")


def each(cases: Iterable[Any], test: Callable[..., Finding], needed: int | None = None) -> Finding:
    """All the cases, or `needed` of them. A case that is a tuple gives several arguments."""
    found = {}
    for case in cases:
        arguments = case if isinstance(case, tuple) else (case,)
        name = ", ".join(map(str, arguments))
        found[f"({name})" if case is arguments else name] = test(*arguments)
    ordered = sorted(found.values(), key=_badness, reverse=True)
    deciding = ordered[(needed or len(ordered)) - 1]
    failing = tuple(
        name + " (inconclusive)" * (one.verdict == Verdict.INCONCLUSIVE)
        for name, one in found.items()
        if one.verdict != Verdict.REPRODUCED
    )
    measured = [text for one in (deciding, *found.values()) for text in one.measured]
    return Finding(deciding.verdict, tuple(dict.fromkeys(measured)), deciding.margin, failing)


def throughout(cases: Iterable[Any], test: Callable[..., Finding], share: float = 1) -> Finding:
    """Like `each`, for many windows: reports only the one that decides."""
    ordered = sorted(map(test, cases), key=_badness, reverse=True)
    return ordered[int(np.ceil(share * len(ordered))) - 1]


def negated(finding: Finding) -> Finding:
    return replace(finding, verdict=Verdict(2 - finding.verdict), failing=())
