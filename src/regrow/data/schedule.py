"""When each sample of a stream arrives, and when its label does."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regrow.data.times import parsed

MICROSECOND = pd.Timedelta(1, "us")  # A float counts these exactly, for 285 years.


class Schedule(NamedTuple):
    """All but `order` are in the order of arrival."""

    order: np.ndarray  # Of the rows as they were given.
    times: np.ndarray | None
    arrivals: np.ndarray  # On the clock that the labels keep,
    dues: np.ndarray  # on which never is infinity.
    clock: str


def schedule(rows: Any, first: int, times: Any, delay: Any) -> Schedule:
    """`rows` are what errors call the samples, and `first` is how many came before them."""
    count = len(rows)
    order, arrivals, clock, made = np.arange(count), first + np.arange(count), "samples", None
    if times is not None:
        made = _parsed(times, count, "times")
        if made.hasnans:
            raise ValueError(f"row {rows[made.isna().argmax()]} has no time")
        order = made.argsort(kind="stable").to_numpy()
        made = made.iloc[order].reset_index(drop=True)
    wait = _parsed(np.inf if delay is None else delay, count, "delay")
    wait = wait.iloc[order].reset_index(drop=True)
    if wait.dtype.kind in "Mm" and (made is None or made.dtype.kind not in ("M", wait.dtype.kind)):
        raise ValueError(
            "a delay that is a duration or a time needs the samples' times, as dates "
            "(times= from Python, and time_column in a study)"
        )
    if made is not None and wait.dtype.kind == "M":
        if (made.dt.tz is None) != (wait.dt.tz is None):
            raise ValueError("of times and delay, only one has a time zone")
        wait = wait - made
    if made is not None and made.dtype.kind == wait.dtype.kind == "f" and _are_times(wait, made):
        wait = wait - made
    # A plain number counts samples, unless the times are plain numbers too.
    if made is not None and (made.dtype.kind == "f" or wait.dtype.kind == "m"):
        arrivals, clock = _as_numbers(made), "times"
    waits = np.nan_to_num(_as_numbers(wait), nan=np.inf, posinf=np.inf)
    if (waits < 0).any():
        row = rows[order[(waits < 0).argmax()]]
        raise ValueError(f"the label of row {row} comes before its sample: a delay is at least 0")
    shown = None if made is None else _naive(made).to_numpy()
    return Schedule(order, shown, arrivals, arrivals + waits, clock)


def _parsed(given: Any, count: int, name: str) -> pd.Series:
    """As floats, durations or times."""
    is_one = np.ndim(given) == 0
    if np.shape(given) != (count,) and not (is_one and name == "delay"):
        raise ValueError(f"{name} must have a value for each of the {count:,} samples")
    given = given[()] if isinstance(given, np.ndarray) else given
    values = pd.Series([given] if is_one else given).reset_index(drop=True)
    try:
        values = parsed(values)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return values.repeat(count) if is_one else values


def _are_times(given: pd.Series, made: pd.Series) -> bool:
    """Such as seconds since 1970. As waits, they would outlast all the time before them."""
    is_known = np.isfinite(given)
    return (
        made.min() >= 0 and given[is_known].nunique() > 1 and (given >= made)[is_known].mean() > 0.9
    )


def _naive(times: pd.Series) -> pd.Series:
    return times.dt.tz_convert(None) if getattr(times.dtype, "tz", None) else times


def _as_numbers(values: pd.Series) -> np.ndarray:
    values = _naive(values) - pd.Timestamp(0) if values.dtype.kind == "M" else values
    return (values / MICROSECOND if values.dtype.kind == "m" else values).to_numpy(float)
