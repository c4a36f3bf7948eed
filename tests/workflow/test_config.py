from pathlib import Path

import pytest
import yaml

from regrow.workflow.config import Config, read_config, refuse_repeated_keys
from regrow.workflow.outputs import Outputs
from regrow.workflow.record import Record

ROOT = Path(__file__).parents[2]
NET = {"activation": "tanh", "features": 5}


def test_config_yaml_holds_the_published_defaults():
    assert (
        read_config(yaml.safe_load((ROOT / "config.yaml").read_text())).model_dump()
        == Config().model_dump()
    )


def study(**changes):
    block = {"name": "a", "task": "GCFD", "nets": NET, "methods": [{"name": "bp", "step": 0.1}]}
    return {"studies": [block | changes]}


def rival(**changes):
    block = {"name": "a", "against": "leaderboard", "methods": [{"name": "mine"}]}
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
        (study(nets={"activation": "tanh", "features": [[5000] * 2]}), "the limit is 20,000,000"),
        (study(against="nobody"), "against must name another study in the record: .*leaderboard"),
        (rival(task="Linear"), "task must be that of leaderboard"),
        (rival(nets=NET), "tanh-5 is not a net of leaderboard"),
        (rival(runs=51), "runs must be at most 16"),
        (rival(methods=[{"name": "l2"}]), "l2 is there twice"),
        (rival() | {"seed": 1}, "seed must be 0"),
        ({"studies": [{"name": "a", "data": "nowhere.csv"}]}, "nowhere.csv does not exist"),
    ],
)
def test_a_bad_config_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        read_config(given, Record(ROOT / "figures/data"))


def test_a_key_given_twice_is_named_with_its_lines():
    with pytest.raises(ValueError, match=r"mine\.yaml gives runs twice, on lines 2 and 4"):
        refuse_repeated_keys("studies:\n  - runs: 3\n    name: a\n    runs: 4\n", "mine.yaml")
    refuse_repeated_keys("a: &a {runs: 3}\nb: {<<: *a, runs: 4}\n", "an override of a merged key")


def ours(**changes):
    files = ROOT / "config.yaml", ROOT / "workflow/studies.yaml"
    first, second = (yaml.safe_load(path.read_text()) for path in files)
    return Outputs(first | second | changes, ROOT)


def test_our_settings_are_the_records():
    outputs = ours()
    assert all(map(outputs.is_recorded, outputs.record.parts))
    assert not any(map(ours(seed=1).is_recorded, outputs.record.parts))


def test_the_thesis_splits_widely_and_lends_its_runs():
    borrower = study(
        nets=NET | {"features": 15}, methods=[{"name": "bp", "steps_from": "thesis"}], runs=50
    )
    jobs = ours(**borrower).plan.jobs
    shards = [job.settings for path, job in jobs.items() if "runs/thesis" in str(path)]
    covered = [(c.name, run) for job in shards for c in job["cells"] for run in range(*job["runs"])]
    assert len(shards) >= 64
    assert len(covered) == len(set(covered)) == 8 * 6 * 50
    assert Path("results/sweeps/thesis/tanh-15/bp.nc") in jobs
    assert not [path for path in jobs if "@thesis" in str(path)]


@pytest.mark.parametrize(
    "places",
    [
        {"results_dir": "."},
        {"results_dir": "figures"},
        {"results_dir": "figures/data/mine"},
        {"results_dir": "a/../.", "figures_dir": "elsewhere"},
        {"results_dir": "mine", "figures_dir": "mine"},
        {"results_dir": "mine", "figures_dir": "mine/runs"},
        {"results_dir": "mine/data", "figures_dir": "mine"},
        {"figures_dir": "figures/data"},
    ],
)
def test_results_may_not_overlap_a_record(places, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="the record"):
        ours(**places)
