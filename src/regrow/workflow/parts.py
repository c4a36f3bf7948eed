"""A part is what is drawn, exported and published as one: the thesis, the paper, or a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from regrow.config import Config
from regrow.figures import catalogue
from regrow.settings import Settings
from regrow.studies.study import THESIS, Study
from regrow.workflow.calls import file_digest
from regrow.workflow.stream_jobs import data_digest


class Part(Settings):
    """The record keeps one of these, as JSON, beside each part's summaries."""

    name: str
    kind: Literal["thesis", "runner_up", "paper", "claims", "study", "streams"]
    config: dict[str, Any]  # All of the config that its numbers depend on.
    digests: dict[str, str] = {}  # Of the user's files that they depend on.

    @property
    def summaries(self) -> list[str]:
        """Paths inside a folder of data."""
        chapters = [
            f"{a}/{b}" for a in ("diversity", "thesis") for b in ("sweep", "runs", "curves")
        ]
        by_set = [f"paper/{a}_{b}" for a in ("growing", "networks") for b in ("train", "test")]
        names = {
            "thesis": chapters,
            "runner_up": ["runner_up/runs"],
            "paper": [*by_set, "paper/trees"],
            "claims": [],
            "study": [f"{self.name}/sweep", f"{self.name}/runs"],
            "streams": [f"{self.name}/streams"],
        }
        return [f"{name}.nc" for name in names[self.kind]]

    def files(self, formats: Sequence[str]) -> dict[str, catalogue.Item]:
        """Paths inside a folder of figures."""
        return {
            f"{item.path.format(study=self.name)}.{suffix}": item
            for item in catalogue.ITEMS[self.kind]
            for suffix in item.suffixes or formats
        }

    @property
    def needs_cifar10(self) -> bool:
        return self.config.get("paper", {}).get("dataset") == "cifar10"

    @property
    def drawing_function(self) -> str:
        return f"regrow.figures.{self.kind}:draw"


def parts_of(config: Config) -> dict[str, Part]:
    def dump(*keys: str) -> dict[str, Any]:
        return to_jsonable_python({key: getattr(config, key) for key in ("seed", *keys)})

    thesis, paper = dump("thesis"), dump("paper", "device")
    parts = [
        Part(name="thesis", kind="thesis", config=thesis),
        Part(name="runner_up", kind="runner_up", config=dump("thesis", "runner_up_runs")),
        Part(name="paper", kind="paper", config=paper),
        Part(name="claims", kind="claims", config=thesis | paper),
    ]
    for study in config.studies:
        own = {"studies": [to_jsonable_python(study)]}
        if isinstance(study, Study):
            borrows = any(arm.steps_from == THESIS for arm in study.methods)
            digests = {"definitions": file_digest(study.definitions)}
            own |= thesis if borrows else dump()
        else:
            digests = {"data": data_digest(study), "model": file_digest(study.model_file)}
            own |= paper if study.data == "paper" else dump("device")
        digests = {name: digest for name, digest in digests.items() if digest}
        parts.append(Part(name=study.name, kind=study.kind, config=own, digests=digests))
    return {part.name: part for part in parts}


def read_parts(record: Path) -> dict[str, Part]:
    parts = (Part.model_validate_json(path.read_bytes()) for path in sorted(record.glob("*.json")))
    return {part.name: part for part in parts}
