"""One face for every kind of model that can grow."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


class Pace(float):
    """In place of a step: the share of the weights' length by which a typical update moves them."""


class Model(ABC):
    """Holds a copy, so the caller's model never changes."""

    wrapped: Any
    keeps_samples = False  # If so, replaying them adds nothing.

    @abstractmethod
    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """(sample, class)."""

    @abstractmethod
    def answers(self, x: np.ndarray) -> np.ndarray:
        """The probabilities of a model that never learns, the same however samples are batched."""

    def has_features(self, example: np.ndarray) -> bool:
        """Whether it is a network whose last layer's inputs say more than such a sample does."""
        return False

    def answers_and_features(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.answers(x), x

    @abstractmethod
    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """One update towards (sample, class) targets. Returns the probabilities before it."""

    @abstractmethod
    def state(self) -> Arrays: ...

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...
