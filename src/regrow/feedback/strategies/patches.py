"""Image features that need no labels: matches with common patches, pooled over regions.

The recipe is that of Coates, Ng and Lee (2011), *An Analysis of Single-Layer Networks in
Unsupervised Feature Learning*: normalise and whiten small patches, and cluster them.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIDE, REGIONS = 5, 3  # Of a patch; and along each side of the image.
OVERLAP = 0.55  # A region is a bell curve, whose deviation is this share of the regions' spacing.
PATCHES, ROUNDS = 20_000, 8  # For clustering.
FLAT = 0.012  # Patches of less variance are not amplified. Pixels have a variance of about 1.
WHITENING_FLOOR, THRESHOLD = 0.05, 0.5


def _patches(image: np.ndarray) -> np.ndarray:
    """(place, value), each at zero mean and about unit variance."""
    windows = sliding_window_view(image.transpose(1, 2, 0), (SIDE, SIDE, len(image)))
    rows = windows.reshape(-1, windows[0, 0].size).astype(np.float32)
    rows -= rows @ np.full((rows.shape[1], 1), 1 / rows.shape[1], np.float32)
    rows /= np.sqrt(np.einsum("pv,pv->p", rows, rows) / rows.shape[1] + FLAT)[:, None]
    return rows


def learn_filters(images: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """(value, filter), with the whitening folded in, and the filters' offsets as a last row."""
    each = -(-PATCHES // len(images))
    patches = random.permutation(np.concatenate([random.choice(_patches(i), each) for i in images]))
    mean = patches.mean(0)
    variances, directions = np.linalg.eigh(np.cov(patches.T))
    whitening = (directions / np.sqrt(variances + WHITENING_FLOOR) @ directions.T).astype(
        np.float32
    )
    white = (patches - mean) @ whitening
    centres = _unit(white[:count])
    for _ in range(ROUNDS):  # Spherical k-means, in which a patch and its negative are alike.
        matches = white @ centres.T
        matches *= abs(matches) == abs(matches).max(1, keepdims=True)
        centres = _unit(centres + matches.T @ white)
    filters = whitening @ centres.T
    return np.vstack([filters, -mean @ filters])


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)


def features(image: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """How far each filter matches, and mismatches, on average in each region."""
    matches = _patches(image) @ filters[:-1]
    matches += filters[-1]
    pooling = _pooling(*image.shape[1:])
    above = pooling @ np.maximum(matches, THRESHOLD) - THRESHOLD
    below = -THRESHOLD - pooling @ np.minimum(matches, -THRESHOLD, out=matches)
    return np.sqrt(np.maximum(np.concatenate([above, below]), 0)).ravel()


@cache
def _pooling(height: int, width: int) -> np.ndarray:
    """(region, place): a weighted mean over each region."""

    def bells(places: int) -> np.ndarray:
        away = (np.arange(places) + 0.5) * REGIONS / places - (np.arange(REGIONS)[:, None] + 0.5)
        return np.exp(-((away / OVERLAP) ** 2) / 2)

    members = np.kron(bells(height - SIDE + 1), bells(width - SIDE + 1))
    return (members / members.sum(1, keepdims=True)).astype(np.float32)
