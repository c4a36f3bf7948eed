"""Runs every arm of a stream study on one model and one stream."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_info, threadpool_limits
from torch import nn

from regrow.feedback import own_models
from regrow.feedback.experiments import processor
from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.history import evaluate
from regrow.feedback.images import scaled, shuffled
from regrow.feedback.recipe import Device, Seeding
from regrow.feedback.seeding import load_network, use_device
from regrow.feedback.shifts import Shift, shifted
from regrow.feedback.stream_study import Arm, Labels
from regrow.randomness import generator


def run_on_paper_data(
    weights: xr.Dataset,
    stream_set: xr.Dataset,
    *,
    arms: list[Arm],
    stream: Shift,
    network: int,
    seed: int,
    device: Device,
) -> xr.Dataset:
    use_device(device)
    samples = shuffled(stream_set, seed, network)
    x, y = shifted(
        stream,
        scaled(samples.pixels.values),
        samples.label.values,
        generator(seed, stream, network),
    )
    histories = _run_arms(load_network(weights, network).to(device), arms, x, y, seed, network)
    return histories.assign_coords(stream=stream).assign_attrs(processor=_platform(device))


def run_on_own_data(
    data: xr.Dataset,
    *,
    model: str,
    seeding: Seeding,
    seeding_share: float,
    shuffle: bool,
    arms: list[Arm],
    stream: Shift,
    network: int,
    seed: int,
    device: Device,
) -> xr.Dataset:
    """The first samples seed the model, and the rest are the stream."""
    use_device(device)
    is_images = "pixels" in data
    data = shuffled(data, seed, network) if shuffle or is_images else data
    y, split = data.label.values, round(seeding_share * data.sizes["sample"])
    labelled = np.flatnonzero(y[:split] >= 0)
    if missing := np.setdiff1d(np.arange(data.sizes["class"]), y[labelled]).tolist():
        name = str(data["class"].values[missing[0]])
        raise ValueError(
            f"the {split:,} samples that seed the model hold no {name!r}: "
            "raise seeding_share, or for a table set shuffle: true"
        )
    if not (y[split:] >= 0).any():
        raise ValueError("no sample in the stream has a label to score: lower seeding_share")
    x = scaled(data.pixels.values) if is_images else _standardised(data.x.values, split)
    built = own_models.build(model, data.sizes["class"], x.shape[1:], seed, network)
    x = x if model == "cnn" else np.ascontiguousarray(x)  # Users' modules may call `view`.
    stream_x, stream_y = shifted(stream, x[split:], y[split:], generator(seed, stream, network))
    seeding_x = x[:split] if len(labelled) == split else x[labelled]
    if not isinstance(built, nn.Module):
        seeding_x, stream_x = (each.reshape(len(each), -1) for each in (seeding_x, stream_x))
    own_models.fit(built, seeding_x, y[labelled], seeding, seed, network, device)
    delays = data.delay.values[split:] if "delay" in data else None
    histories = _run_arms(
        built, arms, stream_x, stream_y, seed, network, (seeding_x, y[labelled]), delays
    )
    coordinates = {"stream": stream, "class": data["class"].values}
    return histories.assign_coords(coordinates).assign_attrs(processor=_platform(device))


def _platform(device: Device) -> str:
    """Strategies also multiply matrices in NumPy, whose bits depend on its choice of routine."""
    routines = {each["architecture"] for each in threadpool_info() if "architecture" in each}
    return " ".join([processor(device), *sorted(routines)])


def _standardised(x: np.ndarray, split: int) -> np.ndarray:
    """By the seeding rows alone. A missing value becomes their mean."""
    seeding = pd.DataFrame(x[:split])
    return np.nan_to_num((x - seeding.mean().values) / seeding.std().replace(0, 1).values).astype(
        np.float32
    )


def _run_arms(
    model: Any,
    arms: list[Arm],
    x: np.ndarray,
    y: np.ndarray,
    seed: int,
    network: int,
    seeding_data: tuple[np.ndarray, np.ndarray] | None = None,
    own_delays: np.ndarray | None = None,
) -> xr.Dataset:
    draws = int(generator(seed, "growing", network).integers(2**63))
    histories, names = [], []
    for arm in arms:
        delay = arm.labels and _delays(
            arm.labels, len(x), own_delays, generator(seed, "labels", network)
        )
        grower = GrowingClassifier(model, arm.strategy, seed=draws, seeding_data=seeding_data)
        with threadpool_limits(1):  # NumPy's sums, too, depend on the thread count.
            histories.append(evaluate(grower, x, np.where(y < 0, np.nan, y), delay=delay))
        names.append(f"{arm.name} | {arm.labels.describe() if arm.labels else 'none'}")
    data = xr.concat(histories, "arm").assign_coords(arm=names, network=network)
    return data.assign(reason=data.reason.astype("S"))


def _delays(
    labels: Labels, count: int, own: np.ndarray | None, random: np.random.Generator
) -> np.ndarray:
    comes = random.random(count) < labels.share
    if labels.delay is None:
        assert own is not None
        return np.where(comes, own, np.inf)
    delays = random.geometric(1 / max(1, labels.delay), count) if labels.random else labels.delay
    return np.where(comes, delays, np.inf)
