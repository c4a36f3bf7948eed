"""DataFrames, text and times, as the owner of a classifier has them."""

import datetime

import numpy as np
import pandas as pd
import pytest
import torch
from river.stream import simulate_qa
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from regrow.feedback import Frozen, GrowingClassifier, LastLabel, LateLabels, Replay, evaluate

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "amount": np.where(RANDOM.random(900) < 0.1, np.nan, RANDOM.normal(size=900)),
        "shop": RANDOM.choice(["north", "south", "east side", None], 900),
        "plan": pd.Categorical(RANDOM.choice(["a", "b"], 900)),
        "branch": RANDOM.integers(3, size=900),
        "items": pd.array(RANDOM.choice([1, 2, None], 900), "Int64"),
        "is_new": RANDOM.random(900) < 0.5,
        "made": pd.date_range("2024-03-20", periods=900, freq="h", tz="Europe/Paris"),
    }
)
LABELS = np.where((FRAME.shop == "north") | (FRAME.amount > 1), "late", "paid")


def strict(frame):
    """Fails, or gives other categories, unless each column has its own type."""
    hours, is_old = frame.made.dt.hour // 12, ~frame.is_new
    return pd.DataFrame({"hour": hours, "old": is_old, "branch": frame.branch.astype(str)})


@pytest.fixture(scope="module")
def pipeline():
    encode = make_column_transformer(
        (SimpleImputer(), ["amount", "items"]),
        (OneHotEncoder(), ["shop", "plan"]),
        (make_pipeline(FunctionTransformer(strict), OneHotEncoder()), ["made", "is_new", "branch"]),
    )
    return make_pipeline(encode, LogisticRegression()).fit(FRAME[:300], LABELS[:300])


def test_a_pipeline_gets_its_columns_however_a_row_is_given(pipeline):
    other, expected = FRAME[FRAME.columns[::-1]].assign(note="?"), pipeline.predict_proba(FRAME)
    history = evaluate(GrowingClassifier(pipeline), other, LABELS, probabilities=True)
    np.testing.assert_allclose(history.probability, expected, atol=1e-6)
    for row in (FRAME.shop.isna().argmax(), FRAME.amount.isna().argmax()):
        alone = other[row : row + 1]
        for sample in (alone, other.iloc[row], *alone.to_dict("records"), *alone.itertuples()):
            found = GrowingClassifier(pipeline).observe(sample)
            np.testing.assert_allclose(found, expected[row], atol=1e-6)


@pytest.mark.parametrize("strategy", [None, Replay()], ids=str)
def test_a_drift_in_a_column_of_text_is_followed_across_a_save(pipeline, strategy, tmp_path):
    labels, seeding = np.where(FRAME.shop == "south", "late", "paid"), (FRAME[:40], LABELS[:40])
    grower, week = GrowingClassifier(pipeline, strategy, seeding_data=seeding), pd.Timedelta("1D")

    def go(grower, part):
        rows = FRAME[part]
        return evaluate(grower, rows, labels[part], times=rows.made, delay=week, finish=False)

    go(grower, slice(150))
    if strategy is None:  # Only a pipeline that is refitted needs saving, and `strict` cannot be.
        grower.save(tmp_path / "grower.nc")
        restored = GrowingClassifier.restore(tmp_path / "grower.nc", pipeline, seeding_data=seeding)
    history = go(grower, slice(150, 260))
    assert history.correct[-60:].mean() > 0.85
    assert strategy or history.equals(go(restored, slice(150, 260)))


def test_categories_reach_a_model_that_takes_them():
    x = FRAME[["amount", "plan"]].assign(shop=FRAME.shop.astype("category"))
    model = HistGradientBoostingClassifier(max_iter=5).fit(x, LABELS)
    assert (evaluate(GrowingClassifier(model), x, LABELS).prediction == model.predict(x)).all()


@pytest.mark.parametrize("is_sparse", [False, True])
def test_documents_and_sparse_rows(is_sparse):
    texts = [f"order from {shop} shop" for shop in FRAME.shop]
    model = make_pipeline(TfidfVectorizer(), MultinomialNB()).fit(texts, LABELS)
    x, model = (model[0].transform(texts), model[1]) if is_sparse else (texts, model)
    labels, grower = np.where(FRAME.shop == "south", "late", "paid"), GrowingClassifier(model)
    np.testing.assert_allclose(grower.observe(x[0]), model.predict_proba(x[:1])[0], atol=1e-6)
    assert evaluate(grower, x, labels, delay=5).correct[300:].mean() == 1


