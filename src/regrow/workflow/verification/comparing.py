"""When a fresh result counts as the recorded one."""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import xarray as xr

TORCH_TOLERANCE = 1.5  # Points of accuracy, in the mean over the networks that were redone.
LIBRARIES = "torch", "numba", "numpy", "scipy", "scikit-learn"


class Outcome(NamedTuple):
    status: Literal["intact", "passed", "not checked", "MISMATCH"]
    dataset: str
    detail: str
    values: int = 0

    def __str__(self) -> str:
        return f"{self.status:<12} {self.dataset}: {self.detail}"


Check = Callable[[], Outcome]


def count(data: xr.Dataset) -> int:
    return sum(int(each.count()) for each in data.data_vars.values())


def compare(name: str, scope: str, found: xr.Dataset, recorded: xr.Dataset) -> Outcome:
    """`found` may cover only some of the recorded coordinates and variables."""
    recorded = recorded.sel(
        {dim: found[dim].values for dim in found.indexes if dim in recorded.dims}
    )
    found, how = found[[key for key in found if key in recorded]], "bit for bit"
    differing = [k for k in found if not found[k].variable.broadcast_equals(recorded[k].variable)]
    if differing and _platform(found.attrs) != _platform(recorded.attrs):
        if "accuracy" not in found:
            return Outcome("not checked", name, "its bits need the same instructions and versions")
        how = (
            f"accuracy within {TORCH_TOLERANCE} points, since the instructions or a version differ"
        )
        gaps, found = (found.accuracy - recorded.accuracy).mean("network"), found[["accuracy"]]
        differing = ["accuracy"] if (abs(gaps) > TORCH_TOLERANCE).any() else []
    if differing:
        return Outcome("MISMATCH", name, f"{', '.join(map(str, differing))} ({scope}; {how})")
    if not count(found):
        return Outcome("not checked", name, "it holds no value")
    return Outcome("passed", name, f"{scope}; {how}", count(found))


def _platform(attributes: dict[Any, Any]) -> tuple[str, ...]:
    """Only torch results name a processor; simulations have the same bits everywhere."""
    if "processor" not in attributes:
        return ()
    versions = json.loads(attributes["versions"])
    return attributes["processor"], *map(versions.get, LIBRARIES)
