"""Growers that regrow 0.1 saved go on to the results that it gave."""

from pathlib import Path

import numpy as np
import pytest
import torch

from regrow import store
from regrow.feedback import GrowingClassifier, evaluate

FOLDER = Path(__file__).parent / "format_1"
X = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
Y = X[:, :3].argmax(1)


@pytest.mark.parametrize("name", ["PaperRule", "Replay"])
def test_a_grower_of_format_1_goes_on(name):
    grower = GrowingClassifier.restore(FOLDER / f"{name}.nc", torch.nn.Linear(4, 3))
    found, expected = (
        evaluate(grower, X[100:], Y[100:], delay=3),
        store.load(FOLDER / f"{name}_then.nc"),
    )
    np.testing.assert_allclose(found.confidence, expected.confidence, rtol=1e-4)
    assert found.drop_vars("confidence").equals(expected.drop_vars("confidence"))
