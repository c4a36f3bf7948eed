"""Samples as people have them, to arrays; and back to a DataFrame for a model that wants one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

MAX_DENSE = 10**8  # Values in a sparse matrix, zeros included.


class Columns:
    """Matches columns by name. Text, times and whole numbers keep their types, as objects."""

    def __init__(self, names: Any, takes_objects: bool) -> None:
        self.names: list[Any] | None = None if names is None else list(names)
        self.takes_objects = takes_objects
        self.dtypes: dict[Any, Any] = {}  # Of the first DataFrame.

    def rows(self, x: Any) -> np.ndarray:
        if isinstance(x, list) and x and isinstance(x[0], Mapping):
            x = pd.DataFrame(x)
        if not isinstance(x, pd.DataFrame):
            return self._plain(x)
        if self._are_names(x.columns):
            x = x[self._found(x.columns)]
            self.dtypes = self.dtypes or x.dtypes.to_dict()
        if all(isinstance(each, np.dtype) and each.kind == "f" for each in x.dtypes):
            return x.to_numpy()
        return self._objects(x.to_numpy(object), keep=self.names is not None)

    def row(self, sample: Any) -> np.ndarray:
        if isinstance(sample, pd.DataFrame) or hasattr(sample, "toarray"):
            if len(rows := self.rows(sample)) != 1:
                raise ValueError(f"give one sample at a time, not {len(rows)}")
            return rows[0]
        if hasattr(sample, "_asdict"):  # From `itertuples`.
            sample = sample._asdict()
        if not (isinstance(sample, Mapping | pd.Series) and self._are_names(sample.keys())):
            return self._plain(sample)
        cells = dict(sample.items())
        found = [cells[name] for name in self._found(cells)]
        is_plain = all(isinstance(cell, float | np.floating) and cell == cell for cell in found)
        return np.array(found) if is_plain else self._objects(np.fromiter(found, object), True)

    def _are_names(self, names: Any) -> bool:
        """Mere places are none, unless they are what the model knows."""
        return not isinstance(names, pd.RangeIndex) or self.names == list(names)

    def _found(self, names: Any) -> list[Any]:
        self.names = list(names) if self.names is None else self.names
        if missing := [name for name in self.names if name not in names]:
            raise ValueError(f"the model needs the column {missing[0]!r}; there are {list(names)}")
        return self.names

    def _plain(self, x: Any) -> np.ndarray:
        if hasattr(x, "toarray"):
            if x.shape[0] * x.shape[1] > MAX_DENSE:
                raise ValueError(f"a sparse matrix may span {MAX_DENSE:,} values: give it in parts")
            x = x.toarray()
        array = np.asarray(x)
        if array.dtype.kind in "OUST":
            return self._objects(np.array(x, object), keep=False)
        return array if array.dtype.kind == "f" else array.astype(float)

    def _objects(self, cells: np.ndarray, keep: bool) -> np.ndarray:
        gaps = np.asarray(pd.isna(cells))
        if gaps.any():  # Scikit-learn takes no `pd.NA`, and tells None from NaN.
            cells = cells.copy()
            cells[gaps] = np.fromiter((np.nan if c is pd.NA else c for c in cells[gaps]), object)
        has_text = not keep and any(isinstance(cell, str) for cell in cells.flat)
        return cells if self.takes_objects and (keep or has_text) else self.as_floats(cells)

    def as_floats(self, cells: np.ndarray) -> np.ndarray:
        try:
            return cells.astype(float)
        except (TypeError, ValueError) as error:
            is_odd = pd.to_numeric(pd.Series(cells.ravel()).astype(str), errors="coerce").isna()
            place = int(np.argmax(is_odd & ~pd.isna(cells.ravel())))
            column = f" in {self.names[place % len(self.names)]!r}" if self.names else ""
            raise ValueError(
                f"the model takes only numbers; {cells.flat[place]!r}{column} is none"
            ) from error

    def frame(self, rows: np.ndarray, names: Any) -> pd.DataFrame:
        if rows.dtype != object and all(each.kind == "f" for each in self.dtypes.values()):
            return pd.DataFrame(rows, columns=names)
        cells = zip(names, rows.T, strict=True)
        return pd.DataFrame({name: _typed(each, self.dtypes.get(name)) for name, each in cells})


def _typed(cells: np.ndarray, dtype: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical(cells)
    if dtype is not None and dtype.kind in "iuf":
        numbers = cells.astype(float)
        return cells.astype(int) if dtype.kind != "f" and not (numbers % 1).any() else numbers
    # Text stays as it is, and so does a lone gap, which may be in a column of text.
    is_text = all(cell is None or isinstance(cell, str) or cell is np.nan for cell in cells)
    column = pd.Series(cells, dtype=object)
    return column if is_text else column.infer_objects()
