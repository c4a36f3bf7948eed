"""A two-layer network and how it learns."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny

from regrow.discovery import activations, methods  # noqa: F401  (so that their names are known)
from regrow.discovery.definitions import Activation, Tester, WeightRule
from regrow.discovery.layout import Layout
from regrow.settings import Settings


class Learner(Settings):
    activation: Annotated[SerializeAsAny[Activation], BeforeValidator(Activation.parse)]
    features: int = Field(ge=1, le=2000)
    feature_step: float = Field(ge=0)  # With 0, gradients leave the features alone.
    output_step: float = Field(ge=0)
    method: Annotated[SerializeAsAny[Tester] | None, BeforeValidator(Tester.parse)] = None
    rule: Annotated[SerializeAsAny[WeightRule] | None, BeforeValidator(WeightRule.parse)] = None
    hidden_bias: bool = False
    # "normal" is the thesis's, with output weights of 0; "kaiming" is uniform in both layers.
    initialisation: Literal["normal", "kaiming"] = "normal"
    deviation: float = Field(0.1, ge=0)  # Of normal feature weights.
    similarity: float = Field(0, ge=0, le=1)  # The correlation between normal features at first.

    def layout(self, inputs: int) -> Layout:
        return Layout(
            inputs=inputs,
            hidden_bias=self.hidden_bias,
            learns_features=self.feature_step > 0,
            activation=self.activation.definition(),
            rule=(self.rule or WeightRule).definition(),
            tester=(self.method or Tester).definition(),
        )

    def weight_scale(self, inputs: int) -> float:
        if self.initialisation == "normal":
            return self.deviation
        return self.activation.gain * math.sqrt(3 / inputs)

    def initial_weights(
        self, inputs: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Feature weights and output weights. Biases start at 0."""
        scale = self.weight_scale(inputs)
        if self.initialisation == "kaiming":
            incoming = scale * random.uniform(-1, 1, (self.features, inputs))
            return incoming, math.sqrt(3 / self.features) * random.uniform(-1, 1, self.features)
        shared, own = random.normal(size=inputs), random.normal(size=(self.features, inputs))
        mixed = math.sqrt(self.similarity) * shared + math.sqrt(1 - self.similarity) * own
        return scale * mixed, np.zeros(self.features)
