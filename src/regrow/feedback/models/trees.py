"""Scikit-learn's forests and boosted trees as one table, walked in one call.

Scikit-learn makes a call for each tree, which for one row takes 2 to 40 ms in all.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import ensemble

from regrow.feedback.models.compiling import kernel


def as_function(model: Any) -> Callable[[np.ndarray], np.ndarray] | None:
    """What `predict_proba` gives for rows of numbers; None for other kinds of model."""
    if type(model) in (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier):
        trees = [each.tree_ for each in model.estimators_]
        forks = [
            (t.threshold, t.feature, t.children_left, t.children_right, t.missing_go_to_left)
            for t in trees
        ]
        table = _table(forks, [tree.value[:, 0] for tree in trees], [0] * len(trees))
        zeros = np.zeros(len(model.classes_))
        # These trees compare in single precision.
        return lambda x: _sums(table, zeros, x.astype(np.float32).astype(float, "C")) / len(trees)
    if type(model) is ensemble.HistGradientBoostingClassifier and model.is_categorical_ is None:
        nodes = [tree.nodes for trees in model._predictors for tree in trees]
        links = "left", "right", "missing_go_to_left"
        forks = [
            (
                n["num_threshold"],
                np.where(n["is_leaf"], -1, n["feature_idx"]),
                *(n[k] for k in links),
            )
            for n in nodes
        ]
        start = model._baseline_prediction.ravel().astype(float)
        classes = np.arange(len(nodes)) % len(start) + (len(start) == 1)
        table = _table(forks, [each["value"][:, None] for each in nodes], classes)
        start = start if len(start) > 1 else np.append(0, start)
        return lambda x: softmax(_sums(table, start, np.array(x, float, order="C")), axis=1)
    return None


def _table(forks: list[Any], values: list[np.ndarray], classes: Any) -> tuple[np.ndarray, ...]:
    """Each tree adds its leaf's values to the classes from its own on."""
    thresholds, *links = (np.concatenate(each) for each in zip(*forks, strict=True))
    roots, table = np.cumsum([0, *map(len, values)]), np.column_stack(links).astype(np.int32)
    return thresholds, table, np.concatenate(values), roots, np.array(classes, int)


@kernel()
def _sums(table: Any, start: Any, x: Any) -> Any:
    """A node's links are its column (negative in a leaf), its children, and if gaps go left."""
    thresholds, links, values, roots, classes = table
    sums = np.zeros((len(x), len(start))) + start
    nodes, walking = np.empty(len(x), np.uint32), np.empty(len(x), np.uint32)
    for tree, first in enumerate(classes):
        root = roots[tree]
        for row in range(len(x)):
            nodes[row], walking[row] = root, row
        count = len(x) if links[root, 0] >= 0 else 0
        while count:  # All rows go down a level together, so none waits for its own last step.
            still = np.uint64(0)
            for place in range(count):
                row = walking[place]
                node = nodes[row]
                value = x[row, np.uint32(links[node, 0])]
                goes_left = (value <= thresholds[node]) | (np.isnan(value) & (links[node, 3] > 0))
                nodes[row], walking[still] = root + links[node, np.uint32(2 - goes_left)], row
                still += np.uint64(links[nodes[row], 0] >= 0)
            count = int(np.int64(still))
        for label in range(values.shape[1]):
            for row in range(len(x)):
                sums[row, np.uint32(first + label)] += values[nodes[row], label]
    return sums
