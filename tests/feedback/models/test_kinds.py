"""Models as people have them."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from regrow.feedback import Frozen, GrowingClassifier, LateLabels, Replay, evaluate
from regrow.feedback.models.recipe import Seeding
from regrow.feedback.models.seeding import train
from regrow.feedback.models.trees import as_function

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
Y = (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    ("outputs", "ending"),
    [(1, []), (1, [nn.Sigmoid(), nn.Flatten(0)]), (2, [nn.Softmax(1)]), (2, [nn.LogSoftmax(1)])],
)
def test_any_kind_of_output_answers_and_learns_as_autograd_says(outputs, ending):
    torch.manual_seed(0)
    layer, x = nn.Linear(3, outputs), torch.tensor(X[0])
    grower = GrowingClassifier(nn.Sequential(layer, *ending), LateLabels(step=0.5))
    second = layer(x).sigmoid()[0] if outputs == 1 else layer(x).softmax(0)[1]
    assert grower.observe(X[0]) == pytest.approx([1 - second.item(), second.item()], abs=1e-6)
    grower.teach(X[0], 1)
    expected = layer.weight - 0.5 * torch.autograd.grad(-second.log(), layer.weight)[0]
    torch.testing.assert_close(grower.model.wrapped[0].weight, expected)


def test_an_embedding_gets_whole_numbers():
    model, words = nn.Sequential(nn.EmbeddingBag(9, 4), nn.Linear(4, 2)), np.array([1, 5, 8])
    grower = GrowingClassifier(model, Frozen())
    assert grower.observe(words) == pytest.approx(
        model(torch.tensor(words[None])).softmax(1)[0].tolist()
    )
    with pytest.raises(ValueError, match="whole numbers"):
        grower.observe(words / 2)


def test_batch_norm_is_seeded_on_one_row_more_than_a_batch():
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
    train(model, X[:65], Y[:65], Seeding(epochs=3))
    assert model[1].num_batches_tracked == 3


@pytest.mark.parametrize(
    "model",
    [
        SGDClassifier("log_loss", alpha=0.01, class_weight="balanced", early_stopping=True),
        OneVsRestClassifier(SGDClassifier("log_loss", alpha=0.01, class_weight="balanced")),
        MLPClassifier(8, learning_rate_init=0.1, early_stopping=True, random_state=0),
        RandomForestClassifier(5, warm_start=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_estimator_learns_and_restores_whatever_its_settings(model, tmp_path):
    np.random.seed(0)
    seeding = X[:40], 1 - Y[:40]  # The stream has the opposite classes.
    grower = GrowingClassifier(model.fit(*seeding), Replay(every=20), seeding_data=seeding)
    evaluate(grower, X[40:300], Y[40:300], delay=1, finish=False)
    grower.save(tmp_path / "grower.nc")
    restored = GrowingClassifier.restore(tmp_path / "grower.nc", model, seeding_data=seeding)
    first, second = (evaluate(each, X[300:], Y[300:], delay=1) for each in (grower, restored))
    assert first.equals(second)
    assert first.correct.mean() > 0.7 > 0.3 > model.score(X[300:], Y[300:])


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=list("abc"))
    model, other = GaussianNB().fit(frame, Y), frame[list("cba")].assign(note="text")
    grower = GrowingClassifier(model, Frozen())
    assert (evaluate(grower, other, Y).prediction == model.predict(frame)).all()
    assert grower.observe(other.iloc[0]) == pytest.approx(
        model.predict_proba(frame[:1])[0], abs=1e-6
    )
    with pytest.raises(ValueError, match="needs the column 'a'"):
        evaluate(grower, other.drop(columns="a"), Y)


@pytest.mark.parametrize(
    "model",
    [
        RidgeClassifier(),
        SVC(),
        SGDClassifier(random_state=0),
        OutputCodeClassifier(RidgeClassifier(), random_state=0),
        FixedThresholdClassifier(GaussianNB(), threshold=0.2),
        make_pipeline(FixedThresholdClassifier(GaussianNB(), threshold=0.9)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_frozen_estimator_answers_as_it_predicts(model):
    history = evaluate(GrowingClassifier(model.fit(X[:30], Y[:30])), X, Y)
    assert (history.prediction == model.predict(X)).all()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "kind", [RandomForestClassifier, ExtraTreesClassifier, HistGradientBoostingClassifier]
)
def test_a_table_of_trees_gives_scikit_learns_probabilities(kind, classes):
    x, y = np.where(X > 1.5, np.nan, X.round(1).astype(float)), X[:, :classes].argmax(1)
    model = kind(random_state=0).fit(x[:200], y[:200])
    np.testing.assert_allclose(as_function(model)(x), model.predict_proba(x), atol=1e-12)


def test_a_model_is_not_refitted_for_every_label():
    class Counted(DecisionTreeClassifier):
        def fit(self, x, y):
            sizes.append(len(y))
            return super().fit(x, y)

    sizes, seeding = [], (X[:100], Y[:100])
    for strategy in (LateLabels(), Replay()):
        grower = GrowingClassifier(Counted().fit(*seeding), strategy, seeding_data=seeding)
        evaluate(grower, X[100:200], Y[100:200], delay=1)
    assert sizes == [100, 120, 140, 160, 180] * 2


def test_a_network_with_nothing_to_train_can_still_be_helped():
    model = nn.Sequential(nn.Flatten(), nn.Linear(3, 2)).requires_grad_(False)
    nn.init.eye_(model[1].weight)
    history = evaluate(GrowingClassifier(model), X[:, None], X[:, 0] > X[:, 1], delay=1)
    assert history.correct[200:].mean() > 0.9
