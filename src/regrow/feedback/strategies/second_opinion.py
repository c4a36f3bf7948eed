"""A label-free strategy that gains."""

import numpy as np
from pydantic import Field

from regrow.feedback.state import Grower, Notes
from regrow.feedback.strategies import patches
from regrow.feedback.strategies.realign import (
    LESSON,
    Realign,
    as_shown,
    follow,
    oldest_first,
)

REFIT_WITHIN = 512  # The student is refitted after this many samples, and sooner at first.
TARGET_MEMORY = 2048  # Samples in the mean on which targets are centred.
SKILL_MEMORY = 256  # And in the means that rate the student.
FULL_SAY_AT = 1024  # The vote grows until this sample, or a short stream would lose.
EQUAL_VOTE = 12  # The student's scores times this are about as large as calibrated logits.


class SecondOpinion(Realign):
    """Ours, for images: the model teaches a student of another kind, and the two vote.

    A model that trains on its own answers hardens its own mistakes. The student, a ridge regression
    on features learned from the stream, cannot copy most of them, so it learns what is regular in
    the answers and errs elsewhere. Both see realigned images.
    """

    queue_size: int = Field(128, ge=LESSON, le=REFIT_WITHIN, multiple_of=LESSON)
    filters: int = Field(128, ge=1, le=512)
    vote: float = Field(EQUAL_VOTE, ge=0)  # The student's scores times this join the logits.
    sharpening: float = Field(1.5, gt=0)  # Of the model's answers, as the student is taught them.
    ridge: float = Field(0.08, ge=0.01)  # Less would drown in single precision's rounding.
    bias: float = Field(0.12, ge=0)  # How far the model alone may skew its mean answer.
    horizon: int = Field(20_000, ge=2 * REFIT_WITHIN)  # Older lessons fade.

    def start(self, grower: Grower) -> None:
        shape = grower.queue.samples.shape[1:]
        if len(shape) != 3 or shape[0] > 4 or min(shape[1:]) < 8:
            raise ValueError(
                f"SecondOpinion needs images (colour, y, x) of 8 x 8 or more, not {shape}"
            )
        super().start(grower)

    def predict(self, grower: Grower, sample: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        notes, probabilities = grower.notes, super().predict(grower, sample, probabilities)
        if grower.seen < self.queue_size:
            return probabilities
        features = _features(notes, as_shown(notes, sample))
        notes["latest_features"][grower.seen % LESSON] = features
        # A student that cannot foresee the model's answers has learned only noise, and has no say.
        skill = np.clip(notes["foresight"] / (notes["boldness"] + 1e-12), 0, 1)
        vote = self.vote * skill * min(1, grower.seen / FULL_SAY_AT)
        # Its targets were centred. A skew too great to be the model's bias is the stream's own, and
        # goes back in. While the mix of classes is not the one that it learned, it keeps quiet.
        skew = notes["mean_target"] - notes["mean_target"].mean()
        change = notes["recent_answers"][int(notes["helps"])] - notes["mean_target"]
        vote *= 1 - self._real_share(change)
        scores = features @ notes["weights"] + self._real_share(skew) * skew
        votes = _log(probabilities) + vote * scores
        return _softmax(votes / (1 + vote / EQUAL_VOTE))  # Their sum would be overconfident.

    def _real_share(self, skew: np.ndarray) -> float:
        return max(0, 1 - self.bias**2 / (float(skew @ skew) + 1e-12))

    def on_sample(self, grower: Grower, slot: int) -> None:
        if grower.seen % LESSON:
            return
        notes, slots = grower.notes, oldest_first(grower)
        images = as_shown(notes, grower.queue.samples[slots])  # Before the correction moves.
        self.follow_drift(grower, slots[-LESSON:])
        if grower.seen == self.queue_size:  # The first full queue gives the features.
            self._meet(grower, images)
            for lesson in np.arange(len(slots)).reshape(-1, LESSON):
                notes["latest_features"][:] = [_features(notes, image) for image in images[lesson]]
                self._teach(grower, slots[lesson], images[lesson])
            self._refit(notes)
        elif grower.seen > self.queue_size:
            self._teach(grower, slots, images)
            if notes["pending"] >= min(max(64, grower.seen // 5), REFIT_WITHIN):
                self._refit(notes)

    def _meet(self, grower: Grower, images: np.ndarray) -> None:
        unit = np.array(images.std() or 1, np.float32)  # So that the pixels' range does not matter.
        filters = patches.learn_filters(images / unit, self.filters, grower.random)
        raw = np.array([patches.features(image / unit, filters) for image in images])
        size, classes = raw.shape[1] + 1, len(grower.classes)
        shapes = {
            "latest_features": (LESSON, size),
            "pending_features": (REFIT_WITHIN, 2, size),
            "gram": (size, size),
            "moments": (size, classes),
            "weights": (size, classes),
            "mean_target": (classes,),
            "foresight": (),  # Over boldness, the slope of the targets on the student's scores.
            "boldness": (),
        }
        grower.notes.update({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
        grower.notes.update(unit=unit, filters=filters, mean=raw.mean(0), scale=raw.std(0) + 0.01)
        grower.notes.update(pending=np.array(0), taught=np.array(0))

    def _teach(self, grower: Grower, slots: np.ndarray, images: np.ndarray) -> None:
        """The model answers for each mirror image too, so no class need be symmetrical."""
        notes, mirrored = grower.notes, images[..., ::-1]
        features = np.stack(
            [notes["latest_features"], [_features(notes, image) for image in mirrored]], 1
        )
        both = np.stack([images, mirrored], 1).reshape(-1, *images.shape[1:])
        answers = grower.model.probabilities(both)
        rows = features.reshape(len(both), -1)
        scores = rows @ notes["weights"]
        targets = _softmax(self.sharpening * _log(answers))
        notes["taught"] += LESSON
        # Centred, so that the student does not learn the model's bias towards some classes.
        rate = LESSON / min(int(notes["taught"]), TARGET_MEMORY)
        follow(notes["mean_target"], targets.mean(0), rate)
        targets = targets - notes["mean_target"]
        follow(notes["foresight"], (scores * targets).mean(), LESSON / SKILL_MEMORY)
        follow(notes["boldness"], (scores**2).mean(), LESSON / SKILL_MEMORY)
        notes["moments"] += rows.T @ targets / 2
        notes["pending_features"][notes["pending"] :][:LESSON] = features / 2**0.5
        notes["pending"] += LESSON
        grower.queue.trained_as[slots] = answers[::2].argmax(1)
        grower.release(slots.tolist(), "learned", answers[::2])

    def _refit(self, notes: Notes) -> None:
        from scipy.linalg import cho_factor, cho_solve  # Late: reading the config needs no SciPy.

        rows = notes["pending_features"][: notes["pending"]].reshape(-1, len(notes["gram"]))
        notes["gram"] += rows.T @ rows
        system = notes["gram"].copy()
        system.flat[:: len(system) + 1] += self.ridge
        notes["weights"][:] = cho_solve(cho_factor(system.T, overwrite_a=True), notes["moments"])
        for name in ("gram", "moments"):
            notes[name] *= 1 - int(notes["pending"]) / self.horizon
        notes["pending"] *= 0


def _features(notes: Notes, image: np.ndarray) -> np.ndarray:
    """Of length 1, so that no strange image can shout; and a constant."""
    raw = patches.features(image / notes["unit"], notes["filters"])
    standard = (raw - notes["mean"]) / notes["scale"]
    return np.append(standard / (np.linalg.norm(standard) + 1e-6), np.float32(1))


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 1e-20)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
