import json

import pytest
import xarray as xr

DRAWING = {
    "draw_thesis",
    "draw_paper",
    "draw_claims",
    "export_thesis",
    "export_paper",
    "export_claims",
}


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run()


def test_a_plot_style_only_redraws(finished):
    with finished.edited("src/regrow/figures/style.py", '"0.93"', '"0.9"'):
        assert finished.pending() == DRAWING


def test_a_comment_reruns_nothing(finished):
    with finished.edited("src/regrow/feedback/models/seeding.py", "Trains in place.", "Trains."):
        assert not finished.pending()


def test_an_activation_reruns_the_simulations_alone(finished):
    with finished.edited(
        "src/regrow/discovery/methods/activations.py", "1.0 + abs(z)", "2.0 + abs(z)"
    ):
        pending = finished.pending()
    assert {"tune", "evaluate", "draw_thesis"} <= pending
    assert not pending & {"seed_network", "grow_network", "grow_trees", "draw_paper"}


def test_another_method_or_strategy_reruns_nothing(finished):
    with (
        finished.edited(
            "src/regrow/discovery/methods/rules.py", "weight.fresh - weight.value", "weight.fresh"
        ),
        finished.edited(
            "src/regrow/feedback/strategies/late_labels.py", "count += 1", "count += 2"
        ),
    ):
        assert not finished.pending()


def test_a_packages_own_file_is_code(finished):
    with finished.edited("src/regrow/discovery/__init__.py", "__all__", "ONE = 1\n__all__"):
        assert "tune" in finished.pending()


def test_a_forced_rule_takes_what_follows_it(finished):
    assert finished.pending("thesis", "--forcerun", "draw_thesis") == {
        "draw_thesis",
        "export_thesis",
        "thesis",
    }


def test_one_more_queue_size_seeds_nothing(finished):
    output = finished.run("--dry-run", "--config", "paper={queue_sizes: [100, 50]}")
    assert output.count("rule grow_network:") == 2
    assert "rule seed_network:" not in output
    assert "rule evaluate:" not in output


def test_the_same_settings_spelled_otherwise_rerun_nothing(finished):
    spelled = "thesis={replacement: {rate: 0.001}, runs: 5.0}", "runner_up=false", "cifar10="
    assert not finished.pending("--config", *spelled)


def test_pinned_steps_skip_the_sweep(fresh):
    pinned = "thesis={steps: {softsign-6: {feature_step: 1e-2, output_step: 2e-2}}}"
    assert "tune" not in fresh.run("résultats/data/thesis/runs.nc", "--config", pinned)
    runs = xr.load_dataset(fresh.results / "data/thesis/runs.nc").sel(net="softsign-6")
    assert runs.feature_step.values.tolist() == [0.01] * 3 + [0] * 3
    assert (runs.output_step == 0.02).all()


def test_the_records_networks_replace_seeding(finished):
    assert "seed_network" not in finished.pending("--forceall", "--config", "seeded_networks=true")
    assert "no networks for this seed" in finished.run(
        "--config", "seeded_networks=true", "seed=1", fails=True
    )


def test_a_forced_file_has_the_same_bytes_and_says_what_made_it(finished):
    path = finished.results / "runs/thesis/bp.nc"
    before = path.read_bytes(), path.stat().st_mtime
    finished.run("résultats/runs/thesis/bp.nc", "--force")
    assert path.read_bytes() == before[0]
    assert path.stat().st_mtime > before[1]
    attributes = xr.load_dataset(path).attrs
    assert (attributes["format_version"], attributes["seed"]) == (1, 0)
    assert json.loads(attributes["settings"])["task"]["subtasks"] == 40
    assert "numba" in json.loads(attributes["versions"])
    assert "regrow.studies.tuning:tune" in json.loads(attributes["code"])
    assert not finished.pending()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sead=1", "sead: unknown key"),
        ("thesis={runs: many}", "thesis.runs: Input should be a valid integer"),
        ("thesis={task: {window: 2000}}", "thesis.task: window (2000) must be at most"),
    ],
)
def test_a_bad_config_is_named_with_no_traceback(fresh, setting, message):
    output = fresh.run("--config", setting, fails=True)
    assert message in output
    assert "Traceback" not in output
    assert 'File "' not in output
    assert not fresh.results.exists()
