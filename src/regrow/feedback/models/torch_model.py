"""A torch module that gives logits, as a model that can grow."""

import copy

import numpy as np
import torch

from regrow.feedback.models.model import Arrays, Model


class TorchModel(Model):
    def __init__(self, module: torch.nn.Module) -> None:
        self.wrapped = copy.deepcopy(module).eval()  # Fixes dropout and batch statistics.
        self.parameters = [each for each in self.wrapped.parameters() if each.requires_grad]
        if not self.parameters:
            raise ValueError("the model has no parameter that requires a gradient")
        self.kind = {"device": self.parameters[0].device, "dtype": self.parameters[0].dtype}

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self.wrapped(torch.as_tensor(x, **self.kind)).softmax(1).cpu().numpy()

    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        if not step:
            return self.probabilities(x)
        with torch.enable_grad():
            logits = self.wrapped(torch.as_tensor(x, **self.kind))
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
