"""Labelled images as the workflow stores them, and as a network takes them."""

import numpy as np
import xarray as xr

from regrow.core.randomness import generator


def image_set(pixels: np.ndarray, labels: np.ndarray, classes: list[str]) -> xr.Dataset:
    """Sorted by content, so that every copy of a data set gives the same results."""
    records = np.column_stack([labels.astype(np.uint8), pixels.reshape(len(pixels), -1)])
    order = np.argsort(records.view(f"V{records.shape[1]}").ravel())
    return xr.Dataset(
        {
            "pixels": (("sample", "y", "x", "colour"), pixels[order]),
            "label": ("sample", labels[order].astype(np.int16)),
        },
        {"colour": ["red", "green", "blue"], "class": classes},
    )


def shuffled(data: xr.Dataset, seed: int, *purpose: int | str) -> xr.Dataset:
    return data.isel(sample=generator(seed, "order", *purpose).permutation(data.sizes["sample"]))


def scaled(pixels: np.ndarray) -> np.ndarray:
    """(image, colour, y, x) in [-1, 1]; in memory the colours stay last, as the CNN likes."""
    images = pixels.astype(np.float32)
    images /= 127.5
    images -= 1
    return images.transpose(0, 3, 1, 2)


def digits() -> tuple[xr.Dataset, ...]:
    """Scikit-learn's, enlarged to stand in for CIFAR-10; every third image is for testing."""
    from sklearn.datasets import load_digits

    bundle = load_digits()
    grey = (bundle.images * 255 / 16).astype(np.uint8).repeat(4, 1).repeat(4, 2)
    pixels = grey[..., None].repeat(3, -1)
    is_test = np.arange(len(pixels)) % 3 == 0
    classes = [str(digit) for digit in range(10)]
    return tuple(image_set(pixels[at], bundle.target[at], classes) for at in (~is_test, is_test))
