"""A 3x3 convolution, 2x2 max-pooling and ReLU as one differentiable operation."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from regrow.feedback.models.convolution_kernels import Pooling


def pooled_convolution(
    images: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor
) -> torch.Tensor:
    """Images are (image, y, x, input) and the weight is (y, x, input, channel), in float32."""
    if images.shape[-1] != weight.shape[2] or images.dtype != torch.float32:
        raise ValueError(f"expected float32 images with {weight.shape[2]} channels last")
    if images.is_cuda:
        return reference(images, weight, bias)
    return _Differentiable.apply(images, weight, bias)


def reference(images: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """The same block in torch's own operations."""
    maps = functional.conv2d(images.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), bias)
    return functional.max_pool2d(maps, 2).relu().permute(0, 2, 3, 1)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.numpy(force=True))


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *tensors: torch.Tensor) -> torch.Tensor:
        ctx.pooling = Pooling(*map(_array, tensors))
        ctx.pooling.forward()
        return torch.from_numpy(ctx.pooling.pooled)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        fill, gradients = ctx.pooling.backward(_array(gradient), ctx.needs_input_grad[0])
        fill()
        images, weight, bias = map(torch.from_numpy, gradients)
        return images if ctx.needs_input_grad[0] else None, weight, bias
