"""The default strategy: safe without labels, and quick to follow a drift with them."""

import numpy as np
from pydantic import Field

from regrow.feedback.state import Grower, filed, part
from regrow.feedback.strategies.late_labels import CAUTION, Replay
from regrow.feedback.strategy import InBulk

TUTOR = Replay()  # Fine-tunes a copy of a network whose samples are not rows.


class Committee(InBulk):
    """Forests, neighbours and small networks learn from the labels, and vote with the model.

    The frozen model answers alone until labels show that the vote is more often right, and again
    when they no longer do. Members start from the last rows of `seeding_data`, if there is any.
    """

    needs_labels = True
    can_do_without_labels = True
    keeps_frozen = True

    trees: int = Field(16, ge=1, le=256)  # In each of three forests.
    caution: float = Field(CAUTION, ge=0)

    def start(self, grower: Grower) -> None:
        # Late, here and below: reading the config needs no Numba.
        from regrow.feedback.committee import counts, features, members, memory, vote

        notes, example, classes = grower.notes, grower.example, len(grower.classes)
        notes["texts"] = features.text_columns(example)
        if grower.frozen.has_features(example):
            TUTOR.start_learning(grower)
        columns = self._describe(grower, example[None])[1].shape[1]
        notes |= members.blank(columns, classes, self.trees, grower.chance)
        notes |= filed("counts", counts.blank(classes))
        notes |= filed("vote", vote.blank(3 + members.COUNT + ("samples" in notes), classes))
        if grower.seeding_data:
            x, y = (each[-memory.HELD :] for each in grower.seeding_data)
            places = grower.places(y, others=-1)
            order = np.flatnonzero(places >= 0)
            if np.count_nonzero(np.diff(places[order])) < classes:  # Sorted by class, not by time.
                order = grower.chance.permutation(order)
            rows = self._describe(grower, x[order], needs_answers=False)[1]
            members.run(notes, rows, places[order], classes)

    def add_class(self, grower: Grower) -> bool:
        from regrow.feedback.committee import members, vote

        notes = grower.notes
        notes |= members.with_another_class(notes)
        notes |= filed("vote", vote.with_another_class(part(notes, "vote")))
        notes["counts.meanings"] = np.pad(notes["counts.meanings"], [(0, 0), (0, 1)])
        return True

    def take(
        self, grower: Grower, samples: np.ndarray, whose: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        from regrow.feedback.committee import counts, members, vote

        notes, classes = grower.notes, len(grower.classes)
        frozen, rows = (each[whose] for each in self._describe(grower, samples))
        own = np.zeros((len(whose), 1 + ("samples" in notes), classes), np.float32)
        own[:, 0, : frozen.shape[1]] = frozen
        for event, label in enumerate(labels.tolist() if "samples" in notes else ()):
            sample = samples[whose[event]]
            own[event, 1, : frozen.shape[1]] = grower.model.probabilities(sample[None])[0]
            if 0 <= label < frozen.shape[1]:
                TUTOR.learn(grower, sample, label)
        counted = np.zeros((len(whose), 2, classes), np.float32)
        counts.run((notes["counts.last"], notes["counts.meanings"]), frozen, labels, counted)
        answers = np.concatenate([own, counted, members.run(notes, rows, labels, classes)], 1)
        return vote.cast(part(notes, "vote"), rows, labels, answers, self.caution)

    def _describe(
        self, grower: Grower, samples: np.ndarray, needs_answers: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The frozen model's answers, and the rows that the members see."""
        from regrow.feedback.committee.features import as_numbers

        if "samples" in grower.notes:
            answers, samples = grower.frozen.answers_and_features(samples)
        else:
            answers = grower.frozen.answers(samples) if needs_answers else np.empty(0)
        return answers.astype(np.float32), as_numbers(samples, grower.notes["texts"])
