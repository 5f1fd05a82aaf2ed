"""A comparison's folder: the scores, each design's errors as maps, and the page."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from markupsafe import Markup

from moorage.data.tables import write_table
from moorage.data.zarr_store import write_field
from moorage.design.design import Design
from moorage.design.pictures import Atlas
from moorage.field.layout import Field
from moorage.files import atomic_path
from moorage.plots.look import FAINT, SERIES, tint, with_units
from moorage.plots.svg.charts import Line, series_figure
from moorage.plots.svg.maps import Scale, map_figure
from moorage.plots.svg.panel import dot, legend
from moorage.report import comparison_files
from moorage.report.page import render
from moorage.scoring.compare import Comparison, comparison

MOST_MAPS = 6  # of differences; a study of many designs has them all in maps.nc


def write_comparison(
    designs: Mapping[str, Design],
    field: Field,
    folder: str | os.PathLike[str],
    readings: Any = None,
    indices: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """`moorage.compare`, written to `folder` as scores.csv, maps.nc and report.html."""
    found = comparison(designs, field, readings, indices)
    maps = found.maps()
    page = _page(found, maps, os.path.basename(field.encoding.get("source", "")))
    with ExitStack() as drafts:
        csv, netcdf, html = (drafts.enter_context(atomic_path(path)) for path in comparison_files(folder))
        write_table(found.table.reset_index(), csv, index=False)
        write_field(maps, netcdf)
        html.write_text(page, encoding="utf-8")
    return found.overall


def _page(found: Comparison, maps: xr.Dataset, source: str) -> str:
    atlases = {name: Atlas(design) for name, design in found.designs.items()}
    (reference, atlas), *others = atlases.items()
    colours = dict(zip(atlases, cycle(SERIES)))
    overall, shown = found.overall, found.quantities[0]
    lines = [Line(name, found.squared[name].iloc[:, 0].to_numpy() ** 0.5, colours[name]) for name in atlases]
    lines.append(Line("no sensors", found.squared[None].iloc[:, 0].to_numpy() ** 0.5, FAINT))
    units = overall["units"].iloc[0]

    errors = {name: atlas.layer(maps["rmse"].sel(design=name), shown.layer) for name in atlases}
    changes = {name: (errors[name] - errors[reference]).values for name, _ in others[:MOST_MAPS]}
    scale = Scale.to_suit(
        np.array(list(changes.values())), "change", with_units("difference in RMSE", shown.units)
    )
    weights = atlas.design.grid.to_map(atlas.design.weights, "weights")
    differences = {
        name: {
            "map": map_figure(
                atlas.frame,
                change,
                scale,
                f"{name} less {reference}",
                _both(atlases, reference, name),
                atlas.areas,
            ),
            "wins": _share(change < 0, np.isfinite(change), atlas.layer(weights, shown.layer).values),
        }
        for name, change in changes.items()
    }
    learnt_from = {os.path.basename(design.provenance["source"] or "") for design in found.designs.values()}
    return render(
        "comparison.html",
        atlas,
        found=found,
        source=source,
        same_product=bool(source) and source in learnt_from,
        reference=reference,
        rows=overall.reset_index().to_dict("records"),
        details={
            name: table.droplevel(0).reset_index().to_dict("records")
            for name, table in found.table.groupby("quantity", sort=False)
        },
        colours=colours,
        layer=shown.name,
        differences=differences,
        winners=_winners(atlas, errors, colours) if len(others) > 1 else None,
        series=series_figure(found.unaided.times, lines, with_units("RMSE", units)),
    )


def _both(atlases: dict[str, Atlas], reference: str, name: str) -> pd.DataFrame:
    """Two arrays as one table of marks, told apart by which of them has each sensor."""
    first, other = atlases[reference].sensors, atlases[name].sensors
    if atlases[reference].frame.located:
        keys = [table["lat"].round(3) + 1j * (table["lon"] % 360).round(3) for table in (first, other)]
    else:
        keys = [table.index.to_series() for table in (first, other)]
    shared, added = keys[0].isin(keys[1]), other[~keys[1].isin(keys[0])]
    marks = pd.concat(
        [
            first.assign(
                kind=np.where(shared, "kept", "cut"), key=np.where(shared, "both", f"only {reference}")
            ),
            added.assign(kind="added", key=f"only {name}"),
        ]
    )
    return marks.assign(name=marks.index.to_series().where(marks["existing"] & (marks["kind"] != "kept")))


def _winners(atlas: Atlas, errors: dict[str, xr.DataArray], colours: dict[str, str]) -> Markup:
    """Each cell in the tint of the design with the least error there."""
    stacked = np.array([values.values for values in errors.values()])
    best = np.where(np.isnan(stacked).any(axis=0), np.nan, stacked.argmin(axis=0))
    tints = {name: tint(colour, 0.7) for name, colour in colours.items()}
    scale = Scale(tuple(tints.values()), 0, len(tints) - 1)
    figure = map_figure(atlas.frame, best, scale, "the best design at each place", areas=atlas.areas)
    return figure + legend({name: dot(colour, 6) for name, colour in tints.items()})


def _share(chosen: np.ndarray, among: np.ndarray, weights: np.ndarray) -> float:
    return float(weights[chosen].sum() / (weights[among].sum() or np.nan))
