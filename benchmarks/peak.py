"""The kernel against the most that the core can multiply and add."""

import numpy as np
from kernel import ours
from llvmlite.binding import get_host_cpu_features
from timing import best_seconds, one_core, show

from regrow.vectors import compiling

# Twelve registers: enough to keep the multipliers full, and few enough that none is spilled.
SHAPE = 12, 16 if "+avx512f" in get_host_cpu_features().flatten() else 8


def multiply_add(code, count, rows):
    totals, scale = [code.variable(rows[n], width=SHAPE[1]) for n in range(SHAPE[0])], rows[0]
    for _ in code.loop(0, count):
        for total in totals:
            total.value = code.apply("fma", scale, total.value, total.value)
    for n, total in enumerate(totals):
        rows[n] = total.value


def peak():
    """One tanh feature's update is 48 operations, counting a multiply-add as two."""
    rows, count = np.zeros(SHAPE, np.float32), 10**7
    with one_core():
        taken = best_seconds(compiling.bind(multiply_add, count, rows=rows))
        least = 1e9 * taken / (count * rows.size * 2)
        show("`simulate`, 40 features, against the core's peak", ours(40), 40 * 48 * least, "ns")
