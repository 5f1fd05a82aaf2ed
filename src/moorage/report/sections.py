"""The figures and numbers of each section of a plan's page."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from moorage.design.pictures import Atlas
from moorage.plots.look import BLUE, FAINT, INK, ORANGE, RED, SEA, SERIES, tint, with_units
from moorage.plots.svg.charts import Line, curve_figure, series_figure
from moorage.plots.svg.maps import Scale, map_figure, titled
from moorage.report.holdout import Holdout, draw_count
from moorage.report.outlook import Outlook

MOST_LAYER_MAPS = 3
NEARLY_AS_GOOD = 0.01  # a rise in expected error
RESAMPLINGS = 9
COLOURS = {"plan": BLUE, "whole": INK, "random": ORANGE, "none": FAINT}


def expected_error(atlas: Atlas, outlook: Outlook) -> dict[str, Any]:
    design, curve = atlas.design, outlook.curve
    errors, placed, units = curve["error"].to_numpy(), len(design.sensors), goal_units(atlas)
    drawn, label = error_axis(errors, errors[0], units)
    priced = {"cost", "budget"} & design.provenance["constraints"].keys()
    further = np.arange(len(errors)) >= placed
    lines = [Line("this plan", np.where(np.roll(further, 1) & further, np.nan, drawn), BLUE)]
    if further.sum() > 1:
        lines.append(Line("further sensors", np.where(further, drawn, np.nan), FAINT, dashed=True))
    layers = [atlas.layer(outlook.map, layer) for layer in shown_layers(atlas)]
    return {
        "units": units,
        "unaided": errors[0],
        "planned": errors[placed],
        "ideal": design.ideal_error if design.has_error_model else None,
        "one_more": errors[placed + 1] if len(errors) > placed + 1 else None,
        "cost": curve["cost"].iloc[placed] if priced else None,
        "measured_on": outlook.measured_on,
        "maps": {one.name: atlas.map(one, "error", f"error in {one.name}") for one in layers},
        "curve": curve_figure(curve.index.to_numpy(), lines, placed, "sensors", label) if placed else None,
        "cost_curve": curve_figure(curve["cost"].to_numpy(), lines, placed, "cost", label)
        if priced
        else None,
    }


def goal_units(atlas: Atlas) -> str | None:
    """The units of a design's expected error; None for several layers, whose errors count as shares."""
    grid = atlas.design.grid
    return None if len(grid.layers) > 1 else str(next(iter(grid.variables.values())).get("units", ""))


def error_axis(errors: np.ndarray, unaided: float, units: str | None) -> tuple[np.ndarray, str]:
    """Expected errors as a chart shows them, and the axis's label."""
    if units is None:
        return 100 * errors / (unaided or 1), "error (% of that with no sensors)"
    return errors, with_units("error", units)


def shown_layers(atlas: Atlas) -> np.ndarray:
    """A few of the layers that have cells, evenly spread."""
    layers = np.unique(atlas.design.grid.layer)
    return np.unique(layers[np.linspace(0, len(layers) - 1, MOST_LAYER_MAPS).round().astype(int)])


def held_out(test: Holdout, labels: dict[str, str]) -> dict[str, Any]:
    """`labels` has a name for each of the test's scores."""
    atlas, goal = Atlas(test.design), test.goals[0]
    lines = [
        Line(labels[name], scores.snapshots.loc[goal.name, test.measure].to_numpy(), COLOURS[name])
        for name, scores in test.scores.items()
        if name != "none" or "whole" not in test.scores  # it would flatten the gaps that a cut is about
    ]
    at, *anomalies = test.example
    pair = [atlas.layer(test.design.grid.to_map(values, "anomaly"), goal.layer) for values in anomalies]
    label = with_units(f"{pair[0].name} anomaly", goal.units)
    scale = Scale.to_suit(pair[1].values if test.faulty else np.array(pair), "change", label)
    recorded, rebuilt = (
        map_figure(atlas.frame, values, scale, label, atlas.sensors, atlas.areas, bar=values is pair[1])
        for values in pair
    )
    return {
        "labels": labels,
        "tables": {name: table.to_dict("index") for name, table in test.tables.items()},
        "series": series_figure(
            test.times, lines, with_units("median error" if test.faulty else "RMSE", goal.units)
        ),
        "example_time": test.times[at],
        "example": titled("Recorded", recorded) + titled("Rebuilt", rebuilt),
    }


