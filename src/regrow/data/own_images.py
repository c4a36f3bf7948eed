"""Reads a user's images: one folder for each class."""

from pathlib import Path

import numpy as np
import xarray as xr
from PIL import Image, ImageOps

from regrow.data.images import image_set

MAX_PIXELS = 100_000 * 32 * 32  # In all, after resizing: 1.2 GB as floats.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pgm", ".ppm"}
UNREADABLE = {".heic", ".heif"}  # Passing over these in silence would lose a phone's photos.


def image_files(folder: Path) -> list[Path]:
    """Passes over hidden files, files that are no images, and images in no class's folder."""
    return sorted(
        path
        for path in folder.glob("*/**/*")
        if path.suffix.lower() in SUFFIXES | UNREADABLE
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def read_images(*, data: Path, image_size: int) -> xr.Dataset:
    files = image_files(data)
    names = [path.relative_to(data).parts[0] for path in files]
    classes = sorted(set(names))
    if len(classes) < 2:
        raise ValueError(f"{data} must hold a folder of images for each of at least two classes")
    if set(classes) <= {"train", "test", "val", "valid", "validation"}:
        raise ValueError(f"{data} holds splits ({', '.join(classes)}): name one of them as data")
    if len(files) * image_size**2 > MAX_PIXELS:
        limit = MAX_PIXELS // image_size**2
        raise ValueError(
            f"{data} has {len(files):,} images; at this image_size the limit is {limit:,}"
        )
    pixels = np.stack([_read(path, image_size) for path in files])
    return image_set(pixels, np.searchsorted(classes, names), classes)


def _read(path: Path, size: int) -> np.ndarray:
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None
