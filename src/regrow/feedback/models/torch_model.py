"""A torch module that gives logits or probabilities, as a model that can grow."""

import copy
import re
from typing import Any

import numpy as np
import torch

from regrow.feedback.models.model import Arrays, Model


class TorchModel(Model):
    def __init__(self, module: torch.nn.Module) -> None:
        self.wrapped = copy.deepcopy(module).eval()  # Fixes dropout and batch statistics.
        self.parameters = [each for each in self.wrapped.parameters() if each.requires_grad]
        if not self.parameters:
            raise ValueError("the model has no parameter that requires a gradient")
        self.kind: Any = {"device": self.parameters[0].device, "dtype": self.parameters[0].dtype}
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

    def _logits(self, x: np.ndarray) -> torch.Tensor:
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
            return self._logits(x).softmax(1).cpu().numpy()

    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        if not step:
            return self.probabilities(x)
        with torch.enable_grad():
            logits = self._logits(x)
        before = logits.detach().softmax(1).cpu().numpy()
        # The gradient of the mean cross-entropy, written out: it saves a sixth of a small step.
        errors = (before - targets) * ((1 if weights is None else weights[:, None]) / len(x))
        gradients = torch.autograd.grad(
            logits, self.parameters, torch.as_tensor(errors, **self.kind), materialize_grads=True
        )
        with torch.no_grad():
            torch._foreach_add_(self.parameters, gradients, alpha=-step)
        return before

    def state(self) -> Arrays:
        return {name: each.numpy(force=True) for name, each in self.wrapped.state_dict().items()}

    def restore(self, state: Arrays) -> None:
        self.wrapped.load_state_dict({name: torch.tensor(each) for name, each in state.items()})
