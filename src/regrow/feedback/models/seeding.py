"""Seeding: ordinary supervised training, before the stream begins."""

import os
import re
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from numba.core.registry import cpu_target
from threadpoolctl import threadpool_info
from torch import nn

from regrow import store
from regrow.core.digests import digest
from regrow.core.randomness import generator
from regrow.feedback.models.recipe import Device, Seeding

LIMITING_VARIABLES = "MKL_(CBWR|ENABLE_INSTRUCTIONS)|(ONEDNN|DNNL)_.*ISA.*|GLIBC_TUNABLES"


def use_device(device: Device) -> None:
    """Makes torch deterministic. Its sums depend on the thread count, so that is one."""
    torch.set_num_threads(1)
    if device == "cuda":
        if not torch.cuda.is_available():
            raise ValueError("device is cuda, but torch finds no GPU: set device to cpu")
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        torch.backends.cudnn.allow_tf32 = False


def processor(device: Device) -> str:
    """The chip, and a digest of the instructions that each library has chosen to use on it."""
    _, chip, features = cpu_target.target_context.codegen().magic_tuple()
    routines = {each["architecture"] for each in threadpool_info() if "architecture" in each}
    limits = [each for each in os.environ.items() if re.fullmatch(LIMITING_VARIABLES, each[0])]
    libraries = torch.__config__.show(), np.show_config(mode="dicts")["SIMD Extensions"]
    instructions = digest(features, sorted(routines), sorted(limits), libraries)
    return f"{torch.cuda.get_device_name() if device == 'cuda' else chip} {instructions}"


def seed_torch(seed: int, *purpose: int | str) -> None:
    torch.manual_seed(int(generator(seed, *purpose).integers(2**63)))


def train(
    model: nn.Module,
    x: np.ndarray,
    y: np.ndarray,
    seeding: Seeding,
    seed: int = 0,
    network: int = 1,
    checkpoint: Path | None = None,
) -> None:
    """Trains in place. With a checkpoint, a killed call resumes to the same weights."""
    parameters: list[torch.Tensor] = [each for each in model.parameters() if each.requires_grad]
    device = parameters[0].device
    velocities = [torch.zeros_like(each) for each in parameters]
    state = model.state_dict() | {f"velocity.{n}": each for n, each in enumerate(velocities)}
    done = 0
    if checkpoint and checkpoint.exists():
        saved = store.load(checkpoint)
        restore(state, saved)
        done = int(saved.attrs["epochs"])
    # Batch norm cannot take a last batch of one row, so that joins the one before.
    has_norm = any(isinstance(each, nn.modules.batchnorm._BatchNorm) for each in model.modules())
    model.train()
    for epoch in range(done, seeding.epochs):
        seed_torch(seed, "dropout", network, epoch)
        order = generator(seed, "batches", network, epoch).permutation(len(x))
        for batch in np.split(order, range(seeding.batch, len(x) - has_norm, seeding.batch)):
            logits = model(torch.from_numpy(x[batch]).to(device))
            loss = nn.functional.cross_entropy(logits, torch.from_numpy(y[batch]).to(device).long())
            gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
            with torch.no_grad():  # Importing torch.optim costs a job more than a second.
                torch._foreach_mul_(velocities, seeding.momentum)
                torch._foreach_add_(velocities, gradients)
                torch._foreach_add_(parameters, velocities, alpha=-seeding.step)
        if not loss.isfinite():
            raise ValueError(f"seeding diverged in epoch {epoch + 1}: lower its step")
        if checkpoint:
            store.save(to_dataset(state).assign_attrs(epochs=epoch + 1), checkpoint)
    model.eval()


def to_dataset(state: dict[str, torch.Tensor]) -> xr.Dataset:
    return xr.Dataset(
        {
            name: ([f"{name}.axis{axis}" for axis in range(value.ndim)], value.numpy(force=True))
            for name, value in state.items()
        }
    )


def restore(state: dict[str, torch.Tensor], weights: xr.Dataset) -> None:
    for name, value in state.items():
        value.copy_(torch.tensor(weights[name].values))
