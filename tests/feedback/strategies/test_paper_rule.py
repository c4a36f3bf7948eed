"""A worked queue, through each branch of the rule."""

import numpy as np
import pytest
import torch

from regrow.feedback import GrowingClassifier, evaluate
from regrow.feedback.strategies import colour


class Echo:
    """Takes each sample for its own probabilities, and lists what it is taught."""

    classes_ = np.arange(3)

    def __init__(self):
        self.lessons = []

    def predict_proba(self, x):
        return np.array(x)

    def partial_fit(self, x, y, sample_weight):
        self.lessons.append(
            [(row[k], k, pytest.approx(w)) for row, k, w in zip(x, y, sample_weight, strict=True)]
        )


class Scripted:
    def __init__(self, classes):
        self.classes = iter(classes)

    def integers(self, _):
        return next(self.classes)


def work(rows, feedback, **rule):
    grower = GrowingClassifier(Echo(), queue_size=2, **rule)
    grower.random = Scripted(feedback)
    history = evaluate(grower, rows, [0] * len(rows))
    return history, grower.model.wrapped.lessons


ROWS = [
    [0.5, 0.4, 0.1],
    [0.9, 0.0, 0.1],
    [0.5, 0.4, 0.1],  # Class 0: row 1 matches at 0.95, and learns slowly.
    [0.7, 0.1, 0.2],  # Class 1: rows 0 and 2 tie at 0.63; the older learns fast.
    [0.6, 0.3, 0.1],  # Class 2: the best is 0.45, so the oldest, row 2, is dropped.
    [0.5, 0.25, 0.25],  # Class 2: the newcomer is just at the floor.
]


def test_each_branch():
    history, lessons = work(ROWS, [0, 1, 2, 2])
    assert lessons == [[(0.9, 0, 0.2)], [(0.4, 1, 5)], [(0.25, 2, 5)]]
    assert history.reason.values.tolist() == [
        "learned",
        "learned",
        "unmatched",
        "stayed",
        "stayed",
        "learned",
    ]
    assert history.left_at.values.tolist() == [3, 2, 4, -1, -1, 5]
    assert history.trained_as.values.tolist() == [1, 0, -1, -1, -1, 2]
    np.testing.assert_allclose(history.confidence, np.max(ROWS, 1))


@pytest.mark.parametrize(
    ("thresholds", "lessons"),
    [
        ("coefficient", [[(0.7, 0, 0.2)], [(0.4, 1, 5)]]),
        ("mixed", [[(0.7, 0, 5)], [(0.4, 1, 5)]]),
        ("probability", [[(0.7, 0, 5)]]),
    ],
)
def test_readings_of_the_thresholds(thresholds, lessons):
    assert work([ROWS[n] for n in (0, 3, 4, 5)], [0, 1], thresholds=thresholds)[1] == lessons


def test_a_batch_waits_for_the_queue_to_refill():
    history, lessons = work(ROWS, [1, 0], batch=4)
    assert lessons == [[(0.4, 1, 5), (0.4, 1, 5)], [(0.9, 0, 0.2), (0.7, 0, 0.2), (0.6, 0, 5)]]
    assert history.left_at.values.tolist() == [2, 4, 2, 4, 4, -1]


def test_draining_empties_the_final_queue():
    history, lessons = work(ROWS[:2], [0, 2], drain=True)
    assert lessons == [[(0.9, 0, 0.2)]]
    assert history.reason.values.tolist() == ["unmatched", "learned"]


def test_the_colour_gate_drops_the_oldest_in_place_of_a_stranger():
    def image(red):
        return np.stack([np.full((4, 4), red), -np.ones((4, 4)), -np.ones((4, 4))]).astype("f")

    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(48, 2, bias=False))
    torch.nn.init.zeros_(model[1].weight)  # Either class matches well enough.
    seeding = np.stack([image(1)] * 6), np.arange(6) % 2
    grower = GrowingClassifier(model, queue_size=0, colour=True, seeding_data=seeding)
    history = evaluate(grower, np.stack([image(0.9), image(0)]), [0, 0])
    assert history.reason.values.tolist() == ["learned", "gated"]


def test_histograms_agree_with_numpy():
    pixels = np.random.default_rng(0).integers(256, size=(3, 32, 32))
    counts, _ = np.histogramdd(pixels.reshape(3, -1).T, 8, [(0, 256)] * 3)
    found = colour.root_histogram((pixels / 127.5 - 1).astype(np.float32))
    np.testing.assert_allclose(found**2, counts.ravel() / 1024)


def test_a_batch_is_one_sgd_step_on_the_mean_loss_with_dropout_off():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Dropout(), torch.nn.Linear(3, 3))
    x = torch.randn(3, 3)
    grower = GrowingClassifier(model, queue_size=2, batch=3, step=0.1, floor=0, ceiling=0.6)
    grower.random = Scripted([1])
    evaluate(grower, x, [0, 0, 0])
    assert model.training
    losses = torch.nn.functional.cross_entropy(
        model.eval()(x), torch.ones(3).long(), reduction="none"
    )
    factors = torch.where((-losses.detach() / 2).exp() > 0.6, 0.2, 5)
    (factors * losses).mean().backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    torch.testing.assert_close(grower.model.wrapped.state_dict(), model.state_dict())
