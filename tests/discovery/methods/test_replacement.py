"""Testers, against a plain NumPy statement of when each replaces a feature, and which."""

import numpy as np
import pytest

from regrow.discovery import (
    GCFD,
    PRR,
    RGT,
    AdaptableContinualBackprop,
    ContinualBackprop,
    L2Init,
    Learner,
    ReDo,
    samples,
    simulate,
)

NET = dict(activation="tanh", features=8, feature_step=0.05, output_step=0.02)


def after(steps, method, runs=1, **fields):
    task = GCFD(subtasks=1, length=steps, window=1)
    learner = Learner(**NET | fields, method=method)
    return simulate(task, {"one": learner}, runs=runs, weights=True).isel(learner=0)


class Reference:
    """Follows one run in float64. New random weights are the one thing that it takes from the
    kernel, by running it up to the same step."""

    def __init__(self, method, steps, decay=0.0, **fields):
        self.kernel = lambda step: after(step, method, **fields).isel(run=0)
        first = self.kernel(steps)
        self.incoming = first.initial_feature_weights.values.astype(float)
        self.initial = self.incoming.copy()
        self.outgoing, self.age, self.bias = np.zeros(8), np.zeros(8), 0.0
        self.traces, self.step = np.zeros((2, 8)), 0
        self.stream, self.decay, self.count = (
            samples(GCFD(subtasks=1, length=steps, window=1)),
            decay,
            0,
        )

    def __iter__(self):
        for x, y in zip(self.stream.x.values, self.stream.y.values, strict=True):
            self.step += 1
            hidden = np.tanh(self.incoming @ x)
            error = y - self.outgoing @ hidden - self.bias
            gradient = -2 * error * np.outer(self.outgoing * (1 - hidden**2), x)
            self.incoming -= 0.05 * (gradient + self.decay * (self.incoming - self.initial))
            self.outgoing -= 0.02 * (-2 * error * hidden + self.decay * self.outgoing)
            self.bias -= 0.02 * (-2 * error + self.decay * self.bias)
            self.age += 1
            yield hidden
        last = self.kernel(self.step)
        assert last.replacements == self.count > 2
        np.testing.assert_allclose(last.final_feature_weights, self.incoming, atol=1e-5)
        np.testing.assert_allclose(last.final_output_weights, self.outgoing, atol=1e-5)

    def replace(self, features):
        if len(features):
            now = self.kernel(self.step)
            assert np.flatnonzero(now.final_output_weights == 0).tolist() == sorted(features)
            self.incoming[features] = self.initial[features] = now.final_feature_weights[features]
            self.outgoing[features] = self.age[features] = self.traces[:, features] = 0
            self.count += len(features)

    def least(self, scores, count, age):
        mature = np.flatnonzero(self.age > age)
        return mature[np.argsort(scores[mature], kind="stable")][:count].tolist()


@pytest.mark.parametrize(("rate", "age", "decay"), [(1 / 8, 0, 0), (2 / 8, 5, 0), (1 / 8, 3, 0.5)])
def test_rgt_takes_the_least_mature_output_weights(rate, age, decay):
    rule = L2Init(strength=decay) if decay else None
    net = Reference(RGT(rate=rate, age=age), 40, decay, rule=rule)
    for _ in net:
        if net.outgoing.any():
            net.replace(net.least(abs(net.outgoing), int(rate * 8), age))
        else:  # Before the first error, every output weight is 0.
            chosen = net.least(net.outgoing, int(rate * 8), age)
            net.incoming[chosen] = net.kernel(net.step).final_feature_weights[chosen]
            net.age[chosen], net.count = 0, net.count + len(chosen)


@pytest.mark.parametrize("method", [ContinualBackprop, AdaptableContinualBackprop])
def test_continual_backprop(method):
    net, owed = Reference(method(rate=1 / 128, age=20, decay=0.9), 200), 0
    for hidden in net:
        utility, mean = net.traces
        warmth = 1 - 0.9**net.age
        mean[:] = 0.9 * mean + 0.1 * hidden
        if method is ContinualBackprop:
            score = utility[:] = 0.9 * utility + 0.1 * abs(hidden * net.outgoing)
        else:
            new = abs(hidden - mean / warmth) * abs(net.outgoing) / abs(net.incoming).mean(1)
            utility[:] = 0.9 * utility + 0.1 * new
            score = utility / warmth
        count, owed = divmod(owed + (net.age > 20).sum() / 128, 1)
        net.replace(net.least(score, int(count), 20))


def test_redo():
    net = Reference(ReDo(period=25, threshold=0.8), 110)
    for hidden in net:
        total = net.traces[0]
        total += abs(hidden)
        if net.step % 25 == 0:
            net.replace(np.flatnonzero(total / total.mean() <= 0.8).tolist())
            total[:] = 0


@pytest.mark.parametrize("method", [RGT, PRR])
@pytest.mark.parametrize(("rate", "steps"), [(1e-4, 2000), (0.1, 100)])
def test_replacement_has_the_stated_rate(method, rate, steps):
    """The first case is claim T6-33: 3 replacements in 2,000 samples."""
    counts = after(steps, method(rate=rate), runs=400, features=15).replacements
    chance = rate * 15 % 1
    variance = steps * chance * (1 - chance)
    assert counts.mean() == pytest.approx(rate * 15 * steps, abs=4 * (variance / 400) ** 0.5)
    assert counts.var() == pytest.approx(variance, rel=0.25)


def test_prr_picks_distinct_features_evenly_and_draws_them_as_at_first():
    data = after(1, PRR(rate=3 / 8), runs=1000, feature_step=0)
    is_new = (data.final_feature_weights != data.initial_feature_weights).all("input")
    assert (is_new.sum("feature") == 3).all()
    np.testing.assert_allclose(is_new.mean("run"), 3 / 8, atol=0.06)
    new = data.final_feature_weights.values[is_new.values]
    assert abs(new.mean()) < 0.003
    np.testing.assert_allclose(np.cov(new.T), 0.01 * np.eye(7), atol=1e-3)
    assert np.mean(abs(new) > 0.2) == pytest.approx(0.0455, abs=0.006)


def test_no_burst_when_features_mature():
    method = ContinualBackprop(rate=0.01, age=1000)
    assert after(1000, method).replacements == 0
    assert after(1014, method).replacements == 1


@pytest.mark.parametrize("method", [ReDo(), ContinualBackprop(rate=1e-3)])
def test_resets_lower_the_count_of_dead_units(method):
    net = dict(activation="relu", features=15, feature_step=0.1, output_step=0.02)
    learners = {"plain": Learner(**net), "reset": Learner(**net, method=method)}
    dead = simulate(GCFD(subtasks=30, length=5000), learners, runs=8).calcified[..., -10:]
    assert dead.sel(learner="reset").mean() < dead.sel(learner="plain").mean() / 2
