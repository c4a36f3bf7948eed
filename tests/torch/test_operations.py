"""Rules and testers from their one definition: on tensors, and in the lanes' kernel."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import special

from regrow import discovery
from regrow.discovery import GCFD, Learner, samples, simulate
from regrow.discovery.definitions import Feature, Net, Weight
from regrow.discovery.expressions import OPERATIONS
from regrow.discovery.kernels import draws
from regrow.discovery.lanes.layout import LANES
from regrow.discovery.lanes.packing import pack
from regrow.discovery.lanes.state import initial_state
from regrow.discovery.programs import program_of
from regrow.discovery.tasks.streams import Streams
from regrow.torch.operations import function_of

INPUTS, FEATURES, STEP = 7, 6, 0.05
TASK = GCFD(subtasks=1, length=150, window=1)
SETTINGS = {  # Strong enough to matter in so few samples.
    "L2": dict(strength=0.1),
    "L2Init": dict(strength=0.1),
    "ShrinkAndPerturb": dict(strength=0.1, noise=0.01),
    "WeightClipping": dict(bound=0.3),
    "Regrowth": dict(reach=0.5, patience=50, ratio=0.8, proof=1),
    "RGT": dict(rate=0.02, age=3),
    "PRR": dict(rate=0.02),
    "ReDo": dict(period=25, threshold=0.8),
    "ContinualBackprop": dict(rate=1 / 64, age=10),
    "AdaptableContinualBackprop": dict(rate=1 / 64, age=10),
}


def apply(operation, *operands):
    tensors = (each if torch.is_tensor(each) else torch.tensor(float(each)) for each in operands)
    return function_of(operation)(*tensors)


def words(*values):
    return np.array(values).astype(np.uint32)


def on_tensors(learner):
    """Gradients are autograd's. Only the first weights and the random draws are the engine's."""
    streams, plugin = Streams(TASK, 0, "evaluation"), learner.rule or learner.method
    ((layout, _),) = pack(streams, {0: learner}, LANES)  # So that a unit is one feature.
    state = initial_state(layout, [learner] * layout.lanes, [0] * layout.lanes, streams)
    # A row for each feature: incoming weights, then the outgoing one. The last row has the bias.
    weights = torch.tensor(state.units["weights"][..., 0]).double()
    initial, ages, due, count = weights.clone(), torch.zeros(FEATURES), 0, 0
    fan_in, program = torch.tensor([7.0] * INPUTS + [FEATURES]), program_of(plugin)
    net_traces = dict.fromkeys(plugin.net_traces, 0)
    traces = {name: torch.zeros(FEATURES) for name in plugin.feature_traces}

    def hook(name, *arguments):
        return program.run(name, apply, plugin, *arguments)

    stream = samples(TASK)
    for clock, (x, y) in enumerate(zip(stream.x.values, stream.y.values, strict=True)):
        bits = draws.draw_bits(state.nets["key"][0, :1], draws.draw_bits(words(0), words(clock)))
        activity = (weights.requires_grad_()[:-1, :-1] @ torch.tensor(x).double()).tanh()
        error = float(y) - weights[:-1, -1] @ activity - weights[-1, -1]
        descent = -STEP * torch.autograd.grad(error**2, weights)[0]
        weights, activity, ages = weights.detach(), activity.detach(), ages + 1
        is_mature = ages > getattr(plugin, "age", 0)
        net = Net(error.detach(), FEATURES, is_mature.sum(), draws.uniform(bits)[0], None)
        new = hook("trace_net", net._replace(traces=SimpleNamespace(**net_traces)))
        net_traces = dict(zip(net_traces, new, strict=True))
        net = net._replace(traces=SimpleNamespace(**net_traces))
        if learner.rule:
            place = int(draws.draw_bits(words(1), words(clock))[0])
            place = place * int(state.nets["noise_period"][0]) >> 32
            noise = torch.tensor(state.noise[place:, 0][: weights.numel()]).view_as(weights)
            own = weights, descent, STEP, initial, fan_in, noise, *[None] * 4
            weights += hook("change", Weight(*own, layer=1.0 + (fan_in == FEATURES)), net)[0]
            continue
        weights += descent
        draw = torch.tensor(draws.uniform(draws.draw_bits(bits, words(*range(1, FEATURES + 1)))))
        own = (
            activity,
            1 - activity**2,
            weights[:-1, -1],
            weights[:-1, :-1].abs().mean(1),
            ages,
            draw,
        )
        new = hook("trace_feature", Feature(*own, SimpleNamespace(**traces)), net)
        traces = dict(zip(traces, new, strict=True))
        wanted, due = divmod(due + float(hook("count", net)[0]), 1)
        scores = hook("score", Feature(*own, SimpleNamespace(**traces)), net)[0].clone()
        for index in [n for n in scores.argsort(stable=True) if is_mature[n]][: int(wanted)]:
            if hook("approves", scores[index], scores.mean())[0]:
                fresh = draws.draw_bits(bits, words(*-1 - int(index) * INPUTS - np.arange(INPUTS)))
                weights[index, :-1], count = torch.tensor(0.1 * draws.normal(fresh)), count + 1
                for each in (weights[:, -1], ages, *traces.values()):
                    each[index] = 0
    return weights, count


@pytest.mark.parametrize("name", SETTINGS)
def test_tensors_agree_with_the_kernel(name):
    kind = getattr(discovery, name)
    net = dict(activation="tanh", features=FEATURES, feature_step=STEP, output_step=STEP)
    role = "rule" if issubclass(kind, discovery.WeightRule) else "method"
    learner = Learner(**net, **{role: kind(**SETTINGS[kind.__name__])})
    data = simulate(TASK, {"it": learner, "plain": Learner(**net)}, weights=True).isel(run=0)
    found, plain = data.sel(learner="it"), data.sel(learner="plain")
    weights, replacements = on_tensors(learner)
    assert replacements == found.replacements
    np.testing.assert_allclose(weights[:-1, :-1], found.final_feature_weights, atol=2e-5)
    np.testing.assert_allclose(weights[:-1, -1], found.final_output_weights, atol=2e-5)
    assert abs(found.final_feature_weights - plain.final_feature_weights).max() > 0.01


@pytest.mark.parametrize("operation", sorted(OPERATIONS - {"fma", "where"}))
def test_each_operation_is_numpys(operation):
    ufunc = getattr(np if hasattr(np, operation) else special, operation)
    values = np.array([0.2, 0.5, 0.9]) + (operation == "arccosh")
    found = apply(operation, *[torch.tensor(values), 0.5][: ufunc.nin])
    np.testing.assert_allclose(found, ufunc(*[values, 0.5][: ufunc.nin]), rtol=1e-6)
