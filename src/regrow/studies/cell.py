"""A cell: one method on one net, with the grid of settings that tuning may choose from."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from regrow.discovery.learner import Learner
from regrow.fields import as_list
from regrow.settings import Settings

Grid = dict[str, list[Any]]  # Keys are flat: "feature_step", "rule.name", "rule.strength".
PLUGINS = ("activation", "method", "rule")
# A study may also give `step`, for both layers, or `scaled_output_step`: the step times features.
OUTPUT_STEP_KEYS = {"output_step", "scaled_output_step"}


class Cell(Settings):
    study: str
    net: str
    method: str
    grid: Grid
    tune_for: str = "final_error"
    steps_from: "Cell | None" = None  # Its chosen steps fill in those that the grid lacks.

    @property
    def shape(self) -> list[int]:
        return [len(values) for values in self.grid.values()]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def tuned(self) -> "Cell | None":
        """The cell whose sweep this one needs."""
        return self if self.size > 1 else self.steps_from and self.steps_from.tuned

    def point(self, index: int) -> dict[str, Any]:
        places = np.unravel_index(index, self.shape)
        return {key: self.grid[key][place] for key, place in zip(self.grid, places, strict=True)}


def merge(*layers: dict[str, Any]) -> Grid:
    """Flattens blocks of settings into one grid. Later layers win, however they give a step."""
    grid: Grid = {}
    for layer in layers:
        replaced = set(layer) | (OUTPUT_STEP_KEYS if OUTPUT_STEP_KEYS & set(layer) else set())
        replaced |= {"feature_step", *OUTPUT_STEP_KEYS} if "step" in layer else set()
        grid = {key: values for key, values in grid.items() if key.split(".")[0] not in replaced}
        for key, value in layer.items():
            if key in PLUGINS and value is not None:
                fields = value if isinstance(value, dict) else {"name": value}
                grid |= {f"{key}.{field}": _values(each) for field, each in fields.items()}
            else:
                grid[key] = _values(value)
    return dict(sorted(grid.items()))


def _values(given: Any) -> list[Any]:
    """Numbers in order, so that neighbours in a grid are neighbours. YAML reads 1e-4 as text."""
    with suppress(TypeError, ValueError):
        return sorted({float(value) for value in as_list(given)})
    return list(as_list(given))


def build_learner(point: dict[str, Any]) -> Learner:
    fields: dict[str, Any] = {}
    for key, value in point.items():
        plugin, _, field = key.partition(".")
        if field:
            fields.setdefault(plugin, {})[field] = value
        else:
            fields[key] = value
    if OUTPUT_STEP_KEYS.issubset(fields):
        raise ValueError("give output_step or scaled_output_step, not both")
    if "scaled_output_step" in fields:
        scaled, features = fields.pop("scaled_output_step"), fields.get("features")
        if not isinstance(scaled, float) or scaled < 0:
            raise ValueError(f"scaled_output_step must be a number of at least 0, not {scaled!r}")
        fields["output_step"] = scaled / features if isinstance(features, float) and features else 0
    if "step" in fields:
        fields = dict.fromkeys(["feature_step", "output_step"], fields.pop("step")) | fields
    return Learner.model_validate(fields)
