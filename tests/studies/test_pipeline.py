"""Tune, choose and evaluate, on tasks."""

from collections import Counter

import numpy as np
import pytest
import xarray as xr

from regrow.discovery import GCFD, WeightRule, simulate
from regrow.studies.evaluation import choose, evaluate
from regrow.studies.tasks.experiment import TaskExperiment
from regrow.studies.tasks.study import TaskStudy
from regrow.studies.tasks.summary import reduce_runs
from regrow.studies.tuning import chosen_settings, tune

TASK = GCFD(subtasks=6, length=300, window=50)
NET = {"activation": "tanh", "features": 5}


def study(*methods, **changes):
    methods = [{"name": f"method{n}"} | fields for n, fields in enumerate(methods)]
    block = {"name": "a", "task": TASK, "nets": NET, "tuning": {"subtasks": 6, "last": 2}}
    return TaskStudy(**block | changes, methods=methods)


def swept(study, runs=3, **options):
    return tune(
        experiment=study.experiment(0, True), cells=study.cells(), runs=(0, runs), **options
    )


def test_the_sweep_ranks_on_its_own_stream_and_the_diverged_lose():
    mine = study(dict(feature_step=[0.01, 0.1], output_step=["1e-3", 0.03, 50]))
    sweep, (cell,), experiment = swept(mine), mine.cells(), mine.experiment(0)
    learners = {str(point): experiment.build(cell.point(point)) for point in range(6)}
    data = simulate(TASK, learners, runs=3, stream="tuning")
    errors = data.final_error[..., -2:].mean(["run", "subtask"])
    np.testing.assert_allclose(sweep.score.squeeze(), np.sort(errors), rtol=1e-6)
    assert np.isinf(sweep.score.squeeze()[-2:]).all()
    assert choose(cell, [sweep]) == (cell.point(errors.values.argmin()), ["feature_step"])
    assert choose(cell, [sweep], rank=2)[0] == cell.point(errors.values.argsort()[1])
    fresh = evaluate(sweep, sweeps=1, experiment=experiment, cells=[cell], runs=(0, 3))
    assert fresh.final_error[..., -2:].mean() != pytest.approx(errors.min())


@pytest.mark.parametrize(
    ("tune_for", "measure"), [(None, "mean_error"), ("final_error", "final_error")]
)
def test_a_study_tunes_for_its_measure_unless_told_otherwise(tune_for, measure):
    mine = study(dict(step=[0.01, 0.03], tune_for=tune_for), measure="mean_error")
    learners = {str(n): mine.experiment(0).build(mine.cells()[0].point(n)) for n in range(2)}
    errors = simulate(TASK, learners, runs=3, stream="tuning")[measure][..., -2:]
    expected = np.sort(errors.mean(["run", "subtask"]))
    np.testing.assert_allclose(swept(mine).score.squeeze(), expected, rtol=1e-6)


def test_a_budget_is_kept_and_finds_the_bottom_of_a_bowl(monkeypatch):
    def bowl(self, inputs, named, runs):
        depths = [(n.feature_step - 7) ** 2 + (n.output_step - 12) ** 2 for n in named.values()]
        errors = np.tile(depths, (1, len(runs), 1)).T
        return xr.Dataset({"final_error": (("learner", "run", "subtask"), errors)})

    monkeypatch.setattr(TaskExperiment, "run", bowl)
    sweep = swept(study(dict(feature_step=[*range(20)], output_step=[*range(20)])), budget=60)
    assert len(set(sweep.point.values.flat)) == sweep.sizes["rank"] == 60
    assert sweep.score.min() == 0


def test_scouts_lead_a_small_budget_to_the_bottom_and_only_the_last_stage_scores(monkeypatch):
    tried = Counter()

    def bowl(self, inputs, named, runs):
        tried[self.task.subtasks] += len(named)
        bottom = 7 + (self.task.subtasks == 6)  # A short horizon misleads a little.
        depths = [
            (n.feature_step - bottom) ** 2 + (n.output_step - 12) ** 2 for n in named.values()
        ]
        errors = np.tile(depths, (1, len(runs), 1)).T
        return xr.Dataset({"final_error": (("learner", "run", "subtask"), errors)})

    monkeypatch.setattr(TaskExperiment, "run", bowl)
    tuning = {"subtasks": 6, "budget": 16, "scouting": [{"subtasks": 2, "budget": 150}]}
    mine = study(dict(feature_step=[*range(50)], output_step=[*range(50)]), tuning=tuning)
    sweep = swept(mine, budget=16, scouts=mine.scouts(0, "cpu"))
    assert tried == {2: 150, 6: 16} == {2: sweep.scouted.count(), 6: sweep.score.count()}
    assert sweep.scouted.sel(rank=1) == 1
    assert chosen_settings(sweep, "tanh-5", "method0", 1) == "feature_step 8, output_step 12"


@pytest.mark.parametrize(("budget", "message"), [(None, "without a budget"), (5, "at most")])
def test_scouting_that_cannot_help_is_refused(budget, message):
    tuning = {"subtasks": 6, "budget": budget, "scouting": [{"subtasks": 7, "budget": 9}]}
    with pytest.raises(ValueError, match=message):
        study(dict(step=0.1), tuning=tuning)


class Polynomial(WeightRule):
    terms: tuple[float, ...] = (0.0,)

    def change(self, weight, net):
        return weight.descent - sum(t * weight.value**n for n, t in enumerate(self.terms, 1))


def test_a_value_may_be_a_list_and_an_axis_may_hold_words():
    rule = {"name": "Polynomial", "terms": [[1e-4, 0], [0.9, 0, 0.1]]}
    fields = dict(step=0.02, rule=rule, initialisation=["normal", "kaiming"])
    mine = study(fields, nets={"activation": "tanh", "features": [[5]]})
    assert [(cell.case, cell.size) for cell in mine.cells()] == [("tanh-5", 4)]
    settings = chosen_settings(swept(mine), "tanh-5", "method0", 1)
    assert "rule.terms 0.0001x0" in settings
    assert "initialisation " in settings


def test_borrowed_steps_are_the_chosen_ones():
    grid = {"feature_step": [0.01, 0.1], "scaled_output_step": [0.01, 0.1]}
    mine = study({}, dict(steps_from="method0", feature_step=0, method="RGT"), grid=grid)
    (lender, borrower), experiment = mine.cells(), mine.experiment(0)
    sweep = tune(experiment=mine.experiment(0, True), cells=[lender], runs=(0, 2))
    theirs, own = (experiment.build(choose(cell, [sweep])[0]) for cell in (lender, borrower))
    assert (own.feature_step, own.output_step) == (0, theirs.output_step)


def test_summaries_are_means_and_keep_divergence():
    mine = study(dict(step=0.01))
    data = evaluate(experiment=mine.experiment(0), cells=mine.cells(), runs=(0, 2))
    data.final_error[0, 1, 5] = np.inf
    summary = reduce_runs(data, block=4, late_from=3)
    assert summary.block.values.tolist() == [4, 6]
    means = [data.final_error[0, 0, part].mean() for part in (slice(4), slice(4, 6))]
    np.testing.assert_allclose(summary.final_error[0, 0], means, rtol=3e-4)
    late = data.final_error[..., 2:].mean("subtask")
    np.testing.assert_allclose(summary.late_final_error, late, rtol=1e-6)
    assert np.isinf(summary.late_final_error.mean())
