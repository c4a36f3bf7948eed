"""The latest labelled rows, as they came and standardised. All members learn from these."""

import numpy as np

from regrow.feedback.state import Notes

HELD, RESCALE_EVERY = 4096, 512  # Labels.
CAPACITY = HELD + RESCALE_EVERY  # A stretch's labels go in before the members meet them.
FURTHEST = 5  # Deviations. No outlier counts for more.


def blank(columns: int) -> Notes:
    return {
        "count": np.array(0),
        "labels": np.zeros(CAPACITY, np.int16),
        "raw": np.zeros((columns, CAPACITY), np.float32),
        "standard": np.zeros((CAPACITY, columns), np.float32),
        "centre": np.zeros(columns, np.float32),
        "scale": np.zeros(columns, np.float32),  # One over the deviation; 0 for a constant.
    }


def labels_until_rescaling(count: int) -> int:
    """It comes at each power of two, and then at even intervals."""
    period = min(RESCALE_EVERY, 1 << max(3, count.bit_length() - 1))
    return period - count % period


def standardised(memory: Notes, rows: np.ndarray) -> np.ndarray:
    """A gap becomes the centre."""
    standard = ((rows - memory["centre"]) * memory["scale"]).clip(-FURTHEST, FURTHEST)
    standard[np.isnan(standard)] = 0
    return np.ascontiguousarray(standard)


def add(memory: Notes, rows: np.ndarray, standard: np.ndarray, labels: np.ndarray) -> None:
    places = (memory["count"] + np.arange(len(labels))) % CAPACITY
    memory["raw"][:, places], memory["standard"][places] = rows.T, standard
    memory["labels"][places] = labels
    memory["count"] += len(labels)


def rescale(memory: Notes) -> None:
    """By the middle 98% of each column, so that a sentinel such as 9999 squeezes nothing."""
    held = memory["raw"][:, : memory["count"]]
    ordered = np.sort(held[:, :: -(-held.shape[1] // 1024)]).astype(float)  # Gaps come last.
    present = ~np.isnan(ordered)
    count = np.maximum(present.sum(1, keepdims=True), 1)
    cut = -(-count // 100)
    low, high = (np.take_along_axis(ordered, end % count, 1) for end in (cut, count - 1 - cut))
    middle = np.where(low < high, ordered.clip(low, high), ordered)  # A rare flag is no outlier.
    centre = np.nansum(middle, 1, keepdims=True) / count
    deviation = np.sqrt(np.nansum((middle - centre) ** 2, 1, keepdims=True) / count)
    is_constant = deviation <= 1e-6 * abs(centre) + 1e-30
    memory["centre"][:] = centre[:, 0]
    memory["scale"][:] = 1 / np.where(is_constant, np.inf, deviation)[:, 0]
    memory["standard"][: held.shape[1]] = standardised(memory, held.T)
