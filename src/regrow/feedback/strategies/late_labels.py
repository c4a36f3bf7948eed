"""Strategies that learn from real labels, whenever those come.

The default steps suit a network that was seeded at a step of `SEEDED_AT`, with momentum.
"""

import numpy as np
from pydantic import Field

from regrow.feedback.queue import room_for
from regrow.feedback.state import Grower
from regrow.feedback.strategy import Strategy

SEEDED_AT = 1e-3


def one_hot(grower: Grower, labels: np.ndarray | list[int]) -> np.ndarray:
    return np.eye(len(grower.classes), dtype=np.float32)[labels]


class LateLabels(Strategy):
    """One step on each label, as it comes."""

    needs_labels = True

    step: float = Field(3e-5, ge=0)

    def on_label(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        grower.model.learn(sample[None], one_hot(grower, [label]), self.step)


class Replay(Strategy):
    """Every few labels, one step on those and on others drawn from the most recent ones."""

    needs_labels = True

    step: float = Field(1e-3, ge=0)
    memory: int = Field(2000, ge=1, le=100_000)
    every: int = Field(4, ge=1)
    replayed: int = Field(20, ge=0, le=4096)

    def start(self, grower: Grower) -> None:
        grower.notes["samples"] = room_for(self.memory, grower.queue.samples[0])
        grower.notes |= {"labels": np.zeros(self.memory, int), "count": np.array(0)}

    def on_label(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        samples, labels, count = (grower.notes[key] for key in ("samples", "labels", "count"))
        samples[count % self.memory], labels[count % self.memory] = sample, label
        count += 1
        if count % self.every == 0:
            drawn = grower.random.integers(min(int(count), self.memory), size=self.replayed)
            batch = np.append((count - 1 - np.arange(self.every)) % self.memory, drawn)
            grower.model.learn(samples[batch], one_hot(grower, labels[batch]), self.step)


class SimilarSamples(Strategy):
    """Queued samples that resemble a labelled one learn its label.

    Resemblance is the Bhattacharyya coefficient between the model's probabilities for the two.
    """

    needs_labels = True

    queue_size: int = Field(1000, ge=1, le=100_000)
    step: float = Field(3e-5, ge=0)
    neighbours: int = Field(3, ge=1, le=1024)
    floor: float = Field(0.95, ge=0, le=1)
    weight: float = Field(0.1, ge=0)  # Of each neighbour, beside the labelled sample's 1.

    def on_label(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        queue, (probabilities,) = grower.queue, grower.model.probabilities(sample[None])
        slots = queue.slots()
        resemblance = np.sqrt(probabilities) @ np.sqrt(queue.probabilities[:, slots])
        (close,) = np.nonzero(resemblance >= self.floor)
        nearest = close[np.argsort(-resemblance[close], kind="stable")[: self.neighbours]]
        chosen = slots[nearest].tolist()
        x = np.concatenate([sample[None], queue.samples[chosen]])
        weights = len(x) * np.array([1] + [self.weight] * len(chosen), np.float32)
        before = grower.model.learn(x, one_hot(grower, [label] * len(x)), self.step, weights)
        queue.trained_as[chosen] = label
        grower.release(chosen, "learned", before[1:])
