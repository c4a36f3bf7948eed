"""What a strategy is: the part of growing that decides what to learn from, and when."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from regrow.core.named import Named
from regrow.feedback.state import Grower


class Strategy(Named):
    """Holds only settings. What it remembers goes in the grower's `queue` and `notes`.

    >>> from sklearn.naive_bayes import GaussianNB
    >>> from regrow.feedback import GrowingClassifier, Strategy
    >>> class Hedge(Strategy):
    ...     def predict(self, grower, sample, probabilities):
    ...         return (probabilities + 1 / len(probabilities)) / 2
    >>> model = GaussianNB().fit([[0], [1], [10], [11]], ["low", "low", "high", "high"])
    >>> GrowingClassifier(model, Hedge()).observe([10]).tolist()
    [0.75, 0.25]
    """

    known = {}
    needs_labels: ClassVar[bool] = False
    can_do_without_labels: ClassVar[bool] = False
    trains_model: ClassVar[bool] = True  # If so, a model that cannot learn is refused.
    keeps_frozen: ClassVar[bool] = False  # Whether it needs `grower.frozen`.

    queue_size: int = Field(0, ge=0, le=100_000)

    def start(self, grower: Grower) -> None:
        """Before the first sample is queued."""

    def predict(self, grower: Grower, sample: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """The grower's answer for a sample that has just arrived, given the model's."""
        return probabilities

    def on_sample(self, grower: Grower, slot: int) -> None:
        """After a sample is queued. If the queue is still too full then, its oldest expires."""

    def on_label(self, grower: Grower, sample: np.ndarray, label: int) -> None:
        """A labelled sample has arrived."""

    def add_class(self, grower: Grower) -> bool:
        """Makes room for a class that the model lacks, or says that it cannot."""
        return False

    def on_end(self, grower: Grower) -> None:
        """The stream is over."""


class InBulk(Strategy):
    """Has no queue, and takes many events in one call, which is far quicker for `evaluate`."""

    trains_model = False

    queue_size: int = Field(0, ge=0, le=0)

    @abstractmethod
    def take(
        self, grower: Grower, samples: np.ndarray, whose: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Event i is `samples[whose[i]]` with `labels[i]`, or arriving if that is -1.

        Returns (event, class) probabilities, of which those of arrivals are the answers.
        """


class Frozen(InBulk):
    """Learns nothing."""

    queue_size: int = Field(0, ge=0, le=100_000)  # With a queue, it takes samples one by one.

    def take(
        self, grower: Grower, samples: np.ndarray, whose: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        return grower.model.answers(samples)[whose]
