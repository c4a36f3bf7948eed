"""What is fixed when a kernel is compiled, and the records in which it keeps its numbers.

Layer 0 is the inputs, and the last is the outputs. A layer's weights are stored by their source: a
row goes from one unit below to all of the layer's. So a unit at 0 has a row that can be skipped.
"""

from typing import Any, NamedTuple

import numpy as np

from regrow.discovery.expressions import Expression
from regrow.discovery.programs import Program
from regrow.discovery.updates import Update, gate_of, update_of

LANES = 16  # On every CPU, since the order of a sum depends on it.


def vectors_for(count: int) -> int:
    return -(-count // LANES)


class Layout(NamedTuple):
    sizes: tuple[int, ...]
    classifies: bool
    background: float  # The value of an input that a sample does not list.
    standardises: bool
    hidden_bias: bool
    learns_features: bool
    is_uniform: bool  # Or else new weights are normal.
    activation: Program
    rule: Program
    tester: Program
    optimiser: Program
    generator: Program

    @property
    def last(self) -> int:
        return len(self.sizes) - 1

    @property
    def hidden(self) -> range:
        return range(1, self.last)

    @property
    def learning(self) -> range:
        return range(1 if self.learns_features else self.last, self.last + 1)

    @property
    def has_dense_inputs(self) -> bool:
        return self.standardises or self.background != 0

    def parts(self, n: int) -> list[str]:
        return ["weights", "biases"] if self.hidden_bias or n == self.last else ["weights"]

    @property
    def update(self) -> Update:
        return update_of(self.optimiser, self.rule)

    @property
    def gate(self) -> Expression | None:
        return gate_of(self.rule)

    @property
    def is_lazy(self) -> bool:
        """Whether a rule's work on skipped rows is put off. A tester would read stale weights."""
        may_wait = self.update.is_linear and not (self.tester.hooks or self.gate)
        return bool(self.rule.hooks) and may_wait

    @property
    def settles(self) -> bool:
        """Whether a row can be skipped once the rule has passed over it and changed nothing."""
        return bool(self.rule.hooks) and self.update.is_steady and not self.is_lazy

    @property
    def sums_incoming(self) -> bool:
        return "feature.mean_input_weight" in self.tester.reads + self.generator.reads

    def sums_outgoing(self, n: int) -> bool:
        is_read = "feature.output_weight" in self.tester.reads + self.generator.reads
        return is_read and n in self.hidden and self.sizes[n + 1] > 1

    @property
    def copies(self) -> list[str]:
        return ["value", "initial"] if "weight.initial" in self.update.reads else ["value"]

    @property
    def layers(self) -> np.dtype:
        return np.dtype([(str(n), self._layer(n)) for n in range(self.last + 1)])

    def _layer(self, n: int) -> list[Any]:
        shape = vectors_for(self.sizes[n]), LANES

        def for_units(names: Any, kind: str = "f4") -> list[Any]:
            return [(name, kind, shape) for name in names]

        def for_weights(rows: int) -> list[Any]:
            names = [*self.copies, *dict(self.update.traces)]
            return [(name, "f4", (rows, *shape)) for name in names]

        return [
            # Push is minus the gradient of the loss, by the unit's input.
            *for_units(["activity", "slope", "push"]),
            ("active", "u4", (shape[0] + 1, LANES)),  # Lists those whose activity or slope isn't 0.
            # What a lazy rule owes to a unit's row above, in shares of its value and its initial.
            *for_units(["owed_value", "owed_initial"]),
            *for_units(["birth", "is_settled"], "u4"),  # The second is of its row above.
            *for_units(f"by_age.{k}" for k in range(len(self.update.by_age))),
            *for_units(["score", "merit"]),
            *for_units(["incoming", "outgoing"]),  # Sums of the weights' magnitudes.
            ("traces", for_units(self.tester.feature_traces)),
            *for_units(["mean", "variance"] * (n == 0)),
            *[("weights", for_weights(self.sizes[n - 1])), ("biases", for_weights(1))] * (n > 0),
        ]

    @property
    def net(self) -> np.dtype:
        """The single numbers."""

        def numbers(names: Any, kind: str = "f4") -> list[Any]:
            return [(name, kind) for name in names]

        layer = [
            *numbers(["step", "weights_scale", "biases_scale"]),
            ("traces", numbers(self.tester.net_traces)),
            *numbers(["due", "replaced"], "f8"),  # Due is less than 1 between steps.
            ("active", "i8"),  # How many the list has.
        ]
        plugins = "activation", "rule", "tester", "optimiser", "generator"
        return np.dtype(
            [
                *[(str(n), layer) for n in range(self.last + 1)],
                *[(name, numbers(getattr(self, name).settings)) for name in plugins],
                ("traces", numbers(self.rule.net_traces)),
                *numbers(["standardise_rate", "standardise_floor"]),
                ("key", "u4"),
                *numbers(["clock", "subtask_end"], "i8"),  # In samples.
            ]
        )
