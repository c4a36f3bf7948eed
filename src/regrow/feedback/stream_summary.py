"""From the histories of a stream study to the numbers that it draws."""

import numpy as np
import xarray as xr

STRETCHES = 20  # Points in a curve along the stream.


def summarise_streams(*histories: xr.Dataset) -> xr.Dataset:
    """Percent right on arrival, in all and along the stream, by stream, arm and network."""
    parts = []
    for history in histories:
        correct = 100 * history.correct.astype(float).reset_coords(drop=True)
        length = history.sizes["sample"]
        stretch = xr.DataArray(
            np.arange(length) * STRETCHES // length, dims="sample", name="stretch"
        )
        part = xr.Dataset(
            {"accuracy": correct.mean("sample"), "along": correct.groupby(stretch).mean()}
        )
        place = {"stream": [history.stream.item()], "network": [history.network.item()]}
        parts.append(part.assign(samples=length).expand_dims(place))
    streams = list(dict.fromkeys(part.stream.item() for part in parts))
    by_stream = [xr.concat([p for p in parts if p.stream == s], "network") for s in streams]
    summary = xr.concat(by_stream, "stream", join="outer").sel(arm=parts[0].arm.values)
    return summary.drop_attrs().assign_attrs(processor=histories[0].processor)
