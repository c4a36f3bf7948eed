"""Judges each claim under every reading that bears on it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from regrow.reproductions.ledger.findings import FINDINGS
from regrow.reproductions.ledger.readings import RUNNER_UP, Reading, groups
from regrow.reproductions.logic import LEEWAY, Claim, Finding, SaysNothing, Test, Verdict

HOLDS, FAILS, OPEN = "reproduced", "contradicted", "inconclusive"
DEPENDS, NOT_TESTED = "depends on the reading", "not tested"
DOUBLED = "twice our tolerance"
COLUMNS = """id source claim verdict at_runner_up_steps failing measured headline finding
holds_under fails_under open_under deciding remark""".split()  # noqa: SIM905


class Trial(NamedTuple):
    test: Test
    results: Any

    def run(self, leeway: float = 1) -> Finding:
        token = LEEWAY.set(leeway)
        try:
            with np.errstate(all="ignore"):
                return self.test(self.results)
        finally:
            LEEWAY.reset(token)


def ledger(data: dict[str, xr.Dataset], config: dict[str, Any]) -> pd.DataFrame:
    """`data` holds summaries by name, such as "thesis/runs"; `config` is what made them."""
    rows = {
        claim.id: judge(claim, readings, obstacle)
        for claims, readings, obstacle in groups(data, config)
        for claim in claims
    }
    ordered = [
        rows[each] | {"finding": title, "headline": each == ids[0]}
        for title, ids in FINDINGS.items()
        for each in ids
    ]
    return pd.DataFrame([dict.fromkeys(COLUMNS, "") | row for row in ordered])


def judge(claim: Claim, readings: list[Reading], obstacle: str = "") -> dict[str, str]:
    """The first reading is ours."""
    row = {"id": claim.id, "source": claim.source, "claim": claim.text, "verdict": NOT_TESTED}
    if obstacle:
        return row | {"measured": obstacle, "deciding": obstacle}
    main, touched = readings[0], readings[0].results.touched
    touched.clear()
    trials = {main.name: Trial(claim.test, main.results)}
    found, silent = _tried(trials)
    if not found and not silent:
        missing = "a net, subtask, queue size or depth that it needs was not run"
        return row | {"measured": missing, "deciding": missing}
    trials |= {r.name: Trial(claim.test, r.results) for r in readings[1:] if r.bears_on(touched)}
    for sense, test in claim.senses.items():  # Each gets the reading that is kindest to it.
        under = {r.name: Trial(test, r.results) for r in readings if r.name in trials}
        if found := _tried(under)[0]:
            best = max(found, key=lambda name: found[name].verdict)
            trials[sense + f", under {best}" * (best != main.name)] = under[best]
    found, silent = _tried(trials)
    remarks = [
        f"It says nothing under {' or '.join(n for n in silent if silent[n] == why)}: {why}."
        for why in dict.fromkeys(silent.values())
    ]
    if not found:
        return row | {"remark": " ".join(remarks)}

    verdicts = {name: each.verdict for name, each in found.items()}
    first = next(iter(found))
    if claim.words and Verdict.REPRODUCED not in verdicts.values():
        verdicts[DOUBLED] = max(trials[name].run(2).verdict for name in found)
    if claim.words and (
        any(trials[first].run(leeway).verdict != verdicts[first] for leeway in (0.5, 2))
        or verdicts.get(DOUBLED, verdicts[first]) != verdicts[first]
    ):
        remarks.insert(0, f"Our tolerance decides this; the source says “{claim.words}”.")
    if {main.name, RUNNER_UP} <= found.keys():
        usual, other = (verdicts[name].name.lower() for name in (main.name, RUNNER_UP))
        row["at_runner_up_steps"] = "same" if usual == other else f"flips from {usual} to {other}"
    for column, verdict in zip(("fails", "open", "holds"), Verdict, strict=True):
        row[f"{column}_under"] = "; ".join(name for name in verdicts if verdicts[name] == verdict)
    opening = "" if first == main.name else f"Under {first}: "
    return row | {
        "verdict": _together(list(verdicts.values())),
        "failing": ", ".join(found[first].failing),
        "measured": opening + ". ".join(found[first].measured),
        "deciding": opening + found[first].measured[0],
        "remark": " ".join(remarks),
    }


def _tried(trials: dict[str, Trial]) -> tuple[dict[str, Finding], dict[str, str]]:
    """What each found, and why others say nothing. One whose results were not run is in neither."""
    found, silent = {}, {}
    for name, trial in trials.items():
        try:
            found[name] = trial.run()
        except SaysNothing as why:
            silent[name] = str(why)
        except KeyError:
            continue
    return found, silent


def _together(verdicts: list[Verdict]) -> str:
    """A reading that is open spares a claim that ours rejects, and does not rescue one."""
    if set(verdicts) == {Verdict.CONTRADICTED}:
        return FAILS
    if Verdict.CONTRADICTED in verdicts:
        return DEPENDS
    return HOLDS if verdicts[0] == Verdict.REPRODUCED else OPEN
