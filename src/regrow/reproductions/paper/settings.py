"""The settings of the paper's experiments, and the arms that they give."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from regrow.core.settings import Settings, Several
from regrow.feedback.models.recipe import Seeding
from regrow.feedback.strategies.paper_rule import PaperRule

PUBLISHED = PaperRule()
QueueSize = Annotated[int, Field(ge=1, le=100_000)]


class Rule(Settings):
    """What all the arms of the paper's tables share; see `PaperRule`."""

    step: float = Field(PUBLISHED.step, ge=0)
    boost: float = Field(
        PUBLISHED.moderate_factor, gt=0
    )  # The paper's s: the step is multiplied or divided by it.
    floor: float = Field(PUBLISHED.floor, ge=0, le=1)
    ceiling: float = Field(PUBLISHED.ceiling, ge=0, le=1)
    batch: int = Field(4, ge=1, le=1024)
    high_step: float = Field(2e-4, ge=0)  # For the claim about steps above the seeding step.

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.floor > self.ceiling:
            raise ValueError(f"floor ({self.floor}) must be at most ceiling ({self.ceiling})")
        return self

    def arms(self, queue_size: int, which: Literal["basic", "main", "all"]) -> dict[str, PaperRule]:
        """An arm named "... control" has a step of 0."""
        fast, slow = self.boost, 1 / self.boost
        changes: dict[str, dict[str, object]] = {"basic": {}, "basic control": {"step": 0}}
        if which != "basic":
            changes |= {
                "colour": {"colour": True},
                "colour control": {"colour": True, "step": 0},
                "batch": {"batch": self.batch},
                "colour+batch": {"colour": True, "batch": self.batch},
                "colour+batch control": {"colour": True, "batch": self.batch, "step": 0},
            }
        if which == "all":
            changes |= {
                "random gate": {},  # Its share comes from the colour arm, once that has run.
                "thresholds on p": {"thresholds": "probability"},
                "ceiling on top p": {"thresholds": "mixed"},
                "drained": {"drain": True},
                "constant rate": {"moderate_factor": 1, "confident_factor": 1},
                "reversed rates": {"moderate_factor": slow, "confident_factor": fast},
                "high step": {"step": self.high_step},
            }
        shared = self.model_dump(include={"step", "floor", "ceiling"})
        shared |= {"queue_size": queue_size, "moderate_factor": fast, "confident_factor": slow}
        return {name: PaperRule.model_validate(shared | change) for name, change in changes.items()}


class Trees(Settings):
    depths: Several[Annotated[int, Field(ge=1, le=100)]] = list(range(3, 11))
    seeding_shares: Several[Annotated[float, Field(ge=0.05, le=0.99)]] = [
        n / 10 for n in range(1, 10)
    ]
    shuffles: int = Field(10, ge=2, le=1000)
    floor: float = Field(PUBLISHED.floor, ge=0, le=1)
    ceiling: float = Field(PUBLISHED.ceiling, ge=0, le=1)


class Paper(Settings):
    dataset: Literal["cifar10", "digits"] = "cifar10"
    networks: int = Field(8, ge=2, le=1000)
    seeding: Seeding = Seeding()
    rule: Rule = Rule()
    queue_sizes: Several[QueueSize] = [100, 200, 500, 1000, 2000]
    readings_at: list[QueueSize] = [200, 2000]  # The queue sizes at which every other arm runs too.
    swapped_queue_size: QueueSize = 5000
    trees: Trees = Trees()
