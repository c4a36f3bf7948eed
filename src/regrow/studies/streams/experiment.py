"""Growing strategies on streams, as an experiment. A run is one seeded model, counted from 1."""

import json
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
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
from regrow.data.report import rare_class, report
from regrow.data.shifts import Shift, shifted
from regrow.feedback.evaluation import evaluate, owe
from regrow.feedback.grower import Diverged, GrowingClassifier
from regrow.feedback.models.recipe import Device, Seeding
from regrow.feedback.strategy import Strategy
from regrow.studies.cell import Cell, Point, nested
from regrow.studies.streams import preparing
from regrow.studies.streams.preparing import Prepared
from regrow.studies.study import AnyExperiment, Experiment

CLASSES = ["label", "prediction", "prediction_on_leaving", "trained_as"]
CHANCES = ["confidence", "label_probability", "rare_probability"]
PADDING = {  # For histories that are shorter than others in their file.
    **dict.fromkeys([*CLASSES, "left_at", "label_at"], -1),
    **dict.fromkeys(["label", "correct", *CHANCES], np.float32(np.nan)),
    "reason": b"",
}
SHOWN = 4096  # Of a separate seeding set, a grower gets so many samples.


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
    """Its inputs are the samples, any separate seeding set, and then weights by network.

    Torch is imported only to run it.
    """

    dims = "arm", "stream", "network"

    device: Device
    model: str | None = "cnn"
    trained_model: Path | None = None
    seeding: Seeding = Seeding()
    used_share: float = 1  # Of the samples, the first so many are used,
    seeding_share: float = 0  # and of those, the first so many seed the model,
    seeding_labels: Labels | None = None  # but only if their labels have come by then.
    shuffle: bool = True
    fixed_share: float = 0  # So many first samples are the same in every run, if in other orders.

    def build(self, point: Point) -> Arm:
        return Arm.model_validate(nested(point))

    def code_of(self, candidate: Arm) -> Any:
        return class_digest(type(candidate.strategy))

    def work(self, cell: Cell) -> float:
        return 1 / 256 if cell.method == "Frozen" else 1 / 16

    def score(self, data: xr.Dataset, measure: str) -> np.ndarray:
        wrong = 100 - 100 * data.correct.astype(float).mean("sample")
        return wrong.where(~data.diverged, np.inf).transpose("arm", "network").values

    def run(self, inputs: Sequence[xr.Dataset], named: dict[str, Any], runs: range) -> xr.Dataset:
        from regrow.feedback.models.seeding import processor

        padded: dict[str, Any] = {"join": "outer", "fill_value": PADDING}
        sets, by_network = [each for each in inputs if "network" not in each.dims], []
        rare = rare_class(sets[0])
        for network in runs:
            weights = next(each for each in inputs[len(sets) :] if network in each.network)
            prepared = self._prepare(sets, network, weights)
            histories = [self._grow(prepared, arm, network, rare) for arm in named.values()]
            by_network.append(xr.concat(histories, "arm", **padded))
        data = xr.concat(by_network, "network", **padded)
        names = {"arm": list(named), "network": list(runs), "class": sets[0]["class"].values}
        data = data.transpose("arm", ...).assign_coords(names)
        data["rare_class"] = "arm", [-1 if rare is None else rare] * len(named)
        return data.assign_attrs(
            processor=processor(self.device), report=json.dumps(report(sets[0]))
        )

    def _prepare(self, sets: list[xr.Dataset], network: int, weights: Any) -> Prepared:
        """Without weights, the model is seeded here."""
        data = self._samples(sets[0], network)
        y, delays = data.label.values, data.get("delay", data.label * np.nan).values
        split = round(self.seeding_share * len(y))
        if not (y[split:] >= 0).any():
            raise ValueError("no sample in the stream has a label to score: lower seeding_share")
        dues = np.zeros(split)  # In samples, from the stream's first.
        if self.seeding_labels:
            random = generator(self.seed, "seeding labels", network)
            dues = np.arange(-split, 0) + self.seeding_labels.delays(split, delays[:split], random)
        known, late = (np.flatnonzero((y[:split] >= 0) & come) for come in (dues <= 0, dues > 0))
        if "pixels" in data:
            x = self._images(data)
        else:
            x = preparing.as_read(data) if self.trained_model else preparing.encoded(data, split)
        first = _rows(x, slice(split) if len(known) == split else known), y[known]
        if len(sets) > 1:
            shown = slice(None if weights is None else SHOWN)
            own = shuffled(sets[1], self.seed, "seeding").isel(sample=shown)
            first = self._images(own), own.label.values
        model, names = self._model(data, first, network, weights), np.arange(data.sizes["class"])
        if self.trained_model:
            names = preparing.names_for(model, data["class"].values)
        seeding_data = (first[0], names[first[1]]) if len(first[1]) else None
        owed = _rows(x, late), names[y[late]], dues[late]
        stream = _rows(x, slice(split, None)), y[split:], delays[split:]
        return Prepared(model, seeding_data, *stream, names, owed)

    def _images(self, data: xr.Dataset) -> np.ndarray:
        x = scaled(data.pixels.values)
        return x if self.model == "cnn" else np.ascontiguousarray(x)  # Modules may call `view`.

    def _model(self, data: xr.Dataset, first: Any, network: int, weights: Any) -> Any:
        import torch

        from regrow.feedback.models import own, seeding

        seeding.use_device(self.device)
        (x, y), classes = first, data.sizes["class"]
        build = self.model and partial(
            own.build, self.model, classes, x.shape[1:], self.seed, network
        )
        if self.trained_model:
            model = preparing.load_trained(self.trained_model, build)
            return model.to(self.device) if isinstance(model, torch.nn.Module) else model
        if len(np.unique(y)) < 2:
            raise ValueError(
                f"the {len(y):,} labels that have come when the stream begins hold fewer than two "
                "classes: raise seeding_share, lower the first of delays, or set shuffle: true"
            )
        assert build
        if not isinstance(model := build(), torch.nn.Module):
            # It has no weights to store, so each job fits it.
            return model if weights is None else model.fit(x.reshape(len(x), -1), y)
        if weights is None:
            seeding.train(model.to(self.device), x, y, self.seeding, self.seed, network)
        else:
            seeding.restore(model.to(self.device).state_dict(), weights.sel(network=network))
        return model

    def _samples(self, data: xr.Dataset, network: int) -> xr.Dataset:
        order = xr.Dataset({"place": ("sample", np.arange(data.sizes["sample"]))})
        if self.fixed_share:  # Or what tunes one run would be evaluated in another.
            cut, order = round(self.fixed_share * data.sizes["sample"]), shuffled(order, self.seed)
            parts = (order.isel(sample=part) for part in (slice(cut), slice(cut, None)))
            order = xr.concat([shuffled(part, self.seed, network) for part in parts], "sample")
        elif self.shuffle:
            order = shuffled(order, self.seed, network)
        return data.isel(sample=order.place.values[: round(self.used_share * data.sizes["sample"])])

    def _grow(self, given: Prepared, arm: Arm, network: int, rare: int | None) -> xr.Dataset:
        x = given.x if arm.stream == "clean" else given.x.copy("K")
        x, y = shifted(arm.stream, x, given.y, generator(self.seed, arm.stream, network))
        random = generator(self.seed, "labels", network)
        delay = arm.labels and arm.labels.delays(len(y), given.delays, random)
        draws = int(generator(self.seed, "growing", network).integers(2**63))
        grower = GrowingClassifier(
            given.model, arm.strategy, seed=draws, seeding_data=given.seeding_data
        )
        if arm.labels and self.seeding_labels:  # At another delay, they come that much later.
            usual, own = self.seeding_labels.delay, arm.labels.delay
            owe(grower, *given.owed[:2], given.owed[2] + (own - usual if own and usual else 0))
        labels = np.where(y < 0, np.array(None), given.names.astype(object)[y])
        try:
            # NumPy's sums, too, depend on the thread count.
            with threadpool_limits(1), warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".* cannot learn the new class")
                history = evaluate(grower, x, labels, delay=delay, probabilities=True)
            history = _coded(history, y, given.names, rare)
        except Diverged:  # It keeps its place, with nothing scored.
            blank = {name: ("sample", np.full(len(y), fill)) for name, fill in PADDING.items()}
            history = xr.Dataset(blank, {"sample": np.arange(len(y))})
        diverged = bool(history.correct.isnull().all())
        return history.assign(reason=history.reason.astype("S"), samples=len(y), diverged=diverged)


