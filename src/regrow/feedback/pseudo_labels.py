"""The plain label-free baseline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from regrow.feedback.late_labels import one_hot
from regrow.feedback.strategy import Strategy

if TYPE_CHECKING:
    from regrow.feedback.grower import GrowingClassifier


class PseudoLabels(Strategy):
    """One step towards each confident prediction."""

    step: float = Field(1e-5, ge=0)
    floor: float = Field(0.8, ge=0, le=1)

    def on_sample(self, grower: GrowingClassifier, slot: int) -> None:
        queue, label = grower.queue, int(grower.queue.probabilities[:, slot].argmax())
        if queue.probabilities[label, slot] >= self.floor:
            before = grower.model.learn(queue.samples[[slot]], one_hot(grower, [label]), self.step)
            queue.trained_as[slot] = label
            grower.release([slot], "learned", before)
