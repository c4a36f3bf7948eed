"""The plain label-free baseline."""

from pydantic import Field

from regrow.feedback.state import Grower
from regrow.feedback.strategies.late_labels import one_hot
from regrow.feedback.strategy import Strategy


class PseudoLabels(Strategy):
    """One step towards each confident prediction."""

    step: float = Field(1e-5, ge=0)
    floor: float = Field(0.8, ge=0, le=1)  # The least probability that counts as confident.

    def on_sample(self, grower: Grower, slot: int) -> None:
        queue, label = grower.queue, int(grower.queue.probabilities[:, slot].argmax())
        if queue.probabilities[label, slot] >= self.floor:
            before = grower.model.learn(queue.samples[[slot]], one_hot(grower, [label]), self.step)
            queue.trained_as[slot] = label
            grower.release([slot], "learned", before)
