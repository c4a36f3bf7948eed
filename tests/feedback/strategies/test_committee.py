"""The default strategy, and the vote that also guards the other strategies with labels."""

import numpy as np
import pytest
import torch
import xarray as xr
from scipy.optimize import minimize
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from regrow.feedback import (
    Committee,
    Frozen,
    GrowingClassifier,
    LastLabel,
    LateLabels,
    Majority,
    PaperRule,
    Replay,
    evaluate,
)
from regrow.feedback.committee import memory, neighbours, networks, vote

X = np.random.default_rng(0).normal(size=(6000, 4))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)
MODEL = LogisticRegression().fit(X[:300], Y[:300])


def accuracy(model, x, y, strategy=None, start=0, delay=50, **options):
    history = evaluate(GrowingClassifier(model, strategy, **options), x, y, delay=delay)
    return float(history.correct[start:].mean())


def test_settings_with_no_strategy_are_the_papers_rule():
    assert GrowingClassifier(MODEL).strategy == Committee()
    assert GrowingClassifier(GaussianNB().fit(X, Y), step=0).strategy == PaperRule(step=0)


def test_with_no_labels_it_is_the_frozen_model():
    grower = GrowingClassifier(MODEL, seeding_data=(X[:300], 1 - Y[:300]))
    found = evaluate(grower, X[:500], Y[:500], probabilities=True).probability
    np.testing.assert_allclose(found, MODEL.predict_proba(X[:500]), atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("strategy", [None, LateLabels(), Replay()], ids=str)
def test_noisy_labels_do_not_spoil_the_best_model_there_is(strategy, seed):
    noise = np.random.default_rng(seed).logistic(size=800)
    y, best = (X[:800, 0] + noise > 0).astype(int), torch.nn.Linear(4, 1, bias=False)
    best.weight.data = torch.tensor([[1.0, 0, 0, 0]])
    assert accuracy(best, X[:800], y, strategy) >= np.mean((X[:800, 0] > 0) == y) - 0.005


@pytest.mark.parametrize("length", [10, 60, 100])
def test_runs_that_end_before_their_labels_come_do_no_harm(length):
    """A member that knows a run's first labels seems perfect on the rest of it, too late."""
    random = np.random.default_rng(length)
    x = X[:3000] / 10 + random.normal(size=(3000 // length, 4)).repeat(length, 0)
    y = (x[::length, 0] + random.normal(0, 0.7, 3000 // length) > 0).repeat(length)
    model = LogisticRegression().fit(X, X[:, 0] > 0)
    assert accuracy(model, x, y, delay=100) >= model.score(x, y) - 0.005


TURNING = np.linspace(0, np.pi, len(X))


@pytest.mark.parametrize(
    "y",
    [
        np.where(np.arange(len(X)) < 4500, Y, 1 - Y),
        X[:, 0] * np.cos(TURNING) + X[:, 1] * np.sin(TURNING) > 0,
        X[:, 2] * X[:, 3] > 0,
        X[:, 0] ** 2 + X[:, 1] ** 2 > 1.4,
    ],
    ids=["abrupt", "slow", "crossed", "round"],
)
def test_it_follows_what_the_model_cannot(y):
    assert accuracy(MODEL, X, y.astype(int), start=5000) > 0.93
    assert MODEL.score(X[5000:], y[5000:]) < 0.6


def test_sentinels_gaps_and_units_cost_little():
    class TakesGaps(GaussianNB):
        def predict_proba(self, x):
            return np.full((len(x), 2), 0.5)

    x, random = X[:2500] * [1e6, 1e-6, 1, 0] + [0, 0, 0, 0.3], np.random.default_rng(0)
    x[random.random(x.shape) < 0.005] = -1e30
    x[random.random(x.shape) < 0.01] = np.nan
    assert accuracy(TakesGaps().fit(X, Y), x, Y[:2500], start=1000) > 0.95


def test_a_class_that_first_comes_mid_stream_is_learned_and_saved(tmp_path):
    names = np.array(["no", "yes", "never seen"])[np.where(X[:, 2] > 0.5, 2, Y)]
    model = GaussianNB().fit(X[names != "never seen"], names[names != "never seen"])
    grower = GrowingClassifier(model)
    history = evaluate(grower, X[:1500], names[:1500], delay=20)
    assert history.correct[1000:].mean() > 0.9
    grower.save(tmp_path / "grower.nc")
    restored = GrowingClassifier.restore(tmp_path / "grower.nc", model)
    assert restored.classes[restored.observe([0, 0, 2, 0]).argmax()] == "never seen"
    frozen = evaluate(GrowingClassifier(model, Frozen()), X[:100], names[:100])
    assert frozen.correct.mean() == pytest.approx(model.score(X[:100], names[:100]))


def test_no_answer_depends_on_a_label_that_has_not_come():
    y = (X[:900, 0] * X[:900, 1] > 0).astype(int)
    other = np.append(y[:600], 1 - y[600:])
    first, second = (
        evaluate(GrowingClassifier(MODEL), X[:900], each, delay=30).confidence.values
        for each in (y, other)
    )
    assert (first != second).argmax() == 630


def test_evaluate_equals_observe_and_teach():
    x, y = X[:700], np.where(X[:700, 3] > 1.5, 2, 1 - Y[:700])
    whole, grower = (GrowingClassifier(MODEL, seeding_data=(X[-99:], Y[-99:])) for _ in range(2))
    history, answers = evaluate(whole, x, y, delay=7), []
    for number, sample in enumerate(x):
        if number >= 7:
            grower.teach(x[number - 7], y[number - 7])
        answers.append(grower.observe(sample).max())
    np.testing.assert_allclose(history.confidence, answers, rtol=1e-5)
    assert history.correct.mean() > 0.7


def test_examples_that_were_never_observed_count_too():
    grower = GrowingClassifier(MODEL)
    for sample, label in zip(X[:200], 1 - Y[:200], strict=True):
        grower.teach(sample, label)
    assert grower.observe([1, 1, 0, 0]).argmax() == 0


def test_a_network_on_faded_images_learns_from_their_labels(cnn, digit_images):
    x, y = digit_images[1]
    x = 0.2 * x + 0.5
    assert accuracy(cnn, x, y, start=400, delay=10) > accuracy(cnn, x, y, Frozen()) + 0.3


@pytest.mark.parametrize("strategy", [LateLabels(), Replay()], ids=str)
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_default_step_suits_inputs_of_any_size(strategy, unit):
    torch.manual_seed(0)
    model = torch.nn.Linear(4, 2)
    model.weight.data = torch.tensor([[0.0, 0, 0, 0], [1, -0.3, 0, 0]]) / unit**0.5
    model.bias.data *= 0
    x, y = X[:2500] * unit**0.5, Y[:2500]
    assert accuracy(model, x, y, strategy, start=2000) > accuracy(model, x, y, Frozen()) + 0.1


def test_the_baselines():
    y = np.array([1, 1, 0, 2, 2, 2, 2, 2, 0])
    majority, last = (
        evaluate(GrowingClassifier(MODEL, each, seeding_data=(X[:3], [0, 0, 1])), X[:9], y, delay=2)
        for each in (Majority(), LastLabel())
    )
    assert majority.prediction.values.tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 2]
    assert last.prediction.values.tolist() == [1, 1, *y[:-2]]


def test_neighbours_are_scikit_learns_when_the_memory_has_wrapped():
    held, x = memory.blank(4), (X / 2).astype(np.float32)
    memory.add(held, x[:4000], x[:4000], Y[:4000])
    memory.add(held, x[4000:5000], x[4000:5000], Y[4000:5000])
    windows, answers = np.array([128, 4096]), np.zeros((50, 2, 2), np.float32)
    events = x[5000:5050], np.full(50, -1), 5000
    neighbours.run(np.ones((2, 4), "f4"), windows, held["raw"], held["labels"], events, answers)
    for member, window in enumerate(windows):
        theirs = KNeighborsClassifier(neighbours.NEAREST, weights=lambda d: d**-2)
        theirs.fit(x[5000 - window : 5000], Y[5000 - window : 5000])
        np.testing.assert_allclose(answers[:, member], theirs.predict_proba(events[0]), atol=1e-5)


def test_a_networks_step_is_autograds():
    state, row = networks.blank(8, 4, 3, np.random.default_rng(0)), X[:1].astype(np.float32)
    inner, outer = (torch.tensor(each, requires_grad=True) for each in state.values())
    inputs = torch.tensor([*row[0], 1])
    answer = (outer @ torch.cat([(inputs @ inner).relu(), inputs])).softmax(0)
    (-answer[2].log()).backward()
    held, said = memory.blank(4), np.zeros((1, 1, 3), np.float32)
    events = row, np.array([2]), 0
    networks.run(tuple(state.values()), (0.1, 0, 0), held["standard"], held["labels"], events, said)
    np.testing.assert_allclose(said[0, 0], answer.detach(), atol=1e-6)
    for found, weights in zip(state.values(), (inner, outer), strict=True):
        np.testing.assert_allclose(found, weights.detach() - 0.1 / 5**0.5 * weights.grad, atol=1e-6)


def test_a_pool_has_the_least_brier_loss_that_scipy_finds():
    random, count = np.random.default_rng(0), 600
    odds = np.exp(np.eye(2)[Y[:count], None] * [[1], [2], [0]] + random.normal(size=(count, 3, 2)))
    answers, notes = (odds / odds.sum(2, keepdims=True)).astype(np.float32), vote.blank(3, 2)
    vote.cast(notes, X[:count], Y[:count], answers, 2)
    fading = (1 - 1 / vote.HORIZONS[1]) ** np.arange(count)[::-1]

    def loss(weights):
        errors = weights @ answers - np.eye(2)[Y[:count]]
        return fading @ (errors**2).sum(1) + vote.RIDGE * ((weights - 1 / 3) ** 2).sum()

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    best = minimize(loss, np.full(3, 1 / 3), bounds=[(0, 1)] * 3, constraints=whole).x
    np.testing.assert_allclose(notes["weights"][1, :3], best, atol=0.005)


@pytest.mark.parametrize("strategy", [None, Replay(), PaperRule(queue_size=9)], ids=str)
def test_a_stream_in_parts_equals_the_whole_and_survives_saving(strategy, tmp_path):
    x, y = load_digits(return_X_y=True)
    model = SGDClassifier("log_loss", alpha=0.1, random_state=0).fit(x[:30], y[:30])
    delays = np.random.default_rng(0).integers(0, 150, 400)
    whole = evaluate(GrowingClassifier(model, strategy), x[:400], y[:400], delay=delays)
    grower, parts = GrowingClassifier(model, strategy), []
    for part in (slice(150), slice(150, 151), slice(151, 400)):
        parts.append(evaluate(grower, x[part], y[part], delay=delays[part], finish=False))
        grower.save(tmp_path / "grower.nc")
        grower = GrowingClassifier.restore(tmp_path / "grower.nc", model)
    names = ["prediction", "confidence"]
    xr.testing.assert_identical(xr.concat(parts, "sample")[names], whole[names])
