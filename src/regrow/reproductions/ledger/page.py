"""The ledger, as CSV and as a page."""

from typing import Any

import pandas as pd
import xarray as xr

from regrow.figures.render import Makers
from regrow.figures.tables import as_text
from regrow.reproductions.ledger.verdicts import ledger

INTRODUCTION = """\
# The claims, and our verdicts

T claims are from *Toward Generate-and-Test Algorithms for Continual Feature Discovery*, and
D claims from *Continual Learning with Delayed Feedback*. A claim is reproduced when the interval of
two standard errors lies inside it, contradicted when that lies outside, and inconclusive otherwise.
A claim about several cases needs them all. "a vs b" gives the two means that were compared, and a
gain is in points over the frozen network. `docs/claims.md` defines the other terms.
"""


def makers(data: dict[str, xr.Dataset], config: dict[str, Any]) -> Makers:
    runner_up, digest = data.get("runner_up/runs"), data["thesis/runs"].digest
    # The record's speaks of these results only if they equal those that it was published with.
    applies = runner_up and runner_up.attrs.get("thesis_digest", digest) == digest
    table = ledger(data, config, runner_up if applies else None)
    table.attrs["caption"] = _counts(table)
    return {"claims": lambda: table, "claims.md": lambda: _page(table)}


def _counts(table: pd.DataFrame) -> str:
    counts = (f"{count} {verdict}" for verdict, count in table.verdict.value_counts().items())
    return f"Of {len(table)} claims: {', '.join(counts)}."


def _page(table: pd.DataFrame) -> str:
    page = f"{INTRODUCTION}\n{_counts(table)}\n"
    sections = {
        "Headline claims": table.headline,
        "The thesis's other claims": ~table.headline & table.id.str.startswith("T"),
        "The paper's other claims": ~table.headline & table.id.str.startswith("D"),
    }
    for title, chosen in sections.items():
        rows = table[chosen].drop(columns="headline")
        page += f"\n## {title}{as_text(rows.loc[:, rows.ne('').any()], 'md', '', None)}"
    return page
