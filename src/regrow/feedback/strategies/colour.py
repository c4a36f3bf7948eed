"""The colour gate of `PaperRule`: does an image look like a seeding image of the class?"""

import numpy as np

BINS = 8  # For each of red, green and blue.
REFERENCES = 100  # For each class.


def root_histogram(image: np.ndarray) -> np.ndarray:
    """Of a (3, y, x) image in [-1, 1]. Two's dot product is their Bhattacharyya coefficient."""
    if image.ndim != 3 or len(image) != 3 or abs(image).max() > 1:
        raise ValueError("the colour gate needs images of shape (3, y, x), scaled to [-1, 1]")
    red, green, blue = np.rint((image + 1) * 127.5).astype(np.intp) // (256 // BINS)
    counts = np.bincount(((red * BINS + green) * BINS + blue).ravel(), minlength=BINS**3)
    return np.sqrt(counts / red.size)


def references(
    x: np.ndarray, y: np.ndarray, classes: int, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Root histograms by class, and the median similarity of two references of one class."""
    members = [np.flatnonzero(y == label) for label in range(classes)]
    count = min(REFERENCES, *map(len, members))
    if count < 2:
        raise ValueError("the colour gate needs two seeding images of every class")
    chosen = [random.choice(each, count, replace=False) for each in members]
    histograms = np.array([[root_histogram(x[index]) for index in each] for each in chosen])
    similarities = np.einsum("cib,cjb->cij", histograms, histograms)
    return histograms, float(np.median(similarities[:, *np.triu_indices(count, 1)]))
