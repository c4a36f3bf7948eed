"""Reads a user's table: a CSV file with a column of labels."""

import csv
import io
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow.data.report import announced
from regrow.data.schedule import schedule
from regrow.data.times import parsed

MAX_BYTES, MAX_VALUES = 500 * 10**6, 10**8
FEW, MAX_CATEGORIES, MAX_CLASSES = 12, 100, 1000
HEADER_WITHIN = 20  # Lines; a spreadsheet may have a title above.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-"}
UNKNOWN = MISSING | {"unknown", "missing", "n.a.", "<na>", "--"}  # As a label.
TOTAL = r"(grand |sub ?)?(totals?|sum|average|mean):?"
BAND = r"[<>≤≥]=? ?[\d.]+|[\d.]+ ?\+|\d{1,6}(\.\d+)? ?[-–] ?[\d.]+"  # Such as 18-25 or 65+.
# A number with a unit, a currency or a power. Whatever follows the number has no digit of its own.
MEASURE = r"[^\w\s]{0,2} ?[+-]?\d[\d.,]* ?([^\W\d]|[^\w\s])[^\d]{0,7}"
DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ T].*)?"
POWERS = "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉¼½¾"


def read_table(
    *,
    data: Path,
    label_column: str,
    time_column: str | None = None,
    delay_column: str | None = None,
    ignore_columns: tuple[str, ...] = (),
    shuffle: bool = False,
    takes_any_text: bool = False,
) -> xr.Dataset:
    """Rows in their order of arrival, with each column as `number` or as `text`.

    A missing number is NaN, and an unknown label is -1. A `delay` is in rows. With
    `takes_any_text`, which suits a user's own pipeline, text need not be a few categories.
    """
    try:
        cells, passed_over = _read_cells(data, _key(label_column))
        names = {_key(name): name for name in cells}
        named = [(label_column, "label"), (time_column, "time"), (delay_column, "delay")]
        roles = {name: role for name, role in named if name}
        if absent := [name for name in [*roles, *ignore_columns] if _key(name) not in names]:
            raise ValueError(f"there is no column {absent[0]!r}; there are {', '.join(cells)}")
        by_role = {role: cells[names[_key(name)]] for name, role in roles.items()}
        passed_over += [(names[_key(name)], "ignored") for name in ignore_columns]
        columns = cells.drop(columns=[names[_key(n)] for n in [*roles, *ignore_columns]])
        _refuse_totals(by_role["label"], columns)
        if columns.columns.empty:
            raise ValueError("there is no column to learn from")
        decimal = _decimal_mark(cells)
        order, delays = _arrivals(cells.index, by_role, decimal)
        labels, classes = _labels(by_role["label"].iloc[order], shuffle)
        inputs = [_inputs(columns[name], decimal, takes_any_text) for name in columns]
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{data}: {str(error).strip()}") from None
    numbers, texts = ([c for c in inputs if (c.dtype == float) == kind] for kind in (True, False))
    width = len(numbers) + sum(1 if takes_any_text else each.nunique() for each in texts)
    if len(cells) * width > MAX_VALUES:
        raise ValueError(f"{data}: rows x inputs must be at most {MAX_VALUES:,}")
    table = xr.Dataset({"label": ("sample", labels)}, {"class": classes, "column": list(columns)})
    for kind, own, dtype in [("number", numbers, float), ("text", texts, object)]:
        values = np.array(own, dtype).reshape(len(own), len(cells)).T[order]
        table[kind] = ("sample", f"{kind}_column"), values if values.size else values.astype(float)
        table.coords[f"{kind}_column"] = np.array([each.name for each in own], str)
    if delay_column:
        table["delay"] = "sample", delays
    kinds = [(each.name, role) for role, each in by_role.items()] + list(map(_kind, inputs))
    table.attrs = {"columns": json.dumps(kinds), "passed_over": json.dumps(passed_over)}
    return announced(table, data)


