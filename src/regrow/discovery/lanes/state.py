"""The arrays that hold a block of learners, one in each lane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regrow.discovery.kernels.draws import noise_pool
from regrow.discovery.lanes.layout import LANES, Layout
from regrow.discovery.learner import Layers, Learner
from regrow.discovery.tasks.streams import Streams
from regrow.vectors.arrays import aligned_zeros


class State(NamedTuple):
    nets: np.ndarray  # One `Layout.net`.
    units: np.ndarray  # A `Layout.unit` for each group of features, and one for the output bias.
    unit_rows: np.ndarray  # The same memory, as (row, lane).
    noise: np.ndarray  # (place, lane)


def initial_state(
    layout: Layout, learners: Sequence[Learner], runs: Sequence[int], streams: Streams
) -> State:
    """Takes a learner and a run for each lane."""
    lanes, features = layout.lanes, learners[0].layers[0]
    groups = -(-features // layout.abreast) + 1
    rows = aligned_zeros(np.float32, groups * layout.unit.itemsize // (4 * LANES), LANES)
    nets, units = np.zeros(1, layout.net), rows.ravel().view(layout.unit)
    net, count = nets[0], (features + 1) * (layout.fan_in + 1)
    weights = np.zeros((groups * layout.abreast, layout.fan_in + 1, lanes), np.float32)
    is_noisy = bool(layout.update.reads & {"weight.noise", "weight.fresh"})
    period = net["noise_period"] = max(2048, 2 * count) * is_noisy
    noise = aligned_zeros(np.float32, period + weights.size // lanes, lanes)
    sizes = layout.inputs, features, 1
    drawn: dict[tuple[object, ...], tuple[np.ndarray, np.ndarray]] = {}  # Sweeps repeat these.
    for lane, (learner, run) in enumerate(zip(learners, runs, strict=True)):
        (scale, _), (output_scale, _) = learner.scales(sizes)
        net["weight_scale"][lane], net["output_scale"][lane] = scale, output_scale
        key = run, learner.initialisation, scale, learner.similarity
        if key not in drawn:
            random = streams.random(run, "weights")
            (incoming, _), (outgoing, _) = learner.initial_weights(sizes, random)
            drawn[key] = incoming, outgoing[0]
        weights[:features, : layout.inputs, lane], weights[:features, -1, lane] = drawn[key]
        for name in ("features", "feature_step", "output_step"):
            net[name][lane] = getattr(learner, name)
        net["is_uniform"][lane] = learner.initialisation == "kaiming"
        net["is_tested"][lane] = learner.method is not None
        for kind, plugin in learner.plugins.items():
            for name in getattr(layout, kind).settings if plugin else ():
                net[kind][name][lane] = getattr(plugin, name)
        if layout.rule.hooks or layout.tester.hooks or layout.optimiser.hooks:
            net["key"][lane] = streams.random(run, "replacements").integers(2**32)
        if period:
            noise[:, lane] = np.resize(noise_pool(period, streams.random(run, "noise")), len(noise))
    by_group = weights.reshape(groups, layout.abreast, -1, lanes).swapaxes(1, 2)
    units["weights"] = by_group.reshape(groups, -1, LANES)
    if layout.keeps_initial:
        units["initial"] = units["weights"]
    return State(nets, units, rows, noise)


def weights_of(state: State, layout: Layout, lane: int) -> Layers:
    *groups, bias = state.units["weights"][..., lane :: layout.lanes].swapaxes(1, 2)
    weights = np.concatenate(groups)[: int(state.nets["features"][0, lane])]
    features = weights[:, : layout.inputs], weights[:, layout.inputs : -1].sum(-1)
    return [features, (weights[None, :, -1], bias[0, -1:])]
