"""`evaluate`: takes a grower through a stream, and writes down what became of each sample."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow.feedback.grower import GrowingClassifier

REASONS = ["stayed", "learned", "unmatched", "gated", "expired"]


def evaluate(
    grower: GrowingClassifier, x: Any, y: Any, *, delay: Any = None, finish: bool = True
) -> xr.Dataset:
    """A row for each sample. The score is `correct`: the prediction on arrival, counted once.

    Args:
        y: Labels, for scoring. None or NaN is a label that nobody knows.
        delay: If omitted, the grower sees no label. Else a number, or one for each sample (infinity
            or NaN for never): the label of sample i comes just before sample i + delay, and never
            before sample i + 1. Labels due after the last sample do not come.
        finish: Whether the stream ends here. If not, the grower keeps its queue.

    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> x, y = load_digits(return_X_y=True)
    >>> grower = GrowingClassifier(MultinomialNB().fit(x[:500], y[:500]), queue_size=50)
    >>> history = evaluate(grower, x[500:700], y[500:700])
    >>> int((history["reason"] == "stayed").sum())
    50
    """
    x, y = grower.as_array(x), np.asarray(y)
    if y.shape != x.shape[:1] or not len(x):
        raise ValueError(f"x has {len(x)} samples, so y must have as many labels, and at least one")
    for number, sample in enumerate(x):
        if not np.isfinite(sample).all():
            raise ValueError(f"sample {number} holds NaN or infinity")
    grower.start(x[0] if x.dtype.kind == "f" else x[0].astype(np.float64))
    is_known, labels = ~pd.isna(y), np.full(len(y), -1)
    labels[is_known] = grower.places(y[is_known])
    schedule = _schedule(delay, is_known)

    first = grower.seen
    predictions, confidences = np.empty(len(x), int), np.empty(len(x), np.float32)
    left_at, on_leaving, trained_as, label_at, reasons = np.full((5, len(x)), -1, np.int32)

    def note_departures() -> None:
        for departure in grower.departures:
            if (row := departure.sample - first) >= 0:
                left_at[row], reasons[row] = departure.time, REASONS.index(departure.reason)
                on_leaving[row], trained_as[row] = departure.prediction, departure.trained_as

    for time, sample in enumerate(x):
        while schedule and schedule[-1][0] <= time:
            _, row = schedule.pop()
            grower.teach(x[row], y[row])
            label_at[row] = first + time
            note_departures()
        probabilities = grower.observe(sample)
        predictions[time] = probabilities.argmax()
        confidences[time] = probabilities[predictions[time]]
        note_departures()
    if finish:
        grower.finish()
        note_departures()
    left_at[reasons == 0] = -1
    if grower.strategy.needs_labels:
        trained_as = np.where(label_at >= 0, labels, trained_as)

    columns = {
        "label": y,
        "prediction": grower.classes[predictions],
        "confidence": confidences,
        "correct": np.where(is_known, predictions == labels, np.nan).astype(np.float32),
        "left_at": left_at,
        "reason": np.array(REASONS)[reasons.clip(min=0)],
        "prediction_on_leaving": _named(grower.classes, on_leaving),
        "trained_as": _named(grower.classes, trained_as),
        "label_at": label_at,
    }
    variables = {name: ("sample", values) for name, values in columns.items()}
    return xr.Dataset(variables, {"sample": first + np.arange(len(x))})


def _schedule(delay: Any, is_known: np.ndarray) -> list[tuple[float, int]]:
    """When each label is due and whose it is, the next one last."""
    if delay is None:
        return []
    if np.asarray(delay).dtype.kind in "Mm" or isinstance(np.ravel(delay)[0], date | timedelta):
        raise ValueError("a delay is a number of samples, not a time or a duration")
    delays = np.asarray(delay, float)
    if delays.shape not in ((), is_known.shape) or (delays < 0).any():
        raise ValueError("delay must be one number or one for each sample, and at least 0")
    rows = np.arange(len(is_known))
    due = np.maximum(rows + delays, np.nextafter(rows, np.inf))
    arriving = rows[is_known & np.isfinite(due)]
    return sorted(zip(due[arriving].tolist(), arriving.tolist(), strict=True), reverse=True)


def _named(classes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Where there is no class: "" among names, -1 among counts, and NaN among other numbers."""
    if classes.dtype.kind in "OU":
        return np.where(places >= 0, classes[places], "")
    is_count = classes.dtype.kind in "iu" and classes.min() >= 0
    return np.where(
        places >= 0, classes[places].astype(int if is_count else float), -1 if is_count else np.nan
    )
