"""What a study has read, so that a misread file shows before any result does."""

import json

import numpy as np
import xarray as xr

from regrow.core.files import say

RARE = 0.4  # The rarest class is rare if it has less than this, of an equal share.
LISTED = 50  # Columns, and classes. Any more are only counted.

Line = tuple[str, str, str]  # What it is about, its name, and what was found.


def rare_class(data: xr.Dataset) -> int | None:
    counts = _counts(data)
    return int(counts.argmin()) if counts.min() < RARE * counts.mean() else None


def _counts(data: xr.Dataset) -> np.ndarray:
    labels = data.label.values
    return np.bincount(labels[labels >= 0], minlength=data.sizes["class"])


def report(data: xr.Dataset) -> list[Line]:
    """Readers leave their own lines in the attributes `columns` and `passed_over`."""
    counts, rows, rare = _counts(data), data.sizes["sample"], rare_class(data)
    found = f"{rows:,}" + f", {rows - counts.sum():,} with no label" * bool(rows > counts.sum())
    classes = [
        ("class", str(name), f"{count:,} ({count / counts.sum():.1%})" + ", rare" * (place == rare))
        for place, (name, count) in enumerate(zip(data["class"].values, counts, strict=True))
    ]
    columns, passed_over = (
        [(kind, name, text) for name, text in json.loads(data.attrs.get(key, "[]"))]
        for kind, key in [("column", "columns"), ("passed over", "passed_over")]
    )
    lines = [("images" if "pixels" in data else "rows", "", found)]
    for own in (columns, classes, passed_over):
        more = [(each[0], "", f"and {len(own) - LISTED:,} more") for each in own[LISTED:][:1]]
        lines += own[:LISTED] + more
    return lines


def announced(data: xr.Dataset, source: object) -> xr.Dataset:
    lines = (
        f"  {f'{kind} {name!r}' if name else kind}: {text}" for kind, name, text in report(data)
    )
    say("\n".join([f"Read {source}:", *lines]))
    return data
