"""The growing rule of *Continual Learning with Delayed Feedback*, and its other readings."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from regrow.feedback.state import Grower
from regrow.feedback.strategies import colour
from regrow.feedback.strategy import Strategy


class PaperRule(Strategy):
    """When the queue overflows, draws a class and trains on the samples that match it best."""

    queue_size: int = Field(2000, ge=0, le=100_000)
    step: float = Field(1e-5, ge=0)
    moderate_factor: float = Field(5, ge=0)  # Multiplies the step, from the floor to the ceiling.
    confident_factor: float = Field(0.2, ge=0)  # Above the ceiling.
    floor: float = Field(0.5, ge=0, le=1)
    ceiling: float = Field(0.8, ge=0, le=1)
    # What they are compared with: the Bhattacharyya coefficient sqrt(p), or p. With "mixed", the
    # floor is on sqrt(p) and the ceiling is on the sample's top probability.
    thresholds: Literal["coefficient", "probability", "mixed"] = "coefficient"
    feedback: Literal["random", "predicted"] = "random"  # The trees use the newest prediction.
    batch: int = Field(1, ge=1, le=1024)
    colour: bool = False
    pass_share: float = Field(1, ge=0, le=1)  # A control for the colour gate: passes at random.
    drain: bool = False  # Whether the final queue is emptied by the same rule.

    def start(self, grower: Grower) -> None:
        if self.colour:
            x, y = grower.labelled_seeding_data("the colour gate")
            histograms, threshold = colour.references(x, y, len(grower.classes), grower.chance)
            grower.notes |= {"references": histograms, "threshold": np.array(threshold)}

    def on_sample(self, grower: Grower, slot: int) -> None:
        if grower.queue.size > self.queue_size:
            self._give_feedback(grower, slot)

    def on_end(self, grower: Grower) -> None:
        while self.drain and grower.queue.size:
            grower.clock += 1
            self._give_feedback(grower, grower.queue.oldest())

    def _give_feedback(self, grower: Grower, newest: int) -> None:
        queue = grower.queue
        if self.feedback == "random":
            label = int(grower.random.integers(len(grower.classes)))
        else:
            label = int(queue.probabilities[:, newest].argmax())
        factors = {
            slot: factor
            for slot in queue.likeliest(label, self.batch)
            if (factor := self._factor(queue.probabilities[:, slot], label))
        }
        passed = self._gate(grower, list(factors), label) if factors else []
        if not passed:
            grower.release([queue.oldest()], "gated" if factors else "unmatched")
            return
        targets = np.zeros((len(passed), len(grower.classes)), np.float32)
        targets[:, label] = 1
        weights = np.array([factors[slot] for slot in passed], np.float32)
        before = grower.model.learn(queue.samples[passed], targets, self.step, weights)
        queue.trained_as[passed] = label
        grower.release(passed, "learned", before)

    def _factor(self, probabilities: np.ndarray, label: int) -> float:
        """What multiplies the step; 0 if the sample does not qualify."""
        match = float(probabilities[label])
        match = match if self.thresholds == "probability" else math.sqrt(match)
        confidence = float(probabilities.max()) if self.thresholds == "mixed" else match
        if match < self.floor:
            return 0
        return self.confident_factor if confidence > self.ceiling else self.moderate_factor

    def _gate(self, grower: Grower, slots: list[int], label: int) -> list[int]:
        if self.colour:
            of_class = grower.notes["references"][label]
            reference = of_class[grower.chance.integers(len(of_class))]
            slots = [
                slot
                for slot in slots
                if reference @ colour.root_histogram(grower.queue.samples[slot])
                >= grower.notes["threshold"]
            ]
        if self.pass_share < 1:
            slots = [slot for slot in slots if grower.chance.random() < self.pass_share]
        return slots
