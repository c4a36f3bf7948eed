import copy

import numpy as np
import pytest
import torch

from regrow.feedback.models.cnn import CNN
from regrow.feedback.models.cnn_model import CNNModel, adapted
from regrow.feedback.models.model import Pace
from regrow.feedback.models.torch_model import TorchModel

X = np.random.default_rng(0).uniform(-1, 1, (40, 3, 32, 32))
TARGETS = np.eye(10, dtype=np.float32)[np.arange(40) % 10]


@pytest.fixture
def cnn():
    torch.manual_seed(0)
    return CNN()


def test_it_learns_as_autograd_does(cnn):
    ours, theirs = adapted(cnn, True), TorchModel(cnn)
    assert type(ours) is CNNModel
    for count, step in [(1, 0.1), (4, Pace(0.01)), (40, 0.1), (1, 0.1), (4, 0.1)]:
        found = [each.learn(X[:count], TARGETS[:count], step) for each in (ours, theirs)]
        np.testing.assert_array_equal(*found)
    np.testing.assert_equal(ours.state(), theirs.state())
    np.testing.assert_equal(ours.answers_and_features(X[:3]), theirs.answers_and_features(X[:3]))


def test_a_copy_has_weights_of_its_own(cnn):
    first = adapted(cnn, True)
    before = first.learn(X[:1], TARGETS[:1], 1e-9)
    second = copy.deepcopy(first)
    second.learn(X[:1], TARGETS[:1], 1)
    assert second.probabilities(X[:1])[0, 0] > 0.2
    np.testing.assert_allclose(first.probabilities(X[:1]), before, rtol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda cnn: cnn.blocks.requires_grad_(False),
        lambda cnn: cnn.hidden.register_forward_hook(lambda *passed: 2 * passed[-1]),
        lambda cnn: setattr(cnn, "output", torch.nn.Sequential(cnn.output, torch.nn.Tanh())),
    ],
)
def test_a_changed_network_runs_as_it_is_written(cnn, change):
    change(cnn)
    assert type(adapted(cnn, True)) is TorchModel
