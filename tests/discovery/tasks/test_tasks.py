"""The tasks against exact values, among them the arithmetic of the thesis's chapter 4."""

import itertools

import numpy as np
import pytest
from scipy.stats import binom

from regrow.discovery import GCFD, Learner, Linear, SlowlyChanging, Task, samples, simulate


def truth_tables(subtasks, **fields):
    """Each subtask's target on each of the 128 inputs."""
    stream = samples(GCFD(subtasks=subtasks, length=2500, **fields))
    codes = stream.x.values @ 2 ** np.arange(7)
    tables = np.full((subtasks, 128), np.nan)
    tables[stream.subtask - 1, codes] = stream.y
    assert (tables[stream.subtask - 1, codes] == stream.y).all()
    assert not np.isnan(tables).any()
    return tables


@pytest.fixture(scope="module")
def tables():
    return truth_tables(2000)


def test_a_unit_fires_on_29_of_128_inputs():
    """Claim T4-1."""
    assert (abs(truth_tables(50, target_features=1)).sum(1) == 29).all()


def test_one_of_two_units_fires_with_probability_0_4018():
    """Claim T4-2. Units of opposite signs cancel, but same-sign pairs show it."""
    tables = truth_tables(2000)
    same_sign = tables[abs(tables.sum(1)) == 58]
    assert (same_sign != 0).mean() == pytest.approx(1 - (99 / 128) ** 2, abs=0.005)


def test_a_unit_recurs_every_64_subtasks():
    """Claims T4-3 and T4-4. A subtask's two units are two independent draws of one."""
    inputs = np.array(list(itertools.product([0, 1], repeat=7)))
    patterns = (abs(truth_tables(4000, target_features=1)) @ inputs > 14).reshape(-1, 2, 7)
    present = (patterns[:, :, None] == inputs).all(-1).any(1)
    assert present.mean() == pytest.approx(0.01556, abs=5e-5)
    gaps = np.concatenate([np.diff(np.flatnonzero(column)) for column in present.T])
    assert gaps.mean() == pytest.approx(64.25, rel=0.06)


def test_a_target_fades_from_the_last_in_a_straight_line():
    tables = np.vstack([np.zeros(128), truth_tables(500)])  # More than one batch.
    stream = samples(GCFD(subtasks=500, length=2500, fade=0.4))
    codes, share = stream.x.values @ 2 ** np.arange(7), np.tile(np.arange(2500) / 1000, 500)
    old, new = (tables[stream.subtask - ago, codes] for ago in (1, 0))
    np.testing.assert_allclose(stream.y, old + share.clip(max=1) * (new - old), atol=1e-6)


def test_sample_counts():
    """Claim T4-5."""
    visits = np.unique(samples(GCFD(subtasks=1)).x, axis=0, return_counts=True)[1]
    assert visits.mean() == pytest.approx(117.2, abs=0.05)
    assert visits.std() == pytest.approx(117.2**0.5, rel=0.25)
    assert GCFD().lengths(0, "evaluation").sum() == 60_000_000
    assert samples(GCFD(subtasks=30)).sizes["sample"] == 450_000


def test_error_jumps_at_a_switch():
    """Claim T4-6."""
    net = Learner(activation="tanh", features=15, feature_step=0.025, output_step=0.005)
    data = simulate(GCFD(subtasks=5), {"bp": net}, runs=16, curves=[5], curve_bin=100)
    assert (data.error.sel(sample=100, curve=5) > data.final_error.sel(subtask=4)).mean() > 0.8


def test_variance_and_best_affine_fit(tables):
    inputs = np.array(list(itertools.product([1], *[[0, 1]] * 7)))
    residuals = np.linalg.lstsq(inputs, tables.T)[1] / 128
    for values, exact in [(tables.var(1), 0.3505), (residuals, 0.1582)]:
        assert values.mean() == pytest.approx(exact, abs=3 * values.std() / len(values) ** 0.5)


def test_the_threshold_is_exact_where_floats_round_up():
    stream = samples(GCFD(inputs=25, subtasks=1, length=100_000, target_features=1))
    assert abs(stream.y).mean() == pytest.approx(binom.sf(14, 25, 0.5), abs=0.005)


def test_linear_targets():
    stream = samples(Linear(), run=4)
    weights, residual, *_ = np.linalg.lstsq(stream.x.astype(float), stream.y)
    np.testing.assert_allclose(abs(weights), 1)
    assert residual < 1e-20


@pytest.mark.parametrize("change", ["redraw", "flip"])
def test_slow_bits(change):
    stream = samples(SlowlyChanging(subtasks=600, length=50, window=1, change=change))
    bits = stream.x.values.reshape(600, 50, 20)
    assert (bits[:, :, :15] == bits[:, :1, :15]).all()
    assert bits[:, :, 15:].std(1).mean() == pytest.approx(0.5, abs=0.01)
    changed = (bits[1:, 0, :15] != bits[:-1, 0, :15]).sum(1)
    assert (
        (changed == 1).all() if change == "flip" else changed.mean() == pytest.approx(7.5, abs=0.3)
    )


def test_slowly_changing_targets_have_the_variance_of_their_units():
    task = SlowlyChanging(subtasks=2000, length=1, window=1)
    squares = [float((samples(task, run=run).y ** 2).mean()) for run in range(200)]
    exact = 1 + 50 * (binom.sf(13, 20, 0.5) + binom.sf(16, 20, 0.5))
    assert np.mean(squares) == pytest.approx(exact, abs=3 * np.std(squares) / 200**0.5)


def test_random_lengths():
    lengths = np.bincount(
        samples(GCFD(subtasks=500, length=100, window=10, length_spread=0.5)).subtask
    )
    assert (lengths[1:].min(), lengths.max()) == (50, 150)


@pytest.mark.parametrize(
    ("subtask", "message"),
    [
        ((np.zeros((9, 7)), np.zeros(9)), r"Given.stream .* not \[\(10, 7\), \(10,\)\]"),
        ((np.zeros((10, 7)), np.zeros((10, 1))), "shapes"),
        ((np.zeros((10, 7)), np.full(10, np.nan)), "NaN"),
    ],
)
def test_a_stream_that_is_not_as_promised_is_refused(subtask, message):
    class Given(Task):
        def stream(self, random, lengths):
            yield subtask

    with pytest.raises(ValueError, match=message):
        samples(Given(subtasks=1, length=10, window=1))
