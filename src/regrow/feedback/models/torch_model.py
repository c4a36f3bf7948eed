"""A torch module that gives logits or probabilities, as a model that can grow."""

import copy
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch

from regrow.feedback.models.model import Arrays, Model, Pace

GRADIENTS = "recent gradients"  # In a saved state. No tensor has a space in its name.
GRADIENT_HORIZON = 200

Backward = Callable[[torch.Tensor], Any]


class TorchModel(Model):
    def __init__(self, module: torch.nn.Module, trains: bool = True) -> None:
        self.wrapped = copy.deepcopy(module).eval()  # Fixes dropout and batch statistics.
        self.parameters = [each for each in self.wrapped.parameters() if each.requires_grad]
        if trains and not self.parameters:
            raise ValueError("the model has no parameter that requires a gradient")
        first = next(self.wrapped.parameters(), torch.zeros(0))
        self.kind: Any = {"device": first.device, "dtype": first.dtype}
        self.gradients = np.zeros(2)  # Running means of their squared length, and of 1.
        self.takes_indices: bool | None = None  # The first sample shows this,
        self.gives_probabilities = False  # and this.

    def _meet(self, x: np.ndarray) -> None:
        tables = torch.nn.Embedding, torch.nn.EmbeddingBag
        self.takes_indices = False
        with torch.inference_mode(False), torch.enable_grad():
            try:
                output = self.wrapped(self._tensor(x[:1]))
            except RuntimeError:  # A model with embeddings may also convert its own inputs.
                self.takes_indices = any(isinstance(m, tables) for m in self.wrapped.modules())
                output = self.wrapped(self._tensor(x[:1]))
        if output.numel() > 1:
            self.gives_probabilities = bool(output.min() >= 0 and abs(output.sum() - 1) < 1e-5)
        else:  # One number may be either, so the graph must say.
            node = output.grad_fn
            while node and re.match("View|UnsafeView|Reshape|Squeeze|Select|Clone", node.name()):
                node = node.next_functions[0][0]
            self.gives_probabilities = bool(node) and node.name().startswith("Sigmoid")

    def _tensor(self, x: np.ndarray) -> torch.Tensor:
        if not self.takes_indices:
            return torch.as_tensor(x, **self.kind)
        if (x % 1).any():
            raise ValueError("the model looks its inputs up in an embedding: give whole numbers")
        return torch.as_tensor(x, device=self.kind["device"]).long()

    def logits(self, x: np.ndarray) -> torch.Tensor:
        if self.takes_indices is None:
            self._meet(x)
        output = self.wrapped(self._tensor(x))
        if output.numel() > len(x):
            return output.clamp(min=1e-30).log() if self.gives_probabilities else output
        second = output.reshape(-1, 1)  # One output is for the second of two classes.
        second = second.logit(1e-7) if self.gives_probabilities else second
        return torch.cat([torch.zeros_like(second), second], 1)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return _as_array(self.logits(x).softmax(1))

    def answers(self, x: np.ndarray) -> np.ndarray:
        """One at a time, since torch's rounding depends on the batch."""
        return np.concatenate([self.probabilities(sample[None]) for sample in x])

    def has_features(self, example: np.ndarray) -> bool:
        self.probabilities(example[None])
        return example.ndim > 1 or bool(self.takes_indices)

    def answers_and_features(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features are what its last dense layer or convolution takes."""
        taken: list[Any] = [None]

        def note(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
            taken[0] = inputs[0]

        kinds = torch.nn.Linear, torch.nn.modules.conv._ConvNd
        layers = [each for each in self.wrapped.modules() if isinstance(each, kinds)]
        answers, features = [], []
        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(note))
            for sample in x:
                answers.append(self.probabilities(sample[None])[0])
                features.append(sample if taken[0] is None else _as_array(taken[0]))
        return np.array(answers), np.array(features)

    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        if not (step and self.parameters):
            return self.probabilities(x)
        before, backward = self._differentiable(x)
        # The gradient of the mean cross-entropy, written out: it saves a sixth of a small step.
        errors = (before - targets) * ((1 if weights is None else weights[:, None]) / len(x))
        gradients = backward(torch.as_tensor(errors, **self.kind))
        with torch.no_grad():
            step = self._step_for(step, gradients) if isinstance(step, Pace) else step
            if step:
                torch._foreach_add_(self.parameters, gradients, alpha=-step)
        return before

    def _differentiable(self, x: np.ndarray) -> tuple[np.ndarray, Backward]:
        """The probabilities, and what takes the logits' gradient to the parameters'."""
        with torch.enable_grad():
            logits = self.logits(x)
        backward = partial(torch.autograd.grad, logits, self.parameters, materialize_grads=True)
        return _as_array(logits.softmax(1)), backward

    def _step_for(self, pace: Pace, gradients: Any) -> float:
        size, length = (
            float(torch.nn.utils.get_total_norm(each)) for each in (gradients, self.parameters)
        )
        if not 0 < size < np.inf:
            return 0
        self.gradients += ([size**2, 1] - self.gradients) / GRADIENT_HORIZON
        return float(pace * max(length, 1) / np.sqrt(self.gradients[0] / self.gradients[1]))

    def state(self) -> Arrays:
        tensors = {name: _as_array(each) for name, each in self.wrapped.state_dict().items()}
        return tensors | {GRADIENTS: self.gradients}

    def restore(self, state: Arrays) -> None:
        self.gradients = state.pop(GRADIENTS, self.gradients)
        self.wrapped.load_state_dict({name: torch.tensor(each) for name, each in state.items()})


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    is_short = tensor.dtype in (torch.bfloat16, torch.float16)
    return (tensor.float() if is_short else tensor).numpy(force=True)
