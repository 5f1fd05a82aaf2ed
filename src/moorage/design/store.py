"""`design.nc`: a design as one NetCDF file. docs/formats.md describes it."""

import json
import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import xarray as xr

from moorage.design.design import Design
from moorage.errors import InputError
from moorage.field.grid import Grid
from moorage.files import atomic_path
from moorage.methods import find_method

FORMAT_VERSION = 2


def save(design: Design, path: str | os.PathLike[str]) -> None:
    grid = design.grid
    attrs = {
        "title": "moorage sensor design",
        "moorage_format": "design",
        "format_version": FORMAT_VERSION,
        "method": design.method,
        "provenance": _to_json(design.provenance),
        "layout": _to_json({"variables": grid.variables, "sizes": grid.sizes, "time_dim": grid.time_dim}),
    }
    arrays = {
        "times": design.times,
        "cells": grid.cells,
        "weights": design.weights,
        "usual_readings": design.usual_readings,
        **dict(_flatten("model", design.model)),
    }
    groups = {
        "/": xr.Dataset(attrs=attrs),
        "sensors": design.sensors.set_axis(design.sensors.index.astype(object)).to_xarray(),
        "grid": grid.coords.drop_encoding(),
        "arrays": xr.Dataset({name: _variable(name, values) for name, values in arrays.items()}),
    }
    with atomic_path(path) as draft:
        xr.DataTree.from_dict(groups).to_netcdf(draft, engine="netcdf4")


def load(path: str | os.PathLike[str]) -> Design:
    """Read a design that `Design.save` or `moorage fit` wrote."""
    if not os.path.isfile(path):
        raise FileNotFoundError(f"no design file at {path}; `moorage fit` writes one as design.nc")
    try:
        attrs = xr.load_dataset(path, engine="netcdf4", decode_cf=False).attrs
    except OSError as error:
        raise InputError(f"{path} is damaged, or is not a moorage design ({error.strerror})") from error
    if attrs.get("moorage_format") != "design":
        raise InputError(f"{path} is not a moorage design; `moorage fit` writes one as design.nc")
    if attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} has format version {attrs['format_version']}; upgrade moorage to read it")
    try:
        return _read(path, attrs)
    except (KeyError, OSError, RuntimeError) as error:
        raise InputError(f"{path} is damaged ({error}); restore it from a copy, or fit again") from error


def _read(path: str | os.PathLike[str], attrs: dict[str, Any]) -> Design:
    stored = xr.load_dataset(path, engine="netcdf4", group="arrays")
    arrays = {str(name): variable.values for name, variable in stored.variables.items()}
    coords = xr.load_dataset(path, engine="netcdf4", group="grid").drop_encoding()
    grid = Grid(
        coords.set_coords(list(coords.data_vars)), cells=arrays["cells"], **json.loads(attrs["layout"])
    )
    model = _restore("model", find_method(attrs["method"]).model_class(), arrays)
    return Design(
        attrs["method"],
        model,
        grid,
        arrays["times"],
        arrays["weights"],
        arrays["usual_readings"],
        json.loads(attrs["provenance"]),
    )


def _to_json(value: Any) -> str:
    return json.dumps(value, default=lambda odd: odd.tolist() if hasattr(odd, "tolist") else str(odd))


def _variable(name: str, values: np.ndarray) -> xr.Variable:
    dims = [f"{name}.axis{axis}" for axis in range(values.ndim)]
    return xr.Variable(dims, values, encoding={"_FillValue": None})


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Each array in a nest of dataclasses and dicts, under its dotted path."""
    if is_dataclass(value):
        value = {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _flatten(f"{name}.{key}", part)
    elif value is not None:
        yield name, np.asarray(value)


def _restore(name: str, kind: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The inverse of `_flatten`, led by the dataclasses' type annotations."""
    inside = {
        key.removeprefix(f"{name}."): values for key, values in arrays.items() if key.startswith(f"{name}.")
    }
    if type(None) in get_args(kind):
        return _restore(name, get_args(kind)[0], arrays) if inside or name in arrays else None
    if get_origin(kind) is dict:
        return inside
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(
            **{part.name: _restore(f"{name}.{part.name}", hints[part.name], arrays) for part in fields(kind)}
        )
    return arrays[name].item() if kind in (bool, int, float, str) else arrays[name]
