"""Two members that only count: the last label, and what the frozen model's answer now means."""

from typing import Any

import numpy as np

from regrow.feedback.models.compiling import kernel
from regrow.feedback.state import Notes

HORIZON = 30  # Of the labels that followed each answer.


def blank(classes: int) -> Notes:
    return {"last": np.array([-1]), "meanings": np.eye(classes, dtype=np.float32)}


@kernel()
def run(state: Any, frozen: Any, labels: Any, answers: Any) -> None:
    last, meanings = state
    for event, truth in enumerate(labels):
        meaning = meanings[frozen[event].argmax()]
        for label in range(answers.shape[2]):
            answers[event, 0, label], answers[event, 1, label] = label == last[0], meaning[label]
            if truth >= 0:
                meaning[label] = max(meaning[label], 1e-20)  # Subnormal numbers are slow.
                meaning[label] += ((label == truth) - meaning[label]) / HORIZON
        if truth >= 0:
            last[0] = truth
