"""The nearest labelled rows within each window, weighed by their inverse squared distance."""

from typing import Any

import numpy as np

from regrow.feedback.models.compiling import kernel

NEAREST = 10
GLANCE = 32  # So many distances are checked at once; mostly none of them is near.

compiled = kernel("contract")


@compiled
def _admit(distances: Any, known: Any, nearest: Any, theirs: Any) -> None:
    """Keeps the nearest in order. Of equals, the later stays."""
    for stop in range(len(distances), 0, -GLANCE):
        start, furthest, nearer = max(0, stop - GLANCE), nearest[-1], np.int32(0)
        for sample in range(np.uint64(start), np.uint64(stop)):
            nearer += np.int32(distances[sample] < furthest)
        for sample in range(stop - 1, start - 1 if nearer else stop, -1):
            if distances[sample] < nearest[-1]:
                place = NEAREST - 1
                while place and nearest[place - 1] > distances[sample]:
                    nearest[place], theirs[place] = nearest[place - 1], theirs[place - 1]
                    place -= 1
                nearest[place], theirs[place] = distances[sample], known[sample]


@compiled
def run(nearness: Any, windows: Any, raw: Any, known: Any, events: Any, answers: Any) -> None:
    """`nearness` has each column's scale, then its weight."""
    (rows, labels, count), capacity = events, len(known)
    distances = np.empty(capacity, np.float32)
    nearest, theirs = np.empty(NEAREST, np.float32), np.zeros(NEAREST, np.int64)
    for event in range(len(rows)):
        distances[:] = 0
        for column in range(len(raw)):
            values, value = raw[column], rows[event, column]
            scale, weight = nearness[0, column], nearness[1, column]
            if not np.isnan(value) and scale > 0:
                for sample in range(min(count, capacity)):
                    apart = ((values[sample] - value) * scale) ** 2
                    # No column is over 5 deviations apart, which is what a remembered gap is.
                    distances[sample] += weight * (apart if apart < 25 else np.float32(25))
        nearest[:], reached = np.inf, count
        for member in range(len(windows) if count else 0):  # Each goes on from the one before.
            while reached > max(0, count - windows[member]):
                stop = (reached - 1) % capacity + 1
                start = max(0, stop - reached + max(0, count - windows[member]))
                _admit(distances[start:stop], known[start:stop], nearest, theirs)
                reached -= stop - start
            total = 0.0
            for place in range(NEAREST):
                total += 1 / (nearest[place] + 1e-9)
            for place in range(NEAREST):
                answers[event, member, theirs[place]] += 1 / (nearest[place] + 1e-9) / total
        count += labels[event] >= 0
