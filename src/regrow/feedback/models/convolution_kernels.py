"""A 3x3 convolution, 2x2 max-pooling and ReLU in one pass, and their gradients, on a CPU.

Torch spends most of this block on writing the unpooled maps and on multiplying the zeros in their
gradients. Here the maps are never written, and the backward pass visits only the outputs that won
their pool. Arrays are channels-last, so each line of a patch is contiguous.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from regrow.vectors import compiling
from regrow.vectors.arrays import aligned_zeros
from regrow.vectors.code import Code

SILENT = 4  # In place of the winning corner, 0 to 3: ReLU let nothing through.


class Shape(NamedTuple):
    height: int
    width: int
    inputs: int
    channels: int

    @property
    def pools(self) -> tuple[int, int]:
        return (self.height - 2) // 2, (self.width - 2) // 2

    def pixel(self, image: Any, y: Any, x: Any) -> Any:
        return ((image * self.height + y) * self.width + x) * self.inputs

    def output(self, image: Any, row: Any, column: Any) -> Any:
        return ((image * self.pools[0] + row) * self.pools[1] + column) * self.channels


class Pooling:
    """The block on these very arrays. Each `forward` fills `pooled` from what they hold then."""

    def __init__(self, images: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> None:
        self.shape = shape = Shape._make([*images.shape[1:], len(bias)])
        self.pooled = aligned_zeros(np.float32, len(images), *shape.pools, shape.channels)
        corners = np.empty(self.pooled.shape, np.uint8)
        self.shared = dict(images=images, weight=weight, corners=corners)
        self.forward = compiling.bind(_forward, shape, **self.shared, bias=bias, pooled=self.pooled)

    def backward(
        self, gradient: np.ndarray, to_images: bool
    ) -> tuple[Callable[[], None], list[np.ndarray]]:
        """A call that fills the gradients of the images, if wanted, the weight and the bias."""
        (count, *image), weight = self.shared["images"].shape, self.shared["weight"]
        shapes = {
            "of_images": (count * to_images, *image),
            "of_weight": weight.shape,
            "of_bias": (self.shape.channels,),
            # Room to work in.
            "filters": (weight.size,),
            "of_filters": (weight.size,),
            "scales": (self.pooled[0, ..., 0].size,),
        }
        own = {name: aligned_zeros(np.float32, *shape) for name, shape in shapes.items()}
        own |= {"starts": np.empty(shapes["scales"], np.int64), "gradient": gradient}
        call = compiling.bind(_backward, (self.shape, to_images), **self.shared, **own)
        return call, [own["of_images"], own["of_weight"], own["of_bias"]]


def _pieces(length: int) -> Iterator[tuple[int, int]]:
    """Where each starts, and its width: a power of two, since LLVM takes any other apart."""
    widths = [16] * (length // 16) + [bit for bit in (8, 4, 2, 1) if length & bit]
    return zip(np.cumsum([0, *widths]).tolist(), widths, strict=False)


def _forward(
    code: Code, shape: Shape, images: Any, weight: Any, bias: Any, pooled: Any, corners: Any
) -> None:
    at, pieces, run = code.numbers, list(_pieces(shape.channels)), 3 * shape.inputs

    def pool(image: Any, row: Any, column: Any) -> None:
        totals = [
            [code.variable(at(bias, *piece)[0], width=piece[1]) for _ in range(4)]
            for piece in pieces
        ]
        for line in code.loop(0, 3):
            for offset in code.loop(0, run):
                pixels = at(images, shape.pixel(image, 2 * row + line, 2 * column) + offset)
                seen = [pixels[shape.pixel(0, y, x)] for y, x in product(range(2), repeat=2)]
                for (start, width), of_corners in zip(pieces, totals, strict=True):
                    taps = at(weight, (line * run + offset) * shape.channels + start, width)[0]
                    for total, pixel in zip(of_corners, seen, strict=True):
                        total.value = code.apply("fma", pixel, taps, total.value)
        for (start, width), of_corners in zip(pieces, totals, strict=True):
            best, winner = code.value(0, "f4"), code.value(SILENT, "u4")
            for corner, total in enumerate(of_corners):
                loses = total.value <= best  # So that NaN weights win, and show.
                best = code.apply("where", loses, best, total.value)
                winner = code.apply("where", loses, code.value(winner, "u4", width), corner)
            place = shape.output(image, row, column) + start
            at(pooled, place, width)[0], at(corners, place, width)[0] = best, winner.astype("u1")

    for image in code.loop(0, code.length(images)):
        for row in code.loop(0, shape.pools[0]):
            for column in code.loop(0, shape.pools[1]):
                pool(image, row, column)


def _backward(code: Code, options: tuple[Shape, bool], **arrays: Any) -> None:
    """A filter is one channel's weights, side by side."""
    (shape, to_images), at = options, code.numbers
    count, run = code.length(arrays["images"]), 3 * shape.inputs
    images, of_images, filters, of_filters, of_bias = (
        at(arrays[name]) for name in ("images", "of_images", "filters", "of_filters", "of_bias")
    )
    for place in code.loop(0, count * shape.pixel(to_images, 0, 0)):
        of_images[place] = 0
    for place in code.loop(0, 3 * run * shape.channels):
        of_filters[place] = 0
    for channel in code.loop(0, shape.channels):
        of_bias[channel] = 0
    if to_images:
        _transpose(code, arrays["weight"], filters, 3 * run, shape.channels)
    # The pieces of a patch: where each lies in a filter, and in an image.
    pieces = [
        (line * run + start, shape.pixel(0, line, 0) + start, width)
        for line, (start, width) in product(range(3), _pieces(run))
    ]
    for image in code.loop(0, count):
        for channel in code.loop(0, shape.channels):
            first, bias = channel * 3 * run, code.variable(of_bias[channel])
            stored = [at(of_filters, first + start, width) for start, _, width in pieces]
            totals = [code.variable(each[0], width=each[0].width) for each in stored]
            for patch, scale in _winners(code, shape, image, channel, arrays):
                bias.value += scale
                for total, (start, offset, width) in zip(totals, pieces, strict=True):
                    pixels = at(images, patch + offset, width)[0]
                    total.value = code.apply("fma", scale, pixels, total.value)
                    if to_images:
                        own = at(of_images, patch + offset, width)
                        taps = at(filters, first + start, width)
                        own[0] = code.apply("fma", scale, taps[0], own[0])
            for each, total in zip(stored, totals, strict=True):
                each[0] = total.value
            of_bias[channel] = bias.value
    _transpose(code, of_filters, arrays["of_weight"], shape.channels, 3 * run)


