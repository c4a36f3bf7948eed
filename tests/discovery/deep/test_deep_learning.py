"""The deep engine against float64 autograd, which takes only its first weights and draws."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from regrow.discovery import (
    GCFD,
    L2,
    PRR,
    RGT,
    SGD,
    UPGD,
    Adam,
    AdaptableContinualBackprop,
    ContinualBackprop,
    L2Init,
    Learner,
    Permuted,
    ReDo,
    Regrowth,
    SelectiveReinitialisation,
    ShrinkAndPerturb,
    WeightClipping,
    WeightRule,
    of_layer,
    of_net,
    samples,
    simulate,
    simulation,
)
from regrow.discovery.deep.state import State, layout_of
from regrow.discovery.kernels.draws import draw_bits, uniform
from regrow.discovery.tasks.streams import Streams

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 21)) * (RANDOM.random((200, 21)) < 0.4)  # Rows can be skipped.
TASK = Permuted(x=X, y=X[:, :3].argmax(1), subtasks=2, length=150)
NET = dict(activation="relu", features=[19, 7], hidden_bias=True, initialisation="torch", step=0.05)


def words(*values):
    return np.array(values).astype(np.uint32)


class Reference:
    """`w` is each layer's weights (feature, input), then its biases, and so on."""

    def __init__(self, learner, task):
        streams = Streams(task, 0, "evaluation")
        self.learner, self.task = learner, task
        self.engine = State(layout_of(learner, streams), learner, streams, 0)
        self.w = [torch.tensor(each).double() for layer in self.engine.weights for each in layer]
        self.initial = [each.clone() for each in self.w]
        self.kept = [{} for _ in self.w]  # Each weight's own state, by name.
        self.units = [{"age": torch.zeros(size)} for size in learner.layers]
        self.due, self.replaced, self.errors, self.time = [0] * len(self.units), 0, [], 0

    def state(self, k, name):
        return self.kept[k].setdefault(name, torch.zeros_like(self.w[k]))

    def run(self, rule, tester):
        stream = samples(self.task)
        inputs = torch.tensor(stream.x.values).double()
        if self.learner.standardise:
            inputs = standardised(inputs, self.learner.standardise_floor)
        for x, y in zip(inputs, stream.y.values, strict=True):
            self.bits = draw_bits(self.engine.nets["key"], draw_bits(words(0), words(self.time)))
            self.time += 1
            self.g = self.gradients(x, y)
            descents = list(map(self.descent, range(len(self.w))))
            new = [
                rule(self, k, self.w[k], d) if rule else self.w[k] + d
                for k, d in enumerate(descents)
            ]
            for k, each in enumerate(new):
                is_last = k >= len(new) - 2
                if is_last or (
                    self.learner.feature_step and (self.learner.hidden_bias or k % 2 == 0)
                ):
                    self.w[k] = each
            if tester:
                self.test(tester)

    def gradients(self, x, y):
        w, self.h = [each.clone().requires_grad_() for each in self.w], []
        for weights, biases in zip(w[:-2:2], w[1:-2:2], strict=True):
            x = getattr(torch, type(self.learner.activation).__name__.lower())(weights @ x + biases)
            self.h.append(x.detach())
        out = w[-2] @ x + w[-1]
        loss = -out.log_softmax(0)[int(y)] if self.task.classes else (float(y) - out[0]) ** 2
        self.errors.append((1 - (-loss).exp()).item() ** 2 if self.task.classes else loss.item())
        self.scores = [*getattr(self, "scores", []), (loss.item(), float(out.argmax() == y))]
        return torch.autograd.grad(loss, w)

    def step(self, k):
        return self.learner.output_step if k >= len(self.w) - 2 else self.learner.feature_step

    def descent(self, k):
        how, g, age = self.learner.optimiser, self.g[k], self.state(k, "age").add_(1)
        if isinstance(how, Adam):
            m = self.state(k, "m").lerp_(g, 1 - how.beta1) / (1 - how.beta1**age)
            v = self.state(k, "v").lerp_(g**2, 1 - how.beta2) / (1 - how.beta2**age)
            return -self.step(k) * m / (v.sqrt() + how.epsilon)
        return -self.step(k) * self.state(k, "b").mul_(how.momentum if how else 0).add_(g)

    def row_bits(self, k):
        rows = words(*range(self.w[k].shape[1] if k % 2 == 0 else 1))
        return draw_bits(draw_bits(self.bits, words(-2 - k)), rows)

    def noise(self, k):
        places = (self.row_bits(k) >> 20) + np.arange(len(self.w[k]))[:, None]
        return torch.tensor(self.engine.noise[places]).reshape(self.w[k].shape)

    def fresh(self, k):
        drawn = uniform(draw_bits(self.row_bits(k), words(*range(1, len(self.w[k]) + 1))[:, None]))
        return torch.tensor(2 * drawn - 1).reshape(self.w[k].shape) / self.fan_in(k) ** 0.5

    def fan_in(self, k):
        return self.w[k - k % 2].shape[1]

    def test(self, tester):
        chosen = []
        for n, units in enumerate(self.units):
            bits = draw_bits(self.bits, words(-(2**30) - n - 1)) if n else self.bits
            incoming = torch.column_stack(self.w[2 * n : 2 * n + 2]).abs().mean(1)
            layer = SimpleNamespace(
                units=units, age=units["age"].add_(1), h=self.h[n], time=self.time,
                incoming=incoming, outgoing=self.w[2 * n + 2].abs().mean(0), draw=uniform(bits)[0],
                draws=torch.tensor(uniform(draw_bits(bits, words(*range(1, len(incoming) + 1))))),
            )  # fmt: skip
            layer.is_mature = layer.age > self.learner.method.age
            count, scores, limit = tester(layer)
            wanted, self.due[n] = divmod(self.due[n] + float(count), 1)
            order = [i for i in scores.argsort(stable=True).tolist() if layer.is_mature[i]]
            chosen += [(n, i, bits) for i in order[: int(wanted)] if scores[i] <= limit]
        for n, i, bits in sorted(chosen, key=lambda each: -each[0]):
            fan_in, self.replaced = self.fan_in(2 * n), self.replaced + 1
            drawn = 2 * uniform(draw_bits(bits, words(*-1 - i * fan_in - np.arange(fan_in)))) - 1
            for k, place in [(2 * n, i), (2 * n + 1, i), (2 * n + 2, (slice(None), i))]:
                for each in (self.w[k], self.initial[k], *self.kept[k].values()):
                    each[place] = 0
            self.w[2 * n][i] = self.initial[2 * n][i] = torch.tensor(drawn).double() / fan_in**0.5
            for each in self.units[n].values():
                each[i] = 0


