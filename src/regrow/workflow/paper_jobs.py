"""The jobs of the paper. A network is named by the set that seeds it, and grows on the other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regrow.config import Config
from regrow.workflow.calls import call


@dataclass(frozen=True)
class PaperJobs:
    config: Config
    record: Path

    @property
    def networks(self) -> range:
        return range(1, self.config.paper.networks + 1)

    def queue_sizes(self, seeded_on: str) -> list[int]:
        paper = self.config.paper
        return paper.queue_sizes if seeded_on == "train" else [paper.swapped_queue_size]

    def data(self, split: str) -> Path:
        return self.config.results_dir / "paper" / self.config.paper.dataset / f"{split}.nc"

    def weights(self, seeded_on: str, network: int | str) -> Path:
        if self.config.seeded_networks:
            return self.record / f"paper/networks_{seeded_on}.nc"
        return self.config.results_dir / f"paper/networks/{seeded_on}_{network}.nc"

    def growing_inputs(self, seeded_on: str, network: str) -> list[Path]:
        grown_on = "test" if seeded_on == "train" else "train"
        return [self.weights(seeded_on, network), self.data(seeded_on), self.data(grown_on)]

    def seed(self, network: int) -> str:
        return self._on_device("seeding:seed_network", network, seeding=self.config.paper.seeding)

    def grow(self, seeded_on: str, network: int, queue_size: int) -> str:
        paper = self.config.paper
        arms = "all" if queue_size in paper.readings_at else "main"
        return self._on_device(
            "experiments:grow_network",
            network,
            shared=paper.rule,
            queue_size=queue_size,
            arms=arms if seeded_on == "train" else "basic",
        )

    def _on_device(self, function: str, network: int, **settings: Any) -> str:
        shared = self.config.model_dump(include={"seed", "device"}) | settings
        return call(f"regrow.feedback.{function}", network=network, **shared)

    def grow_trees(self, shuffle: int) -> str:
        trees, seed = self.config.paper.trees, self.config.seed
        return call("regrow.feedback.trees:grow_trees", trees=trees, shuffle=shuffle, seed=seed)
