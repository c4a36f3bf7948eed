"""The operations of `discovery.expressions`, on tensors."""

from typing import Any

import torch

RENAMED = {"equal": "eq", "power": "pow", "rint": "round"}


def apply(operation: str, *operands: Any) -> torch.Tensor:
    """Python's numbers become tensors of no dimension, which suit any device and precision."""
    tensors = [each if torch.is_tensor(each) else torch.tensor(float(each)) for each in operands]
    if operation == "fma":
        return tensors[0] * tensors[1] + tensors[2]
    return getattr(torch, RENAMED.get(operation, operation))(*tensors)
