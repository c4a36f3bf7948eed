"""Undoes a drift in the images before the model sees them."""

import numpy as np
from pydantic import Field

from regrow.feedback.queue import room_for
from regrow.feedback.state import Grower, Notes
from regrow.feedback.strategy import Strategy

LESSON = 16  # Samples are learned from this many at a time.
FIRST_CORRECTION = 256  # Until this sample, too little is known of what is usual.
STANDARD_ERRORS = 3  # A smaller drift is put down to chance.
MAX_GAIN = 10
DOUBT = 0.25  # What unsure answers count against a view of the images; varied ones count 1 for it.
AXES = (-3, -2, -1)  # Colour is transformed too, into brightness and its contrasts.


class Realign(Strategy):
    """Ours, for images: gives each spatial frequency the mean and variance that is usual.

    One rule thus counters changes of contrast, brightness, colour, sharpness and noise. What is
    usual is kept for each predicted class, so that a new mix of classes is not taken for a drift.
    The model's weights never change.
    """

    trains_model = False

    queue_size: int = Field(LESSON, ge=LESSON, le=LESSON)
    # So many first samples show what is usual; or, if there is `seeding_data`, twice as many of it.
    usual: int = Field(1024, ge=FIRST_CORRECTION)
    recent: int = Field(128, ge=2 * LESSON)  # Samples in a running mean.
    damping: float = Field(0.5, ge=0, le=2)  # Of added noise. At 1 it is Wiener's filter.

    def start(self, grower: Grower) -> None:
        shape = grower.queue.samples.shape[1:]
        if len(shape) != 3:
            raise ValueError(f"{type(self).__name__} needs images (colour, y, x), not {shape}")
        classes, powers = len(grower.classes), np.zeros((2, *shape))
        grower.notes.update(
            usual_sums=room_for(classes, powers),
            usual_counts=np.zeros(classes),
            recent_powers=powers,
            recent_shares=np.zeros(classes),
            gain=np.ones(shape, np.float32),
            offset=np.zeros(shape, np.float32),
            # The model's answers, on the images as they came and realigned.
            latest_answers=np.zeros((LESSON, 2, classes)),
            recent_answers=np.zeros((2, classes)),
            recent_doubt=np.zeros(2),
            helps=np.array(0),
        )
        if grower.seeding_data:
            images = grower.seeding_data[0]
            chosen = grower.chance.permutation(len(images))[: 2 * self.usual]
            for some in np.array_split(chosen, -(-len(chosen) // LESSON)):
                predicted = grower.model.probabilities(images[some]).argmax(1)
                _note_as_usual(grower.notes, images[some], predicted)

    def predict(self, grower: Grower, sample: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        notes = grower.notes
        realigned = grower.model.probabilities(_realigned(notes, sample)[None])[0]
        notes["latest_answers"][grower.seen % LESSON] = probabilities, realigned
        return realigned if notes["helps"] else probabilities

    def on_sample(self, grower: Grower, slot: int) -> None:
        if grower.seen % LESSON == 0:
            slots = oldest_first(grower)
            self.follow_drift(grower, slots)
            grower.release(slots.tolist(), "learned", grower.queue.probabilities[:, slots].T)

    def follow_drift(self, grower: Grower, slots: np.ndarray) -> None:
        """Takes the slots of the latest lesson, and renews the correction."""
        notes, images = grower.notes, grower.queue.samples[slots]
        predicted = grower.queue.probabilities[:, slots].argmax(0)
        counts = np.bincount(predicted, minlength=len(grower.classes))
        if notes["usual_counts"].sum() < self.usual and not grower.seeding_data:
            # As shown, so that an early drift does not become usual.
            _note_as_usual(notes, as_shown(notes, images), predicted)
        rate = LESSON / min(grower.seen, self.recent)
        follow(notes["recent_shares"], counts / LESSON, rate)
        follow(notes["recent_powers"], _powers(images).mean(0), rate)
        if grower.seen >= (2 * LESSON if grower.seeding_data else FIRST_CORRECTION):
            self._correct(notes, min(grower.seen / 2, self.recent))
        _judge(notes, rate)

    def _correct(self, notes: Notes, recent: float) -> None:
        shares, counts = notes["recent_shares"], notes["usual_counts"]
        # Each class is lent one average sample, in case it was never predicted at first.
        weights = shares / (counts + 1)
        mixes = [weights + weights.sum() / counts.sum(), np.full(len(counts), 1 / counts.sum())]
        means, squares = np.swapaxes(np.tensordot(mixes, notes["usual_sums"], 1), 0, 1)
        mean, square = notes["recent_powers"]
        deviations = np.sqrt(np.maximum(squares - means**2, 0))
        rounding = 1e-3 * deviations[0].mean() + 1e-20  # Grey images have no colour to restore.
        sizes = np.log(deviations + rounding)
        size = np.log(np.sqrt(np.maximum(square - mean**2, 0)) + rounding)
        chance = STANDARD_ERRORS * (1 / (2 * recent) + weights @ shares) ** 0.5
        # A model's mistakes blur the shares, so the true mix may be as far again from the usual.
        gain = _beyond(chance + abs(sizes[0] - sizes[1]), sizes[0] - size)
        move = _beyond(chance * deviations[0] + abs(means[0] - means[1]), means[0] - mean)
        # Power in excess of the whole image's change is mostly noise, so less than usual is left.
        overall = np.average(gain, weights=deviations[0] ** 2 + rounding**2)
        gain += self.damping * np.minimum(gain - min(overall, 0), 0)
        notes["gain"][:] = np.exp(gain).clip(max=MAX_GAIN)
        notes["offset"][:] = mean + move - notes["gain"] * mean


def _note_as_usual(notes: Notes, images: np.ndarray, predicted: np.ndarray) -> None:
    for label, powers in zip(predicted, _powers(images), strict=True):
        notes["usual_counts"][label] += 1
        notes["usual_sums"][label] += powers


def _judge(notes: Notes, rate: float) -> None:
    """It may be the first images that were odd. On odd images, answers crowd into few classes."""
    follow(notes["recent_answers"], notes["latest_answers"].mean(0), rate)
    follow(notes["recent_doubt"], _entropy(notes["latest_answers"]).mean(0), rate)
    as_they_came, realigned = _entropy(notes["recent_answers"]) - DOUBT * notes["recent_doubt"]
    notes["helps"][...] = realigned > as_they_came


def as_shown(notes: Notes, images: np.ndarray) -> np.ndarray:
    """Realigned, while that helps."""
    return _realigned(notes, images) if notes["helps"] else images


def _realigned(notes: Notes, images: np.ndarray) -> np.ndarray:
    from scipy.fft import idctn

    return idctn(_spectra(images) * notes["gain"] + notes["offset"], axes=AXES, norm="ortho")


def _spectra(images: np.ndarray) -> np.ndarray:
    from scipy.fft import dctn  # Late: reading the config needs no SciPy.

    return dctn(images, axes=AXES, norm="ortho")


def _powers(images: np.ndarray) -> np.ndarray:
    """Each spectrum and its square. Unlike a variance, their means add up over classes."""
    spectra = _spectra(images).astype(float)
    return np.stack([spectra, spectra**2], 1)


def _beyond(chance: np.ndarray, drift: np.ndarray) -> np.ndarray:
    """Nothing of a drift within chance, and nearly all of one far beyond it."""
    return drift * np.maximum(drift**2 - chance**2, 0) / (drift**2 + 1e-30)


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log(probabilities + 1e-20)).sum(-1)


def oldest_first(grower: Grower) -> np.ndarray:
    return grower.queue.numbers.argsort()[: grower.queue.size]


def follow(mean: np.ndarray, value: np.ndarray, rate: float) -> None:
    mean += rate * (value - mean)
