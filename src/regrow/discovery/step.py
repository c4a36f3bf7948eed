"""The learning step, written for one learner and run across the lanes of a vector.

`unit` points at one lane of a feature's rows and `net` at one lane of the learner's own rows; `U`
and `N` say where in them each number is (see `layout`).
"""

# mypy: allow-untyped-defs
from types import ModuleType

import numpy as np

from regrow.discovery.compiling import across, fma, inlined, named_rows, offset, unrolled
from regrow.discovery.definitions import Feature, Net, Weight
from regrow.discovery.draws import draw_bits, evenly_spread, normal, uniform
from regrow.discovery.layout import Layout

UNKNOWN = np.float32(np.nan)  # What a plug-in sees in a field that its method cannot read.


def compile_step(layout: Layout) -> ModuleType:
    """The functions below, in a module, the one kind of namespace that Numba can look into."""
    lanes, fan_in, inputs = layout.lanes, layout.fan_in, layout.inputs
    has_rule, has_tester, learns = layout.has_rule, layout.has_tester, layout.learns_features
    U, N = layout.offsets(layout.unit), layout.offsets(layout.net)

    (respond,) = map(inlined, layout.activation.hooks)
    trace_rule, change = map(inlined, layout.rule.hooks)
    trace_tester, trace_feature, count, score, approves = map(inlined, layout.tester.hooks)
    activation, _ = named_rows(layout.activation.fields, N.activation, lanes)
    rule, _ = named_rows(layout.rule.fields, N.rule, lanes)
    tester, _ = named_rows(layout.tester.fields, N.tester, lanes)
    rule_traces, set_rule_traces = named_rows(layout.rule.net_traces, N.rule_traces, lanes)
    tester_traces, set_tester_traces = named_rows(layout.tester.net_traces, N.tester_traces, lanes)
    feature_traces, set_feature_traces = named_rows(layout.tester.feature_traces, U.traces, lanes)

    @inlined
    def step_bits(net):
        return np.float32(net[N.bits]).view(np.uint32)

    @inlined
    def net_view(net, traces, mature):
        return Net(net[N.error], net[N.features], mature, uniform(step_bits(net)), traces)

    add_magnitudes = unrolled(lambda i, total, unit: total + abs(unit[i * lanes]), fan_in)

    @inlined
    def feature_view(unit, net, index, now, activity, slope):
        mean_input = add_magnitudes(0.0, (unit,)) * np.float32(1 / fan_in)
        draw = uniform(draw_bits(step_bits(net), index + 1))
        age, traces = now - unit[U.birth], feature_traces(unit)
        return Feature(activity, slope, unit[U.outgoing], mean_input, age, draw, traces)

    @inlined
    def descend(weight, net, noise, descent, step, weight_fan_in):
        value = weight[0]
        if has_rule:
            view = Weight(value, descent, step, weight[U.initial], weight_fan_in, noise[0])
            wanted = change(rule(net), view, net_view(net, rule_traces(net), UNKNOWN))
            # A decay of 1e-8 a step would be rounded away. Adding up to half of the weight's last
            # bit, evenly spread over time, makes the rounding right on average.
            leading_bit = np.uint32(np.float32(value).view(np.uint32) & 0x7F800000).view(np.float32)
            moved = value + fma(leading_bit, net[N.dither], wanted)
        else:
            moved = value + descent
        weight[0] = moved
        return moved

    @inlined
    def descend_output(unit, net, noise, activity):
        step = net[N.output_step]
        weight, noise = offset(unit, U.outgoing), offset(noise, U.outgoing)
        push = 2.0 * step * net[N.error]
        return descend(weight, net, noise, push * activity, step, net[N.features])

    def descend_incoming(i, z, unit, net, noise, push):
        row, step = i * lanes, net[N.feature_step]
        weight, noise, signal = offset(unit, row), offset(noise, row), net[N.seen + row]
        moved = descend(weight, net, noise, push if signal else -0.0, step, np.float32(inputs))
        return fma(moved, net[N.coming + row], z)

    descend_and_dot = unrolled(descend_incoming, fan_in)
    dot = unrolled(lambda i, z, unit, x: fma(unit[i * lanes], x[i * lanes], z), fan_in)

    def set_bit(i, _, x, code):
        x[i * lanes] = 1.0 if i == inputs or code & type(code)(1 << i) else 0.0
        return 0

    def keep_input(i, _, net):
        net[N.seen + i * lanes] = net[N.coming + i * lanes]
        return 0

    set_bits, keep_inputs = unrolled(set_bit, fan_in), unrolled(keep_input, fan_in)

    @inlined
    def is_mature(unit, net, now):
        return now - unit[U.birth] > tester(net).age

    @inlined
    def activate(unit, net, z):
        unit[U.activity], unit[U.slope] = respond(activation(net), z)

    @across(lanes)
    def begin_step(lane, bias_units, nets, noises, targets, coming_codes, clock, error_sums):
        """Scores the prediction, takes in the next input, and moves the output bias."""
        net = offset(nets, lane)
        error = net[N.error] = targets[lane] - net[N.prediction]
        error_sums[lane] += error * error
        keep_inputs(0, (net,))
        set_bits(0, (offset(net, N.coming), coming_codes[lane]))
        if has_rule or has_tester:
            bits = draw_bits(np.float32(net[N.key]).view(np.uint32), draw_bits(0, clock))
            net[N.dither] = (uniform(evenly_spread(clock)) - 0.5) * np.float32(2**-23)
            net[N.bits] = np.uint32(bits).view(np.float32)
            set_rule_traces(net, trace_rule(rule(net), net_view(net, rule_traces(net), UNKNOWN)))
            view = net_view(net, tester_traces(net), UNKNOWN)
            set_tester_traces(net, trace_tester(tester(net), view))
        net[N.prediction] = descend_output(offset(bias_units, lane), net, offset(noises, lane), 1.0)

    @across(lanes)
    def advance_feature(lane, units, nets, noises, index, now, mature):
        """One pass over the weights serves this sample's update and the next one's prediction."""
        unit, net, noise = offset(units, lane), offset(nets, lane), offset(noises, lane)
        activity, slope = unit[U.activity], unit[U.slope]
        if learns:
            push = 2.0 * net[N.feature_step] * net[N.error] * unit[U.outgoing] * slope
            z = descend_and_dot(0.0, (unit, net, noise, push))
        else:
            z = dot(0.0, (unit, offset(net, N.coming)))
        descend_output(unit, net, noise, activity)
        if has_tester:
            feature = feature_view(unit, net, index, now, activity, slope)
            view = net_view(net, tester_traces(net), UNKNOWN)
            set_feature_traces(unit, trace_feature(tester(net), feature, view))
            mature[lane] += 1.0 if is_mature(unit, net, now) else 0.0
        unit[U.activity] = z

    @across(lanes)
    def finish_feature(lane, units, nets):
        unit, net = offset(units, lane), offset(nets, lane)
        activate(unit, net, unit[U.activity])
        net[N.prediction] = fma(unit[U.outgoing], unit[U.activity], net[N.prediction])

    @across(lanes)
    def count_due(lane, nets, mature, due, any_due):
        net = offset(nets, lane)
        due[lane] += count(tester(net), net_view(net, tester_traces(net), mature[lane]))
        any_due[0] |= due[lane] >= 1

    @across(lanes)
    def take_input(lane, x, codes):
        set_bits(0, (offset(x, lane), codes[lane]))

    @across(lanes)
    def add_slope(lane, units, nets, slopes):
        net = offset(nets, lane)
        z = dot(0.0, (offset(units, lane), offset(net, N.probe)))
        slopes[lane] += respond(activation(net), z)[1]

    @inlined
    def predict_again(units, net, features, born_since):
        """The forward pass alone, for the features that have not had it."""
        prediction = units[features * U.end + U.outgoing]
        for index in range(features):
            unit = offset(units, index * U.end)
            if unit[U.birth] >= born_since:
                activate(unit, net, dot(0.0, (unit, offset(net, N.coming))))
            prediction = fma(unit[U.outgoing], unit[U.activity], prediction)
        net[N.prediction] = prediction

    @inlined
    def regrow(unit, net, index, now):
        for row in range(0, U.end, lanes):
            unit[row] = 0.0
        unit[U.birth] = now
        for i in range(inputs):
            bits = draw_bits(step_bits(net), -1 - index * inputs - i)
            drawn = 2.0 * uniform(bits) - 1.0 if net[N.is_uniform] else np.float32(normal(bits))
            unit[i * lanes] = net[N.weight_scale] * drawn
            if has_rule:
                unit[U.initial + i * lanes] = unit[i * lanes]

    @inlined
    def replace(units, net, features, scores, wanted, now):
        """Replaces up to `wanted` distinct mature features, and says how many."""
        view, total = net_view(net, tester_traces(net), UNKNOWN), 0.0
        for index in range(features):
            feature = feature_view(offset(units, index * U.end), net, index, now, UNKNOWN, UNKNOWN)
            scores[index] = score(tester(net), feature, view)
            total += scores[index]
        for done in range(wanted):
            worst, least = -1, np.float32(np.inf)
            for index in range(features):
                if scores[index] < least and is_mature(offset(units, index * U.end), net, now):
                    worst, least = index, scores[index]
            if worst < 0 or not approves(tester(net), least, total / net[N.features]):
                return done
            regrow(offset(units, worst * U.end), net, worst, now)
        return wanted

    step = ModuleType("step")
    vars(step).update(locals())
    return step
