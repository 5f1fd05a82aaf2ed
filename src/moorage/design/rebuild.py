"""A method's estimate, as a labelled CF dataset."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from moorage.blocks.threads import map_threads
from moorage.data.conventions import CONVENTIONS
from moorage.errors import InputError
from moorage.field.grid import Grid
from moorage.methods.base import Estimate

if TYPE_CHECKING:
    from moorage.design.reconstruct import Reconstruction

# A larger result comes back as a Dask array, made a slice of snapshots, or a member, at a time.
EAGER_VALUES = 2**25
CHUNK_VALUES = 2**23
MEMBER_VALUES = 2**28  # one member is made whole, so that it is coherent in time
KEPT_ATTRS = ("units", "long_name", "standard_name")
_COMPANIONS = {
    "_std": "standard deviation of the error in {}",
    "_lower": "lower end of the 95% interval of {}",
    "_upper": "upper end of the 95% interval of {}",
}
_BY_SENSOR = {
    "reading_error": "standard deviation of a reading about the field at its place",
    "reading_offset": "mean offset that was taken off the readings",
    "status": "health of the logger",
}


def label_estimate(
    found: Reconstruction, grid: Grid, indices: dict[str, xr.Variable], members: int, seed: int
) -> xr.Dataset:
    estimate, count = found.estimate, len(found.times)
    maps = _maps(estimate, grid, count)
    drawn = (
        _members(estimate.members(members, seed), grid, count, members)
        if estimate.members and members
        else None
    )
    dims, variables = (grid.time_dim, *grid.space_dims), {}
    for index, (name, source_attrs) in enumerate(grid.variables.items()):
        attrs = {key: source_attrs[key] for key in KEPT_ATTRS if key in source_attrs}
        if found.steps > 1:
            attrs["comment"] = f"each snapshot is a mean over {found.steps} of the design's time steps"
        companions = {}
        for (suffix, title), values in zip(_COMPANIONS.items(), maps[1:], strict=False):
            own = attrs | {"long_name": title.format(name)}
            if (standard := own.pop("standard_name", None)) and suffix == "_std":
                own["standard_name"] = f"{standard} standard_error"
            companions[name + suffix] = xr.Variable(dims, values[:, index], own).transpose(*grid.sizes)
        ancillary = {"ancillary_variables": " ".join(companions)} if companions else {}
        variables[name] = xr.Variable(dims, maps[0][:, index], attrs | ancillary).transpose(*grid.sizes)
        variables |= companions
        if drawn is not None:
            own = attrs | {"long_name": f"samples of {name}, given the readings"}
            variables[f"{name}_members"] = xr.Variable(("member", *dims), drawn[:, :, index], own).transpose(
                "member", *grid.sizes
            )
    if estimate.widening is not None:
        about = {
            "long_name": "factor on the error bars, for the lead time and the readings' surprise",
            "units": "1",
        }
        variables["widening"] = xr.Variable(grid.time_dim, estimate.widening, about)
    by_sensor = _by_sensor(estimate, grid)
    own_names = {*variables, *by_sensor, *grid.sizes, *grid.coords.coords, grid.sensor_dim, "member"}
    if taken := [name for name in indices if name in own_names]:
        raise InputError(f"an index cannot be named {taken[0]}, which the result has already; rename it")
    coords = {
        **grid.coords.coords,
        grid.time_dim: found.times,
        grid.sensor_dim: np.array(found.columns, object),
    }
    if drawn is not None:
        coords["member"] = xr.Variable(
            "member", np.arange(members, dtype=np.int32), {"standard_name": "realization"}
        )
    attrs = {"Conventions": CONVENTIONS, "source": "rebuilt from sensors by moorage"}
    return xr.Dataset(variables | indices | by_sensor, coords, attrs)


def _by_sensor(estimate: Estimate, grid: Grid) -> dict[str, xr.Variable]:
    attrs = {"long_name": "reading set aside as not credible"}
    variables = {"flagged": xr.Variable((grid.time_dim, grid.sensor_dim), estimate.flagged, attrs)}
    units = {attrs.get("units") for attrs in grid.variables.values()}
    for name, values in estimate.by_sensor.items():
        attrs = {"long_name": _BY_SENSOR.get(name, name)}
        if values.dtype.kind != "f":
            values = values.astype(object)
        elif len(units) == 1 and None not in units:
            attrs["units"] = str(*units)
        variables[name] = xr.Variable(grid.sensor_dim, values, attrs)
    return variables


def _maps(estimate: Estimate, grid: Grid, count: int) -> list[Any]:
    """The mean, and any standard deviation and interval, as (time, variable, *space) arrays."""

    def maps(span: slice) -> list[np.ndarray]:
        parts = [part for part in (estimate.with_interval or estimate.fields)(span) if part is not None]
        constants = [grid.constant_values, 0.0, grid.constant_values, grid.constant_values]
        return map_threads(lambda pair: grid.spread(*pair), zip(parts, constants, strict=False))

    shape = (len(grid.variables), *grid.space_shape)
    if count * prod(shape) <= EAGER_VALUES:
        return maps(slice(0, count))

    import dask
    import dask.array as da

    step = max(1, CHUNK_VALUES // prod(shape))
    spans = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    make = dask.delayed(maps, pure=False)
    pieces = [(make(span), (span.stop - span.start, *shape)) for span in spans]
    return [
        da.concatenate([da.from_delayed(piece[part], size, np.float32) for piece, size in pieces])
        for part in range(len(maps(slice(0, 1))))
    ]


def _members(draw: Callable[[int], np.ndarray], grid: Grid, count: int, members: int) -> Any:
    """(member, time, variable, *space)"""

    def member(number: int) -> np.ndarray:
        return grid.spread(draw(number), grid.constant_values)

    shape = (count, len(grid.variables), *grid.space_shape)
    if prod(shape) > MEMBER_VALUES:
        raise InputError(
            f"one member would hold {prod(shape):,} values, and the limit is {MEMBER_VALUES:,}; "
            "ask for members of a shorter stretch of the readings"
        )
    if members * prod(shape) <= 4 * EAGER_VALUES:
        return np.stack(map_threads(member, range(members)))

    import dask
    import dask.array as da

    make = dask.delayed(member, pure=False)
    return da.stack([da.from_delayed(make(number), shape, np.float32) for number in range(members)])
