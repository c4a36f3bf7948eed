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
    notes = list(filter(None, [table.attrs.get("note")]))
    if suffix == "html":
        above, *below = (f"<p>{html.escape(text)}</p>\n" for text in [caption, *notes])
        return f"{PAGE}{above}{shown.to_html(index=False, border=0)}\n{''.join(below)}"
    if suffix == "tex":
        escaped = shown.style.format(escape="latex").format_index(escape="latex", axis=1)
        body = escaped.hide().to_latex(hrules=True).replace("±", r"$\pm$")
        return f"% {' '.join(' '.join([caption, *notes]).split())}\n{body}"
    body = shown.map(markdown_text).to_markdown(index=False, disable_numparse=True)
    body = re.sub(" +", " ", re.sub("---+", "---", body))
    return "\n\n".join([markdown_text(caption), body, *map(markdown_text, notes)]) + "\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|\[\]]|<(?=[a-zA-Z/!]))", r"\\\1", " ".join(text.split()))


def _for_readers(table: pd.DataFrame) -> pd.DataFrame:
    """Joins each column to its `_low` and `_high`, or else to its `_se`."""
    pattern = table.attrs.get("number_format", "{:.3g}")

    def show(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return "" if np.isnan(value) else "diverged" if np.isinf(value) else pattern.format(value)

    shown = table.reset_index(drop=True).map(show)
    for name in table.columns[table.columns.str.endswith("_step")]:  # In full, to be copied.
        shown[name] = table[name].map("{:.6g}".format).replace("nan", "").values
    for name in table.columns[table.columns.str.endswith("_low")].str.removesuffix("_low"):
        low, high = shown.pop(f"{name}_low"), shown.pop(f"{name}_high")
        shown[name] += (" (" + low + " to " + high + ")").where(low != high, "")
        shown = shown.drop(columns=f"{name}_se", errors="ignore")
    for name in shown.columns[shown.columns.str.endswith("_se")]:
        errors = shown.pop(name).replace("diverged", "")
        shown[name.removesuffix("_se")] += errors.where(errors == "", " ± " + errors)
    return shown.rename(columns=lambda name: name.replace("_", " "))
