"""CIFAR-10, from its binary version."""

import hashlib
import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
import xarray as xr

from regrow.data.downloads import download
from regrow.data.images import image_set

ARCHIVE = "cifar-10-binary.tar.gz"
URLS = [
    f"https://{host}/{ARCHIVE}" for host in ("www.cs.toronto.edu/~kriz", "cave.cs.toronto.edu/kriz")
]
ARCHIVE_SHA256 = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
RECORDS_SHA256 = {  # Of the sorted records, so that their order in a copy does not matter.
    "train": "72083841cd0fa633f09b24c0833cf6d6a1809caff400317117334e0aa6b0ed46",
    "test": "f1bbb931260cda782c84c1948c82d910e2c193cb1d56756293f445027090946b",
}
BATCHES = {"train": [f"data_batch_{n}.bin" for n in range(1, 6)], "test": ["test_batch.bin"]}
BATCH_RECORDS, RECORD_BYTES = 10_000, 3073
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def cifar10(*, source: Path | None, downloads: Path) -> tuple[xr.Dataset, ...]:
    """The training and test sets, from the binary archive, its unpacked folder or a download."""
    source = source or _download(downloads)
    files = _read_batches(source)
    sets = []
    for split, names in BATCHES.items():
        for name in names:
            if len(files.get(name, b"")) != BATCH_RECORDS * RECORD_BYTES:
                raise ValueError(
                    f"{source} is not CIFAR-10's binary version: {name} is missing or truncated"
                )
        records = np.frombuffer(b"".join(map(files.pop, names)), f"V{RECORD_BYTES}")
        if hashlib.sha256(np.sort(records).tobytes()).hexdigest() != RECORDS_SHA256[split]:
            raise ValueError(f"{source} is not CIFAR-10: its {split} records have another checksum")
        table = records.view(np.uint8).reshape(-1, RECORD_BYTES)
        pixels = table[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        sets.append(image_set(pixels, table[:, 0], CLASSES))
    return tuple(sets)


def _download(folder: Path) -> Path:
    try:
        return download(URLS, ARCHIVE_SHA256, folder / ARCHIVE)
    except OSError as error:
        raise ValueError(
            f"could not download CIFAR-10 ({error}). Get {URLS[0]} another way, and "
            "name that archive or its unpacked folder with --config cifar10=PATH"
        ) from None


def _read_batches(source: Path) -> dict[str, bytes]:
    names = BATCHES["train"] + BATCHES["test"]
    limit = BATCH_RECORDS * RECORD_BYTES + 1
    files = {}
    try:
        if source.is_dir():
            for path in [*source.glob("*/*.bin"), *source.glob("*.bin")]:
                if path.name in names:
                    with path.open("rb") as file:
                        files[path.name] = file.read(limit)
        else:
            with tarfile.open(source) as archive:
                for member in archive:
                    name = PurePosixPath(member.name).name
                    if name in names and (content := archive.extractfile(member)):
                        files[name] = content.read(limit)
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise ValueError(f"{source} cannot be read as CIFAR-10: {error}") from None
    return files
