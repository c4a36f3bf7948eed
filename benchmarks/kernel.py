"""`simulate` against JAX and eager PyTorch, in nanoseconds for one update of one learner.

Our times include drawing the samples and taking every measurement; the baselines' include neither.
"""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from timing import best_seconds, one_core, show

from regrow.discovery import GCFD, Learner, samples, simulate

STEP = 0.01
TESTERS = ["RGT", "PRR", "ReDo", "ContinualBackprop", "AdaptableContinualBackprop"]
RULES = ["L2", "L2Init", "WeightClipping", "Regrowth", "ShrinkAndPerturb"]
PLUGINS = {name: {"rule" if name in RULES else "method": name} for name in TESTERS + RULES}


def ours(features=15, runs=64, threads=1, task=None, repeats=3, **fields):
    task = task or GCFD(subtasks=max(1, 60_000 // max(runs, 16) // max(features, 15)) * threads)
    fields = dict(activation="tanh", feature_step=STEP, output_step=STEP / features) | fields
    learners = {"one": Learner(features=features, **fields)}
    taken = best_seconds(
        lambda: simulate(task, learners, runs=runs, threads=threads, progress=False), repeats
    )
    return 1e9 * taken / (runs * task.subtasks * task.length)


def jax_scan(features, runs, layout, steps=2000):
    import jax
    import jax.numpy as jnp

    def step_with_autodiff(weights, sample):
        def loss(weights):
            return (sample[1] - weights[1] @ jnp.tanh(weights[0] @ sample[0]) - weights[2]) ** 2

        error, gradients = jax.value_and_grad(loss)(weights)
        return jax.tree.map(lambda w, g: w - STEP * g, weights, gradients), error

    def step_by_hand(weights, sample):
        """Elementwise, so it serves one run or a last axis of runs."""
        (incoming, outgoing, bias), (x, y) = weights, sample
        hidden = jnp.tanh(sum(incoming[i] * x[i] for i in range(7)))
        error = y - (outgoing * hidden).sum(0) - bias
        push = 2 * STEP * error
        incoming += x[:, None] * (push * outgoing * (1 - hidden**2))
        return (incoming, outgoing + push * hidden, bias + push), error**2

    random = np.random.default_rng(0)
    shapes = [(features, 7) if layout == "autodiff" else (7, features), (features,), ()]
    weights = tuple(random.normal(0, 0.1, (*shape, runs)) for shape in shapes)
    stream = random.integers(2, size=(steps, 7, runs)), random.integers(2, size=(steps, runs))
    arrays = jax.tree.map(lambda each: jnp.asarray(each, jnp.float32), (weights, stream))
    step = step_with_autodiff if layout == "autodiff" else step_by_hand

    def learn(weights, stream):
        return jax.lax.scan(step, weights, stream)  # Unrolling it gained nothing.

    if layout != "runs last":
        learn, arrays = (
            jax.vmap(learn),
            jax.tree.map(lambda each: jnp.moveaxis(each, -1, 0), arrays),
        )
    compiled = jax.jit(learn)
    return 1e9 * best_seconds(lambda: jax.block_until_ready(compiled(*arrays))) / (steps * runs)


def eager_torch(features):
    import torch

    torch.set_num_threads(1)
    layers = torch.nn.Linear(7, features, bias=False), torch.nn.Tanh(), torch.nn.Linear(features, 1)
    model = torch.nn.Sequential(*layers)
    optimiser = torch.optim.SGD(model.parameters(), STEP)
    stream = samples(GCFD(subtasks=1, length=2000))
    inputs, targets = torch.tensor(stream.x.values).float(), torch.tensor(stream.y.values)[:, None]

    def learn():
        for x, y in zip(inputs, targets, strict=True):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(model(x), y).backward()
            optimiser.step()

    return 1e9 * best_seconds(learn) / len(inputs)


def headline():
    task = GCFD(subtasks=100)
    two, one = ours(runs=128, threads=2, task=task), ours(runs=128, task=task)
    show("`simulate`, 2 threads against 1", two, one, "ns", "1.9x")
    with one_core():
        for features in (15, 23, 40):
            mine, layouts = ours(features), ("autodiff", "runs first", "runs last")
            ways = itertools.product((16, 160), layouts)
            times = {way: jax_scan(features, *way) for way in ways}
            for allowed, name in [(layouts, "the best JAX"), (layouts[:1], "JAX with autodiff")]:
                runs, layout = min((way for way in times if way[1] in allowed), key=times.get)
                what = f"`simulate`, {features} features, against {name} ({runs} runs, {layout})"
                show(what, mine, times[runs, layout], "ns", "8x" if allowed == layouts else "")
        show(
            "`simulate`, 15 features, against eager PyTorch",
            ours(),
            eager_torch(15),
            "ns",
            "5,000x",
        )


def methods():
    with one_core():
        for features in (15, 40):
            plain = ours(features)
            for name, fields in PLUGINS.items():
                target = "0.25x" if name == "ShrinkAndPerturb" else "0.5x"
                found = ours(features, repeats=2, **fields)
                show(f"{name}, {features} features, against plain BP", found, plain, "ns", target)


def earlier():
    """Beside another commit's source: `EARLIER=path/to/src python benchmarks/run.py earlier`."""
    if "EARLIER" not in os.environ:
        return

    def theirs(features, **fields):
        script = f"from kernel import ours; print(ours({features}, runs=32, **{fields!r}))"
        paths = os.pathsep.join([os.environ["EARLIER"], str(Path(__file__).parent)])
        command = [sys.executable, "-c", script]
        return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))

    cases = {"BP": {}, "Fixed features": {"feature_step": 0}} | PLUGINS
    with one_core():
        for features, (name, fields) in itertools.product((15, 40), cases.items()):
            mine = ours(features, runs=32, **fields)
            show(f"{name}, {features} features", mine, theirs(features, **fields), "ns", "1x")


def shapes():
    cases = {
        "1 run": dict(runs=1),
        "Fixed features": dict(feature_step=0),
        "1,000 runs": dict(runs=1000),
        "Ten times the subtasks": dict(task=GCFD(subtasks=620), repeats=1),
        "5 features": dict(features=5),
        "200 features": dict(features=200),
        "30 inputs": dict(task=GCFD(inputs=30, subtasks=40)),
        "Subtasks of 100 samples": dict(task=GCFD(subtasks=5000, length=100, window=10)),
    }
    with one_core():
        usual = ours()
        for name, case in cases.items():
            show(f"{name}, against 64 runs of 15 features", ours(**case), usual, "ns")
