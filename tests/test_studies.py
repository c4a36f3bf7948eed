"""The pipeline's steps, and the config that drives them."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml

from regrow import store
from regrow.config import Config, read_config
from regrow.discovery import GCFD, simulate
from regrow.studies import tuning
from regrow.studies.cell import Cell, build_learner, merge
from regrow.studies.evaluation import choose, evaluate
from regrow.studies.summary import reduce_runs
from regrow.studies.tuning import Tuning, tune
from regrow.workflow.study_jobs import StudyJobs

ROOT = Path(__file__).parent.parent
TASK = GCFD(subtasks=6, length=300, window=50)
NET = {"activation": "tanh", "features": 5}


def cell(**grid):
    return Cell(study="study", net="net", method="method", grid=merge(NET, grid))


def test_the_sweep_ranks_on_its_own_stream_and_the_diverged_lose():
    swept = cell(feature_step=[0.01, 0.1], output_step=["1e-3", 0.03, 50])
    sweep = tune(cells=[swept], task=TASK, tuning=Tuning(subtasks=6, runs=3, last=2), seed=0)
    learners = {str(point): build_learner(swept.point(point)) for point in range(6)}
    errors = (
        simulate(TASK, learners, runs=3, stream="tuning")
        .final_error[..., -2:]
        .mean(["run", "subtask"])
    )
    np.testing.assert_allclose(sweep.score.squeeze(), np.sort(errors), rtol=1e-6)
    assert np.isinf(sweep.score.squeeze()[-2:]).all()
    assert choose(swept, (sweep,)) == (learners[str(errors.values.argmin())], ["feature_step"])
    assert choose(swept, (sweep,), rank=2)[0] == learners[str(errors.values.argsort()[1])]
    fresh = evaluate(sweep, cells=[swept], task=TASK, runs=(0, 3), seed=0)
    assert fresh.final_error[..., -2:].mean() != pytest.approx(errors.min())


def test_a_budget_is_kept_and_finds_the_bottom_of_a_bowl(monkeypatch):
    def bowl(task, learners, runs, **_):
        depths = [
            (each.feature_step - 7) ** 2 + (each.output_step - 12) ** 2
            for each in learners.values()
        ]
        return xr.Dataset(
            {"final_error": (("learner", "run", "subtask"), np.tile(depths, (1, runs, 1)).T)}
        )

    monkeypatch.setattr(tuning, "simulate", bowl)
    swept = cell(feature_step=list(range(20)), output_step=list(range(20)))
    sweep = tune(cells=[swept], task=TASK, tuning=Tuning(runs=2, budget=60), seed=0)
    assert len(set(sweep.point.values.flat)) == sweep.sizes["rank"] == 60
    assert sweep.score.min() == 0


def test_summaries_are_means_and_keep_divergence():
    data = evaluate(cells=[cell(step=0.01)], task=TASK, runs=(0, 2), seed=0)
    data.final_error[0, 1, 5] = np.inf
    summary = reduce_runs(data, block=4, late_from=3)
    assert summary.block.values.tolist() == [4, 6]
    np.testing.assert_allclose(
        summary.final_error[0, 0],
        [data.final_error[0, 0, part].mean() for part in (slice(4), slice(4, 6))],
        rtol=3e-4,
    )
    np.testing.assert_allclose(
        summary.late_final_error, data.final_error[..., 2:].mean("subtask"), rtol=1e-6
    )
    assert np.isinf(summary.late_final_error.mean())


def test_the_thesis_splits_into_enough_jobs_and_each_run_is_in_one():
    config = Config()
    thesis = config.task_studies[1]
    shards = StudyJobs(thesis, config.cells(thesis), 0, Path()).run_shards.values()
    covered = [
        (each.net, each.method, run)
        for cells, runs in shards
        for each in cells
        for run in range(*runs)
    ]
    assert len(shards) >= 64
    assert len(covered) == len(set(covered)) == 8 * 6 * 50


def test_config_yaml_holds_the_published_defaults():
    assert (
        read_config(yaml.safe_load((ROOT / "config.yaml").read_text())).model_dump()
        == Config().model_dump()
    )


def study(**changes):
    block = {"name": "a", "task": "GCFD", "nets": NET, "methods": [{"name": "bp", "step": 0.1}]}
    return {"studies": [block | changes]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"thesis": {"run": 3}}, "thesis.run: unknown key; the keys here are .* runs"),
        (
            {"thesis": {"grid": {"feature_step": [-1], "scaled_output_step": 1}}},
            r"feature_step.0: .* greater than or equal to 0",
        ),
        ({"thesis": {"activations": ["tan"]}}, "there are .*Tanh"),
        ({"thesis": {"steps": {"tanh-16": {}}}}, "pinned for tanh-16"),
        ({"thesis": {"task": {"subtasks": 10**9}}}, "subtasks: .* 1000000"),
        ({"thesis": {"runs": 10**5}}, "at most 1,000,000,000"),
        ({"paper": {"queue_sizes": [5, 5]}}, "5 is there twice"),
        ({"cifar10": "nowhere"}, "cifar10: nowhere does not exist"),
        (study(name="a; rm"), "name: String should match"),
        (study(name="thesis"), "cannot be named thesis"),
        (study(definitions="nowhere.py"), "nowhere.py is not a Python file"),
        (
            study(methods=[{"name": "l2", "step": 1, "rule": {"name": "L2", "strenght": 1}}]),
            "rule.strenght: unknown key",
        ),
        (study(methods=[{"name": "bp", "step": [1, -1]}]), "greater than or equal to 0"),
        (study(methods=[{"name": "bp", "steps_from": "thesis"}]), "no earlier method on tanh-5"),
        ({"studies": [{"name": "a", "data": "nowhere.csv"}]}, "nowhere.csv does not exist"),
    ],
)
def test_a_bad_config_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        read_config(given)


def test_damaged_and_newer_files_are_refused_by_name(tmp_path):
    path = tmp_path / "result.nc"
    store.save(xr.Dataset({"x": ("n", np.random.default_rng(0).random(50_000))}), path)
    whole, newer = path.read_bytes(), store.load(path).assign_attrs(format_version=2)
    for damaged in (whole[:9000], whole[:200_000] + b"torn" + whole[200_004:], b""):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"result\.nc is damaged"):
            store.load(path)
    newer.to_netcdf(tmp_path / "newer.nc")
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        store.load(tmp_path / "newer.nc")
