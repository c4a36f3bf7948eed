"""Any sample as a row of numbers, for the members."""

from datetime import date
from functools import lru_cache
from hashlib import blake2b
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

CODE = 32  # A text is so many signs, drawn by its digest. Thus a new one needs no new column.
WIDEST = 1024  # Wider rows are folded to this.
LARGEST = 1e18  # Its square is finite in single precision.


def text_columns(example: np.ndarray) -> np.ndarray:
    """A column that begins with a gap may turn out to be one."""
    cells = example.ravel().tolist() if example.dtype == object else []
    return np.flatnonzero([np.isnan(_number(cell)) for cell in cells])


def as_numbers(samples: np.ndarray, texts: np.ndarray) -> np.ndarray:
    rows = samples.reshape(len(samples), -1)
    if rows.dtype == object:
        codes = [[_code(cell) for cell in rows[:, column]] for column in texts]
        rows = np.column_stack([*map(_numbers, rows.T), *codes])
    if rows.shape[1] > WIDEST:
        padded = np.zeros((len(rows), -(-rows.shape[1] // WIDEST), WIDEST), np.float32)
        padded.reshape(len(rows), -1)[:, : rows.shape[1]] = rows.clip(-LARGEST, LARGEST)
        rows = np.nansum(padded * _folding(padded.shape[1]), 1)
    return np.ascontiguousarray(rows.clip(-LARGEST, LARGEST), np.float32)


@lru_cache(4)
def _folding(layers: int) -> np.ndarray:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (layers, WIDEST))


def _numbers(cells: np.ndarray) -> np.ndarray:
    return np.array(
        [each if type(each) in (float, int) else _number(each) for each in cells], float
    )


def _number(cell: Any) -> float:
    if isinstance(cell, date) and cell is not pd.NaT:
        return pd.Timestamp(cell).timestamp()
    return float(cell) if isinstance(cell, Number | np.bool_) else np.nan  # type: ignore[arg-type]


def _code(cell: Any) -> np.ndarray:
    """Texts that share words get like codes."""
    words = cell.split() if isinstance(cell, str) else []
    return sum(map(_signs, words), np.zeros(CODE)) / max(1, len(words)) ** 0.5


@lru_cache(4096)
def _signs(word: str) -> np.ndarray:
    digest = blake2b(word.encode(errors="replace"), digest_size=CODE // 8).digest()
    return np.unpackbits(np.frombuffer(digest, np.uint8)) * 2.0 - 1
