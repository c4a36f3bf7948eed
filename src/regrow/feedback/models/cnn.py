"""A network for 32 x 32 images: three convolutions and two dense layers, 66,314 parameters."""

import torch
from torch import nn

from regrow.feedback.models.pooled_convolution import pooled_convolution

SHAPE = 3, 32, 32
SEEN = 30  # The second pooling drops an odd row and column, and with them two of the image's.


class Block(nn.Module):
    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        usual = nn.Conv2d(inputs, channels, 3)  # For torch's initialisation.
        self.weight = nn.Parameter(usual.weight.detach().permute(2, 3, 1, 0).contiguous())
        self.bias = usual.bias

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        assert self.bias is not None
        return pooled_convolution(images, self.weight, self.bias)


class CNN(nn.Module):
    """Takes (image, 3, 32, 32) pixels in [-1, 1] and gives logits."""

    def __init__(self, classes: int = 10) -> None:
        super().__init__()
        self.blocks = nn.Sequential(Block(3, 16), Block(16, 32), Block(32, 64))
        self.hidden = nn.Linear(256, 160)
        self.output = nn.Linear(160, classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        if images.shape[1:] != SHAPE:
            raise ValueError(f"the CNN takes images of shape {SHAPE}, not {images.shape[1:]}")
        seen = images[:, :, :SEEN, :SEEN].permute(0, 2, 3, 1)
        return self.output(self.hidden(self.blocks(seen).flatten(1)).relu())


def batch_norm_cnn(classes: int = 10) -> nn.Module:
    """A network of about that size with batch norm, which `Tent` and `AdaptiveBatchNorm` need."""
    blocks = [
        nn.Sequential(
            nn.Conv2d(inputs, channels, 3, bias=False),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
        )
        for inputs, channels in [(3, 16), (16, 32), (32, 64)]
    ]
    head = nn.Linear(256, 160, bias=False), nn.BatchNorm1d(160), nn.ReLU(), nn.Linear(160, classes)
    return nn.Sequential(*blocks, nn.Flatten(), *head)