def _winners(code: Code, shape: Shape, image: Any, channel: Any, arrays: Any) -> Iterator[Any]:
    """A loop over a channel's outputs that ReLU let through: each one's patch and gradient."""
    starts, scales, found = arrays["starts"], arrays["scales"], code.variable(0, np.int64)
    for row in code.loop(0, shape.pools[0]):  # Lists them with no branch, a coin toss.
        for column in code.loop(0, shape.pools[1]):
            place = shape.output(image, row, column) + channel
            corner = code.numbers(arrays["corners"])[place].astype(np.int64)
            y, x = 2 * row + (corner >> 1), 2 * column + (corner & 1)
            starts[found.value] = shape.pixel(image, y, x)
            scales[found.value] = code.numbers(arrays["gradient"])[place]
            found.value += (corner != SILENT).astype(np.int64)
    for winner in code.loop(0, found.value):
        yield starts[winner], scales[winner]


def _transpose(code: Code, matrix: Any, result: Any, rows: int, columns: int) -> None:
    side = 8 if rows % 8 == columns % 8 == 0 else 1  # Of the squares that it moves.
    for row in code.loop(0, rows // side):
        for column in code.loop(0, columns // side):
            old = code.numbers(matrix, side * (row * columns + column))
            new = code.numbers(result, side * (column * rows + row))
            square = [code.numbers(old, n * columns, side)[0] for n in range(side)]
            for n, vector in enumerate(code.transposed(square)):
                code.numbers(new, n * rows, side)[0] = vector
