"""The kinds of plug-in: activations, optimisers, weight rules, testers and generators.

Each is a small settings class. Its hooks are arithmetic on its settings and on the fields of the
named tuples below. They are read once (see `programs`), and every engine evaluates that reading.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from regrow.core.named import Named


class Net(NamedTuple):
    """A learner, just after it has seen a sample."""

    error: float  # Target minus prediction, before the update; for a class, 1 - its probability.
    features: float  # For a tester, those of the layer that it tests; otherwise, all.
    mature: float  # How many features are past the tester's age. Only `count` can read it.
    draw: float  # Uniform in [0, 1), fresh each step.
    traces: Any  # The plug-in's `net_traces`.


class Feature(NamedTuple):
    """One feature, after the gradient step."""

    activity: float  # Its output on the sample. Only `trace_feature` can read it.
    slope: float  # The activation's derivative there; likewise.
    output_weight: float  # If it has several, their mean magnitude.
    mean_input_weight: float  # The mean magnitude of its incoming weights.
    age: float  # Samples seen since it was made.
    draw: float  # Uniform in [0, 1), fresh for each feature and step.
    traces: Any  # The tester's `feature_traces`.


class Weight(NamedTuple):
    """One weight or bias, before the gradient step."""

    value: float
    descent: float  # What the optimiser would add: by default, -step * gradient.
    step: float  # Its layer's step size.
    initial: float  # Its value at the start, or when its feature was last replaced.
    fan_in: float  # The number of its layer's inputs.
    noise: float  # Standard normal, fresh for each weight and step.
    gradient: float  # Of the loss.
    age: float  # Steps, with this one, since a feature at either of its ends was replaced.
    fresh: float  # A new draw from the distribution that it started from.
    traces: Any  # The plug-in's `weight_traces`.
    layer: float  # 1 for the layer that reads the inputs, 2 for the next, and so on.


class NewWeight(NamedTuple):
    """An incoming weight, or the bias, of a feature that is being made."""

    input: float  # What it would have multiplied, on the sample that has just been seen.
    parent: float  # The same weight of the surviving feature with the most merit.
    fresh: float  # What it would be with no generator: a draw as at first, or for the bias 0.
    noise: float  # Standard normal.
    scale: float  # The deviation of fresh weights.
    fan_in: float  # The number of its layer's inputs.
    is_bias: float  # 1 or 0.


class Plugin(Named):
    hooks: ClassVar[tuple[str, ...]]
    # Numbers to remember between samples. They start at 0, as a feature's do when it is replaced.
    net_traces: ClassVar[tuple[str, ...]] = ()
    feature_traces: ClassVar[tuple[str, ...]] = ()
    weight_traces: ClassVar[tuple[str, ...]] = ()

    def trace_net(self, net: Net) -> tuple[float, ...]:
        """For rules and testers: the new values of `net_traces`, before this sample's update."""
        return ()


class Activation(Plugin):
    """What a feature makes of its weighted inputs.

    >>> from regrow.discovery import Activation
    >>> class Square(Activation):
    ...     def respond(self, z):
    ...         return z * z, 2 * z
    >>> Square().respond(3.0)
    (9.0, 6.0)
    """

    known = {}
    hooks = ("respond",)
    gain: ClassVar[float] = 1.0  # Scales Kaiming initialisation.

    @abstractmethod
    def respond(self, z: float) -> tuple[float, float]:
        """The output and its derivative."""


class WeightPlugin(Plugin):
    def trace_weight(self, weight: Weight, net: Net) -> tuple[float, ...]:
        """The new values of `weight_traces`, which `change` then sees."""
        return ()

    @abstractmethod
    def change(self, weight: Weight, net: Net) -> float:
        """What to add to a weight, in place of `weight.descent`."""


class Optimiser(WeightPlugin):
    """Its change is the `weight.descent` that a rule sees."""

    known = {}
    hooks = ("trace_weight", "change")


class WeightRule(WeightPlugin):
    """Has the last word on how each weight and bias changes in a step.

    >>> from regrow.discovery import GCFD, Learner, WeightRule, simulate
    >>> class KeepTheFeatures(WeightRule):
    ...     def change(self, weight, net):
    ...         return weight.descent if weight.layer > 1 else 0.0
    >>> net = Learner(activation="tanh", features=5, step=0.01, rule=KeepTheFeatures())
    >>> data = simulate(GCFD(subtasks=1), {"mine": net}, weights=True)
    >>> bool(abs(data.final_feature_weights - data.initial_feature_weights).max() < 1e-4)
    True
    """

    known = {}
    hooks = ("trace_net", "trace_weight", "change")


class Tester(Plugin):
    """Decides when features are replaced, and which. Replacement follows the gradient step.

    >>> from regrow.discovery import GCFD, Learner, Tester, simulate
    >>> class OldestNowAndThen(Tester):
    ...     def count(self, net):
    ...         return 1 / 1024
    ...
    ...     def score(self, feature, net):
    ...         return -feature.age
    >>> net = Learner(activation="tanh", features=5, step=0.01, method=OldestNowAndThen())
    >>> simulate(GCFD(subtasks=1, length=5120), {"mine": net}).replacements.item()
    5
    """

    known = {}
    hooks = ("trace_net", "trace_feature", "count", "score", "approves")

    age: int = Field(0, ge=0, le=10**7)  # A feature is safe until it is older than this.

    def trace_feature(self, feature: Feature, net: Net) -> tuple[float, ...]:
        """The new values of `feature_traces`."""
        return ()

    @abstractmethod
    def count(self, net: Net) -> float:
        """How many features to replace now. Fractions add up over steps."""

    @abstractmethod
    def score(self, feature: Feature, net: Net) -> float:
        """The feature with the least score goes first."""

    def approves(self, score: float, mean_score: float) -> bool:
        """Whether the feature next in line really goes."""
        return True


class Generator(Plugin):
    """Makes the features that a tester asks for. Their outgoing weights are always 0."""

    known = {}
    hooks = ("merit", "incoming")

    def merit(self, score: float, feature: Feature, net: Net) -> float:
        """The surviving feature with the most is the parent. `score` is the tester's."""
        return score

    @abstractmethod
    def incoming(self, new: NewWeight, net: Net) -> float:
        """The weight's first value."""
