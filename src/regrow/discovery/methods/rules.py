"""The built-in weight rules, written as a user's would be."""

import numpy as np
from pydantic import Field

from regrow.core.settings import later_field
from regrow.discovery.definitions import Net, Weight, WeightRule
from regrow.discovery.methods.activations import tanh
from regrow.discovery.methods.optimisers import warmth
from regrow.discovery.tracing import fma, of_layer, of_net


class L2(WeightRule):
    """Decays every weight and bias towards 0."""

    strength: float = Field(1e-4, ge=0)  # The decay in a step is this times the step size.

    def change(self, weight: Weight, net: Net) -> float:
        return fma(-weight.step * self.strength, weight.value, weight.descent)


class ShrinkAndPerturb(L2):
    """Ash and Adams 2020, in the per-step form of Dohare et al. 2024: L2, then noise."""

    noise: float = Field(1e-5, ge=0)  # The deviation of what is added each step.

    def change(self, weight: Weight, net: Net) -> float:
        return fma(self.noise, weight.noise, super().change(weight, net))


class L2Init(L2):
    """Kumar et al. 2023: decays every weight towards its initial value."""

    # The source has neither of these. They let a comparison give it the freedoms of `Regrowth`.
    reach: float | None = later_field(None, ge=0)  # Multiplies the strength after the first layer.
    spread: float | None = later_field(None, ge=0)  # Multiplies the first layer's initial weights.

    def change(self, weight: Weight, net: Net) -> float:
        strength, goal = self.strength, weight.initial
        if self.reach is not None and weight.layer > 1.0:
            strength = self.reach * strength
        if self.spread is not None and weight.layer == 1.0:
            goal = self.spread * goal
        return fma(-weight.step * strength, weight.value - goal, weight.descent)


class WeightClipping(WeightRule):
    """Elsayed et al. 2024: keeps every weight within `bound / sqrt(fan-in)` of 0."""

    bound: float = Field(2.0, gt=0)

    def change(self, weight: Weight, net: Net) -> float:
        limit = self.bound * (1.0 / np.sqrt(weight.fan_in))
        return min(max(weight.descent, -limit - weight.value), limit - weight.value)


class UPGD(WeightRule):
    """Elsayed and Mahmood 2024: useful weights are shielded from the gradient, and from noise."""

    decay: float = Field(0.9999, ge=0, lt=1)  # Of the utility.
    noise: float = Field(0.1, ge=0)  # The deviation of what is added to the gradient.
    strength: float = Field(0.01, ge=0)  # Of the weight decay.
    weight_traces = ("utility",)

    def trace_weight(self, weight: Weight, net: Net) -> tuple[float, ...]:
        old = weight.traces.utility
        return (fma(1.0 - self.decay, -weight.gradient * weight.value - old, old),)

    def change(self, weight: Weight, net: Net) -> float:
        utility = weight.traces.utility
        greatest = max(of_net(utility).max, 1e-20)  # At first, all may be 0.
        scaled = utility * ((1.0 / warmth(self.decay, weight.age)) * (0.5 / greatest))
        perturbed = fma(-weight.step * self.noise, weight.noise, weight.descent)
        exposure = fma(-0.5, tanh(scaled), 0.5)  # 1 - sigmoid(2 * scaled)
        return fma(-weight.step * self.strength, weight.value, perturbed * exposure)


class SelectiveReinitialisation(WeightRule):
    """Hernandez-Garcia et al. 2025: now and then, redraws each weight that hardly matters."""

    period: int = Field(2048, ge=1, le=10**7)  # Steps between tests.
    threshold: float = Field(1e-5, ge=0)  # A share of the layer's mean utility.
    net_traces = ("clock",)

    def trace_net(self, net: Net) -> tuple[float, ...]:
        return (net.traces.clock + 1.0 if net.traces.clock < self.period else 1.0,)

    def change(self, weight: Weight, net: Net) -> float:
        utility = abs(weight.gradient * weight.value)
        if net.traces.clock == self.period and utility <= self.threshold * of_layer(utility).mean:
            return weight.fresh - weight.value
        return weight.descent
