"""How far a rebuilt field is from the truth, scored a slice of snapshots at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.area import cell_areas
from moorage.field.axes import lat_lon_names, time_dim
from moorage.field.units import convert, is_absolute_temperature

COVERAGE_STDS = 1.96
_LOADED_VALUES = 2**23
_CACHED_VALUES = 2**17


def area_weights(field: xr.DataArray) -> xr.DataArray:
    """Each cell's relative area; all alike for stations, or without latitude and longitude."""
    names = lat_lon_names(field)
    if names is None:
        return xr.DataArray(1.0)
    lat, lon = xr.broadcast(*(field[name] for name in names))
    return xr.DataArray(cell_areas(lat.values.astype(float), lon.values.astype(float)), dims=lat.dims)


def score_snapshots(
    truth: xr.DataArray,
    estimate: xr.DataArray,
    std: xr.DataArray | None = None,
    weights: xr.DataArray | None = None,
) -> xr.Dataset:
    """For each snapshot: `rel_error`, `rmse` and, given `std`, `coverage`.

    `rel_error` is ‖estimate − truth‖ / ‖truth‖, with temperatures in °C. `rmse` is weighted by area, or by
    `weights`. `coverage` is the share of cells within 1.96 standard deviations. The fields are matched by
    position, and a cell that is NaN in either does not count.
    """
    time, offset = time_dim(truth), _celsius_zero(truth)
    space = {dim: size for dim, size in truth.sizes.items() if dim != time}
    weight = (area_weights(truth) if weights is None else weights).variable.set_dims(space).values.ravel()
    weight = np.nan_to_num(weight.astype(float))
    parts = []
    for true, rebuilt, spread in _slices(truth, estimate, std):
        error = rebuilt - true
        absent = np.isnan(error)
        covered = np.nan if spread is None else np.count_nonzero(abs(error) <= COVERAGE_STDS * spread, axis=1)
        squared = np.square(np.where(absent, 0, error), dtype=float)
        size = np.square(np.where(absent, 0, true - offset), dtype=float).sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            relative = np.sqrt(squared.sum(axis=1) / size)
            rmse = np.sqrt(np.einsum("tc,c", squared, weight) / np.einsum("tc,c", ~absent, weight))
            parts.append((relative, rmse, covered / np.count_nonzero(~absent, axis=1)))
    relative, rmse, coverage = np.concatenate(parts, axis=1)
    scores = {"rel_error": (time, relative), "rmse": (time, rmse, _units(truth))}
    if std is not None:
        scores["coverage"] = (time, coverage)
    return xr.Dataset(scores, {time: truth[time].variable})


def summarise(scores: xr.Dataset) -> dict[str, float]:
    """One figure for each of `score_snapshots`' columns: the mean over snapshots, or the pooled `rmse`."""
    means = {str(name): float(values.mean()) for name, values in scores.items()}
    return means | {"rmse": float((scores["rmse"] ** 2).mean() ** 0.5)}


def skill(rmse: Any, baseline_rmse: Any) -> Any:
    """The share of the baseline's squared error that is removed: 1 is perfect, and below 0 is worse."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return 1 - np.divide(rmse, baseline_rmse) ** 2


def score_cells(
    truth: xr.DataArray,
    estimate: xr.DataArray,
    std: xr.DataArray | None = None,
    climatology: xr.DataArray | None = None,
) -> xr.Dataset:
    """Maps of `bias`, `rmse`, `anomaly_correlation` and, given `std`, `coverage`.

    Anomalies are departures from `climatology`, shaped like `truth`; without one, from each cell's mean.
    """
    template = truth.isel({time_dim(truth): 0}, drop=True)
    sums = np.zeros((9, template.size))
    first = np.full(template.size, np.nan)
    for true, rebuilt, spread, usual in _slices(truth, estimate, std, climatology):
        if usual is None:  # any value near the cell's own keeps the sums of squares exact
            usual = first = np.where(np.isnan(first), np.fmax.reduce(true, axis=0), first)
        present = ~np.isnan(rebuilt - true)
        error, x, y = (
            np.nan_to_num(np.where(present, np.subtract(*pair, dtype=float), 0), copy=False)
            for pair in ((rebuilt, true), (true, usual), (rebuilt, usual))
        )
        covered = present if spread is None else present & (abs(error) <= COVERAGE_STDS * spread)
        for total, term in zip(
            sums, (present, covered, error, error**2, x, y, x * x, y * y, x * y), strict=True
        ):
            total += term.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        coverage, bias, squared, x, y, xx, yy, xy = sums[1:] / sums[0]
        variances = (xx - x * x) * (yy - y * y)
        correlation = np.where(variances > 0, (xy - x * y) / np.sqrt(variances), np.nan).clip(-1, 1)
    maps = {"bias": (bias, _units(truth)), "rmse": (np.sqrt(squared), _units(truth))}
    maps["anomaly_correlation"] = (correlation, {})
    if std is not None:
        maps["coverage"] = (coverage, {})
    variables = {
        name: (template.dims, values.reshape(template.shape), attrs) for name, (values, attrs) in maps.items()
    }
    return xr.Dataset(variables, template.coords)


def _slices(truth: xr.DataArray, *others: xr.DataArray | None) -> Iterator[list[Any]]:
    """The fields as (snapshots, cells) arrays, a few snapshots at a time; None stays None."""
    dims = (time_dim(truth), *(dim for dim in truth.dims if dim != time_dim(truth)))
    fields = (truth, *others)
    for field in others:
        if field is not None and dict(field.sizes) != dict(truth.sizes):
            raise InputError(f"cannot score a field of shape {dict(field.sizes)} against {dict(truth.sizes)}")
    given = {str(i): field.variable.transpose(*dims) for i, field in enumerate(fields) if field is not None}
    together, count = xr.Dataset(given), truth.sizes[dims[0]]
    cells = truth.size // count
    loaded_step, cached_step = max(1, _LOADED_VALUES // cells), max(1, _CACHED_VALUES // cells)
    for start in range(0, count, loaded_step):
        loaded = together.isel({dims[0]: slice(start, start + loaded_step)}).compute()
        arrays = {name: values.values.reshape(-1, cells) for name, values in loaded.items()}
        for at in range(0, len(arrays["0"]), cached_step):
            yield [
                arrays[str(i)][at : at + cached_step] if str(i) in arrays else None
                for i in range(len(fields))
            ]


def _celsius_zero(field: xr.DataArray) -> float:
    """0 °C in the field's units, if it is a temperature."""
    return convert(0.0, "degC", field.attrs["units"]) if is_absolute_temperature(field) else 0.0


def _units(field: xr.DataArray) -> dict[str, Any]:
    return {"units": field.attrs["units"]} if "units" in field.attrs else {}
