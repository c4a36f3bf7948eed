"""The learning step, from a batch of samples to updated weights, in the order that it happens.

This code is run once, and what it does to its values becomes the kernel (see `regrow.vectors`).
A value holds a number for each learner, or for each learner of a few features. No operation mixes
learners, so one's bits depend neither on its neighbours nor on the CPU.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np

from regrow.discovery.definitions import Feature, Net
from regrow.discovery.kernels.draws import draw_bits, step_bits, uniform
from regrow.discovery.kernels.generating import Birth
from regrow.discovery.lanes.descent import Descent
from regrow.discovery.lanes.layout import LANES, Layout
from regrow.discovery.lanes.responses import Responses
from regrow.discovery.lanes.units import Span, Units
from regrow.discovery.tasks.streams import EXACT_PROBE_BITS
from regrow.vectors.arrays import TINY
from regrow.vectors.code import Code, Memory

LAG = 4  # A group's activation waits this many groups, so the CPU need not wait for its input.


def learn(code: Code, layout: Layout, nets: Memory, **arrays: Memory) -> None:
    with code.in_registers(nets) as net:
        Learning(code, layout, net, **arrays).batch()


class Learning:
    """`block` says what the arrays hold, and `layout` what a `unit` and the `net` do."""

    def __init__(self, code: Code, layout: Layout, net: Any, units: Memory, **arrays: Any) -> None:
        self.code, self.layout, self.net, self.arrays = code, layout, net, arrays
        self.features, self.outgoing = net.features[0].astype(np.int64), layout.fan_in
        self.units = Units(code, layout, units, self.features)
        self.responses = Responses(self)
        self.where, self.fma = partial(code.apply, "where"), partial(code.apply, "fma")
        self.activation, self.rule, self.tester = (
            partial(self.hook, name) for name in ("activation", "rule", "tester")
        )

    def hook(self, plugin: str, name: str, *arguments: Any) -> list[Any]:
        program = getattr(self.layout, plugin)
        results = program.run(name, self.code.apply, self.net[plugin], *arguments)
        return [self.code.value(each, np.float32, self.layout.lanes) for each in results]

    def batch(self) -> None:
        code, net, arrays = self.code, self.net, self.arrays
        if self.layout.looks_up:
            for lane in code.loop(0, LANES):
                for index in code.loop(0, self.features):
                    self.responses.tabulate(lane, index)
        self.take_input(arrays["cuts"][0])
        self.predict(born_since=-np.inf)
        for segment in code.loop(0, code.length(arrays["opens"])):
            with code.when(arrays["opens"][segment] >= 0):
                self.begin_subtask(arrays["opens"][segment])
            net.error_sum = 0
            for time in code.loop(arrays["cuts"][segment], arrays["cuts"][segment + 1]):
                self.step(time)
            arrays["error_sums"][segment] = net.error_sum

    def begin_subtask(self, subtask: Any) -> None:
        """Sums each feature's derivative: on the first probe, and over all the others."""
        code, units, slopes = self.code, self.units, self.arrays["slopes"]
        self.clear_denormals()
        for group in code.loop(0, units.groups):
            z, total = self.on_probes(units.group(group).unit), code.variable(0, width=LANES)
            for probe in code.loop(1, code.length(self.arrays["probes"])):
                total.value += self.activation("respond", z(probe))[1]
            slopes[2 * subtask * units.groups + group] = self.activation("respond", z(0))[1]
            slopes[(2 * subtask + 1) * units.groups + group] = total.value

    def on_probes(self, unit: Any) -> Callable[[Any], Any]:
        """Gives a unit's weighted sum on a probe."""
        layout, probes, sums = self.layout, self.arrays["probes"], self.arrays["probe_sums"]
        if not layout.takes_codes or layout.inputs > EXACT_PROBE_BITS:
            return lambda probe: self.dot(unit, [probes[probe][i] for i in range(layout.fan_in)])
        # The probes count in binary, so each is an earlier one with one more bit set.
        for bit in self.code.loop(0, layout.inputs):
            for earlier in self.code.loop(0, 1 << bit):
                sums[earlier + (1 << bit)] = sums[earlier] + unit.weights[bit]
        bias = unit.weights[layout.inputs] if layout.hidden_bias else -0.0
        return lambda probe: sums[probe] + bias

    def step(self, time: Any) -> None:
        """One pass over the weights serves this sample's update and the next one's prediction."""
        code, layout, net, units = self.code, self.layout, self.net, self.units
        # Score the prediction, and take in the next input.
        error = self.gather("targets", time) - net.prediction
        net.error_sum += (error * error).astype(np.float64)
        seen = [net.coming[i] for i in range(layout.fan_in)]
        self.take_input(time + 1)

        # This step's random draws, and what the plug-ins remember of the net.
        clock, self.now = (net.clock + time).astype(np.uint32), (time + 1).astype(np.float32)
        self.bits = step_bits(net.key, clock)
        view = partial(Net, error, net.features, net.mature, uniform(self.bits))
        self.rule_view, self.tester_view = view(net.rule_traces), view(net.tester_traces)
        if layout.rule.hooks:
            traces = self.rule("trace_net", self.rule_view)
            net.rule_traces.update(layout.rule.net_traces, traces)
        if layout.tester.hooks:
            traces = self.tester("trace_net", self.tester_view)
            net.tester_traces.update(layout.tester.net_traces, traces)

        # Move the output bias, then each feature's weights, and predict from them as they move.
        descent = Descent(self, self.rule_view, seen, clock)
        descent.move(units.bias, "output bias")
        net.prediction, net.mature = units.bias.unit.weights[self.outgoing], 0
        lag = 0 if layout.looks_up else LAG
        for group in code.loop(0, units.groups + lag):
            with code.when(group < units.groups):
                span = units.group(group)
                descent.move(span, "incoming", "bias")
                if layout.looks_up:
                    coming = self.responses.looked_up[group]
                else:
                    coming = self.dot(span.unit, net.coming)  # It is activated below.
                descent.move(span, "outgoing")
                if layout.tester.hooks:
                    traces = self.tester("trace_feature", self.feature(span), self.tester_view)
                    span.unit.traces.update(layout.tester.feature_traces, traces)
                span.unit.activity = coming
            with code.when(group >= lag):
                if not layout.looks_up:
                    waiting = units.group(group - lag).unit
                    self.activate(waiting, waiting.activity)
                for unit in units.members(group - lag):
                    self.contribute(unit)
                    if "net.mature" in layout.tester.reads:
                        net.mature += self.where(self.is_mature(unit), 1, 0)

        # Now and then, replace features.
        if layout.tester.hooks:
            (count,) = self.tester("count", self.tester_view._replace(mature=net.mature))
            net.due += self.where(net.is_tested > 0, count, 0).astype(np.float64)
            with code.when((net.due >= 1).any(), likely=False):
                self.replace(seen)
        if layout.update.traces:  # Those of a dead feature fade within a subtask.
            with code.when(clock & 255 == 0, likely=False):
                self.clear_denormals()

    def clear_denormals(self) -> None:
        numbers = self.arrays["unit_rows"]
        for row in self.code.loop(0, self.code.length(numbers)):
            numbers[row] = self.where(abs(numbers[row]) < TINY, 0, numbers[row])

    def replace(self, seen: list[Any]) -> None:
        """Each learner replaces as many distinct mature features as are due, least score first."""
        code, net = self.code, self.net
        whole = self.where(net.due >= 1, np.floor(net.due), 0)
        net.due -= whole  # Nothing is saved up for a burst.
        net.wanted, net.total_score = whole.astype(np.float32), 0
        for index in code.loop(0, self.features):
            feature = self.feature(self.units.one(index))
            (score,) = self.tester("score", feature, self.tester_view)
            self.units[index].score = self.where(self.is_mature(self.units[index]), score, np.inf)
            net.total_score += score
            if self.layout.generator.hooks:
                about = score, feature, self.tester_view
                (self.units[index].merit,) = self.hook("generator", "merit", *about)
        with code.repeat_while(lambda: (net.wanted > 0).any()):
            net.worst, net.least_score = -1, np.inf
            for index in code.loop(0, self.features):
                score = self.units[index].score
                net.worst = self.where(score < net.least_score, index.astype("f4"), net.worst)
                net.least_score = self.where(score < net.least_score, score, net.least_score)
            (goes,) = self.tester("approves", net.least_score, net.total_score / net.features)
            for condition in (net.worst >= 0, net.wanted > 0):
                goes = self.where(condition, goes, 0)
            net.wanted = self.where(goes != 0, net.wanted - 1, 0)
            net.replaced += (goes != 0).astype(np.float64)
            for lane in code.lanes_of(goes != 0):
                self.regrow(lane, net.worst[lane].astype(np.int64), seen)
        self.predict(born_since=self.now)

    def regrow(self, lane: Any, index: Any, seen: list[Any]) -> None:
        code, layout, net = self.code, self.layout, self.net
        unit = code.some_lanes(self.units[index], lane)
        unit.birth, unit.score = self.now, np.inf
        for name in layout.tester.feature_traces:
            unit.traces[name] = 0
        for name, place in product(dict(layout.update.traces), range(layout.fan_in + 1)):
            unit[name][place] = 0
        scale, is_uniform = net.weight_scale[lane], net.is_uniform[lane] > 0
        birth = Birth(code, self.bits[lane], index, layout.inputs, scale, is_uniform)
        places: Any = code.loop(0, layout.inputs)
        if layout.generator.hooks:
            places, parent = range(layout.inputs), self.parent(lane, index)
            birth.input, birth.parent = lambda i: seen[i][lane], lambda i: parent.weights[i]
            settings = {name: net.generator[name][lane] for name in layout.generator.settings}
            of_lanes: Any = self.tester_view
            view = Net._make([*(each[lane] for each in of_lanes[:-1]), None])
            birth.ask(layout.generator, SimpleNamespace(**settings), view, lambda: places)
        copies = [unit.weights, unit.initial] if layout.keeps_initial else [unit.weights]

        def put(i: Any, value: Any) -> None:
            for weights in copies:
                weights[i] = value

        for i in places:
            put(i, birth.weight(i))
        if layout.hidden_bias:
            put(layout.inputs, birth.bias())
        put(self.outgoing, 0)
        if layout.looks_up:
            self.responses.tabulate(lane, index)

    def parent(self, lane: Any, child: Any) -> Any:
        """The unit with the most merit. If none is left, the child's old self."""
        code = self.code
        code.some_lanes(self.units[child], lane).merit = -np.inf
        best, most = code.variable(child, np.int64), code.variable(-np.inf)
        for index in code.loop(0, self.features):
            merit = code.some_lanes(self.units[index], lane).merit
            best.value = self.where(merit > most.value, index, best.value)
            most.value = self.where(merit > most.value, merit, most.value)
        return code.some_lanes(self.units[best.value], lane)

    def feature(self, span: Span) -> Feature:
        unit, fan_in = span.unit, self.layout.fan_in
        mean_input = sum(abs(unit.weights[i]) for i in range(fan_in)) * (1 / fan_in)
        counters = self.units.across(span, lambda index: (index + 1).astype(np.uint32))
        draw = uniform(draw_bits(self.bits, counters))
        about = unit.weights[self.outgoing], mean_input, self.now - unit.birth, draw, unit.traces
        return Feature(unit.activity, unit.slope, *about)

    def is_mature(self, unit: Any) -> Any:
        return self.now - unit.birth > self.net.tester.age

    def dot(self, unit: Any, x: Any) -> Any:
        z: Any = 0
        for i in range(self.layout.fan_in):
            z = self.fma(unit.weights[i], x[i], z)
        return z

    def activate(self, unit: Any, z: Any) -> None:
        unit.activity, unit.slope = self.activation("respond", z)

    def predict(self, born_since: Any) -> None:
        """The forward pass alone, for the features that have not had it."""
        self.net.prediction = self.units.bias.unit.weights[self.outgoing]
        for index in self.code.loop(0, self.features):
            unit = self.units[index]
            with self.code.when((unit.birth >= born_since).any()):
                self.activate(unit, self.dot(unit, self.net.coming))
            self.contribute(unit)

    def contribute(self, unit: Any) -> None:
        weight = unit.weights[self.outgoing]
        self.net.prediction = self.fma(weight, unit.activity, self.net.prediction)

    def take_input(self, time: Any) -> None:
        layout = self.layout
        if layout.takes_codes:
            codes = self.gather("inputs", time).astype("u8" if layout.inputs > 32 else "u4")
            x = self.decode(codes)
            if layout.looks_up:
                self.responses.look_up(codes)
        else:
            x = [self.gather("inputs", time, layout.inputs, i) for i in range(layout.inputs)] + [1]
        for i in range(layout.fan_in):
            self.net.coming[i] = x[i]

    def decode(self, codes: Any) -> list[Any]:
        """Their bits, and then the 1 that a hidden bias takes."""
        return [self.where(codes & (1 << i) != 0, 1, 0) for i in range(self.layout.inputs)] + [1]

    def gather(self, name: str, time: Any, width: int = 1, column: int = 0) -> Any:
        """Each lane's number at this time, from its own stream."""
        samples, starts = self.arrays[name][time * width + column :], self.arrays["starts"]
        return self.code.stack([samples[starts[n] * width] for n in range(self.layout.lanes)])
