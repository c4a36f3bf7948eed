"""`Plastic` against the plain optimiser, and against the deep engine."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from regrow import discovery as d
from regrow.torch import Plastic

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(100, 9))
CLASSES = d.Permuted(x=X, y=X[:, :3].argmax(1), subtasks=2)
NUMBERS = d.Permuted(x=X, y=np.sin(X[:, 0]), regression=True, subtasks=2)


class Stiffest(d.Tester):
    """A user's, which reads slopes, signed weights and the error."""

    feature_traces = ("slope", "use")
    net_traces = ("error",)

    def trace_net(self, net):
        return (0.9 * net.traces.error + 0.1 * net.error,)

    def trace_feature(self, feature, net):
        use = (feature.activity * feature.output_weight) ** 2
        return 0.9 * feature.traces.slope + feature.slope, 0.9 * feature.traces.use + use

    def count(self, net):
        return 0.05 if net.traces.error > 0 else 0.01

    def score(self, feature, net):
        return feature.traces.slope + feature.traces.use + feature.output_weight


class Contrary(d.Generator):
    def merit(self, score, feature, net):
        return feature.draw * abs(feature.output_weight)

    def incoming(self, new, net):
        return net.error * new.input / d.of_feature(abs(new.input)).max - 0.5 * new.parent


def mlp(sizes, activation=nn.ReLU):
    layers = [each for a, b in zip(sizes, sizes[1:]) for each in (nn.Linear(a, b), activation())]  # noqa: B905, RUF007
    return nn.Sequential(*layers[:-1])


CASES = {
    "RGT": dict(method=d.RGT(rate=0.003, age=10)),
    "PRR": dict(method=d.PRR(rate=0.003), optimiser=d.SGD(momentum=0.9), step=0.005),
    "ReDo": dict(method=d.ReDo(period=40, threshold=0.5), rule=d.L2(strength=0.05)),
    "ContinualBackprop": dict(
        method=d.ContinualBackprop(rate=1 / 256, age=20), optimiser=d.Adam(), step=0.003
    ),
    "Adaptable": dict(
        method=d.AdaptableContinualBackprop(rate=1 / 256, age=20), rule=d.L2Init(strength=0.05)
    ),
    "WeightClipping": dict(rule=d.WeightClipping(bound=0.8)),
    "Regrowth": dict(
        rule=d.Regrowth(reach=0.5, spread=2, patience=50, ratio=0.8, proof=1, idle=0.01)
    ),
    "UPGD": dict(rule=d.UPGD(decay=0.99, noise=0), method=d.RGT(rate=0.003, age=10)),
    "Imprint": dict(method=d.RGT(rate=0.003, age=10), generator=d.Imprint(gain=2), rule=d.L2Init()),
    "PerturbedCopy": dict(method=d.ReDo(period=40, threshold=0.8), generator=d.PerturbedCopy()),
    "a user's generator": dict(
        method=d.PRR(rate=0.003), generator=Contrary(), task=NUMBERS, activation="tanh"
    ),
    "a user's": dict(method=Stiffest(age=5), activation="tanh", task=NUMBERS),
}