def test_a_network_keeps_the_order_of_the_first_columns_that_it_met(tmp_path):
    model, x = torch.nn.Linear(2, 2), FRAME[["branch", "is_new"]]
    grower = GrowingClassifier(model)
    first = grower.observe(x.iloc[1])
    grower.save(tmp_path / "grower.nc")
    restored = GrowingClassifier.restore(tmp_path / "grower.nc", model)
    assert restored.observe({"is_new": x.is_new[1], "branch": x.branch[1]}).tolist() == list(first)
    with pytest.raises(ValueError, match="'many' in 'branch'"):
        grower.observe({"is_new": True, "branch": "many"})


X, Y = RANDOM.normal(size=(60, 1)), RANDOM.integers(2, size=60)
BAYES = GaussianNB().fit(X, Y)
MADE = pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta(RANDOM.permutation(60) * 7, "h"))
WAIT = pd.Series(pd.to_timedelta(RANDOM.integers(1, 99, 60), "h"))
SECONDS = (MADE - pd.Timestamp(0)).dt.total_seconds()


@pytest.mark.parametrize(
    ("times", "delay"),
    [
        (MADE, WAIT),
        (MADE, MADE + WAIT),
        (MADE.to_numpy(), WAIT.to_numpy()),
        (MADE.astype(str), (MADE + WAIT).dt.strftime("%d/%m/%Y %H:%M")),
        (MADE.dt.tz_localize("UTC"), (MADE + WAIT).dt.tz_localize("UTC").dt.tz_convert("Japan")),
        ([each.to_pydatetime() for each in MADE], [each.to_pytimedelta() for each in WAIT]),
        (SECONDS, WAIT.dt.total_seconds()),
        (SECONDS - SECONDS.min(), WAIT.dt.total_seconds()),
        (SECONDS, SECONDS + WAIT.dt.total_seconds()),
    ],
)
def test_labels_come_when_river_says(times, delay):
    history = evaluate(GrowingClassifier(BAYES, LastLabel()), X, Y, times=times, delay=delay)
    assert history.row.values.tolist() == MADE.argsort().tolist()
    stream = [({"made": MADE[n], "wait": WAIT[n]}, Y[n]) for n in history.row.values]
    arrived, expected = 0, np.full(60, -1)
    for number, _, label in simulate_qa(stream, "made", "wait"):
        arrived += label is None
        expected[number] = arrived if label is not None and arrived < 60 else -1
    assert history.label_at.values.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "delay", [np.timedelta64(14, "h"), pd.Timedelta("8h"), datetime.timedelta(0.5), "14h", 2]
)
def test_one_delay_for_all(delay):
    history = evaluate(GrowingClassifier(BAYES), X, Y, times=MADE, delay=delay)
    assert history.label_at.values.tolist() == [*range(2, 60), -1, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give their delay"),
        ({"delay": np.timedelta64(2, "h")}, "needs the samples' times"),
        ({"delay": MADE}, "needs the samples' times"),
        ({"delay": "3D", "times": np.arange(60)}, "needs the samples' times"),
        ({"delay": MADE - WAIT, "times": MADE}, "comes before its sample"),
        ({"delay": MADE.dt.tz_localize("UTC"), "times": MADE}, "only one has a time zone"),
        ({"delay": 1, "times": MADE.mask(MADE.index == 7)}, "row 7 has no time"),
        ({"delay": 1, "times": ["03/04/2024"] * 60}, "its day or its month first"),
        ({"delay": 1, "times": MADE[:5]}, "a value for each of the 60"),
    ],
)
def test_bad_times_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(GrowingClassifier(BAYES, LateLabels()), X, Y, **options)


def test_a_history_is_one_table():
    history = evaluate(GrowingClassifier(BAYES, Frozen()), X, Y, times=MADE)
    assert history.to_dataframe().time.tolist() == sorted(MADE)
