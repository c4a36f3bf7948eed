"""What a strategy is: the part of growing that decides what to learn from, and when."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from regrow.core.named import Named
from regrow.feedback.state import Grower


class Strategy(Named):
    """Holds only settings. What it remembers goes in the grower's `queue` and `notes`."""

    known = {}
    needs_labels: ClassVar[bool] = False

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

    def on_end(self, grower: Grower) -> None:
        """The stream is over."""


class Frozen(Strategy):
    """Learns nothing."""
