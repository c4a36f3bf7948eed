"""NetCDF in and out. Writes are atomic, and a file that has changed since is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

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
    found = {}
    for name in sorted(map(str, data.variables)):
        values = data[name].values
        is_text = values.dtype.kind in "OUT"  # Its type can change on the way through a file.
        content = values.astype(object).astype(str).tolist() if is_text else values.tobytes()
        found[name] = digests.digest((data[name].dims, values.shape), content)
    return found


def _attribute_digest(attributes: dict[Any, Any]) -> str:
    others = sorted(attributes.keys() - {"attribute_digest"})
    return digests.digest([(name, np.ravel(attributes[name]).tolist()) for name in others])


def save(data: xr.Dataset, path: Path | str) -> None:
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
        found, attributes = _digests(data), _attribute_digest(data.attrs)
        changed = [name for name in found if data[name].attrs.get("digest") != found[name]]
        if not changed and digests.digest(found) != data.attrs.get("digest"):
            changed = ["a variable is missing"]
        if data.attrs.get("attribute_digest", attributes) != attributes:  # Regrow 0.1 wrote none.
            changed.append("its attributes")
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
