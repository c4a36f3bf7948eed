"""What holds for every strategy and every kind of model."""

import gc
import sys
from types import FunctionType, ModuleType

import numpy as np
import pytest
import torch
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from river.stream import simulate_qa
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from regrow.feedback import (
    Committee,
    Frozen,
    GrowingClassifier,
    LateLabels,
    PaperRule,
    PseudoLabels,
    Realign,
    Replay,
    SecondOpinion,
    SimilarSamples,
    Strategy,
    evaluate,
)
from regrow.reproductions.paper.scoring import score

LABEL_FREE = [
    PaperRule(queue_size=30, step=1e-3),
    PaperRule(queue_size=30, step=1e-3, colour=True, batch=4),
    PseudoLabels(floor=0.4),
    Realign(),
    SecondOpinion(filters=16),
]
WITH_LABELS = [
    Committee(),
    LateLabels(),
    LateLabels(step=3e-4),
    Replay(memory=50, step=0.01),
    SimilarSamples(queue_size=30, step=3e-4),
]
ROWS, DIGITS = load_digits(return_X_y=True)
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
NAMES = np.array(WORDS)[DIGITS]


def name(strategy):
    return type(strategy).__name__


@pytest.fixture(scope="module")
def bayes():
    return GaussianNB(var_smoothing=0.01).fit(ROWS[:100], NAMES[:100])


def test_with_a_step_of_0_predictions_are_the_frozen_models(cnn, digit_images):
    x, y = digit_images[1]
    history = evaluate(GrowingClassifier(cnn, queue_size=50, step=0), x, y)
    frozen = cnn(torch.from_numpy(x)).argmax(1)
    assert (history.reason == "learned").sum() > 100
    np.testing.assert_array_equal(history.prediction, frozen)
    np.testing.assert_array_equal(history.prediction_on_leaving, frozen)


@pytest.mark.parametrize("strategy", LABEL_FREE, ids=name)
def test_labels_change_no_prediction_and_the_model_is_copied(strategy, cnn, digit_images):
    x, y = digit_images[1]
    before = torch.nn.utils.parameters_to_vector(cnn.parameters())
    true, false, frozen = (
        evaluate(GrowingClassifier(cnn, each, seeding_data=digit_images[0]), x, labels)
        for each, labels in [(strategy, y), (strategy, y[::-1]), (Frozen(), y)]
    )
    xr.testing.assert_identical(*(each.drop_vars(["label", "correct"]) for each in (true, false)))
    assert (true.confidence != frozen.confidence).any()
    assert torch.equal(before, torch.nn.utils.parameters_to_vector(cnn.parameters()))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    size=st.integers(0, 80), batch=st.integers(1, 5), drain=st.booleans(), seed=st.integers(0, 9)
)
def test_each_sample_is_scored_once_and_leaves_once(bayes, size, batch, drain, seed):
    grower = GrowingClassifier(bayes, queue_size=size, batch=batch, drain=drain, seed=seed)
    history = evaluate(grower, ROWS[100:160], NAMES[100:160])
    stayed = (history.reason == "stayed").values
    assert history["sample"].values.tolist() == list(range(60))
    assert (history.left_at >= history["sample"])[~stayed].all()
    assert (history.prediction_on_leaving != "").all()
    assert stayed.sum() == 0 if drain else min(size, 60) - batch < stayed.sum() <= size
    scores = score(history)
    assert scores["accuracy"] == pytest.approx(
        100 * np.mean(history.prediction.values == NAMES[100:160])
    )
    again = (history.prediction_on_leaving.values == NAMES[100:160])[stayed].sum()
    assert scores["counted_twice"] == pytest.approx(scores["accuracy"] + 100 * again / 60)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=4, random_state=0),
        CalibratedClassifierCV(SVC(), ensemble=False, cv=2),
    ],
    ids=name,
)
def test_refitted_models_equal_a_fit_on_all_that_they_were_taught(model):
    seeding, x = (ROWS[:100], NAMES[:100]), ROWS[100:140]
    grower = GrowingClassifier(model.fit(*seeding), queue_size=5, seeding_data=seeding)
    history = evaluate(grower, x, NAMES[100:140])
    taught = history.isel(sample=history.reason.values == "learned").sortby("left_at")
    assert taught.sizes["sample"] > 3
    model.fit(
        np.concatenate([seeding[0], x[taught["sample"]]]), np.append(seeding[1], taught.trained_as)
    )
    np.testing.assert_allclose(grower.model.probabilities(ROWS), model.predict_proba(ROWS))


class Diary(Strategy):
    def start(self, grower):
        grower.events = []

    def on_sample(self, grower, slot):
        grower.events.append((int(grower.queue.samples[slot, 0]), None))

    def on_label(self, grower, sample, label):
        grower.events.append((int(sample[0]), label))


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=25))
def test_events_come_in_rivers_order(delays):
    count = len(delays)
    x, y = np.arange(count)[:, None], np.arange(count) % 2
    grower = GrowingClassifier(GaussianNB().fit([[0], [1], [2], [3]], [0, 1, 0, 1]), Diary())
    evaluate(grower, x, y, delay=delays)
    stream = [({"n": n}, label) for n, label in enumerate(y.tolist())]
    theirs = [(n, label) for n, _, label in simulate_qa(stream, None, lambda x, _: delays[x["n"]])]
    # River hands over the labels still owed when the stream ends; we do not.
    assert grower.events == theirs[: theirs.index((count - 1, None)) + 1]