def _rows(x: Any, which: Any) -> Any:
    return x.iloc[which] if isinstance(x, pd.DataFrame) else x[which]


def _coded(history: xr.Dataset, y: np.ndarray, names: np.ndarray, rare: int | None) -> xr.Dataset:
    """With classes as places among the data's, and only the probabilities that are scored."""
    places = {name: place for place, name in enumerate(names.tolist())}

    def placed(values: xr.DataArray) -> np.ndarray:
        return np.array([places.get(each, -1) for each in values.values.tolist()])

    chances = np.zeros((len(y), len(names) + 1), np.float32)  # The last is for other classes.
    chances[:, placed(history["class"])] = history.probability
    columns = {name: placed(history[name]) for name in CLASSES}
    columns["label"] = np.where(y < 0, np.nan, y).astype(np.float32)
    columns["label_probability"] = chances[np.arange(len(y)), y]
    columns["rare_probability"] = chances[:, rare] if rare is not None else chances[:, 0] * np.nan
    return history.drop_dims("class").assign({k: ("sample", v) for k, v in columns.items()})


def seed_model(*sets: xr.Dataset, experiment: AnyExperiment, network: int) -> xr.Dataset:
    """The weights of a study's own torch model."""
    from regrow.feedback.models.seeding import to_dataset

    assert isinstance(experiment, StreamExperiment)
    model = experiment._prepare(list(sets), network, weights=None).model
    state: Any = {} if experiment.trained_model else getattr(model, "state_dict", dict)()
    return to_dataset(state).expand_dims(network=[network])
