"""The paper's two data sets: CIFAR-10, and scikit-learn's digits as its small stand-in."""

import hashlib
import tarfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
import pooch
import xarray as xr

from regrow.feedback.images import image_set

URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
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
    source = source or download(downloads)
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


def download(folder: Path) -> Path:
    try:
        name = PurePosixPath(URL).name
        return Path(pooch.retrieve(URL, f"sha256:{ARCHIVE_SHA256}", name, folder))
    except OSError as error:
        raise ValueError(
            f"could not download CIFAR-10 ({type(error).__name__}). Get {URL} another way, and "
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


def digits() -> tuple[xr.Dataset, ...]:
    """Enlarged to CIFAR-10's shape; every third image is for testing."""
    from sklearn.datasets import load_digits

    bundle = load_digits()
    grey = (bundle.images * 255 / 16).astype(np.uint8).repeat(4, 1).repeat(4, 2)
    pixels = grey[..., None].repeat(3, -1)
    is_test = np.arange(len(pixels)) % 3 == 0
    classes = [str(digit) for digit in range(10)]
    return tuple(image_set(pixels[at], bundle.target[at], classes) for at in (~is_test, is_test))
