"""`design.nc`: a design as one NetCDF file. docs/reference/formats.md describes it."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.design.design import Design
from moorage.design.store.file import CHECKSUM, FORMAT, Contents, read_file, write_file
from moorage.errors import InputError
from moorage.field.grid import Grid
from moorage.files import atomic_path
from moorage.methods import find_method
from moorage.methods.stored import pack_model, unpack_model
from moorage.methods.stored.names import SITING, Names, Stored, pack, unpack
from moorage.placement.siting import Siting

FORMAT_VERSION = 3

CELLS: Names = {
    "cells": ("cell_index", "cell", "flat index of each cell over (variable, level, site)"),
    "constant_cells": ("constant_cell_index", "constant_cell", "flat index of each cell that never varied"),
    "constant_values": ("constant_value", "constant_cell", "value of each cell that never varied"),
}
RECORD: Names = {
    "weights": ("error_weight", "cell", "share of the error that each cell carries"),
    "usual_readings": ("usual_reading", "moment channel", "centre and spread of each channel in training"),
}
# What the NetCDF library, JSON and the unpacking raise when a file is not what its version says.
_DAMAGE = (AttributeError, LookupError, OSError, RuntimeError, TypeError, ValueError)


def save(design: Design, path: str | os.PathLike[str]) -> None:
    grid, (kind, model) = design.grid, pack_model(design.model)
    attrs = {
        "title": "moorage sensor design",
        FORMAT: "design",
        "format_version": FORMAT_VERSION,
        "method": design.method,
        "model": kind,
        "provenance": _to_json(design.provenance),
        "layout": _to_json({"variables": grid.variables, "sizes": grid.sizes, "time_dim": grid.time_dim}),
    }
    groups = {
        "sensors": _table(design.sensors),
        "removed": _table(design.removed),
        "history": {name: xr.Variable("iteration", column) for name, column in design.model.history.items()},
        "grid": grid.coords.variables,
        "record": _variables(pack(grid, CELLS) | pack(design, RECORD))
        | {"time": xr.Variable("snapshot", design.times)},
        "constraints": _variables(pack(design.siting, SITING)),
        "model": _variables(model),
    }
    with atomic_path(path) as draft:
        write_file(draft, attrs, groups)


def load(path: str | os.PathLike[str], method: Any = None) -> Design:
    """Read a design that `Design.save` or `moorage fit` wrote, in this release or an earlier one.

    Nothing that the file names is imported or run, and a damaged file is refused.

    Args:
        path: A `design.nc`, or the plan's folder that holds it.
        method: The `.py` file of your own method, if the design is by one that is neither installed
            nor imported already.
    """
    if os.path.isdir(path):
        path = os.path.join(path, "design.nc")
    if not os.path.isfile(path):
        raise FileNotFoundError(f"no design file at {path}; `moorage fit` writes one as design.nc")
    if method is not None:
        find_method(method)
    try:
        return _design_of(_checked(Path(path)))
    except (InputError, PermissionError):
        raise
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} is damaged, or is not a moorage design ({cause}); restore it from a copy, or fit again"
        ) from error


def _checked(path: Path) -> Contents:
    """The file's contents in the present format."""
    contents = read_file(path)
    if contents.attrs.get(FORMAT) != "design":
        raise InputError(f"{path} is not a moorage design; `moorage fit` writes one as design.nc")
    version = contents.attrs["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade moorage to read it")
    if version == 1:
        from moorage.design.store import version1

        version1.check(path, contents)
        return version1.migrated(contents, _grid_of)
    if contents.checksum() != contents.attrs[CHECKSUM]:
        raise ValueError("its checksum does not match")
    return contents


def _design_of(contents: Contents) -> Design:
    attrs, grid = contents.attrs, _grid_of(contents)
    siting = Siting(**unpack(contents.arrays("constraints"), SITING))
    arrays, history = contents.arrays("model"), contents.arrays("history")
    removed = contents.arrays("removed")
    return Design(
        method=attrs["method"],
        model=unpack_model(attrs["model"], attrs["method"], arrays, history, siting, grid.points()),
        grid=grid,
        times=contents.decoded("record", "time")["time"].values,
        provenance=json.loads(attrs["provenance"]),
        removed=pd.DataFrame(removed, pd.Index(removed.pop("id"), name="id", dtype=str)),
        given_siting=siting,
        **unpack(contents.arrays("record"), RECORD),
    )


def _grid_of(contents: Contents) -> Grid:
    coords, layout = contents.decoded("grid"), json.loads(contents.attrs["layout"])
    return Grid(
        coords.set_coords(list(coords.data_vars)), **layout, **unpack(contents.arrays("record"), CELLS)
    )


def _to_json(value: Any) -> str:
    return json.dumps(value, default=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd))


def _table(table: pd.DataFrame) -> dict[Any, xr.Variable]:
    columns = {"id": np.array(table.index, str), **{name: table[name].to_numpy() for name in table}}
    return {name: xr.Variable("id", column) for name, column in columns.items()}


def _variables(arrays: dict[str, Stored]) -> dict[str, xr.Variable]:
    return {name: xr.Variable(a.dims, a.values, {"long_name": a.description}) for name, a in arrays.items()}
