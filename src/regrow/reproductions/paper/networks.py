"""Seeds the paper's CNNs, and loads them again."""

from pathlib import Path

import xarray as xr

from regrow.data.images import scaled
from regrow.feedback.models.cnn import CNN
from regrow.feedback.models.recipe import Device, Seeding
from regrow.feedback.models.seeding import restore, seed_torch, to_dataset, train, use_device


def seed_network(
    data: xr.Dataset,
    *,
    seeding: Seeding,
    seed: int,
    network: int,
    device: Device,
    checkpoint: Path | None = None,
) -> xr.Dataset:
    """The weights of one CNN."""
    use_device(device)
    seed_torch(seed, "weights", network)
    model = CNN(data.sizes["class"]).to(device)
    train(model, scaled(data.pixels.values), data.label.values, seeding, seed, network, checkpoint)
    return to_dataset(model.state_dict()).expand_dims(network=[network])


def load_network(weights: xr.Dataset, network: int = 1) -> CNN:
    weights = weights.sel(network=network)
    model = CNN(weights["output.bias"].size)
    restore(model.state_dict(), weights)
    return model.eval()
