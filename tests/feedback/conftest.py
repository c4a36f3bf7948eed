import numpy as np
import pytest
import torch

from regrow.feedback import datasets
from regrow.feedback.cnn import CNN
from regrow.feedback.images import scaled, shuffled
from regrow.feedback.recipe import Seeding
from regrow.feedback.seeding import train


@pytest.fixture(scope="session")
def digit_images():
    """The seeding set and the stream, each as (x, y)."""
    sets = (shuffled(each, 0) for each in datasets.digits())
    return [(scaled(each.pixels.values), each.label.values.astype(np.int64)) for each in sets]


@pytest.fixture(scope="session")
def cnn(digit_images):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = CNN()
    train(model, *digit_images[0], Seeding(epochs=5, step=0.01))
    return model
