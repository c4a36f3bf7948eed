"""The paper's experiment on decision trees, which are refitted as they grow."""

import numpy as np
import sklearn
import xarray as xr
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from regrow.core.randomness import generator
from regrow.feedback.evaluation import evaluate
from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.strategies.paper_rule import PaperRule
from regrow.reproductions.paper.settings import Trees


def grow_trees(*, trees: Trees, shuffle: int, seed: int) -> xr.Dataset:
    """Each depth and seeding share, on one shuffle of the digits."""
    rule = PaperRule(
        queue_size=0,
        feedback="predicted",
        thresholds="probability",
        floor=trees.floor,
        ceiling=trees.ceiling,
        confident_factor=0,
    )
    x, y = load_digits(return_X_y=True)
    order = generator(seed, "digits", shuffle).permutation(len(x))
    x, y = x[order].astype(np.float32), y[order]
    axes = {"depth": trees.depths, "seeding_share": trees.seeding_shares}
    names = ["frozen", "growing", "seeding_accuracy", "updates"]
    found = np.empty((len(names), len(trees.depths), len(trees.seeding_shares)))
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for row, column in np.ndindex(found.shape[1:]):
            split = round(trees.seeding_shares[column] * len(x))
            seeding, stream = (x[:split], y[:split]), (x[split:], y[split:])
            tree = DecisionTreeClassifier(max_depth=trees.depths[row], random_state=shuffle)
            tree.fit(*seeding)
            history = evaluate(GrowingClassifier(tree, rule, seeding_data=seeding), *stream)
            found[:, row, column] = (
                100 * tree.score(*stream),
                100 * (history.prediction == history.label).mean(),
                100 * tree.score(*seeding),
                (history.reason == "learned").sum(),
            )
    variables = {name: (tuple(axes), values) for name, values in zip(names, found, strict=True)}
    return xr.Dataset(variables, axes).expand_dims(shuffle=[shuffle])
