"""The paired comparison of some of a study's designs, on the test snapshots of its main fold."""

from pathlib import Path
from typing import Any

from moorage.design.store import load
from moorage.report.comparison import write_comparison
from moorage.study.assess import real_readings
from moorage.study.records import as_field, split_store


def compare_designs(
    *trials: str,
    store: str,
    fold: str,
    methods: dict[str, str],
    moorings: dict[str, Any],
    indices: dict[str, Any],
    out: str,
) -> None:
    """`methods` has the label and the name of the method of each of `trials`."""
    test = as_field(split_store(store, fold)[1])
    designs = {
        label: load(Path(trial, "design.nc"), name)
        for trial, (label, name) in zip(trials, methods.items(), strict=True)
    }
    readings = (
        {label: real_readings(one, test, moorings) for label, one in designs.items()} if moorings else None
    )
    write_comparison(designs, test, out, readings, indices)
