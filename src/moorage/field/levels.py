"""Vertical coordinates as metres below the surface, and the choice of a level."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.axes import Axes, is_depth
from moorage.field.units import convert, quantity, same_units

Depth: TypeAlias = float | Sequence[float] | str | None

SURFACE_METRES = 10.0  # a top level or instrument no deeper than this stands for the surface
SAME_DEPTH_METRES = 0.6  # PMEL measures SST at 1 m on some buoys, and at 1.5 m on their successors
_SIGMA = re.compile(r"s_(rho|w)|sig(lay|lev|ma)\w*|ocean_(s|sigma|double_sigma)[_/].*")
_NUMBERED = re.compile(r"[zk]?(lev(el)?|layer)s?|k|model_level_number")


def in_metres(values: np.ndarray, name: Hashable, attrs: Mapping[str, Any]) -> np.ndarray:
    """A vertical coordinate's values as metres below the surface. A height is negative."""
    values, units = np.asarray(values, float), attrs.get("units")
    if quantity(units) == "length":
        values = convert(values, units, "m")
    elif quantity(units) == "pressure" and same_units(units, "dbar"):
        values = 0.99146 * values - 2.21e-6 * values**2  # Saunders (1981), at latitude 45°
    positive = str(attrs.get("positive", "")).lower()
    is_height = {str(name).lower(), attrs.get("standard_name")} & {"altitude", "height"}
    counts_down = (values < -SURFACE_METRES).any() and not (values > 0).any()
    counts_down |= name == "z" and not positive and (values < 0).any()  # as ERDDAP's tables have it
    return 0.0 - values if positive == "up" or (positive != "down" and is_height) or counts_down else values


def depths_of(field: xr.DataArray | xr.Dataset, name: Hashable) -> np.ndarray | None:
    """The depth of each level along a dimension, or of a scalar. None for levels that have no fixed depth."""
    coords = field.coords.variables
    along = [key for key, c in coords.items() if c.dims == (name,) and is_depth(key, c)]
    for key in [name] * (name in coords and is_depth(name, coords[name])) + along:
        coord = coords[key]
        if coord.dtype.kind in "fiu" and not _is_sigma(key, coord) and not _only_counts(key, coord):
            return np.atleast_1d(in_metres(coord.values, key, coord.attrs))
    return None


def single_depth(field: xr.DataArray | xr.Dataset) -> float | None:
    """The depth of a field of one level, if it states one."""
    for name, coord in field.coords.variables.items():
        if not coord.ndim and (depths := depths_of(field, name)) is not None:
            return float(depths[0])
    return None


def select_depth(field: xr.DataArray, depth: Depth) -> xr.DataArray:
    """One level, a list of levels, or "all". A field with several levels needs a choice."""
    if isinstance(depth, str) and depth == "all":
        return field
    layers = Axes.of(field).layers
    several: list[Hashable] = [dim for dim in layers if field.sizes[dim] > 1]
    if len(several) > 1:
        listed = " and ".join(map(str, several))
        raise InputError(f"{field.name} varies along {listed}; pick along one with xarray first")
    if depth is None:
        if several:
            levels = _levels(field, several[0])
            raise InputError(
                f"{field.name} has several levels of {several[0]}; choose with depth (--depth): "
                + ("0 for the top one, or all" if levels is None else list_levels(levels))
            )
        return field.squeeze(layers) if layers else field
    wanted = parse_depth(depth)
    single = [name for name, c in field.coords.variables.items() if c.size == 1 and is_depth(name, c)]
    name = next(iter(several or single or [dim for dim in layers if is_depth(dim, None)]), None)
    if name is None:
        if wanted.size > 1 or abs(wanted.item()) > SURFACE_METRES:
            raise InputError(f"{field.name} has no depth axis, so no level at {depth}; leave depth out")
        return field
    found = list(dict.fromkeys(find_level(field, name, level) for level in wanted.ravel()))
    return field.isel({name: found if wanted.ndim else found[0]}) if name in field.dims else field


