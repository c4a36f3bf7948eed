"""A study as a config describes it: a task, nets, and methods with their grids."""

import itertools
import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    field_validator,
    model_validator,
)

from regrow.discovery.simulation import MAX_RUNS
from regrow.discovery.tasks import AnyTask, Task
from regrow.fields import Name, as_list, distinct
from regrow.settings import Settings
from regrow.studies.cell import Cell, build_learner, merge
from regrow.studies.tuning import Tuning
from regrow.user_code import load_file

MAX_CELLS, MAX_GRID, MAX_SUMMARY = 2000, 10**6, 10**9
THESIS = "thesis"

Block = dict[str, Any]  # Fields of `Learner`. A list in place of a value is an axis of a grid.


class Arm(Settings):
    """One method of a study. Every other key is a `Block` that overrides the study's `grid`."""

    model_config = ConfigDict(extra="allow")

    name: Name
    steps_from: Name | None = None  # An earlier method, or "thesis", in place of the study's grid.
    tune_for: Literal["final_error", "mean_error"] = "final_error"
    pinned: dict[str, Block] = {}  # By net, such as "tanh-15".

    @property
    def label(self) -> str:
        return f"{self.name}@{THESIS}" if self.steps_from == THESIS else self.name


class Study(Settings):
    kind: ClassVar[Literal["study"]] = "study"

    name: Name
    definitions: Path | None = None  # A Python file of activations, weight rules and testers.
    task: AnyTask
    nets: Annotated[list[Block], BeforeValidator(as_list), Field(min_length=1)]
    grid: Block = {}
    methods: list[Arm] = Field(min_length=1)
    tuning: Tuning = Tuning()
    rank: PositiveInt = 1  # 2 evaluates the runner-up of each sweep.
    runs: int = Field(20, ge=2, le=MAX_RUNS)
    measure: Literal["final_error", "mean_error"] = "final_error"  # What ranks the methods.
    late_from: PositiveInt | None = (
        None  # The first subtask that counts; if empty, after a quarter.
    )
    block: PositiveInt | None = None  # Subtasks in each point of a curve; if empty, a fortieth.
    curves: list[PositiveInt] = []  # Subtasks whose learning curves are kept.
    curve_bin: PositiveInt = 1

    @field_validator("definitions")
    @classmethod
    def _load(cls, path: Path | None) -> Path | None:
        if path:
            load_file(path)
        return path

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max([self.late_from or 1, *self.curves]) > self.task.subtasks:
            raise ValueError(f"late_from and curves must be at most {self.task.subtasks} subtasks")
        self.tuning_task  # noqa: B018  (validates it)
        count = len(self.methods) * sum(
            math.prod(len(as_list(values)) for values in block.values()) for block in self.nets
        )
        if count > MAX_CELLS or count * self.runs * self.task.subtasks > MAX_SUMMARY:
            raise ValueError(
                f"nets x methods must be at most {MAX_CELLS:,}, "
                f"and that x runs x subtasks at most {MAX_SUMMARY:,}"
            )
        distinct([arm.label for arm in self.methods])
        return self

    @property
    def first_late_subtask(self) -> int:
        return self.late_from or self.task.subtasks // 4 + 1

    @property
    def block_size(self) -> int:
        return self.block or max(1, self.task.subtasks // 40)

    @property
    def tuning_task(self) -> Task:
        return Task.parse(self.task.model_dump() | {"subtasks": self.tuning.subtasks})

    @cached_property
    def named_nets(self) -> dict[str, Block]:
        """A net's name is its activation, its features, and whatever else tells it apart."""
        nets = [
            dict(zip(block, values, strict=True))
            for block in self.nets
            for values in itertools.product(*map(as_list, block.values()))
        ]
        grids = [merge(net) for net in nets]
        varied = [
            key for grid in grids for key in grid if any(g.get(key) != grid[key] for g in grids)
        ]
        keys = dict.fromkeys(["activation.name", "features", *varied])
        names = ["-".join(_word(grid[key][0]) for key in keys if key in grid) for grid in grids]
        if not names:
            raise ValueError("nets holds an empty list")
        return dict(zip(distinct(names), nets, strict=True))

    def cells(self, thesis: list[Cell] | None = None) -> list[Cell]:
        """Raises ValueError unless every value in every grid makes a valid learner."""
        known = {(cell.net, THESIS): cell for cell in thesis or [] if cell.method == "bp"}
        cells = []
        for (net, block), arm in itertools.product(self.named_nets.items(), self.methods):
            if unknown := set(arm.pinned) - set(self.named_nets):
                nets = ", ".join(self.named_nets)
                raise ValueError(f"steps are pinned for {min(unknown)}, but the nets are {nets}")
            source = known.get((net, arm.steps_from)) if arm.steps_from else None
            if arm.steps_from and not source:
                raise ValueError(f"steps_from: {arm.steps_from} is no earlier method on {net}")
            shared = {} if source else self.grid
            grid = merge(shared, block, arm.model_extra or {}, arm.pinned.get(net, {}))
            names = {"study": self.name, "net": net, "method": arm.label}
            cell = Cell(**names, grid=grid, tune_for=arm.tune_for, steps_from=source)
            _check_grid(cell, every_value=net == next(iter(self.named_nets)) or net in arm.pinned)
            cells.append(known.setdefault((net, arm.label), cell))
        return cells


def _word(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def _check_grid(cell: Cell, every_value: bool) -> None:
    most = 1 if cell.steps_from else MAX_GRID
    if not 1 <= cell.size <= most:
        raise ValueError(
            f"{cell.method} has {cell.size:,} settings; the limits are 1 and {MAX_GRID:,}, "
            "or just 1 with steps_from"
        )
    first = ({"step": 1.0} if cell.steps_from else {}) | cell.point(0)
    build_learner(first)
    for key, values in cell.grid.items() if every_value else ():
        for value in values[1:]:
            build_learner(first | {key: value})
