"""How comparisons, and then readings, come to a verdict."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from regrow import store
from regrow.reproductions import logic
from regrow.reproductions.ledger.readings import OURS, RUNNER_UP, Reading, groups
from regrow.reproductions.ledger.verdicts import judge, ledger
from regrow.reproductions.logic import Verdict

FIGURES = Path(__file__).parents[3] / "figures"
NOISE = logic.named(np.tile([-1.0, 1.0], 50) * 99**0.5, "x")  # Mean 0, and standard error 1.
YES, OPEN, NO = Verdict.REPRODUCED, Verdict.INCONCLUSIVE, Verdict.CONTRADICTED


@pytest.mark.parametrize(
    ("gap", "verdict"), [(2.01, YES), (1.99, OPEN), (-1.99, OPEN), (-2.01, NO)]
)
def test_the_interval_is_two_paired_standard_errors(gap, verdict):
    shared = logic.named(np.arange(100.0) * 1000, "x")
    assert logic.below(shared, shared + gap + NOISE).verdict == verdict


@pytest.mark.parametrize(
    ("other", "verdict"), [(83, YES), (81, OPEN), (77, NO), (122, YES), (128, NO)]
)
def test_similar_is_within_a_fifth_of_the_larger(other, verdict):
    assert logic.similar(100 + NOISE, other).verdict == verdict


def test_ties_and_divergence():
    zeros, diverged = (logic.named([0, 0, 0, 0, last], "x") for last in (0, np.inf))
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


def judged(*gaps, words="", senses=None):
    """A claim that something is at most 0, give or take 4, under a reading for each gap."""

    def test(results):
        logic.require(results.gap is not None, "nothing moves")
        return logic.at_most(results.gap + NOISE, logic.ours(4) if words else 0)

    readings = [
        Reading(name, SimpleNamespace(gap=gap, touched=set()))
        for name, gap in zip([OURS, RUNNER_UP, "a third"], gaps, strict=False)
    ]
    return judge(logic.Claim("X-1", "", "", test, words, senses or {}), readings)


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [
        ((5, 5, 5), "contradicted"),
        ((5, 5, -5), "depends on the reading"),
        ((5, 0), "depends on the reading"),
        ((-5, 5), "depends on the reading"),
        ((-5, 0), "reproduced"),
        ((0, -5), "inconclusive"),
        ((None, None), "not tested"),
        ((None, -5), "reproduced"),
    ],
)
def test_readings_combine(gaps, verdict):
    assert judged(*gaps)["verdict"] == verdict


def test_readings_are_named_for_and_against():
    row = judged(5, -5, 5, senses={"loosely": lambda _: logic.fact(True, "")})
    assert row["holds_under"] == "the runner-up steps; loosely"
    assert row["fails_under"] == "our reading; a third"
    assert row["at_runner_up_steps"] == "flips from contradicted to reproduced"
    assert row["deciding"] == "x: 5, against 0"


@pytest.mark.parametrize(
    ("gap", "verdict", "is_ours"),
    [
        (-1, "reproduced", False),
        (1, "reproduced", True),
        (7, "depends on the reading", True),
        (11, "contradicted", False),
    ],
)
def test_it_says_when_our_tolerance_decides(gap, verdict, is_ours):
    row = judged(gap, words="about nil")
    assert (row["verdict"], "the source says “about nil”" in row["remark"]) == (verdict, is_ours)


def test_a_reading_is_tried_only_on_what_it_changes(record):
    data, config = record
    runs = data["thesis/runs"]
    runs.calcified_nonzero[:] = runs.calcified[:] = 0
    runs.final_error.loc[{"algorithm": "bp+rgt", "net": "tanh-40"}] = 0.9
    table = ledger(data, config).set_index("id")
    assert table.loc["T6-4", ["fails_under", "failing"]].tolist() == ["our reading", "tanh-40"]
    assert table.fails_under["T5-31"] == "our reading; no all-zero input"
    assert table.verdict["T6-27"] == "not tested"


def test_the_halved_steps_are_half_the_published():
    runs = store.load(FIGURES / "data/reading_half_loss/runs.nc").sel(algorithm="halved")
    published = store.load(FIGURES / "data/diversity/runs.nc").sel(algorithm="published")
    for name in ("feature_step", "output_step"):
        np.testing.assert_allclose(2 * runs[name], published[name])


def test_other_settings_are_not_tested(record):
    data, config = record
    config["paper"]["seeding"]["epochs"] = 20
    data["thesis/runs"] = data["thesis/runs"].drop_sel(net="relu-15")
    verdicts = ledger(data, config).set_index("id").verdict
    assert set(verdicts[["D-3", "T6-4", "T5-8"]]) == {"not tested"}
    assert "not tested" not in set(verdicts[["D-21", "T5-16", "T3-1"]])


def test_the_tracked_ledger_tests_every_claim(record):
    table = pd.read_csv(FIGURES / "claims.csv")
    assert sorted(table.id) == sorted(c.id for claims, *_ in groups(*record) for c in claims)
    assert not table.measured.str.contains(" vs |None|nan", na=False).any()
    assert set(table.verdict) <= {
        "reproduced",
        "contradicted",
        "inconclusive",
        "depends on the reading",
    }
