"""`simulate`: many learners and runs on one task."""

import math
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field, NonNegativeInt, PositiveInt, validate_call
from tqdm import tqdm

from regrow.discovery import programs
from regrow.discovery.lanes.block import Curves, run_block
from regrow.discovery.lanes.layout import Layout
from regrow.discovery.lanes.packing import Member, pack
from regrow.discovery.learner import Learner
from regrow.discovery.tasks.streams import Streams
from regrow.discovery.tasks.task import Task

MAX_VALUES = 10**9  # In a result: 4 GB.
MAX_RUNS = 100_000

MEASURES = {
    "final_error": "mean squared error over a subtask's last samples",
    "mean_error": "mean squared error over a whole subtask",
    "mean_derivative": "mean derivative of the activation as a subtask begins",
    "calcified": "share of features that are calcified as a subtask begins",
    "calcified_nonzero": "the same share, leaving out the all-zero input",
}
WEIGHT_DIMENSIONS = {
    "feature_weights": ("feature", "input"),
    "feature_biases": ("feature",),
    "output_weights": ("feature",),
    "output_bias": (),
}

RunNumbers = Annotated[Sequence[NonNegativeInt], Field(min_length=1, max_length=MAX_RUNS)]


@validate_call(config={"defer_build": True})
def simulate(
    task: Task,
    learners: Annotated[Mapping[str, Learner], Field(min_length=1)],
    *,
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)] | RunNumbers = 1,
    seed: NonNegativeInt = 0,
    threads: PositiveInt = 1,
    stream: str = "evaluation",
    curves: Sequence[PositiveInt] = (),
    curve_bin: PositiveInt = 1,
    weights: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Runs every learner on the same samples in each run, so that comparisons are paired.

    Args:
        runs: How many, or their numbers, counted from 0.
        stream: Streams of different names are independent; tuning has its own.
        curves: The subtasks, counted from 1, whose `error` is kept in bins of `curve_bin` samples.
        weights: Whether to keep each run's initial and final weights.
        progress: Whether to show a bar on a terminal, once a call has taken two seconds.

    >>> from regrow.discovery import GCFD
    >>> net = Learner(activation="tanh", features=15, feature_step=0.025, output_step=0.01)
    >>> data = simulate(GCFD(subtasks=3), {"bp": net}, runs=2, progress=False)
    >>> dict(data["final_error"].sizes)
    {'learner': 1, 'run': 2, 'subtask': 3}
    """
    if max(curves, default=1) > task.subtasks:
        raise ValueError(f"curves must be among the task's {task.subtasks} subtasks")
    numbers = list(range(runs) if isinstance(runs, int) else runs)
    kept_curves, streams = Curves(tuple(curves), curve_bin), Streams(task, seed, stream)
    data = _empty_result(task, learners, numbers, kept_curves, weights)
    arrays = {str(name): variable.values for name, variable in data.data_vars.items()}
    programs.read.cache_clear()  # In a notebook, a constant that a hook uses may have changed.
    blocks = list(pack(streams, list(learners.values()), len(numbers)))
    total = int(streams.lengths.sum()) * len(learners) * len(numbers)
    bar = tqdm(total=total, unit=" updates", unit_scale=True, delay=2, disable=not progress or None)
    stopped = threading.Event()

    def run(layout: Layout, members: list[Member]) -> None:
        def report(done: int) -> None:
            if stopped.is_set():
                raise CancelledError
            with bar.get_lock():
                bar.update(done * len(members))

        lanes = members + members[-1:] * (layout.lanes - len(members))
        rows, lane_learners, columns = zip(*lanes, strict=True)
        lane_runs = [numbers[column] for column in columns]
        with np.errstate(all="ignore"):  # Divergence is a result.
            found = run_block(layout, lane_learners, lane_runs, streams, kept_curves, report)
            for name, array in arrays.items():
                unpadded = array[:, :, *map(slice, found[name].shape[1:])]
                unpadded[rows, columns] = found[name]

    with bar, ThreadPoolExecutor(threads) as pool:
        try:
            for future in [pool.submit(run, *block) for block in blocks]:
                future.result()
        finally:  # After Ctrl-C or an error, each thread stops at the end of its batch.
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return data.assign_attrs(seed=seed, stream=stream, task=task.model_dump_json())


def samples(task: Task, *, run: int = 0, seed: int = 0, stream: str = "evaluation") -> xr.Dataset:
    """The inputs and targets that `simulate` gives every learner in one run."""
    lengths = task.lengths(seed, stream)
    _check_size(int(lengths.sum()) * (task.inputs + 8) // 4)
    x, y = map(np.concatenate, zip(*Streams(task, seed, stream).samples(run), strict=True))
    subtask = np.arange(1, task.subtasks + 1, dtype=np.int32).repeat(lengths)
    variables = {"x": (("sample", "input"), x), "y": ("sample", y)}
    return xr.Dataset(variables, {"subtask": ("sample", subtask)})


def _empty_result(
    task: Task, learners: Mapping[str, Learner], runs: list[int], curves: Curves, weights: bool
) -> xr.Dataset:
    axes = {"subtask": np.arange(1, task.subtasks + 1)}
    dimensions: dict[str, tuple[str, ...]] = dict.fromkeys(MEASURES, ("subtask",))
    if curves.subtasks:
        last_samples = np.arange(curves.bin, task.longest + curves.bin, curves.bin)
        axes |= {"curve": np.array(curves.subtasks), "sample": last_samples.clip(max=task.longest)}
        dimensions["error"] = ("curve", "sample")
    if weights:  # Smaller networks are padded with NaN.
        features = max(learner.features for learner in learners.values())
        axes |= {"feature": np.arange(features), "input": np.arange(task.inputs)}
        for moment in ("initial", "final"):
            dimensions |= {f"{moment}_{name}": dims for name, dims in WEIGHT_DIMENSIONS.items()}
    outer, outer_shape = ("learner", "run"), (len(learners), len(runs))
    shapes = {
        name: (*outer_shape, *(len(axes[dim]) for dim in dims)) for name, dims in dimensions.items()
    }
    _check_size(sum(map(math.prod, shapes.values())))
    variables = {
        name: xr.Variable((*outer, *dimensions[name]), np.full(shape, np.nan, np.float32))
        for name, shape in shapes.items()
    }
    for name, meaning in MEASURES.items():
        variables[name].attrs["long_name"] = meaning
    variables["diverged"] = xr.Variable(outer, np.zeros(outer_shape, bool))
    variables["replacements"] = xr.Variable(outer, np.zeros(outer_shape, np.int64))
    return xr.Dataset(variables, {"learner": list(learners), "run": runs, **axes})


def _check_size(values: int) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"the result would hold {values:,} numbers, and the limit is {MAX_VALUES:,}: "
            "ask for fewer learners, runs, subtasks or curves in one call"
        )
