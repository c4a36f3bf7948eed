"""Takes one block of learners through a task, and turns the kernel's sums into measurements."""

from collections.abc import Callable, Sequence
from itertools import pairwise, starmap

import numpy as np

from regrow.discovery.diagnostics import derivatives
from regrow.discovery.lanes.layout import LANES, Layout
from regrow.discovery.lanes.responses import room_for_responses
from regrow.discovery.lanes.state import initial_state, weights_of
from regrow.discovery.learner import Layers, Learner
from regrow.discovery.results import Kept, Outcome
from regrow.discovery.tasks.streams import Streams
from regrow.vectors.arrays import aligned_zeros


def run_block(
    layout: Layout,
    learners: Sequence[Learner],
    runs: Sequence[int],
    streams: Streams,
    kept: Kept,
    report: Callable[[int], None],
    diagnose: Callable[[int, Layers], dict[str, np.ndarray]],
) -> list[Outcome]:
    """One outcome for each lane. `report` hears of samples done, and may raise to stop.

    If diagnostics are kept, `diagnose` gets each lane and its weights as each subtask begins.
    """
    from regrow.discovery.lanes import step
    from regrow.vectors import compiling  # Late: reading a config needs no Numba.

    task, lanes = streams.task, layout.lanes
    state = initial_state(layout, learners, runs, streams)
    outcomes = [Outcome() for _ in range(lanes)]
    for lane, outcome in enumerate(outcomes):
        outcome.keep_weights("initial", weights_of(state, layout, lane), kept)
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
        "probe_sums": aligned_zeros(np.float32, len(probes), LANES),  # Room to work in.
        **room_for_responses(layout, learners[0].layers[0]),
    }
    parts, done = [], 0

    def learn(first: int, stop: int) -> None:
        own = dict(
            cuts=cuts[first : stop + 1], opens=opens[first:stop], error_sums=sums[first:stop]
        )
        compiling.run(step.learn, layout, **arrays, **own, slopes=slopes.reshape(-1, LANES))

    def learn_and_diagnose(first: int, stop: int) -> dict[str, np.ndarray]:
        found = [diagnose(lane, weights_of(state, layout, lane)) for lane in range(lanes)]
        before = net["replaced"].copy()
        learn(first, stop)
        replaced = np.stack([net["replaced"] - before, np.full(lanes, np.nan)])
        return {k: np.transpose([each[k] for each in found]) for k in found[0]} | {
            "replaced": replaced
        }

    for lengths in streams.batches:
        ends = lengths.cumsum()
        starts, windows, total = ends - lengths, ends - task.window, int(ends[-1])
        for index, source in enumerate(sources):
            inputs[index, :total], targets[index, :total] = next(source)
        bin_edges = {
            subtask: np.append(np.arange(starts[at], ends[at], kept.curve_bin), ends[at])
            for subtask in kept.curves
            if 0 <= (at := subtask - 1 - done) < len(lengths)
        }
        # Errors are summed over the segments between cuts. Some segments open a subtask.
        cuts = np.unique(np.concatenate([starts, windows, ends, *bin_edges.values()]))
        opens = np.full(len(cuts) - 1, -1)
        opens[cuts.searchsorted(starts)] = np.arange(len(starts))
        slopes = np.zeros(
            (len(lengths), 2, (len(state.units) - 1) * layout.abreast, lanes), np.float32
        )
        sums = np.empty((len(opens), lanes))

        diagnostics = {}
        if kept.diagnostics:
            found = list(starmap(learn_and_diagnose, pairwise(cuts.searchsorted([0, *ends]))))
            diagnostics = {name: np.array([each[name] for each in found]) for name in found[0]}
        else:
            learn(0, len(opens))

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
                **derivatives(
                    slopes[:, :, : learners[0].layers[0]], len(probes), net["feature_step"]
                ),
                **diagnostics,
            }
        )
        for subtask, edges in bin_edges.items():
            at_edges = cuts.searchsorted(edges)
            binned = np.add.reduceat(sums[: at_edges[-1]], at_edges[:-1])
            for outcome, curve in zip(outcomes, binned.T / np.diff(edges), strict=True):
                outcome.curves[subtask] = curve
        report(total)

    measures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    for lane, outcome in enumerate(outcomes):
        outcome.measures = {name: values[..., lane] for name, values in measures.items()}
        outcome.replacements = int(net["replaced"][lane])
        outcome.keep_weights("final", weights_of(state, layout, lane), kept)
    return outcomes
