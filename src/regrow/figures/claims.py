"""The ledger, as CSV and as a page."""

from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from regrow import store
from regrow.claims.ledger import ledger
from regrow.figures.render import read
from regrow.figures.tables import as_text, markdown_text

INTRODUCTION = """\
# The claims, and our verdicts

T claims are from *Toward Generate-and-Test Algorithms for Continual Feature Discovery*, and
D claims from *Continual Learning with Delayed Feedback*. A claim is reproduced when the interval of
two standard errors lies inside it, contradicted when that lies outside, and inconclusive otherwise.
A claim about several cases needs them all. "a vs b" gives the two means that were compared, and a
gain is in points over the frozen network. `docs/claims.md` defines the other terms.
"""


def draw(
    *,
    inputs: list[Path],
    outputs: list[Path],
    config: dict[str, Any],
    watermark: str | None,
    record: Path | None = None,
) -> None:
    data = read(inputs)
    table = ledger(data, config, data.get("runner_up/runs") or _recorded_runner_up(data, record))
    for path in outputs:
        if path.suffix == ".md":
            text = _page(table, watermark)
        else:
            text = as_text(table, path.suffix[1:], _counts(table), watermark)
        with store.atomic(path) as partial:
            partial.write_text(text, encoding="utf-8")


def _recorded_runner_up(data: dict[str, xr.Dataset], record: Path | None) -> xr.Dataset | None:
    """It speaks of these results only if they equal those that it was published with."""
    runner_up = store.load(record / "runner_up/runs.nc") if record else None
    return (
        runner_up if runner_up and runner_up.thesis_digest == data["thesis/runs"].digest else None
    )


def _counts(table: pd.DataFrame) -> str:
    counts = (f"{count} {verdict}" for verdict, count in table.verdict.value_counts().items())
    return f"Of {len(table)} claims: {', '.join(counts)}."


def _page(table: pd.DataFrame, watermark: str | None) -> str:
    note = f" ({markdown_text(watermark)})" if watermark else ""
    page = f"{INTRODUCTION}\n{_counts(table)}{note}\n"
    sections = {
        "Headline claims": table.headline,
        "The thesis's other claims": ~table.headline & table.id.str.startswith("T"),
        "The paper's other claims": ~table.headline & table.id.str.startswith("D"),
    }
    for title, chosen in sections.items():
        rows = table[chosen].drop(columns="headline")
        page += f"\n## {title}{as_text(rows.loc[:, rows.ne('').any()], 'md', '', None)}"
    return page
