"""What became of each sample of a stream, noted as it happens."""

from typing import Any

import numpy as np
import xarray as xr

from regrow.feedback.grower import GrowingClassifier

REASONS = ["stayed", "learned", "unmatched", "gated", "expired"]


class History:
    """Of the grower's next `count` samples, which have places from 0."""

    def __init__(self, grower: GrowingClassifier, count: int, keeps_answers: bool) -> None:
        self.grower, self.numbers = grower, grower.seen + np.arange(count)
        self.predictions, self.confidences = np.empty(count, int), np.empty(count, np.float32)
        self.answers = np.zeros((count, 0), np.float32) if keeps_answers else None
        unknown = np.full((5, count), -1, np.int32)
        self.left_at, self.on_leaving, self.trained_as, self.reasons, self.label_at = unknown

    def note_answers(self, places: Any, answers: np.ndarray) -> None:
        self.predictions[places], self.confidences[places] = answers.argmax(-1), answers.max(-1)
        if self.answers is not None:
            if new := len(self.grower.classes) - self.answers.shape[1]:
                self.answers = np.pad(self.answers, [(0, 0), (0, new)])
            self.answers[places] = answers

    def note_departures(self) -> None:
        for each in self.grower.departures:
            if (place := each.sample - self.numbers[0]) >= 0:
                self.left_at[place], self.reasons[place] = each.time, REASONS.index(each.reason)
                self.on_leaving[place], self.trained_as[place] = each.prediction, each.trained_as

    def note_that_none_was_queued(self) -> None:
        self.left_at[:], self.on_leaving[:] = self.numbers, self.predictions
        self.reasons[:] = REASONS.index("expired")

    def dataset(self, y: np.ndarray, is_known: np.ndarray, **more: np.ndarray) -> xr.Dataset:
        classes, labels = self.grower.classes, np.full(len(y), -1, np.int32)
        labels[is_known] = self.grower.places(y[is_known], others=-1)
        trained_as = self.trained_as
        if self.grower.strategy.needs_labels:
            trained_as = np.where(self.label_at >= 0, labels, trained_as)
        columns = {
            "label": y,
            "prediction": classes[self.predictions],
            "confidence": self.confidences,
            "correct": np.where(is_known, self.predictions == labels, np.nan).astype(np.float32),
            "left_at": np.where(self.reasons == 0, -1, self.left_at),
            "reason": np.array(REASONS)[self.reasons.clip(min=0)],
            "prediction_on_leaving": _named(classes, self.on_leaving),
            "trained_as": _named(classes, trained_as),
            "label_at": self.label_at,
        }
        variables = {name: ("sample", values) for name, values in (columns | more).items()}
        history = xr.Dataset(variables, {"sample": self.numbers})
        if self.answers is not None:
            history.coords["class"] = classes
            history["probability"] = ("sample", "class"), self.answers
        return history


def _named(classes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Where there is no class: "" among names, -1 among counts, and NaN among other numbers."""
    if classes.dtype.kind in "OU":
        return np.where(places >= 0, classes[places], "")
    is_count = classes.dtype.kind in "iu" and classes.min() >= 0
    return np.where(
        places >= 0, classes[places].astype(int if is_count else float), -1 if is_count else np.nan
    )