def parse_depth(depth: Depth) -> np.ndarray:
    try:
        wanted = np.asarray(depth, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"depth must be a number, a list of numbers or 'all', not {depth!r}") from error
    if not wanted.size:
        raise InputError("the list of depths is empty; name at least one")
    return wanted


def find_level(field: xr.DataArray, name: Hashable, depth: float) -> int:
    """The index along `name` of the level at `depth`."""
    if (levels := _levels(field, name)) is not None:
        return nearest_level(levels, depth)
    if depth != 0:
        raise InputError(
            f"the levels of {name} are not depths in metres (they follow the sea bed, or are only numbered), "
            f"so none is at {depth:g} m; give depth 0 for the top one, or interpolate to fixed depths first"
        )
    return _top_level(field, name)


def stands_for(depths: np.ndarray, level: float) -> np.ndarray:
    """Which depths are within a tenth of `level`. A top one near the surface also stands for those above."""
    if not depths.min() < 0 < depths.max():  # heights, or depths that are counted down from zero
        depths, level = np.abs(depths), abs(level)
    above_top = (level <= depths) & (depths == depths.min()) & (depths <= SURFACE_METRES)
    return (np.abs(depths - level) <= max(0.1 * abs(level), SAME_DEPTH_METRES)) | above_top


def nearest_level(levels: np.ndarray, depth: Any) -> int:
    """The nearest of the levels that stand for `depth`."""
    if levels.dtype.kind in "fiu" and np.asarray(depth).dtype.kind in "fiu":
        if (near := stands_for(levels, depth)).any():
            return int(np.where(near, np.abs(np.abs(levels) - abs(depth)), np.inf).argmin())
    elif depth in levels:  # labels, such as the names of ensemble members
        return levels.tolist().index(depth)
    raise InputError(
        f"there is no level at depth {list_levels(np.array([depth]))}; choose among: {list_levels(levels)}"
    )


def list_levels(levels: np.ndarray) -> str:
    texts = [f"{level:.6g}" if levels.dtype.kind in "fiu" else str(level) for level in levels]
    return ", ".join(texts if len(texts) <= 50 else [*texts[:45], "...", texts[-1]])


def _levels(field: xr.DataArray, name: Hashable) -> np.ndarray | None:
    """Depths; or the labels of a dimension that is not vertical, such as an ensemble's."""
    depths = depths_of(field, name)
    vertical = is_depth(name, field.coords.variables.get(name))
    return depths if vertical or depths is not None else field[name].values


def _is_sigma(name: Hashable, coord: xr.Variable | None) -> bool:
    labels = (str(name).lower(), "" if coord is None else str(coord.attrs.get("standard_name")))
    return any(map(_SIGMA.fullmatch, labels))


def _only_counts(name: Hashable, coord: xr.Variable) -> bool:
    """Whether the values are the levels' numbers, 1, 2, 3 and so on, with no unit of length."""
    if quantity(coord.attrs.get("units")) in ("length", "pressure") or coord.ndim > 1:
        return coord.ndim > 1
    labels = (name, coord.attrs.get("standard_name"), coord.attrs.get("units"))
    counts = coord.size > 1 and (np.diff(coord.values) == 1).all()
    return bool(counts) and any(_NUMBERED.fullmatch(str(label).lower()) for label in labels)


def _top_level(field: xr.DataArray, name: Hashable) -> int:
    coord = field.coords.variables.get(name)
    if coord is None or not _is_sigma(name, coord):
        upward = str(name).startswith("s_") if coord is None else coord.attrs.get("positive") == "up"
        return field.sizes[name] - 1 if upward else 0  # ROMS counts from the sea bed
    shares = np.atleast_1d(abs(coord).mean([dim for dim in coord.dims if dim != name]).values)
    if shares.min() > 0.5:
        warnings.warn(
            f"the top level of {name} in this file lies {shares.min():.0%} of the way to the sea bed",
            stacklevel=2,
        )
    return int(shares.argmin())
