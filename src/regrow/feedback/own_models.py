"""Builds and seeds the model of a study on a user's data."""

import inspect
import math
import pkgutil
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from regrow.feedback.cnn import CNN
from regrow.feedback.recipe import Device, Seeding
from regrow.feedback.seeding import seed_torch, train
from regrow.user_code import load_file


def mlp(classes: int, shape: tuple[int, ...]) -> nn.Module:
    return nn.Sequential(
        nn.Flatten(), nn.Linear(math.prod(shape), 128), nn.ReLU(), nn.Linear(128, classes)
    )


def build(name: str, classes: int, shape: tuple[int, ...], seed: int, repeat: int) -> Any:
    """The maker is given `classes` and `shape` if it names them."""
    place, _, attribute = name.rpartition(":")
    try:
        if place.endswith(".py"):
            make = getattr(load_file(Path(place)), attribute)
        else:
            make = {"cnn": CNN, "mlp": mlp}.get(name) or pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"model: {name} cannot be found: {error}") from None
    seed_torch(seed, "weights", repeat)
    offered = {"classes": classes, "shape": shape, "random_state": repeat}
    return make(
        **{key: offered[key] for key in offered.keys() & inspect.signature(make).parameters}
    )


def fit(
    model: Any,
    x: np.ndarray,
    y: np.ndarray,
    seeding: Seeding,
    seed: int,
    repeat: int,
    device: Device,
) -> None:
    if isinstance(model, nn.Module):
        train(model.to(device), x, y, seeding, seed, repeat)
    else:
        model.fit(x, y)
