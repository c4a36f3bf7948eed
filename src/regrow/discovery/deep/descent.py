"""Moves the weights, as `updates` says and with as little work as it allows."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from regrow.discovery.deep.layout import LANES, vectors_for
from regrow.discovery.deep.network import Network
from regrow.discovery.definitions import Net
from regrow.discovery.expressions import Expression
from regrow.discovery.kernels.draws import dither, dithered, draw_bits, uniform
from regrow.discovery.programs import Program
from regrow.discovery.updates import evaluator_of, update_of

NOISE_BITS = 12  # Each row reads the pool of noise from one of 2**12 places.


class Descent:
    """One step's. `now` counts it, and `bits` are its random ones."""

    def __init__(self, network: Network, view: Net, now: Any, bits: Any, has_rule: bool) -> None:
        self.network, self.code, self.layout = network, network.code, network.layout
        self.layers, self.view, self.now, self.bits = network.layers, view, now, bits
        self.has_rule = has_rule and bool(self.layout.rule.hooks)
        self.update = update_of(self.layout.optimiser, self.layout.rule if has_rule else Program())
        self.skips_rows = self.layout.is_lazy or not (self.has_rule or self.layout.optimiser.hooks)
        self.statistics: dict[tuple[int, str, str], Any] = {}  # By layer, part and name.

    def take(self) -> None:
        network, layout = self.network, self.layout
        for n in layout.hidden if layout.tester.hooks and self.update.by_age else ():
            for v in self.code.loop(0, vectors_for(layout.sizes[n])):
                age = (self.now - self.layers[n].birth[v]).astype("f4")
                for k, term in enumerate(self.update.by_age):
                    self.layers[n][f"by_age.{k}"][v] = self.evaluator({"weight.age": age})(term)
        if not self.skips_rows:
            network.backward()
            self.measure()
        for n in reversed(layout.learning):
            for part in layout.parts(n):
                if part == "weights" and self.skips_rows:
                    for row in network.active_units(n - 1):
                        self.move_row(n, part, row, passes_back=n - 1 in layout.learning)
                elif part == "weights" and layout.settles:
                    self.move_unsettled(n)
                else:
                    for row in self.rows(n, part):
                        self.move_row(n, part, row)
            if layout.is_lazy:
                self.put_off(n)

    def rows(self, n: int, part: str) -> Iterator[Any]:
        count = self.layout.sizes[n - 1] if part == "weights" else 1
        return (count - 1 - at for at in self.code.loop(0, count))

    def move_unsettled(self, n: int) -> None:
        is_settled = self.code.numbers(self.layers[n - 1].is_settled)
        for row in self.rows(n, "weights"):
            is_idle = self.network.number(n - 1, "activity", row) == 0
            with self.code.when((is_settled[row] == 0) | np.logical_not(is_idle)):
                changes = self.move_row(n, "weights", row)
                is_settled[row] = (is_idle & ((changes != 0).bits() == 0)).astype("u4")

    def move_row(self, n: int, part: str, row: Any, passes_back: bool = False) -> Any:
        """Returns lanes that are 0 if nothing changed."""
        network, layout, layer = self.network, self.layout, self.layers[n]
        weights, of_row = layer[part], self.fields_of_row(n, part, row)
        is_tested, is_owed = part == "weights", layout.is_lazy and part == "weights"
        sums_incoming = is_tested and n in layout.hidden and layout.sums_incoming
        sums_outgoing = is_tested and layout.sums_outgoing(n - 1)
        owed = {copy: network.number(n - 1, f"owed_{copy}", row) for copy in layout.copies}
        back, outgoing, changes = (network.variable(0) for _ in range(3))
        for v in network.vectors(n):
            fields, stored = of_row(v), weights.value[row][v]
            if is_owed:
                late = reduce(add, (owed[copy] * weights[copy][row][v] for copy in owed))
                fields["weight.value"] = stored + late
            if passes_back:
                back.value = network.fma(fields["weight.value"], layer.push[v], back.value)
            evaluate = self.evaluator(fields)
            change = self.code.value(evaluate(self.update.change), "f4", LANES)
            if layout.settles:
                changes.value += abs(network.masked(n, v, change, 0))
            new = {name: evaluate(trace) for name, trace in self.update.traces}
            if self.has_rule:
                change = change + late if is_owed else change
                new["value"] = dithered(stored, change, dither(self.now - 1))
            elif layout.optimiser.hooks:
                new["value"] = stored + change
            else:
                new["value"] = network.fma(fields["rate"], layer.push[v], stored)
            if self.has_rule or layout.optimiser.hooks:
                new["value"] = network.masked(n, v, new["value"], 0)
            for name, values in new.items():
                weights[name][row][v] = values
            if sums_incoming:
                layer.incoming[v] += abs(new["value"]) - abs(stored)
            outgoing.value += abs(new["value"])
        if passes_back:
            network.pass_back(n - 1, row, back.value)
        if sums_outgoing:
            self.code.numbers(self.layers[n - 1].outgoing)[row] = outgoing.value.fold(add)
        return changes.value

    def put_off(self, n: int) -> None:
        """Adds this step's change to what the skipped rows are owed. The others are paid up."""
        network, below, copies = self.network, self.layers[n - 1], self.layout.copies
        zero = self.code.value(0, "f4")
        fields = dict.fromkeys(self.update.reads, zero) | self.fields_of_layer(n)
        shares = {}
        for copy in copies:
            evaluate = self.evaluator(fields | {f"weight.{copy}": zero + 1})
            shares[copy] = self.code.value(evaluate(self.update.change), "f4")
        for copy in copies:
            owed = below[f"owed_{copy}"]
            for v in network.vectors(n - 1):
                owed[v] += network.fma(shares["value"], owed[v], shares[copy])
            for row in network.active_units(n - 1):
                self.code.numbers(owed)[row] = 0

    def measure(self) -> None:
        """Takes the rule's statistics, in a pass of its own that stores nothing."""
        network, sizes = self.network, self.layout.sizes
        counts = {
            (n, part): sizes[n] * (sizes[n - 1] if part == "weights" else 1)
            for n in self.layout.learning
            for part in self.layout.parts(n)
        }
        for k, (scope, kind, term) in enumerate(self.update.statistics):
            join, nothing = (network.greater, -np.inf) if kind == "max" else (add, 0)
            found = {}
            for n, part in counts:
                total = network.variable(nothing)
                for row in self.rows(n, part):
                    of_row, in_row = self.fields_of_row(n, part, row), network.variable(nothing)
                    for v in network.vectors(n):
                        terms = self.code.value(self.evaluator(of_row(v))(term), "f4", LANES)
                        terms = network.masked(n, v, terms, nothing)
                        in_row.value = join(in_row.value, terms)
                    total.value = join(total.value, in_row.value)
                found[n, part] = total.value.fold(join)
            for place in counts:
                group = list(counts) if scope == "net" else [place]
                divisor = float(sum(map(counts.__getitem__, group))) if kind == "mean" else 1
                whole = reduce(join, map(found.__getitem__, group))
                self.statistics[*place, f"statistic.{k}"] = whole / divisor

    def fields_of_layer(self, n: int) -> dict[str, Any]:
        step, fan_in = self.network.about[n].step, float(self.layout.sizes[n - 1])
        return {"weight.step": step, "weight.fan_in": fan_in, "weight.layer": float(n)}

    def fields_of_row(self, n: int, part: str, row: Any) -> Callable[[Any], dict[str, Any]]:
        """For each of its vectors, the weights' fields. LLVM drops those that nothing reads."""
        network, code, layer = self.network, self.code, self.layers[n]
        shared = self.fields_of_layer(n)
        shared |= {key[2]: each for key, each in self.statistics.items() if key[:2] == (n, part)}
        signal = (
            network.number(n - 1, "activity", row) if part == "weights" else code.value(1, "f4")
        )
        shared["rate"] = shared["weight.step"] * signal
        bits = draw_bits(draw_bits(self.bits, -2 * n - (part == "biases")), row.astype("u4"))
        noise, normals = (
            code.numbers(network.arrays["noise"], (each >> 32 - NOISE_BITS).astype("i8"), LANES)
            for each in (bits, draw_bits(bits, 0))
        )
        by_age = self.ages(n, part, row)

        def of_vector(v: Any) -> dict[str, Any]:
            stored = {name: layer[part][name][row][v] for name in layer[part].names()}
            drawn = 2 * uniform(draw_bits(bits, network.units(v).astype("i4").view("u4") + 1)) - 1
            drawn = drawn if self.layout.is_uniform else normals[v]
            own = {
                "descent": shared["rate"] * layer.push[v],
                "gradient": -signal * layer.push[v],
                "noise": noise[v],
                "fresh": network.about[n][f"{part}_scale"] * drawn,
            }
            for name, values in stored.items():
                own[name if name in self.layout.copies else f"traces.{name}"] = values
            return shared | by_age(v) | {f"weight.{name}": each for name, each in own.items()}

        return of_vector

    def ages(self, n: int, part: str, row: Any) -> Callable[[Any], dict[str, Any]]:
        """A weight is as old as the younger of its ends, whose functions of age it takes."""
        network, layer = self.network, self.layers[n]
        names = [f"by_age.{k}" for k in range(len(self.update.by_age))]
        aging = self.layout.hidden if self.layout.tester.hooks else ()
        birth = self.code.value(0, "u4")
        if part == "weights" and n - 1 in aging:
            birth = network.number(n - 1, "birth", row)
            below = {name: network.number(n - 1, name, row) for name in names}
        else:
            evaluate = self.evaluator({"weight.age": self.now.astype("f4")})
            below = dict(zip(names, map(evaluate, self.update.by_age), strict=True))

        def of_vector(v: Any) -> dict[str, Any]:
            if n not in aging:
                return below
            if part == "biases" or n == 1:
                return {name: layer[name][v] for name in names}
            is_younger = layer.birth[v] ^ 2**31 > birth ^ 2**31  # Integers compare as signed.
            return {name: network.where(is_younger, layer[name][v], below[name]) for name in names}

        return of_vector

    def evaluator(self, fields: dict[str, Any]) -> Callable[[Expression], Any]:
        return evaluator_of(fields, self.view, self.network.net, self.code.apply)
