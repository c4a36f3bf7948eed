import numpy as np
import pytest
import torch

from regrow.data.images import digits, scaled, shuffled
from regrow.feedback.models.cnn import CNN
from regrow.feedback.models.recipe import Seeding
from regrow.feedback.models.seeding import train


@pytest.fixture(scope="session")
def digit_images():
    """The seeding set and the stream, each as (x, y)."""
    sets = (shuffled(each, 0) for each in digits())
    return [(scaled(each.pixels.values), each.label.values.astype(np.int64)) for each in sets]


@pytest.fixture(scope="session")
def cnn(digit_images):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = CNN()
    train(model, *digit_images[0], Seeding(epochs=5, step=0.01))
    return model
