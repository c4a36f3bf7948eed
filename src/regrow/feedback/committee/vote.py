"""Lets the labels decide how far to trust each member, and whether to overrule the frozen model.

A pool is the weighted mean of some answers that has had the least Brier loss of late. When labels
come in runs, a member that has just learned a sample's neighbours looks better than it was when the
sample came. So answers are kept until their labels come, and the last word rests on those.
"""

from typing import Any

import numpy as np

from regrow.feedback.models.compiling import kernel
from regrow.feedback.state import Notes

# Each pool's horizon, in labels. The first two judge the members' answers on arrival; the others
# judge their present ones, which show a drift sooner. The last pool weighs those four.
HORIZONS, PATIENT = (100.0, 1000.0, 20.0, 100.0, 1000.0), 2
POOLS = len(HORIZONS) - 1
RIDGE = 2.0  # Holds weights near their prior until labels say otherwise.
TRIAL_HORIZONS = 200.0, 3000.0, 100.0  # The last trial is of present answers.
MOST_SLOTS, MOST_KEPT = 2**14, 2**22  # Samples, and numbers, that wait for labels.
LOOK_BACK, RUN_HORIZON = 256, 1000  # In labels, to tell how much they come in runs.
INDEPENDENT = 1.5  # Where runs are longer, present answers count for nothing.
UNFOUND = 20  # After so many labels in a row with no kept answer, present answers stand in.

compiled = kernel("contract", "reassoc")


def blank(members: int, classes: int) -> Notes:
    """The first member is the frozen model."""
    size = max(members, POOLS)
    priors = np.zeros((POOLS + 1, size))
    priors[:POOLS, :members], priors[POOLS, :PATIENT] = 1 / members, 1 / PATIENT
    slots = _slots((members + POOLS + 1) * classes)
    return {
        "priors": priors,
        "weights": priors.copy(),
        "products": np.zeros((POOLS + 1, size, size)),
        # The vote's lead; its variance, by labels and by runs of them; and its lead in this run.
        "trials": np.zeros((len(TRIAL_HORIZONS), 4)),
        "status": np.array([0, UNFOUND]),  # Whether the vote stands; and labels unfound.
        "latest": np.full(LOOK_BACK, -1, np.int16),
        "runs": np.zeros(3),  # Labels; and of late, the changes and those that chance would give.
        "keys": np.zeros(slots, np.uint64),
        "kept": np.zeros((slots, members + POOLS + 1, classes), np.float32),
    }


