"""Moves the weights of a block of learners, as `updates` says."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from regrow.discovery.definitions import Net
from regrow.discovery.kernels.draws import dither, dithered, draw_bits, uniform
from regrow.discovery.lanes.layout import Layout
from regrow.discovery.lanes.units import Span
from regrow.discovery.updates import evaluator_of, gate_of


class Descent:
    """One step's. `seen` is its input, and `now` counts it in the batch, as births do."""

    def __init__(self, learning: Any, view: Net, seen: list[Any], clock: Any) -> None:
        self.code, self.net, self.units = learning.code, learning.net, learning.units
        self.layout: Layout = learning.layout
        self.features, self.noise = learning.features, learning.arrays["noise"]
        self.view, self.seen, self.now, self.bits = view, seen, learning.now, learning.bits
        self.update, self.dither = self.layout.update, dither(clock)
        self.noise_places = [
            draw_bits(purpose, clock).astype(np.int64) * self.net.noise_period >> 32
            for purpose in (1, 2)
        ]
        self.output_push = 2 * self.net.output_step * view.error
        self.feature_push = 2 * self.net.feature_step * view.error
        self.statistics: dict[str, dict[str, Any]] = {part: {} for part in self.counts}
        self.measure()

    @property
    def counts(self) -> dict[str, Any]:
        """Of the weights that learn, in each of the parts that torch would keep as a tensor."""
        layout, features = self.layout, self.net.features
        own = {"incoming": features * layout.inputs} if layout.learns_features else {}
        own |= {"bias": features} if own and layout.hidden_bias else {}
        return own | {"outgoing": features, "output bias": 1}

    def move(self, span: Span, *parts: str) -> None:
        layout, unit = self.layout, span.unit
        for i, _, fields in self.weights(span, *parts):
            evaluate = self.evaluator(fields)
            change = self.code.value(evaluate(self.update.change), "f4", layout.lanes)
            for name, values in [(name, evaluate(each)) for name, each in self.update.traces]:
                unit[name][i] = values
            value = fields["weight.value"]
            unit.weights[i] = (
                dithered(value, change, self.dither) if layout.rule.hooks else value + change
            )

    def weights(self, span: Span, *parts: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
        """Each one's place in its unit, its part and its fields. LLVM drops what nothing reads."""
        layout, net, unit, last = self.layout, self.net, span.unit, self.layout.fan_in
        by_age = self.evaluator({"weight.age": self.now - unit.birth})
        shared = {f"by_age.{k}": by_age(each) for k, each in enumerate(self.update.by_age)}
        push = self.feature_push * unit.weights[last] * unit.slope
        gradient = -2 * self.view.error * unit.weights[last] * unit.slope
        places = {"incoming": range(layout.inputs), "bias": [layout.inputs]}
        scales = {"incoming": net.weight_scale, "outgoing": net.output_scale}
        for part, i in ((p, i) for p in parts if p in self.counts for i in places.get(p, [last])):
            if i < last:
                own = dict(descent=self.scale(push, self.seen[i]), step=net.feature_step)
                own |= dict(
                    gradient=self.scale(gradient, self.seen[i]), fan_in=float(layout.inputs)
                )
            else:
                signal = unit.activity if part == "outgoing" else 1
                own = dict(descent=self.output_push * signal, step=net.output_step)
                own |= dict(gradient=-2 * self.view.error * signal, fan_in=net.features)
            own["layer"] = 1.0 if i < last else 2.0
            own |= self.stored(span, i, scales.get(part, 0))
            own = {f"weight.{name}": value for name, value in own.items()}
            yield i, part, shared | self.statistics[part] | own

    def stored(self, span: Span, i: int, scale: Any) -> dict[str, Any]:
        def at_places(read: Callable[[Any], Any]) -> Any:
            return self.units.across(span, lambda index: read(index * (self.layout.fan_in + 1) + i))

        unit, reads = span.unit, self.update.reads
        own = {f"traces.{name}": unit[name][i] for name, _ in self.update.traces}
        own["value"] = unit.weights[i]
        if "weight.noise" in reads:
            own["noise"] = at_places(lambda place: self.noise[self.noise_places[0] + place])
        if "weight.initial" in reads:
            own["initial"] = unit.initial[i]
        if "weight.fresh" in reads:
            counters = at_places(lambda place: (place + 2**30).astype(np.uint32))
            drawn = 2 * uniform(draw_bits(self.bits, counters)) - 1
            normal = at_places(lambda place: self.noise[self.noise_places[1] + place])
            own["fresh"] = scale * self.code.apply("where", self.net.is_uniform > 0, drawn, normal)
        return own

    def scale(self, push: Any, signal: Any) -> Any:
        if not self.layout.takes_codes:
            return push * signal
        # A mask, which leaves the multipliers free. Bit 29 is set in 1.0.
        return (push.view(np.uint32) & -(signal.view(np.uint32) >> 29)).view(np.float32)

    def measure(self) -> None:
        """Takes the rule's statistics, in a pass of its own that stores nothing."""
        code, gate = self.code, gate_of(self.layout.rule)

        def greater(one: Any, other: Any) -> Any:
            return code.apply("where", other > one, other, one)

        for k, (scope, kind, term) in enumerate(self.update.statistics):
            join, nothing = (greater, -np.inf) if kind == "max" else (add, 0)
            totals = {part: code.variable(nothing, width=self.layout.lanes) for part in self.counts}

            def take(span: Span, *parts: str) -> None:
                for _, part, fields in self.weights(span, *parts):
                    totals[part].value = join(totals[part].value, self.evaluator(fields)(term))  # noqa: B023

            with code.when((self.evaluator({})(gate) != 0).any()) if gate else nullcontext():
                take(self.units.bias, "output bias")
                for index in code.loop(0, self.features):
                    take(self.units.one(index), "incoming", "bias", "outgoing")
            for part in self.counts:
                group = list(self.counts) if scope == "net" else [part]
                whole = reduce(join, (totals[each].value for each in group))
                divisor = sum(map(self.counts.__getitem__, group)) if kind == "mean" else 1
                self.statistics[part][f"statistic.{k}"] = whole / divisor

    def evaluator(self, fields: dict[str, Any]) -> Any:
        return evaluator_of(fields, self.view, self.net, self.code.apply)
