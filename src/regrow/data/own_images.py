"""Reads a user's images: one folder for each class."""

import re
from pathlib import Path

import numpy as np
import xarray as xr
from PIL import Image, ImageOps

from regrow.data.images import image_set

MAX_PIXELS = 100_000 * 32 * 32  # In all, after resizing: 1.2 GB as floats.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pgm", ".ppm"}
SPLIT = r"(\w+[_ -])?(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)([_ -]?(set|data|images))?"
WHITES = {"i": [2**bits - 1 for bits in (8, 10, 12, 14, 16)], "f": [1, 255, 4095, 65535]}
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
    if all(re.fullmatch(SPLIT, name, re.IGNORECASE) for name in classes):
        raise ValueError(f"{data} holds splits ({', '.join(classes)}): name one of them as data")
    if len(files) * image_size**2 > MAX_PIXELS:
        limit = MAX_PIXELS // image_size**2
        raise ValueError(
            f"{data} has {len(files):,} images; at this image_size the limit is {limit:,}"
        )
    pixels = _in_bytes([_read(path, image_size) for path in files])
    return image_set(pixels, np.searchsorted(classes, names), classes)


def _in_bytes(images: list[tuple[np.ndarray, str, float]]) -> np.ndarray:
    """A deep grey file does not say how many of its bits it uses. The brightest one shows it."""
    scales = {}
    for kind, whites in WHITES.items():
        peak = max((peak for _, own, peak in images if own == kind), default=0)
        scales[kind] = 255 / next((white for white in whites if peak <= 1.001 * white), peak)
    return np.stack(
        [
            np.dstack([np.rint(x * scales[kind]).clip(0, 255).astype(np.uint8)] * 3) if kind else x
            for x, kind, _ in images
        ]
    )


def _read(path: Path, size: int) -> tuple[np.ndarray, str, float]:
    """RGB bytes; or grey floats, with their kind ("i" or "f") and their peak before resizing."""
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode[0] in "IF":  # Which `convert` would clip.
                grey = np.asarray(image, np.float32)
                if not (np.isfinite(grey).all() and grey.min() >= -0.1 * grey.max()):
                    raise ValueError("its pixels are NaN or negative, so black is not known")
                small = Image.fromarray(grey).resize((size, size), Image.Resampling.BICUBIC)
                return np.asarray(small), image.mode[0].lower(), float(grey.max())
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            small = image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC)
            return np.asarray(small), "", 0
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None
