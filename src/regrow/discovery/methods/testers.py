"""The built-in testers, written as a user's would be."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from regrow.discovery.definitions import Feature, Net, Tester
from regrow.discovery.tracing import fma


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

    period: int = Field(1000, ge=1, le=10**7)  # Steps between tests.
    threshold: float = Field(0.1, ge=0)  # A share of the layer's mean activity.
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
    decay: float = Field(0.99, ge=0, lt=1)  # Of the utility.
    feature_traces: ClassVar[tuple[str, ...]] = ("utility",)

    def trace_feature(self, feature: Feature, net: Net) -> tuple[float, ...]:
        utility = feature.traces.utility
        contribution = abs(feature.activity * feature.output_weight)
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
