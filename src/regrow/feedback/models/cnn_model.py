"""`CNN` on a CPU, a few images at a time, where torch's overhead would cost more than the work.

It calls the kernels that the module and autograd would, so it gives the same bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from regrow.feedback.models.cnn import CNN, SEEN, SHAPE
from regrow.feedback.models.convolution_kernels import Pooling
from regrow.feedback.models.torch_model import Backward, TorchModel
from regrow.vectors.arrays import aligned_zeros

FEW = 32  # Images. Beside more, the overhead is small.


def adapted(module: torch.nn.Module, trains: bool) -> TorchModel:
    return (CNNModel if _is_plain_cnn(module) else TorchModel)(module, trains)


def _is_plain_cnn(module: torch.nn.Module) -> bool:
    """A user may have hooked, frozen, moved or exchanged a part."""

    def described(cnn: torch.nn.Module) -> list[Any]:
        hooks = [v for part in cnn.modules() for k, v in vars(part).items() if k.endswith("_hooks")]
        weights = [(p.requires_grad, p.dtype, p.is_contiguous()) for p in cnn.parameters()]
        return [*map(type, cnn.modules()), any(hooks), weights]

    if type(module) is not CNN or not all(each.is_cpu for each in module.parameters()):
        return False
    with torch.random.fork_rng([]):
        return described(module) == described(CNN().float())


class Passes:
    """Forward and backward, through arrays that are made once."""

    def __init__(self, parameters: list[torch.Tensor], count: int) -> None:
        *blocks, self.to_hidden, self.hidden_bias, self.to_output, self.output_bias = parameters
        self.transposes = self.to_hidden.t(), self.to_output.t()
        self.seen = maps = aligned_zeros(np.float32, count, SEEN, SEEN, SHAPE[0])
        self.poolings = []
        for weight, bias in zip(blocks[::2], blocks[1::2], strict=True):
            self.poolings.append(Pooling(maps, weight.numpy(), bias.numpy()))
            maps = self.poolings[-1].pooled
        self.flat = torch.from_numpy(maps).flatten(1)
        self.of_flat = torch.zeros_like(self.flat)  # Gradients are named for what they are of.
        self.of_blocks: list[torch.Tensor] = []
        self.fills: list[Callable[[], None]] = []

    def forward(self, x: np.ndarray) -> np.ndarray:
        self.seen[:] = x[:, :, :SEEN, :SEEN].transpose(0, 2, 3, 1)
        for pooling in self.poolings:
            pooling.forward()
        self.hidden = torch.addmm(self.hidden_bias, self.flat, self.transposes[0]).relu_()
        return torch.addmm(self.output_bias, self.hidden, self.transposes[1]).softmax(1).numpy()

    def backward(self, errors: torch.Tensor) -> list[torch.Tensor]:
        if not self.fills:
            self._prepare_backward()
        of_hidden = errors.mm(self.to_output).mul_(self.hidden.sign())
        torch.mm(of_hidden, self.to_hidden, out=self.of_flat)
        for fill in self.fills:
            fill()
        hidden = of_hidden.t().mm(self.flat), of_hidden.sum(0)
        return [*self.of_blocks, *hidden, errors.t().mm(self.hidden), errors.sum(0)]

    def _prepare_backward(self) -> None:
        """Late, since a model that never learns need not compile it."""
        gradient = self.of_flat.numpy().reshape(self.poolings[-1].pooled.shape)
        for pooling in reversed(self.poolings):
            fill, (gradient, *own) = pooling.backward(gradient, pooling is not self.poolings[0])
            self.fills.append(fill)
            self.of_blocks[:0] = map(torch.from_numpy, own)


class CNNModel(TorchModel):
    def __init__(self, module: torch.nn.Module, trains: bool) -> None:
        super().__init__(module, trains)
        self.passes: dict[int, Passes] = {}  # By the number of images.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"passes": {}}  # They hold the addresses of this copy's weights.

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        passes = self._passes_for(x)
        return passes.forward(x) if passes else super().probabilities(x)

    def answers_and_features(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not (passes := self._passes_for(x[:1])):
            return super().answers_and_features(x)
        found = [(passes.forward(sample[None])[0], passes.hidden.numpy()) for sample in x]
        answers, features = map(np.array, zip(*found, strict=True))
        return answers, features

    def _differentiable(self, x: np.ndarray) -> tuple[np.ndarray, Backward]:
        passes = self._passes_for(x)
        return (passes.forward(x), passes.backward) if passes else super()._differentiable(x)

    def _passes_for(self, x: np.ndarray) -> Passes | None:
        if x.shape[1:] != SHAPE or not 0 < len(x) <= FEW:
            return None
        if len(x) not in self.passes:
            with torch.inference_mode(False):
                self.passes[len(x)] = Passes([each.detach() for each in self.parameters], len(x))
        return self.passes[len(x)]