def constraints(atlas: Atlas) -> dict[str, Any]:
    design = atlas.design
    maps, figures = design.constraint_maps(), {}
    if "allowed" in maps:
        scale = Scale((tint(RED, 0.55), SEA), 0, 1)
        figures["allowed"] = map_figure(atlas.frame, maps["allowed"], scale, "allowed sites", atlas.ranked)
    if "cost" in maps:
        figures["cost"] = atlas.map(maps["cost"], "cost", "cost of a sensor")
    return {"costs": design.constraint_costs().reset_index().to_dict("records"), "maps": figures}


def firmness(atlas: Atlas) -> dict[str, Any]:
    design = atlas.design
    grid, draws = design.grid, draw_count(design, RESAMPLINGS)
    new, moves = design.sensors[~design.sensors["existing"]], design.stability(draws)
    rises = (
        design.alternatives().sel({grid.sensor_dim: new.index.to_numpy(object)}).values.reshape(len(new), -1)
    )
    rises = np.nan_to_num(rises, nan=np.inf)
    nearest = np.where(rises.min(axis=0) <= NEARLY_AS_GOOD, rises.argmin(axis=0), -1)
    rises[np.arange(len(new)), atlas.sensors["site"][new.index]] = np.inf
    by_sensor = moves.groupby("sensor")["moved_km"]
    rows = pd.DataFrame(
        {
            "rank": new["rank"],
            "alternatives": (rises <= NEARLY_AS_GOOD).sum(axis=1),
            "next_best": np.where(np.isfinite(rises).any(axis=1), grid.site_ids(rises.argmin(axis=1)), ""),
        }
    ).assign(moved_km=by_sensor.median(), stayed=by_sensor.agg(lambda km: (km == 0).mean()))
    return {
        "threshold": NEARLY_AS_GOOD,
        "draws": draws,
        "rows": rows.reset_index().to_dict("records"),
        "regret": moves.groupby("draw")["regret"].first().median(),
        "moved_km": moves["moved_km"].median(),
        "map": _alternatives_map(atlas, new.index, nearest, moves) if atlas.frame.located else None,
    }


def _alternatives_map(atlas: Atlas, new: pd.Index, nearest: np.ndarray, moves: pd.DataFrame) -> Markup:
    """`nearest` is, at each site, the one of the `new` sensors that could move there; or -1."""
    colours = pd.Series(np.resize(SERIES, len(new)), new, dtype=object)
    scale = Scale((SEA, *(tint(colour, 0.4) for colour in SERIES)), -1, len(SERIES) - 1)
    values, sites = np.full(len(nearest), np.nan), atlas.design.grid.sites
    values[sites] = np.where(nearest < 0, -1, nearest % len(SERIES))[sites]
    specks = moves.drop_duplicates(["sensor", "lat", "lon"]).set_index("sensor")[["lat", "lon"]]
    marks = [
        specks.assign(kind="dot", colour=colours[specks.index].to_numpy()),
        atlas.ranked.assign(colour=colours),
    ]
    return map_figure(atlas.frame, values, scale, "nearly as good sites", pd.concat(marks))


def distrust(atlas: Atlas) -> dict[str, Any]:
    design = atlas.design
    shares = design.distrust
    by_time = pd.Series(shares["snapshot"].values)
    worst = by_time.nlargest(5)
    worst = worst[worst > 0.05 + 2 * by_time.mean()]  # those that stand out
    found = {"share": by_time.mean(), "worst": [(design.times[at], share) for at, share in worst.items()]}
    if not by_time.any():
        return found | {"map": None, "series": None}
    by_site = shares["cell"].mean([dim for dim in shares["cell"].dims if dim not in design.grid.site_dims])
    label = "values distrusted (%)"
    return found | {
        "map": atlas.map(100 * by_site, "loss", label),
        "series": series_figure(design.times, [Line("", 100 * by_time.to_numpy(), RED)], label, small=True),
    }
