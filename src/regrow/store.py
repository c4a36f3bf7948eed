"""NetCDF in and out. Writes are atomic, and a file that has changed since is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from pandas import isna
from pandas.api.types import infer_dtype

from regrow.core import digests
from regrow.core.files import atomic

FORMAT_VERSION = 1
COMPRESS_BELOW = 2**21  # Bytes. Larger arrays are noisy run-level values, slow to deflate.


class Altered(ValueError):
    def __init__(self, path: Path | str, names: list[str]) -> None:
        self.detail = f"changed since it was saved: {', '.join(names)}"
        super().__init__(f"{path} is damaged, or has {self.detail}")


def digest(data: xr.Dataset) -> str:
    """Of names, shapes and values alone: a file's bytes also depend on library versions."""
    return digests.digest(_digests(data))


def _digests(data: xr.Dataset) -> dict[str, str]:
    names = sorted(map(str, data.variables))
    return {name: _digest(data[name], _content(data[name].values)) for name in names}


def _digest(variable: xr.DataArray, content: Any) -> str:
    return digests.digest((variable.dims, variable.shape), content)


def _content(values: np.ndarray) -> Any:
    """As it will come back from a file, which has one type for text and times, and no None."""
    if (
        values.dtype == object
        and values.size
        and infer_dtype(values.ravel()) in ("integer", "floating")
    ):
        values = np.array(values.tolist())
    if values.dtype.kind in "OUT":
        items = values.astype(object)
        return np.where(isna(items), "", items).astype(str).tolist()
    kind = values.dtype.kind
    return np.asarray(
        values, f"{kind}8[ns]" if kind in "Mm" else values.dtype.newbyteorder("=")
    ).tobytes()


def _changed_in_writing(variable: xr.DataArray) -> bool:
    """Regrow 0.1 digested objects as text, gaps and all, and times in the unit that they had."""
    text = variable.values.astype(object).astype(str)
    earlier = (np.where(text == "", gap, text).tolist() for gap in ("None", "nan"))
    is_time = variable.dtype.kind in "Mm"
    return is_time or variable.attrs.get("digest") in [_digest(variable, each) for each in earlier]


def _attribute_digest(attributes: dict[Any, Any]) -> str:
    others = sorted(attributes.keys() - {"attribute_digest"})
    return digests.digest([(name, np.ravel(attributes[name]).tolist()) for name in others])


def save(data: xr.Dataset, path: Path | str) -> None:
    """With a digest of each variable. The file gets its name only once it is whole."""
    data, by_name = data.drop_encoding().copy(), _digests(data)
    for name, found in by_name.items():
        data[name].attrs = dict(sorted((data[name].attrs | {"digest": found}).items()))
    stamped = data.attrs | {"format_version": FORMAT_VERSION, "digest": digests.digest(by_name)}
    data.attrs = dict(sorted((stamped | {"attribute_digest": _attribute_digest(stamped)}).items()))
    encoding = {
        name: {"zlib": variable.nbytes < COMPRESS_BELOW, "fletcher32": True}
        for name, variable in data.variables.items()
        if variable.size > 256 and np.issubdtype(variable.dtype, np.number)
    }
    with atomic(Path(path)) as partial:
        data.to_netcdf(partial, engine="netcdf4", encoding=encoding)


def load(path: Path | str, checked: bool = True) -> xr.Dataset:
    """Unlike `xarray.open_dataset`, refuses files that are altered, damaged or too new."""
    with _refusing_damage(path):
        data = xr.load_dataset(path, engine="netcdf4")
    _check_version(path, data.attrs)
    if checked:
        found, stated = _digests(data), data.attrs.get("attribute_digest")
        saved = {name: data[name].attrs.get("digest") for name in found}
        changed = [name for name in found if saved[name] != found[name]]
        if stated is None:  # Regrow 0.1 wrote none.
            changed = [name for name in changed if not _changed_in_writing(data[name])]
        elif stated != _attribute_digest(data.attrs):
            changed.append("its attributes")
        if not changed and digests.digest(saved) != data.attrs.get("digest"):
            changed = ["a variable is missing"]
        if changed:
            raise Altered(path, changed)
    return data


def attributes(path: Path | str) -> dict[str, Any]:
    """Reads no values, and so is quick."""
    with _refusing_damage(path), netCDF4.Dataset(path) as data:
        found = {name: data.getncattr(name) for name in data.ncattrs()}
    _check_version(path, found)
    return found


def plainly_holds(path: Path, text: str) -> bool:
    """Whether the file is whole, with this text near its start. Far quicker than opening it."""
    with path.open("rb") as file:
        head = file.read(2**14)
    stated_size = int.from_bytes(head[28:36], "little")  # In HDF5's superblock of version 2.
    return stated_size == path.stat().st_size and text.encode() in head


def _check_version(path: Path | str, attributes: dict[Any, Any]) -> None:
    if (version := attributes.get("format_version")) is None:
        raise ValueError(f"{path} has no format version, so regrow did not write it")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {version}, and this regrow reads up to {FORMAT_VERSION}: "
            "upgrade regrow"
        )


@contextmanager
def _refusing_damage(path: Path | str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except (OSError, RuntimeError, AttributeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or is not NetCDF: {error}") from None
