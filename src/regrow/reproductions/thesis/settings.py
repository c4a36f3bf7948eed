"""The thesis's experiments, as studies."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt

from regrow.core.named import Named
from regrow.core.settings import Settings, Several
from regrow.discovery.methods import RGT
from regrow.discovery.simulation import MAX_RUNS
from regrow.discovery.tasks import GCFD, Linear
from regrow.studies.cell import Block
from regrow.studies.tasks.study import LENDER, TaskStudy, TaskTuning

Features = Several[Annotated[int, Field(ge=1, le=2000)]]
Runs = Annotated[int, Field(ge=2, le=MAX_RUNS)]

PUBLISHED_STEPS = {  # Table 3.1: (output step x features, feature step).
    (features, similarity): steps
    for features, row in {
        1: [(0.16, 0.00125)],
        2: [(0.01, 0.04), (0.005, 0.04), (0.005, 0.04), (0.16, 0.0025), (0.01, 0.02)],
        5: [(0.01, 0.64), (0.005, 0.32), (0.005, 0.16), (0.005, 0.16), (0.08, 0.01)],
        10: [(0.01, 1.28), (0.02, 0.32), (0.08, 0.04), (0.01, 0.16), (0.01, 0.16)],
    }.items()
    for similarity, steps in zip([0, 0.25, 0.5, 0.75, 1], row, strict=False)
}


def _named(kind: type[Named]) -> BeforeValidator:
    """A stored config names the class; a written one need not."""

    def drop_name(given: Any) -> Any:
        own = "name", kind.__name__
        return dict(i for i in given.items() if i != own) if isinstance(given, dict) else given

    return BeforeValidator(drop_name)


def _doublings(first: float, count: int) -> list[float]:
    return [first * 2**power for power in range(count)]


class Grid(Settings):
    feature_step: Several[NonNegativeFloat]
    scaled_output_step: Several[NonNegativeFloat]


class Diversity(Settings):
    """Chapter 3."""

    task: Annotated[Linear, _named(Linear)] = Linear()
    features: Features = [1, 2, 5, 10]
    similarities: Several[Annotated[float, Field(ge=0, le=1)]] = [0, 0.25, 0.5, 0.75, 1]
    grid: Grid = Grid(
        feature_step=[0, *_doublings(0.00125, 12)], scaled_output_step=_doublings(0.00125, 11)
    )
    runs: Runs = 100

    def study(self) -> TaskStudy:
        shapes = [(m, s) for m in self.features for s in (self.similarities if m > 1 else [0])]
        fields = {
            "name": "diversity",
            "task": self.task,
            "nets": [{"activation": "identity", "features": m, "similarity": s} for m, s in shapes],
            "grid": self.grid.model_dump(),
            "methods": [{"name": "swept"}, {"name": "swept_for_mean", "tune_for": "mean_error"}],
            "tuning": TaskTuning(subtasks=self.task.subtasks, runs=self.runs),
            "runs": self.runs,
            "curves": [self.task.subtasks],
        }
        study = TaskStudy.model_validate(fields)
        if not PUBLISHED_STEPS.keys() >= set(shapes):
            return study
        keys = "scaled_output_step", "feature_step"
        pinned = {
            net: dict(zip(keys, PUBLISHED_STEPS[shape], strict=True))
            for net, shape in zip(study.named_nets, shapes, strict=True)
        }
        published = {"name": "published", "pinned": pinned}
        return TaskStudy.model_validate(fields | {"methods": [published, *study.methods]})


class Thesis(Settings):
    """Chapters 5 and 6, and chapter 3 as `diversity`."""

    diversity: Diversity = Diversity()
    task: Annotated[GCFD, _named(GCFD)] = GCFD()
    activations: Several[str] = ["logistic", "tanh", "relu", "softsign"]
    features: Features = [15, 40]
    grid: Grid = Grid(
        feature_step=[0, *_doublings(0.0015625, 12)], scaled_output_step=_doublings(0.00625, 10)
    )
    tuning: TaskTuning = TaskTuning()
    steps: dict[str, Block] = {}
    replacement: Annotated[RGT, _named(RGT)] = RGT()
    runs: Runs = 50
    curves: Several[PositiveInt] = [1, 30, 100, 1000, 4000]
    curve_bin: PositiveInt = 50

    def study(self) -> TaskStudy:
        if self.replacement.at_random:
            raise ValueError("replacement takes rate and age; both RGT and PRR are always run")
        numbers = {"rate": self.replacement.rate, "age": self.replacement.age}
        rgt, prr = {"name": "RGT", **numbers}, {"name": "PRR", **numbers}
        tuned: dict[str, Any] = {"steps_from": "bp"}
        frozen = tuned | {"feature_step": 0}
        return TaskStudy.model_validate(
            {
                "name": LENDER,
                "task": self.task,
                "nets": {"activation": self.activations, "features": self.features},
                "grid": self.grid.model_dump(),
                "methods": [
                    {"name": "bp", "pinned": self.steps},
                    {"name": "bp+rgt", "method": rgt, **tuned},
                    {"name": "bp+prr", "method": prr, **tuned},
                    {"name": "fixed", **frozen},
                    {"name": "rgt", "method": rgt, **frozen},
                    {"name": "prr", "method": prr, **frozen},
                ],
                "tuning": self.tuning,
                "runs": self.runs,
                # In a shorter task, the last subtask stands in for those past it.
                "curves": sorted({min(each, self.task.subtasks) for each in self.curves}),
                "curve_bin": self.curve_bin,
            }
        )