def test_blank_labels_never_come_and_are_not_scored(bayes):
    labels = [NAMES[100], None, NAMES[102], NAMES[103]]
    history = evaluate(
        GrowingClassifier(bayes, LateLabels()), ROWS[100:104], labels, delay=[2, 1, np.inf, 1]
    )
    assert history.label_at.values.tolist() == [2, -1, -1, -1]
    assert history.correct.isnull().values.tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    "strategy", [LateLabels(step=0.05), Replay(step=0.5), SimilarSamples(step=0.05)], ids=name
)
def test_late_labels_teach_a_blank_model_and_only_once_they_come(strategy):
    model = torch.nn.Linear(64, 10)
    torch.nn.init.zeros_(model.weight)
    history = evaluate(GrowingClassifier(model, strategy), ROWS[:800] / 16, DIGITS[:800], delay=100)
    assert len(set(history.confidence.values[:100])) == 1
    assert history.correct[600:].mean() > 0.75


def assert_resumes(tmp_path, model, strategy, x, y, seeding):
    def go(grower, part, **options):
        return evaluate(grower, x[part], y[part], delay=3, **options)

    grower = GrowingClassifier(model, strategy, seed=3, seeding_data=seeding)
    half = len(x) // 2 + 3
    go(grower, slice(half), finish=False)
    grower.save(tmp_path / "grower.nc")
    restored = GrowingClassifier.restore(tmp_path / "grower.nc", model, seeding_data=seeding)
    xr.testing.assert_identical(go(restored, slice(half, None)), go(grower, slice(half, None)))


@pytest.mark.parametrize("strategy", LABEL_FREE + WITH_LABELS, ids=name)
def test_a_saved_network_goes_on_to_the_same_results(tmp_path, strategy, cnn, digit_images):
    assert_resumes(tmp_path, cnn, strategy, *digit_images[1], digit_images[0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(var_smoothing=0.01),
        MLPClassifier(max_iter=30, random_state=0),
        DecisionTreeClassifier(max_depth=5, random_state=0),
    ],
    ids=name,
)
def test_a_saved_estimator_goes_on_to_the_same_results(tmp_path, model):
    seeding = ROWS[:200], NAMES[:200]
    assert_resumes(
        tmp_path,
        model.fit(*seeding),
        PaperRule(queue_size=9),
        ROWS[200:300],
        NAMES[200:300],
        seeding,
    )


class Hoarder(Strategy):
    """Leaks one small number a sample."""

    def on_sample(self, grower, slot):
        grower.notes.setdefault("seen", []).append(grower.seen)


def bytes_held(grower):
    """All that can be reached from it. Unlike the heap, that leaves out the libraries' caches."""
    pending, sizes = [grower], {}
    while pending:
        each = pending.pop()
        if id(each) not in sizes and not isinstance(each, type | ModuleType | FunctionType):
            sizes[id(each)] = each.nbytes if torch.is_tensor(each) else sys.getsizeof(each)
            pending += [*gc.get_referents(each), getattr(each, "base", None)]
    return sum(sizes.values())


@pytest.mark.parametrize(
    "strategy",
    [
        PaperRule(queue_size=50),
        SecondOpinion(filters=16, queue_size=160),
        Replay(memory=50),
        Committee(),
        Hoarder(),
    ],
    ids=name,
)
def test_memory_does_not_grow_with_the_stream(strategy):
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 10))
    images = ROWS.reshape(-1, 1, 8, 8) / 16
    grower, held = GrowingClassifier(model, strategy), []
    for count in (300, 2000):
        for n in range(count):
            grower.observe(images[n % 1000])
            grower.teach(images[n % 1000], DIGITS[n % 1000])
        held.append(bytes_held(grower))
    assert (held[1] > held[0] + 2000) == isinstance(strategy, Hoarder)  # A byte a sample.


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.where(np.arange(3)[:, None] == 2, np.nan, ROWS[:3]), NAMES[:3], "sample 2 holds NaN"),
        (ROWS[:3], ["zero", "One ", "one"], "'One ' is not one of the model's classes"),
        (ROWS[:3], DIGITS[:3], "0 is not one of the model's classes"),
        (np.where(np.arange(3)[:, None] == 1, np.inf, ROWS[:3]), NAMES[:3], "1 holds infinity"),
        (ROWS[:3], NAMES[:2], "as many labels"),
    ],
)
def test_bad_input_is_named(bayes, x, y, message):
    with pytest.raises(ValueError, match=message):
        evaluate(GrowingClassifier(bayes), x, y)


def test_a_strategy_says_when_it_cannot_learn_a_new_class():
    grower = GrowingClassifier(torch.nn.Linear(64, 3), LateLabels())
    with pytest.warns(UserWarning, match="cannot learn the new class 3"):
        history = evaluate(grower, ROWS[:5], DIGITS[:5], delay=1)
    assert history.trained_as.values.tolist() == [0, 1, 2, -1, -1]
