"""`fit`: from a labelled field to a design."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from moorage import __version__
from moorage.blocks.passes import Matrix, take_rows
from moorage.design.constraints.brief import Brief, check_count, checked, free_siting, shares
from moorage.design.constraints.regions import values_at_sites
from moorage.design.constraints.values import check_names, checking_names, whole_number
from moorage.design.design import Design, rank_order, usual_readings
from moorage.errors import InputError
from moorage.field.clock import clock_of
from moorage.field.grid import Grid
from moorage.field.layout import Field, split_field
from moorage.field.limits import physical_limits
from moorage.field.matrix import check_size
from moorage.methods import DEFAULT_METHOD, find_method
from moorage.methods.base import GaussianModel, Model, Problem
from moorage.methods.run import fit_models

Path: TypeAlias = str | os.PathLike[str]
Places: TypeAlias = Path | pd.DataFrame | Mapping[str, Sequence[float]] | Iterable[Sequence[float] | Path]
Area: TypeAlias = Path | xr.DataArray | Mapping[str, Any] | Sequence[float]

MAD_TO_STD = 1.4826  # for a normal distribution


@checking_names
def fit(
    field: Field,
    sensors: int = 10,
    method: str | object = DEFAULT_METHOD,
    seed: int = 0,
    weights: str | xr.DataArray = "area",
    options: Mapping[str, Any] | None = None,
    *,
    existing: Places | None = None,
    candidates: Places | None = None,
    snap_km: float | None = None,
    exclude: Area | None = None,
    min_spacing_km: float | None = None,
    cost: Path | xr.DataArray | None = None,
    budget: float | None = None,
    target: Area | None = None,
    index: Area | None = None,
    outage: float | None = None,
    instrument_noise: float | Mapping[str, float] | None = None,
) -> Design:
    """Learn `field`, and choose where new sensors should stand.

    *Places* are (lat, lon) pairs, a table or CSV of name, lat and lon, moorings' own files, or the names of
    the field's stations. An *area* is (south, north, west, east), GeoJSON or its file, a mask or its NetCDF
    file, or one of "nino12", "nino3", "nino34" and "nino4". Of the built-in methods, only `robust` takes
    the constraints, which are the arguments from `existing` on.

    Args:
        field: Snapshots of one variable; or a Dataset, or several depths, all measured at each site.
        sensors: How many to place beyond `existing`; with a `budget`, the most to place.
        method: A method's name, or one of your own as an object or a `.py` file.
        seed: Of every random choice.
        weights: Each cell's share of the error: "area", "equal" or a map. Named stations weigh alike.
        options: The method's own settings, such as `{"clean": False}`.
        existing: The places of sensors that are already in the water.
        candidates: The only places where a new sensor may go. It takes the name of its place.
        snap_km: How far one of those places may be from the nearest sea cell; by default two cell widths.
        exclude: An area where no new sensor may go.
        min_spacing_km: The least distance from a new sensor to any other.
        cost: A map of what a new sensor costs.
        budget: The most to spend on new sensors.
        target: The area whose error matters, or a map of weights.
        index: An area whose mean is the goal.
        outage: The chance that a sensor is down.
        instrument_noise: A reading's standard deviation in the field's units, or one for each variable.
            By default the plan assumes the errors of real moorings; 0 plans for perfect readings.

    Examples:
        >>> stops = {"west": (0, 165), "middle": (2, -155), "east": (0, -110)}
        >>> extended = moorage.fit(field, sensors=1, existing={"ours": (0, -150)}, candidates=stops)
        >>> extended.sensors.index[0], extended.sensors.index[1] in stops
        ('ours', True)
    """
    (design,) = fit_many(
        field,
        [(sensors, seed)],
        method,
        weights,
        options,
        existing=existing,
        candidates=candidates,
        snap_km=snap_km,
        exclude=exclude,
        min_spacing_km=min_spacing_km,
        cost=cost,
        budget=budget,
        target=target,
        index=index,
        outage=outage,
        instrument_noise=instrument_noise,
    )
    return design


def fit_many(
    field: Field,
    requests: Sequence[tuple[int, int]],
    method: str | object = DEFAULT_METHOD,
    weights: str | xr.DataArray = "area",
    options: Mapping[str, Any] | None = None,
    **constraints: Any,
) -> Iterator[Design]:
    """One design for each (sensor count, seed), as `fit` gives it, sharing whatever work the method can."""
    with closing(_fits(field, requests, method, weights, options, **constraints)) as fits:
        yield from (design for design, _ in fits)


@contextmanager
def fitting(
    field: Field, sensors: int = 10, *, seed: int = 0, **keywords: Any
) -> Iterator[tuple[Design, Matrix]]:
    """`fit`, and the matrix (cells, snapshots) that was learnt, which is readable until the block ends."""
    check_names(keywords, list(signature(fit).parameters))
    with closing(_fits(field, [(sensors, seed)], **keywords)) as fits:
        yield next(fits)


def _fits(
    field: Field,
    requests: Sequence[tuple[int, int]],
    method: str | object = DEFAULT_METHOD,
    weights: str | xr.DataArray = "area",
    options: Mapping[str, Any] | None = None,
    **constraints: Any,
) -> Generator[tuple[Design, Matrix], None, None]:
    entry = find_method(method)
    settings, asked = entry.parse_options(options), checked(constraints)
    requests = [(whole_number(count, "sensors"), whole_number(seed, "seed")) for count, seed in requests]
    entry.check_constraints(asked)
    if not isinstance(field, xr.DataArray | xr.Dataset):
        raise InputError(
            f"the field must be an xarray DataArray or Dataset, not {type(field).__name__}; see open_field"
        )
    check_size(field, entry.name, entry.out_of_core)
    with split_field(field) as (data, grid, times):
        if len(grid.layers) > 1 and not entry.layers:
            raise InputError(
                f"{entry.name} takes one variable at one depth, not {len(grid.layers)}; "
                "pick one, or use robust"
            )
        weighed = _cell_weights(weights, grid)
        brief = Brief(free_siting(grid)).changed(asked, grid, weighed)
        for count, _ in requests if entry.name != "climatology" else ():
            check_count(count, brief.siting)
        problem = Problem(
            data,
            clock_of(times),
            weighed,
            *requests[0],
            siting=brief.siting,
            layer=grid.layer,
            points=grid.points()[brief.siting.site],
            stations=grid.station_names is not None,
            limits=physical_limits(grid),
        )
        for (count, seed), model in zip(
            requests, fit_models(entry, problem, requests, settings), strict=False
        ):
            provenance = {
                "moorage_version": __version__,
                "source": field.encoding.get("source"),
                "selection": field.encoding.get("selection"),
                "sensors": count,
                "seed": seed,
                "weights": weights if isinstance(weights, str) else "map",
                "options": asdict(settings),
                **brief.provenance(rank_order(model)),
            }
            design = Design(
                entry.name,
                model,
                grid,
                times,
                weighed,
                _usual_readings(model, data),
                provenance,
                given_siting=brief.siting,
                own_method=None if entry.code is None else entry,
            )
            yield design, data


def _cell_weights(weights: str | xr.DataArray, grid: Grid) -> np.ndarray:
    if not isinstance(weights, str):
        return shares(values_at_sites(weights, grid, "weights")[grid.site], grid, "weights")
    if weights not in ("area", "equal"):
        raise InputError(f"weights must be 'area', 'equal' or a DataArray, not {weights!r}")
    return shares(grid.areas() if weights == "area" else np.ones(len(grid.cells)), grid, "weights")


def _usual_readings(model: Model, data: Matrix) -> np.ndarray:
    if isinstance(model, GaussianModel):
        return usual_readings(model)
    if not len(model.sensors):
        return np.empty((2, 0))
    values = take_rows(data, model.sensors).astype(float)
    typical = np.nanmedian(values, axis=1)
    return np.stack([typical, MAD_TO_STD * np.nanmedian(np.abs(values - typical[:, None]), axis=1)])
