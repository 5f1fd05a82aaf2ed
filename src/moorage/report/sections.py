"""The figures and numbers of each section of the report."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from moorage.design.design import Design
from moorage.plots.plan import alternatives_figure, layer_map, site_figure
from moorage.plots.plan_charts import PLAN_COLOUR, curve_figure, series_figure
from moorage.plots.style import with_units
from moorage.report.holdout import RANDOM_DRAWS, Holdout, draw_count
from moorage.report.outlook import Outlook
from moorage.scoring.quantities import quantities

MOST_LAYER_MAPS = 4
NEARLY_AS_GOOD = 0.01  # a rise in expected error
RESAMPLINGS = 20
# For Gaussian errors the RMSE is 1.5 times the median error. Far above that, it measures false values.
FAULTY_RATIO = 5
CONTENDERS = {
    "climatology": ("climatology", "#8a949e"),
    "random": ("random sites", "#e69f00"),
    "plan": ("planned sites", PLAN_COLOUR),
}


def expected_error(design: Design, outlook: Outlook) -> dict[str, Any]:
    grid, curve, placed = design.grid, outlook.curve, len(design.sensors)
    layers = [layer_map(grid, outlook.map, layer) for layer in range(len(grid.layers))]
    shown = np.unique(np.linspace(0, len(layers) - 1, MOST_LAYER_MAPS).round().astype(int))
    units = layers[0].attrs["units"] if len(layers) == 1 else None
    label = with_units("error", units) if len(layers) == 1 else "error / variability"
    errors, priced = curve["error"].to_numpy(), {"cost", "budget"} & design.provenance["constraints"].keys()
    by_layer = []
    for layer, values in enumerate(layers):
        rows = grid.layer == layer
        squared, weights = values.values.ravel()[grid.site[rows]] ** 2, design.weights[rows]
        if weights.any():
            by_layer.append(
                (values.name, np.sqrt(np.nansum(squared * weights) / weights.sum()), values.units)
            )
    return {
        "units": units,
        "unaided": errors[0],
        "planned": errors[placed],
        "left": errors[placed] / (errors[0] or np.nan),
        "one_more": errors[placed + 1] if len(errors) > placed + 1 else None,
        "cost": curve["cost"].iloc[placed] if priced else None,
        "measured_on": outlook.measured_on,
        "by_layer": by_layer,
        "maps": [
            site_figure(design, [layers[at]], f"error in {layers[at].name}", cmap="YlOrBr", vmin=0)
            for at in shown
            if layers[at].notnull().any()
        ],
        "curve": curve_figure(curve.index.to_numpy(), errors, placed, "sensors", label) if placed else None,
        "cost_curve": curve_figure(curve["cost"].to_numpy(), errors, placed, "cost", label)
        if priced
        else None,
    }


def held_out(test: Holdout) -> dict[str, Any]:
    early, tables = test.design, {name: scores.table() for name, scores in test.scores.items()}
    everything = quantities(early)
    scored = [quantity for quantity in everything if tables["plan"].loc[quantity.name, "snapshots"]]
    goals = [quantity for quantity in scored if quantity.is_goal] or scored
    names = [quantity.name for quantity in goals]
    usual = tables["climatology"].loc[names]
    faulty = bool(
        (usual["rmse"] > FAULTY_RATIO * usual["median_error"]).where(usual["median_error"] > 0, False).any()
    )
    measure = "median_error" if faulty else "rmse"
    gains = {
        name: 1 - (tables["plan"][measure] / table[measure].where(table[measure] > 0))[names].mean()
        for name, table in tables.items()
    }
    lines = {
        label: (test.scores[name].snapshots.loc[names[0], measure].to_numpy(), colour)
        for name, (label, colour) in CONTENDERS.items()
        if name in tables
    }
    at, *anomalies = test.example
    pair = [
        layer_map(early.grid, early.grid.to_map(values, "anomaly"), everything[0].layer)
        for values in anomalies
    ]
    reach = float(np.nanpercentile(np.abs(pair[1] if faulty else pair), 99)) or 1.0
    return {
        "early": early,
        "times": test.times,
        "thinned": test.thinned,
        "draws": draw_count(early, RANDOM_DRAWS),
        "goals": goals,
        "quantities": scored,
        "tables": {name: table.to_dict("index") for name, table in tables.items()},
        "faulty": faulty,
        "measure": measure,
        "gains": gains,
        "coverage": tables["plan"].loc[names, "coverage"].mean() if early.has_error_model else None,
        "series": series_figure(
            test.times, lines, with_units("median error" if faulty else "RMSE", goals[0].units)
        ),
        "example_time": test.times[at],
        "example": site_figure(
            early,
            pair,
            f"{pair[0].name} anomaly",
            ["Recorded", "Rebuilt"],
            cmap="RdBu_r",
            vmin=-reach,
            vmax=reach,
        ),
    }


def constraints(design: Design) -> dict[str, Any]:
    maps, figures = design.constraint_maps(), {}
    if "allowed" in maps:
        figures["allowed"] = site_figure(
            design, [1 - maps["allowed"]], "excluded", bar=False, cmap="Reds", vmin=0, vmax=1.8
        )
    if "cost" in maps:
        figures["cost"] = site_figure(design, [maps["cost"]], "cost of a sensor", cmap="Purples")
    if "target" in maps:
        figures["target"] = site_figure(
            design, [maps["target"]], "weight", bar=False, cmap="Greens", vmin=0, vmax=1.3
        )
    existing = design.sensors.query("existing").sort_values("loss", ascending=False)
    return {
        "costs": design.constraint_costs().reset_index().to_dict("records"),
        "maps": figures,
        "existing": existing.reset_index().to_dict("records"),
    }


def firmness(design: Design) -> dict[str, Any]:
    draws = draw_count(design, RESAMPLINGS)
    rises, moves = design.alternatives(), design.stability(draws)
    sensors, dim = design.sensors, design.grid.sensor_dim
    rises = rises.where(rises[dim].isin(sensors.index[~sensors["existing"]]))
    good = rises <= NEARLY_AS_GOOD
    counts = good.sum(design.grid.site_dims).to_series()
    rows = []
    for name, own in moves.groupby("sensor"):
        others = rises.sel({dim: name}).values.ravel().copy()
        others[design.channels.loc[design.channels["sensor"] == name, "site"]] = np.nan
        best = None if np.isnan(others).all() else int(np.nanargmin(others))
        rows.append(
            {
                "id": name,
                "rank": sensors.loc[name, "rank"],
                "alternatives": max(counts[name] - 1, 0),
                "next_best": None if best is None else design.grid.site_ids(np.array([best]))[0],
                "moved_km": own["moved_km"].median(),
                "stayed": (own["moved_km"] == 0).mean(),
            }
        )
    nearest = rises.fillna(np.inf).argmin(dim).where(good.any(dim))  # type: ignore[union-attr]
    return {
        "threshold": NEARLY_AS_GOOD,
        "draws": draws,
        "rows": sorted(rows, key=lambda row: row["rank"]),
        "regret": moves.groupby("draw")["regret"].first().median(),
        "moved_km": moves["moved_km"].median(),
        "map": alternatives_figure(design, nearest, moves) if design.grid.located else None,
    }


def distrust(design: Design) -> dict[str, Any]:
    shares = design.distrust
    by_time = pd.Series(shares["snapshot"].values)
    by_site = shares["cell"].mean([dim for dim in shares["cell"].dims if dim not in design.grid.site_dims])
    worst = by_time.nlargest(5)
    found = {
        "share": by_time.mean(),
        "worst": [
            (design.times[at], share) for at, share in worst[worst > 0.05 + 2 * by_time.mean()].items()
        ],
    }
    if not by_time.any():
        return found | {"map": None, "series": None}
    label, top = (
        "values distrusted (%)",
        100 * max(float(by_site.quantile(0.995)), min(0.01, float(by_site.max()))),
    )
    return found | {
        "map": site_figure(design, [100 * by_site], label, cmap="OrRd", vmin=0, vmax=top),
        "series": series_figure(design.times, {"": (100 * by_time.to_numpy(), "#c0392b")}, label),
    }
