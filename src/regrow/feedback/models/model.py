"""One face for every kind of model that can grow."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


class Model(ABC):
    """Holds a copy, so the caller's model never changes."""

    wrapped: Any

    @abstractmethod
    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """(sample, class)."""

    @abstractmethod
    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """One update towards (sample, class) targets. Returns the probabilities before it."""

    @abstractmethod
    def state(self) -> Arrays: ...

    @abstractmethod
    def restore(self, state: Arrays) -> None: ...