def _slots(numbers: int) -> int:
    return min(MOST_SLOTS, 1 << (MOST_KEPT // numbers).bit_length() - 1)


def with_another_class(vote: Notes) -> Notes:
    _, answers, classes = vote["kept"].shape
    slots = _slots(answers * (classes + 1))
    kept = np.pad(vote["kept"][:slots], [(0, 0), (0, 0), (0, 1)])
    return {"keys": vote["keys"][:slots].copy(), "kept": kept}


def cast(
    vote: Notes, rows: np.ndarray, labels: np.ndarray, answers: np.ndarray, caution: float
) -> np.ndarray:
    """Takes (event, member, class), and gives (event, class). `rows` tell the samples apart."""
    names = "priors", "weights", "products", "trials", "status", "latest", "runs", "keys", "kept"
    said = np.empty((len(answers), answers.shape[2]), np.float32)
    bits = np.ascontiguousarray(rows, np.float32).reshape(len(rows), -1).view(np.uint32)
    _run(tuple(vote[name] for name in names), bits, labels, answers, float(caution), said)
    return said


@compiled
def _mix(weights: Any, answers: Any, mean: Any) -> None:
    mean[:] = 0
    for member in range(len(answers)):
        weight = np.float32(weights[member])
        if weight > 0:
            for label in range(len(mean)):
                mean[label] += weight * answers[member, label]


@compiled
def _error_products(answers: Any, truth: int, products: Any) -> None:
    for one in range(len(answers)):
        for other in range(one + 1):
            product = np.float32(0)
            for label in range(answers.shape[1]):
                product += answers[one, label] * answers[other, label]
            errors = product - answers[one, truth] - answers[other, truth] + 1
            products[one, other] = products[other, one] = errors + 1e-12  # Never subnormal.


@compiled
def _reweigh(weights: Any, prior: Any, sums: Any, new: Any, size: int, horizon: float) -> None:
    """The loss is a quadratic in the weights. Each pass moves weight from the worst to the best."""
    for one in range(size):
        for other in range(size):
            sums[one, other] = sums[one, other] * (1 - 1 / horizon) + new[one, other]
    for _ in range(3):
        best, worst, least, most = 0, 0, np.inf, -np.inf
        for one in range(size):
            slope = RIDGE * (weights[one] - prior[one])
            for other in range(size):
                slope += sums[one, other] * weights[other]
            if slope < least:
                best, least = one, slope
            if slope > most and weights[one] > 0:
                worst, most = one, slope
        curvature = sums[best, best] + sums[worst, worst] - 2 * sums[best, worst] + 2 * RIDGE
        moved = min(weights[worst], (most - least) / curvature)
        weights[best] += moved
        weights[worst] -= moved


@compiled
def _run_length(latest: Any, runs: Any, truth: int) -> tuple[float, bool]:
    """How many labels tell as much as one that is independent: (1 + r) / (1 - r), if r is their
    correlation with the one before. And whether this one begins a run."""
    count, others = int(runs[0]), 0
    for earlier in latest[:count]:
        others += earlier != truth
    changed = count > 0 and latest[(count - 1) % LOOK_BACK] != truth
    runs[1] = runs[1] * (1 - 1 / RUN_HORIZON) + changed + 1e-12
    runs[2] = runs[2] * (1 - 1 / RUN_HORIZON) + others / max(1, min(count, LOOK_BACK)) + 1e-12
    latest[count % LOOK_BACK], runs[0] = truth, count + 1
    until_known = min(count, LOOK_BACK) / (runs[1] + 1) ** 2  # It may all have been one run.
    return max(1, until_known, 2 * (runs[2] + 1) / (runs[1] + 1) - 1), changed


@compiled
def _try(trial: Any, horizon: float, answers: Any, truth: int, length: float) -> float:
    """A sign test of the vote against the frozen model. Gives its lead, in standard errors."""
    lead = np.int64(answers[-1].argmax() == truth) - np.int64(answers[0].argmax() == truth)
    fading = 1 - 1 / horizon
    trial[0] = trial[0] * fading + lead + 1e-12
    trial[1] = trial[1] * fading**2 + lead**2 + 1e-12
    trial[2] = trial[2] * fading**2 + 1e-12
    trial[3] = trial[3] * fading + lead + 1e-12
    # A run of one label counts as one observation, unless chance would give such runs.
    by_runs = trial[2] + trial[3] ** 2
    return trial[0] / np.sqrt(max(trial[1], min(length * trial[1], by_runs)) + 1)


@compiled
def _run(state: Any, bits: Any, labels: Any, answers: Any, caution: float, said: Any) -> None:
    priors, weights, sums, trials, status, latest, runs, keys, kept = state
    members, now, new = answers.shape[1], np.empty_like(kept[0]), np.empty_like(sums[0])
    for event, truth in enumerate(labels):
        for member in range(members):
            for label in range(now.shape[1]):
                now[member, label] = answers[event, member, label]
        for pool in range(POOLS):
            _mix(weights[pool], now[:members], now[members + pool])
        _mix(weights[POOLS], now[members:-1], now[-1])
        key = np.uint64(1)
        for word in bits[event]:
            key = (key ^ (key >> np.uint64(29)) ^ word) * np.uint64(0x9E3779B97F4A7C15)
        slot = (key >> np.uint64(32)) % np.uint64(len(keys))
        if truth < 0:
            keys[slot] = key
            for label in range(now.shape[1]):
                said[event, label] = now[-1 if status[0] else 0, label]
                for answer in range(len(now)):
                    kept[slot, answer, label] = now[answer, label]
            continue

        length, is_new_run = _run_length(latest, runs, truth)
        for trial in trials[: len(trials) * is_new_run]:
            trial[2], trial[3] = trial[2] + trial[3] ** 2, 0
        _error_products(now[:members], truth, new)
        for pool in range(PATIENT, POOLS):
            _reweigh(weights[pool], priors[pool], sums[pool], new, members, HORIZONS[pool])
        status[1] = 0 if keys[slot] == key else status[1] + 1
        if 0 < status[1] <= UNFOUND:
            continue
        then = now if status[1] else kept[slot]
        _error_products(then[:members], truth, new)
        for pool in range(PATIENT):
            _reweigh(weights[pool], priors[pool], sums[pool], new, members, HORIZONS[pool])
        _error_products(then[members:-1], truth, new)
        _reweigh(weights[POOLS], priors[POOLS], sums[POOLS], new, POOLS, HORIZONS[POOLS])
        if length > INDEPENDENT:
            weights[POOLS] = priors[POOLS]

        lately = _try(trials[0], TRIAL_HORIZONS[0], then, truth, length)
        ever = _try(trials[1], TRIAL_HORIZONS[1], then, truth, length)
        at_present = _try(trials[2], TRIAL_HORIZONS[2], now, truth, length) - 1
        lead = max(lately, ever, at_present if length <= INDEPENDENT else 0)
        status[0] = lately > -caution and lead > caution - status[0] / 2
