"""`fit`: from a labelled field to a design."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import xarray as xr

from moorage import __version__
from moorage.blocks.passes import Matrix, serial_blas, take_rows
from moorage.design.constraints import Brief, check_names, shares
from moorage.design.design import Design, check_count, ranked_names, usual_readings, whole_number
from moorage.design.regions import values_at_sites
from moorage.errors import InputError
from moorage.field.clock import clock_of
from moorage.field.grid import Grid
from moorage.field.layout import Field, split_field
from moorage.field.limits import physical_limits
from moorage.field.matrix import check_size
from moorage.methods import DEFAULT_METHOD, find_method, parse_options
from moorage.methods.base import GaussianModel, Model, Problem


def fit(
    field: Field,
    sensors: int = 10,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    weights: str | xr.DataArray = "area",
    options: Mapping[str, Any] | None = None,
    **constraints: Any,
) -> Design:
    """Learn `field` and choose where new sensors should stand.

    field: snapshots of one variable; or a Dataset, or several depths, all measured at each site.
    sensors: how many to place beyond `existing`; with a `budget`, the most to place.
    weights: each cell's share of the error: "area", "equal", or a map.
    options: the method's own settings.
    constraints: existing, snap_km, exclude, min_spacing_km, cost, budget, target, index, outage and
        instrument_noise, for `robust`; see `moorage.design.constraints.Constraints`.
    """
    (design,) = fit_many(field, [(sensors, seed)], method, weights, options, **constraints)
    return design


def fit_many(
    field: Field,
    requests: Sequence[tuple[int, int]],
    method: str = DEFAULT_METHOD,
    weights: str | xr.DataArray = "area",
    options: Mapping[str, Any] | None = None,
    **constraints: Any,
) -> Iterator[Design]:
    """One design for each (sensor count, seed), sharing whatever work the method can."""
    entry, settings = find_method(method), parse_options(method, options)
    requests = [(whole_number(count, "sensors"), whole_number(seed, "seed")) for count, seed in requests]
    check_names(constraints)
    if (
        asked := [name for name, value in constraints.items() if value is not None]
    ) and not entry.constraints:
        raise InputError(f"{method} cannot honour {', '.join(asked)}; use the method robust")

    if not isinstance(field, xr.DataArray | xr.Dataset):
        raise InputError(
            f"the field must be an xarray DataArray or Dataset, not {type(field).__name__}; see open_field"
        )
    check_size(field, method, entry.out_of_core)
    with split_field(field) as (data, grid, times):
        if len(grid.layers) > 1 and not entry.constraints and method != "climatology":
            raise InputError(
                f"{method} takes one variable at one depth, not {len(grid.layers)}; pick one, or use robust"
            )
        weighed = _cell_weights(weights, grid)
        brief = Brief.free(grid).changed(constraints, grid, weighed)
        for count, _ in requests if method != "climatology" else ():
            check_count(count, brief.siting)
        problem = Problem(data, clock_of(times), weighed, *requests[0])
        if entry.constraints:
            problem = replace(
                problem,
                siting=brief.siting,
                layer=grid.layer,
                points=grid.points()[brief.siting.site],
                stations=grid.station_names is not None,
                limits=physical_limits(grid),
            )

        module = entry.load()
        if hasattr(module, "sweep"):
            models = module.sweep(problem, requests, settings)
        else:
            models = (
                module.fit(replace(problem, sensors=count, seed=seed), settings) for count, seed in requests
            )
        for count, seed in requests:
            with serial_blas():
                model = next(models)
            provenance = {
                "moorage_version": __version__,
                "source": field.encoding.get("source"),
                "selection": field.encoding.get("selection"),
                "sensors": count,
                "seed": seed,
                "weights": weights if isinstance(weights, str) else "map",
                "options": asdict(settings),
                "constraints": brief.phrases,
                "existing_names": ranked_names(model, brief.names),
            }
            yield Design(method, model, grid, times, weighed, _usual_readings(model, data), provenance)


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
    return np.stack([typical, 1.4826 * np.nanmedian(np.abs(values - typical[:, None]), axis=1)])
