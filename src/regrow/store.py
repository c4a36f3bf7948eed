"""NetCDF in and out, with provenance; writes are atomic."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

FORMAT_VERSION = 1
COMPRESS_BELOW = 2**21  # Bytes. Larger arrays are noisy run-level values, slow to deflate.


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def digest(data: xr.Dataset) -> str:
    """Of names, shapes and values alone: a file's bytes also depend on library versions."""
    return _hash(repr(_digests(data)).encode())


def altered(data: xr.Dataset) -> list[str]:
    """The variables of a loaded file that are not as they were saved."""
    found = _digests(data)
    changed = [name for name in found if data[name].attrs.get("digest") != found[name]]
    is_whole = _hash(repr(found).encode()) == data.attrs["digest"]
    return changed if changed or is_whole else ["(a variable is missing)"]


def _digests(data: xr.Dataset) -> dict[str, str]:
    found = {}
    for name in sorted(map(str, data.variables)):
        values = data[name].values
        is_text = values.dtype.kind in "OUT"  # Its type can change on the way through a file.
        content = repr(values.astype(str).tolist()).encode() if is_text else values.tobytes()
        found[name] = _hash(repr((data[name].dims, values.shape)).encode(), content)
    return found


def _hash(*pieces: bytes) -> str:
    total = hashlib.sha256()
    for piece in pieces:
        total.update(piece)
    return total.hexdigest()[:16]


def save(data: xr.Dataset, path: Path | str) -> None:
    data, digests = data.drop_encoding().copy(), _digests(data)
    for name, found in digests.items():
        data[name].attrs = dict(sorted((data[name].attrs | {"digest": found}).items()))
    stamp = {"format_version": FORMAT_VERSION, "digest": _hash(repr(digests).encode())}
    data.attrs = dict(sorted((data.attrs | stamp).items()))
    encoding = {
        name: {"zlib": variable.nbytes < COMPRESS_BELOW, "fletcher32": True}
        for name, variable in data.variables.items()
        if variable.size > 256 and np.issubdtype(variable.dtype, np.number)
    }
    with atomic(Path(path)) as partial:
        data.to_netcdf(partial, engine="netcdf4", encoding=encoding)


def load(path: Path | str) -> xr.Dataset:
    """Unlike `xarray.open_dataset`, refuses files that are damaged or of a newer format."""
    with _opened(path) as data:
        return data.load()


def attributes(path: Path | str) -> dict[str, Any]:
    with _opened(path) as data:
        return data.attrs


@contextmanager
def _opened(path: Path | str) -> Iterator[xr.Dataset]:
    try:
        with xr.open_dataset(path, engine="netcdf4") as data:
            version = data.attrs.get("format_version")
            if version is None:
                raise ValueError(f"{path} has no format version, so regrow did not write it")
            if version > FORMAT_VERSION:
                raise ValueError(
                    f"{path} has format {version}, and this regrow reads up to {FORMAT_VERSION}: "
                    "upgrade regrow"
                )
            yield data
    except FileNotFoundError:
        raise
    except (OSError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged or is not NetCDF: {error}") from None
