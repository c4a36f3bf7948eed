"""The built-in testers and weight rules, written as a user's would be."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from regrow.discovery.activations import clamp
from regrow.discovery.compiling import fma
from regrow.discovery.definitions import Feature, Net, Tester, Weight, WeightRule


class RGT(Tester):
    """Random generate and test: replaces the feature with the least output weight."""

    rate: float = Field(1e-4, ge=0, le=1)  # The share of features replaced each step.
    at_random: bool = False  # A number and not a method, so that PRR can share RGT's vectors.

    def count(self, net: Net) -> float:
        return np.floor(self.rate * net.features + net.draw)

    def score(self, feature: Feature, net: Net) -> float:
        return feature.draw if self.at_random else abs(feature.output_weight)


class PRR(RGT):
    """Partial random replace: any feature may go."""

    at_random: bool = True


class ReDo(Tester):
    """Sokar et al. 2023: now and then, replaces every feature that has been all but silent."""

    period: int = Field(1000, ge=1, le=10**7)
    threshold: float = Field(0.1, ge=0)
    net_traces = ("clock",)
    feature_traces = ("total_activity",)

    def trace_net(self, net: Net) -> tuple[float, ...]:
        return (net.traces.clock + 1.0 if net.traces.clock < self.period else 1.0,)

    def trace_feature(self, feature: Feature, net: Net) -> tuple[float, ...]:
        so_far = feature.traces.total_activity if net.traces.clock > 1.0 else 0.0
        return (so_far + abs(feature.activity),)

    def count(self, net: Net) -> float:
        return net.features if net.traces.clock == self.period else 0.0

    def score(self, feature: Feature, net: Net) -> float:
        return feature.traces.total_activity

    def approves(self, score: float, mean_score: float) -> bool:
        return score <= self.threshold * mean_score


class ContinualBackprop(Tester):
    """Dohare et al. 2024, Algorithm 1: replaces the mature feature that contributes least."""

    rate: float = Field(1e-4, ge=0, le=1)  # The share of mature features replaced each step.
    age: int = Field(100, ge=0, le=10**7)
    decay: float = Field(0.99, ge=0, lt=1)
    feature_traces: ClassVar[tuple[str, ...]] = ("utility",)

    def trace_feature(self, feature: Feature, net: Net) -> tuple[float, ...]:
        utility, contribution = (
            feature.traces.utility,
            abs(feature.activity * feature.output_weight),
        )
        return (fma(1.0 - self.decay, contribution - utility, utility),)

    def count(self, net: Net) -> float:
        return self.rate * net.mature

    def score(self, feature: Feature, net: Net) -> float:
        return feature.traces.utility


class AdaptableContinualBackprop(ContinualBackprop):
    """The utility in the benchmarks of that paper's public code, corrected for a feature's age."""

    feature_traces = ("utility", "activity", "warmth")  # Warmth is 1 - decay**age.

    def trace_feature(self, feature: Feature, net: Net) -> tuple[float, ...]:
        old, share = feature.traces, 1.0 - self.decay
        warmth = fma(share, 1.0 - old.warmth, old.warmth)
        activity = fma(share, feature.activity - old.activity, old.activity)
        surprise = abs(fma(feature.activity, warmth, -activity) * feature.output_weight)
        utility = surprise / (warmth * feature.mean_input_weight)
        return fma(share, utility - old.utility, old.utility), activity, warmth

    def score(self, feature: Feature, net: Net) -> float:
        return feature.traces.utility / feature.traces.warmth


class L2(WeightRule):
    """Decays every weight and bias towards 0."""

    strength: float = Field(1e-4, ge=0)

    def change(self, weight: Weight, net: Net) -> float:
        return fma(-weight.step * self.strength, weight.value, weight.descent)


class ShrinkAndPerturb(L2):
    """Ash and Adams 2020, in the per-step form of Dohare et al. 2024: L2, then noise."""

    noise: float = Field(1e-5, ge=0)

    def change(self, weight: Weight, net: Net) -> float:
        shrunk = fma(-weight.step * self.strength, weight.value, weight.descent)
        return fma(self.noise, weight.noise, shrunk)


class L2Init(L2):
    """Kumar et al. 2023: decays every weight towards its initial value."""

    def change(self, weight: Weight, net: Net) -> float:
        return fma(-weight.step * self.strength, weight.value - weight.initial, weight.descent)


class WeightClipping(WeightRule):
    """Elsayed et al. 2024: keeps every weight within `bound / sqrt(fan-in)` of 0."""

    bound: float = Field(2.0, gt=0)

    def change(self, weight: Weight, net: Net) -> float:
        limit = self.bound * (1.0 / np.sqrt(weight.fan_in))
        return clamp(weight.descent, -limit - weight.value, limit - weight.value)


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
