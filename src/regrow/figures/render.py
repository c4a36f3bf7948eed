"""Writes the pictures and tables that a job is asked for."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from regrow import store
from regrow.figures import style, tables
from regrow.figures.catalogue import ITEMS

Makers = Mapping[str, Callable[[], Figure | pd.DataFrame]]


def read(inputs: list[Path]) -> dict[str, xr.Dataset]:
    """By folder and name, such as "thesis/runs"."""
    return {f"{path.parent.name}/{path.stem}": store.load(path) for path in inputs}


def render(
    kind: str, makers: Makers, outputs: list[Path], watermark: str | None, study: str = ""
) -> None:
    """`makers` are named as their files are."""
    captions = {Path(item.path.format(study=study)).name: item.caption for item in ITEMS[kind]}

    @cache
    def make(name: str) -> Figure | pd.DataFrame:
        made = makers[name]()
        if watermark and isinstance(made, Figure):
            style.mark(made, watermark)
        return made

    with style.theme():
        for path in outputs:
            made, suffix = make(path.stem), path.suffix[1:]
            with store.atomic(path) as partial:
                if isinstance(made, Figure):
                    style.save(made, partial, suffix)
                    make.cache_clear()  # A second save would start from the first one's layout.
                else:
                    text = tables.as_text(made, suffix, captions[path.stem], watermark)
                    partial.write_text(text, encoding="utf-8")
