"""Reads a user's table: a CSV file with a column of labels."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

MAX_BYTES, MAX_VALUES = 500 * 10**6, 10**8
FEW, MAX_CATEGORIES, MAX_CLASSES = 12, 100, 1000
HEADER_WITHIN = 20  # Lines; a spreadsheet may have a title above.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-"}
UNKNOWN = MISSING | {"unknown", "missing", "n.a.", "<na>", "--"}  # As a label.
TOTAL = r"(grand |sub ?)?(totals?|sum|average|mean):?"
BAND = r"[<>≤≥]=? ?[\d.]+|[\d.]+ ?\+|\d{1,6}(\.\d+)? ?[-–] ?[\d.]+"  # Such as 18-25 or 65+.
# A number with a unit, a currency or a power. Whatever follows the number has no digit of its own.
MEASURE = r"[^\w\s]{0,2} ?[+-]?\d[\d.,]* ?([^\W\d]|[^\w\s])[^\d]{0,7}"
POWERS = "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉¼½¾"


def read_table(
    *,
    data: Path,
    label_column: str,
    delay_column: str | None = None,
    ignore_columns: tuple[str, ...] = (),
    shuffle: bool = False,
) -> xr.Dataset:
    """Rows in file order. Missing inputs are NaN, text is one-hot, and an unknown label is -1."""
    try:
        cells = _read_cells(data, _key(label_column))
        names = [label_column, *filter(None, [delay_column]), *ignore_columns]
        if absent := [name for name in names if _key(name) not in cells]:
            raise ValueError(f"there is no column {absent[0]!r}; there are {', '.join(cells)}")
        columns = cells.drop(columns=list(map(_key, names)))
        _refuse_totals(cells[_key(label_column)], columns)
        labels, classes = _labels(cells[_key(label_column)], shuffle)
        if columns.columns.empty:
            raise ValueError("there is no column to learn from")
        decimal = _decimal_mark(columns)
        inputs = [_inputs(columns[name], decimal) for name in columns]
        if len(cells) * sum(each.shape[1] for each in inputs) > MAX_VALUES:
            raise ValueError(f"rows x inputs must be at most {MAX_VALUES:,}")
        x = pd.concat(inputs, axis=1)
        table = xr.Dataset(
            {"x": (("sample", "input"), x.to_numpy(np.float64)), "label": ("sample", labels)},
            {"input": list(x.columns), "class": classes},
        )
        if delay_column:
            table["delay"] = "sample", _delays(cells[_key(delay_column)], decimal)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{data}: {str(error).strip()}") from None
    return table


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def _read_cells(path: Path, label_column: str) -> pd.DataFrame:
    """Every cell as text, indexed by its row in the file."""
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
    cells = cells.loc[~cells.isin(MISSING).all(axis=1), cells.columns != ""]
    if cells.columns.has_duplicates:
        raise ValueError(f"two columns are named {cells.columns[cells.columns.duplicated()][0]!r}")
    if (again := cells.index[cells[label_column].map(_key) == label_column]).size:
        raise ValueError(f"row {again[0]} repeats the header")
    return cells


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
                found.append((number, separator, header))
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


def _inputs(column: pd.Series, decimal: str) -> pd.DataFrame:
    numbers, text = _numbers(column, decimal)
    if text.empty:
        return numbers.to_frame()
    looks_numeric = text.str.fullmatch(rf"[\W\d]*\d[\W\d]*|{MEASURE}").mean() > 0.5
    # A few values that recur, such as 1st, 2nd and 3rd, are categories even so.
    is_few = column.nunique() <= min(FEW, len(column) // 5)
    is_banded = text.str.fullmatch(BAND).all() and (is_few or not numbers.count())
    is_coded = is_few and text.str.contains("[A-Za-z]").all()
    if not is_banded and (numbers.count() > len(text) or (looks_numeric and not is_coded)):
        raise ValueError(
            f"row {text.index[0]} of {column.name!r} holds {text.iloc[0]!r}, which is no plain "
            "number: mend it, or add the column to ignore_columns"
        )
    categories = column.map(_key).where(numbers.notna() | column.index.isin(text.index))
    if categories.nunique() > MAX_CATEGORIES:
        raise ValueError(
            f"{column.name!r} holds over {MAX_CATEGORIES} different texts: add it to ignore_columns"
        )
    return pd.get_dummies(categories, prefix=str(column.name), prefix_sep="=")


def _delays(column: pd.Series, decimal: str) -> np.ndarray:
    numbers, text = _numbers(column, decimal)
    if (bad := text.index.union(numbers.index[numbers < 0])).size:
        raise ValueError(
            f"row {bad[0]} of {column.name!r} holds {column[bad[0]]!r}; a delay is a number of rows"
        )
    return numbers.to_numpy()
