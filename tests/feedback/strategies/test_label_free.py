import copy

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import Ridge

from regrow.feedback import (
    AdaptiveBatchNorm,
    Frozen,
    GrowingClassifier,
    Realign,
    SecondOpinion,
    Tent,
    evaluate,
)
from regrow.feedback.strategies.realign import _realigned
from regrow.feedback.strategies.second_opinion import _features

LEVELS = np.array([-2, -1, 1, 2])


class Brightness(torch.nn.Module):
    """The best classifier for `textures`: it picks the nearest level."""

    def __init__(self, unit=1):
        super().__init__()
        self.levels, self.unit = torch.nn.Parameter(torch.tensor(LEVELS * 1.0)), unit

    def forward(self, images):
        return -4 * (images.mean((1, 2, 3))[:, None] / self.unit - self.levels) ** 2


def textures(count=2000, seed=0):
    """Noise about a level that gives the class."""
    random = np.random.default_rng(seed)
    y = random.integers(len(LEVELS), size=count)
    return LEVELS[y, None, None, None] + random.normal(size=(count, 3, 8, 8)), y


def grown(strategy, x, y, unit=1):
    return evaluate(GrowingClassifier(Brightness(unit), strategy), x, y)


def notes_after(x, **settings):
    """With a model of one class, so that no drift can pass for a new mix of classes."""
    grower = GrowingClassifier(
        torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 1)), Realign(**settings)
    )
    evaluate(grower, x, np.zeros(len(x)))
    return grower.notes


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "drift",
    [
        lambda x: 0.3 * x,
        lambda x: 3 * x - 4,
        lambda x: x + np.array([3, 0, -1])[:, None, None],
        lambda x: gaussian_filter(x, (0, 0, 0.7, 0.7)),
    ],
    ids=["dimmer", "harsher", "tinted", "blurred"],
)
def test_realigning_undoes_a_known_drift(drift, seed):
    x = np.random.default_rng(seed).normal(1, 1, (2200, 3, 8, 8))
    notes = notes_after(np.concatenate([x[:1100], drift(x[1100:])]))
    left = _realigned(notes, drift(x)) - x
    assert np.mean(left**2) < 0.1 * np.mean((drift(x) - x) ** 2)


def test_noise_is_scaled_down_to_the_usual_power():
    first, noise = np.random.default_rng(0).normal(size=(2, 2000, 3, 8, 8))
    noise[:1100] = 0
    gain = notes_after(first + 3**0.5 * noise, damping=0)["gain"]
    assert np.median(gain) == pytest.approx(1 / (1 + 3) ** 0.5, rel=0.15)


def last_scores(cnn, digit_images, faded):
    """Accuracy at the end of the stream: with no fading, frozen, and realigned."""
    x, y = (np.concatenate([each] * 5)[:1800] for each in digit_images[1])
    odd = x.copy()
    odd[faded] = 0.2 * odd[faded] + 0.5
    return [
        float(evaluate(GrowingClassifier(cnn, strategy), images, y).correct[-300:].mean())
        for strategy, images in [(Frozen(), x), (Frozen(), odd), (Realign(recent=64), odd)]
    ]


def test_a_network_wins_back_most_of_what_fading_costs(cnn, digit_images):
    clean, frozen, realigned = last_scores(cnn, digit_images, slice(1100, None))
    assert realigned - frozen > 0.5 * (clean - frozen) > 0.1


def test_good_images_are_not_realigned_to_bad_first_ones(cnn, digit_images):
    _, frozen, realigned = last_scores(cnn, digit_images, slice(1100))
    assert realigned == frozen


@pytest.mark.parametrize("strategy", [Realign(), SecondOpinion(filters=8)], ids=["alone", "voting"])
def test_a_new_mix_of_classes_is_not_taken_for_a_drift(strategy):
    x, y = textures(3000)
    order = np.r_[:1100, 1100 + y[1100:].argsort(kind="stable")]  # Then one class at a time.
    assert grown(strategy, x[order], y[order]).correct.mean() > 0.99


def test_a_class_that_comes_only_later_is_not_taken_for_a_drift():
    x, y = textures(3000)
    order = (y == 3).argsort(kind="stable")
    assert grown(Realign(), x[order], y[order]).correct.mean() > 0.99


def test_the_student_is_scikit_learns_ridge_regression(cnn, digit_images):
    x, y = (each[:16] for each in digit_images[1])
    grower = GrowingClassifier(cnn, SecondOpinion(queue_size=16, filters=8, sharpening=1))
    evaluate(grower, x, y)
    both = np.concatenate([x, x[..., ::-1]])
    answers = cnn(torch.from_numpy(both)).softmax(1).numpy(force=True)
    ridge = Ridge(grower.strategy.ridge, fit_intercept=False).fit(
        [_features(grower.notes, image) for image in both], answers - answers.mean(0), 0.5
    )
    np.testing.assert_allclose(grower.notes["weights"], ridge.coef_.T, atol=1e-4)


