"""The sample of the record that `verify` redoes in about a minute."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from regrow import store
from regrow.config import Config, read_config
from regrow.discovery import Learner, simulate
from regrow.discovery.tasks import Task
from regrow.feedback import datasets
from regrow.job import versions
from regrow.studies.study import Study
from regrow.studies.summary import reduce_runs
from regrow.studies.tuning import tune
from regrow.workflow.comparing import Check, Outcome, compare
from regrow.workflow.parts import Part

SAMPLED_RUNS = 5


def checks(part: Part, record: Path, cifar10: Path | None) -> Iterator[Check]:
    try:
        config = read_config(part.config)
    except ValueError as error:  # Such as a user's file that is not on this machine.
        yield partial(Outcome, "not checked", part.name, " ".join(str(error).split()))
        return
    studies = {study.name: study for study in config.task_studies}
    if part.kind == "thesis":
        yield from _thesis_checks(part, studies["thesis"], studies["diversity"], record)
    elif part.kind in ("runner_up", "study"):
        study, nets = studies[part.name], list(studies[part.name].named_nets)
        for index, arm in enumerate(study.methods):  # Each method on one net, in turn.
            yield partial(
                _redo_runs, part, part.name, record, [nets[index % len(nets)]], [arm.label], False
            )
    elif part.needs_cifar10 and not cifar10:
        yield partial(Outcome, "not checked", part.name, "needs CIFAR-10: set cifar10=PATH")
    elif part.kind == "paper":
        yield partial(_redo_growing, config, record, cifar10)
    else:
        yield partial(_redo_stream, config, record, cifar10)
    if part.kind == "paper":
        yield partial(_redo_trees, config, record)
        yield partial(Outcome, "not checked", "paper/networks", "seeding needs verify=all")


def _thesis_checks(part: Part, thesis: Study, diversity: Study, record: Path) -> Iterator[Check]:
    """The start of every net and algorithm, whole runs of each activation, and two sweeps."""
    redo = partial(_redo_runs, part, "thesis", record)
    nets, methods = list(thesis.named_nets), [arm.label for arm in thesis.methods]
    sizes = len(part.config["thesis"]["features"])
    for turn, first in enumerate(range(0, len(nets), sizes)):
        yield partial(redo, [nets[first + turn % sizes]], methods[:3], True)
        yield partial(redo, nets[first : first + sizes], methods, False)
    methods = [arm.label for arm in diversity.methods]
    yield partial(_redo_runs, part, "diversity", record, list(diversity.named_nets), methods, True)
    yield from (partial(_redo_sweep, part, name, record) for name in ("thesis", "diversity"))


def _study(part: Part, name: str) -> tuple[Config, Study]:
    """Read afresh in each process, which so loads a user's definitions."""
    config = read_config(part.config)
    return config, next(study for study in config.task_studies if study.name == name)


def _redo_runs(
    part: Part, name: str, record: Path, nets: list[str], methods: list[str], whole: bool
) -> Outcome:
    config, study = _study(part, name)
    cells = {"net": nets, "algorithm": methods}
    recorded = store.load(record / name / "runs.nc").sel(cells).stack(cell=list(cells))
    labels = [" ".join(cell) for cell in recorded.cell.values]
    recorded = (
        recorded.drop_vars(["cell", *cells]).rename(cell="learner").assign_coords(learner=labels)
    )
    learners = dict(
        zip(labels, map(Learner.model_validate_json, recorded.definition.values), strict=True)
    )
    subtasks = study.task.subtasks if whole else min(study.block_size, study.task.subtasks)
    runs = list(range(study.runs))[:: -(-study.runs // SAMPLED_RUNS)]
    data = simulate(
        Task.parse(study.task.model_dump() | {"subtasks": subtasks}),
        learners,
        runs=runs,
        seed=config.seed,
        curves=[each for each in study.curves if each <= subtasks],
        curve_bin=study.curve_bin,
        progress=False,
    )
    found = reduce_runs(data, study.block_size, study.first_late_subtask if whole else 1)
    if not whole:
        found = found.drop_vars(["late_final_error", "late_mean_error", "run_digest", "diverged"])
    cells_text = labels[0] if len(labels) == 1 else f"{labels[0]} and {len(labels) - 1} more"
    scope = f"{cells_text}, {len(runs)} runs, subtasks 1 to {subtasks:,}"
    return compare(f"{name}/runs.nc", scope, found, recorded)


def _redo_sweep(part: Part, name: str, record: Path) -> Outcome:
    config, study = _study(part, name)
    cells = [cell for cell in config.cells(study) if cell.size > 1][:1]
    if not cells:
        return Outcome("not checked", f"{name}/sweep.nc", "no steps were swept")
    found = tune(cells=cells, task=study.tuning_task, tuning=study.tuning, seed=config.seed)
    return compare(f"{name}/sweep.nc", cells[0].net, found, store.load(record / name / "sweep.nc"))


def _paper_inputs(config: Config, record: Path, cifar10: Path | None) -> tuple[xr.Dataset, ...]:
    is_digits = config.paper.dataset == "digits"
    sets = datasets.digits() if is_digits else datasets.cifar10(source=cifar10, downloads=Path())
    return store.load(record / "paper/networks_train.nc"), *sets


def _redo_growing(config: Config, record: Path, cifar10: Path | None) -> Outcome:
    from regrow.feedback.experiments import grow_network
    from regrow.feedback.scoring import summarise_growing

    size = config.paper.queue_sizes[-1]
    settings: dict[str, Any] = {
        "shared": config.paper.rule,
        "seed": config.seed,
        "device": config.device,
    }
    histories = grow_network(
        *_paper_inputs(config, record, cifar10), queue_size=size, arms="main", network=1, **settings
    )
    with tempfile.TemporaryDirectory() as folder:
        store.save(histories, path := Path(folder, "histories.nc"))
        found = summarise_growing(inputs=[path]).drop_vars("history_digest")
    name = "paper/growing_train.nc"
    found.attrs["versions"] = json.dumps(versions())
    return compare(name, f"network 1, queue {size:,}", found, store.load(record / name))


def _redo_stream(config: Config, record: Path, cifar10: Path | None) -> Outcome:
    from regrow.feedback.stream_runs import run_on_paper_data
    from regrow.feedback.stream_summary import summarise_streams

    study = config.studies[0]
    name = f"{study.name}/streams.nc"
    if isinstance(study, Study) or study.data != "paper":
        return Outcome("not checked", name, "a study of your own data needs verify=all")
    weights, _, stream_set = _paper_inputs(config, record, cifar10)
    stream = study.streams[-1]
    settings: dict[str, Any] = {
        "arms": study.arms(stream),
        "seed": config.seed,
        "device": config.device,
    }
    found = summarise_streams(
        run_on_paper_data(weights, stream_set, stream=stream, network=1, **settings)
    )
    found.attrs["versions"] = json.dumps(versions())
    return compare(name, f"network 1, {stream}", found, store.load(record / name))


def _redo_trees(config: Config, record: Path) -> Outcome:
    from regrow.feedback.trees import grow_trees

    trees = config.paper.trees.model_copy(update={"depths": config.paper.trees.depths[:2]})
    found = grow_trees(trees=trees, shuffle=0, seed=config.seed)
    scope = f"one shuffle, depths {trees.depths}"
    return compare("paper/trees.nc", scope, found, store.load(record / "paper/trees.nc"))
