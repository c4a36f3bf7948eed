"""The forward and backward passes. Like all of this engine's kernel, it runs once: see `vectors`.

A sum across features is taken in an order that is fixed here, so its bits are the same on any CPU.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import add
from typing import Any

import numpy as np

from regrow.discovery.deep.layout import LANES, Layout, vectors_for
from regrow.vectors.code import Code

IN_REGISTERS = 7  # A layer of so many vectors has its sums there, even with 256-bit ones.
ROWS_AT_ONCE = 4  # A wider layer's sums are loaded once for so many rows.
NEGLIGIBLE = -30  # The log of a probability that counts as 0, and so leads to no denormals.


class Network:
    """`layout` says what `layers` and the `net` hold, and `run` what the arrays do."""

    def __init__(self, code: Code, layout: Layout, net: Any, layers: Any, arrays: Any) -> None:
        self.code, self.layout, self.net, self.arrays = code, layout, net, arrays
        self.layers = [layers[0][str(n)] for n in range(layout.last + 1)]
        self.about = [net[str(n)] for n in range(layout.last + 1)]
        self.where, self.fma = partial(code.apply, "where"), partial(code.apply, "fma")

    def forward(self, time: Any) -> None:
        self.take_input(time)
        for n in range(1, self.layout.last + 1):
            self.sum_inputs(n)
            if n in self.layout.hidden:
                self.activate(n)

    def take_input(self, time: Any) -> None:
        code, arrays, inputs = self.code, self.arrays, self.layers[0]
        for v in self.vectors(0):
            inputs.activity[v] = self.layout.background
        row = arrays["order"][time]
        start, stop = arrays["starts"][row], arrays["starts"][row + 1]
        for at in code.loop(start, stop):
            place = arrays["places"][arrays["columns"][at].astype("i8")]
            code.numbers(inputs.activity)[place] = arrays["values"][at]
            if not self.layout.has_dense_inputs:
                code.numbers(inputs.active)[at - start] = place.astype("u4")
        self.about[0].active = stop - start
        # The next sample is anywhere in a large table.
        row = arrays["order"][self.where(time + 1 < code.length(arrays["order"]), time + 1, time)]
        start, stop = arrays["starts"][row], arrays["starts"][row + 1]
        for line in code.loop(start >> 4, (stop >> 4) + 1):
            code.prefetch(arrays["values"][16 * line :])
            code.prefetch(arrays["columns"][16 * line :])
        if self.layout.standardises:
            self.standardise(time)

    def standardise(self, time: Any) -> None:
        """The statistics include this sample, which bounds the result. At first they are exact."""
        inputs, rate = self.layers[0], self.net.standardise_rate
        rate = self.greater(rate, 1 / (self.net.clock + time + 1).astype("f4"))
        for v in self.vectors(0):
            x = inputs.activity[v]
            gap = x - inputs.mean[v]
            inputs.mean[v] += rate * gap
            inputs.variance[v] = (1 - rate) * self.fma(rate * gap, gap, inputs.variance[v])
            deviation = np.sqrt(inputs.variance[v] + self.net.standardise_floor)
            inputs.activity[v] = (x - inputs.mean[v]) / deviation

    def sum_inputs(self, n: int) -> None:
        code, layer, count = self.code, self.layers[n], self.count_active(n - 1)
        is_narrow = vectors_for(self.layout.sizes[n]) <= IN_REGISTERS
        at_once = 1 if is_narrow else ROWS_AT_ONCE
        for v in self.vectors(n):
            layer.activity[v] = layer.biases.value[0][v]
        with self.held(n, layer.activity) as sums:
            for group in code.loop(0, (count + at_once - 1) >> (at_once.bit_length() - 1)):
                terms = []
                for at in (group * at_once + k for k in range(at_once)):
                    is_past = at >= count  # Then the group's first row is added again, times 0.
                    row = self.active_unit(n - 1, self.where(is_past, group * at_once, at))
                    signal = self.where(is_past, 0, self.number(n - 1, "activity", row))
                    terms += self.row_terms(n, row, signal)
                for v in self.vectors(n):
                    total = sums[v]
                    for weights, factor in terms:
                        total = self.fma(weights[v], factor, total)
                    sums[v] = total

    def row_terms(self, n: int, row: Any, factor: Any) -> list[tuple[Any, Any]]:
        """A row times a factor, as a sum of stored rows times others: a rule may owe it changes."""
        weights = self.layers[n].weights
        if not (self.layout.is_lazy and n in self.layout.learning):
            return [(weights.value[row], factor)]
        return [
            (
                weights[copy][row],
                self.fma(factor, owed, factor) if copy == "value" else factor * owed,
            )
            for copy in self.layout.copies
            for owed in [self.number(n - 1, f"owed_{copy}", row)]
        ]

    def activate(self, n: int) -> None:
        code, layer, about = self.code, self.layers[n], self.about[n]
        about.active = 0
        for v in self.vectors(n):
            activity, slope = self.hook("activation", "respond", layer.activity[v], width=LANES)
            layer.activity[v], layer.slope[v], layer.push[v] = activity, slope, 0
            bits = (((activity != 0) | (slope != 0)) & self.is_real(n, v)).bits().astype("i8")
            for first in (0, 8):  # A table lists the bits that are set in each byte.
                byte, unit = bits >> first & 255, code.value(v * LANES + first, "i8").astype("u4")
                listed = self.arrays["bits_of_byte"][byte].astype("u4") + unit
                code.numbers(layer.active, about.active, 8)[0] = listed
                about.active += byte.ones()

    def judge(self, target: Any) -> tuple[Any, Any, Any]:
        """Sets the outputs' push. Returns the hooks' error, the one scored, and the loss."""
        n = self.layout.last
        outputs = self.layers[n]
        if not self.layout.classifies:
            error = target - outputs.activity[0][0]
            outputs.push[0] = self.masked(n, 0, 2 * error, 0)
            return error, error * error, error * error
        top, total, first = (self.variable(each) for each in (-np.inf, 0, np.inf))
        for v in self.vectors(n):
            logits = self.masked(n, v, outputs.activity[v], -np.inf)
            top.value, outputs.activity[v] = self.greater(top.value, logits), logits
        greatest = top.value.fold(self.greater)
        for v in self.vectors(n):
            below = outputs.activity[v] - greatest
            outputs.push[v] = self.where(below < NEGLIGIBLE, 0, np.exp(below))
            total.value += outputs.push[v]
            first.value = self.lesser(first.value, self.where(below == 0, self.units(v), np.inf))
        whole, label = total.value.fold(add), target.astype("i8")
        for v in self.vectors(n):
            outputs.push[v] = self.where(self.units(v) == target, 1, 0) - outputs.push[v] / whole
        loss = np.log(whole) + (greatest - self.number(n, "activity", label))
        is_wrong = self.where(first.value.fold(self.lesser) == target, 0, 1)
        return self.number(n, "push", label), self.where(loss < np.inf, is_wrong, np.inf), loss

    def backward(self) -> None:
        for n in reversed(self.layout.learning[1:]):
            for row in self.active_units(n - 1):
                total, terms = self.variable(0), self.row_terms(n, row, self.code.value(1, "f4"))
                for v in self.vectors(n):
                    for weights, factor in terms:
                        pushed = weights[v] * factor if self.layout.is_lazy else weights[v]
                        total.value = self.fma(pushed, self.layers[n].push[v], total.value)
                self.pass_back(n - 1, row, total.value)

    def pass_back(self, n: int, unit: Any, products: Any) -> None:
        push = products.fold(add) * self.number(n, "slope", unit)
        self.code.numbers(self.layers[n].push)[unit] = push

    def hook(self, plugin: str, name: str, *arguments: Any, width: int | None = None) -> list[Any]:
        results = getattr(self.layout, plugin).run(
            name, self.code.apply, self.net[plugin], *arguments
        )
        return [self.code.value(each, np.float32, width) for each in results]

    def count_active(self, n: int) -> Any:
        is_dense = n == 0 and self.layout.has_dense_inputs
        return self.code.value(self.layout.sizes[0], "i8") if is_dense else self.about[n].active

    def active_unit(self, n: int, at: Any) -> Any:
        is_dense = n == 0 and self.layout.has_dense_inputs
        return at if is_dense else self.number(n, "active", at).astype("i8")

    def active_units(self, n: int) -> Iterator[Any]:
        """Last first: the cache still has the rows that the forward pass ended with."""
        count = self.count_active(n)
        return (self.active_unit(n, count - 1 - at) for at in self.code.loop(0, count))

    def vectors(self, n: int) -> Iterator[Any]:
        """The last is written out, so that only it needs a mask."""
        count = vectors_for(self.layout.sizes[n])
        yield from range(count - 1) if count <= IN_REGISTERS else self.code.loop(0, count - 1)
        yield count - 1

    @contextmanager
    def held(self, n: int, array: Any) -> Iterator[Any]:
        """An array of a layer's: in registers if it fits."""
        if (count := vectors_for(self.layout.sizes[n])) > IN_REGISTERS:
            yield array
            return
        copy = self.code.registers(count, LANES)
        for v in range(count):
            copy[v] = array[v]
        yield copy
        for v in range(count):
            array[v] = copy[v]

    def number(self, n: int, name: str, unit: Any) -> Any:
        return self.code.numbers(self.layers[n][name])[unit]

    def units(self, v: Any) -> Any:
        """The numbers of a vector's units, as floats."""
        return self.code.value(range(LANES), "f4", LANES) + self.code.value(v * LANES, "i8").astype(
            "f4"
        )

    def is_real(self, n: int, v: Any) -> Any:
        """Lanes past a layer's size have weights of 0, and no push."""
        return self.units(v) < self.layout.sizes[n]

    def masked(self, n: int, v: Any, values: Any, otherwise: float) -> Any:
        """For a vector that `vectors` gave."""
        is_whole = not isinstance(v, int) or (v + 1) * LANES <= self.layout.sizes[n]
        return values if is_whole else self.where(self.is_real(n, v), values, otherwise)

    def variable(self, first: Any) -> Any:
        return self.code.variable(first, width=LANES)

    def greater(self, one: Any, other: Any) -> Any:
        return self.where(other > one, other, one)

    def lesser(self, one: Any, other: Any) -> Any:
        return self.where(other < one, other, one)
