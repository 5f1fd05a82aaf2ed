"""Groups of options that several commands share, and what they mean to the library."""

from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager
from typing import Any

from moorage.cli import values
from moorage.errors import InputError

_BOX = "S,N,W,E"
# Named as in `moorage.fit`: (placeholder, parser, help).
CONSTRAINTS: dict[str, tuple[str, Any, str]] = {
    "snap_km": ("KM", values.number, "how far an existing sensor may move to reach a sea cell"),
    "exclude": (f"{_BOX}|FILE", values.box_or_name, "where no new sensor may go: a box, GeoJSON or a mask"),
    "min_spacing_km": ("KM", values.number, "the least distance from a new sensor to any other"),
    "cost": ("FILE", str, "a NetCDF map of what a sensor costs"),
    "budget": ("SUM", values.number, "the most to spend; --sensors is then the most to place"),
    "target": (
        f"{_BOX}|FILE",
        values.box_or_name,
        "the area that matters: a box, GeoJSON, or NetCDF weights",
    ),
    "index": (f"{_BOX}|FILE|nino34", values.box_or_name, "as --target, but the goal is that area's mean"),
    "outage": ("P", values.number, "the chance that a sensor is down, such as 0.1"),
    "instrument_noise": ("STD", values.number_or_named, "in the field's units: 0.05, or temp=0.05,salt=0.01"),
}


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
    add = parser.add_argument_group("constraints (method robust)").add_argument
    add(
        "--existing",
        type=values.points_or_path,
        action="append",
        metavar="CSV|LAT,LON",
        help="sensors already in the water: a table of name, lat, lon, or a point (repeat it for more)",
    )
    add(
        "--existing-stations",
        type=values.names,
        action="extend",
        metavar="A,B",
        help="the same, by station name",
    )
    for name, (placeholder, parse, text) in CONSTRAINTS.items():
        add(f"--{name.replace('_', '-')}", type=parse, metavar=placeholder, help=text)


def add_scheduler_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a dask.distributed cluster: tcp://HOST:PORT"
    )


def constraints_of(args: Namespace) -> dict[str, Any]:
    """The constraints that were given, as keywords of `moorage.fit`."""
    given = {name: getattr(args, name) for name in CONSTRAINTS} | {"existing": _existing(args)}
    return {name: value for name, value in given.items() if value is not None}


def _existing(args: Namespace) -> Any:
    given = [*(args.existing or []), *filter(None, [args.existing_stations])]
    if len(given) <= 1:
        return given[0] if given else None
    if args.existing_stations or any(isinstance(item, str) for item in given):
        raise InputError("give the existing sensors in one form: one table, points, or station names")
    return [point for points in given for point in points]


def selection_of(args: Namespace) -> dict[str, Any]:
    """The field's options that were given, as keywords of `moorage.open_field`."""
    given = {name: getattr(args, name, None) for name in ("region", "mask", "mask_var", "stations", "units")}
    given |= {"var": _one_or_all(args.var), "depth": _one_or_all(args.depth)}
    given["time"] = (args.start, args.end) if args.start or args.end else None
    return {name: value for name, value in given.items() if value is not None}


def _one_or_all(items: list[Any] | None) -> Any:
    return items[0] if items and len(items) == 1 else items


def scheduler_of(args: Namespace) -> AbstractContextManager[None]:
    from moorage.blocks.cluster import use_scheduler

    return use_scheduler(args.scheduler)
