"""A plan's folder: the design, its sensors as CSV and GeoJSON, and the report."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from moorage.data.tables import write_table
from moorage.design.design import Design
from moorage.design.fit import fitting
from moorage.design.pictures import Atlas
from moorage.errors import InputError
from moorage.field.layout import Field
from moorage.files import atomic_path
from moorage.plots.look import BLUE, FAINT, GREEN
from moorage.report import plan_files, sections
from moorage.report.depths import by_depth, layer_errors
from moorage.report.exports import sensor_table, write_geojson
from moorage.report.holdout import Holdout, hold_out
from moorage.report.outlook import Outlook, measured_outlook, modelled_outlook
from moorage.report.page import render
from moorage.report.record import Split, split_matrix, split_source
from moorage.report.verdict import judge

Result = TypeVar("Result")
CONTENDERS = {"plan": "planned sites", "random": "random sites", "none": "no sensors"}


def make_plan(field: Field, folder: str | os.PathLike[str], **request: Any) -> Design:
    """Fit a design, test it on the record's last fifth, and write its plan.

    Args:
        field: as for `moorage.fit`.
        folder: gets design.nc, sensors.csv, sensors.geojson and report.html.
        **request: the other keywords of `moorage.fit`.
    """
    with fitting(field, **request) as (design, data):
        outlook = modelled_outlook(design) if design.has_error_model else measured_outlook(design, data)
        split = attempt(split_matrix, design, data)
    del data  # so that the test does not run beside the whole record
    _write(design, outlook, split, design.request() if design.has_error_model else request, folder)
    return design


def write_plan(design: Design, folder: str | os.PathLike[str], field: Field | None = None) -> None:
    """Write the plan of a design that has an error model, such as one from `Design.replan`.

    Its test needs the record that was learnt: `field`, or else the file that the design names.
    """
    _write(design, modelled_outlook(design), attempt(split_source, design, field), design.request(), folder)


def publish(
    design: Design, table: pd.DataFrame, page: str, folder: Any, more: Mapping[Path, pd.DataFrame]
) -> None:
    """All the files, or none: a failure must not mix a new design with an old report."""
    with ExitStack() as drafts:
        netcdf, csv, geojson, html = (drafts.enter_context(atomic_path(path)) for path in plan_files(folder))
        design.save(netcdf)
        write_table(table, csv, index=False)
        write_geojson(table, geojson)
        html.write_text(page, encoding="utf-8")
        for path, other in more.items():
            write_table(other, drafts.enter_context(atomic_path(path)))


def attempt(step: Callable[..., Result], *arguments: Any) -> Result | str:
    """A step of the test, or the reason that it cannot be taken. That costs the page its test and no more."""
    try:
        return step(*arguments)
    except InputError as obstacle:
        return str(obstacle)


def _write(
    design: Design, outlook: Outlook, split: Split | str, request: dict[str, Any], folder: Any
) -> None:
    test = split if isinstance(split, str) else attempt(hold_out, split, request)
    table = sensor_table(design, outlook.curve)
    publish(design, table, _page(Atlas(design), table, outlook, test), folder, {})


def _page(atlas: Atlas, table: pd.DataFrame, outlook: Outlook, outcome: Holdout | str) -> str:
    test, untested = (None, outcome) if isinstance(outcome, str) else (outcome, None)
    design, error = atlas.design, sections.expected_error(atlas, outlook)
    modelled, by_layer = design.has_error_model, layer_errors(atlas, outlook.map)
    labels = [design.grid.layer_label(layer) for layer in range(len(by_layer))]
    profiles = {"expected": (by_layer, BLUE)}
    if test is not None:
        for name, title, colour in (
            ("plan", "held out, perfect readings", GREEN),
            ("none", "no sensors", FAINT),
        ):
            profiles[title] = (test.tables[name]["rmse"].reindex(labels).to_numpy(), colour)
    units = [design.grid.variables[variable].get("units") for variable, _ in design.grid.layers]
    return render(
        "plan.html",
        atlas,
        sensors=table.to_dict("records"),
        sensor_map=atlas.overview(),
        error=error,
        by_layer=[row for row in zip(labels, by_layer, units, strict=True) if np.isfinite(row[1])],
        depths=by_depth(atlas, outlook.map, "error", profiles),
        test=test,
        shown=test and sections.held_out(test, CONTENDERS),
        untested=untested,
        verdict=judge(design, error["planned"], error["unaided"], test),
        limits=sections.constraints(atlas) if modelled and design.provenance["constraints"] else None,
        firmness=sections.firmness(atlas) if modelled and not table["existing"].all() else None,
        distrust=sections.distrust(atlas) if modelled else None,
    )
