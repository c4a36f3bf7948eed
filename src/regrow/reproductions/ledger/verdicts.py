"""Every claim with its verdict, headline claims first."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow.reproductions.logic import Claim
from regrow.reproductions.paper import claims as delayed_feedback
from regrow.reproductions.paper.settings import Paper
from regrow.reproductions.thesis.claims import backpropagation, diversity, replacement
from regrow.reproductions.thesis.claims.chapters import Chapters
from regrow.reproductions.thesis.settings import Thesis

HEADLINES = ["T6-4", "T5-7", "T6-5", "T5-9", "T5-27", "T3-1", "D-3", "D-2", "D-8", "D-9", "D-21"]
NOT_TESTED = "not tested"
FEWEST_RUNS, FEWEST_NETWORKS = 10, 5


def ledger(
    data: dict[str, xr.Dataset], config: dict[str, Any], runner_up: xr.Dataset | None = None
) -> pd.DataFrame:
    """`data` holds summaries by name, such as "thesis/runs"; `config` is what made them."""
    thesis, paper = Thesis.model_validate(config["thesis"]), Paper.model_validate(config["paper"])
    chapters = Chapters(data["thesis/runs"], data["thesis/sweep"])
    growing = delayed_feedback.Growing(data["paper/growing_train"], data["paper/growing_test"])
    later_chapters = backpropagation.CLAIMS + replacement.CLAIMS
    chapters_differ = _differences(thesis, "task grid tuning steps replacement", runs=FEWEST_RUNS)
    groups: list[tuple[list[Claim], Any, str]] = [
        (
            diversity.CLAIMS,
            diversity.Diversity(data["diversity/runs"]),
            _differences(thesis.diversity, "task grid", runs=FEWEST_RUNS),
        ),
        (
            later_chapters,
            chapters,
            chapters_differ or ("curve_bin does not divide 500" if 500 % thesis.curve_bin else ""),
        ),
        (
            delayed_feedback.CLAIMS,
            growing,
            _differences(paper, "dataset seeding rule", networks=FEWEST_NETWORKS),
        ),
        (
            delayed_feedback.TREE_CLAIMS,
            data["paper/trees"],
            _differences(paper.trees, "seeding_shares floor ceiling", shuffles=FEWEST_NETWORKS),
        ),
    ]
    rows = []
    for claims, results, obstacle in groups:
        for claim in claims:
            row = judge(claim, results, obstacle)
            if runner_up is not None and claims is later_chapters and claim.id != "T5-1":
                row["at_runner_up_steps"] = _flip(claim, chapters, runner_up, obstacle)
            rows.append(row)
    table = pd.DataFrame(rows).reindex(columns=[*rows[0]]).fillna("")
    places = table.id.map(lambda id_: HEADLINES.index(id_) if id_ in HEADLINES else len(HEADLINES))
    return table.assign(headline=table.id.isin(HEADLINES)).iloc[places.argsort(kind="stable")]


def judge(claim: Claim, results: Any, obstacle: str = "") -> dict[str, str]:
    row = {"id": claim.id, "source": claim.source, "claim": claim.text, "verdict": NOT_TESTED}
    row |= {"at_runner_up_steps": "", "failing": "", "measured": obstacle}
    if obstacle:
        return row
    try:
        with np.errstate(all="ignore"):
            found = claim.test(results)
    except KeyError:
        return row | {"measured": "a net, subtask, queue size or depth that it needs was not run"}
    verdict = found.verdict.name.lower()
    return row | {
        "verdict": verdict,
        "failing": ", ".join(found.failing),
        "measured": found.measured,
    }


def _flip(claim: Claim, best: Chapters, runner_up: xr.Dataset, obstacle: str) -> str:
    """Judges both on the runner-up's runs, so that only the steps differ."""
    first, second = (
        judge(claim, Chapters(runs.sel(run=runner_up.run), best.sweep), obstacle)["verdict"]
        for runs in (best.runs, runner_up)
    )
    return "same" if first == second else f"flips from {first} to {second}"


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
