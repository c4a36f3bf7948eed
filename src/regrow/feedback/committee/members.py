"""The members that learn from rows of numbers, each with a memory of its own length."""

from typing import Any

import numpy as np

from regrow.feedback.committee import forests, memory, neighbours, networks
from regrow.feedback.state import Notes, filed, part

FOREST_WINDOWS = np.array([256, 1024, memory.HELD])
NEIGHBOUR_WINDOWS = np.array([128, 512, memory.HELD])
NETWORKS = [  # Hidden features, step, replays for each label, and their window.
    (0, 0.01, 0, 0),
    (0, 0.1, 0, 0),
    (32, 0.1, 4, 48),
    (32, 0.05, 8, 256),
    (32, 0.03, 8, 1024),
    (32, 0.05, 8, memory.HELD),
]
COUNT = len(FOREST_WINDOWS) + len(NEIGHBOUR_WINDOWS) + len(NETWORKS)


def blank(columns: int, classes: int, trees: int, random: np.random.Generator) -> Notes:
    notes = filed("memory", memory.blank(columns))
    notes |= filed("forests", forests.blank(len(FOREST_WINDOWS), trees, columns, random))
    for number, (hidden, *_) in enumerate(NETWORKS):
        notes |= filed(f"network{number}", networks.blank(hidden, columns, classes, random))
    return notes | {"nearness": np.zeros((2, columns), np.float32)}


def with_another_class(notes: Notes) -> Notes:
    names = [f"network{number}.outer" for number in range(len(NETWORKS))]
    return {name: np.pad(notes[name], [(0, 1), (0, 0)]) for name in names}


def run(notes: Notes, rows: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """(event, member, class). However a stream is cut into calls, the answers are the same."""
    answers = np.zeros((len(rows), COUNT, classes), np.float32)
    held, labelled, start = part(notes, "memory"), np.flatnonzero(labels >= 0), 0
    while start < len(rows):
        due = memory.labels_until_rescaling(int(held["count"]))
        stop = labelled[due - 1] + 1 if len(labelled) >= due else len(rows)
        _stretch(notes, held, rows[start:stop], labels[start:stop], answers[start:stop])
        if len(labelled) >= due:
            memory.rescale(held)
            # Neighbours are near in the columns that the trees have found to matter.
            importance = notes["forests.importance"][1] + 1e-3
            notes["nearness"][:] = held["scale"], importance / importance.max()
        start, labelled = stop, labelled[due:]
    return answers


def _stretch(notes: Notes, held: Notes, rows: Any, labels: Any, answers: np.ndarray) -> None:
    count, standard, taught = int(held["count"]), memory.standardised(held, rows), labels >= 0
    if taught.any():
        memory.add(held, rows[taught], standard[taught], labels[taught])
    known, events, said = held["labels"], (rows, labels, count), []

    def room(members: int) -> np.ndarray:
        said.append(np.zeros((len(rows), members, answers.shape[2]), np.float32))
        return said[-1]

    names = "links", "thresholds", "leaves", "importance", "draws"
    trees = tuple(notes[f"forests.{name}"] for name in names)
    forests.run(trees, FOREST_WINDOWS, held["raw"], known, events, room(len(FOREST_WINDOWS)))
    near = room(len(NEIGHBOUR_WINDOWS))
    neighbours.run(notes["nearness"], NEIGHBOUR_WINDOWS, held["raw"], known, events, near)
    for number, recipe in enumerate(NETWORKS):
        weights = notes[f"network{number}.inner"], notes[f"network{number}.outer"]
        networks.run(
            weights, recipe[1:], held["standard"], known, (standard, labels, count), room(1)
        )
    np.concatenate(said, 1, out=answers)
