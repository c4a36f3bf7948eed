"""A study of strategies on streams, as a config describes it."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, SerializeAsAny, model_validator

from regrow.feedback.late_labels import SEEDED_AT, LateLabels, Replay, SimilarSamples
from regrow.feedback.paper_rule import PaperRule
from regrow.feedback.pseudo_labels import PseudoLabels
from regrow.feedback.realign import Realign
from regrow.feedback.recipe import Seeding
from regrow.feedback.second_opinion import SecondOpinion
from regrow.feedback.shifts import Shift
from regrow.feedback.strategy import Frozen, Strategy
from regrow.fields import Name, Several
from regrow.settings import Settings

AnyStrategy = Annotated[SerializeAsAny[Strategy], BeforeValidator(Strategy.parse)]
Column = Annotated[str, Field(coerce_numbers_to_str=True)]


class Labels(Settings):
    """How labels come."""

    delay: int | None  # If empty, the table's own column says.
    random: bool  # Delays are then geometric, with that mean.
    share: float

    def describe(self) -> str:
        when = (
            "as in the table"
            if self.delay is None
            else f"{'mean ' * self.random}delay {self.delay}"
        )
        return when if self.share == 1 else f"{when}, share {self.share:g}"


class Arm(Settings):
    name: str
    strategy: AnyStrategy
    labels: Labels | None = None


class StreamStudy(Settings):
    kind: ClassVar[Literal["streams"]] = "streams"

    name: Name
    data: Annotated[Literal["paper"] | Path, Field(union_mode="left_to_right")]
    streams: Several[Shift] = ["clean"]
    strategies: Several[AnyStrategy] | None = None  # If empty, all that suit the data.
    delays: Several[NonNegativeInt] = [100, 1, 1000]  # Other streams than the first get the first.
    random_delays: bool = False
    label_share: float = Field(1, gt=0, le=1)

    # The rest is for a user's own data.
    model: str | None = None  # "cnn", "mlp", "file.py:function" or "package.module:function".
    repeats: int = Field(3, ge=2, le=1000)
    seeding_share: float = Field(0.5, gt=0, lt=1)
    seeding: Seeding = Seeding(epochs=20, step=0.01)
    image_size: int = Field(32, ge=8, le=512)
    label_column: Column = "label"
    delay_column: Column | None = None
    ignore_columns: list[Column] = []
    shuffle: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.data, Path) and not self.data.exists():
            raise ValueError(f"data: {self.data} does not exist")
        if self.is_table and self.streams != ["clean"]:
            raise ValueError("streams: a table has only the clean stream")
        if self.model not in (None, "cnn", "mlp") and ":" not in str(self.model):
            raise ValueError("model must be cnn, mlp, file.py:function or package.module:function")
        if self.model_name == "cnn" and (self.is_table or self.image_size != 32):
            raise ValueError("model: cnn takes only images, with an image_size of 32")
        if self.model_file and not self.model_file.is_file():
            raise ValueError(f"model: {self.model_file} does not exist")
        return self

    @property
    def is_table(self) -> bool:
        return isinstance(self.data, Path) and not self.data.is_dir()

    @property
    def model_name(self) -> str:
        return self.model or ("mlp" if self.is_table else "cnn")

    @property
    def model_file(self) -> Path | None:
        place = self.model_name.rpartition(":")[0]
        return Path(place) if place.endswith(".py") else None

    def _usual_strategies(self) -> list[Strategy]:
        """Those with labels get steps in proportion to the step that seeded the model."""
        scale = 1 if self.data == "paper" else self.seeding.step / SEEDED_AT
        late = [
            kind(step=float(f"{kind().step * scale:g}"))
            for kind in (LateLabels, Replay, SimilarSamples)
        ]
        for_images = [] if self.is_table else [Realign(), SecondOpinion()]
        return [PaperRule(), PseudoLabels(), *for_images, *late]

    def arms(self, stream: Shift) -> list[Arm]:
        delays: list[int | None] = [None] * bool(self.delay_column)
        delays += self.delays if stream == self.streams[0] else self.delays[:1]
        arms = []
        for strategy in dict.fromkeys([Frozen(), *(self.strategies or self._usual_strategies())]):
            changed = strategy.model_dump(exclude_defaults=True)
            name = " ".join(
                [changed.pop("name"), *(f"{key}={value}" for key, value in changed.items())]
            )
            if strategy.needs_labels:
                ways = [
                    Labels(delay=each, random=self.random_delays, share=self.label_share)
                    for each in delays
                ]
                arms += [Arm(name=name, strategy=strategy, labels=way) for way in ways]
            else:
                arms.append(Arm(name=name, strategy=strategy))
        return arms
