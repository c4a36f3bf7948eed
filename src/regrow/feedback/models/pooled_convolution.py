"""A 3x3 convolution, 2x2 max-pooling and ReLU as one differentiable operation.

On a CPU, torch spends most of this block on writing the unpooled maps and on multiplying the zeros
in their gradients. Here the maps are never written, and the backward pass visits only the outputs
that won their pool. Arrays are channels-last, so each line of a patch is contiguous.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numba import njit, uintp
from torch.nn import functional

from regrow.feedback.models.vectors import add_scaled, aligned_empty, load, store

SILENT = 4  # In place of the winning corner, 0 to 3: ReLU let nothing through.


def pooled_convolution(
    images: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor
) -> torch.Tensor:
    """Images are (image, y, x, input) and the weight is (y, x, input, channel), in float32."""
    if images.shape[-1] != weight.shape[2] or images.dtype != torch.float32:
        raise ValueError(f"expected float32 images with {weight.shape[2]} channels last")
    if images.is_cuda:
        return reference(images, weight, bias)
    if torch.is_grad_enabled():
        return _Differentiable.apply(images, weight, bias)
    return _forward(*map(_array, (images, weight, bias)))[0]


def reference(images: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """The same block in torch's own operations."""
    maps = functional.conv2d(images.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), bias)
    return functional.max_pool2d(maps, 2).relu().permute(0, 2, 3, 1)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy(force=True))


def _forward(
    images: np.ndarray, weight: np.ndarray, bias: np.ndarray
) -> tuple[torch.Tensor, np.ndarray]:
    pooled, corners = _compile_forward(*images.shape[1:], len(bias))(images, weight, bias)
    return torch.from_numpy(pooled), corners


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *tensors: torch.Tensor) -> torch.Tensor:
        ctx.images, ctx.weight, bias = map(_array, tensors)
        pooled, ctx.corners = _forward(ctx.images, ctx.weight, bias)
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        to_images = ctx.needs_input_grad[0]
        backward = _compile_backward(*ctx.images.shape[1:], gradient.shape[-1], to_images)
        gradients = backward(_array(gradient), ctx.corners, ctx.images, ctx.weight)
        images, weight, bias = map(torch.from_numpy, gradients)
        return (
            images.view(ctx.images.shape) if to_images else None,
            weight.view(ctx.weight.shape),
            bias,
        )


@cache
def _compile_forward(height: int, width: int, inputs: int, channels: int) -> Callable[..., Any]:
    rows, columns, stride = (height - 2) // 2, (width - 2) // 2, width * inputs

    @njit(error_model="numpy")
    def forward(images: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> Any:
        corners = np.empty((len(images), rows, columns, channels), np.uint8)
        pooled = aligned_empty(corners.size).reshape(corners.shape)
        pool = aligned_empty(4 * channels).reshape(4, channels)
        pixels = images.ravel()
        for image, row, column in np.ndindex(len(images), rows, columns):
            upper_left = upper_right = lower_left = lower_right = load(bias, 0, channels)
            for line in range(3):
                start = (image * height + 2 * row + line) * stride + 2 * column * inputs
                for offset in range(3 * inputs):
                    taps = load(weight, (line * 3 * inputs + offset) * channels, channels)
                    upper, lower = start + offset, start + offset + stride
                    upper_left = add_scaled(upper_left, pixels[uintp(upper)], taps)
                    upper_right = add_scaled(upper_right, pixels[uintp(upper + inputs)], taps)
                    lower_left = add_scaled(lower_left, pixels[uintp(lower)], taps)
                    lower_right = add_scaled(lower_right, pixels[uintp(lower + inputs)], taps)
            store(pool, 0, upper_left)
            store(pool, channels, upper_right)
            store(pool, 2 * channels, lower_left)
            store(pool, 3 * channels, lower_right)
            for channel in range(channels):
                best, winner = np.float32(0), SILENT
                for corner in range(4):
                    if not pool[corner, channel] <= best:  # So that NaN weights show.
                        best, winner = pool[corner, channel], corner
                pooled[image, row, column, channel] = best
                corners[image, row, column, channel] = winner
        return pooled, corners

    return forward


@cache
def _compile_backward(
    height: int, width: int, inputs: int, channels: int, to_images: bool
) -> Callable[..., Any]:
    rows, columns, stride = (height - 2) // 2, (width - 2) // 2, width * inputs
    run = 3 * inputs
    patch = 3 * run

    @njit(error_model="numpy")
    def backward(
        gradient: np.ndarray, corners: np.ndarray, images: np.ndarray, weight: np.ndarray
    ) -> Any:
        image_gradient = aligned_empty(images.size * to_images)
        filter_gradient = aligned_empty(weight.size)
        image_gradient.fill(0)
        filter_gradient.fill(0)
        bias_gradient = np.zeros(channels, np.float32)
        filters = _transposed(weight.ravel(), patch, channels)
        starts = np.empty(rows * columns, np.intp)
        scales = np.empty(rows * columns, np.float32)
        for image, channel in np.ndindex(len(images), channels):
            found = 0
            for row in range(rows):  # List the winners with no branch, which would be a coin toss.
                for column in range(columns):
                    corner = corners[image, row, column, channel]
                    y, x = 2 * row + (corner >> 1), 2 * column + (corner & 1)
                    starts[uintp(found)] = (image * height + y) * stride + x * inputs
                    scales[uintp(found)] = gradient[image, row, column, channel]
                    found += corner != SILENT
            top = load(filter_gradient, channel * patch, run)
            middle = load(filter_gradient, channel * patch + run, run)
            bottom = load(filter_gradient, channel * patch + 2 * run, run)
            total = bias_gradient[channel]
            for winner in range(found):
                start, scale = starts[winner], scales[winner]
                total += scale
                top = add_scaled(top, scale, load(images, start, run))
                middle = add_scaled(middle, scale, load(images, start + stride, run))
                bottom = add_scaled(bottom, scale, load(images, start + 2 * stride, run))
                for line in range(3 * to_images):
                    taps = load(filters, channel * patch + line * run, run)
                    so_far = load(image_gradient, start + line * stride, run)
                    store(image_gradient, start + line * stride, add_scaled(so_far, scale, taps))
            store(filter_gradient, channel * patch, top)
            store(filter_gradient, channel * patch + run, middle)
            store(filter_gradient, channel * patch + 2 * run, bottom)
            bias_gradient[channel] = total
        weight_gradient = _transposed(filter_gradient, channels, patch)
        return image_gradient, weight_gradient, bias_gradient

    return backward


@njit
def _transposed(matrix: np.ndarray, rows: int, columns: int) -> np.ndarray:
    result = aligned_empty(rows * columns)
    for row in range(rows):
        for column in range(columns):
            result[uintp(column * rows + row)] = matrix[uintp(row * columns + column)]
    return result