def standardised(x, floor, rate=0.01):
    """From the weighted moments of the samples so far."""
    weights = torch.zeros(len(x), dtype=x.dtype)
    for t in range(len(x)):
        share = max(rate, 1 / (t + 1))
        weights *= 1 - share
        weights[t] = share
        mean = weights @ x
        yield (x[t] - mean) / (weights @ (x - mean) ** 2 + floor).sqrt()


def regrowth(net, k, w, descent):
    """Its traces are tested apart. Here, Python works them out from the reference's errors."""
    plugin = net.learner.rule
    if k == 0:
        old = getattr(net, "traces", SimpleNamespace(**dict.fromkeys(plugin.net_traces, 0)))
        new = plugin.trace_net(SimpleNamespace(error=net.errors[-1] ** 0.5, traces=old))
        net.traces = SimpleNamespace(**dict(zip(plugin.net_traces, map(float, new), strict=True)))
    strength, goal = (0.4, 2 * net.initial[k]) if k < 2 else (0.2, net.initial[k])
    pull = ((net.g[k] == 0) * (plugin.idle or 0)).clamp(min=strength * net.traces.pull)
    return w + descent / (1 + (net.traces.age / 50) ** 2) + pull * (goal - w)


def upgd(net, k, w, descent):
    if k == 0:
        utilities = [net.state(j, "u").lerp_(-g * net.w[j], 0.01) for j, g in enumerate(net.g)]
        net.greatest = max(each.max() for each in utilities)
    shield = torch.sigmoid(net.state(k, "u") / (1 - 0.99 ** net.state(k, "age")) / net.greatest)
    return (1 - 0.05 * 0.01) * w - 0.05 * (net.g[k] + 0.1 * net.noise(k)) * (1 - shield)


def selective(net, k, w, descent):
    utility = (net.g[k] * w).abs()
    goes = (utility <= 0.1 * utility.mean()) & (net.time % 70 == 0)
    return torch.where(goes, net.fresh(k), w + descent)


