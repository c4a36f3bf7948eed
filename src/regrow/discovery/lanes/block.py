"""Takes one block of learners through a task, and turns the kernel's sums into measurements."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regrow.discovery.lanes.layout import Layout
from regrow.discovery.lanes.state import initial_state, weights_of
from regrow.discovery.learner import Learner
from regrow.discovery.tasks.streams import Streams

CALCIFIED_BELOW = 1e-4  # Feature step times mean derivative.


class Curves(NamedTuple):
    subtasks: tuple[int, ...]  # Counted from 1.
    bin: int


def run_block(
    layout: Layout,
    learners: Sequence[Learner],
    runs: Sequence[int],
    streams: Streams,
    curves: Curves,
    report: Callable[[int], None],
) -> dict[str, np.ndarray]:
    """Measurements with the lanes first. `report` hears of samples done, and may raise to stop."""
    from regrow.discovery.lanes import step, vectors  # Late: reading a config needs no Numba.

    task, lanes = streams.task, layout.lanes
    state = initial_state(layout, learners, runs, streams)
    result = {f"initial_{name}": value for name, value in weights_of(state, layout).items()}
    net, distinct_runs, probes = state.nets[0], sorted(set(runs)), streams.probes
    sources = [streams.samples(run, layout.takes_codes) for run in distinct_runs]
    room = max(map(sum, streams.batches)) + 1  # The last step looks one sample ahead.
    targets = np.zeros((len(sources), room), np.float32)
    sample = streams.bit_task.code_type if streams.bit_task else ("f4", (task.inputs,))
    inputs = np.zeros(targets.shape, sample)
    arrays = state._asdict() | {
        "inputs": inputs.ravel(),
        "targets": targets.ravel(),
        "starts": room * np.searchsorted(distinct_runs, runs),  # Of each lane's stream.
        "probes": np.insert(probes, task.inputs, 1, axis=1).astype(np.float32),
    }
    errors = np.full((lanes, len(curves.subtasks), -(-task.longest // curves.bin)), np.nan)
    parts, done = [], 0

    for lengths in streams.batches:
        ends = lengths.cumsum()
        starts, windows, total = ends - lengths, ends - task.window, int(ends[-1])
        for index, source in enumerate(sources):
            inputs[index, :total], targets[index, :total] = next(source)
        bin_edges = {
            index: np.append(np.arange(starts[at], ends[at], curves.bin), ends[at])
            for index, subtask in enumerate(curves.subtasks)
            if 0 <= (at := subtask - 1 - done) < len(lengths)
        }
        # Errors are summed over the segments between cuts. Some segments open a subtask.
        cuts = np.unique(np.concatenate([starts, windows, ends, *bin_edges.values()]))
        opens = np.full(len(cuts) - 1, -1)
        opens[cuts.searchsorted(starts)] = np.arange(len(starts))
        slopes = np.zeros((len(lengths), 2, learners[0].features, lanes), np.float32)
        sums = np.empty((len(opens), lanes))
        arrays |= dict(cuts=cuts, opens=opens, slopes=slopes.reshape(-1, lanes), error_sums=sums)

        vectors.run(step.learn, layout, **arrays)

        state.units["birth"] -= total
        net["clock"] += total
        done += len(lengths)
        sums[np.isnan(sums)] = np.inf
        # Sums from each start to its window, and from there to the next start.
        halves = np.add.reduceat(sums, cuts.searchsorted(np.stack([starts, windows], 1).ravel()))
        parts.append(
            {
                "final_error": halves[1::2] / task.window,
                "mean_error": np.add.reduceat(sums, cuts.searchsorted(starts)) / lengths[:, None],
                **_derivatives(slopes, len(probes), net["feature_step"]),
            }
        )
        for index, edges in bin_edges.items():
            at_edges = cuts.searchsorted(edges)
            binned = np.add.reduceat(sums[: at_edges[-1]], at_edges[:-1])
            errors[:, index, : len(binned)] = binned.T / np.diff(edges)
        report(total)

    result |= {name: np.concatenate([part[name] for part in parts]).T for name in parts[0]}
    result |= {f"final_{name}": value for name, value in weights_of(state, layout).items()}
    # Infinity, unlike NaN, is not skipped by a mean. It stays, even if the weights recover.
    failed = np.logical_or.accumulate(np.isinf(result["mean_error"]), axis=1)
    result["final_error"][failed] = result["mean_error"][failed] = np.inf
    for name in ("mean_derivative", "calcified", "calcified_nonzero"):
        result[name][:, 1:][failed[:, :-1]] = np.inf
    return result | {"error": errors, "diverged": failed[:, -1], "replacements": net["replaced"]}


def _derivatives(slopes: np.ndarray, probes: int, steps: np.ndarray) -> dict[str, np.ndarray]:
    mean_slopes, nonzero_slopes = slopes.sum(1) / probes, slopes[:, 1] / (probes - 1)
    return {
        "mean_derivative": mean_slopes.mean(1),
        "calcified": (steps * mean_slopes < CALCIFIED_BELOW).mean(1, dtype=np.float32),
        "calcified_nonzero": (steps * nonzero_slopes < CALCIFIED_BELOW).mean(1, dtype=np.float32),
    }
