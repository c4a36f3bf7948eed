"""Tasks that go through one table of samples, and permute a part of it each subtask."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from pydantic import Field, field_validator, model_validator

from regrow.data import cifar10, mnist, own_arrays
from regrow.data.images import scaled
from regrow.discovery.tasks.sheets import Rows, Sheet
from regrow.discovery.tasks.task import Random, Samples, Task

Table = tuple[Rows, np.ndarray]  # Inputs and targets.


class TableTask(Task):
    subtasks: int = Field(150, ge=1, le=10**6)
    window: int = Field(default_factory=lambda given: min(1000, -(-given["length"] // 5)), ge=1)
    # What is permuted: the inputs, the classes' names, or which row has which target.
    change: Literal["inputs", "labels", "targets"] = "inputs"

    @model_validator(mode="after")
    def _check_change(self) -> Self:
        if self.change == "labels" and not self.classes:
            raise ValueError("a regression has no labels to permute")
        return self

    @abstractmethod
    def read(self) -> Table:
        """Raises ValueError if the data are not fit."""

    @cached_property
    def table(self) -> Table:
        return self.read()

    def sheets(self, random: Random, lengths: np.ndarray) -> Iterator[Sheet]:
        """A subtask takes the rows in a new order, and repeats none until it has had them all."""
        (rows, targets), orders, permutations = self.table, random("order"), random("permutations")
        for length in lengths:
            rounds = np.diff([*range(0, length, len(targets)), length])
            order = np.concatenate([orders.choice(len(targets), n, replace=False) for n in rounds])
            if self.change == "inputs":
                yield Sheet(rows, order, permutations.permutation(self.inputs), targets[order])
            elif self.change == "targets":
                shuffled = permutations.permutation(targets)
                yield Sheet(rows, order, np.arange(self.inputs), shuffled[order])
            else:
                names = permutations.permutation(self.classes or 0).astype(np.float32)
                yield Sheet(rows, order, np.arange(self.inputs), names[targets[order].astype(int)])

    def stream(self, random: Random, lengths: np.ndarray) -> Samples:
        return ((sheet.inputs(), sheet.targets) for sheet in self.sheets(random, lengths))


class KnownImages(TableTask):
    """Of a public data set. All copies of it hold the same data, so its source is no setting."""

    dataset: ClassVar[str]  # Its key in the config.
    source: Path | None = Field(None, exclude=True)  # If empty, it is downloaded.

    @field_validator("source")
    @classmethod
    def _exists(cls, source: Path | None) -> Path | None:
        if source and not source.expanduser().exists():
            raise ValueError(f"{source} does not exist")
        return source and source.expanduser()

    @abstractmethod
    def training_set(self, downloads: Path) -> xr.Dataset: ...

    @abstractmethod
    def table_of(self, data: xr.Dataset) -> Table: ...

    def read(self) -> Table:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        return self.table_of(self.training_set(cache / "regrow"))

    def holding(self, data: xr.Dataset) -> Self:
        """A copy that takes the training set as it has been read already."""
        copy = self.model_copy()
        vars(copy)["table"] = self.table_of(data)
        return copy


class PermutedMNIST(KnownImages):
    """By default, the online permuted MNIST of Dohare et al. 2024.

    That of Elsayed and Mahmood 2024 has `subtasks=200, length=5000, centred=True`.
    """

    dataset = "mnist"
    inputs: Literal[784] = 784
    classes: Literal[10] = 10
    length: int = Field(mnist.COUNT, ge=1, le=10**6)
    centred: bool = False  # Pixels are from -1 to 1, and not from 0.

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, 28, 28

    def training_set(self, downloads: Path) -> xr.Dataset:
        return mnist.mnist(source=self.source, downloads=downloads)

    def table_of(self, data: xr.Dataset) -> Table:
        rows, lowest = Rows.of(data.pixels.values), -float(self.centred)
        values = rows.values / np.float32(255 / (1 - lowest)) + np.float32(lowest)
        return rows._replace(values=values, background=lowest), data.label.values.astype("f4")


class PermutedCIFAR10(KnownImages):
    """By default, a few images to memorise under ever new labels, as in Kumar et al. 2023."""

    dataset = "cifar10"
    inputs: Literal[3072] = 3072
    classes: Literal[10] = 10
    length: int = Field(7680, ge=1, le=10**6)
    change: Literal["inputs", "labels", "targets"] = "targets"
    images: int = Field(256, ge=10, le=20_000)  # Of the training set: the same in every run.

    @property
    def shape(self) -> tuple[int, ...]:
        return 3, 32, 32

    def training_set(self, downloads: Path) -> xr.Dataset:
        return cifar10.cifar10(source=self.source, downloads=downloads)[0]

    def table_of(self, data: xr.Dataset) -> Table:
        chosen = data.isel(sample=np.arange(self.images) * data.sizes["sample"] // self.images)
        x = np.ascontiguousarray(scaled(chosen.pixels.values)).reshape(self.images, -1)
        return Rows.of(x), chosen.label.values.astype("f4")


class Permuted(TableTask):
    """The same changes, over your own arrays `x` and `y`, or a file of them.

    >>> from regrow.discovery import Permuted
    >>> task = Permuted(x=[[0.5, 1], [2, 0], [1, 1]], y=["cat", "dog", "cat"], subtasks=5)
    >>> task.inputs, task.classes, task.length
    (2, 2, 3)
    """

    x: Any = Field(None, exclude=True, repr=False)
    y: Any = Field(None, exclude=True, repr=False)
    source: Path | None = None  # A .npz file of `x` and `y`, or a CSV file
    label_column: str = "label"  # with this column.
    regression: bool = False  # Whether `y` is a number to predict, and no label.

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        x, y, source = map(given.get, ("x", "y", "source"))
        if (x is None, y is None) != (bool(source),) * 2:
            raise ValueError("give x and y, or else a source")
        if source:
            path, column = Path(source).expanduser(), str(given.get("label_column", "label"))
            (x, y), given = own_arrays.read_arrays(path, column), given | {"source": path}
        x, y = own_arrays.checked(x, y, regression := bool(given.get("regression")))
        found = {"inputs": x.shape[1], "classes": None if regression else int(y.max()) + 1}
        for name, count in found.items():
            if given.get(name, count) != count:
                raise ValueError(f"{name} is {given[name]}, but the data have {count}")
        return {"length": min(len(x), 10**6)} | given | found | {"x": x, "y": y}

    def read(self) -> Table:
        return Rows.of(self.x), self.y
