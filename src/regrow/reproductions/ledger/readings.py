"""The reasonable ways to read each source, and the results that stand for them.

Those that need runs of their own are studies in the record, whose names begin with "reading_".
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import xarray as xr

from regrow.reproductions.logic import ROUNDING, Claim
from regrow.reproductions.paper import claims as delayed_feedback
from regrow.reproductions.paper.claims import Growing, Trees
from regrow.reproductions.paper.settings import Paper
from regrow.reproductions.thesis.claims import backpropagation, diversity, replacement
from regrow.reproductions.thesis.claims.chapters import Chapters
from regrow.reproductions.thesis.claims.diversity import Diversity
from regrow.reproductions.thesis.settings import Thesis

OURS, RUNNER_UP = "our reading", "the runner-up steps"
THRESHOLDS = {"probability": "thresholds on p", "mixed": "ceiling on top p", "coefficient": "basic"}
PLAIN = {"basic", "frozen"}
FEWEST_RUNS, FEWEST_NETWORKS = 10, 5

Data = dict[str, xr.Dataset]


class Reading(NamedTuple):
    name: str
    results: Any
    bears_on: Callable[[set[str]], Any] = lambda touched: True  # Given what a claim has looked at.


def groups(data: Data, config: dict[str, Any]) -> list[tuple[list[Claim], list[Reading], str]]:
    """Claims, their readings, and why these settings cannot test them, if they cannot."""
    thesis, paper = Thesis.model_validate(config["thesis"]), Paper.model_validate(config["paper"])
    later = _differences(thesis, "task grid tuning steps replacement", runs=FEWEST_RUNS)
    return [
        (
            diversity.CLAIMS,
            list(_of_chapter_3(data)),
            _differences(thesis.diversity, "task grid", runs=FEWEST_RUNS),
        ),
        (
            backpropagation.CLAIMS + replacement.CLAIMS,
            [] if later else list(_of_chapters_5_and_6(data)),
            later or ("curve_bin does not divide 500" if 500 % thesis.curve_bin else ""),
        ),
        (
            delayed_feedback.CLAIMS,
            list(_of_the_network(data)),
            _differences(paper, "dataset seeding rule", networks=FEWEST_NETWORKS),
        ),
        (
            delayed_feedback.TREE_CLAIMS,
            [Reading(OURS, Trees(data["paper/trees"]))],
            _differences(paper.trees, "seeding_shares floor ceiling", shuffles=FEWEST_NETWORKS),
        ),
    ]


def _of_chapter_3(data: Data) -> Iterator[Reading]:
    def at_one_tuning(touched: set[str]) -> bool:
        return "published" not in touched

    runs = data["diversity/runs"]
    yield Reading(OURS, Diversity(runs, "swept"))
    yield Reading("the published steps", Diversity(runs, "published"), at_one_tuning)
    if halved := data.get("reading_half_loss/runs"):
        name = "the published steps with a loss of ½e²"
        yield Reading(name, Diversity(halved, "halved"), at_one_tuning)
        exact = Diversity(halved, "halved", gap=ROUNDING)
        yield Reading(f"{name}, counting the least gap", exact, at_one_tuning)


def _of_chapters_5_and_6(data: Data) -> Iterator[Reading]:
    def calcifies(touched: set[str]) -> bool:
        return "calcified" in touched

    runs = data["thesis/runs"]
    yield Reading(OURS, Chapters(runs, data["thesis/sweep"]))
    yield Reading("no all-zero input", Chapters(runs, calcification="calcified_nonzero"), calcifies)
    if second := data.get("runner_up/runs"):
        yield Reading(RUNNER_UP, Chapters(second))
        without = Chapters(second, calcification="calcified_nonzero")
        yield Reading(f"{RUNNER_UP} with no all-zero input", without, calcifies)
    if biased := data.get("reading_hidden_bias/runs"):
        yield Reading("a hidden bias", Chapters(biased, data["reading_hidden_bias/sweep"]))
    if fixed := data.get("reading_fixed_tuned/runs"):
        names = ["final_error", "early_final_error"]
        parts = [runs[names].drop_sel(algorithm="fixed", errors="ignore"), fixed[names]]
        both = Chapters(xr.concat(parts, "algorithm", join="inner"))
        yield Reading("fixed features at their own best step", both, lambda seen: "fixed" in seen)


def _of_the_network(data: Data) -> Iterator[Reading]:
    def is_scored(touched: set[str]) -> bool:
        return "accuracy" in touched and bool(touched - {"accuracy", "frozen"})

    def of_the_basic_rule(touched: set[str]) -> bool:
        return "basic" in touched and not touched & {*map(str, ours.scores.arm.values)} - PLAIN

    ours = Growing(data["paper/growing_train"], data["paper/growing_test"])
    yield Reading(OURS, ours)
    yield Reading("scoring on leaving", replace(ours, scoring="accuracy_on_leaving"), is_scored)
    given = replace(ours, scoring="accuracy_of_given_class")
    yield Reading("scoring the class given", given, is_scored)
    ungated = replace(ours, arms={"colour+batch": "batch"})
    yield Reading("batches with no colour gate", ungated, lambda seen: "colour+batch" in seen)
    scores, swapped = ours.scores, ours.swapped
    if more := data.get("reading_thresholds/streams"):
        scores = scores.combine_first(_as_scores(more))
    if stronger := data.get("reading_swapped/streams"):
        swapped = _as_scores(stronger)
        name = "networks seeded to the paper's accuracy"
        yield Reading(name, Growing(scores, swapped), lambda seen: "swapped" in seen)
    for arm in ("thresholds on p", "ceiling on top p"):
        yield Reading(arm, Growing(scores, swapped, arms={"basic": arm}), of_the_basic_rule)


def _as_scores(summary: xr.Dataset) -> xr.Dataset:
    """A study of the paper's rule, with its arms named and laid out as the paper's are."""
    own, rows = summary.isel(stream=0, drop=True), []
    for arm in own.arm.values[own.strategy.str.startswith("PaperRule").values]:
        rule = json.loads(own.definition.sel(arm=arm).item())["strategy"]
        for name, label in [(THRESHOLDS[rule["thresholds"]], arm), ("frozen", own.arm.values[0])]:
            place = {"arm": [name], "queue_size": [rule["queue_size"]]}
            rows.append(own.accuracy.sel(arm=label, drop=True).expand_dims(place))
    return xr.merge(rows, join="outer", compat="no_conflicts")


def _differences(settings: Any, keys: str, **fewest: int) -> str:
    """Why these settings cannot test a claim; empty if they can. The defaults are the published."""
    published = type(settings)()
    reasons = [
        f"{key} is not as published"
        for key in keys.split()
        if getattr(settings, key) != getattr(published, key)
    ]
    reasons += [
        f"fewer than {count} {key}"
        for key, count in fewest.items()
        if getattr(settings, key) < count
    ]
    return ", ".join(reasons)
