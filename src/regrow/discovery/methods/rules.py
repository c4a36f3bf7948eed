"""The built-in weight rules, written as a user's would be."""

import numpy as np
from pydantic import Field

from regrow.discovery.definitions import Net, Weight, WeightRule
from regrow.discovery.tracing import fma


class L2(WeightRule):
    """Decays every weight and bias towards 0."""

    strength: float = Field(1e-4, ge=0)

    def change(self, weight: Weight, net: Net) -> float:
        return fma(-weight.step * self.strength, weight.value, weight.descent)


class ShrinkAndPerturb(L2):
    """Ash and Adams 2020, in the per-step form of Dohare et al. 2024: L2, then noise."""

    noise: float = Field(1e-5, ge=0)

    def change(self, weight: Weight, net: Net) -> float:
        return fma(self.noise, weight.noise, super().change(weight, net))


class L2Init(L2):
    """Kumar et al. 2023: decays every weight towards its initial value."""

    def change(self, weight: Weight, net: Net) -> float:
        return fma(-weight.step * self.strength, weight.value - weight.initial, weight.descent)


class WeightClipping(WeightRule):
    """Elsayed et al. 2024: keeps every weight within `bound / sqrt(fan-in)` of 0."""

    bound: float = Field(2.0, gt=0)

    def change(self, weight: Weight, net: Net) -> float:
        limit = self.bound * (1.0 / np.sqrt(weight.fan_in))
        return min(max(weight.descent, -limit - weight.value), limit - weight.value)


class Regrowth(WeightRule):
    """Ours. Surprise tests the whole network, and failing it regrows every feature in part.

    While the error of the last few samples is far above its usual level, all weights slide towards
    a widened copy of their initial values, and grow young again by as much. Young weights take
    whole steps, and older ones smaller steps. Unlike a steady decay, this costs no accuracy once a
    target is learned.
    """

    strength: float = Field(0.01, ge=0, le=1)  # The most of the way that one step can slide.
    spread: float = Field(4.0, ge=0)  # Multiplies the initial weights.
    patience: float = Field(3000, gt=0)  # The age at which steps are halved.
    ratio: float = Field(2.0, gt=0)  # Of recent to usual error, above which it is surprised.
    margin: float = Field(0.01, gt=0)  # Added to the usual error, so that noise near 0 is no news.
    recent_rate: float = Field(0.05, gt=0, le=1)
    usual_rate: float = Field(0.001, gt=0, le=1)
    net_traces = ("recent", "usual", "pull", "age")

    def trace_net(self, net: Net) -> tuple[float, ...]:
        old, squared = net.traces, net.error * net.error
        recent = fma(self.recent_rate, squared - old.recent, old.recent)
        usual = fma(self.usual_rate, squared - old.usual, old.usual)
        bar = self.ratio * (usual + self.margin)
        pull = self.strength * (1.0 - bar / recent) if recent > bar else 0.0
        return recent, usual, pull, (old.age + 1.0) * (1.0 - pull)

    def change(self, weight: Weight, net: Net) -> float:
        descent = weight.descent * (self.patience / (self.patience + net.traces.age))
        return fma(net.traces.pull, fma(self.spread, weight.initial, -weight.value), descent)
