"""The page of a rebuilt field: maps, indices, each mooring against the others' estimate, and its health."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from moorage.design.design import Design
from moorage.design.pictures import Atlas
from moorage.field.clock import clock_of
from moorage.files import atomic_path
from moorage.plots.look import BLUE, INK, RED, with_units
from moorage.plots.svg.charts import MOST_POINTS, Line, legend_of, series_figure
from moorage.report.page import render
from moorage.report.sections import shown_layers
from moorage.scoring.scorer import cell_values
from moorage.scoring.scores import interval_of
from moorage.scoring.verify import summarise_withheld

MOST_PANELS = 120  # of moorings; beyond that, the loggers in trouble come first
UNLIKE_THE_RECORD = 1.3  # a widening of the error bars that few stretches of a settled record reach
MOST_LEVELS = 4  # of an index that each depth has


def write_rebuilt_page(
    design: Design, field: xr.Dataset, withheld: xr.Dataset | None, path: str | os.PathLike[str]
) -> None:
    """Write one page that needs no network.

    Args:
        design: the one that rebuilt the field.
        field: from `design.reconstruct`. Only a few of its snapshots are computed.
        withheld: from `scoring.verify.withheld` on the same readings; None for a method that cannot verify.
        path: of the HTML file.
    """
    atlas, times = Atlas(design), field[design.grid.time_dim].values
    health = None if withheld is None else _health(design, withheld)
    marks = _marks(atlas, health)
    page = render(
        "rebuilt.html",
        atlas,
        times=times,
        moments=[_moment(atlas, field, at, kind) for at, kind in _moments(times, withheld).items()],
        indices=_indices(design, field),
        health=None if health is None else health.reset_index().to_dict("records"),
        pooled=None if health is None else _pooled(health),
        flagged=int(field["flagged"].sum()),
        widening=_widening(field),
        sensor_map=atlas.chart(marks),
        panels=None if withheld is None or health is None else _panels(withheld, health),
        smoothed=len(times) > MOST_POINTS,
    )
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _widening(field: xr.Dataset) -> float | None:
    """That of the error bars, if it is enough to say that these times are unlike the record."""
    usual = float(field["widening"].median()) if "widening" in field else 1.0
    return usual if usual > UNLIKE_THE_RECORD else None


def _health(design: Design, withheld: xr.Dataset) -> pd.DataFrame:
    """`verify`'s table, with each logger's error and mooring. Those in trouble come first."""
    table = summarise_withheld(withheld).rename_axis("id")
    # An instrument between the design's levels is no channel, and goes by the name of its mooring.
    channels = design.channels.reindex(table.index)
    owners = channels["sensor"].fillna(table.index.to_series().str.rpartition(":")[0])
    table = table.assign(
        error=withheld["reading_error"].values,
        flagged=withheld["flagged"].sum("time").values,
        mooring=owners,
        units=channels["units"].ffill().fillna(""),
        trouble=~table["status"].isin(["ok", "silent"]),
    )
    return table.iloc[
        np.lexsort((pd.factorize(owners, sort=True)[0], table["status"] == "silent", ~table["trouble"]))
    ]


def _pooled(health: pd.DataFrame) -> dict[str, Any]:
    """Over the readings of the healthy loggers. Different units are pooled as shares of no sensors' error."""
    sound = health[~health["trouble"] & (health["readings"] > 0)]
    shares, mixed = sound["readings"] / (sound["readings"].sum() or 1), sound["units"].nunique() > 1
    scale = sound["rmse_no_sensors"] if mixed else 1
    rmse, unaided = (
        float(((sound[name] / scale) ** 2 @ shares) ** 0.5) for name in ("rmse", "rmse_no_sensors")
    )
    return {
        "count": len(sound),
        "rmse": rmse,
        "unaided": unaided,
        "units": None if mixed or sound.empty else sound["units"].iloc[0],
        "coverage": float(sound["coverage"] @ shares),
    }


def _marks(atlas: Atlas, health: pd.DataFrame | None) -> pd.DataFrame:
    marks = atlas.sensors.assign(kind="kept", key="ok")
    if health is not None:
        by_mooring = health.groupby("mooring")
        silent = by_mooring["readings"].sum().reindex(marks.index, fill_value=0) == 0
        trouble = by_mooring["trouble"].any().reindex(marks.index, fill_value=False)
        marks.loc[silent, ["kind", "key"]] = "silent", "no readings"
        marks.loc[trouble, ["kind", "key"]] = "cut", "in trouble"
    return marks


