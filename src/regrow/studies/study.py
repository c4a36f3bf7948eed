"""What the pipeline asks of a study and of its experiments. It knows no engine."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
import xarray as xr
from pydantic import BeforeValidator, Field, PositiveInt, SerializeAsAny, field_validator

from regrow.core.digests import digest
from regrow.core.named import Named
from regrow.core.settings import Name, Settings
from regrow.core.user_code import load_file
from regrow.studies.cell import Cell, Point

MAX_GRID = 10**7


class Experiment(Named):
    """Runs candidates, such as learners. All candidates of one run see the same samples."""

    known = {}
    dims: ClassVar[tuple[str, str, str]]  # What it calls a candidate, a case and a run.

    seed: int

    @abstractmethod
    def build(self, point: Point) -> Any:
        """The candidate with these settings. Raises ValueError if there is none."""

    @abstractmethod
    def code_of(self, candidate: Any) -> Any:
        """What stands for the code that the candidate's settings name."""

    @abstractmethod
    def work(self, cell: Cell) -> float:
        """Of one run at one setting, as a share of what is worth a job's start-up."""

    @abstractmethod
    def run(self, inputs: Sequence[xr.Dataset], named: dict[str, Any], runs: range) -> xr.Dataset:
        """All that is measured, by candidate and run."""

    @abstractmethod
    def score(self, data: xr.Dataset, measure: str) -> np.ndarray:
        """(candidate, run) from what `run` gave. Less is better, and divergence is infinity."""

    def runs_at_once(self, cell: Cell) -> int:
        """So many cost as much as one."""
        return 1

    def digest(self, cell: Cell) -> str:
        built = map(self.build, cell.variations(numbers=False))
        return digest(cell.axes, [(each.model_dump_json(), self.code_of(each)) for each in built])

    def checked(self, cell: Cell, every_value: bool = True) -> Cell:
        """With its digest. Raises ValueError unless its settings make valid candidates."""
        if not 1 <= cell.size <= MAX_GRID:
            raise ValueError(f"{cell.label} has {cell.size:,} settings, not 1 to {MAX_GRID:,}")
        for point in cell.variations(numbers=True) if every_value else ():
            self.code_of(self.build(point))
        return cell.model_copy(update={"code": self.digest(cell)})

    def check_unchanged(self, cells: list[Cell]) -> None:
        if changed := [cell.label for cell in cells if self.digest(cell) != cell.code]:
            raise ValueError(f"the code of {changed[0]} has changed since the run began: run again")


AnyExperiment = Annotated[SerializeAsAny[Experiment], BeforeValidator(Experiment.parse)]


class Tuning(Settings):
    runs: int = Field(2, ge=1, le=1000)
    budget: int | None = Field(None, ge=2)  # Settings tried for each cell; if empty, all.


class Study(Settings):
    kind: ClassVar[str]

    name: Name
    definitions: Path | None = None  # A Python file of the user's own classes.
    tuning: Tuning = Tuning()
    rank: PositiveInt = 1  # 2 evaluates the runner-up of each sweep.

    @field_validator("definitions")
    @classmethod
    def _load(cls, path: Path | None) -> Path | None:
        if path:
            load_file(path)
        return path

    @property
    def model_code(self) -> list[str]:
        """References to a user's code that every run goes through."""
        return []

    @property
    def model_files(self) -> list[Path]:
        """A user's files that every run reads."""
        return []
