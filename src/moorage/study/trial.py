"""One trial: a method chooses sensors on a fold's training data, and is scored on its test data."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from moorage.data.tables import write_table
from moorage.design.design import Design
from moorage.design.fit import fit_many
from moorage.field.axes import time_dim
from moorage.field.clock import clock_of
from moorage.files import atomic_path
from moorage.scoring.metrics import score_snapshots, summarise
from moorage.study.draws import derive_seed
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
    """Write the folder `out`: scores.csv, snapshots.csv, sensors.csv, history.csv and maybe design.nc.

    The designs of all counts and draws are scored here, while they are in memory. The one that is kept has
    the first count, and is the draw with the median error. `searched` is a file of options from a search.
    """
    data = FoldData.open(store, noise)
    options = method["options"] | (json.loads(Path(searched).read_bytes())["options"] if searched else {})
    runs = [(count, draw) for count in counts for draw in range(draws)]
    requests = [(count, derive_seed(data.seed, "draw", draw)) for count, draw in runs]
    designs = fit_many(
        as_field(data.train), requests, method["name"], method["weights"], options, **method["constraints"]
    )
    parts: dict[str, list[pd.DataFrame]] = {"scores": [], "snapshots": [], "sensors": [], "history": []}
    firsts = []
    for (count, draw), design in zip(runs, designs, strict=True):
        tables = _score(design, data)
        tables["sensors"] = design.sensors[["rank", "lat", "lon"]].reset_index()
        tables["history"] = design.history.reset_index()
        for name, table in tables.items():
            parts[name].append(table.assign(sensors=count, draw=draw))
        if keep_design and count == counts[0]:
            firsts.append((tables["scores"]["rel_error"].mean(), design))
    joined = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    by_snapshot = (
        joined["snapshots"].drop(columns="draw").groupby(["variable", "sensors", "time"], sort=False)
    )
    joined["snapshots"] = by_snapshot.median().reset_index()
    with atomic_path(out) as folder:
        for name, table in joined.items():
            write_table(table, folder / f"{name}.csv", index=False, float_format="%.9g")
        if keep_design:
            sorted(firsts, key=lambda pair: pair[0])[len(firsts) // 2][1].save(folder / "design.nc")


def _score(design: Design, data: FoldData) -> dict[str, pd.DataFrame]:
    rebuilt = data.rebuild(design)
    times = data.test[time_dim(data.test)]
    when = {"time": times.to_index().astype(str), "year": clock_of(times.values).years}
    flagged = float(rebuilt["flagged"].values.mean()) if rebuilt["flagged"].size else 0.0
    scores, snapshots = [], []
    for name, truth in data.test.items():
        each = score_snapshots(truth, rebuilt[name], rebuilt.get(f"{name}_std"))
        scores.append(
            {"variable": name, **summarise(each), "flagged": flagged, "placed": len(design.sensors)}
        )
        columns = {str(key): values.values for key, values in each.items()}
        snapshots.append(pd.DataFrame({"variable": name, **when, **columns}))
    return {"scores": pd.DataFrame(scores), "snapshots": pd.concat(snapshots)}
