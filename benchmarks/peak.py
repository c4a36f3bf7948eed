"""The kernel against the most that the core can multiply and add."""

import numpy as np
from kernel import ours
from llvmlite.binding import get_host_cpu_features
from numba import njit
from timing import best_seconds, one_core, show

from regrow.feedback.models.vectors import add_scaled, load, store

# Twelve registers: enough to keep the multipliers full, and few enough that none is spilled.
WIDTH = 12 * (16 if "+avx512f" in get_host_cpu_features().flatten() else 8)


@njit
def multiply_add(values, count):
    total = load(values, 0, WIDTH)
    for _ in range(count):
        total = add_scaled(total, values[WIDTH], total)
    store(values, 0, total)


def peak():
    """One tanh feature's update is 48 operations, counting a multiply-add as two."""
    values, count = np.zeros(WIDTH + 1, np.float32), 10**7
    with one_core():
        least = 1e9 * best_seconds(lambda: multiply_add(values, count)) / (count * WIDTH * 2)
        show("`simulate`, 40 features, against the core's peak", ours(40), 40 * 48 * least, "ns")
