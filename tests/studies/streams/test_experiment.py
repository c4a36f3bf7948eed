import numpy as np
import pytest
import xarray as xr
from sklearn import metrics

from regrow.studies.streams.measures import interval, scores
from regrow.studies.streams.preparing import encoded
from regrow.studies.streams.study import StreamStudy

TUNED = {"name": "Replay", "step": [0.01, 0.1]}


def table(numbers, labels):
    variables = {"number": (("sample", "number_column"), np.c_[numbers].astype(float))}
    variables["text"] = ("sample", "text_column"), np.empty((len(labels), 0))
    return xr.Dataset(variables | {"label": ("sample", labels)}, {"class": ["a", "b", "c"]})


ROWS = table(np.arange(101), np.arange(101) % 2)


@pytest.mark.parametrize("shuffle", [False, True])
def test_no_row_that_tunes_is_evaluated_in_any_repeat(shuffle):
    study = StreamStudy(
        name="a", data=__file__, strategies=TUNED, shuffle=shuffle, seeding_share=0.3
    )
    tuning, evaluated = set(), set()
    for repeat in (1, 2, 3):
        tuning |= set(study.experiment(0, True)._samples(ROWS, repeat).number.values.flat)
        evaluated |= set(study.experiment(0)._samples(ROWS, repeat).number.values[30:].flat)
    assert (len(tuning), len(evaluated)) == (30, 71)
    assert not tuning & evaluated


def test_an_arms_settings_are_data():
    study = StreamStudy(name="a", data="paper", strategies=["Frozen", TUNED], delays=[5, 50])
    control, early, late, *_ = study.cells()
    assert (control.size, early.axes) == (1, {"strategy.step": [0.01, 0.1]})
    arm = study.experiment(0).build(late.point(1))
    assert (arm.strategy.step, arm.labels.delay) == (0.1, 50)


@pytest.mark.parametrize("constant", [0.3, 0.003467, 1e6 + 0.1, 0])
def test_a_column_that_is_constant_at_first_is_not_blown_up(constant):
    x = np.where(np.arange(1000) < 900, constant, constant + 0.05)[:, None]
    found = encoded(table(x, np.zeros(1000, int)), 800)
    np.testing.assert_allclose(found, np.where(x == constant, 0, 0.1), atol=0.005)


@pytest.mark.parametrize("sentinel", [9999, -999, 1e30])
def test_a_sentinel_neither_squeezes_a_column_nor_swamps_it(sentinel):
    x = np.random.default_rng(0).normal(size=1000)
    is_odd = np.arange(1000) % 25 == 0
    found = encoded(table(np.where(is_odd, sentinel, x), np.zeros(1000, int)), 500)
    assert abs(found).max() <= 10
    assert found[~is_odd].std() > 0.8


def test_seeding_has_only_the_labels_that_have_come_and_the_rest_come_later():
    study = StreamStudy(name="a", data=__file__, model="sklearn.naive_bayes:GaussianNB", delays=10)
    labels = np.where(np.arange(100) > 44, 2, np.arange(100) % 2)  # The third class comes late.
    experiment, last = study.experiment(0), study.cells()[-1]
    inputs = [table(np.arange(100), labels), xr.Dataset(coords={"network": [1]})]
    assert experiment._prepare(inputs[:1], 1, inputs[1]).model.class_count_.tolist() == [21, 20]
    history = experiment.run(inputs, {"last": experiment.build(last.point(0))}, range(1, 2))
    assert history.prediction.values.ravel().tolist() == labels[40:90].tolist()


def test_scores_are_scikit_learns_and_the_jackknife_is_the_usual_error():
    random, count = np.random.default_rng(0), 2000
    y = random.choice(3, count, p=[0.6, 0.35, 0.05])
    chances = random.dirichlet([1, 1, 1], count) * 0.8 + 0.2 * np.eye(3)[y]
    said = chances.argmax(1)
    columns = {"label": y * 1.0, "correct": said == y, "rare_probability": chances[:, 2]}
    columns["label_probability"] = chances[np.arange(count), y]
    history = xr.Dataset({name: ("sample", each) for name, each in columns.items()})
    found = scores(history.assign(samples=count, rare_class=2))
    expected = [
        100 * metrics.accuracy_score(y, said),
        100 * metrics.balanced_accuracy_score(y, said),
        metrics.log_loss(y, chances),
        100 * metrics.recall_score(y == 2, said == 2),
        100 * metrics.average_precision_score(y == 2, chances[:, 2]),
    ]
    np.testing.assert_allclose(found[:, -1], expected)
    _, margin = interval(xr.DataArray([found[0]] * 2, dims=["network", "left_out"]))
    by_stretch = 100 * (said == y).reshape(20, -1).mean(1)
    assert margin == pytest.approx(2.093 * by_stretch.std(ddof=1) / 20**0.5, rel=1e-3)
