"""The kernel against float64 statements of each rule that share no code with it."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import stats

from regrow.discovery import (
    GCFD,
    L2,
    Activation,
    L2Init,
    Learner,
    Linear,
    Regrowth,
    SelectiveReinitialisation,
    ShrinkAndPerturb,
    SlowlyChanging,
    Task,
    WeightClipping,
    samples,
    simulate,
)

TASK = GCFD(subtasks=3, length=100, window=20)
ACTIVATIONS = {
    "identity": lambda z: z,
    "logistic": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "softsign": torch.nn.functional.softsign,
    "sine": torch.sin,
}
WEIGHTS = ["feature_weights", "feature_biases", "output_weights", "output_bias"]


class Sine(Activation):
    def respond(self, z):
        return np.sin(z), np.cos(z)


def run_one(task, **fields):
    fields = dict(activation="tanh", features=6, feature_step=0.05, output_step=0.02) | fields
    learner = Learner(**fields)
    curves = range(1, task.subtasks + 1)
    data = simulate(task, {"one": learner}, runs=[3], seed=1, weights=True, curves=curves)
    return learner, data.isel(learner=0, run=0)


def assert_matches_autograd(task, rule=lambda weight, descent, **_: weight + descent, **fields):
    learner, data = run_one(task, rule=fields.pop("plugin", None), **fields)
    activation = ACTIVATIONS[type(learner.activation).__name__.lower()]
    initial = [torch.tensor(data[f"initial_{name}"].values).double() for name in WEIGHTS]
    weights = [each.clone().requires_grad_() for each in initial]
    steps = [learner.feature_step] * 2 + [learner.output_step] * 2
    fan_ins = [task.inputs] * 2 + [learner.features] * 2
    stream, errors = samples(task, run=3, seed=1), []
    for x, y in zip(torch.tensor(stream.x.values).double(), stream.y.values, strict=True):
        hidden = activation(weights[0] @ x + weights[1])
        loss = (float(y) - weights[2] @ hidden - weights[3]) ** 2
        errors.append(loss.item())
        for n, gradient in enumerate(torch.autograd.grad(loss, weights)):
            if n != 1 or learner.hidden_bias:
                about = dict(step=steps[n], initial=initial[n], fan_in=fan_ins[n], errors=errors)
                weights[n].data = rule(weights[n].data, -steps[n] * gradient, **about)
    errors = np.reshape(errors, (task.subtasks, -1))
    close = dict(rtol=2e-3, atol=2e-5)
    np.testing.assert_allclose(data.error, errors, **close)
    np.testing.assert_allclose(data.final_error, errors[:, -task.window :].mean(1), **close)
    np.testing.assert_allclose(data.mean_error, errors.mean(1), **close)
    for name, weight in zip(WEIGHTS, weights, strict=True):
        np.testing.assert_allclose(data[f"final_{name}"], weight.detach(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_backpropagation(activation):
    assert_matches_autograd(TASK, activation=activation)


def test_fixed_features():
    assert_matches_autograd(TASK, feature_step=0, features=2)


def test_hidden_biases_and_many_inputs():
    task = SlowlyChanging(subtasks=2, length=100, window=10)
    fields = dict(hidden_bias=True, initialisation="kaiming", feature_step=0.01, output_step=0.01)
    assert_matches_autograd(task, activation="relu", **fields)


class Waves(Task):
    """Real inputs."""

    def stream(self, random, lengths):
        draws = random("inputs")
        for length in lengths:
            x = draws.normal(size=(length, self.inputs)).astype(np.float32)
            yield x, np.sin(x @ draws.normal(size=self.inputs)).astype(np.float32)


class Halved(GCFD):
    """Its codes no longer describe it."""

    def stream(self, random, lengths):
        return ((x / 2, y) for x, y in super().stream(random, lengths))


@pytest.mark.parametrize("task", [Waves, Halved])
def test_a_task_is_its_stream(task):
    assert_matches_autograd(task(inputs=3, subtasks=3, length=100, window=20), hidden_bias=True)


def test_l2():
    assert_matches_autograd(
        TASK, lambda w, descent, step, **_: w + descent - step * 0.1 * w, plugin=L2(strength=0.1)
    )


def test_l2_init():
    def rule(w, descent, step, initial, **_):
        return w + descent - step * 0.1 * (w - initial)

    assert_matches_autograd(TASK, rule, plugin=L2Init(strength=0.1))


def test_weight_clipping():
    def rule(w, descent, fan_in, **_):
        return (w + descent).clamp(-0.2 / fan_in**0.5, 0.2 / fan_in**0.5)

    assert_matches_autograd(TASK, rule, plugin=WeightClipping(bound=0.2))


def test_l2_init_by_layer():
    def rule(w, descent, step, initial, fan_in, **_):
        strength, goal = (0.1, 2 * initial) if fan_in == TASK.inputs else (0.03, initial)
        return w + descent - step * strength * (w - goal)

    assert_matches_autograd(TASK, rule, plugin=L2Init(strength=0.1, reach=0.3, spread=2))


def test_regrowth():
    """Its traces are tested apart. Here, Python works them out from the reference's errors."""
    plugin = Regrowth(strength=0.4, reach=0.5, spread=3, patience=50, ratio=0.8, proof=1)
    Traces = namedtuple("Traces", plugin.net_traces)
    seen = [Traces(0, 0, 0, 0, 0)]

    def rule(w, descent, initial, errors, fan_in, **_):
        net = SimpleNamespace(error=errors[-1] ** 0.5, traces=seen[len(errors) - 1])
        seen[len(errors) :] = [now := Traces(*map(float, plugin.trace_net(net)))]
        strength, goal = (0.4, 3 * initial) if fan_in == TASK.inputs else (0.2, initial)
        return w + descent / (1 + (now.age / 50) ** 2) + strength * now.pull * (goal - w)

    assert_matches_autograd(TASK, rule, plugin=plugin)
    assert {np.sign(each.pull) + (each.pull == 1) for each in seen} == {0, 1, 2}  # All three cases.


