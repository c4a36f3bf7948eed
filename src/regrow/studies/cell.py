"""A cell: one method on one case (a net, or a stream), with the settings to choose from."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from regrow.core.settings import Settings, as_list

Block = dict[str, Any]  # Settings as a config gives them. A list in place of a value is an axis.
Grid = dict[str, list[Any]]  # Keys are flat: "feature_step", "rule.name", "rule.strength".
Point = dict[str, Any]  # One value for each key of a grid.


class Cell(Settings):
    study: str
    case: str
    method: str  # Names its files.
    label: str  # Names it in summaries.
    grid: Grid
    tune_for: str | None = None
    chosen_by: "Cell | None" = None  # Whose sweep chooses among its settings, if not its own.
    code: str = ""  # A digest of its defaults, and of the code that its settings name.

    @property
    def name(self) -> str:
        return f"{self.case} {self.label}"

    @property
    def axes(self) -> Grid:
        return {key: values for key, values in self.grid.items() if len(values) > 1}

    @property
    def shape(self) -> list[int]:
        return [len(values) for values in self.grid.values()]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def swept(self) -> "Cell | None":
        """The cell whose sweep this one needs."""
        return (self.chosen_by or self) if self.axes else None

    def point(self, index: int) -> Point:
        places = np.unravel_index(index, self.shape)
        return {key: self.grid[key][place] for key, place in zip(self.grid, places, strict=True)}

    def variations(self, numbers: bool) -> Iterator[Point]:
        """The first point, then each other value of each axis; with `numbers`, those too."""
        yield (first := self.point(0))
        for key, values in self.axes.items():
            yield from (first | {key: v} for v in values[1:] if numbers or not isinstance(v, float))


def flatten(block: Block, named: tuple[str, ...]) -> Grid:
    """The values of the keys in `named` may be a bare name, in place of a block."""
    grid: Grid = {}
    for key, value in block.items():
        fields = {"name": value} if key in named and not isinstance(value, dict | None) else value
        if isinstance(fields, dict):
            grid |= {f"{key}.{field}": _values(each) for field, each in fields.items()}
        else:
            grid[key] = _values(value)
    return dict(sorted(grid.items()))


def nested(point: Point) -> Block:
    block: Block = {}
    for key, value in point.items():
        outer, _, inner = key.partition(".")
        block[outer] = block.get(outer, {}) | {inner: value} if inner else value
    return block


def _values(given: Any) -> list[Any]:
    """Numbers in order, so that neighbours in a grid are neighbours. YAML reads 1e-4 as text."""
    with suppress(TypeError, ValueError):
        return sorted({float(value) for value in as_list(given)})
    return list(as_list(given))


def word(value: Any) -> str:
    """A setting as it appears in a name: 0.001, relu, 100x100."""
    if isinstance(value, list | tuple):
        return "x".join(map(word, value))
    return f"{value:g}" if isinstance(value, float) else str(value).lower()
