"""The growing loop: a model, a bounded queue, and a strategy that learns from the queue."""

import json
import sys
import warnings
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regrow import store
from regrow.feedback import saving
from regrow.feedback.columns import Columns
from regrow.feedback.models.estimators import Estimator, Fixed, Refitted
from regrow.feedback.models.model import Model
from regrow.feedback.queue import Queue
from regrow.feedback.state import Departure, Grower, Notes, filed, part
from regrow.feedback.strategies.paper_rule import PaperRule
from regrow.feedback.strategy import InBulk, Strategy

QUEUE_ARRAYS = ("samples", "probabilities", "numbers", "trained_as")
HOOKS = ("predict", "on_sample", "on_label")
MAX_CLASSES = 2000  # That labels may bring it to. More are surely no classes.


class Diverged(ValueError):
    """The model's answers are no longer numbers."""


class GrowingClassifier(Grower):
    """Predicts each sample of a stream as it arrives, and goes on learning from the stream.

    Args:
        model: A torch module that gives logits or probabilities, or a fitted scikit-learn
            classifier. A copy grows.
        strategy: If omitted, `Committee`; or, if there are further keywords, `PaperRule` with
            those as its settings.
        seeding_data: The labelled `(x, y)` that the model was trained on. Only the colour gate,
            and training a classifier with no `partial_fit`, cannot do without it.
    """

    def __init__(
        self,
        model: Any,
        strategy: Strategy | None = None,
        *,
        seed: int = 0,
        seeding_data: tuple[Any, Any] | None = None,
        **settings: Any,
    ) -> None:
        if strategy and settings:
            raise ValueError(f"give {', '.join(settings)} to the strategy, not to the grower")
        # By name, so that its code is no part of the identity of results that never use it.
        strategy = strategy or (PaperRule(**settings) if settings else Strategy.parse("Committee"))
        self.strategy = strategy
        self.columns = Columns(getattr(model, "feature_names_in_", None), not _is_torch(model))
        pair = seeding_data and (self.columns.rows(seeding_data[0]), np.asarray(seeding_data[1]))
        if pair and pair[0].shape[:1] != pair[1].shape:
            raise ValueError("seeding_data must have one label for each sample")
        super().__init__(self._adapt(model, strategy.trains_model, pair), seed, pair)
        if strategy.keeps_frozen:
            is_fixed = isinstance(self.model, Fixed)
            self.frozen = self.model if is_fixed else self._adapt(model, False, None)
        self.owed: Notes = {}  # Labels that `evaluate` has yet to hand over.
        self.takes_gaps = False
        has_hooks = any(getattr(type(strategy), h) is not getattr(Strategy, h) for h in HOOKS)
        self.in_bulk = isinstance(strategy, InBulk) and not (strategy.queue_size or has_hooks)

    def _adapt(self, model: Any, trains: bool, seeding_data: Any) -> Model:
        if _is_torch(model):
            from regrow.feedback.models.cnn_model import adapted

            return adapted(model, trains)
        if not trains:
            return Fixed(model, self.columns)
        if hasattr(model, "partial_fit"):
            return Estimator(model, self.columns)
        if seeding_data is None:
            raise ValueError(
                f"{type(model).__name__} is no torch module and has no partial_fit, "
                "so it must be refitted: pass seeding_data=(x, y)"
            )
        return Refitted(model, self.columns, seeding_data, waits=self.strategy.needs_labels)

    def observe(self, sample: Any) -> np.ndarray:
        """Takes one unlabelled sample. Returns the probabilities of `classes`, before learning."""
        sample = self.checked(self.columns.row(sample)[None])[0, ...]
        self.departures, self.clock = [], self.seen
        if self.in_bulk:
            (probabilities,) = self.take(sample[None], np.zeros(1, int), np.full(1, -1))
            prediction = int(probabilities.argmax())
            self.departures.append(Departure(self.clock, self.clock, "expired", prediction, -1))
            return probabilities
        own = self._finite(self.model.probabilities(sample[None]))
        probabilities = self.strategy.predict(self, sample, own[0])
        slot = self.queue.add(self.seen, sample, probabilities)
        self.seen += 1
        self.strategy.on_sample(self, slot)
        if self.queue.size > self.strategy.queue_size:
            is_idle = type(self.strategy).on_sample is Strategy.on_sample
            oldest = self.queue.oldest()
            self.release([oldest], "expired", own if is_idle and oldest == slot else None)
        return probabilities

    def teach(self, sample: Any, label: Any) -> None:
        """Takes a late label, with its sample: an earlier one of the stream, or a new example."""
        sample = self.checked(self.columns.row(sample)[None])[0, ...]
        self.departures = []
        if pd.isna(label) or (place := self.admit(label)) < 0:
            return
        if self.in_bulk:
            self.take(sample[None], np.zeros(1, int), np.full(1, place))
        else:
            self.strategy.on_label(self, sample, place)

    def take(self, samples: np.ndarray, whose: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Many events at once; see `InBulk`. Returns the answers of the arrivals."""
        assert isinstance(self.strategy, InBulk)
        answers = self._finite(self.strategy.take(self, samples, whose, labels)[labels < 0])
        self.seen += len(answers)
        self.clock = self.seen - 1
        return answers

    def _finite(self, answers: np.ndarray) -> np.ndarray:
        if not np.isfinite(answers).all():
            number = self.seen + np.isfinite(answers).all(1).argmin()
            raise Diverged(f"the model has diverged by sample {number}: lower the step")
        return answers

    def admit(self, label: Any) -> int:
        """A label's place in `classes`, which a new one joins; -1 if it cannot be learned."""
        label = np.asarray(label).tolist()
        if (place := int(self.places([label], others=-1)[0])) >= 0:
            return place
        self.check_new_class(label)
        if not self.strategy.add_class(self):
            if self.strategy.needs_labels:
                name = type(self.strategy).__name__
                warnings.warn(
                    f"{name} cannot learn the new class {label!r}; Committee can", stacklevel=3
                )
            return -1
        is_whole = self.classes.dtype.kind in "iu" and label == int(label)
        self.classes = np.append(self.classes, int(label) if is_whole else label)
        return len(self.classes) - 1

    def check_new_class(self, label: Any) -> None:
        """Refuses what is rather a known class in another spelling, or no class at all."""
        known = self.classes.tolist()
        is_number = isinstance(label, Number)
        spellings = {str(each).strip().casefold() for each in known}
        if (
            is_number != isinstance(known[0], Number)
            or str(label).strip().casefold() in spellings
            or (is_number and label % 1 and self.classes.dtype.kind != "f")
            or len(known) >= MAX_CLASSES
        ):
            raise ValueError(f"the label {label!r} is not one of the model's classes, {known[:20]}")

    def finish(self) -> None:
        """Ends the stream: `departures` then lists every sample that was still queued."""
        self.departures, self.owed = [], {}
        self.strategy.on_end(self)
        slots = self.queue.slots()
        for first in range(0, len(slots), 256):
            self.release(slots[first : first + 256].tolist(), "stayed")

    def checked(self, samples: np.ndarray) -> np.ndarray:
        """The next samples, in the queue's type. The first of all shows their shape."""
        is_started = hasattr(self, "queue")
        if is_started and samples.shape[1:] != self.example.shape:
            shape, expected = samples.shape[1:], self.example.shape
            raise ValueError(f"sample {self.seen} has shape {shape}, not {expected}")
        like = (
            self.example if is_started else self.seeding_data[0] if self.seeding_data else samples
        )
        if like.dtype == object:
            samples = samples.astype(object, copy=False)
        elif samples.dtype == object:
            samples = self.columns.as_floats(samples)
        self._check_values(samples)
        if not is_started:
            self._allocate(samples[0, ...])
            try:
                self.strategy.start(self)
            except Exception:
                del self.queue  # Or the next sample would meet a strategy that is half made.
                raise
        return samples

    def _check_values(self, samples: np.ndarray) -> None:
        if samples.dtype != object and np.isfinite(samples.sum(dtype=float)):
            return
        rows = samples.reshape(len(samples), -1)
        if (infinite := ((rows == np.inf) | (rows == -np.inf)).any(1)).any():
            raise ValueError(f"sample {self.seen + infinite.argmax()} holds infinity")
        if not self.takes_gaps and (gaps := pd.isna(rows).any(1)).any():
            try:
                self._finite(self.model.probabilities(samples[[gaps.argmax()]]))
            except (TypeError, ValueError) as error:
                number = self.seen + gaps.argmax()
                raise ValueError(
                    f"sample {number} holds NaN, and the model cannot take it"
                ) from error
            self.takes_gaps = True

    def _allocate(self, example: np.ndarray) -> None:
        self.classes = getattr(self.model.wrapped, "classes_", None)  # type: ignore[assignment]
        if self.classes is None:
            self.classes = np.arange(self.model.probabilities(example[None]).shape[1])
        self.example = example.copy()
        self.queue = Queue(self.strategy.queue_size + 1, example, len(self.classes))

    def save(self, path: Path | str) -> None:
        """Writes all that has changed since the grower was made, as NetCDF."""
        if not hasattr(self, "queue"):
            raise ValueError("the grower has seen no sample yet, so there is nothing to save")
        arrays = filed("queue", {name: getattr(self.queue, name) for name in QUEUE_ARRAYS})
        arrays |= filed("model", self.model.state()) | filed("notes", self.notes)
        arrays |= filed("owed", self.owed)
        arrays["new_classes"] = self.classes[len(self.queue.probabilities) :].astype(object)
        if self.columns.names:
            arrays["columns"] = np.fromiter(self.columns.names, object)
        draws = json.dumps([each.bit_generator.state for each in (self.random, self.chance)])
        attributes = {"strategy": self.strategy.model_dump_json(), "draws": draws}
        store.save(saving.to_dataset(arrays).assign_attrs(attributes, seen=self.seen), path)

    @classmethod
    def restore(
        cls, path: Path | str, model: Any, *, seeding_data: tuple[Any, Any] | None = None
    ) -> "GrowingClassifier":
        """Goes on from `save`. Takes the model and seeding data that the saved grower was given."""
        data = store.load(path)
        if "strategy" not in data.attrs:
            raise ValueError(f"{path} is not a saved grower")
        arrays = saving.from_dataset(data)
        grower = cls(model, Strategy.parse(json.loads(data.strategy)), seeding_data=seeding_data)
        grower.columns.names = list(arrays.get("columns", ())) or grower.columns.names
        grower.model.restore(part(arrays, "model"))
        grower._allocate(arrays["queue.samples"][0, ...])
        if len(grower.classes) != len(arrays["queue.probabilities"]):
            raise ValueError(f"{path} was saved with a model of other classes")
        for label in arrays.get("new_classes", ()):
            grower.classes = np.append(grower.classes, label)
        vars(grower.queue).update(part(arrays, "queue"))
        grower.queue.size = len(grower.queue.slots())
        grower.notes, grower.owed = part(arrays, "notes"), part(arrays, "owed")
        grower.seen, grower.clock = int(data.seen), int(data.seen) - 1
        for each, state in zip((grower.random, grower.chance), json.loads(data.draws), strict=True):
            each.bit_generator.state = state
        return grower


def _is_torch(model: Any) -> bool:
    torch = sys.modules.get("torch")  # A torch model cannot exist before torch is imported.
    return torch is not None and isinstance(model, torch.nn.Module)
