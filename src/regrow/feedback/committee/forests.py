"""Randomised trees on the latest labels. They are regrown in turn, and their leaves keep learning.

After *Extremely Randomized Trees* (Geurts, Ernst and Wehenkel, 2006).
"""

from typing import Any

import numpy as np

from regrow.feedback.models.compiling import kernel
from regrow.feedback.state import Notes

NODES = 1024  # In a tree, at most.
SMALLEST = 7  # A node of fewer samples is a leaf,
KEPT = 16  # and a leaf answers with so many of its latest labels.
JUDGES = 96  # Of a node's samples, at most so many choose its split.
FADING = 0.95  # Of the columns' importance, with each new tree.

compiled = kernel()


def blank(forests: int, trees: int, columns: int, random: np.random.Generator) -> Notes:
    return {
        # A fork has its column and its left child; a leaf has -1, and how many labels it has had.
        "links": np.zeros((forests, trees, NODES, 2), np.int32),
        "thresholds": np.zeros((forests, trees, NODES), np.float32),
        "leaves": np.zeros((forests, trees, NODES, KEPT), np.int16),
        "importance": np.zeros((forests, columns), np.float32),
        "draws": random.integers(2**63, size=1, dtype=np.uint64),
    }


@compiled
def _below(draws: Any, limit: int) -> Any:
    """Knuth's linear congruence. NumPy's generators take longer to pass in than a row may take."""
    draws[0] = draws[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64((draws[0] >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@compiled
def _best_split(raw: Any, labels: Any, judges: Any, counts: Any, draws: Any) -> Any:
    """Of a few drawn at random: its fall in Gini impurity, its column and its threshold."""
    totals, left = counts[0], counts[1]
    totals[:] = 0
    for sample in judges:
        totals[labels[sample]] += 1
    squares = 0
    for total in totals:
        squares += total**2
    best, tries = (0.0, -1, np.float32(0)), 8 + len(raw) // 16
    for _ in range(tries if squares < len(judges) ** 2 else 0):
        column = _below(draws, len(raw))
        values = raw[column]
        # Between two samples, and not anywhere in the range, which an outlier would stretch.
        one = values[judges[_below(draws, len(judges))]]
        other = values[judges[_below(draws, len(judges))]]
        threshold = one + (other - one) * np.float32(_below(draws, 1024) / 1024)
        if np.isnan(threshold):  # Then it parts the gaps, which always go right, from the rest.
            threshold = np.float32(np.inf)
        left[:], size = 0, 0
        for sample in judges:
            goes_left = values[sample] <= threshold
            left[labels[sample]] += goes_left
            size += goes_left
        if 0 < size < len(judges):
            on_left = on_right = 0
            for label in range(len(left)):
                on_left += left[label] ** 2
                on_right += (totals[label] - left[label]) ** 2
            gain = on_left / size + on_right / (len(judges) - size) - squares / len(judges)
            if gain > best[0] + 1e-6:
                best = gain, column, threshold
    return best


@compiled
def _grow(tree: Any, raw: Any, labels: Any, samples: Any, classes: int, draws: Any) -> None:
    """Breadth first. Each node's samples stay in their order of arrival."""
    links, thresholds, leaves, importance = tree
    importance *= np.float32(FADING)
    counts, aside = np.empty((2, classes), np.int32), samples.copy()
    starts, stops = np.zeros(NODES, np.int64), np.full(NODES, len(samples))
    node, made = 0, 1
    while node < made:
        own = samples[starts[node] : stops[node]]
        judges = own[:: (len(own) + JUDGES - 1) // JUDGES]
        gain, column, threshold = 0.0, -1, np.float32(0)
        if len(own) >= SMALLEST and made + 2 <= NODES:
            gain, column, threshold = _best_split(raw, labels, judges, counts, draws)
        if column < 0:
            links[node, 0], links[node, 1] = -1, min(len(own), KEPT)
            for place, sample in enumerate(own[-KEPT:]):
                leaves[node, place] = labels[sample]
        else:
            importance[column] += gain * len(own) / len(judges)
            left = right = 0
            for sample in own:  # With no branch, which would be mispredicted half the time.
                goes_left = raw[column, sample] <= threshold
                own[left], aside[right] = sample, sample
                left, right = left + goes_left, right + 1 - goes_left
            for place in range(right):
                own[left + place] = aside[place]
            links[node, 0], links[node, 1], thresholds[node] = column, made, threshold
            starts[made], stops[made + 1] = starts[node], stops[node]
            stops[made] = starts[made + 1] = starts[node] + left
            made += 2
        node += 1


@compiled
def run(state: Any, windows: Any, raw: Any, known: Any, events: Any, answers: Any) -> None:
    """A forest for each window. All its trees are regrown while the window passes once."""
    (links, thresholds, leaves, importance, draws), (rows, labels, count) = state, events
    trees, classes = links.shape[1], answers.shape[2]
    for event in range(len(rows)):
        row, label = rows[event], labels[event]
        for forest in range(len(windows)):
            for tree in range(trees if count else 0):
                own, node = links[forest, tree], 0
                while own[node, 0] >= 0:
                    node = own[node, 1] + (not row[own[node, 0]] <= thresholds[forest, tree, node])
                size = min(own[node, 1], KEPT)
                share = np.float32(1 / (size * trees))
                for place in range(size):
                    answers[event, forest, leaves[forest, tree, node, place]] += share
                if label >= 0:
                    leaves[forest, tree, node, own[node, 1] % KEPT] = label
                    own[node, 1] += 1
        count += label >= 0
        for forest in range(len(windows) if label >= 0 else 0):
            size = min(count, windows[forest])
            period = max(1, 2 ** int(np.log2(size)) // trees)
            if count % period:
                continue
            turn = count // period % trees
            for tree in range(trees) if count == 1 else range(turn, turn + 1):
                samples = np.empty(size, np.uint32)
                for place in range(size):
                    samples[place] = (count - size + place) % len(known)
                at = forest, tree
                parts = links[at], thresholds[at], leaves[at], importance[forest]
                _grow(parts, raw, known, samples, classes, draws)
