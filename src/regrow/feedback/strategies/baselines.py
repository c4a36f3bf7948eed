"""Answers that look at no sample. A model that does not beat them has learned nothing of use."""

from typing import ClassVar

import numpy as np

from regrow.feedback.state import Grower
from regrow.feedback.strategy import InBulk


class Majority(InBulk):
    """Each class's share of the labels so far, those of `seeding_data` included."""

    needs_labels = True
    last_share: ClassVar[float] = 0

    def start(self, grower: Grower) -> None:
        seeded = grower.places(grower.seeding_data[1] if grower.seeding_data else [], others=-1)
        seeded = seeded[seeded >= 0]
        grower.notes["counts"] = 1 + np.bincount(seeded, minlength=len(grower.classes))
        grower.notes["last"] = np.array(seeded[-1] if seeded.size else 0)

    def add_class(self, grower: Grower) -> bool:
        grower.notes["counts"] = np.append(grower.notes["counts"], 1)
        return True

    def take(
        self, grower: Grower, samples: np.ndarray, whose: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        notes, classes = grower.notes, np.arange(len(grower.classes))
        counts = notes["counts"] + np.cumsum(labels[:, None] == classes, 0)
        last = np.append(notes["last"], labels[labels >= 0])[np.cumsum(labels >= 0)]
        notes["counts"], notes["last"] = counts[-1], np.array(last[-1])
        shares = counts / counts.sum(1, keepdims=True)
        return (1 - self.last_share) * shares + self.last_share * (last[:, None] == classes)


class LastLabel(Majority):
    """The last label that came. It gets half the probability, and `Majority` shares the rest."""

    last_share = 0.5
