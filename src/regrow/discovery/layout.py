"""Where the kernel keeps each number. A row holds one number for each of `lanes` learners."""

from collections import namedtuple
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np

from regrow.discovery.definitions import Definition, Tester, WeightRule


@dataclass(frozen=True)
class Layout:
    """Everything that is fixed when a kernel is compiled."""

    lanes: ClassVar[int] = 16  # One 512-bit vector; with two, 40 features outgrow the L1 cache.
    inputs: int
    hidden_bias: bool  # Kept as the weight of one more input, which is always 1.
    learns_features: bool
    activation: Definition
    rule: Definition
    tester: Definition

    @property
    def has_rule(self) -> bool:
        return self.rule != WeightRule.definition()

    @property
    def has_tester(self) -> bool:
        return self.tester != Tester.definition()

    @property
    def fan_in(self) -> int:
        return self.inputs + self.hidden_bias

    @property
    def code_type(self) -> type:
        """The integer type whose bits hold one input."""
        return np.min_scalar_type(2**self.inputs - 1).type

    @cached_property
    def unit(self) -> Any:
        """The first row of each part of a feature's state; `end` is the number of rows.

        The output bias is kept as the outgoing weight of a last, empty feature.
        """
        return _first_rows(
            incoming=self.fan_in,
            outgoing=1,
            initial=(self.fan_in + 1) * self.has_rule,
            activity=1,
            slope=1,
            birth=1,  # In steps since the current batch of samples began.
            traces=len(self.tester.feature_traces),
        )

    @cached_property
    def net(self) -> Any:
        """Likewise for the state that belongs to a learner as a whole."""
        return _first_rows(
            features=1,
            feature_step=1,
            output_step=1,
            weight_scale=1,
            is_uniform=1,
            key=1,  # The bits of a uint32, as is `bits`.
            activation=len(self.activation.fields),
            rule=len(self.rule.fields),
            tester=len(self.tester.fields),
            rule_traces=len(self.rule.net_traces),
            tester_traces=len(self.tester.net_traces),
            bits=1,
            dither=1,
            error=1,
            prediction=1,
            seen=self.fan_in,
            coming=self.fan_in,
            probe=self.fan_in,
        )

    def offsets(self, rows: Any) -> Any:
        return rows._make(row * self.lanes for row in rows)


def _first_rows(**sizes: int) -> Any:
    rows: Any = namedtuple("rows", [*sizes, "end"])  # type: ignore[misc]
    return rows(*accumulate(sizes.values(), initial=0))
