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
LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"}
LATEX |= {
    letter: f"{{{letter}}}" for letter in "[]*"
}  # Or a row's end would take it for an option.
LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "<": "$<$", ">": "$>$", "|": "$|$"}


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
        return f"% {' '.join(' '.join([caption, *notes]).split())}\n{_as_latex(table, shown)}"
    body = shown.map(markdown_text).to_markdown(index=False, disable_numparse=True)
    body = re.sub(" +", " ", re.sub("---+", "---", body))
    return "\n\n".join([markdown_text(caption), body, *map(markdown_text, notes)]) + "\n"


def _as_latex(table: pd.DataFrame, shown: pd.DataFrame) -> str:
    """It needs only booktabs. The attribute `best` says which cells are bold."""
    cells = shown.map(_latex_text)
    for name, is_best in table.attrs.get("best", {}).items():
        column = name.replace("_", " ")
        cells[column] = cells[column].mask(pd.Series(is_best), r"\textbf{" + cells[column] + "}")
    is_long = shown.map(len).max() > 45
    is_number = [pd.api.types.is_numeric_dtype(table.get(n.replace(" ", "_"))) for n in shown]
    columns = np.where(is_long, "p{4cm}", np.where(is_number, "r", "l"))
    rows = [list(map(_latex_text, shown)), *cells.to_numpy().tolist()]
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{''.join(columns)}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _latex_text(text: str) -> str:
    text = re.sub(r"(?<![\w.-])-(?=\d)", "−", " ".join(text.split()))
    return "".join(LATEX.get(letter, letter) for letter in text)


def mark_best(table: pd.DataFrame, within: str | None, **ways: str) -> pd.DataFrame:
    """Each way is "min" or "max". With `within`, there is a best for each value of that column."""
    groups = table.groupby(table[within].to_numpy() if within else np.zeros(len(table)))
    table.attrs["best"] = {
        name: ((table[name] == groups[name].transform(way)) & np.isfinite(table[name])).tolist()
        for name, way in ways.items()
        if name in table
    }
    return table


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
