"""The jobs of a stream study."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from regrow.config import Config
from regrow.feedback.own_images import image_files
from regrow.feedback.shifts import Shift
from regrow.feedback.stream_study import StreamStudy
from regrow.workflow.calls import call, file_digest
from regrow.workflow.paper_jobs import PaperJobs


@dataclass(frozen=True)
class StreamJobs:
    study: StreamStudy
    config: Config
    paper: PaperJobs

    @property
    def networks(self) -> range:
        return (
            self.paper.networks if self.study.data == "paper" else range(1, self.study.repeats + 1)
        )

    def inputs(self, network: str) -> list[Path]:
        if self.study.data == "paper":
            return [self.paper.weights("train", network), self.paper.data("test")]
        return [self.config.results_dir / f"streams/{self.study.name}/data.nc"]

    def read(self) -> str:
        if self.study.is_table:
            function = "own_table:read_table"
            keys = {"data", "label_column", "delay_column", "ignore_columns", "shuffle"}
        else:
            function, keys = "own_images:read_images", {"data", "image_size"}
        settings = self.study.model_dump(include=keys)
        return call(f"regrow.feedback.{function}", digests=[data_digest(self.study)], **settings)

    def run(self, stream: Shift, network: int) -> str:
        study = self.study
        settings = self.config.model_dump(include={"seed", "device"})
        settings |= {"arms": study.arms(stream), "stream": stream, "network": network}
        if study.data == "paper":
            return call("regrow.feedback.stream_runs:run_on_paper_data", **settings)
        settings |= study.model_dump(include={"seeding", "seeding_share", "shuffle"})
        return call(
            "regrow.feedback.stream_runs:run_on_own_data",
            digests=[file_digest(study.model_file)],
            model=study.model_name,
            **settings,
        )


def data_digest(study: StreamStudy) -> str:
    """Of a table's bytes, or of the names, sizes and times of a folder's images."""
    if study.data == "paper":
        return ""
    if study.is_table:
        return file_digest(study.data)
    files = ((path.relative_to(study.data), path.stat()) for path in image_files(study.data))
    listing = [(str(name), about.st_size, about.st_mtime_ns) for name, about in files]
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:16]
