"""Every claim holds in made-up results that are as its source describes, and fails in others."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from regrow.reproductions.logic import SaysNothing, Verdict
from regrow.reproductions.paper import claims as paper
from regrow.reproductions.paper.published import BY_ARM, FROZEN, QUEUE_SIZES
from regrow.reproductions.thesis.claims import backpropagation, diversity, replacement
from regrow.reproductions.thesis.claims.chapters import ALL, Chapters

ALGORITHMS = ["bp", "bp+rgt", "bp+prr", "fixed", "rgt", "prr"]
ERRORS = {  # Early and late under BP, the same under BP+RGT, and always under BP+PRR.
    "logistic-15": (0.05, 0.14, 0.03, 0.035, 0.1),
    "logistic-40": (0.01, 0.11, 0.01, 0.045, 0.04),
    "relu-15": (0.08, 0.35, 0.07, 0.145, 0.1),
    "relu-40": (0.03, 0.355, 0.02, 0.17, 0.09),
    "softsign-15": (0.04, 0.05, 0.03, 0.032, 0.09),
    "softsign-40": (0.01, 0.02, 0.005, 0.008, 0.06),
}
SLOPES = dict(zip(ERRORS, [0.12, 0.08, 0, 0, 0.3, 0.2], strict=True))  # Late, under BP.
CALCIFIED = dict(
    zip(ERRORS, [(0.2, 0.01), (0.4, 0.2), *[(1, 0.8)] * 2, *[(0, 0)] * 2], strict=True)
)


def along(name, values):
    return xr.DataArray(values, {name: values})


def one_cell(net, algorithm):
    like, place = net.replace("tanh", "logistic"), ALGORITHMS.index(algorithm)
    *errors, at_random = ERRORS[like]
    early, late = [errors[:2], errors[2:], [at_random] * 2, *[[0.16] * 2] * 2, [0.19] * 2][place]
    slope = [SLOPES[like], 0.5, 0.9, 1, 1, 1][place]
    calcified = [*CALCIFIED[like], CALCIFIED[like][0] / 200, 0, 0, 0][place]

    def at(subtask):
        done = ((subtask - 30) / 370).clip(0, 1)
        error = early * (1.1 - subtask / 150).where(subtask <= 30, 1) + (late - early) * done
        values = error, 1 + (slope - 1) * done, calcified * done
        return dict(zip(["final_error", "mean_derivative", "calcified"], values, strict=True))

    cell = xr.Dataset(at(along("block", np.arange(100, 4001, 100))))
    cell = cell.assign({f"early_{k}": v for k, v in at(along("subtask", np.arange(1, 31))).items()})
    within = 0.3 * np.exp(-along("stretch", np.arange(500, 15_001, 500)) / 300)
    cell["error"] = at(along("curve", [1, 30, 1000, 4000]))["final_error"] + within
    cell["feature_step"] = int(net[-2:]) / 100
    return cell


def thesis_runs():
    cells = [[one_cell(net, algorithm) for algorithm in ALGORITHMS] for net in ALL]
    runs = xr.combine_nested(cells, ["net", "algorithm"], data_vars="all")
    runs = runs.expand_dims(run=[0, 1]).assign(feature_step=runs.feature_step)
    bowl = pd.DataFrame(
        product([1, 2, 3], repeat=2), columns=["feature_step", "scaled_output_step"]
    )
    bowl = bowl.assign(score=((bowl - 2) ** 2).sum(axis=1), gap_to_best_se=0.1).sort_values("score")
    sweep = bowl.set_axis(pd.RangeIndex(1, 10, name="rank")).to_xarray()
    names = {"net": ALL, "algorithm": ALGORITHMS}
    return [runs.assign_coords(names), sweep.expand_dims(net=ALL, algorithm=["bp"])]


def diversity_runs():
    errors = [
        0.4,
        0.1,
        0.2,
        0.2,
        0.2,
        0.4,
        0.001,
        0.03,
        0.05,
        0.06,
        0.4,
        0.001,
        0.001,
        0.05,
        0.06,
        0.4,
    ]
    nets = [f"identity-{m}-{s:g}" for m, s in diversity.CELLS]
    by_net = xr.DataArray(errors, {"net": nets}).expand_dims(algorithm=["swept", "published"])
    steps = dict.fromkeys(["feature_step", "output_step"], by_net)
    return [xr.Dataset(steps | {"late_final_error": by_net.expand_dims(run=[0, 1])})]


def growing():
    basic = np.array(BY_ARM["basic"])
    basic[2] = FROZEN
    accuracy = BY_ARM | {"basic": basic, "frozen": [FROZEN] * 5, "batch": basic + 1}
    accuracy |= dict.fromkeys(["constant rate", "reversed rates", "high step"], basic - 1)
    table = pd.DataFrame(accuracy, pd.Index(QUEUE_SIZES, name="queue_size")).rename_axis(
        columns="arm"
    )
    scores = xr.Dataset({"accuracy": table})
    others = dict(accuracy_of_final_queue=30, confidence_of_leavers=0.7, weight_change=0.01)
    others |= dict(
        confidence_of_final_queue=0.3, confidence_wait_correlation=-0.5, disagreement=0.05
    )
    scores = scores.assign({name: 0 * scores.accuracy + value for name, value in others.items()})
    scores["accuracy_of_leavers"] = scores.accuracy + scores.queue_size / 250
    is_single = ~scores.arm.str.contains("batch") + 0 * scores.accuracy
    scores = scores.assign(updates=1000 + 2000 * is_single, confident_wait=10 + 10 * is_single)
    swapped = xr.DataArray([[55, 56]], {"queue_size": [5000], "arm": ["frozen", "basic"]})
    both = scores.assign_attrs(stream_length=10_000), swapped.to_dataset(name="accuracy")
    return [each.expand_dims(network=[1, 2]) for each in both]


def trees():
    depth = along("depth", np.arange(3, 11)) + 0 * along("seeding_share", [0.2, 0.5, 0.8])
    noise = along("shuffle", [-1, 1]) / 10
    depth = depth + 0 * noise
    values = {"frozen": 8 * depth, "growing": 8 * depth + 3 * (depth < 6) + noise * (depth < 10)}
    return [xr.Dataset(values | {"seeding_accuracy": 10 * depth, "updates": 10 * (10 - depth)})]


KINDS = [
    (backpropagation.CLAIMS + replacement.CLAIMS, thesis_runs, Chapters),
    (diversity.CLAIMS, diversity_runs, lambda runs: diversity.Diversity(runs, "swept")),
    (paper.CLAIMS, growing, paper.Growing),
    (paper.TREE_CLAIMS, trees, paper.Trees),
]


def spoiled(values):
    """Moved, or out of place along one dimension."""
    for dim in sorted(set(values.dims) - {"run", "network", "shuffle"}):
        yield values.roll({dim: 1})
        yield values.copy(data=values.isel({dim: slice(None, None, -1)}))
        yield values.where(values[dim] != values[dim][0], 3 * abs(values))
    yield from (0 * values, values + 1, values - 1)


@cache
def worlds(make, wrap):
    """The results as described, and others with one variable spoiled, each variable in turn."""
    parts, others = make(), []
    for place, part in enumerate(parts):
        for name, values in part.items():
            for turn, each in enumerate(spoiled(values)):
                own = [*parts[:place], part.assign({name: each}), *parts[place + 1 :]]
                others.append((turn, wrap(*own)))
    return wrap(*parts), [results for _, results in sorted(others, key=lambda each: each[0])]


def verdict(test, results):
    try:
        with np.errstate(all="ignore"):
            return test(results).verdict
    except SaysNothing:
        return None


@pytest.mark.xdist_group("predicates")
@pytest.mark.parametrize(
    ("test", "make", "wrap"),
    [
        pytest.param(test, make, wrap, id=f"{claim.id} {sense}".strip())
        for claims, make, wrap in KINDS
        for claim in claims
        for sense, test in {"": claim.test, **claim.senses}.items()
    ],
)
def test_a_claim_can_hold_and_can_fail(test, make, wrap):
    as_described, others = worlds(make, wrap)
    found = test(as_described)
    assert found.verdict == Verdict.REPRODUCED, found.measured[0]
    assert any(verdict(test, each) == Verdict.CONTRADICTED for each in others)
