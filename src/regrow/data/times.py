"""Times and durations, however they are spelled."""

import warnings
from contextlib import suppress
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype
from pandas.tseries.api import guess_datetime_format

DURATION = r"-?[\d.]+ ?[a-zA-Z]{1,7}( ?[\d.]+ ?[a-zA-Z]+)*(,? \+?[\d:.]+)?|\d+:\d\d:[\d.]+|P[\dT].*"


def parsed(values: pd.Series) -> pd.Series:
    """As floats, durations or times. An error names a row by its index."""
    kind = infer_dtype(values)
    if kind == "string":
        return _from_text(values.str.strip().replace("", None))
    if kind in ("date", "datetime"):
        return pd.to_datetime(values, utc=_has_zone(values.dropna().iloc[0]))
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(values)
    try:
        return values if values.dtype.kind == "M" else values.astype(float)
    except (TypeError, ValueError):
        raise ValueError("it must hold numbers, durations or times, and only one of them") from None


def _has_zone(time: Any) -> bool:
    """Such times are all taken to UTC, since offsets change with the season."""
    return getattr(time, "tzinfo", None) is not None


def _from_text(text: pd.Series) -> pd.Series:
    present = text.dropna()
    readings = [pd.to_numeric(text, errors="coerce").astype(float)]
    if present.size and readings[0].count() <= present.size // 2:
        first = present.iloc[0]
        readings = [_as_times(text, spelling) for spelling in _spellings(first)]
        if present[:1].str.fullmatch(DURATION).all() or not readings:
            is_duration = text.str.fullmatch(DURATION, na=False)
            readings.append(pd.to_timedelta(text.where(is_duration), errors="coerce"))
    best = max(readings, key=pd.Series.count)
    if (unread := present.index[best[present.index].isna()]).size:
        raise ValueError(
            f"row {unread[0]} holds {text[unread[0]]!r}, which is no number, duration or time "
            "like the others; write a time as 2024-03-31 14:00"
        )
    for other in readings:
        if other.count() == present.size and other.dtype == best.dtype and not other.equals(best):
            row = present.index[(other != best)[present.index]][0]
            raise ValueError(
                f"row {row} holds {text[row]!r}, which may have its day or its month first: "
                "write it as 2024-03-31"
            )
    return best


def _spellings(example: str) -> list[str]:
    with suppress(ValueError):
        pd.to_datetime(example, format="ISO8601")
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):
        found = [guess_datetime_format(example, dayfirst=each) for each in (False, True)]
    # Pandas guesses no year of two digits, which is how spreadsheets often save one.
    clock = {0: "", 1: " %H:%M", 2: " %H:%M:%S"}.get(example.count(":"), "")
    short = [
        f"{a}{mark}{b}{mark}%y{clock}" for mark in "/.-" for a, b in [("%d", "%m"), ("%m", "%d")]
    ]
    return [each for each in found if each and "%d" in each] or short


def _as_times(text: pd.Series, spelling: str) -> pd.Series:
    first = pd.to_datetime(text.dropna().iloc[0], format=spelling, errors="coerce")
    times = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    return times if _has_zone(first) else times.dt.tz_localize(None)
