"""The growing loop: a model, a bounded queue, and a strategy that learns from the queue."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow import store
from regrow.feedback.models.estimators import Estimator, Refitted
from regrow.feedback.models.model import Model
from regrow.feedback.queue import Queue
from regrow.feedback.state import Grower
from regrow.feedback.strategies.paper_rule import PaperRule
from regrow.feedback.strategy import Strategy

QUEUE_ARRAYS = ("samples", "probabilities", "numbers", "trained_as")


class Diverged(ValueError):
    """The model's answers are no longer numbers."""


class GrowingClassifier(Grower):
    """Predicts each sample of a stream as it arrives, and goes on learning from the stream.

    Args:
        model: A torch module that gives logits or probabilities, or a fitted scikit-learn
            classifier. A copy grows.
        strategy: If omitted, `PaperRule`, with any further keywords as its settings.
        seeding_data: The labelled `(x, y)` that the model was trained on. Only the colour gate
            and classifiers without `partial_fit` need it.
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
        self.strategy = strategy or PaperRule(**settings)
        x = seeding_data[0] if seeding_data else None
        self.columns = getattr(model, "feature_names_in_", getattr(x, "columns", None))
        pair = seeding_data and (self.as_array(x), np.asarray(seeding_data[1]))
        super().__init__(_adapt(model, pair), seed, pair)

    def as_array(self, x: Any) -> np.ndarray:
        """A DataFrame's columns, or a row's, are matched by name with the model's."""
        names = x.keys() if isinstance(x, pd.DataFrame | pd.Series) else None
        if names is None or self.columns is None or isinstance(names, pd.RangeIndex):
            return np.asarray(x)
        if missing := [name for name in self.columns if name not in names]:
            raise ValueError(f"the model needs the column {missing[0]!r}; there are {list(names)}")
        return np.asarray(x[list(self.columns)])

    def observe(self, sample: Any) -> np.ndarray:
        """Takes one unlabelled sample. Returns its class probabilities, from before learning."""
        sample = self._checked(sample)
        probabilities = self.model.probabilities(sample[None])[0]
        if not np.isfinite(probabilities).all():
            raise Diverged(f"the model has diverged by sample {self.seen}: lower the step")
        self.departures, self.clock = [], self.seen
        probabilities = self.strategy.predict(self, sample, probabilities)
        slot = self.queue.add(self.seen, sample, probabilities)
        self.seen += 1
        self.strategy.on_sample(self, slot)
        if self.queue.size > self.strategy.queue_size:
            self.release([self.queue.oldest()], "expired")
        return probabilities

    def teach(self, sample: Any, label: Any) -> None:
        """Takes a late label, with its sample: an earlier one of the stream, or a new example."""
        sample = self._checked(sample)
        self.departures = []
        self.strategy.on_label(self, sample, int(self.places([label])[0]))

    def finish(self) -> None:
        """Ends the stream: `departures` then lists every sample that was still queued."""
        self.departures = []
        self.strategy.on_end(self)
        slots = self.queue.slots()
        for first in range(0, len(slots), 256):
            self.release(slots[first : first + 256].tolist(), "stayed")

    def start(self, example: np.ndarray) -> None:
        """Sizes the queue. Called by the first sample, which also shows a torch model's classes."""
        if not hasattr(self, "queue"):
            self._allocate(example)
            self.strategy.start(self)

    def _allocate(self, example: np.ndarray) -> None:
        count = self.model.probabilities(example[None]).shape[1]
        self.classes = getattr(self.model.wrapped, "classes_", np.arange(count))
        self.queue = Queue(self.strategy.queue_size + 1, example, count)

    def _checked(self, sample: Any) -> np.ndarray:
        sample = self.as_array(sample)
        if sample.dtype.kind != "f":  # Or the queue would round every later sample.
            sample = sample.astype(np.float64)
        if not np.isfinite(sample).all():
            raise ValueError(f"sample {self.seen} holds NaN or infinity")
        self.start(sample)
        if sample.shape != self.queue.samples.shape[1:]:
            expected = self.queue.samples.shape[1:]
            raise ValueError(f"sample {self.seen} has shape {sample.shape}, not {expected}")
        return sample

    def save(self, path: Path | str) -> None:
        """Writes all that has changed since the grower was made, as NetCDF."""
        if not hasattr(self, "queue"):
            raise ValueError("the grower has seen no sample yet, so there is nothing to save")
        queue = {name: getattr(self.queue, name) for name in QUEUE_ARRAYS}
        groups = {"model": self.model.state(), "queue": queue, "notes": self.notes}
        variables = {
            f"{group}.{name}": ([f"{group}.{name}.axis{n}" for n in range(array.ndim)], array)
            for group, arrays in groups.items()
            for name, array in arrays.items()
        }
        draws = json.dumps([each.bit_generator.state for each in (self.random, self.chance)])
        attributes = {
            "strategy": self.strategy.model_dump_json(),
            "draws": draws,
            "seen": self.seen,
        }
        store.save(xr.Dataset(variables, attrs=attributes), path)

    @classmethod
    def restore(
        cls, path: Path | str, model: Any, *, seeding_data: tuple[Any, Any] | None = None
    ) -> "GrowingClassifier":
        """Goes on from `save`. Takes the model and seeding data that the saved grower was given."""
        data = store.load(path)
        if "strategy" not in data.attrs:
            raise ValueError(f"{path} is not a saved grower")
        groups: dict[str, dict[str, np.ndarray]] = {"model": {}, "queue": {}, "notes": {}}
        for key, variable in data.variables.items():
            group, _, name = str(key).partition(".")
            groups[group][name] = variable.values
        grower = cls(model, Strategy.parse(json.loads(data.strategy)), seeding_data=seeding_data)
        grower.model.restore(groups["model"])
        grower._allocate(groups["queue"]["samples"][0])
        vars(grower.queue).update(groups["queue"])
        grower.queue.size = len(grower.queue.slots())
        grower.notes, grower.seen = groups["notes"], int(data.seen)
        grower.clock = grower.seen - 1
        for each, state in zip((grower.random, grower.chance), json.loads(data.draws), strict=True):
            each.bit_generator.state = state
        return grower


def _adapt(model: Any, seeding_data: tuple[np.ndarray, np.ndarray] | None) -> Model:
    torch = sys.modules.get("torch")  # A torch model cannot exist before torch is imported.
    if torch and isinstance(model, torch.nn.Module):
        from regrow.feedback.models.torch_model import TorchModel

        return TorchModel(model)
    if hasattr(model, "partial_fit"):
        return Estimator(model)
    if seeding_data is None:
        raise ValueError(
            f"{type(model).__name__} is no torch module and has no partial_fit, "
            "so it must be refitted: pass seeding_data=(x, y)"
        )
    return Refitted(model, *seeding_data)
