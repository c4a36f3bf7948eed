"""Strategies that train the model itself on real labels, whenever those come."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from regrow.feedback.models.model import Pace
from regrow.feedback.queue import room_for
from regrow.feedback.state import Grower, filed, part
from regrow.feedback.strategy import Strategy

CAUTION = 2.5  # The lead over the frozen model that a vote needs, in standard errors.


def one_hot(grower: Grower, labels: np.ndarray | list[int]) -> np.ndarray:
    return np.eye(len(grower.queue.probabilities), dtype=np.float32)[labels]


class FromLabels(Strategy):
    """With a `step`, the trained model answers. With none, steps are scaled to its weights, and it
    votes with the frozen model, which answers alone until labels show the vote to be better."""

    needs_labels = True
    keeps_frozen = True

    step: float | None = Field(None, ge=0)
    pace: float = Field(1e-3, ge=0, le=1)  # Scales steps to the weights, if no `step`.

    @abstractmethod
    def learn(self, grower: Grower, sample: np.ndarray, label: int) -> None: ...

    def start_learning(self, grower: Grower) -> None:
        """Makes the notes that `learn` needs."""

    def start(self, grower: Grower) -> None:
        self.start_learning(grower)
        if self.step is None:
            from regrow.feedback.committee import features, vote  # Late: they import Numba.

            grower.notes["texts"] = features.text_columns(grower.example)
            grower.notes |= filed("vote", vote.blank(2, len(grower.classes)))

    def predict(self, grower: Grower, sample: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return _voted(grower, sample, probabilities, -1) if self.step is None else probabilities

    def on_label(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        if self.step is None:
            _voted(grower, sample, grower.model.probabilities(sample[None])[0], label)
        self.learn(grower, sample, label)

    def train(
        self, grower: Grower, x: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        step = Pace(self.pace) if self.step is None else self.step
        return grower.model.learn(x, one_hot(grower, labels), step, weights)


def _voted(grower: Grower, sample: np.ndarray, trained: np.ndarray, label: int) -> np.ndarray:
    from regrow.feedback.committee import features, vote

    answers = np.array([[grower.frozen.answers(sample[None])[0], trained]], np.float32)
    row = features.as_numbers(sample[None], grower.notes["texts"])
    return vote.cast(part(grower.notes, "vote"), row, np.array([label]), answers, CAUTION)[0]


class LateLabels(FromLabels):
    """One step on each label, as it comes."""

    def learn(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        self.train(grower, sample[None], np.array([label]))


class Replay(FromLabels):
    """Every few labels, one step on those and on others drawn from the most recent ones."""

    pace: float = Field(1.5e-3, ge=0, le=1)
    memory: int = Field(2000, ge=1, le=100_000)  # Labelled samples kept.
    every: int = Field(4, ge=1)  # Labels between steps.
    replayed: int = Field(20, ge=0, le=4096)  # Samples drawn from the memory for a step.

    def start_learning(self, grower: Grower) -> None:
        grower.notes["samples"] = room_for(self.memory, grower.example)
        grower.notes |= {"labels": np.zeros(self.memory, int), "count": np.array(0)}

    def learn(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        samples, labels, count = (grower.notes[key] for key in ("samples", "labels", "count"))
        samples[count % self.memory, ...], labels[count % self.memory] = sample, label
        count += 1
        if count % self.every == 0:
            replayed = 0 if grower.model.keeps_samples else self.replayed
            drawn = grower.random.integers(min(int(count), self.memory), size=replayed)
            batch = np.append((count - 1 - np.arange(self.every)) % self.memory, drawn)
            self.train(grower, samples[batch], labels[batch])


class SimilarSamples(FromLabels):
    """Queued samples that resemble a labelled one learn its label.

    Resemblance is the Bhattacharyya coefficient between the model's probabilities for the two.
    """

    queue_size: int = Field(1000, ge=1, le=100_000)
    neighbours: int = Field(3, ge=1, le=1024)
    floor: float = Field(0.95, ge=0, le=1)  # The least resemblance.
    weight: float = Field(0.1, ge=0)  # Of each neighbour, beside the labelled sample's 1.

    def learn(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        queue, (probabilities,) = grower.queue, grower.model.probabilities(sample[None])
        slots = queue.slots()
        resemblance = np.sqrt(probabilities) @ np.sqrt(queue.probabilities[:, slots])
        (close,) = np.nonzero(resemblance >= self.floor)
        nearest = close[np.argsort(-resemblance[close], kind="stable")[: self.neighbours]]
        chosen = slots[nearest].tolist()
        x = np.concatenate([sample[None], queue.samples[chosen]])
        weights = len(x) * np.array([1] + [self.weight] * len(chosen), np.float32)
        before = self.train(grower, x, np.full(len(x), label), weights)
        queue.trained_as[chosen] = label
        grower.release(chosen, "learned", before[1:])
