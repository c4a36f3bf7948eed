"""The kernel against the most that the core can multiply and add."""

import numpy as np
from kernel import ours
from numba import njit
from timing import best_seconds, one_core, show

from regrow.feedback.models.vectors import add_scaled, load, store


@njit
def multiply_add(values, count):
    """Twelve independent vectors, enough to keep the multipliers full."""
    total, other = load(values, 0, 192), load(values, 192, 192)
    for _ in range(count):
        total = add_scaled(total, values[0], other)
        total = add_scaled(total, values[1], other)
    store(values, 192, total)


def peak():
    """One tanh feature's update is 48 operations, counting a multiply-add as two."""
    values, count = np.ones(384, np.float32), 10**7
    with one_core():
        least = 1e9 * best_seconds(lambda: multiply_add(values, count)) / (count * 2 * 192 * 2)
        show("`simulate`, 40 features, against the core's peak", ours(40), 40 * 48 * least, "ns")
