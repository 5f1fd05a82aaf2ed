"""One trial: a method chooses sensors on a fold's training data, and is scored on its test data."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from moorage.data.tables import write_table
from moorage.design.design import Design
from moorage.field.clock import clock_of
from moorage.files import atomic_path
from moorage.scoring.scorer import score
from moorage.study.assess import everything_scored, promised_errors, rebuild_test
from moorage.study.draws import derive_seed
from moorage.study.recipe import Recipe
from moorage.study.records import FoldData, as_field


def select_sensors(
    searched: str | None = None,
    *,
    store: str,
    noise: str,
    method: dict[str, Any],
    counts: list[int],
    draws: int,
    keep_design: bool,
    out: str,
) -> None:
    """Write the folder `out`: scores, parts, snapshots, sensors and history as CSV, and maybe design.nc.

    The designs of all counts and draws are scored here, while they are in memory. The one that is kept has
    the first count, and is the draw with the median error. `searched` is a file of options from a search.
    """
    data, recipe = FoldData.open(store, noise), Recipe(**method)
    if searched:
        recipe = recipe.with_options(json.loads(Path(searched).read_bytes())["options"])
    runs = [(count, draw) for count in counts for draw in range(draws)]
    requests = [(count, derive_seed(data.seed, "draw", draw)) for count, draw in runs]
    by_run, firsts = [], []
    for (count, draw), design in zip(runs, recipe.designs(as_field(data.train), requests), strict=True):
        tables = _tables(design, data, recipe)
        by_run.append({name: table.assign(sensors=count, draw=draw) for name, table in tables.items()})
        if keep_design and count == counts[0]:
            firsts.append((tables["scores"]["rel_error"].mean(), design))
    joined = {name: pd.concat([run[name] for run in by_run], ignore_index=True) for name in by_run[0]}
    by_snapshot = (
        joined["snapshots"].drop(columns="draw").groupby(["variable", "sensors", "time"], sort=False)
    )
    joined["snapshots"] = by_snapshot.median().reset_index()
    with atomic_path(out) as folder:
        for name, table in joined.items():
            write_table(table, folder / f"{name}.csv", index=False, float_format="%.9g")
        if keep_design:
            sorted(firsts, key=lambda pair: pair[0])[len(firsts) // 2][1].save(folder / "design.nc")


def _tables(design: Design, data: FoldData, recipe: Recipe) -> dict[str, pd.DataFrame]:
    rebuilt = rebuild_test(design, data, recipe.moorings)
    scored = everything_scored(design, recipe.weights, recipe.indices)
    scores = score(design, as_field(data.test), rebuilt, scored=scored)
    columns = [column for column in ("rel_error", "rmse", "coverage") if column in scores.snapshots]
    flagged = rebuilt.estimate.flagged
    table = scores.table()[columns].assign(
        flagged=flagged.mean() if flagged.size else 0.0,
        placed=len(design.sensors),
        promised=pd.Series(promised_errors(design, bool(recipe.moorings), scored), dtype=float),
    )
    table = table.rename_axis("variable").reset_index()
    is_whole = table["variable"].isin(design.grid.variables)
    when = {
        "time": xr.IndexVariable("time", scores.times).to_index().astype(str),
        "year": clock_of(scores.times).years,
    }
    snapshots = [
        pd.DataFrame({"variable": name, **when, **scores.snapshots.loc[name][columns]})
        for name in design.grid.variables
    ]
    return {
        "scores": table[is_whole],
        "parts": table[~is_whole],
        "snapshots": pd.concat(snapshots),
        "sensors": design.sensors[["rank", "lat", "lon"]].reset_index(),
        "history": design.history.reset_index(),
    }
