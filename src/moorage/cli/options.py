"""Groups of options that several commands share, and what they mean to the library."""

from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from moorage.cli import values
from moorage.design.constraints.listing import CONSTRAINTS
from moorage.errors import InputError

_BOX = "S,N,W,E"
# How each form of constraint is written: (placeholder, parser).
_FORMS: dict[str, tuple[str, Any]] = {
    "places": ("FILE|LAT,LON", values.points_or_path),
    "area": (f"{_BOX}|FILE|nino34", values.box_or_name),
    "map": ("FILE", str),
    "number": ("N", values.number),
    "by variable": ("STD|VAR=STD,...", values.number_or_named),
}
_FORMS_HELP = """\
Places are a CSV of name, lat, lon; moorings' own files, as a folder or a quoted glob; or LAT,LON,
repeated for more. An area's file is GeoJSON or a NetCDF mask, and a map is a NetCDF file."""


def add_field_options(parser: ArgumentParser, *, training: bool) -> None:
    """The files of a field and the part to use. A design already knows its region and stations."""
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="NetCDF files, a glob, Zarr, or a station table"
    )
    add = parser.add_argument_group("the field").add_argument
    add(
        "--var",
        type=values.names,
        action="extend",
        metavar="NAME",
        help="the variable, or several: temp,salt",
    )
    add(
        "--depth", type=values.depths, action="extend", metavar="Z", help="the level, several (0,100), or all"
    )
    add("--start", metavar="DATE", help="the first time to use: 1982, 1982-06 or 1982-06-15")
    add("--end", metavar="DATE", help="the last time to use, inclusive")
    add("--mask", metavar="FILE", help="a land-sea mask (1 at sea), for a product whose land holds values")
    add("--mask-var", metavar="NAME", help="the mask's variable, if its file has several")
    add("--units", help="the field's units, if its file does not state them")
    if training:
        add(
            "--region", type=values.box, metavar=_BOX, help="a box, from west eastward to east: -10,65,99,-78"
        )
        add("--stations", metavar="CSV", help="the positions of a table's stations: columns name, lat, lon")


def add_constraint_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("constraints (method robust)", _FORMS_HELP).add_argument
    for name, (form, text) in CONSTRAINTS.items():
        flag, (placeholder, parse) = f"--{name.replace('_', '-')}", _FORMS[form]
        add(
            flag, type=parse, action="append" if form == "places" else "store", metavar=placeholder, help=text
        )
        if form == "places":
            by_name = "the same, by station name"
            add(_stations_flag(name), type=values.names, action="extend", metavar="A,B", help=by_name)


def _stations_flag(name: str) -> str:
    return f"--{name.removesuffix('s')}-stations"


def add_own_method_option(parser: ArgumentParser) -> None:
    """For a command that reads a design. Parsing it loads the file, which defines the design's model."""
    text = "the .py file of your own method, if the design is by one"
    parser.add_argument("--method", type=values.method, metavar="FILE", help=text)


def add_scheduler_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a dask.distributed cluster: tcp://HOST:PORT"
    )


def constraints_of(args: Namespace) -> dict[str, Any]:
    """The constraints that were given, as keywords of `moorage.fit`."""
    given = {
        name: _places(args, name) if form == "places" else getattr(args, name)
        for name, (form, _) in CONSTRAINTS.items()
    }
    return {name: value for name, value in given.items() if value is not None}


def _places(args: Namespace, name: str) -> Any:
    stations = getattr(args, _stations_flag(name)[2:].replace("-", "_"))
    given = [*(getattr(args, name) or []), *filter(None, [stations])]
    if len(given) <= 1:
        return given[0] if given else None
    paths = [Path(item) for item in given if isinstance(item, str)]
    if stations or 0 < len(paths) < len(given):
        raise InputError(f"give --{name} in one form: files, points, or station names")
    return paths or [point for points in given for point in points]


def selection_of(args: Namespace) -> dict[str, Any]:
    """The field's options that were given, as keywords of `moorage.open_field`."""
    from moorage.field.matrix import LOAD_VALUES

    given = {name: getattr(args, name, None) for name in ("region", "mask", "mask_var", "stations", "units")}
    given |= {"load_values": None if getattr(args, "scheduler", None) else LOAD_VALUES}
    given |= {"var": one_or_all(args.var), "depth": one_or_all(args.depth)}
    given["time"] = (args.start, args.end) if args.start or args.end else None
    return {name: value for name, value in given.items() if value is not None}


def one_or_all(items: list[Any] | None) -> Any:
    return items[0] if items and len(items) == 1 else items


def scheduler_of(args: Namespace) -> AbstractContextManager[None]:
    from moorage.blocks.cluster import use_scheduler

    return use_scheduler(args.scheduler)
