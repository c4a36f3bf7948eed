"""A network with one hidden layer, and how it learns."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator, model_validator

from regrow.core.settings import Settings, as_list
from regrow.discovery.definitions import Activation, Plugin, Tester, WeightRule


class Learner(Settings):
    activation: Annotated[SerializeAsAny[Activation], BeforeValidator(Activation.parse)]
    features: int = Field(ge=1, le=2000)
    feature_step: float = Field(ge=0)  # With 0, gradients leave the features alone.
    output_step: float = Field(ge=0)
    method: Annotated[SerializeAsAny[Tester] | None, BeforeValidator(Tester.parse)] = None
    rule: Annotated[SerializeAsAny[WeightRule] | None, BeforeValidator(WeightRule.parse)] = None
    hidden_bias: bool = False
    # "normal" has output weights of 0; "kaiming" is uniform in both layers.
    initialisation: Literal["normal", "kaiming"] = "normal"
    deviation: float = Field(0.1, ge=0)  # Of normal feature weights.
    similarity: float = Field(0, ge=0, le=1)  # The correlation between normal features at first.

    @field_validator("features", mode="before")
    @classmethod
    def _one_layer(cls, layers: Any) -> Any:
        if len(as_list(layers)) != 1:
            raise ValueError(f"a learner has one hidden layer, and {layers} lists {len(layers)}")
        return as_list(layers)[0]

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        for name in ("deviation", "similarity") if self.initialisation == "kaiming" else ():
            if getattr(self, name) != Learner.model_fields[name].default:
                raise ValueError(f"{name} has no effect with kaiming initialisation")
        return self

    @property
    def plugins(self) -> dict[str, Plugin | None]:
        return {"activation": self.activation, "rule": self.rule, "tester": self.method}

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
