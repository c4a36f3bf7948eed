"""Our own weight rule."""

from typing import Any

import numpy as np
from pydantic import Field

from regrow.discovery.definitions import Net, Weight, WeightRule
from regrow.discovery.tracing import fma

SETTLING = 50.0  # Steps after a surprise in which the usual error is not known yet.
YOUTH = 1000.0  # Below about this age, a rise in the error is too noisy to count in full.
SLIDE = 0.3  # A slow rise moves the weights by this share of what it takes off the age.
TINY = 1e-30  # Makes 0 / 0 be 0.


class Regrowth(WeightRule):
    """A net that ages as it learns, and that regrows in part when its error shows a change.

    Steps shrink with age. A sudden rise in the error makes the net young again, and slides its
    weights towards their initial values; a slow rise does a little of both. Errors are only ever
    compared with each other, so their size does not matter.
    """

    strength: float = Field(0.5, ge=0, le=1)  # How far the first layer slides at a surprise.
    reach: float = Field(1.0, ge=0, le=1)  # Later layers slide by this share of that.
    spread: float = Field(1.0, ge=0)  # Multiplies the first layer's initial weights.
    patience: float = Field(10_000, gt=0)  # The age at which steps are halved.
    ratio: float = Field(1.5, gt=0)  # A squared error so many times the usual one adds to doubt.
    proof: float = Field(2.4, gt=0)  # The doubt at which it is surprised.
    alertness: float = Field(20.0, ge=0, le=YOUTH)  # How fast a slow rise makes it younger.
    # For batches: each step, a weight that no sample used slides so far.
    idle: float | None = Field(None, ge=0, le=1)
    net_traces = ("usual", "lately", "doubt", "age", "pull")

    def trace_net(self, net: Net) -> tuple[float, ...]:
        old, squared = net.traces, net.error * net.error
        # Means over about the last quarter and sixteenth of its age. Suspect samples are not usual.
        rate = 4.0 / (old.age + 4.0)
        usual = fma(np.where(old.doubt < 1.0, rate, 0.0), squared - old.usual, old.usual)
        lately = fma(min(4.0 * rate, 1.0), squared - old.lately, old.lately)

        # Page's cumulative sum. Each term is bounded, so that no outlier is enough.
        evidence = squared / (squared + old.usual + TINY) - self.ratio / (1.0 + self.ratio)
        doubt: Any = np.where(old.age > SETTLING, max(old.doubt + evidence, 0.0), 0.0)
        if doubt > self.proof:
            return usual, lately, 0.0, 0.0, 1.0

        rise = np.clip(lately / (usual + TINY) - 1.0, 0.0, 1.0)
        share = self.alertness * rise / (old.age + YOUTH)
        return usual, lately, doubt, (old.age + 1.0) * (1.0 - share), SLIDE * share

    def change(self, weight: Weight, net: Net) -> float:
        is_first = weight.layer == 1.0
        pull = net.traces.pull * (self.strength if is_first else self.strength * self.reach)
        if self.idle is not None and weight.gradient == 0.0:
            pull = max(pull, self.idle)
        goal = self.spread * weight.initial if is_first else weight.initial
        pace = 1.0 / (1.0 + (net.traces.age / self.patience) ** 2)
        return fma(pull, goal - weight.value, pace * weight.descent)