def categories(text: pd.Series) -> pd.Series:
    """Case and spacing do not tell two apart, and all spellings of a gap are one."""
    keys = text.map({each: _key(each) for each in text.unique()})
    return keys.mask(keys.isin(MISSING), "")


def _kind(column: pd.Series) -> tuple[str, str]:
    values = column if column.dtype == float else categories(column).replace("", None)
    kind = f"text of {values.nunique():,} kinds"
    if column.dtype == float:
        kind = (
            f"numbers from {values.min():.6g} to {values.max():.6g}" if values.count() else "empty"
        )
    return str(column.name), kind + f", {values.isna().sum():,} missing" * bool(values.hasnans)


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def _read_cells(path: Path, label_column: str) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Every cell as text, indexed by its row in the file; and what was passed over."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"the limit is {MAX_BYTES // 10**6} MB")
    try:
        # Folding would turn 10² into 102.
        pieces = re.split(f"([{POWERS}])", path.read_text(encoding="utf-8-sig"))
        text = "".join(p if p in POWERS else unicodedata.normalize("NFKC", p) for p in pieces)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text: save it as CSV UTF-8") from None
    number, separator, header = _find_header(text, label_column)
    cells = (
        pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            skiprows=number,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
        .iloc[1:]
        .fillna("")
        .apply(lambda column: column.str.strip())
    )
    cells.index, cells.columns = cells.index + number + 1, pd.Index(header)
    # A column with no name is a saved row number, or empty.
    is_blank, is_named = cells.isin(MISSING).all(axis=1), cells.columns != ""
    skipped = {"rows above the header": number, "blank rows": is_blank.sum()}
    skipped["columns with no name"] = (~is_named).sum()
    cells = cells.loc[~is_blank, is_named]
    if (keys := cells.columns.map(_key)).has_duplicates:
        raise ValueError(f"two columns are named {keys[keys.duplicated()][0]!r}")
    labels = cells.iloc[:, keys.get_loc(label_column)]
    if (again := cells.index[categories(labels) == label_column]).size:
        raise ValueError(f"row {again[0]} repeats the header")
    return cells, [("", f"{what}: {count:,}") for what, count in skipped.items() if count]


def _find_header(text: str, label_column: str) -> tuple[int, str, list[str]]:
    """The first row, and separator, that give the label column and another."""
    lines, found = [f"{line}\n" for line in text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]], []
    for separator in ",;\t|":
        # By rows and not lines, since a cell in quotes may hold a line break.
        for number, cells in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True)
        ):
            header = list(map(_key, cells))
            if label_column in header and sum(map(bool, header)) > 1:
                found.append((number, separator, [" ".join(cell.split()) for cell in cells]))
    if found:
        return min(found, key=lambda each: each[0])
    first = text.lstrip().partition("\n")[0]
    shown = first if len(first) < 200 else f"{first[:100]} ... {first[-100:]}"
    raise ValueError(f"no column is named {label_column!r}: set label_column to one of {shown!r}")


def _refuse_totals(labels: pd.Series, inputs: pd.DataFrame) -> None:
    """A last row is one if it says so where nothing else does, or holds the sums of the others."""
    if len(labels) < 3:
        return
    cells = pd.concat([labels, inputs], axis=1)
    says = cells.iloc[-1].str.fullmatch(TOTAL, case=False) & (cells == cells.iloc[-1]).sum().eq(1)
    numbers = inputs.apply(pd.to_numeric, errors="coerce").dropna(axis=1, how="all")
    last, sums = numbers.iloc[-1].astype(float), numbers.iloc[:-1].sum().astype(float)
    adds_up = np.isclose(last, sums, rtol=1e-4) & (last.abs() > 0)
    if says.any() or (len(labels) > 20 and adds_up.size and adds_up.all()):
        raise ValueError(f"row {labels.index[-1]} is a total of the others: delete it")


