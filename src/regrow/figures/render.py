"""A picture or a table as the bytes of a file."""

import io
from collections.abc import Callable, Mapping

import pandas as pd
from matplotlib.figure import Figure

from regrow.figures import style, tables

# By the name of the file, with no suffix. One with a suffix comes first, and may give its text.
Makers = Mapping[str, Callable[[], Figure | pd.DataFrame | str]]


def render(makers: Makers, name: str, suffix: str, caption: str, watermark: str | None) -> bytes:
    with style.theme():
        made = (makers.get(f"{name}.{suffix}") or makers[name])()
        if isinstance(made, str):
            note = f" ({tables.markdown_text(watermark)})" if watermark else ""
            return made.replace("\n", f"{note}\n", 1).encode()
        if isinstance(made, pd.DataFrame):
            caption = made.attrs.get("caption", caption)
            return tables.as_text(made, suffix, caption, watermark).encode()
        if watermark:
            style.mark(made, watermark)
        file = io.BytesIO()
        made.savefig(file, format=suffix, metadata=style.NO_DATES[suffix], bbox_inches="tight")
        return file.getvalue()
