"""Growing strategies on streams, as an experiment. A run is one seeded model, counted from 1."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BeforeValidator, SerializeAsAny
from threadpoolctl import threadpool_limits

from regrow.core.randomness import generator
from regrow.core.settings import Settings
from regrow.core.user_code import class_digest
from regrow.data.images import scaled, shuffled
from regrow.data.shifts import Shift, shifted
from regrow.feedback.grower import Diverged, GrowingClassifier
from regrow.feedback.history import evaluate
from regrow.feedback.models.recipe import Device, Seeding
from regrow.feedback.strategy import Strategy
from regrow.studies.cell import Cell, Point, nested
from regrow.studies.study import AnyExperiment, Experiment

PADDING = {  # For histories that are shorter than others in their file.
    **dict.fromkeys(["label", "confidence", "correct"], np.float32(np.nan)),
    **dict.fromkeys(
        ["prediction", "prediction_on_leaving", "trained_as", "left_at", "label_at"], -1
    ),
    "reason": b"",
}


class Labels(Settings):
    """How labels come."""

    delay: int | None  # If empty, the table's own column says.
    random: bool  # Delays are then geometric, with that mean.
    share: float

    def describe(self) -> str:
        when = (
            "as in the table"
            if self.delay is None
            else f"{'mean ' * self.random}delay {self.delay}"
        )
        return when if self.share == 1 else f"{when}, share {self.share:g}"

    def delays(self, count: int, own: Any, random: np.random.Generator) -> np.ndarray:
        comes = random.random(count) < self.share
        if self.delay is None:
            return np.where(comes, own, np.inf)
        delays = random.geometric(1 / max(1, self.delay), count) if self.random else self.delay
        return np.where(comes, delays, np.inf)


class Arm(Settings):
    strategy: Annotated[SerializeAsAny[Strategy], BeforeValidator(Strategy.parse)]
    name: str = ""
    stream: Shift = "clean"
    labels: Labels | None = None


class StreamExperiment(Experiment):
    """Its inputs are the samples, then weights by network. Torch is imported only to run it."""

    dims = "arm", "stream", "network"

    device: Device
    model: str = "cnn"
    seeding: Seeding = Seeding()
    used_share: float = 1  # Of the samples, the first so many are used,
    seeding_share: float = 0  # and of those, the first so many seed the model.
    shuffle: bool = True
    fixed_share: float = 0  # So many first samples are the same in every run, if in other orders.

    def build(self, point: Point) -> Arm:
        return Arm.model_validate(nested(point))

    def code_of(self, candidate: Arm) -> Any:
        return class_digest(type(candidate.strategy))

    def work(self, cell: Cell) -> float:
        return 1 / 16

    def score(self, data: xr.Dataset, measure: str) -> np.ndarray:
        wrong = 100 - 100 * data.correct.astype(float).mean("sample")
        return wrong.where(~data.diverged, np.inf).transpose("arm", "network").values

    def run(self, inputs: Sequence[xr.Dataset], named: dict[str, Any], runs: range) -> xr.Dataset:
        from regrow.feedback.models.seeding import processor

        padded: dict[str, Any] = {"join": "outer", "fill_value": PADDING}
        by_network = []
        for network in runs:
            weights = next(each for each in inputs[1:] if network in each.network)
            model, seeding_data, stream = self._prepare(inputs[0], network, weights)
            histories = [
                self._grow(model, seeding_data, stream, a, network) for a in named.values()
            ]
            by_network.append(xr.concat(histories, "arm", **padded))
        data = xr.concat(by_network, "network", **padded)
        names = {"arm": list(named), "network": list(runs), "class": inputs[0]["class"].values}
        data = data.transpose("arm", ...).assign_coords(names)
        return data.assign_attrs(processor=processor(self.device))

    def _prepare(
        self, data: xr.Dataset, network: int, weights: xr.Dataset | None
    ) -> tuple[Any, ...]:
        """The seeded model, its seeding data and the stream. Without weights, it is seeded here."""
        import torch

        from regrow.feedback.models import own, seeding

        seeding.use_device(self.device)
        x, y, delays = self._samples(data, network)
        split = round(self.seeding_share * len(y))
        labelled = np.flatnonzero(y[:split] >= 0)
        missing = np.setdiff1d(np.arange(data.sizes["class"]), y[labelled])
        if self.seeding_share and missing.size:
            raise ValueError(
                f"the {split:,} samples that seed the model hold no "
                f"{str(data['class'].values[missing[0]])!r}: "
                "raise seeding_share, or for a table set shuffle: true"
            )
        if not (y[split:] >= 0).any():
            raise ValueError("no sample in the stream has a label to score: lower seeding_share")
        x = scaled(x) if "pixels" in data else _standardised(x, split)
        model = own.build(self.model, data.sizes["class"], x.shape[1:], self.seed, network)
        x = x if self.model == "cnn" else np.ascontiguousarray(x)  # Users' modules may call `view`.
        first = x[:split] if len(labelled) == split else x[labelled], y[labelled]
        if not isinstance(
            model, torch.nn.Module
        ):  # It has no weights to store, so each job fits it.
            first = first[0].reshape(len(labelled), -1), first[1]
            if weights is not None:
                model.fit(*first)
        elif weights is None:
            seeding.train(model.to(self.device), *first, self.seeding, self.seed, network)
        else:
            seeding.restore(model.to(self.device).state_dict(), weights.sel(network=network))
        return model, first if split else None, (x[split:], y[split:], delays[split:])

    def _samples(self, data: xr.Dataset, network: int) -> tuple[np.ndarray, ...]:
        if self.fixed_share:  # Or what tunes one run would be evaluated in another.
            cut, data = round(self.fixed_share * data.sizes["sample"]), shuffled(data, self.seed)
            parts = (data.isel(sample=part) for part in (slice(cut), slice(cut, None)))
            data = xr.concat([shuffled(part, self.seed, network) for part in parts], "sample")
        elif self.shuffle:
            data = shuffled(data, self.seed, network)
        data = data.isel(sample=slice(round(self.used_share * data.sizes["sample"])))
        x = data["pixels" if "pixels" in data else "x"].values
        return x, data.label.values, data.get("delay", data.label * np.nan).values

    def _grow(
        self, model: Any, seeding_data: Any, stream: Any, arm: Arm, network: int
    ) -> xr.Dataset:
        x, y, own_delays = stream
        x = x if arm.stream == "clean" else x.copy("K")
        x, y = shifted(arm.stream, x, y, generator(self.seed, arm.stream, network))
        x = x.reshape(len(x), *seeding_data[0].shape[1:]) if seeding_data else x
        random = generator(self.seed, "labels", network)
        delay = arm.labels and arm.labels.delays(len(x), own_delays, random)
        draws = int(generator(self.seed, "growing", network).integers(2**63))
        grower = GrowingClassifier(model, arm.strategy, seed=draws, seeding_data=seeding_data)
        try:
            with threadpool_limits(1):  # NumPy's sums, too, depend on the thread count.
                history = evaluate(grower, x, np.where(y < 0, np.nan, y), delay=delay)
        except Diverged:  # It keeps its place, with nothing scored.
            blank = {name: ("sample", np.full(len(x), fill)) for name, fill in PADDING.items()}
            history = xr.Dataset(blank, {"sample": np.arange(len(x))})
        diverged = bool(history.correct.isnull().all())
        return history.assign(reason=history.reason.astype("S"), samples=len(x), diverged=diverged)


def seed_model(data: xr.Dataset, *, experiment: AnyExperiment, network: int) -> xr.Dataset:
    """The weights of a study's own torch model."""
    from regrow.feedback.models.seeding import to_dataset

    assert isinstance(experiment, StreamExperiment)
    model, *_ = experiment._prepare(data, network, weights=None)
    return to_dataset(getattr(model, "state_dict", dict)()).expand_dims(network=[network])


def _standardised(x: np.ndarray, split: int) -> np.ndarray:
    """By the seeding rows alone. A missing value becomes their mean."""
    seeding = pd.DataFrame(x[:split])
    means, deviations = seeding.mean(), seeding.std()
    deviations[deviations <= 1e-9 * means.abs()] = 1  # A constant's deviation is only rounding.
    return np.nan_to_num((x - means.values) / deviations.values).astype(np.float32)