def _labels(column: pd.Series, shuffle: bool) -> tuple[np.ndarray, list[str]]:
    unknown = UNKNOWN - {"-"} if column.eq("+").any() else UNKNOWN
    names = column.mask(column.str.casefold().isin(unknown)).str.replace(
        r"^([+-]?\d+)[.,]0+$", r"\1", regex=True
    )
    codes, classes = pd.factorize(names, sort=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(
            f"{column.name!r} has {len(classes):,} classes; it needs 2 to {MAX_CLASSES:,}"
        )
    if (alike := classes[classes.map(_key).str.rstrip(".").duplicated(keep=False)]).size:
        raise ValueError(
            f"the labels {', '.join(map(repr, alike))} differ only in case or spelling"
        )
    if not shuffle and np.count_nonzero(np.diff(codes[codes >= 0])) == len(classes) - 1:
        raise ValueError("the rows are sorted by label, and so are no stream: set shuffle: true")
    return codes, list(classes)


def _decimal_mark(cells: pd.DataFrame) -> str:
    """A comma, if some number cannot be read with the comma as a thousands mark."""
    sure = r"[+-]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)([eE][+-]?\d+)?"
    return "," if any(cells[name].str.fullmatch(sure).any() for name in cells) else "."


def _numbers(column: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """The numbers, and the cells that are neither numbers nor missing."""
    present = column[~column.str.casefold().isin(MISSING)]
    plain = present.str.replace("−", "-")
    if decimal == ",":  # A point is then a thousands mark or a slip: either way, not ours to read.
        plain = plain.str.replace(".", "?").str.replace(",", ".")
    numbers = pd.to_numeric(plain, errors="coerce").astype(float)
    return numbers.reindex(column.index), present[~np.isfinite(numbers)]


def _inputs(column: pd.Series, decimal: str, takes_any_text: bool) -> pd.Series:
    """As numbers, or as it is."""
    numbers, text = _numbers(column, decimal)
    if text.empty:
        return numbers
    is_slip = numbers.count() > len(text)
    if takes_any_text and not is_slip:
        return column
    looks_numeric = text.str.fullmatch(rf"[\W\d]*\d[\W\d]*|{MEASURE}|{DATE}").mean() > 0.5
    # A few values that recur, such as 1st, 2nd and 3rd, are categories even so.
    is_few = column.nunique() <= min(FEW, len(column) // 5)
    is_banded = text.str.fullmatch(BAND).all() and (is_few or not numbers.count())
    is_coded = is_few and text.str.contains("[A-Za-z]").all()
    if not is_banded and (is_slip or (looks_numeric and not is_coded)):
        is_date = re.fullmatch(DATE, text.iloc[0])
        remedy = "name it as time_column or delay_column" if is_date else "mend it"
        raise ValueError(
            f"row {text.index[0]} of {column.name!r} holds {text.iloc[0]!r}, which is no plain "
            f"number: {remedy}, or add the column to ignore_columns"
        )
    if categories(column).nunique() > MAX_CATEGORIES:
        raise ValueError(
            f"{column.name!r} holds over {MAX_CATEGORIES} different texts: add it to ignore_columns"
        )
    return column


def _arrivals(rows: pd.Index, by_role: dict[str, pd.Series], decimal: str) -> tuple[Any, Any]:
    """The order of the rows, and in that order how many rows later each label comes."""
    read = {}
    for role in by_role.keys() - {"label"}:
        numbers, text = _numbers(column := by_role[role], decimal)
        try:
            is_gap = column.str.casefold().isin(UNKNOWN | {"nat", "none", "never"})
            read[role] = numbers if is_gap[text.index].all() else parsed(column.mask(is_gap))
        except ValueError as error:
            raise ValueError(f"{column.name!r}: {error}") from None
    plan = schedule(rows, 0, read.get("time"), read.get("delay"))
    places = np.arange(len(rows))
    dues = plan.dues if plan.clock == "samples" else plan.arrivals.searchsorted(plan.dues)
    return plan.order, np.where(np.isfinite(plan.dues), (dues - places).clip(min=0), np.nan)
