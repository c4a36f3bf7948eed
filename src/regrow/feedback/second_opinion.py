"""A label-free strategy that gains. Its settings were chosen on the swapped-sets experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from regrow.feedback import patches
from regrow.feedback.strategy import Strategy

if TYPE_CHECKING:
    from regrow.feedback.grower import GrowingClassifier

Notes = dict[str, np.ndarray]

LESSON = 16  # The student is taught this many samples at a time.
RECENT = 256  # Samples in a "recent" mean.
USUAL = 1024  # Samples in a "usual" one.
REFIT_WITHIN = 512  # The student is refitted after this many samples, and sooner at first.
VIEWS, SHIFT = 4, 2  # Mirrored or not, and moved by up to this many pixels.
TOLERANCE, FULL_ALARM = 0.1, 0.3  # Shares of the usual agreement that may be lost.


class SecondOpinion(Strategy):
    """Ours, for images: the model teaches a student of another kind, and the two vote.

    A model that trains on its own answers hardens its own mistakes. The student, a ridge regression
    on features learned from the stream, cannot copy most of them, so it learns what is regular in
    the answers and errs elsewhere. The model's weights never change.

    If the two come to agree less than usual, the images have shifted. Teaching then pauses, and
    the model's answers are rebalanced to the class shares that it gave before.
    """

    queue_size: int = Field(128, ge=LESSON, le=REFIT_WITHIN, multiple_of=LESSON)
    filters: int = Field(128, ge=1, le=512)
    vote: float = Field(12, ge=0)  # The student's scores times this add to the model's logits.
    sharpening: float = Field(1.3, gt=0)  # Of the model's answers, as the student is taught them.
    ridge: float = Field(1, gt=0)
    horizon: int = Field(20_000, ge=2 * REFIT_WITHIN)  # Older lessons fade.

    def start(self, grower: GrowingClassifier) -> None:
        shape = grower.queue.samples.shape[1:]
        if len(shape) != 3 or shape[0] > 4 or min(shape[1:]) < patches.SIDE + patches.REGIONS - 1:
            raise ValueError(
                f"SecondOpinion needs images (colour, y, x) of 8 x 8 or more, not {shape}"
            )

    def predict(
        self, grower: GrowingClassifier, sample: np.ndarray, probabilities: np.ndarray
    ) -> np.ndarray:
        if not (notes := grower.notes):
            return probabilities
        features = notes["latest"][grower.seen % LESSON] = _features(notes, sample)
        opinion = features @ notes["weights"] - notes["recent_opinion"]
        return _softmax(_log(probabilities) + notes["rebalancing"] + self.vote * opinion)

    def on_sample(self, grower: GrowingClassifier, slot: int) -> None:
        if grower.seen < self.queue_size or grower.seen % LESSON:
            return
        queue, notes = grower.queue, grower.notes
        slots = queue.slots()[queue.numbers[queue.slots()].argsort()]
        if notes:
            self._teach(grower, slots, notes["latest"])
        else:  # The first full queue gives the features, and the first lessons.
            self._meet(grower, queue.samples[slots])
            for lesson in slots.reshape(-1, LESSON):
                self._teach(
                    grower, lesson, np.array([_features(notes, x) for x in queue.samples[lesson]])
                )
        if (
            notes["pending"] >= min(max(64, grower.seen // 5), REFIT_WITHIN - LESSON)
            or grower.seen == self.queue_size
        ):
            self._refit(notes)

    def _meet(self, grower: GrowingClassifier, images: np.ndarray) -> None:
        filters = patches.learn_filters(images, self.filters, grower.random)
        raw = np.array([patches.features(image, filters) for image in images])
        size, classes = raw.shape[1] + 1, len(grower.classes)
        shapes = {
            "latest": (LESSON, size),
            "pending_features": (REFIT_WITHIN, 2, size),
            "gram": (size, size),
            "moments": (size, classes),
            "weights": (size, classes),
            "recent_logits": (RECENT, classes),
            **dict.fromkeys(
                ["recent_opinion", "recent_target", "usual_shares", "rebalancing"], (classes,)
            ),
            **dict.fromkeys(["agreement", "usual_agreement"], ()),
        }
        grower.notes.update({name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
        scale = (raw.std(0) + 0.01) * size**0.5
        grower.notes.update(
            filters=filters, mean=raw.mean(0), scale=scale, pending=np.array(0), taught=np.array(0)
        )

    def _teach(self, grower: GrowingClassifier, slots: np.ndarray, features: np.ndarray) -> None:
        notes, images = grower.notes, grower.queue.samples[slots]
        both = np.stack([features, [_features(notes, image[..., ::-1]) for image in images]], 1)
        opinions = both.mean(1) @ notes["weights"]
        answers = grower.model.probabilities(_views(images, grower.random))
        logits = _log(answers).reshape(VIEWS, LESSON, -1).mean(0)
        notes["recent_logits"][notes["taught"] % RECENT :][:LESSON] = logits
        notes["taught"] += LESSON

        _follow(notes["recent_opinion"], opinions.mean(0), LESSON / RECENT)
        alarm = _alarm(notes, logits.argmax(1) == (opinions - notes["recent_opinion"]).argmax(1))
        rate = LESSON / min(int(notes["taught"]), USUAL) * (1 - alarm)
        _follow(notes["usual_shares"], _softmax(logits).mean(0), rate)
        notes["rebalancing"][:] = alarm and alarm * _rebalancing(
            notes["recent_logits"], notes["usual_shares"]
        )

        # Centred, so that the student does not learn the model's bias towards some classes.
        targets = _softmax(self.sharpening * (logits + notes["rebalancing"]))
        _follow(notes["recent_target"], targets.mean(0), LESSON / min(int(notes["taught"]), RECENT))
        notes["moments"] += (1 - alarm) * both.mean(1).T @ (targets - notes["recent_target"])
        notes["pending_features"][notes["pending"] :][:LESSON] = both * ((1 - alarm) / 2) ** 0.5
        notes["pending"] += LESSON
        grower.queue.trained_as[slots] = targets.argmax(1) if alarm < 1 else -1
        grower.release(slots.tolist(), "learned" if alarm < 1 else "gated", _softmax(logits))

    def _refit(self, notes: Notes) -> None:
        from scipy.linalg import cho_factor, cho_solve  # Late: reading the config needs no SciPy.

        rows = notes["pending_features"][: notes["pending"]].reshape(-1, len(notes["gram"]))
        if rows.any():
            notes["gram"] += rows.T @ rows
            system = notes["gram"].copy()
            system.flat[:: len(system) + 1] += self.ridge
            notes["weights"][:] = cho_solve(
                cho_factor(system.T, overwrite_a=True), notes["moments"]
            )
            for name in ("gram", "moments"):
                notes[name] *= 1 - int(notes["pending"]) / self.horizon
        notes["pending"] *= 0


def _features(notes: Notes, image: np.ndarray) -> np.ndarray:
    standard = (patches.features(image, notes["filters"]) - notes["mean"]) / notes["scale"]
    return np.append(standard, np.float32(1))


def _views(images: np.ndarray, random: np.random.Generator) -> np.ndarray:
    height, width = images.shape[2:]
    padded = np.pad(images, [(0, 0), (0, 0), (SHIFT, SHIFT), (SHIFT, SHIFT)], "reflect")
    views = []
    for view in range(VIEWS):
        for image, (y, x) in zip(
            padded, random.integers(2 * SHIFT + 1, size=(len(images), 2)), strict=True
        ):
            views.append(image[:, y : y + height, x : x + width][..., :: -1 if view % 2 else 1])
    return np.array(views)


def _alarm(notes: Notes, agree: np.ndarray) -> float:
    """From 0 to 1, as the recent agreement falls below the best that it has held."""
    judged = int(notes["taught"]) - RECENT  # Until then the student knows too little.
    if judged <= 0:
        return 0
    recent, usual = notes["agreement"], notes["usual_agreement"]
    _follow(recent, agree.mean(), LESSON / min(judged, RECENT))
    if judged <= RECENT or recent > usual:
        _follow(usual, recent, 1 if judged <= RECENT else LESSON / RECENT)
    lost = 1 - recent / usual if usual else 0
    return float(np.clip((lost - TOLERANCE) / (FULL_ALARM - TOLERANCE), 0, 1))


def _rebalancing(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to the logits so that their classes have these shares: Sinkhorn's scaling."""
    added = np.zeros_like(shares)
    for _ in range(5):
        added += _log(shares) - _log(_softmax(logits + added).mean(0))
    return added


def _follow(mean: np.ndarray, value: np.ndarray, rate: float) -> None:
    mean += rate * (value - mean)


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 1e-20)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
