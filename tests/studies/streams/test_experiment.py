import numpy as np
import pytest
import xarray as xr

from regrow.studies.streams.experiment import _standardised
from regrow.studies.streams.study import StreamStudy

TUNED = {"name": "Replay", "step": [0.01, 0.1]}
ROWS = xr.Dataset(
    {"x": (("sample", "input"), np.arange(101.0)[:, None]), "label": ("sample", np.arange(101) % 2)}
)


@pytest.mark.parametrize("shuffle", [False, True])
def test_no_row_that_tunes_is_evaluated_in_any_repeat(shuffle):
    study = StreamStudy(
        name="a", data=__file__, strategies=TUNED, shuffle=shuffle, seeding_share=0.3
    )
    tuning, evaluated = set(), set()
    for repeat in (1, 2, 3):
        tuning |= set(study.experiment(0, True)._samples(ROWS, repeat)[0].flat)
        evaluated |= set(study.experiment(0)._samples(ROWS, repeat)[0][30:].flat)
    assert (len(tuning), len(evaluated)) == (30, 71)
    assert not tuning & evaluated


def test_an_arms_settings_are_data():
    study = StreamStudy(name="a", data="paper", strategies=["Frozen", TUNED], delays=[5, 50])
    control, early, late = study.cells()
    assert (control.size, early.axes) == (1, {"strategy.step": [0.01, 0.1]})
    arm = study.experiment(0).build(late.point(1))
    assert (arm.strategy.step, arm.labels.delay) == (0.1, 50)


@pytest.mark.parametrize("constant", [0.3, 0.003467, 1e6 + 0.1, 0])
def test_a_column_that_is_constant_at_first_is_not_blown_up(constant):
    x = np.where(np.arange(1000) < 900, constant, constant + 0.05)[:, None]
    np.testing.assert_allclose(_standardised(x, 800).ravel(), x.ravel() - constant, atol=1e-6)
