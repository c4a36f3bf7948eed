"""The claims, grouped by the finding that they rest on. The first of each states it."""


def _ids(chapter: str, *numbers: int) -> list[str]:
    return [f"{chapter}-{number}" for number in numbers]


FINDINGS = {
    "Backpropagation over time": _ids("T5", 7, 2, 3, 4, 12, 13, 14, 18, 32, 33),
    "ReLU's collapse": _ids("T5", 9, 8, 10, 11, 20, 29),
    "SoftSign's resilience": _ids("T5", 17, 16, 22, 28) + _ids("T6", 26),
    "Falling derivatives": _ids("T5", 19, 21, 23, 24, 25),
    "Calcified logistic and tanh features": _ids("T5", 27, 30, 31) + _ids("T6", 25, 27, 28),
    "More features": _ids("T5", 15, 5) + _ids("T6", 15, 16),
    "Replacing the least useful feature": _ids("T6", 4, 1, 10, 11, 12, 19, 23),
    "Replacing at random": _ids("T6", 5, 2, 6, 13, 17, 18),
    "Which tester is better": _ids("T6", 29, 7, 8, 9),
    "Replacement and derivatives": _ids("T6", 20, 24),
    "Replacement without gradients": _ids("T6", 32, 30, 31) + _ids("T5", 6),
    "The tuned steps": _ids("T5", 1, 26),
    "Initial diversity": _ids("T3", *range(1, 12)),
    "The gain from growing": _ids("D", 3, 1, 2, 4, 9, 19),
    "The queue's hard samples": _ids("D", 6, 5, 7),
    "The colour gate": _ids("D", 8),
    "Batches": _ids("D", 11, 10, 12, 13, 14),
    "The growing steps": _ids("D", 17, 16, 18),
    "Growing trees": _ids("D", 21, 22, 23),
}
