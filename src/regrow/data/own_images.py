"""Reads a user's images: one folder for each class."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import xarray as xr
from PIL import Image, ImageOps

from regrow.data.images import image_set
from regrow.data.report import announced

MAX_PIXELS = 100_000 * 32 * 32  # In all, after resizing: 1.2 GB as floats.
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
SUFFIXES |= {".pgm", ".ppm", ".pbm", ".pnm", ".jpe", ".jp2", ".mpo", ".psd", ".tga"}
SPLIT = r"(\w+[_ -])?(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)([_ -]?(set|data|images))?"
BITS, PHOTOMETRIC = 258, 262  # TIFF's tags.
WHITES = {"i": [2**bits - 1 for bits in (8, 10, 12, 14, 16)], "f": [1, 255, 4095, 65535]}
# Passing over these would lose a camera's photos, so they are an error.
UNREADABLE = {".heic", ".heif", ".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".jxl"}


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
    images = image_set(pixels, np.searchsorted(classes, names), classes)
    others = Counter(map(_why_not, {*filter(Path.is_file, data.rglob("*"))} - {*files}))
    lines = [("", f"{why}: {count:,}") for why, count in sorted(others.items())]
    return announced(images.assign_attrs(passed_over=json.dumps(lines)), data)


def _why_not(path: Path) -> str:
    if path.suffix.lower() in SUFFIXES | UNREADABLE:
        return "images that are hidden, or in no class's folder"
    return f"{path.suffix.lower() or 'other'} files"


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
    if path.suffix.lower() in UNREADABLE:  # Of a raw file, Pillow may read only the preview.
        raise ValueError(f"{path} cannot be read as an image: save it as JPEG, PNG or TIFF")
    try:
        with Image.open(path) as opened:
            opened.draft(None, (4 * size, 4 * size))  # A large JPEG then decodes far sooner.
            tags = getattr(opened, "tag_v2", {})
            image = ImageOps.exif_transpose(opened)
            if image.mode[0] in "IF":  # Which `convert` would clip.
                grey = np.asarray(image, np.float32)
                if image.mode[0] == "I" and tags.get(PHOTOMETRIC) == 0:  # A scanner's white is 0.
                    grey = 2 ** tags[BITS][0] - 1 - grey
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
