"""When a fresh result counts as the recorded one."""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import xarray as xr

TORCH_TOLERANCE = 1.5  # Points of accuracy, in the mean over the networks that were redone.


class Outcome(NamedTuple):
    status: Literal["intact", "passed", "not checked", "MISMATCH"]
    dataset: str
    detail: str

    def __str__(self) -> str:
        return f"{self.status:<12} {self.dataset}: {self.detail}"


Check = Callable[[], Outcome]


def compare(name: str, scope: str, found: xr.Dataset, recorded: xr.Dataset) -> Outcome:
    """`found` may cover only some of the recorded coordinates and variables."""
    recorded = recorded.sel({dim: found[dim].values for dim in found.indexes})
    if _platform(found.attrs) == _platform(recorded.attrs):
        how = "bit for bit"
        differing = [
            key for key in found if not found[key].variable.broadcast_equals(recorded[key].variable)
        ]
    elif "accuracy" in found:
        how = f"accuracy within {TORCH_TOLERANCE} points, since the CPU or a version differs"
        gaps = (found.accuracy - recorded.accuracy).mean("network")
        differing = ["accuracy"] if (abs(gaps) > TORCH_TOLERANCE).any() else []
    else:
        return Outcome("not checked", name, "weights only match on the same CPU and versions")
    if differing:
        return Outcome("MISMATCH", name, f"{', '.join(map(str, differing))} ({scope}; {how})")
    return Outcome("passed", name, f"{scope}; {how}")


def _platform(attributes: dict[Any, Any]) -> tuple[str, ...]:
    """Only torch results name a processor; simulations have the same bits everywhere."""
    if "processor" not in attributes:
        return ()
    versions = json.loads(attributes["versions"])
    return attributes["processor"], *(versions[each] for each in ("torch", "numba", "numpy"))
