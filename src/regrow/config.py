"""The config's schema, composed of the classes that the Python API takes."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from regrow.feedback.paper import Paper
from regrow.feedback.recipe import Device
from regrow.feedback.stream_study import StreamStudy
from regrow.fields import Several, distinct
from regrow.settings import Settings
from regrow.studies.cell import Cell
from regrow.studies.study import Study
from regrow.studies.thesis import Thesis

RESERVED = ["thesis", "diversity", "runner_up", "paper", "claims"]


def _path(value: Any) -> Any:
    if value is None or value == "":
        return None
    if "{" in str(value) or "}" in str(value):
        raise ValueError("a path cannot hold braces, which Snakemake reads as wildcards")
    return Path(str(value)).expanduser()


def _study(value: Any) -> Any:
    """Picks the class first, so that an error is not reported once for each."""
    if not isinstance(value, dict):
        return value
    return (StreamStudy if "data" in value else Study).model_validate(value)


class Config(Settings):
    seed: int = Field(0, ge=0, lt=2**63)
    results_dir: Annotated[Path, BeforeValidator(_path)] = Path("results")
    figures_dir: Annotated[Path | None, BeforeValidator(_path)] = None
    formats: Several[Literal["png", "pdf", "svg"]] = ["png"]
    watermark: str | None = None
    cifar10: Annotated[Path | None, BeforeValidator(_path)] = None
    device: Device = "cpu"
    seeded_networks: bool = False
    runner_up: bool = False
    runner_up_runs: int = Field(50, ge=2)
    verify: Literal["sample", "all"] = "sample"
    thesis: Thesis = Thesis()
    paper: Paper = Paper()
    studies: list[Annotated[Study | StreamStudy, BeforeValidator(_study)]] = []

    @field_validator("cifar10")
    @classmethod
    def _exists(cls, path: Path | None) -> Path | None:
        if path and not path.exists():
            raise ValueError(f"{path} does not exist")
        return path

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = distinct([study.name for study in self.studies])
        if taken := set(names) & set(RESERVED):
            raise ValueError(f"a study cannot be named {min(taken)}")
        if self.verify == "all" and self.seeded_networks:
            raise ValueError("verify=all seeds the networks, so seeded_networks must be false")
        return self

    @cached_property
    def task_studies(self) -> list[Study]:
        """The thesis's own, then the config's."""
        chapters = self.thesis.study()
        runs = min(self.runner_up_runs, chapters.runs)
        runner_up = chapters.model_copy(update={"name": "runner_up", "rank": 2, "runs": runs})
        own = [study for study in self.studies if isinstance(study, Study)]
        return [self.thesis.diversity.study(), chapters, runner_up, *own]

    @cached_property
    def _cells(self) -> dict[str, list[Cell]]:
        return {}

    def cells(self, study: Study) -> list[Cell]:
        name = "thesis" if study.name == "runner_up" else study.name  # They share their sweeps.
        if name not in self._cells:
            thesis = [] if name in RESERVED else self.cells(self.task_studies[1])
            self._cells[name] = study.model_copy(update={"name": name}).cells(thesis)
        return self._cells[name]


def read_config(given: dict[str, Any]) -> Config:
    """Raises a ValueError that names each bad key, and what is allowed there."""
    place: tuple[str, ...] = ()
    try:
        config = Config.model_validate(given)
        place = ("thesis",)
        for study in config.task_studies:
            place = ("thesis",) if study.name in RESERVED else ("studies", study.name)
            config.cells(study)
    except ValidationError as error:
        problems = [_explain(place, problem) for problem in error.errors()]
    except ValueError as error:
        problems = [f"{'.'.join(place)}: {error}"]
    else:
        return config
    raise ValueError("\n  ".join(["The config is not valid:", *problems]))


def _explain(place: tuple[str, ...], problem: Any) -> str:
    key = ".".join(map(str, (*place, *problem["loc"]))) or "config"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key{_keys_at(place, problem['loc'][:-1])}"
    if problem["type"] in ("value_error", "missing"):
        return f"{key}: {message}"
    return f"{key}: {message}, not {problem['input']!r}"


def _keys_at(place: tuple[str, ...], path: tuple[str | int, ...]) -> str:
    """Where the defaults do not reach, the docs must say."""
    block: Any = Config()
    for key in (*place, *path):
        block = getattr(block, str(key), None)
    if not isinstance(block, Settings):
        return "; docs/studies.md and docs/feedback.md list a study's keys"
    return f"; the keys here are {', '.join(type(block).model_fields)}"
