"""A study of strategies on streams, as a config describes it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from regrow.core.code import EVERYTHING
from regrow.core.digests import digest
from regrow.core.settings import Several, as_list, distinct
from regrow.data.shifts import Shift
from regrow.feedback.models.recipe import Device, Seeding
from regrow.feedback.strategies.late_labels import SEEDED_AT, LateLabels, Replay, SimilarSamples
from regrow.studies.cell import Block, Cell, flatten
from regrow.studies.streams.experiment import Labels, StreamExperiment
from regrow.studies.study import Study

Column = Annotated[str, Field(coerce_numbers_to_str=True)]
Strategies = Annotated[list[str | Block], BeforeValidator(as_list), Field(min_length=1)]


class StreamStudy(Study):
    kind = "streams"

    data: Annotated[Literal["paper"] | Path, Field(union_mode="left_to_right")]
    streams: Several[Shift] = ["clean"]
    strategies: Strategies | None = None  # If empty, all that suit the data.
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
        file = self.model_name.rpartition(":")[0]
        if file.endswith(".py") and not Path(file).is_file():
            raise ValueError(f"model: {file} does not exist")
        return self

    @property
    def is_table(self) -> bool:
        return isinstance(self.data, Path) and not self.data.is_dir()

    @property
    def model_name(self) -> str:
        return self.model or ("mlp" if self.is_table else "cnn")

    @property
    def model_code(self) -> list[str]:
        place = self.model_name.rpartition(":")[0]
        return [f"{place}:{EVERYTHING}"] if place else []

    @property
    def grids(self) -> list[Any]:
        """If no strategy is named, those with labels get steps in proportion to seeding's."""
        scale = self.seeding.step / SEEDED_AT if isinstance(self.data, Path) else 1
        usual: list[Any] = ["PaperRule", "PseudoLabels"]
        usual += [] if self.is_table else ["Realign", "SecondOpinion"]
        for kind in (LateLabels, Replay, SimilarSamples):
            usual.append({"name": kind.__name__, "step": float(f"{kind().step * scale:g}")})
        given = ["Frozen", *(self.strategies or usual)]
        return [flatten({"strategy": each}, named=("strategy",)) for each in given]

    def experiment(
        self, seed: int, tuning: bool = False, device: Device = "cpu"
    ) -> StreamExperiment:
        if not isinstance(self.data, Path):  # Its models are seeded elsewhere, on other samples.
            return StreamExperiment(seed=seed, device=device, used_share=0.2 if tuning else 1)
        shuffle = self.shuffle or not self.is_table
        is_tuned = any(len(values) > 1 for grid in self.grids for values in grid.values())
        return StreamExperiment(
            seed=seed,
            device=device,
            model=self.model_name,
            seeding=self.seeding,
            used_share=self.seeding_share if tuning else 1,  # Tuning has the seeding rows alone.
            seeding_share=0.5 if tuning else self.seeding_share,
            shuffle=shuffle,
            fixed_share=self.seeding_share * (shuffle and is_tuned),
        )

    def cells(self, lender: Sequence[Cell] = ()) -> list[Cell]:
        experiment, cells, names = self.experiment(0), [], list[str]()
        for grid in self.grids:
            cell = Cell(study=self.name, case="", method="", label="strategies", grid=grid)
            strategy = experiment.build(experiment.checked(cell).point(0)).strategy
            changed = strategy.model_dump(exclude_defaults=True)
            changed |= {key.removeprefix("strategy."): values for key, values in cell.axes.items()}
            name = " ".join([str(changed.pop("name")), *(f"{k}={v}" for k, v in changed.items())])
            if names and name == "Frozen":  # The control is there already.
                continue
            names.append(name)
            file = re.sub(r"[^\w=.+-]+", "_", name)
            file = file if len(file) < 80 else f"{file[:60]}_{digest(name)}"
            for stream in self.streams:
                for labels in self._ways(stream) if strategy.needs_labels else [None]:
                    own = {"name": [name], "stream": [stream], "labels": [labels and dict(labels)]}
                    label = f"{name} | {labels.describe() if labels else 'none'}"
                    place = {"case": stream, "method": file, "label": label, "grid": grid | own}
                    cells.append(experiment.checked(cell.model_copy(update=place), False))
        distinct(names)
        return cells

    def _ways(self, stream: Shift) -> list[Labels]:
        delays: list[int | None] = [None] * bool(self.delay_column)
        delays += self.delays if stream == self.streams[0] else self.delays[:1]
        return [Labels(delay=n, random=self.random_delays, share=self.label_share) for n in delays]