def test_a_decay_below_float32_resolution_still_acts():
    task = GCFD(subtasks=1, length=100_000)
    _, data = run_one(task, feature_step=1e-4, output_step=0, rule=L2(strength=1e-4))
    shrunk = 1 - data.final_feature_weights / data.initial_feature_weights
    np.testing.assert_allclose(shrunk, 1 - (1 - 1e-8) ** 100_000, rtol=1e-3)


def test_shrink_and_perturb_is_l2_plus_independent_noise():
    task = GCFD(subtasks=1, length=20_000)
    # The output weights random-walk too, so the features' gradients must stay tiny.
    rule = ShrinkAndPerturb(strength=5e7, noise=1e-3)
    _, data = run_one(task, features=400, feature_step=1e-12, output_step=0, rule=rule)
    keep = 1 - 5e-5
    noise = (data.final_feature_weights - keep**20_000 * data.initial_feature_weights).values
    deviation = 1e-3 * np.sqrt((1 - keep**40_000) / (1 - keep**2))
    assert noise.std() == pytest.approx(deviation, rel=0.05)
    assert abs(noise.mean()) < 4 * deviation / noise.size**0.5
    assert abs(np.corrcoef(noise[:, 0], noise[:, 1])[0, 1]) < 0.2


@pytest.mark.parametrize("activation", ["logistic", "tanh", "relu", "softsign"])
def test_mean_derivative_and_calcified_share(activation):
    step = {"logistic": 1e-3, "tanh": 8e-4, "relu": 2e-4, "softsign": 1e-3}[activation]
    _, data = run_one(TASK, activation=activation, features=50, deviation=3, feature_step=step)
    inputs = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 7)
    z = (inputs @ torch.tensor(data.initial_feature_weights.values).T).requires_grad_()
    (slopes,) = torch.autograd.grad(ACTIVATIONS[activation](z).sum(), z)
    assert data.mean_derivative[0] == pytest.approx(slopes.mean().item(), rel=1e-4)
    for name, means in {
        "calcified": slopes.mean(0),
        "calcified_nonzero": slopes[1:].mean(0),
    }.items():
        share = (step * means < 1e-4).double().mean().item()
        assert 0 < share < 1
        assert data[name][0] == pytest.approx(share)


def test_identical_features_stay_identical():
    """Claim T3-14."""
    _, data = run_one(Linear(), activation="identity", similarity=1, feature_step=0.01)
    weights = data.final_feature_weights.values
    assert (weights == weights[0]).all()
    assert (weights != data.initial_feature_weights).all()


@pytest.mark.parametrize("similarity", [0, 0.25, 0.75])
def test_similarity_is_the_correlation_between_features(similarity):
    learner = Learner(
        activation="identity", features=2, feature_step=1, output_step=0, similarity=similarity
    )
    data = simulate(Linear(length=1), {"one": learner}, runs=800, weights=True)
    weights = data.initial_feature_weights.transpose("feature", ...).values.reshape(2, -1)
    np.testing.assert_allclose(
        np.cov(weights), 0.01 * np.array([[1, similarity], [similarity, 1]]), atol=7e-4
    )


@pytest.mark.parametrize("initialisation", ["normal", "kaiming"])
def test_selective_reinitialisation_draws_weights_as_at_first(initialisation):
    rule = SelectiveReinitialisation(period=300, threshold=1e9)  # All of them, at the last step.
    steps = dict(feature_step=1e-3, output_step=1e-4, initialisation=initialisation)
    _, data = run_one(TASK, features=500, rule=rule, **steps)
    first, last = (data[f"{when}_feature_weights"].values.ravel() for when in ("initial", "final"))
    assert stats.ks_2samp(first, last).pvalue > 0.01
    assert abs(np.corrcoef(first, last)[0, 1]) < 0.06
    assert data.final_output_weights.std() == pytest.approx(
        data.initial_output_weights.std().item(), rel=0.1, abs=1e-9
    )