class Normalised(WeightRule):
    """Clips the whole gradient's norm, and pulls each layer's least weight towards its mean."""

    def change(self, weight, net):
        norm = np.sqrt(of_net(weight.gradient**2).sum)
        layer = of_layer(weight.value)
        shift = 0.01 * (layer.mean - layer.min) * (of_net(abs(weight.value)).mean - weight.value)
        return weight.descent / max(norm, 1) + shift


def normalised(net, k, w, descent):
    norm, size = (torch.cat([each.ravel() for each in all_]) for all_ in (net.g, net.w))
    shift = 0.01 * (w.mean() - w.min()) * (size.abs().mean() - w)
    return w + descent / max(norm.norm(), 1) + shift


JUMPY = dict(strength=0.4, reach=0.5, spread=2, patience=50, ratio=0.8, proof=1)
RULES = {
    "l2": (L2(strength=0.05), lambda net, k, w, d: w + d - net.step(k) * 0.05 * w),
    "l2_init": (
        L2Init(strength=0.05),
        lambda net, k, w, d: w + d - net.step(k) * 0.05 * (w - net.initial[k]),
    ),
    "perturb": (
        ShrinkAndPerturb(strength=0.05, noise=0.003),
        lambda net, k, w, d: w + d - net.step(k) * 0.05 * w + 0.003 * net.noise(k),
    ),
    "clipping": (
        WeightClipping(bound=0.8),
        lambda net, k, w, d: (w + d).clamp(-0.8 / net.fan_in(k) ** 0.5, 0.8 / net.fan_in(k) ** 0.5),
    ),
    "regrowth": (Regrowth(**JUMPY), regrowth),
    "idle": (Regrowth(**JUMPY, idle=0.01), regrowth),
    "upgd": (UPGD(decay=0.99), upgd),
    "selective": (SelectiveReinitialisation(period=70, threshold=0.1), selective),
    "normalised": (Normalised(), normalised),
    None: (None, None),
}


def running(layer, name, value):
    return layer.units.setdefault(name, torch.zeros_like(value)).lerp_(value, 0.01)


def redo(layer):
    total = layer.units.setdefault("total", torch.zeros_like(layer.h))
    total.mul_(layer.time % 40 != 1).add_(layer.h.abs())
    return len(total) * (layer.time % 40 == 0), total, 0.5 * total.mean()


def continual(layer):
    return layer.is_mature.sum() / 256, running(layer, "u", layer.h.abs() * layer.outgoing), np.inf


def adaptable(layer):
    warmth = 1 - 0.99 ** layer.age.double()
    surprise = (layer.h - running(layer, "h", layer.h) / warmth).abs()
    utility = running(layer, "u", surprise * layer.outgoing / layer.incoming)
    return layer.is_mature.sum() / 256, utility / warmth, np.inf


def by_chance(scores):
    return lambda layer: (int(0.003 * len(layer.h) + layer.draw), getattr(layer, scores), np.inf)


TESTERS = {
    "rgt": (RGT(rate=0.003, age=20), by_chance("outgoing")),
    "prr": (PRR(rate=0.003), by_chance("draws")),
    "redo": (ReDo(period=40, threshold=0.5), redo),
    "continual": (ContinualBackprop(rate=1 / 256, age=20), continual),
    "adaptable": (AdaptableContinualBackprop(rate=1 / 256, age=20), adaptable),
    None: (None, None),
}


