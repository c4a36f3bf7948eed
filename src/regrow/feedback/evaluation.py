"""`evaluate`: takes a grower through a stream, and hands it each label when that is due."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow.data.schedule import Schedule, schedule
from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.history import History
from regrow.feedback.state import Notes

BULK = 2**18  # Events in one call, times the greater of a sample's size and the classes.


def evaluate(
    grower: GrowingClassifier,
    x: Any,
    y: Any,
    *,
    times: Any = None,
    delay: Any = None,
    finish: bool = True,
    probabilities: bool = False,
) -> xr.Dataset:
    """A row for each sample, as they arrived. The score is `correct`: the answer on arrival.

    Args:
        y: Labels, for scoring. None or NaN is a label that nobody knows.
        times: When each sample arrives. If omitted, they arrive in the order given.
        delay: If omitted, the grower sees no label. Else one value, or one for each sample: a
            number of samples, a duration, or the time when the label came. If `times` are plain
            numbers, a delay is in their unit. A label comes just before the first later sample
            that arrives when it is due, or after; with infinity or a gap, never.
        finish: Whether the stream ends here. If not, the grower keeps its queue, and the next call
            hands over the labels that are still owed.
        probabilities: Whether to add every answer in full, as `probability` by sample and class.

    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> from regrow.feedback import GrowingClassifier, evaluate
    >>> x, y = load_digits(return_X_y=True)
    >>> grower = GrowingClassifier(MultinomialNB().fit(x[:500], y[:500]), queue_size=50)
    >>> history = evaluate(grower, x[500:700], y[500:700])
    >>> int((history["reason"] == "stayed").sum())
    50
    """
    x, y, strategy = grower.columns.rows(x), np.asarray(y), grower.strategy
    if y.shape != x.shape[:1] or not len(x):
        raise ValueError(f"x has {len(x)} samples, so y must have as many labels, and at least one")
    if delay is None and strategy.needs_labels and not strategy.can_do_without_labels:
        raise ValueError(f"{type(strategy).__name__} learns from labels: give their delay")
    plan = schedule(range(len(x)), grower.seen, times, delay)
    x = grower.checked(x)
    x, y = (x, y) if times is None else (x[plan.order], y[plan.order])
    run = _Run(grower, x, y, plan, probabilities)
    run.in_bulk() if grower.in_bulk else run.one_by_one()
    grower.owed = {} if finish else run.still_owed()
    if finish:
        grower.finish()
        run.history.note_departures()
    return run.dataset()


def owe(grower: GrowingClassifier, x: Any, y: np.ndarray, dues: np.ndarray) -> None:
    """Has `evaluate` hand over these labels of earlier samples, just before the samples `dues`."""
    if len(y):
        grower.owed = {"samples": grower.columns.rows(x), "labels": y, "dues": dues}
        grower.owed["clock"] = np.array("samples", object)


class _Run:
    """Samples have places from 0. Those of labels owed from an earlier call are negative."""

    def __init__(
        self, grower: GrowingClassifier, x: np.ndarray, y: np.ndarray, plan: Schedule, keeps: bool
    ) -> None:
        self.grower, self.x, self.y, self.plan = grower, x, y, plan
        self.history = History(grower, len(x), keeps)
        self.is_known = ~pd.isna(y)
        self._check_labels(pd.unique(y[self.is_known]))
        owed = grower.owed or {"samples": x[:0], "labels": y[:0], "dues": np.empty(0)}
        if len(owed["dues"]) and owed["clock"].item() != plan.clock:
            raise ValueError(
                f"the last call's delays went by {owed['clock'].item()}, so these must"
            )
        self.earlier = owed["samples"]
        places = np.append(np.arange(-len(self.earlier), 0), np.flatnonzero(self.is_known))
        dues = np.append(owed["dues"], plan.dues[self.is_known])
        labels = np.append(owed["labels"].astype(object), y[self.is_known].astype(object))
        # The place of the sample that each label comes just before.
        before = np.maximum(plan.arrivals.searchsorted(dues), places + 1)
        order = np.lexsort((places, dues, before))
        self.labels = pd.DataFrame(dict(place=places, due=dues, before=before)).iloc[order]
        self.labels["label"] = pd.Series(labels, dtype=object)
        self.labels = self.labels[np.isfinite(self.labels.due)]

    def _check_labels(self, names: np.ndarray) -> None:
        new = names[self.grower.places(names, others=-1) < 0]
        for name in new.tolist():
            self.grower.check_new_class(name)
        if len(new) > max(100, len(self.y) // 2):
            raise ValueError(f"y has {len(new):,} values that are not among the model's classes")

    def _samples(self, places: np.ndarray) -> np.ndarray:
        """`places` are in order."""
        earlier, own = np.split(places, [places.searchsorted(0)])
        return np.concatenate([self.earlier[earlier], self.x[own]])

    def _events(self) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        """For each, whose it is, and its label's place in the list; -1 for an arrival."""
        coming = self.labels[self.labels.before < len(self.x)]
        codes, names = pd.factorize(coming.label)
        whose = np.insert(np.arange(len(self.x)), coming.before, coming.place)
        return whose, np.insert(np.full(len(self.x), -1), coming.before, codes), names.tolist()

    def one_by_one(self) -> None:
        whose, codes, names = self._events()
        for place, code in zip(whose.tolist(), codes.tolist(), strict=True):
            sample = (self.x if place >= 0 else self.earlier)[place, ...]
            if code >= 0:
                self.grower.teach(sample, names[code])
            else:
                self.history.note_answers(place, self.grower.observe(sample))
            self.history.note_departures()

    def in_bulk(self) -> None:
        for whose, labels in self._stretches():
            places, among = np.unique(whose, return_inverse=True)
            answers = self.grower.take(self._samples(places), among, labels)
            self.history.note_answers(whose[labels < 0], answers)
        self.history.note_that_none_was_queued()

    def _stretches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Events of bounded size. A new class's first label begins a stretch."""
        grower, (whose, codes, names) = self.grower, self._events()
        places = np.append(grower.places(np.array(names, object), others=-1), -1)
        firsts = np.unique(codes, return_index=True)[1][1:]
        size = max(1, BULK // max(64, self.x[0, ...].size, 2 * len(names)))
        starts = np.union1d(np.arange(0, len(whose), size), firsts[places[:-1] < 0])
        for own, code in zip(np.split(whose, starts[1:]), np.split(codes, starts[1:]), strict=True):
            if code[0] >= 0:
                places[code[0]] = grower.admit(names[code[0]])
            if (is_kept := (code < 0) | (places[code] >= 0)).any():
                yield own[is_kept], places[code[is_kept]]

    def still_owed(self) -> Notes:
        late = self.labels[self.labels.before >= len(self.x)].sort_values("place")
        owed = {"samples": self._samples(late.place.to_numpy()), "labels": late.label.to_numpy()}
        return owed | {"dues": late.due.to_numpy(), "clock": np.array(self.plan.clock, object)}

    def dataset(self) -> xr.Dataset:
        came = self.labels[(self.labels.before < len(self.x)) & (self.labels.place >= 0)]
        self.history.label_at[came.place] = self.history.numbers[came.before]
        times = {} if self.plan.times is None else dict(time=self.plan.times, row=self.plan.order)
        return self.history.dataset(self.y, self.is_known, **times)
