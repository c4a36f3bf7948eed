"""Streams of rows, and river's learners on them."""

from itertools import islice

import numpy as np
import pandas as pd
from river import datasets, forest, linear_model, multiclass, preprocessing, tree
from river.datasets import synth

DELAY, SEEDING_SHARE = 100, 0.2


def table(stream, rows=None):
    x, y = zip(*islice(stream, rows), strict=True)
    return pd.DataFrame(x).rename(columns=str).astype(float), np.array(y)


def in_turn(streams, rows):
    """An abrupt change of concept after each."""
    return table(pair for stream in streams for pair in islice(stream, rows))


def from_folder(folder):
    """Each CSV file in it. The label is the last column."""
    for path in sorted(folder.glob("*.csv")):
        frame = pd.read_csv(path)
        yield path.stem, (frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy())


def for_tuning(folder):
    """The only streams on which `Committee` is designed. Of a table, that is its seeding rows."""
    for name, (x, y) in from_folder(folder):
        cut = round(SEEDING_SHARE * len(y))
        yield f"{name}, seeding rows", (x[:cut], y[:cut])
    yield "SEA", in_turn([synth.SEA(n, noise=0.05, seed=n) for n in (0, 2, 1, 3)], 2500)
    yield "sine", in_turn([synth.Sine(n, seed=n, has_noise=True) for n in (0, 1, 2, 3)], 2500)
    yield "hyperplane", table(synth.Hyperplane(1, 10, 5, mag_change=0.002), 10_000)
    yield "moving RBF", table(synth.RandomRBFDrift(1, 1, 4, 10, 30, 0.0005, 30), 10_000)
    yield "bananas", table(datasets.Bananas())


def for_evaluation(folder):
    yield from from_folder(folder)
    yield "Agrawal", in_turn([synth.Agrawal(n, n, perturbation=0.05) for n in (1, 2, 3, 4)], 4000)
    yield "LED", in_turn([synth.LEDDrift(n, 0.1, True, n) for n in (0, 3, 5, 7)], 3000)
    yield "mixed", in_turn([synth.Mixed(n % 2, n) for n in range(4)], 3000)
    yield (
        "random tree",
        in_turn([synth.RandomTree(n, n, 3, max_tree_depth=6) for n in (1, 2)], 6000),
    )
    yield "waveform", table(synth.Waveform(1), 10_000)
    yield "phishing", table(datasets.Phishing())
    yield "image segments", table(datasets.ImageSegments())


def rivals(classes):
    linear = linear_model.LogisticRegression()
    linear = linear if classes == 2 else multiclass.OneVsRestClassifier(linear)
    return {
        "forest": forest.ARFClassifier(seed=0),
        "tree": tree.HoeffdingAdaptiveTreeClassifier(seed=0),
        "linear": preprocessing.StandardScaler() | linear,
    }


def seeded(learner, rows, labels):
    for row, label in zip(rows, labels, strict=True):
        learner.learn_one(row, label)
    return learner


def river_error(learner, rows, labels):
    wrong = 0
    for number, (row, label) in enumerate(zip(rows, labels, strict=True)):
        if number >= DELAY:
            learner.learn_one(rows[number - DELAY], labels[number - DELAY])
        wrong += learner.predict_one(row) != label
    return 100 * wrong / len(rows)
