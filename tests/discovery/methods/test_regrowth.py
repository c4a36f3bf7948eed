"""What Regrowth makes of a stream of errors, and what that does for a learner."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from regrow.discovery import GCFD, Learner, Regrowth, simulate

NOISE = np.random.default_rng(0).normal(size=6000)


def traces(errors, **settings):
    rule, rows = Regrowth(**settings), [dict.fromkeys(Regrowth.net_traces, 0.0)]
    for error in errors:
        new = rule.trace_net(SimpleNamespace(error=error, traces=SimpleNamespace(**rows[-1])))
        rows.append(dict(zip(rule.net_traces, map(float, new), strict=True)))
    return pd.DataFrame(rows[1:])


def surprises(errors):
    return np.flatnonzero(traces(errors).pull == 1).tolist()


def test_a_jump_is_noticed_once_and_when_the_sum_says():
    """Each huge error adds nearly 1 - 0.6 to the doubt, which passes 2.4 at the seventh."""
    assert surprises(np.r_[np.ones(5000), np.full(1000, 100)]) == [5006]


@pytest.mark.parametrize(
    "errors",
    [NOISE, NOISE**3, np.where(np.arange(6000) % 500 == 499, 1e6, NOISE), np.zeros(200)],
    ids=["normal", "heavy tails", "outliers", "none"],
)
def test_steady_errors_are_no_surprise(errors):
    assert surprises(errors) == []


def test_a_net_that_improves_ages_and_forgets_nothing():
    found = traces(np.geomspace(1, 0.01, 3000))
    assert found.age.iloc[-1] == pytest.approx(3000)
    assert found.pull.max() < 1e-12


def test_a_slow_rise_makes_it_younger():
    errors = NOISE * np.r_[np.ones(4000), np.linspace(1, 3, 2000)]
    alert, unalert = traces(errors), traces(errors, alertness=0)
    assert alert.pull.max() < 0.01
    assert alert.age.iloc[-1] < unalert.age.iloc[-1] / 2 == 3000


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_size_of_the_errors_does_not_matter(size):
    errors = NOISE[:2000] * np.repeat([1, 10], 1000)
    usual, scaled = (traces(each)[["age", "pull"]] for each in (errors, size * errors))
    assert (usual.pull == 1).any()
    np.testing.assert_allclose(scaled, usual, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("fade", [0, 0.5])
def test_at_its_defaults_it_keeps_learning_where_backpropagation_does_not(fade):
    net = dict(activation="tanh", features=15, feature_step=0.8, output_step=0.01)
    learners = {"bp": Learner(**net), "ours": Learner(**net, rule=Regrowth())}
    data = simulate(GCFD(subtasks=60, fade=fade), learners, runs=8)
    theirs, ours = data.final_error[..., 30:].mean(["run", "subtask"])
    assert ours < theirs / 3