@pytest.mark.parametrize("case", CASES)
def test_batches_of_one_agree_with_the_deep_engine(case):
    fields = dict(activation="relu", step=0.03, task=CLASSES) | CASES[case]
    task, net = fields.pop("task"), dict(features=[12, 7], hidden_bias=True, initialisation="torch")
    learner = d.Learner(**net, **fields)
    data = d.simulate(task, {"it": learner}, seed=5, weights=True, diagnostics=False).squeeze()

    def the_engines(moment, n, like):
        weights = data[f"{moment}_weights"].values[n, : len(like), : like.shape[1]]
        return torch.tensor(weights), torch.tensor(data[f"{moment}_biases"].values[n, : len(like)])

    model = mlp(learner.sizes(task), nn.ReLU if task.classes else nn.Tanh)
    for n, layer in enumerate(model[::2]):
        layer.weight.data, layer.bias.data = the_engines("initial", n, layer.weight)
    if isinstance(learner.optimiser, d.Adam):
        plain = torch.optim.Adam(model.parameters(), fields["step"])
    else:
        plain = torch.optim.SGD(model.parameters(), fields["step"], 0.9 * bool(learner.optimiser))
    plugins = dict(method=learner.method, rule=learner.rule, generator=learner.generator)
    optimiser = Plastic(plain, model, **plugins, seed=5, bound=lambda fan_in: fan_in**-0.5)
    stream = d.samples(task, seed=5)
    for x, y in zip(torch.tensor(stream.x.values), torch.tensor(stream.y.values), strict=True):
        optimiser.zero_grad()
        out = model(x[None])
        (F.cross_entropy(out, y[None].long()) if task.classes else (y - out) ** 2).backward()
        optimiser.step()
    assert optimiser.diagnostics().replaced.sum() == data.replacements
    assert bool(data.replacements) == bool(learner.method)
    for n, layer in enumerate(model[::2]):
        expected = the_engines("final", n, layer.weight)
        torch.testing.assert_close(
            (layer.weight.data, layer.bias.data), expected, atol=1e-4, rtol=0
        )


class AddsItsLayer(d.WeightRule):
    def change(self, weight, net):
        return weight.layer - weight.value


def test_layers_are_counted_as_they_are_used():
    class Backwards(nn.Module):
        def __init__(self):
            super().__init__()
            self.head, self.norm, self.body = nn.Linear(4, 2), nn.LayerNorm(4), nn.Linear(3, 4)

        def forward(self, x):
            return self.head(self.norm(self.body(x)).relu())

    model = Backwards()
    optimiser = Plastic(torch.optim.SGD(model.parameters(), 0), model, rule=AddsItsLayer())
    model(torch.ones(2, 3)).sum().backward()
    optimiser.step()
    for layer, number in [(model.body, 1), (model.head, 2)]:
        assert all((each - number).abs().max() < 1e-5 for each in layer.parameters())


@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.SGD, torch.optim.RMSprop])
def test_a_rate_of_0_gives_the_plain_optimisers_bits(kind):
    first = nn.Sequential(
        nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout(inplace=False),
        nn.Flatten(), nn.Linear(16, 8), nn.GELU(), nn.Linear(8, 3),
    )  # fmt: skip
    states = []
    for wraps in (False, True):
        torch.manual_seed(0)
        model = copy.deepcopy(first)
        optimiser = kind(model.parameters(), 0.01)
        if wraps:
            optimiser = Plastic(optimiser, model, method=d.ContinualBackprop(rate=0, age=0))
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.05, total_steps=20)
        scaler = torch.amp.GradScaler("cpu")
        for _ in range(12):
            optimiser.zero_grad()
            for _ in range(2):
                with torch.autocast("cpu"):
                    loss = model(torch.randn(5, 2, 4, 4)).square().mean()
                scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            scaler.step(optimiser)
            scaler.update()
            schedule.step()
        states.append([model.state_dict(), torch.get_rng_state()])
    torch.testing.assert_close(*states, atol=0, rtol=0)


def test_noise_and_fresh_weights_have_their_distributions():
    def moved(rule, steps):
        torch.manual_seed(0)
        model = mlp([300, 200, 1])
        first = model[0].weight.detach().clone()
        optimiser = Plastic(torch.optim.SGD(model.parameters(), 0), model, rule=rule)
        for _ in range(steps):
            (0 * model(torch.ones(300))).backward()
            optimiser.step()
        return first, model[0].weight.detach()

    first, last = moved(d.ShrinkAndPerturb(noise=0.01), 16)
    assert (last - first).std() == pytest.approx(0.04, rel=0.02)
    assert torch.equal(*moved(d.SelectiveReinitialisation(period=3), 2))
    first, last = moved(d.SelectiveReinitialisation(period=3), 3)
    assert last.std() == pytest.approx(first.std().item(), rel=0.02)
    assert abs(np.corrcoef(first.ravel(), last.ravel())[0, 1]) < 0.02
