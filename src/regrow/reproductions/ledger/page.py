"""The ledger, as CSV and as a page."""

from typing import Any

import pandas as pd
import xarray as xr

from regrow.figures.render import Makers
from regrow.figures.tables import as_text
from regrow.reproductions.ledger.verdicts import FAILS, HOLDS, ledger

SORTS = {HOLDS: "What holds", FAILS: "What does not", "": "What cannot be told"}
INTRODUCTION = """\
# The claims, and our verdicts

T claims are from *Toward Generate-and-Test Algorithms for Continual Feature Discovery*, and
D claims from *Continual Learning with Delayed Feedback*.
Each line below is one finding, as its source claims it. BP is backpropagation. RGT also replaces
the feature of least output weight, and PRR a random one.
"""
DETAILS = """
## Every claim

{counts} Many rest on one finding, so count those above instead.

Both sources leave gaps, so a claim is run under each reasonable reading that bears on it. It is
contradicted only if it fails under all of them. The value shown is the comparison that decides
it under our reading; `claims.csv` has the others. `docs/claims.md` explains the readings and terms.
"""


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    table = ledger(data, config)
    table.attrs["caption"] = f"Of {len(table)} claims: {_counts(table)}."
    return {"claims": lambda: table, "claims.md": lambda: _page(table)}


def _counts(table: pd.DataFrame) -> str:
    counts = table.verdict.value_counts().items()
    return ", ".join(f"{count} {verdict}" for verdict, count in counts)


def _page(table: pd.DataFrame) -> str:
    page, leads = INTRODUCTION, table[table.headline]
    sorts = leads.verdict.where(leads.verdict.isin(list(SORTS)), "")
    for verdict, title in SORTS.items():
        if len(own := leads[sorts == verdict]):
            page += f"\n## {title} ({len(own)} of {len(leads)} findings)\n\n"
            page += "".join(map(_line, own.itertuples()))
    page += DETAILS.format(counts=table.attrs["caption"])
    for finding, rows in table.groupby("finding", sort=False):
        shown = rows[["id", "source", "claim", "verdict"]].assign(
            readings=list(map(_readings, rows.itertuples())),
            measured=(rows.deciding + ". " + rows.remark).str.strip(" .") + ".",
        )
        page += f"\n### {finding}{as_text(shown, 'md', '', None)}"
    return page


def _line(lead: Any) -> str:
    place = lead.finding.lower().replace("'", "").replace(" ", "-")
    why = "" if lead.verdict in SORTS else f" *{lead.verdict.capitalize()}.*"
    return f"- {lead.claim}{why} ([{lead.id}](#{place}))\n"


def _readings(row: Any) -> str:
    sides = {"For": row.holds_under, "Against": row.fails_under, "Open": row.open_under}
    sides = {side: names for side, names in sides.items() if names}
    if len(sides) == 1 and row.verdict != FAILS:
        count = next(iter(sides.values())).count(";") + 1
        return "" if count == 1 else "Both agree." if count == 2 else f"All {count} agree."
    return " ".join(f"{side}: {names}." for side, names in sides.items())
