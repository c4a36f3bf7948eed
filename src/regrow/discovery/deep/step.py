"""The learning step, in the order that it happens; and the same passes with no learning."""

from operator import add
from typing import Any

from regrow.discovery.deep.descent import Descent
from regrow.discovery.deep.layout import LANES, Layout, vectors_for
from regrow.discovery.deep.network import Network
from regrow.discovery.deep.replacement import test_features
from regrow.discovery.definitions import Net
from regrow.discovery.kernels.draws import dither, dithered, draw_bits, step_bits, uniform
from regrow.vectors.arrays import TINY
from regrow.vectors.code import Code, Memory

TIDY_EVERY = 256  # Steps.


def learn(code: Code, layout: Layout, nets: Memory, layers: Memory, **arrays: Memory) -> None:
    with code.in_registers(nets) as net:
        network = Network(code, layout, net, layers, arrays)
        for time in code.loop(0, code.length(arrays["order"])):
            step(network, time)
        net.clock += code.length(arrays["order"])


def step(network: Network, time: Any) -> None:
    code, layout, net, arrays = network.code, network.layout, network.net, network.arrays
    network.forward(time)
    error, arrays["errors"][time], arrays["losses"][time] = network.judge(arrays["targets"][time])

    now = (net.clock + time + 1).astype("u4")
    bits = step_bits(net.key, now - 1)
    view = Net(error, float(sum(layout.sizes[1:-1])), 0, uniform(bits), net.traces)
    if layout.rule.hooks:
        net.traces.update(layout.rule.net_traces, network.hook("rule", "trace_net", view))

    descent = Descent(network, view, now, bits, has_rule=True)
    if layout.gate:
        acts = descent.evaluator({})(layout.gate)
        with code.when(acts != 0):
            descent.take()
        with code.when(acts == 0):
            Descent(network, view, now, bits, has_rule=False).take()
    else:
        descent.take()

    if layout.tester.hooks:
        test_features(network, view, now, bits)
    is_last = net.clock + time + 1 == net.subtask_end
    with code.when((now & (TIDY_EVERY - 1) == 0) | is_last, likely=False):
        tidy(network, dither(draw_bits(2, now)))


def tidy(network: Network, rounding: Any) -> None:
    """Pays what a lazy rule owes, clears denormals, and sums magnitudes afresh, lest they drift."""
    code, layout, layers = network.code, network.layout, network.layers

    def clear(array: Any, count: int, least: float = TINY) -> None:
        vectors = code.numbers(array, 0, LANES)
        for v in code.loop(0, count):
            vectors[v] = network.where(abs(vectors[v]) < least, 0, vectors[v])

    for name in ("mean", "variance") if layout.standardises else ():
        clear(layers[0][name], vectors_for(layout.sizes[0]), 1e-15)  # They are squared.
    for n in range(1, layout.last + 1):
        layer, below, rows = layers[n], layers[n - 1], layout.sizes[n - 1]
        count = vectors_for(layout.sizes[n])
        if layout.is_lazy and n in layout.learning:
            for row in code.loop(0, rows):
                owed = {name: network.number(n - 1, f"owed_{name}", row) for name in layout.copies}
                for v in code.loop(0, count):
                    late = sum(owed[name] * layer.weights[name][row][v] for name in owed)
                    layer.weights.value[row][v] = dithered(
                        layer.weights.value[row][v], late, rounding
                    )
                for name in owed:
                    code.numbers(below[f"owed_{name}"])[row] = 0
        for name in [*dict(layout.update.traces), *["value"] * bool(layout.rule.hooks)]:
            clear(layer.weights[name], rows * count)
            clear(layer.biases[name], count)
        for name in layout.tester.feature_traces:
            clear(layer.traces[name], count)
        if layout.sums_incoming or layout.sums_outgoing(n - 1):
            for v in code.loop(0, count):
                layer.incoming[v] = 0
            for row in code.loop(0, rows):
                outgoing = network.variable(0)
                for v in code.loop(0, count):
                    layer.incoming[v] += abs(layer.weights.value[row][v])
                    outgoing.value += abs(layer.weights.value[row][v])
                code.numbers(below.outgoing)[row] = outgoing.value.fold(add)


def probe(code: Code, layout: Layout, nets: Memory, layers: Memory, **arrays: Memory) -> None:
    """Copies each sample's activities, slopes and pushes to `seen`."""
    with code.in_registers(nets) as net:
        network = Network(code, layout, net, layers, arrays)
        for time in code.loop(0, code.length(arrays["order"])):
            network.forward(time)
            network.judge(arrays["targets"][time])
            network.backward()
            for n, layer in enumerate(network.layers):
                seen = arrays["seen"][time][str(n)]
                for v in code.loop(0, vectors_for(layout.sizes[n])):
                    for name in seen.names():
                        seen[name][v] = layer[name][v]
