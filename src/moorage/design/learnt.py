"""What a `robust` design learnt of its field, as xarray objects. `Design` offers these as its methods."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.design.constraints.values import whole_number
from moorage.design.rebuild import KEPT_ATTRS
from moorage.errors import InputError
from moorage.field.clock import Clock, clock_of
from moorage.field.grid import Grid
from moorage.field.layout import Field
from moorage.gaussian.algebra import square_root
from moorage.gaussian.prior import Prior

if TYPE_CHECKING:
    from moorage.design.design import Design

PERIODS = {"month": np.arange(1, 13), "dayofyear": np.arange(1, 366), "hour": np.arange(24)}


def climatology(design: Design, by: str = "month") -> Field:
    """The learnt mean cycle, at the middle of the record's trend. Faults in the record have no part in it.

    Args:
        by: "month" or "dayofyear" for the yearly cycle, at the middle of each; "hour" for the daily one.

    Returns:
        A DataArray with that dimension in place of time, or a Dataset of several variables. It is level
        if the record was too short or too coarse to show that cycle.

    Examples:
        >>> design.climatology().sizes["month"]
        12
    """
    prior, grid = design.robust_model("a climatology").prior, design.grid
    if by not in PERIODS:
        raise InputError(f"by must be one of {', '.join(PERIODS)}, not {by!r}")
    modes, cycle, labels = prior.modes, prior.cycle, PERIODS[by]
    phase = (labels - (0 if by == "hour" else 0.5)) / len(labels)
    is_daily = np.tile(np.arange(cycle.yearly + cycle.daily) >= cycle.yearly, 2)
    clock = Clock(phase, phase, np.nan)
    harmonics = cycle.harmonics(clock) * (is_daily == (by == "hour"))
    scores = prior.coefficients[0] + harmonics @ prior.coefficients[2:]
    mean = scores.astype(np.float32) @ modes.loadings.T * modes.scale + modes.offset.astype(np.float32)
    std = np.zeros(len(modes.scale), np.float32)
    if not prior.transform.is_linear:  # the mean of a skewed variable rises with its spread
        has_seasons = (by == "hour") != bool(cycle.yearly)
        variance = _variance_by_season(prior)
        variance = variance[cycle.season(clock)] if has_seasons else variance.mean(axis=0)
        std = modes.scale * np.sqrt(variance + modes.unresolved)
    mean, _ = prior.transform.moments(mean, std, modes.layer)
    maps = _labelled(grid, grid.spread(mean, grid.constant_values), by, labels)
    for name, attrs in grid.variables.items():
        maps[name].attrs = {key: attrs[key] for key in KEPT_ATTRS if key in attrs}
    return maps if len(maps) > 1 else maps[next(iter(maps))]


def eofs(design: Design, count: int = 10) -> xr.Dataset:
    """The leading EOFs of the cleaned record's anomalies, with the cells weighted as the design's are.

    Args:
        count: How many; there may be fewer.

    Returns:
        For each variable, its anomaly (mode, ...) when that mode's `pc` is 1, in the variable's units or in
        those of its logarithm; `pc` (time, mode), of unit variance; and `variance_fraction` (mode).

    Examples:
        >>> leading = design.eofs(3)
        >>> leading["pc"].dims
        ('time', 'mode')
    """
    prior, grid = design.robust_model("EOFs").prior, design.grid
    modes, count = prior.modes, whole_number(count, "count")
    anomalies = _anomalies(prior)
    with serial_blas():
        root = square_root(anomalies.T @ anomalies / len(anomalies))
        metric = (modes.loadings.T * design.weights.astype(np.float32)) @ modes.loadings
        variances, directions = np.linalg.eigh(root.T @ metric @ root)
        leading = root @ directions[:, ::-1][:, :count]
        patterns = leading.T.astype(np.float32) @ modes.loadings.T * modes.scale
    signs = np.where(patterns @ design.weights < 0, -1, 1).astype(np.float32)  # so that a mode is mostly warm
    numbers = np.arange(1, len(patterns) + 1)

    found = _labelled(grid, grid.spread(patterns * signs[:, None], 0.0), "mode", numbers)
    for name, attrs in grid.variables.items():
        logged = any(
            prior.transform.logged[at] for at in np.unique(modes.layer) if grid.layers[at][0] == name
        )
        units = {"units": attrs["units"]} if "units" in attrs and not logged else {}
        found[name].attrs = {"long_name": f"EOF of {'the logarithm of ' * logged}{name}", **units}
    total = variances.sum() + design.weights @ modes.unresolved
    found["pc"] = ((grid.time_dim, "mode"), anomalies @ np.linalg.pinv(leading).T * signs)
    found["variance_fraction"] = ("mode", variances[::-1][: len(numbers)] / total)
    return found.assign_coords({grid.time_dim: _usable_times(design.times, modes.clock)})


def _anomalies(prior: Prior) -> np.ndarray:
    """(usable snapshots, modes)"""
    anomalies = prior.modes.scores - prior.cycle.terms(prior.modes.clock) @ prior.coefficients
    return anomalies - anomalies.mean(axis=0)


def _variance_by_season(prior: Prior) -> np.ndarray:
    """(seasons, cells) of the record itself. The prior's is widened for the years to come."""
    anomalies, season = _anomalies(prior), prior.cycle.season(prior.modes.clock)
    parts = [anomalies[season == at] if at in season else anomalies for at in range(prior.cycle.seasons)]
    return replace(
        prior, covariance=np.stack([part.T @ part / len(part) for part in parts])
    ).resolved_variance


def _labelled(grid: Grid, maps: np.ndarray, dim: str, labels: np.ndarray) -> xr.Dataset:
    """From (dim, variable, *space)."""
    order = [own for own in grid.sizes if own != grid.time_dim]
    variables = {
        name: xr.Variable((dim, *grid.space_dims), maps[:, at]).transpose(dim, *order)
        for at, name in enumerate(grid.variables)
    }
    coords: dict[Any, Any] = {**grid.coords.coords, dim: labels}
    return xr.Dataset(variables, coords)


def _usable_times(times: np.ndarray, usable: Clock) -> np.ndarray:
    """Snapshots with no usable value have no amplitudes. Undated ones can then only be counted."""
    if len(usable) == len(times):
        return times
    return times[np.isin(clock_of(times).years, usable.years)] if usable.dated else np.arange(len(usable))
