"""The config's schema, composed of the classes that the Python API takes."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from regrow.core.settings import Settings, as_list, distinct
from regrow.feedback.models.recipe import Device
from regrow.figures.looks import Wish
from regrow.reproductions.paper.settings import Paper
from regrow.reproductions.thesis.settings import Thesis
from regrow.studies.cell import Cell
from regrow.studies.streams.study import StreamStudy
from regrow.studies.tasks.study import TaskStudy
from regrow.workflow.record import Record

RESERVED = ["thesis", "diversity", "runner_up", "paper", "claims"]

Format = Literal["png", "pdf", "svg"]


def _path(value: Any) -> Any:
    if value is None or value == "":
        return None
    if "{" in str(value) or "}" in str(value):
        raise ValueError("a path cannot hold braces, which Snakemake reads as wildcards")
    return Path(str(value)).expanduser()


def _study(value: Any, info: ValidationInfo) -> Any:
    """Picks the class first, so that an error is not reported once for each."""
    if not isinstance(value, dict):
        return value
    if "data" in value or not value.get("against"):
        return (StreamStudy if "data" in value else TaskStudy).model_validate(value)
    parts = info.context.parts if info.context else {}
    recorded = {name: part.config for name, part in parts.items() if part.kind == "study"}
    if not (theirs := recorded.get(str(value["against"]))) or value["against"] == value.get("name"):
        raise ValueError(f"against must name another study in the record: {', '.join(recorded)}")
    if info.data.get("seed") != theirs["seed"]:
        raise ValueError(f"against: seed must be {theirs['seed']}, for the same streams")
    return TaskStudy.with_rivals(value, theirs["studies"][0])


class Config(Settings):
    seed: int = Field(0, ge=0, lt=2**63)
    results_dir: Annotated[Path, BeforeValidator(_path)] = Path("results")
    figures_dir: Annotated[Path | None, BeforeValidator(_path)] = None
    formats: Annotated[list[Format], BeforeValidator(as_list), AfterValidator(distinct)] = ["png"]
    watermark: str | None = None
    looks: dict[str, Wish] = {}  # By the name of a method or strategy.
    cifar10: Annotated[Path | None, BeforeValidator(_path)] = None
    mnist: Annotated[Path | None, BeforeValidator(_path)] = None
    device: Device = "cpu"
    seeded_networks: bool = False
    runner_up: bool = False
    runner_up_runs: int = Field(50, ge=2)
    verify: Literal["sample", "all"] = "sample"
    thesis: Thesis = Thesis()
    paper: Paper = Paper()
    studies: list[Annotated[TaskStudy | StreamStudy, BeforeValidator(_study)]] = []

    @field_validator("cifar10", "mnist")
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
    def all_studies(self) -> dict[str, TaskStudy | StreamStudy]:
        """The thesis's own, then the config's."""
        chapters = self.thesis.study()
        runs = min(self.runner_up_runs, chapters.runs)
        runner_up = chapters.model_copy(update={"name": "runner_up", "rank": 2, "runs": runs})
        studies = [self.thesis.diversity.study(), chapters, runner_up, *self.studies]
        return {study.name: study for study in studies}

    @cached_property
    def _cells(self) -> dict[str, list[Cell]]:
        return {}

    def cells(self, name: str) -> list[Cell]:
        name = "thesis" if name == "runner_up" else name  # They share their sweeps.
        if name not in self._cells:
            study = self.all_studies[name]
            borrows = isinstance(study, TaskStudy) and study.borrows
            self._cells[name] = study.cells(self.cells("thesis") if borrows else [])
        return self._cells[name]


def read_config(given: dict[str, Any], record: Record | None = None) -> Config:
    """Raises a ValueError that names each bad key, and what is allowed there."""
    place: tuple[str, ...] = ()
    try:
        config = Config.model_validate(given, context=record)
        place = ("thesis",)
        for name in config.all_studies:
            place = ("thesis",) if name in RESERVED else ("studies", name)
            config.cells(name)
    except ValidationError as error:
        causes = (each for each in error.errors() if each["type"] != "default_factory_not_called")
        problems = [_explain(place, problem) for problem in causes]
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
        return "; docs/studies.md and docs/streams.md list a study's keys"
    return f"; the keys here are {', '.join(type(block).model_fields)}"


def refuse_repeated_keys(text: str, source: object) -> None:
    """YAML would let the later one win, in silence."""
    with suppress(yaml.YAMLError):  # Snakemake has read it already, so it is JSON.
        pending, seen = [yaml.compose(text, yaml.SafeLoader)], set()
        while pending:
            if not isinstance(node := pending.pop(), yaml.CollectionNode) or node in seen:
                continue
            seen.add(node)
            lines: dict[str, list[int]] = defaultdict(list)
            for item in node.value:
                key, value = item if isinstance(node, yaml.MappingNode) else (None, item)
                pending.append(value)
                if key and key.value != "<<":
                    lines[str(key.value)].append(key.start_mark.line + 1)
            for name, (first, *others) in lines.items():
                if others:
                    raise ValueError(
                        f"{source} gives {name} twice, on lines {first} and {others[0]}"
                    )
