"""Ways in which a stream can differ from the data that seeded the model."""

from typing import Literal

import numpy as np

Shift = Literal["clean", "sudden", "gradual", "skewed"]

CONTRAST, NOISE, SKEW = 0.4, 0.15, 10


def shifted(
    shift: Shift, x: np.ndarray, y: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Takes (image, colour, y, x) in [-1, 1], and may change them in place."""
    if shift == "sudden":  # After a fifth of the stream: sample 2,000 of CIFAR-10's 10,000.
        later = x[len(x) // 5 :]
        means = later.mean((2, 3), keepdims=True)
        later[:] = means + CONTRAST * (later - means)
    elif shift == "gradual":  # The pixels' range is 2.
        for image, deviation in zip(x, np.linspace(0, 2 * NOISE, len(x)), strict=True):
            image[:] = np.clip(image + random.normal(0, deviation, image.shape), -1, 1)
    elif shift == "skewed":  # The classes' order is drawn, so that no gain rests on an easy one.
        counts = np.bincount(y)
        shares = random.permutation(np.geomspace(1, 1 / SKEW, len(counts)))
        sizes = np.rint(shares * (counts / shares).min()).astype(int)
        kept = [np.flatnonzero(y == label)[:size] for label, size in enumerate(sizes)]
        order = random.permutation(np.concatenate(kept))
        x, y = x[order], y[order]
    return x, y
