"""A grower's arrays as a dataset, and back. Objects go as JSON, so loading runs no code."""

import json
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow.feedback.state import Notes

OBJECTS = ":json"


def to_dataset(arrays: Notes) -> xr.Dataset:
    plain = {}
    for name, array in arrays.items():
        if array.dtype == object:
            text = json.dumps([array.shape, array.ravel().tolist()], default=_spelled)
            name, array = name + OBJECTS, np.frombuffer(text.encode(), np.uint8)
        plain[name] = [f"{name}.axis{axis}" for axis in range(array.ndim)], array
    return xr.Dataset(plain)


def from_dataset(data: xr.Dataset) -> Notes:
    arrays = {}
    for name, variable in data.variables.items():
        array = variable.values
        if str(name).endswith(OBJECTS):
            shape, cells = json.loads(array.tobytes(), object_hook=_read)
            array = np.fromiter(cells, object).reshape(shape)
        arrays[str(name).removesuffix(OBJECTS)] = array
    return arrays


def _spelled(cell: Any) -> Any:
    if isinstance(cell, date):
        zone = getattr(cell, "tzinfo", None)
        return {
            "day" if type(cell) is date else "time": cell.isoformat(),
            "zone": zone and str(zone),
        }
    if isinstance(cell, pd.Timedelta):
        return {"duration": cell.isoformat()}
    if isinstance(cell, np.generic | Decimal):
        return cell.item() if isinstance(cell, np.generic) else float(cell)
    raise ValueError(f"a sample that holds a {type(cell).__name__} cannot be saved")


def _read(cell: dict[str, Any]) -> Any:
    if "time" not in cell:
        return date.fromisoformat(cell["day"]) if "day" in cell else pd.Timedelta(cell["duration"])
    time = pd.Timestamp(cell["time"])
    return time.tz_convert(cell["zone"]) if cell["zone"] else time
