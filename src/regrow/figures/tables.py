"""Tables as CSV for programs, and as Markdown, LaTeX and HTML for readers."""

import html
import re

import numpy as np
import pandas as pd

PAGE = """\
<!doctype html>
<meta charset="utf-8">
<style>
body { font: 14px sans-serif; margin: 2em; }
table { border-collapse: collapse; }
th, td { padding: 0.3em 0.7em; border-bottom: 1px solid #ddd; text-align: left; }
</style>
"""


def as_text(table: pd.DataFrame, suffix: str, caption: str, watermark: str | None) -> str:
    if suffix == "csv":
        marked = table.assign(note=watermark) if watermark else table
        return marked.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    shown = _for_readers(table)
    caption += f" ({watermark})" if watermark else ""
    if suffix == "html":
        return f"{PAGE}<p>{html.escape(caption)}</p>\n{shown.to_html(index=False, border=0)}\n"
    if suffix == "tex":
        escaped = shown.style.format(escape="latex").format_index(escape="latex", axis=1)
        body = escaped.hide().to_latex(hrules=True).replace("±", r"$\pm$")
        return f"% {' '.join(caption.split())}\n{body}"
    body = shown.map(markdown_text).to_markdown(index=False, disable_numparse=True)
    return f"{markdown_text(caption)}\n\n{re.sub(' +', ' ', re.sub('---+', '---', body))}\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|\[\]]|<(?=[a-zA-Z/!]))", r"\\\1", " ".join(text.split()))


def _for_readers(table: pd.DataFrame) -> pd.DataFrame:
    """Joins each column to the one named like it with `_se` on the end."""
    pattern = table.attrs.get("number_format", "{:.3g}")

    def show(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return "" if np.isnan(value) else "diverged" if np.isinf(value) else pattern.format(value)

    shown = table.reset_index(drop=True).map(show)
    for name in table.columns[table.columns.str.endswith("_step")]:  # In full, to be copied.
        shown[name] = table[name].map("{:.6g}".format).replace("nan", "").values
    for name in table.columns[table.columns.str.endswith("_se")]:
        errors = shown.pop(name).replace("diverged", "")
        shown[name.removesuffix("_se")] += errors.where(errors == "", " ± " + errors)
    return shown.rename(columns=lambda name: name.replace("_", " "))
