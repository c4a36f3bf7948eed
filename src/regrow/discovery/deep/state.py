"""The arrays that hold one learner, and the kernels' calls on them."""

from typing import Any

import numpy as np

from regrow.discovery.deep.layout import LANES, Layout, vectors_for
from regrow.discovery.kernels.draws import noise_pool
from regrow.discovery.learner import Layers, Learner
from regrow.discovery.programs import program_of
from regrow.discovery.tasks.sheets import Sheet
from regrow.discovery.tasks.streams import Streams
from regrow.vectors.arrays import aligned_zeros

BITS_OF_BYTE = np.argsort(
    1 - np.unpackbits(np.arange(256, dtype="u1")[:, None], 1, bitorder="little"), kind="stable"
).astype("u1")


def layout_of(learner: Learner, streams: Streams) -> Layout:
    task, table = streams.task, streams.table_task
    return Layout(
        sizes=learner.sizes(task),
        classifies=bool(task.classes),
        background=table.table[0].background if table else 0,
        standardises=learner.standardise,
        hidden_bias=learner.hidden_bias,
        learns_features=learner.feature_step > 0,
        is_uniform=learner.initialisation != "normal",
        **{role: program_of(plugin) for role, plugin in learner.plugins.items()},
    )


class State:
    def __init__(self, layout: Layout, learner: Learner, streams: Streams, run: int) -> None:
        from regrow.discovery.deep.descent import NOISE_BITS  # Late: a config needs no Numba.

        self.layout, sizes = layout, layout.sizes
        self.nets, self.records = np.zeros(1, layout.net), aligned_zeros(layout.layers, 1)
        self.net = net = self.nets[0]
        self.layers = [self.records[0][str(n)] for n in range(len(sizes))]
        for n, scales in enumerate(learner.scales(sizes), 1):
            about = net[str(n)]
            about["step"] = learner.output_step if n == layout.last else learner.feature_step
            about["weights_scale"], about["biases_scale"] = scales
        for role, plugin in learner.plugins.items():
            for name in getattr(layout, role).settings:
                net[role][name] = getattr(plugin, name)
        net["standardise_rate"] = learner.standardise_rate
        net["standardise_floor"] = learner.standardise_floor
        net["key"] = streams.random(run, "replacements").integers(2**32)
        pool = noise_pool(2**NOISE_BITS, streams.random(run, "noise"))
        self.noise = np.resize(pool, len(pool) + LANES * vectors_for(max(sizes[1:]))).astype("f4")
        self.weights = learner.initial_weights(sizes, streams.random(run, "weights"))

    @property
    def weights(self) -> Layers:
        """Views. Between subtasks no rule owes them anything."""
        return [self._views(n, "value") for n in range(1, len(self.layers))]

    @weights.setter
    def weights(self, given: Layers) -> None:
        for n, (weights, biases) in enumerate(given, 1):
            for copy in self.layout.copies:
                own_weights, own_biases = self._views(n, copy)
                own_weights[:], own_biases[:] = weights, biases
            magnitudes = abs(own_weights)
            self.layers[n]["incoming"].flat[: len(biases)] = magnitudes.sum(1, "f8")
            self.layers[n - 1]["outgoing"].flat[: weights.shape[1]] = magnitudes.sum(0, "f8")

    def _views(self, n: int, copy: str) -> tuple[np.ndarray, np.ndarray]:
        parts = (self.layers[n][part][copy] for part in ("weights", "biases"))
        weights, biases = (each.reshape(len(each), -1)[:, : self.layout.sizes[n]] for each in parts)
        return weights.T, biases[0]

    @property
    def replaced(self) -> np.ndarray:
        return np.array([self.net[str(n)]["replaced"] for n in self.layout.hidden])

    def learn(self, sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's error and loss, before its update."""
        errors, losses = np.empty((2, len(sheet.order)), np.float32)
        self._run("learn", sheet, errors=errors, losses=losses, noise=self.noise)
        return errors, losses

    def probe(self, sheet: Sheet, *names: str) -> list[dict[str, np.ndarray]]:
        """For each layer, those of its arrays as (sample, unit). The learner stays as it was."""
        sizes, inputs = self.layout.sizes, self.layers[0]
        fields = [[(name, "f4", (vectors_for(size), LANES)) for name in names] for size in sizes]
        seen = np.empty(len(sheet.order), [(str(n), own) for n, own in enumerate(fields)])
        statistics = inputs["mean"].copy(), inputs["variance"].copy()
        self._run("probe", sheet, seen=seen)
        inputs["mean"], inputs["variance"] = statistics
        return [
            {name: seen[str(n)][name].reshape(len(seen), -1)[:, :size] for name in names}
            for n, size in enumerate(sizes)
        ]

    def _run(self, kernel: str, sheet: Sheet, **arrays: Any) -> None:
        from regrow.discovery.deep import step
        from regrow.vectors import compiling

        rows, samples = sheet.rows._asdict(), sheet._asdict()
        del rows["background"], samples["rows"]
        arrays |= rows | samples | dict(nets=self.nets, layers=self.records)
        layout = self.layout._replace(background=sheet.rows.background)
        compiling.run(getattr(step, kernel), layout, bits_of_byte=BITS_OF_BYTE, **arrays)
