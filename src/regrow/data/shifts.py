"""Ways in which a stream can differ from the data that seeded the model."""

import io
from collections.abc import Callable
from typing import Literal

import numpy as np

# Changes to every image, from the first on. The last four chose no setting of any strategy.
Damage = Literal["faded", "noisy", "blurred", "tinted", "gamma", "jpeg", "streaked", "shadowed"]
Shift = Literal["clean", "sudden", "gradual", "skewed", "dominant", "rare"] | Damage

CONTRAST, NOISE, SKEW = 0.4, 0.15, 10


def _faded(image: np.ndarray, _: object = None) -> np.ndarray:
    means = image.mean((-2, -1), keepdims=True)
    return means + CONTRAST * (image - means)


def _smoothed(image: np.ndarray, deviations: tuple[float, float]) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(image, (0, *deviations))


def _compressed(image: np.ndarray, _: object) -> np.ndarray:
    from PIL import Image

    file, pixels = io.BytesIO(), np.rint((image.transpose(1, 2, 0) + 1) * 127.5).astype(np.uint8)
    Image.fromarray(pixels).save(file, "JPEG", quality=15)
    return np.asarray(Image.open(file)).transpose(2, 0, 1) / 127.5 - 1


DAMAGE: dict[str, Callable[[np.ndarray, np.random.Generator], np.ndarray]] = {
    "faded": _faded,
    "noisy": lambda image, random: image + random.normal(0, 2 * NOISE, image.shape),
    "blurred": lambda image, _: _smoothed(image, (1, 1)),
    "tinted": lambda image, _: image + np.array([0.4, 0, -0.4])[:, None, None],
    "gamma": lambda image, _: 2 * ((image + 1) / 2) ** 3 - 1,
    "jpeg": _compressed,
    "streaked": lambda image, _: _smoothed(image, (0, 2)),
    "shadowed": lambda image, _: (image + 1) * np.linspace(0.2, 1, image.shape[-1]) - 1,
}


def shifted(
    shift: Shift, x: np.ndarray, y: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Takes (image, colour, y, x) in [-1, 1], and may change them in place."""
    if shift == "sudden":  # After a fifth of the stream: sample 2,000 of CIFAR-10's 10,000.
        x[len(x) // 5 :] = _faded(x[len(x) // 5 :])
    elif shift == "gradual":  # The pixels' range is 2.
        for image, deviation in zip(x, np.linspace(0, 2 * NOISE, len(x)), strict=True):
            image[:] = np.clip(image + random.normal(0, deviation, image.shape), -1, 1)
    elif shift in DAMAGE:
        for image in x:
            image[:] = np.clip(DAMAGE[shift](image, random), -1, 1)
    elif shift != "clean":  # The classes' order is drawn, so that no gain rests on an easy one.
        counts = np.bincount(y)
        others = len(counts) - 1
        shares = {
            "skewed": np.geomspace(1, 1 / SKEW, len(counts)),
            "dominant": np.array([0.9] + [0.1 / others] * others),
            "rare": np.array([1 / 50] + [1] * others),
        }[shift]
        shares = random.permutation(shares)
        sizes = np.rint(shares * (counts / shares)[counts > 0].min()).astype(int)
        kept = [np.flatnonzero(y == label)[:size] for label, size in enumerate(sizes)]
        order = random.permutation(np.concatenate(kept))
        x, y = x[order], y[order]
    return x, y
