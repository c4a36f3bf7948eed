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
from regrow.studies.cell import Block, Cell, flatten
from regrow.studies.streams.experiment import Labels, StreamExperiment
from regrow.studies.streams.verdict import BASELINES, CONTROL
from regrow.studies.study import Study

Column = Annotated[str, Field(coerce_numbers_to_str=True)]
Strategies = Annotated[list[str | Block], BeforeValidator(as_list), Field(min_length=1)]
MODELS = "cnn", "batch_norm_cnn", "mlp"
HELD_OUT = 0.1  # Of the seeding set, for tuning streams.


class StreamStudy(Study):
    kind = "streams"

    data: Annotated[
        Literal["paper", "paper_swapped", "paper_tuning"] | Path, Field(union_mode="left_to_right")
    ]
    streams: Several[Shift] = ["clean"]
    strategies: Strategies | None = None  # If empty, all that suit the data.
    delays: Several[NonNegativeInt] = [100, 1, 1000]  # Other streams than the first get the first.
    random_delays: bool = False
    label_share: float = Field(1, gt=0, le=1)

    # The rest is for a model that the study seeds, or is given.
    model: str | None = None  # One of `MODELS`, "file.py:function" or "package.module:function".
    trained_model: Path | None = None
    repeats: int = Field(3, ge=2, le=1000)
    seeding_share: float = Field(0.5, ge=0, lt=1)
    seeding: Seeding = Seeding(epochs=20, step=0.01)
    image_size: int = Field(32, ge=8, le=512)
    label_column: Column = "label"
    time_column: Column | None = None
    delay_column: Column | None = None
    ignore_columns: list[Column] = []
    shuffle: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.data, Path) and not self.data.exists():
            raise ValueError(f"data: {self.data} does not exist")
        if self.is_table and self.streams != ["clean"]:
            raise ValueError("streams: a table has only the clean stream")
        if self.model not in (None, *MODELS) and ":" not in str(self.model):
            raise ValueError(
                f"model must be {', '.join(MODELS)}, file.py:function or package.module:function"
            )
        if self.model_name in MODELS[:2] and (self.is_table or self.image_size != 32):
            raise ValueError(f"model: {self.model_name} takes only images, of an image_size of 32")
        if self.trained_model and not self.trained_model.is_file():
            raise ValueError(f"trained_model: {self.trained_model} does not exist")
        if not (self.seeding_share or (self.trained_model and not self.is_tuned)):
            raise ValueError(
                "seeding_share may be 0 only with a trained_model, and nothing to tune"
            )
        if self.shuffle and self.time_column:
            raise ValueError("time_column orders the rows, so shuffle must be false")
        file = self.model_name.rpartition(":")[0]
        if file.endswith(".py") and not Path(file).is_file():
            raise ValueError(f"model: {file} does not exist")
        return self

    @property
    def is_table(self) -> bool:
        return isinstance(self.data, Path) and not self.data.is_dir()

    @property
    def model_name(self) -> str:
        return self.model or ("" if self.trained_model else "mlp" if self.is_table else "cnn")

    @property
    def has_own_model(self) -> bool:
        return self.data != "paper" or bool(self.model or self.trained_model)

    @property
    def is_tuned(self) -> bool:
        return any(len(values) > 1 for grid in self.grids for values in grid.values())

    @property
    def model_files(self) -> list[Path]:
        return [self.trained_model] if self.trained_model else []

    @property
    def model_code(self) -> list[str]:
        place = self.model_name.rpartition(":")[0]
        return [f"{place}:{EVERYTHING}"] if place else []

    @property
    def grids(self) -> list[Any]:
        usual = ["Committee"] + ([] if self.is_table else ["Realign", "SecondOpinion"])
        if not self.trained_model:  # Which may be a forest, to be refitted for every sample.
            usual += ["PaperRule", "PseudoLabels", "LateLabels", "Replay", "SimilarSamples"]
        given = [CONTROL, *(self.strategies or usual), *BASELINES]
        return [flatten({"strategy": each}, named=("strategy",)) for each in given]

    def experiment(
        self, seed: int, tuning: bool = False, device: Device = "cpu"
    ) -> StreamExperiment:
        own: dict[str, Any] = {"seed": seed, "device": device}
        if not self.has_own_model:  # Its models are seeded elsewhere, on other samples.
            return StreamExperiment(**own, used_share=0.2 if tuning else 1)
        own |= dict(model=self.model_name, trained_model=self.trained_model, seeding=self.seeding)
        if not isinstance(self.data, Path):
            is_held_out = tuning or self.data == "paper_tuning"
            return StreamExperiment(**own, seeding_share=(1 - HELD_OUT) * is_held_out)
        shuffle = self.shuffle or not self.is_table
        return StreamExperiment(
            **own,
            used_share=self.seeding_share if tuning else 1,  # Tuning has the seeding rows alone.
            seeding_share=0.5 if tuning else self.seeding_share,
            # Shuffled rows have no past.
            seeding_labels=None
            if shuffle
            else self._ways("clean")[0].model_copy(update={"share": 1}),
            shuffle=shuffle,
            fixed_share=self.seeding_share * (shuffle and self.is_tuned),
        )

    def cells(self, lender: Sequence[Cell] = ()) -> list[Cell]:
        experiment, cells, names = self.experiment(0), [], list[str]()
        for grid in self.grids:
            cell = Cell(study=self.name, case="", method="", label="strategies", grid=grid)
            strategy = experiment.build(experiment.checked(cell).point(0)).strategy
            changed = strategy.model_dump(exclude_defaults=True)
            changed |= {key.removeprefix("strategy."): values for key, values in cell.axes.items()}
            name = " ".join([str(changed.pop("name")), *(f"{k}={v}" for k, v in changed.items())])
            if name in names and name in (CONTROL, *BASELINES):  # Every study has these.
                continue
            names.append(name)
            file = CONTROL if name in BASELINES else re.sub(r"[^\w=.+-]+", "_", name)
            file = file if len(file) < 80 else f"{file[:60]}_{digest(name)}"
            for stream in self.streams:
                ways = self._ways(stream)[: 1 if name == "Majority" else None]
                for labels in ways if strategy.needs_labels else [None]:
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
