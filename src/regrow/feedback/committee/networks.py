"""Small networks, trained by SGD on each label and on a few earlier ones. The inputs also reach the
output directly, so one with no hidden features is a softmax regression."""

from typing import Any

import numpy as np

from regrow.feedback.models.compiling import kernel
from regrow.feedback.state import Notes

GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread the replays evenly over a window.
DECAY, DECAY_EVERY = 3e-5, 16  # For each label; it keeps a long-lived network plastic.
NEGLIGIBLE = 0.003  # An error so small is not worth an update.

compiled = kernel("contract", "reassoc")


def blank(hidden: int, columns: int, classes: int, random: np.random.Generator) -> Notes:
    """The last input is a constant."""
    inner = random.normal(0, (columns + 1) ** -0.5, (columns + 1, hidden))
    outer = np.zeros((classes, hidden + columns + 1))
    outer[:, :hidden] = random.normal(0, 0.1, (classes, hidden))
    return {"inner": inner.astype(np.float32), "outer": outer.astype(np.float32)}


@compiled
def _answer(inner: Any, outer: Any, row: Any, features: Any, answer: Any) -> None:
    hidden = inner.shape[1]
    for unit in range(hidden):
        features[unit] = inner[-1, unit]
    for column, value in enumerate(row):
        for unit in range(hidden):
            features[unit] += value * inner[column, unit]
        features[hidden + column] = value
    for unit in range(hidden):
        features[unit] = max(features[unit], np.float32(0))
    top = np.float32(-np.inf)
    for label in range(len(answer)):
        logit = np.float32(0)
        for unit in range(len(features)):
            logit += outer[label, unit] * features[unit]
        answer[label], top = logit, max(top, logit)
    total = np.float32(0)
    for label in range(len(answer)):
        answer[label] = np.exp(max(answer[label] - top, np.float32(-30)))
        total += answer[label]
    for label in range(len(answer)):
        answer[label] /= total


@compiled
def _learn(
    inner: Any, outer: Any, features: Any, answer: Any, truth: int, step: Any, blame: Any
) -> None:
    hidden, size = inner.shape[1], np.float32(0)
    for value in features[hidden:]:
        size += value * value
    step = np.float32(step * len(inner) ** 0.5 / max(size, len(inner)))  # Less for a far-out row.
    blame[:] = 0
    for label in range(len(answer)):
        error = np.float32(label == truth) - answer[label]
        if abs(error) > NEGLIGIBLE:
            error *= step
            for unit in range(hidden):
                blame[unit] += error * outer[label, unit]
            for unit in range(len(features)):
                outer[label, unit] += error * features[unit]
    for unit in range(hidden):
        blame[unit] *= features[unit] > 0
    for column in range(len(inner)):
        value = features[hidden + column]
        for unit in range(hidden):
            inner[column, unit] += value * blame[unit]


@compiled
def run(state: Any, recipe: Any, standard: Any, known: Any, events: Any, answers: Any) -> None:
    (inner, outer), (step, replays, window), (rows, labels, count) = state, recipe, events
    features, said = np.ones(outer.shape[1], np.float32), np.empty(len(outer), np.float32)
    blame = np.empty(inner.shape[1], np.float32)
    for event in range(len(rows)):
        _answer(inner, outer, rows[event], features, said)
        for label in range(len(said)):
            answers[event, 0, label] = said[label]
        if labels[event] < 0:
            continue
        _learn(inner, outer, features, said, labels[event], step, blame)
        count += 1
        for replay in range(replays):
            age = int((count * replays + replay) * GOLDEN % 1 * min(count, window))
            sample = (count - 1 - age) % len(known)
            _answer(inner, outer, standard[sample], features, said)
            _learn(inner, outer, features, said, known[sample], step, blame)
        if count % DECAY_EVERY == 0:
            inner *= np.float32(1 - DECAY_EVERY * DECAY)
            outer *= np.float32(1 - DECAY_EVERY * DECAY)
