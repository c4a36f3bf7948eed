"""Float32 functions as plain arithmetic, which vectorises and owes no bits to a C library.

Each is within a few units of the last place. `apply` does the engine's operations.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Apply = Callable[..., Any]

LN2_HIGH = 355 / 512  # So few bits that its multiples are exact.
LN2_LOW = math.log(2) - LN2_HIGH
ROUNDER = 1.5 * 2**23 + 127  # Adding it leaves a whole number, as an exponent, in the last bits.
ROOT_HALF, ONE = 0x3F3504F3, 0x3F800000  # The bits of those numbers.


def exp(apply: Apply, x: Any) -> Any:
    power, rest = _reduced(apply, x)
    return power * (rest + 1)


def expm1(apply: Apply, x: Any) -> Any:
    power, rest = _reduced(apply, x)
    return apply("where", power < math.inf, apply("fma", power, rest, power - 1), power)


def tanh(apply: Apply, x: Any) -> Any:
    grown = expm1(apply, apply("where", x > 20, 40, 2 * x))
    return grown / (grown + 2)


def log(apply: Apply, x: Any) -> Any:
    """x is 2**n * m with m near 1, and log m is 2 artanh((m - 1) / (m + 1))."""
    bits = x.view(np.uint32) + (ONE - ROOT_HALF)
    n = (bits >> 23).view(np.int32).astype(np.float32) - 127
    m = ((bits & 0x7FFFFF) + ROOT_HALF).view(np.float32)
    ratio = (m - 1) / (m + 1)
    series = _polynomial(apply, ratio * ratio, [2 / odd for odd in (1, 3, 5, 7, 9)])
    found = apply("where", x < math.inf, apply("fma", n, math.log(2), ratio * series), x)
    return apply("where", x > 0, found, apply("where", x == 0, -math.inf, math.nan))


def _reduced(apply: Apply, x: Any) -> tuple[Any, Any]:
    """2**n and exp(r) - 1, where x is n log 2 + r."""
    x = apply("where", x < -88, -88, x)
    x = apply("where", x > 89, 89, x)
    rounded = apply("fma", x, 1 / math.log(2), ROUNDER)
    n = rounded - ROUNDER
    r = apply("fma", n, -LN2_LOW, apply("fma", n, -LN2_HIGH, x))
    series = _polynomial(apply, r, [1 / math.factorial(k) for k in range(1, 8)])
    return (rounded.view(np.uint32) << 23).view(np.float32), r * series


def _polynomial(apply: Apply, x: Any, coefficients: list[float]) -> Any:
    first, *others = coefficients
    return apply("fma", _polynomial(apply, x, others), x, first) if others else first


OWN = {each.__name__: each for each in (exp, expm1, tanh, log)}
