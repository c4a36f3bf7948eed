"""The arrays that hold a block of learners, one in each lane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regrow.discovery.layout import Layout
from regrow.discovery.learner import Learner
from regrow.discovery.streams import Streams


class State(NamedTuple):
    units: np.ndarray  # (feature, row, lane)
    net: np.ndarray  # (row, lane)
    due: np.ndarray  # Replacements owed: less than 1 between steps.
    replaced: np.ndarray
    streams: np.ndarray  # Which of a batch's streams each lane reads.
    noise: np.ndarray  # (place, lane)
    noise_period: int
    probes: np.ndarray
    scores: np.ndarray  # Room for a tester's scores.


def initial_state(
    layout: Layout, learners: Sequence[Learner], runs: Sequence[int], streams: Streams
) -> State:
    """Takes a learner and a run for each lane. Streams are numbered in order of run."""
    unit, lanes, features = layout.unit, layout.lanes, learners[0].features
    units = _aligned_zeros(features + 1, unit.end, lanes)
    net = _aligned_zeros(layout.net.end, lanes)
    weight_count = (features + 1) * (layout.fan_in + 1)
    period = max(2048, 2 * weight_count) * layout.has_rule
    noise = _aligned_zeros(period + weight_count, lanes)
    drawn: dict[tuple[object, ...], tuple[np.ndarray, np.ndarray]] = {}  # Sweeps repeat these.
    for lane, (learner, run) in enumerate(zip(learners, runs, strict=True)):
        scale = learner.weight_scale(layout.inputs)
        key = run, learner.initialisation, scale, learner.similarity
        if key not in drawn:
            drawn[key] = learner.initial_weights(layout.inputs, streams.random(run, "weights"))
        units[:-1, : layout.inputs, lane], units[:-1, unit.outgoing, lane] = drawn[key]
        _write_settings(net[:, lane], layout, learner)
        if layout.has_rule or layout.has_tester:
            draws = streams.random(run, "replacements")
            net.view(np.uint32)[layout.net.key, lane] = draws.integers(2**32)
        if layout.has_rule:
            pool = _noise_pool(period, streams.random(run, "noise"))
            noise[:, lane] = np.resize(pool, len(noise))
    if layout.has_rule:
        units[:, unit.initial : unit.activity] = units[:, : unit.initial]
    lane_streams = np.searchsorted(sorted(set(runs)), runs)
    due, replaced, scores = (
        np.zeros(lanes),
        np.zeros(lanes, np.int64),
        np.zeros(features, np.float32),
    )
    return State(units, net, due, replaced, lane_streams, noise, period, streams.probes, scores)


def weights_of(state: State, layout: Layout) -> dict[str, np.ndarray]:
    """Copies, with the lanes first."""
    units = np.moveaxis(state.units, -1, 0).copy()
    outgoing = layout.unit.outgoing
    return {
        "feature_weights": units[:, :-1, : layout.inputs],
        "feature_biases": units[:, :-1, layout.inputs : outgoing].sum(-1),
        "output_weights": units[:, :-1, outgoing],
        "output_bias": units[:, -1, outgoing],
    }


def _write_settings(net: np.ndarray, layout: Layout, learner: Learner) -> None:
    row = layout.net
    net[row.feature_step], net[row.output_step] = learner.feature_step, learner.output_step
    net[row.features] = learner.features
    net[row.weight_scale] = learner.weight_scale(layout.inputs)
    net[row.is_uniform] = learner.initialisation == "kaiming"
    plugins = learner.activation, learner.rule, learner.method
    for first, plugin in zip((row.activation, row.rule, row.tester), plugins, strict=True):
        if plugin and (numbers := list(vars(plugin).values())):
            net[first : first + len(numbers)] = numbers


def _noise_pool(size: int, random: np.random.Generator) -> np.ndarray:
    """Each step reads it from a random place. Its mean is exactly 0, or weights would drift."""
    half = random.normal(size=size // 2)
    return random.permutation(np.concatenate([half, -half])) / np.sqrt(np.mean(half**2))


def _aligned_zeros(*shape: int) -> np.ndarray:
    """Starts on a cache line, so that no vector straddles two."""
    padded = np.zeros(np.prod(shape) + 16, np.float32)
    start = 16 - padded.ctypes.data % 64 // 4
    return padded[start : start + len(padded) - 16].reshape(shape)