def assert_matches_autograd(task=TASK, rule=None, tester=None, **fields):
    learner = Learner(**NET | fields, rule=RULES[rule][0], method=TESTERS[tester][0])
    data = simulate(task, {"it": learner}, weights=True, diagnostics=False).squeeze()
    reference = Reference(learner, task)
    reference.run(RULES[rule][1], TESTERS[tester][1])
    assert data.replacements == reference.replaced
    assert bool(reference.replaced) == bool(tester)
    for k, expected in enumerate(reference.w):
        found = data["final_biases" if k % 2 else "final_weights"].values[k // 2]
        np.testing.assert_allclose(found[tuple(map(slice, expected.shape))], expected, atol=1e-4)
    losses, right = np.reshape(reference.scores, (task.subtasks, -1, 2)).mean(1).T
    np.testing.assert_allclose(data.get("loss", data.mean_error), losses, rtol=1e-4)
    if task.classes:
        np.testing.assert_allclose(data.accuracy, right, atol=1e-6)


@pytest.mark.parametrize("rule", RULES)
def test_rules(rule):
    assert_matches_autograd(rule=rule)


@pytest.mark.parametrize("tester", list(TESTERS)[:-1])
def test_testers(tester):
    assert_matches_autograd(tester=tester)


@pytest.mark.parametrize(
    "fields",
    [
        dict(optimiser=SGD(momentum=0.9), step=0.01, tester="rgt"),
        dict(optimiser=Adam(), step=0.003),
        dict(optimiser=Adam(beta2=0.99), step=0.003, tester="continual", rule="l2_init"),
        dict(rule="upgd", tester="redo"),
        dict(rule="clipping", tester="adaptable"),
        dict(rule="l2_init", features=[130, 16, 120], hidden_bias=False),
        dict(rule="l2", feature_step=0),
        dict(standardise=True, activation="tanh", step=0.02),
        dict(standardise=True, standardise_floor=0.5),
        dict(task=GCFD(subtasks=2, length=150, window=9), tester="continual", step=0.02),
        dict(task=Permuted(x=X, y=np.arange(200) % 20, change="labels", subtasks=2)),
    ],
    ids=lambda fields: "-".join(fields),
)
def test_combinations(fields):
    assert_matches_autograd(**fields)


def test_the_reference_optimisers_are_torchs():
    for own, theirs in {
        Adam(): torch.optim.Adam,
        SGD(momentum=0.9): lambda *given: torch.optim.SGD(*given, momentum=0.9),
    }.items():
        reference = Reference(Learner(**NET, optimiser=own), TASK)
        weights = reference.w[0].clone()
        optimiser = theirs([weights], 0.05)
        for _ in range(5):
            weights.grad = torch.randn_like(weights)
            optimiser.step()
            reference.g = [weights.grad]
            reference.w[0] += reference.descent(0)
        torch.testing.assert_close(weights, reference.w[0])


@pytest.mark.parametrize(
    "fields",
    [
        dict(activation="softsign", hidden_bias=True, rule=RULES["regrowth"][0]),
        dict(method=TESTERS["adaptable"][0], hidden_bias=True, rule=RULES["l2_init"][0]),
        dict(method=TESTERS["prr"][0], initialisation="kaiming", activation="relu"),
        dict(method=TESTERS["rgt"][0], feature_step=0),
        dict(optimiser=Adam(), step=0.002, method=TESTERS["continual"][0], hidden_bias=True),
        dict(optimiser=SGD(momentum=0.5), rule=Normalised(), hidden_bias=True, step=0.01),
        dict(generator="Imprint", method=TESTERS["rgt"][0], rule="L2Init", hidden_bias=True),
        dict(generator="PerturbedCopy", method=ReDo(period=40, threshold=0.9), hidden_bias=True),
        dict(rule=UPGD(decay=0.99, noise=0), method=TESTERS["redo"][0]),
    ],
    ids=lambda fields: "-".join(fields),
)
def test_the_two_engines_agree(fields, monkeypatch):
    learners = {"it": Learner(**dict(activation="tanh", features=18, step=0.02) | fields)}
    task = GCFD(subtasks=3, length=150, window=20, target_noise=0.1)
    wanted = dict(runs=2, weights=True, curves=[2], curve_bin=40, diagnostics=True)
    in_lanes = simulate(task, learners, **wanted)
    monkeypatch.setattr(simulation, "fits", lambda *_: False)
    alone = simulate(task, learners, **wanted)
    assert not in_lanes.identical(alone)
    for name, values in in_lanes.items():
        slack = 0.011 if name == "effective_rank" else 2e-5  # It is rounded.
        np.testing.assert_allclose(alone[name], values, atol=slack, rtol=1e-3, err_msg=name)


def test_a_decay_below_float32_resolution_still_acts():
    task = Permuted(x=X, y=X[:, 0] > 0, subtasks=1, length=100_000)
    net = NET | dict(initialisation="normal", feature_step=1e-4, output_step=0)
    data = simulate(task, {"it": Learner(**net, rule=L2(strength=1e-4))}, weights=True).squeeze()
    shrunk = (1 - data.final_weights / data.initial_weights).sel(layer=1)
    # Each rounding is right on average, so a weight's error is a random walk of about 1%.
    np.testing.assert_allclose(shrunk.mean(), 1 - (1 - 1e-8) ** 100_000, rtol=1e-3)
    assert shrunk.std() < 0.02 * shrunk.mean()
