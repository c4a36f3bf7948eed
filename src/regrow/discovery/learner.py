"""A network, and how it learns."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator, model_validator

from regrow.core.settings import Settings, as_list, later_field
from regrow.discovery.definitions import (
    Activation,
    Generator,
    Optimiser,
    Plugin,
    Tester,
    WeightRule,
)
from regrow.discovery.methods import SGD
from regrow.discovery.tasks.task import Task

MAX_LAYERS, MAX_WIDTH, MAX_WEIGHTS = 20, 10_000, 20_000_000

Layers = list[tuple[np.ndarray, np.ndarray]]  # Each one's weights (feature, input) and biases.
AnyTester = Annotated[SerializeAsAny[Tester] | None, BeforeValidator(Tester.parse)]
AnyGenerator = Annotated[SerializeAsAny[Generator] | None, BeforeValidator(Generator.parse)]
AnyRule = Annotated[SerializeAsAny[WeightRule] | None, BeforeValidator(WeightRule.parse)]
AnyOptimiser = Annotated[SerializeAsAny[Optimiser] | None, BeforeValidator(Optimiser.parse)]


class Learner(Settings):
    """A network, and how it learns. A plug-in may be given by its name.

    >>> from regrow.discovery import Learner
    >>> net = Learner(activation="relu", features=[20, 10], step=0.01, rule="L2Init")
    >>> net.layers, net.feature_step, net.rule.strength
    ((20, 10), 0.01, 0.0001)
    """

    activation: Annotated[SerializeAsAny[Activation], BeforeValidator(Activation.parse)]
    features: int | tuple[int, ...]  # The size of each hidden layer.
    feature_step: float = Field(ge=0)  # With 0, gradients leave the features alone.
    output_step: float = Field(ge=0)  # `step` gives both.
    method: AnyTester = None
    rule: AnyRule = None
    optimiser: AnyOptimiser = later_field(None)
    generator: AnyGenerator = later_field(None)
    hidden_bias: bool = False
    # "normal" has output weights of 0. The others are uniform, and "torch" draws biases too.
    initialisation: Literal["normal", "kaiming", "torch"] = "normal"
    deviation: float = Field(0.1, ge=0)  # Of normal feature weights.
    similarity: float = Field(0, ge=0, le=1)  # The correlation between normal features at first.
    standardise: bool = later_field(False)  # Each input, by its running mean and deviation.
    standardise_rate: float = later_field(0.01, ge=0, le=0.5)  # Those move so far each step.
    standardise_floor: float = later_field(1e-8, ge=1e-12)  # Added to each input's variance.

    @model_validator(mode="before")
    @classmethod
    def _spread_step(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "step" not in given:
            return given
        others = {name: value for name, value in given.items() if name != "step"}
        return dict.fromkeys(["feature_step", "output_step"], given["step"]) | others

    @field_validator("features")
    @classmethod
    def _check_layers(cls, features: Any) -> Any:
        layers = as_list(features)
        if not 1 <= len(layers) <= MAX_LAYERS or not all(1 <= n <= MAX_WIDTH for n in layers):
            limits = f"1 to {MAX_LAYERS} hidden layers, of 1 to {MAX_WIDTH:,} features each"
            raise ValueError(f"a learner has {limits}, not {features}")
        return features if len(layers) > 1 else layers[0]

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        of_standardising = [] if self.standardise else ["standardise_rate", "standardise_floor"]
        idle = dict.fromkeys(of_standardising, "without standardise")
        idle |= {} if self.method else {"generator": "without a method, to ask for features"}
        if self.initialisation != "normal":
            why = f"with {self.initialisation} initialisation"
            idle |= dict.fromkeys(["deviation", "similarity"], why)
        for name, why in idle.items():
            if getattr(self, name) != Learner.model_fields[name].default:
                raise ValueError(f"{name} has no effect {why}")
        return self

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(as_list(self.features))

    @property
    def plugins(self) -> dict[str, Plugin | None]:
        optimiser = None if self.optimiser == SGD() else self.optimiser
        return dict(
            activation=self.activation,
            rule=self.rule,
            tester=self.method,
            optimiser=optimiser,
            generator=self.generator,
        )

    def sizes(self, task: Task) -> tuple[int, ...]:
        """Of the inputs, each hidden layer and the outputs."""
        sizes = task.inputs, *self.layers, task.classes or 1
        if (count := sum(map(math.prod, pairwise(sizes)))) > MAX_WEIGHTS:
            name = "-".join(map(str, sizes))
            raise ValueError(f"a {name} net has {count:,} weights; the limit is {MAX_WEIGHTS:,}")
        return sizes

    def scales(self, sizes: Sequence[int]) -> list[tuple[float, float]]:
        """Of each layer's first weights and biases: a deviation, or the bound of uniform draws."""
        *hidden, last = sizes[:-1]
        if self.initialisation == "normal":
            return [(self.deviation, 0.0)] * len(hidden) + [(0.0, 0.0)]
        if self.initialisation == "kaiming":
            bounds = [self.activation.gain * math.sqrt(3 / fan_in) for fan_in in hidden]
            return [(bound, 0.0) for bound in [*bounds, math.sqrt(3 / last)]]
        return [(n**-0.5, n**-0.5 * self.hidden_bias) for n in hidden] + [(last**-0.5,) * 2]

    def initial_weights(self, sizes: Sequence[int], random: np.random.Generator) -> Layers:
        layers = []
        for (inputs, width), (scale, bias) in zip(pairwise(sizes), self.scales(sizes), strict=True):
            if self.initialisation != "normal":
                drawn = random.uniform(-1, 1, (width, inputs))
            else:
                shared, own = random.normal(size=inputs), random.normal(size=(width, inputs))
                drawn = math.sqrt(self.similarity) * shared + math.sqrt(1 - self.similarity) * own
            biases = bias * random.uniform(-1, 1, width) if bias else np.zeros(width)
            layers.append((scale * drawn if scale else np.zeros_like(drawn), biases))
        return layers
