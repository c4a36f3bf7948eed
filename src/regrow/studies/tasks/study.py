"""A study as a config describes it: a task, nets, and methods with their grids."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

from regrow.core.code import EVERYTHING
from regrow.core.settings import Name, Settings, as_list, distinct, later_field
from regrow.discovery.simulation import MAX_RUNS, is_deep
from regrow.discovery.tasks import Permuted
from regrow.discovery.tasks.task import AnyTask, Task
from regrow.studies.cell import Block, Cell, Grid, flatten, word
from regrow.studies.study import Study, Tuning
from regrow.studies.tasks.experiment import OUTPUT_STEP_KEYS, TaskExperiment
from regrow.studies.tasks.models import ModelExperiment

MAX_CELLS, MAX_SUMMARY = 2000, 10**9
LENDER = "thesis"  # The one other study that `steps_from` can name.
STEP_KEYS = {"step", "feature_step", *OUTPUT_STEP_KEYS}

Measure = Literal["final_error", "mean_error", "accuracy"]


class Scouting(Settings):
    """A shorter search, which shows a longer one where to start. Its second half is scored."""

    subtasks: PositiveInt
    budget: int = Field(ge=2)


class TaskTuning(Tuning):
    subtasks: PositiveInt = 30
    runs: int = Field(20, ge=1, le=MAX_RUNS)
    last: PositiveInt = 1  # The score is the mean over this many subtasks, at the end.
    scouting: list[Scouting] = later_field([])

    @model_validator(mode="after")
    def _check_last(self) -> Self:
        if self.last > self.subtasks:
            raise ValueError(f"last ({self.last}) must be at most subtasks ({self.subtasks})")
        if self.scouting and not self.budget:
            raise ValueError("scouting has no effect without a budget")
        if any(each.subtasks > self.subtasks for each in self.scouting):
            raise ValueError(f"scouting must have at most the tuning's {self.subtasks} subtasks")
        return self


class Method(Settings):
    """Every other key is a learner's field, and overrides the study's `grid`."""

    model_config = ConfigDict(extra="allow")

    name: Name
    steps_from: Name | None = None  # An earlier method or the lender, in place of the study's grid.
    tune_for: Measure | None = None  # If empty, the study's measure.
    pinned: dict[str, Block] = {}  # By net, such as "tanh-15".

    @property
    def label(self) -> str:
        return f"{self.name}@{LENDER}" if self.steps_from == LENDER else self.name


class TaskStudy(Study):
    kind = "study"

    task: AnyTask
    nets: Annotated[list[Block], BeforeValidator(as_list), Field(min_length=1)]
    grid: Block = {}
    methods: list[Method] = Field(min_length=1)
    tuning: TaskTuning = TaskTuning()
    runs: int = Field(20, ge=2, le=MAX_RUNS)
    # What ranks the methods.
    measure: Measure = Field(
        default_factory=lambda given: "accuracy" if given["task"].classes else "final_error"
    )
    late_from: PositiveInt | None = None  # The first subtask that counts; or after a quarter.
    block: PositiveInt | None = None  # Subtasks in each point of a curve; or a fortieth.
    curves: list[PositiveInt] = []  # Subtasks whose learning curves are kept.
    curve_bin: PositiveInt = 1
    diagnostics: bool | None = later_field(None)  # If empty, as `simulate` has it.
    against: Name | None = None  # A study in the record,
    rivals: list[Method] = []  # and its methods, which `with_rivals` fills in.

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max([self.late_from or 1, *self.curves]) > self.task.subtasks:
            raise ValueError(f"late_from and curves must be at most {self.task.subtasks} subtasks")
        measures = [self.measure, *(method.tune_for for method in self.methods)]
        if "accuracy" in measures and not self.task.classes:
            raise ValueError(f"{type(self.task).__name__} has no classes, and so no accuracy")
        for file in (each.rpartition(":")[0] for each in self.models):
            if file.endswith(".py") and not Path(file).is_file():
                raise ValueError(f"model: {file} does not exist")
        if self.rivals and not self.against:
            raise ValueError("rivals come from the record: name their study with against")
        self.experiment(0, tuning=True)  # Validates its task.
        count = len(self.methods) * sum(
            math.prod(len(as_list(values)) for values in block.values()) for block in self.nets
        )
        if count > MAX_CELLS or count * self.runs * self.task.subtasks > MAX_SUMMARY:
            raise ValueError(
                f"nets x methods must be at most {MAX_CELLS:,}, "
                f"and that x runs x subtasks at most {MAX_SUMMARY:,}"
            )
        distinct([method.label for method in self.methods + self.rivals])
        return self

    @classmethod
    def with_rivals(cls, given: Block, recorded: Block) -> Self:
        """Takes what `given` leaves out from the recorded study, whose streams it must share."""
        inherited = {key: recorded[key] for key in recorded.keys() - {"definitions", "curves"}}
        rivals = {"rivals": recorded["methods"] + recorded.get("rivals", [])}
        theirs = cls.model_validate(inherited)
        if fixed := given.keys() & {"task", "measure", "late_from", "block", "rank"}:
            raise ValueError(f"{min(fixed)} must be that of {theirs.name}: leave it out")
        study = cls.model_validate(inherited | {"name": None, "methods": None} | given | rivals)
        if study.runs > theirs.runs:
            raise ValueError(f"runs must be at most {theirs.runs}, as in {theirs.name}")
        for name, net in study.named_nets.items():
            if word(list(net.items())) != word(list(theirs.named_nets.get(name, {}).items())):
                raise ValueError(f"{name} is not a net of {theirs.name}, which has {theirs.nets}")
        return study

    @property
    def borrows(self) -> bool:
        return any(method.steps_from == LENDER for method in self.methods)

    @property
    def diagnoses(self) -> bool:
        depths = (len(as_list(net.get("features", [0])[0])) for net in self.named_nets.values())
        return is_deep(self.task, depths) if self.diagnostics is None else self.diagnostics

    @property
    def models(self) -> list[str]:
        """The torch models among the nets."""
        return [str(each) for net in self.nets for each in as_list(net.get("model", []))]

    @property
    def model_code(self) -> list[str]:
        places = dict.fromkeys(each.rpartition(":")[0] for each in self.models)
        return [f"{place}:{EVERYTHING}" for place in places if place]

    @property
    def model_files(self) -> list[Path]:
        return [self.task.source] if isinstance(self.task, Permuted) and self.task.source else []

    @property
    def summary(self) -> dict[str, int]:
        subtasks = self.task.subtasks
        block, late_from = self.block or max(1, subtasks // 40), self.late_from or subtasks // 4 + 1
        return {"block": block, "late_from": late_from}

    def experiment(self, seed: int, tuning: bool = False, device: str = "cpu") -> TaskExperiment:
        own: dict[str, Any] = {"seed": seed} | ({"device": device} if self.models else {})
        kind = ModelExperiment if self.models else TaskExperiment
        if not tuning:
            kept = self.model_dump(include={"curves", "curve_bin"})
            return kind(**own, task=self.task, diagnostics=self.diagnoses, **kept)
        task = Task.parse(self.task.model_dump() | {"subtasks": self.tuning.subtasks})
        return kind(**own, task=task, stream="tuning", last=self.tuning.last)

    def scouts(self, seed: int, device: str) -> list[tuple[TaskExperiment, int]]:
        """Each one's experiment and budget."""
        found = []
        for each in self.tuning.scouting:
            tuning = TaskTuning(subtasks=each.subtasks, last=-(-each.subtasks // 2))
            shorter = self.model_copy(update={"tuning": tuning})
            found.append((shorter.experiment(seed, True, device), each.budget))
        return found

    @cached_property
    def named_nets(self) -> dict[str, Grid]:
        """A net's name is its activation, its features, and whatever else tells it apart."""
        grids = []
        for block in self.nets:
            for values in itertools.product(*map(as_list, block.values())):
                # A value that is still a list, as in `features: [[100, 100]]`, is no axis.
                single = [[value] if isinstance(value, list) else value for value in values]
                grids.append(_flat(dict(zip(block, single, strict=True))))
        varied = [k for grid in grids for k in grid if any(g.get(k) != grid[k] for g in grids)]
        keys = dict.fromkeys(["model", "activation.name", "features", *varied])
        names = [
            "-".join(_word(key, grid[key][0]) for key in keys if key in grid) for grid in grids
        ]
        if not names:
            raise ValueError("nets holds an empty list")
        return dict(zip(distinct(names), grids, strict=True))

    def cells(self, lender: Sequence[Cell] = ()) -> list[Cell]:
        known = {(cell.case, LENDER): cell for cell in lender if cell.label == "bp"}
        cells, nets, grid, experiment = [], self.named_nets, _flat(self.grid), self.experiment(0)
        for net, method in itertools.product(nets, self.methods):
            if unknown := set(method.pinned) - set(nets):
                raise ValueError(f"steps are pinned for {min(unknown)}; the nets are {[*nets]}")
            own = _merge(nets[net], _flat(method.model_extra), _flat(method.pinned.get(net)))
            source = known.get((net, method.steps_from)) if method.steps_from else None
            if method.steps_from and not source:
                raise ValueError(f"steps_from: {method.steps_from} is no earlier method on {net}")
            if source and any(len(values) != 1 for values in own.values()):
                raise ValueError(f"{method.label} has steps_from, so it can tune nothing itself")
            shared = {k: v for k, v in source.grid.items() if k in STEP_KEYS} if source else grid
            names = {"study": self.name, "case": net, "method": method.label, "label": method.label}
            chosen_by = source and (source.chosen_by or source)
            cell = Cell(**names, grid=_merge(shared, own), chosen_by=chosen_by)
            if cell.swept is cell:
                cell = cell.model_copy(update={"tune_for": method.tune_for or self.measure})
            cell = experiment.checked(cell, net == next(iter(nets)) or net in method.pinned)
            cells.append(known.setdefault((net, method.label), cell))
        return cells


def _word(key: str, value: Any) -> str:
    if key == "standardise":
        return "standardised" if value else "raw"
    return word(value).rpartition(":")[2] if key == "model" else word(value)


def _flat(block: Any) -> Grid:
    return flatten(block or {}, named=("activation", "method", "rule", "optimiser", "generator"))


def _merge(*layers: Grid) -> Grid:
    """Later layers win, however they give a step. They replace a plug-in whole."""
    grid: Grid = {}
    for layer in layers:
        replaced = {key.partition(".")[0] for key in layer}
        replaced |= STEP_KEYS if "step" in layer else set()
        replaced |= OUTPUT_STEP_KEYS if OUTPUT_STEP_KEYS & replaced else set()
        grid = {key: grid[key] for key in grid if key.partition(".")[0] not in replaced} | layer
    return dict(sorted(grid.items()))
