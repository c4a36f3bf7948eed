"""The field's label-free baselines, for a torch module with batch norm.

Their sources answer a whole batch at once. Here a sample is answered on arrival, so it is
normalised by the statistics of the samples before it.
"""

from typing import Any

import numpy as np
from pydantic import Field

from regrow.feedback.state import Grower
from regrow.feedback.strategies.realign import oldest_first
from regrow.feedback.strategy import Strategy


class AdaptiveBatchNorm(Strategy):
    """Batch norm's statistics follow the stream's, a queue at a time.

    After *Improving Robustness against Common Corruptions by Covariate Shift Adaptation*.
    """

    trains_model = False

    queue_size: int = Field(64, ge=2, le=4096)
    momentum: float = Field(0.3, gt=0, le=1)  # At 1, only the latest batch counts.

    def start(self, grower: Grower) -> None:
        if not _norms(grower):
            raise ValueError(f"{type(self).__name__} needs a torch module with batch norm")

    def on_sample(self, grower: Grower, slot: int) -> None:
        if grower.queue.size < self.queue_size:
            return
        slots, norms = oldest_first(grower), _norms(grower)
        for norm in norms:
            norm.train().momentum = self.momentum
        try:
            answers = self.adapt(grower, grower.queue.samples[slots], norms)
        finally:
            for norm in norms:
                norm.eval()
        grower.release(slots.tolist(), "learned", answers)

    def adapt(self, grower: Grower, x: np.ndarray, norms: list[Any]) -> np.ndarray:
        return grower.model.probabilities(x)


class Tent(AdaptiveBatchNorm):
    """Also trains batch norm's scales and shifts to make answers surer, by SGD with momentum.

    After *Tent: Fully Test-Time Adaptation by Entropy Minimization*.
    """

    step: float = Field(1e-3, ge=0)
    inertia: float = Field(0.9, ge=0, lt=1)

    def adapt(self, grower: Any, x: np.ndarray, norms: list[Any]) -> np.ndarray:
        import torch

        parameters = [each.requires_grad_() for norm in norms for each in norm.parameters()]
        with torch.enable_grad():
            logs = grower.model.logits(x).log_softmax(1)
            entropy = -(logs.exp() * logs).sum(1).mean()
            gradients = torch.autograd.grad(entropy, parameters, materialize_grads=True)
        for number, (parameter, gradient) in enumerate(zip(parameters, gradients, strict=True)):
            name = f"velocity.{number}"
            velocity = self.inertia * grower.notes.get(name, 0) + gradient.numpy(force=True)
            grower.notes[name] = velocity
            parameter.data -= self.step * parameter.new_tensor(velocity)
        return logs.exp().numpy(force=True)


def _norms(grower: Grower) -> list[Any]:
    layers: Any = getattr(grower.model.wrapped, "modules", list)()
    return [each for each in layers if getattr(each, "running_mean", None) is not None]
