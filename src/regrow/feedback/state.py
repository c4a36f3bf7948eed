"""What a strategy sees of a grower: its model, its queue, and a place for notes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regrow.core.randomness import generator
from regrow.feedback.models.model import Model
from regrow.feedback.queue import Queue

Notes = dict[str, np.ndarray]


def filed(name: str, arrays: Notes) -> Notes:
    """With names that keep them apart from other notes."""
    return {f"{name}.{key}": array for key, array in arrays.items()}


def part(notes: Notes, name: str) -> Notes:
    """Undoes `filed`. The arrays are shared, not copied."""
    start = f"{name}."
    return {key[len(start) :]: array for key, array in notes.items() if key.startswith(start)}


class Departure(NamedTuple):
    """A sample leaving the queue. Classes are places in `Grower.classes`."""

    sample: int
    time: int
    reason: str
    prediction: int
    trained_as: int  # -1 if it was never trained on.


class Grower:
    queue: Queue
    classes: np.ndarray  # The model's, then any that labels have brought.
    example: np.ndarray  # A sample.
    frozen: Model  # The model as it was given, for a strategy that `keeps_frozen`.

    def __init__(self, model: Model, seed: int, seeding_data: tuple[Any, Any] | None) -> None:
        self.model, self.seeding_data = model, seeding_data
        # Two streams, so that switching a gate on leaves the classes drawn as they were.
        self.random, self.chance = generator(seed, "feedback"), generator(seed, "chance")
        self.notes: Notes = {}
        self.departures: list[Departure] = []  # Of the latest call alone, so memory stays bounded.
        self.seen = self.clock = 0

    def release(
        self, slots: list[int], reason: str, probabilities: np.ndarray | None = None
    ) -> None:
        """Takes samples off the queue, noting what the model says of them now."""
        queue = self.queue
        if probabilities is None:
            probabilities = self.model.probabilities(queue.samples[slots])
        for slot, prediction in zip(slots, probabilities.argmax(1).tolist(), strict=True):
            number, trained_as = int(queue.numbers[slot]), int(queue.trained_as[slot])
            self.departures.append(Departure(number, self.clock, reason, prediction, trained_as))
            queue.remove(slot)

    def places(self, labels: Sequence[Any] | np.ndarray, others: int | None = None) -> np.ndarray:
        """Where each label is in `classes`. One that is not there is `others`, or an error."""
        known = {label: place for place, label in enumerate(self.classes.tolist())}
        labels = np.asarray(labels).tolist()
        if others is None and (unknown := [each for each in labels if each not in known]):
            raise ValueError(
                f"the label {unknown[0]!r} is not one of the model's classes, {list(known)}"
            )
        return np.array([known.get(label, others) for label in labels], int)

    def labelled_seeding_data(self, purpose: str) -> tuple[np.ndarray, np.ndarray]:
        if self.seeding_data is None:
            raise ValueError(f"{purpose} needs seeding_data=(x, y)")
        return self.seeding_data[0], self.places(self.seeding_data[1])
