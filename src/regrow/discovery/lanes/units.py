"""Finds a feature in a block's memory, where `layout.abreast` of them share each vector."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

from regrow.discovery.lanes.layout import Layout
from regrow.vectors.code import Code, Memory


class Span(NamedTuple):
    """One feature, or a group that lies side by side."""

    unit: Any  # Their `Layout.unit`.
    indices: list[Any]


class Units:
    def __init__(self, code: Code, layout: Layout, memory: Memory, features: Any) -> None:
        self.code, self.layout, self.memory, self.features = code, layout, memory, features
        self.groups = code.length(memory) - 1
        self.bias = Span(code.some_lanes(memory[self.groups], 0, layout.lanes), [features])

    def __getitem__(self, index: Any) -> Any:
        abreast = self.layout.abreast
        return self._member(index >> (abreast.bit_length() - 1), index & (abreast - 1))

    def one(self, index: Any) -> Span:
        return Span(self[index], [index])

    def group(self, number: Any) -> Span:
        """The last may be padded with features that take no part in a prediction."""
        abreast = self.layout.abreast
        return Span(self.memory[number], [number * abreast + k for k in range(abreast)])

    def members(self, number: Any) -> Iterator[Any]:
        """A loop over a group's units, less the padding."""
        for k, index in enumerate(self.group(number).indices):
            with self.code.when(index < self.features) if k else nullcontext():
                yield self._member(number, k)

    def across(self, span: Span, of_feature: Callable[[Any], Any]) -> Any:
        """The values that its features' indices give, side by side."""
        values = map(of_feature, span.indices)
        return self.code.join([self.code.value(v, v.dtype, self.layout.lanes) for v in values])

    def _member(self, group: Any, place: Any) -> Memory:
        lanes = self.layout.lanes
        return self.code.some_lanes(self.memory[group], place * lanes, lanes)
