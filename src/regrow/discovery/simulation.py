"""`simulate`: many learners and runs on one task."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import product
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import Field, NonNegativeInt, PositiveInt, validate_call
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from regrow.discovery import programs
from regrow.discovery.deep.run import diagnoser, run_learner
from regrow.discovery.lanes.block import run_block
from regrow.discovery.lanes.layout import Layout
from regrow.discovery.lanes.packing import Member, fits, pack
from regrow.discovery.learner import Learner
from regrow.discovery.results import Kept, Outcome, Result, check_size
from regrow.discovery.tasks.streams import Streams
from regrow.discovery.tasks.task import Task

MAX_RUNS = 100_000

Engine = Callable[[Callable[[int], None]], list[Outcome]]  # It reports samples as it does them.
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
    diagnostics: bool | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Runs every learner on the same samples in each run, so that comparisons are paired.

    Args:
        runs: How many, or their numbers, counted from 0.
        stream: Streams of different names are independent; tuning has its own.
        curves: The subtasks, counted from 1, whose `error` is kept in bins of `curve_bin` samples.
        weights: Whether to keep each run's initial and final weights.
        diagnostics: Whether to measure each layer as each subtask begins. By default, only for
            classification or several hidden layers, since it would take small nets far longer.
        progress: Whether to show a bar on a terminal, once a call has taken two seconds.

    >>> from regrow.discovery import GCFD, Learner, simulate
    >>> net = Learner(activation="tanh", features=15, feature_step=0.025, output_step=0.01)
    >>> data = simulate(GCFD(subtasks=3), {"bp": net}, runs=2, progress=False)
    >>> dict(data["final_error"].sizes)
    {'learner': 1, 'run': 2, 'subtask': 3}
    """
    if max(curves, default=1) > task.subtasks:
        raise ValueError(f"curves must be among the task's {task.subtasks} subtasks")
    numbers = list(range(runs) if isinstance(runs, int) else runs)
    if diagnostics is None:
        diagnostics = is_deep(task, (len(each.layers) for each in learners.values()))
    kept, streams = (
        Kept(tuple(curves), curve_bin, weights, diagnostics),
        Streams(task, seed, stream),
    )
    result = Result(
        task, {name: each.sizes(task) for name, each in learners.items()}, numbers, kept
    )
    programs.read.cache_clear()  # In a notebook, a constant that a hook uses may have changed.
    total = int(streams.lengths.sum()) * len(learners) * len(numbers)
    work = list(_work(streams, list(learners.values()), numbers, kept))
    bar = tqdm(total=total, unit=" updates", unit_scale=True, delay=2, disable=not progress or None)
    stopped = threading.Event()

    def run(members: list[Member], engine: Engine) -> None:
        def report(done: int) -> None:
            if stopped.is_set():
                raise CancelledError
            with bar.get_lock():
                bar.update(done * len(members))

        with np.errstate(all="ignore"):  # Divergence is a result.
            for (row, _, column), outcome in zip(members, engine(report), strict=False):
                result.add(row, column, outcome)

    # Diagnostics use BLAS, whose own threads would only fight with these.
    one_each = threadpool_limits(1, "blas") if diagnostics else nullcontext()
    with bar, one_each, ThreadPoolExecutor(threads) as pool:
        try:
            for future in [pool.submit(run, *each) for each in work]:
                future.result()
        finally:  # After Ctrl-C or an error, each thread stops at the end of its batch.
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return result.data.assign_attrs(seed=seed, stream=stream, task=task.model_dump_json())


def is_deep(task: Task, depths: Iterable[int]) -> bool:
    """Whether diagnostics are kept by default."""
    return bool(task.classes) or max(depths) > 1


def _work(
    streams: Streams, learners: list[Learner], runs: list[int], kept: Kept
) -> Iterator[tuple[list[Member], Engine]]:
    """Which engine runs a learner depends on that learner and the task alone."""

    def alone(learner: Learner, run: int, report: Any) -> list[Outcome]:
        return [run_learner(learner, run, streams, kept, report)]

    def in_lanes(layout: Layout, members: list[Member], report: Any) -> list[Outcome]:
        _, own, columns = zip(*members + members[-1:] * (layout.lanes - len(members)), strict=True)
        numbers = [runs[column] for column in columns]
        diagnose = diagnoser(own, numbers, streams)
        return run_block(layout, own, numbers, streams, kept, report, diagnose)

    if streams.table_task:
        _ = streams.table_task.table  # Read once, before the threads want it.
    small = {row: each for row, each in enumerate(learners) if fits(streams.task, each)}
    for (row, learner), (column, run) in product(enumerate(learners), enumerate(runs)):
        if row not in small:
            yield [(row, learner, column)], partial(alone, learner, run)
    for layout, members in pack(streams, small, len(runs)):
        yield members, partial(in_lanes, layout, members)


def samples(task: Task, *, run: int = 0, seed: int = 0, stream: str = "evaluation") -> xr.Dataset:
    """The inputs and targets that `simulate` gives every learner in one run."""
    streams = Streams(task, seed, stream)
    lengths, floats = streams.lengths, task.inputs / (4 if streams.bit_task else 1)  # Or bytes.
    check_size(int(lengths.sum() * (floats + 2)))
    x, y = map(np.concatenate, zip(*streams.samples(run), strict=True))
    subtask = np.arange(1, task.subtasks + 1, dtype=np.int32).repeat(lengths)
    variables = {"x": (("sample", "input"), x), "y": ("sample", y)}
    return xr.Dataset(variables, {"subtask": ("sample", subtask)})
