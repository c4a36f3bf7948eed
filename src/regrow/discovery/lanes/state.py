"""The arrays that hold a block of learners, one in each lane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regrow.discovery.lanes.layout import Layout
from regrow.discovery.learner import Learner
from regrow.discovery.tasks.streams import Streams


class State(NamedTuple):
    nets: np.ndarray  # One `Layout.net`.
    units: np.ndarray  # A `Layout.unit` for each feature, and one for the output bias.
    unit_rows: np.ndarray  # The same memory, as (row, lane).
    noise: np.ndarray  # (place, lane)


def initial_state(
    layout: Layout, learners: Sequence[Learner], runs: Sequence[int], streams: Streams
) -> State:
    """Takes a learner and a run for each lane."""
    lanes, features = layout.lanes, learners[0].features
    rows = _aligned_zeros((features + 1) * layout.unit.itemsize // (4 * lanes), lanes)
    nets, units = np.zeros(1, layout.net), rows.ravel().view(layout.unit)
    net, weights, count = nets[0], units["weights"], (features + 1) * (layout.fan_in + 1)
    period = net["noise_period"] = max(2048, 2 * count) * ("weight.noise" in layout.rule.reads)
    noise = _aligned_zeros(period + count, lanes)
    drawn: dict[tuple[object, ...], tuple[np.ndarray, np.ndarray]] = {}  # Sweeps repeat these.
    for lane, (learner, run) in enumerate(zip(learners, runs, strict=True)):
        scale = net["weight_scale"][lane] = learner.weight_scale(layout.inputs)
        key = run, learner.initialisation, scale, learner.similarity
        if key not in drawn:
            drawn[key] = learner.initial_weights(layout.inputs, streams.random(run, "weights"))
        weights[:-1, : layout.inputs, lane], weights[:-1, -1, lane] = drawn[key]
        for name in ("features", "feature_step", "output_step"):
            net[name][lane] = getattr(learner, name)
        net["is_uniform"][lane] = learner.initialisation == "kaiming"
        net["is_tested"][lane] = learner.method is not None
        for kind, plugin in learner.plugins.items():
            for name in getattr(layout, kind).settings if plugin else ():
                net[kind][name][lane] = getattr(plugin, name)
        if layout.rule.hooks or layout.tester.hooks:
            net["key"][lane] = streams.random(run, "replacements").integers(2**32)
        if period:
            noise[:, lane] = np.resize(
                _noise_pool(period, streams.random(run, "noise")), len(noise)
            )
    if layout.keeps_initial:
        units["initial"] = weights
    return State(nets, units, rows, noise)


def weights_of(state: State, layout: Layout) -> dict[str, np.ndarray]:
    """Copies, with the lanes first."""
    weights = np.moveaxis(state.units["weights"], -1, 0).copy()
    return {
        "feature_weights": weights[:, :-1, : layout.inputs],
        "feature_biases": weights[:, :-1, layout.inputs : -1].sum(-1),
        "output_weights": weights[:, :-1, -1],
        "output_bias": weights[:, -1, -1],
    }


def _noise_pool(size: int, random: np.random.Generator) -> np.ndarray:
    """Each step reads it from a random place. Its mean is exactly 0, or weights would drift."""
    half = random.normal(size=size // 2)
    return random.permutation(np.concatenate([half, -half])) / np.sqrt(np.mean(half**2))


def _aligned_zeros(*shape: int) -> np.ndarray:
    """Starts on a cache line, so that no vector straddles two."""
    padded = np.zeros(np.prod(shape) + 16, np.float32)
    start = 16 - padded.ctypes.data % 64 // 4
    return padded[start : start + len(padded) - 16].reshape(shape)
