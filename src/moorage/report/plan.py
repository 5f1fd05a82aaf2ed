"""A plan's folder: the design, its sensors as CSV and GeoJSON, and the report."""

import os
from contextlib import ExitStack
from typing import Any

from moorage.blocks.cluster import active_client
from moorage.data.tables import write_table
from moorage.design.design import Design
from moorage.design.fit import fit
from moorage.errors import InputError
from moorage.field.layout import Field
from moorage.field.matrix import LOAD_VALUES
from moorage.files import atomic_path
from moorage.report import plan_files
from moorage.report.exports import sensor_table, write_geojson
from moorage.report.holdout import Holdout, hold_out
from moorage.report.outlook import Outlook, measured_outlook, modelled_outlook
from moorage.report.page import render_page


def make_plan(field: Field, folder: str | os.PathLike[str], **request: Any) -> Design:
    """`moorage.fit(field, **request)`, tested on the record's last fifth and written to `folder`."""
    if field.nbytes <= 4 * LOAD_VALUES and not active_client():
        field = field.compute()  # once, for both the fit and the test
    design = fit(field, **request)
    outlook = modelled_outlook(design) if design.has_error_model else measured_outlook(design, field)
    test: Holdout | str
    try:
        test = hold_out(design, field, **request)
    except InputError as obstacle:
        test = str(obstacle)
    _write(design, outlook, test, folder)
    return design


def write_plan(design: Design, folder: str | os.PathLike[str]) -> None:
    """Write the plan of a `robust` design without its field, and so without a test on held-out years."""
    obstacle = "it was made from a saved design, which does not hold the record itself"
    _write(design, modelled_outlook(design), obstacle, folder)


def _write(design: Design, outlook: Outlook, test: Holdout | str, folder: str | os.PathLike[str]) -> None:
    """All four files, or none: a failure must not mix a new design with an old report."""
    table = sensor_table(design, outlook.curve)
    page = render_page(design, table, outlook, test)
    with ExitStack() as drafts:
        netcdf, csv, geojson, html = (drafts.enter_context(atomic_path(path)) for path in plan_files(folder))
        design.save(netcdf)
        write_table(table, csv, index=False)
        write_geojson(table, geojson)
        html.write_text(page, encoding="utf-8")
