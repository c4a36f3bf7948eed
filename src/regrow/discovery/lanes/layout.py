"""What is fixed when a kernel is compiled, and the records in which it keeps its numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regrow.discovery.programs import Program
from regrow.discovery.updates import Update, update_of

LANES = 16  # One 512-bit vector; with two, 40 features outgrow the L1 cache.


class Layout(NamedTuple):
    inputs: int
    takes_codes: bool  # Whether an input comes as the bits of one integer.
    hidden_bias: bool  # Kept as the weight of one more input, which is always 1.
    learns_features: bool
    activation: Program
    rule: Program
    tester: Program
    optimiser: Program
    generator: Program
    lanes: int = LANES  # Learners in the block: a power of two.
    looks_up: bool = False  # Whether its features' responses are kept in a table.

    @property
    def abreast(self) -> int:
        """Features that lie side by side, so that few learners still fill a vector."""
        return LANES // self.lanes

    @property
    def fan_in(self) -> int:
        return self.inputs + self.hidden_bias

    @property
    def update(self) -> Update:
        return update_of(self.optimiser, self.rule)

    @property
    def keeps_initial(self) -> bool:
        return "weight.initial" in self.update.reads

    @property
    def unit(self) -> np.dtype:
        """`abreast` features. The output bias is the outgoing weight of a last, empty unit."""
        rows = self._replace(lanes=LANES)._rows
        weights = "f4", (self.fan_in + 1, LANES)  # The incoming ones, then the outgoing one.
        return np.dtype(
            [
                ("weights", *weights),
                *[("initial", *weights)] * self.keeps_initial,
                *[(name, *weights) for name, _ in self.update.traces],
                # Birth is in steps since the current batch of samples began.
                *rows(["activity", "slope", "birth"]),
                *rows(["score"] * bool(self.tester.hooks)),
                *rows(["merit"] * bool(self.generator.hooks)),
                ("traces", rows(self.tester.feature_traces)),
            ]
        )

    @property
    def net(self) -> np.dtype:
        """What belongs to a learner as a whole."""
        return np.dtype(
            [
                *self._rows(["features", "feature_step", "output_step"]),
                *self._rows(["weight_scale", "output_scale"]),
                *self._rows(["is_uniform", "is_tested", "prediction", "mature"]),
                *self._rows(["wanted", "total_score", "least_score", "worst"]),
                ("coming", "f4", (self.fan_in, self.lanes)),  # The input that was last predicted.
                *[
                    (name, self._rows(getattr(self, name).settings))
                    for name in ("activation", "rule", "tester", "optimiser", "generator")
                ],
                ("rule_traces", self._rows(self.rule.net_traces)),
                ("tester_traces", self._rows(self.tester.net_traces)),
                *self._rows(["key"], "u4"),
                # Due are the replacements owed: less than 1 between steps.
                *self._rows(["due", "replaced", "error_sum"], "f8"),
                ("clock", "i8"),  # Samples before the current batch.
                ("noise_period", "i8"),
            ]
        )

    def _rows(self, names: Sequence[str], kind: str = "f4") -> list[Any]:
        """A row holds a number for each lane."""
        return [(name, kind, (self.lanes,)) for name in names]
