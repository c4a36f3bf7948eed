"""Made-up results on both sides of a claim change its verdict."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regrow import store
from regrow.reproductions import logic
from regrow.reproductions.ledger.verdicts import ledger
from regrow.reproductions.logic import Verdict

FIGURES = Path(__file__).parents[3] / "figures"
NOISE = np.tile([-1.0, 1.0], 50) * 99**0.5  # Its mean is 0, and its standard error is 1.
YES, OPEN, NO = Verdict.REPRODUCED, Verdict.INCONCLUSIVE, Verdict.CONTRADICTED


@pytest.mark.parametrize(
    ("gap", "verdict"), [(2.01, YES), (1.99, OPEN), (-1.99, OPEN), (-2.01, NO)]
)
def test_the_interval_is_two_paired_standard_errors(gap, verdict):
    shared = np.arange(100.0) * 1000
    assert logic.below(shared, shared + gap + NOISE).verdict == verdict


@pytest.mark.parametrize(
    ("other", "verdict"), [(83, YES), (81, OPEN), (77, NO), (122, YES), (128, NO)]
)
def test_similar_is_within_a_fifth_of_the_larger(other, verdict):
    assert logic.similar(100 + NOISE, np.full(100, other)).verdict == verdict


def test_ties_and_divergence():
    zeros, diverged = np.zeros(5), np.array([0, 0, 0, 0, np.inf])
    assert (logic.below(zeros, zeros).verdict, logic.at_most(zeros, zeros).verdict) == (NO, YES)
    assert logic.below(diverged, zeros + 1).verdict == logic.similar(diverged, zeros).verdict == NO


def test_several_cases_name_those_that_fail():
    def test(gap):
        return logic.below(0, gap + NOISE)

    assert logic.each([5, 0], test).verdict == OPEN
    assert logic.each([5, 6, -5], test, needed=2).verdict == YES
    found = logic.each([5, 0, -5], test)
    assert (found.verdict, found.failing) == (NO, ("0 (inconclusive)", "-5"))


@pytest.fixture
def record():
    """Only for its shape: each test overwrites the values that it judges."""
    parts = [
        json.loads((FIGURES / f"data/{name}.json").read_text()) for name in ("thesis", "paper")
    ]
    files = (
        path
        for name in ("thesis", "diversity", "paper")
        for path in (FIGURES / "data" / name).glob("*.nc")
    )
    data = {f"{path.parent.name}/{path.stem}": store.load(path) for path in files}
    return data, parts[0]["config"] | parts[1]["config"]


CASES = [  # A claim, a dataset, a variable, its value elsewhere, a place, a true and a false value.
    ("T6-4", "thesis/runs", "final_error", 0.2, {"algorithm": "bp+rgt"}, 0.1, 0.3),
    ("T5-10", "thesis/runs", "final_error", 0.35, {"net": "relu-40", "block": 2000}, 0.39, 0.41),
    (
        "T5-28",
        "thesis/runs",
        "calcified",
        0,
        {"net": "softsign-15", "run": 7, "block": 100},
        0,
        1e-4,
    ),
    (
        "T3-1",
        "diversity/runs",
        "late_final_error",
        0,
        {"net": [f"identity-{m}-1" for m in (2, 5, 10)]},
        0.1,
        0.005,
    ),
    ("D-3", "paper/growing_train", "accuracy", 63, {"arm": "basic"}, 65, 61),
    ("D-12", "paper/growing_train", "updates", 1000, {"arm": "colour"}, 3000, 1500),
    ("D-21", "paper/trees", "growing", 0, {"seeding_share": slice(0.5, 1)}, 100, 0),
]


@pytest.mark.parametrize(("claim", "name", "variable", "base", "place", "true", "false"), CASES)
def test_a_verdict_follows_the_results(record, claim, name, variable, base, place, true, false):
    data, config = record
    data[name][variable][:] = base
    for value, verdict in [(true, "reproduced"), (false, "contradicted")]:
        data[name][variable].loc[place] = value
        assert ledger(data, config).set_index("id").verdict[claim] == verdict


def test_failing_nets_and_flips_are_marked(record):
    data, config = record
    runs = data["thesis/runs"]
    runs.final_error[:] = 0.2
    runs.final_error.loc[{"algorithm": "bp+rgt"}] = 0.1
    runner_up = runs.copy(deep=True)
    runs.final_error.loc[{"algorithm": "bp+rgt", "net": "tanh-40"}] = 0.3
    row = ledger(data, config, runner_up).set_index("id").loc["T6-4"]
    assert (row.failing, row.at_runner_up_steps) == (
        "tanh-40",
        "flips from contradicted to reproduced",
    )


def test_other_settings_are_not_tested(record):
    data, config = record
    config["paper"]["seeding"]["epochs"] = 20
    data["thesis/runs"] = data["thesis/runs"].drop_sel(net="relu-15")
    verdicts = ledger(data, config).set_index("id").verdict
    assert set(verdicts[["D-3", "T6-4", "T5-8"]]) == {"not tested"}
    assert "not tested" not in set(verdicts[["D-21", "T5-16", "T3-1"]])


def test_the_tracked_ledger_tests_every_claim():
    table = pd.read_csv(FIGURES / "claims.csv")
    assert table.id.is_unique
    assert set(table.verdict) <= {"reproduced", "contradicted", "inconclusive"}