def test_the_student_outvotes_a_model_that_errs_at_random():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    x = random.normal(0, 0.3, (len(y), 1, 8, 8))
    x[y == 0, :, ::2] += 1  # Stripes give the class away...
    x[y == 1, :, :, ::2] += 1
    x += (y - 0.5 + random.normal(0, 0.7, len(y)))[:, None, None, None]
    model = Brightness()  # ...but the model sees only the level, which often misleads.
    model.levels.data = torch.tensor([0.25, 0.75], dtype=torch.float64)
    frozen, voting = (
        float(evaluate(GrowingClassifier(model, each), x, y).correct[500:].mean())
        for each in (Frozen(), SecondOpinion(filters=8))
    )
    assert voting > frozen + 0.1


def test_the_range_of_the_pixels_does_not_matter():
    x, y = textures(600)
    x[300:] *= 0.5
    small, large = (
        grown(SecondOpinion(filters=8), x * unit, y, unit).confidence for unit in (1, 128)
    )
    np.testing.assert_allclose(small, large, atol=1e-4)


def test_a_stream_may_begin_blank():
    x, y = textures(700)
    x[:300] = 0
    assert grown(SecondOpinion(filters=8), x, y).correct[300:].mean() > 0.95


@pytest.mark.parametrize("strategy", [Realign(), SecondOpinion()], ids=["alone", "voting"])
def test_rows_are_refused(strategy):
    with pytest.raises(ValueError, match=f"{type(strategy).__name__} needs images"):
        GrowingClassifier(torch.nn.Linear(4, 2), strategy).observe(np.zeros(4))


def test_seeding_data_shows_a_shift_that_is_there_from_the_first_sample(cnn, digit_images):
    x, y = digit_images[1]
    clean, frozen, realigned = (
        evaluate(
            GrowingClassifier(cnn, each, seeding_data=digit_images[0]), images, y
        ).correct.mean()
        for each, images in [(Frozen(), x), (Frozen(), x / 5 + 0.5), (Realign(), x / 5 + 0.5)]
    )
    assert realigned - frozen > 0.5 * (clean - frozen) > 0.1


@pytest.mark.parametrize("shares", [[0.9, 0.04, 0.03, 0.03], [0.01, 0.33, 0.33, 0.33]], ids=str)
def test_a_dominant_or_a_rare_class_does_no_harm(shares):
    random = np.random.default_rng(0)
    y = random.choice(4, 1500, p=shares)
    levels = LEVELS[y] + random.normal(0, 0.6, len(y))  # Which the student cannot see.
    x = levels[:, None, None, None] + random.normal(size=(len(y), 3, 8, 8))
    frozen, voting = (
        grown(each, x, y).correct.mean() for each in (Frozen(), SecondOpinion(filters=8))
    )
    assert voting > frozen - 0.005


@pytest.mark.parametrize("strategy", [AdaptiveBatchNorm(), Tent(step=0.1)], ids=["norm", "tent"])
def test_batch_norm_adapts_as_torchs_own_training_would(strategy, tmp_path):
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 4, 8), torch.nn.BatchNorm2d(4, momentum=0.3), torch.nn.Flatten()
    model, (x, y) = torch.nn.Sequential(*layers).double(), textures(192)
    theirs, grower = copy.deepcopy(model), GrowingClassifier(model, strategy)
    optimiser = torch.optim.SGD(theirs[1].parameters(), getattr(strategy, "step", 0), 0.9)
    for part in np.split(np.arange(192), 3):
        batch = torch.tensor(x[part])
        expected = theirs.eval()(batch).softmax(1).max(1).values.detach()
        history = evaluate(grower, x[part], y[part], finish=False)
        np.testing.assert_allclose(history.confidence, expected, rtol=1e-5)
        optimiser.zero_grad()
        torch.distributions.Categorical(logits=theirs.train()(batch)).entropy().mean().backward()
        optimiser.step()
        grower.save(tmp_path / "grower.nc")
        grower = GrowingClassifier.restore(tmp_path / "grower.nc", model)
    with pytest.raises(ValueError, match="needs a torch module with batch norm"):
        grown(strategy, x, y)


def test_full_damping_blurs_sharpened_images_more_than_the_default():
    x = gaussian_filter(np.random.default_rng(0).normal(size=(2200, 3, 8, 8)), (0, 0, 1, 1))
    sharp = 4 * x - 3 * gaussian_filter(x, (0, 0, 1, 1))
    stream = np.concatenate([x[:1100], sharp[1100:]])
    usual, full = (
        np.mean((_realigned(notes_after(stream, **settings), sharp) - x) ** 2)
        for settings in ({}, {"damping": 1})
    )
    assert usual < full
