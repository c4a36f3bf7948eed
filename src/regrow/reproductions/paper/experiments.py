"""The paper's experiments on the CNN: every arm of one network at one queue size."""

from typing import Literal

import numpy as np
import torch
import xarray as xr

from regrow.core.randomness import generator
from regrow.data.images import scaled, shuffled
from regrow.feedback.evaluation import evaluate
from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.models.recipe import Device
from regrow.feedback.models.seeding import processor, use_device
from regrow.feedback.strategies.colour import REFERENCES
from regrow.feedback.strategy import Frozen, Strategy
from regrow.reproductions.paper.networks import load_network
from regrow.reproductions.paper.settings import Rule


def grow_network(
    weights: xr.Dataset,
    seeding_set: xr.Dataset,
    stream_set: xr.Dataset,
    *,
    shared: Rule,
    queue_size: int,
    arms: Literal["basic", "main", "all"],
    network: int,
    seed: int,
    device: Device,
) -> xr.Dataset:
    """Histories by arm, with how far each grown model is from the seeded one."""
    use_device(device)
    model = load_network(weights, network).to(device)
    stream = shuffled(stream_set, seed, network)
    x, y = scaled(stream.pixels.values), stream.label.values
    references = _some_of_each_class(seeding_set, seed, network)
    draws = int(generator(seed, "growing", network).integers(2**63))
    strategies: dict[str, Strategy] = {"frozen": Frozen(), **shared.arms(queue_size, arms)}
    histories: dict[str, xr.Dataset] = {}
    for name, strategy in strategies.items():
        if name == "random gate":
            passed, gated = (
                int((histories["colour"].reason == r).sum()) for r in ("learned", "gated")
            )
            strategy = strategy.model_copy(update={"pass_share": passed / max(1, passed + gated)})
        grower = GrowingClassifier(model, strategy, seed=draws, seeding_data=references)
        history = histories[name] = evaluate(grower, x, y)
        history["weight_change"] = _relative_change(model, grower.model.wrapped)
        chunks = np.array_split(x, -(-len(x) // 256))
        at_end = np.concatenate([grower.model.probabilities(each).argmax(1) for each in chunks])
        history["disagreement"] = np.mean(at_end != histories["frozen"].prediction.values)
    data = xr.concat(histories.values(), "arm").assign_coords(arm=list(histories))
    for name in ("label", "prediction", "prediction_on_leaving", "trained_as"):
        data[name] = data[name].astype(np.int16)
    data["reason"] = data.reason.astype("S")  # Fixed-width text is far quicker to write.
    data = data.assign_coords(network=network, queue_size=queue_size)
    return data.assign_attrs(processor=processor(device))


def _some_of_each_class(data: xr.Dataset, seed: int, network: int) -> tuple[np.ndarray, np.ndarray]:
    """The colour gate's references; the whole seeding set would take 600 MB as floats."""
    order = generator(seed, "references", network).permutation(data.sizes["sample"])
    labels = data.label.values[order]
    chosen = np.concatenate([order[labels == each][:REFERENCES] for each in np.unique(labels)])
    return scaled(data.pixels.values[chosen]), data.label.values[chosen]


def _relative_change(seeded: torch.nn.Module, grown: torch.nn.Module) -> float:
    before, after = (
        torch.nn.utils.parameters_to_vector(each.parameters()).detach() for each in (seeded, grown)
    )
    return float((after - before).norm() / before.norm())