def _moments(times: np.ndarray, withheld: xr.Dataset | None) -> dict[int, str]:
    """The snapshots to map: the last that was read, the most unusual, and the end of any forecast."""
    if withheld is None or withheld["reading"].isnull().all():
        return {len(times) - 1: "latest"}
    believed = (withheld["reading"] - withheld["no_sensors"]).where(~withheld["flagged"]).to_pandas()
    unusual = (believed / believed.std()).abs().median(axis=1).fillna(0).to_numpy()
    last = int(np.flatnonzero(withheld["reading"].notnull().any("sensor"))[-1])
    moments = {last: "latest"}
    moments.setdefault(int(unusual.argmax()), "unusual")
    moments.setdefault(len(times) - 1, "forecast")
    return moments


def _moment(atlas: Atlas, field: xr.Dataset, at: int, kind: str) -> dict[str, Any]:
    """One snapshot of a few layers: the field, its departure from the usual, and its standard deviation."""
    design, grid = atlas.design, atlas.design.grid
    stds = {f"{name}_std": name for name in grid.variables if f"{name}_std" in field}
    snapshot = field[[*grid.variables, *stds]].isel({grid.time_dim: [at]}).compute()
    time = snapshot[grid.time_dim].values
    (mean,) = cell_values(grid, snapshot)
    parts = {"field": ("{}", mean)}
    # Only a Gaussian model is sure to know the seasons, and a mean over several steps has no one season.
    if design.has_error_model and "comment" not in field[next(iter(grid.variables))].attrs:
        (usual,) = design.robust_model("a usual field").prior.usual_field(clock_of(time, design.step_days))
        parts["change"] = ("{} less its usual value", mean - usual)
        if kind != "latest":
            del parts["field"]
    if stds:
        parts["error"] = ("standard error of {}", cell_values(grid, snapshot[list(stds)].rename(stds))[0])
    maps = []
    for layer in shown_layers(atlas):
        for palette, (label, values) in parts.items():
            one = atlas.layer(grid.to_map(values, palette), layer)
            maps.append(atlas.map(one, palette, label.format(one.name), atlas.sensors))
    return {"time": time[0], "kind": kind, "maps": maps}


def _indices(design: Design, field: xr.Dataset) -> dict[str, Markup]:
    """Each series that has a time and no place, with its 95% band."""
    grid, figures = design.grid, {}
    time = grid.time_dim
    for name, series in field.items():
        is_std = str(name).endswith("_std") and str(name).removesuffix("_std") in field
        if is_std or time not in series.dims or not set(series.dims) <= {time, *grid.layer_dims}:
            continue
        parts = [part for part in (series, field.get(f"{name}_std")) if part is not None]
        mean, *std = (part.transpose(time, ...).values.reshape(field.sizes[time], -1) for part in parts)
        levels = np.flatnonzero(np.isfinite(mean).any(axis=0))
        for level in levels[:: max(1, -(-len(levels) // MOST_LEVELS))]:
            title = str(name) + (
                grid.layer_label(level).removeprefix(grid.layers[0][0]) if series.ndim > 1 else ""
            )
            line = Line(
                title,
                mean[:, level],
                BLUE,
                band=interval_of(mean[:, level], std[0][:, level] if std else None),
            )
            label = with_units(title, series.attrs.get("units"))
            figures[title] = series_figure(field[time].values, [line], label, from_zero=False)
    return figures


def _panels(withheld: xr.Dataset, health: pd.DataFrame) -> dict[str, Any]:
    """Each logger's anomalies beside those that the other moorings predict."""
    anomalies = {
        name: (withheld[name] - withheld["no_sensors"]).to_pandas()
        for name in ("reading", "estimate", "lower", "upper")
    }
    figures, read = {}, health[health["readings"] > 0]
    for name, row in read.head(MOST_PANELS).iterrows():
        reading, estimate, *band = (table[name].to_numpy() for table in anomalies.values())
        lines = [Line("", reading, RED if row["trouble"] else INK), Line("", estimate, BLUE, band=band)]
        label = with_units(f"{name}: {row['status']}" if row["trouble"] else str(name), row["units"])
        figures[name] = series_figure(withheld["time"].values, lines, label, from_zero=False, small=True)
    key = [Line(name, np.empty(0), colour) for name, colour in (("reading", INK), ("from the others", BLUE))]
    return {"figures": figures, "legend": legend_of(key), "left_out": len(read) - len(figures)}
