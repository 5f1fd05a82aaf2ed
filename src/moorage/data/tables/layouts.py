"""What a table's columns are: a station each, or the variables of one station or of a row's station."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from moorage.data.flags import flags_of
from moorage.data.request import Request
from moorage.data.series import Series
from moorage.data.series.rows import split_rows
from moorage.data.tables.heading import ends_in_letter, position_axis
from moorage.data.tables.stated_error import errors_by_column
from moorage.data.tables.values import Table
from moorage.field.levels import in_metres
from moorage.field.names import index_of, measure
from moorage.field.units import cf_spelling, convert, quantity, split_units, typical_value

_DEPTH = re.compile(r"(nominal_|sensor_)?depth|deph|z|altitude", re.IGNORECASE)
_LABEL = re.compile(r".*_(code|id)", re.IGNORECASE)
_REMARKS = re.compile(
    r"|(remark|comment|note|unit|status|source|date|time|observer|zone)s?\b.*", re.IGNORECASE
)


def series_of(table: Table, path: Path, request: Request) -> list[Series]:
    """The table's series. Their rows are in the file's order."""
    gaps = np.full(len(table.times), np.nan)
    blank = Series("", table.times, gaps, typed=True, time_name=table.time_name, source=str(path))
    if not table.columns:
        return [blank]
    stations, labels = _stations(table), _labels(table, request)
    if stations is None and request.otherwise == "all" and not request.keys and not _repeats(table):
        readings = {
            h: values
            for h, values in table.columns.items()
            if h not in (labels.get("lat"), labels.get("lon"))
        }
        return _a_column_a_station(replace(table, columns=readings), blank, request) or [blank]
    others = [heading for heading in table.columns if heading not in labels.values()]
    by_depth = "depth" in labels and _repeats(table)
    if stations is None and "lat" not in labels and not by_depth and not _holds_variables(others, request):
        return _a_column_a_station(table, blank, request)
    # "Egg_Island_-_Daily_Temperature.csv" is Egg_Island's.
    name = re.split(r"[_ ]-[_ ]", Path(path.name.removesuffix(".gz")).stem)[0]
    blank = replace(blank, station=name, named=False, typed=stations is not None and "lat" not in labels)
    return _a_column_a_variable(replace(table, stations=stations), labels, blank, request)


def _repeats(table: Table) -> bool:
    return pd.Index(table.times).has_duplicates


def _stations(table: Table) -> np.ndarray | None:
    """Each row's station, unless the labels only number the rows, or name a whole network."""
    if table.stations is None or not table.stations.any():
        return None
    count, placed = len(set(table.stations)), any(map(position_axis, table.columns))
    is_one_station = count == 1 and (placed or len(table.columns) == 1)
    return table.stations if is_one_station or 1 < count < len(table.times) or _repeats(table) else None


def _labels(table: Table, request: Request) -> dict[str, str]:
    """The headings of the columns that may give each row's "lat", "lon" and "depth"."""
    axes = {position_axis(heading): heading for heading in table.columns}
    labels = {axis: axes[axis] for axis in ("lat", "lon")} if {"lat", "lon"} <= axes.keys() else {}
    for heading in table.columns:
        name = _name_and_units(heading)[0]
        if (
            _DEPTH.fullmatch(name)
            and name not in request.names.values()
            and len(table.columns) > len(labels) + 1
        ):
            return labels | {"depth": heading}
    return labels


def _holds_variables(headings: list[str], request: Request) -> bool:
    """Whether the columns' names or units show that they are things measured, and not stations."""
    parts = [split_units(heading) for heading in headings]
    names = [name for name, _ in parts]
    if any(":" in name for name in names) or (index_of([*headings, *names], request.columns) >= 0).any():
        return False
    if request.otherwise == "all" and not request.keys:
        return False
    kinds = {quantity(units) for h, (_, units) in zip(headings, parts, strict=True) if not ends_in_letter(h)}
    measures = {measure(name) for name in names}
    asked = (index_of((split_units(name)[0] for name in request.names.values()), names) >= 0).any()
    return bool(asked) or len(kinds - {None}) > 1 or len(measures - {None}) > 1 or None not in measures


def _a_column_a_station(table: Table, blank: Series, request: Request) -> list[Series]:
    if texts := [heading for heading in table.texts if not _REMARKS.fullmatch(heading)]:
        warnings.warn(
            f"{', '.join(texts)} in {blank.source} holds text and no number, and is left out", stacklevel=2
        )
    errors = errors_by_column(table.error, list(table.columns))
    parts, found = _stations_and_units(table.columns), []
    for (heading, values), (name, units), error in zip(table.columns.items(), parts, errors, strict=True):
        lat, lon = table.positions.get(heading, (np.nan, np.nan))
        attrs, variable = {"units": units} if units else {}, next(iter(request.keys), blank.variable)
        column = replace(blank, station=name, values=values, variable=variable, attrs=attrs, heading=heading)
        found.append(_flagged(replace(column, lat=lat, lon=lon, error=error), name, table))
    _warn_of_unread_flags(table, [name for name, _ in parts], blank.source)
    if request.like or not request.names:
        return found
    # Columns named station:variable, as a table of several variables is written.
    keys = {name.casefold(): key for key, name in request.names.items()}
    halves = [(series, *series.station.rpartition(":")) for series in found]
    layers = [
        replace(series, station=station, variable=keys[own.casefold()], heading=None)
        for series, station, _, own in halves
        if station and own.casefold() in keys
    ]
    return layers or found


def _stations_and_units(columns: dict[str, np.ndarray]) -> list[tuple[str, str | None]]:
    """A letter in brackets is a unit unless the other columns speak against it, as for "South (F)"."""
    parts = {heading: split_units(heading) for heading in columns}
    for heading, (_, units) in list(parts.items()):
        rivals = (
            [other for other in columns if parts[other][1] != units]
            if units and ends_in_letter(heading)
            else []
        )
        if not rivals:
            continue
        theirs = parts[rivals[0]][1] or "degC"
        own, usual = typical_value(columns[heading]), typical_value(columns[rivals[0]])
        if quantity(units) != quantity(theirs) or abs(convert(own, units, theirs) - usual) > abs(own - usual):
            parts[heading] = heading, None
    # Where one such letter is part of a name, so are the others.
    if any(ends_in_letter(heading) and not units for heading, (_, units) in parts.items()):
        parts |= {h: (h, None) for h, (_, units) in parts.items() if ends_in_letter(h) and units != "K"}
    return list(parts.values())


def _a_column_a_variable(
    table: Table, labels: dict[str, str], blank: Series, request: Request
) -> list[Series]:
    by_row = {axis: table.columns[heading] for axis, heading in labels.items()}
    if "depth" in labels:
        name, units = _name_and_units(labels["depth"])
        by_row["depth"] = in_metres(by_row["depth"], name, {"units": units})
    headings, offered = {}, {}
    for heading in [heading for heading in table.columns if heading not in labels.values()]:
        name, units = _name_and_units(heading)
        if not _LABEL.fullmatch(name):
            name = heading if name in offered else name
            headings[name], offered[name] = heading, {"units": cf_spelling(units)} if units else {}
    stations = [] if table.stations is None else pd.unique(table.stations)
    # A design's channels may be called station:column, whatever the columns measure.
    are_channels = any(f"{station}:{name}" in request.columns for station in stations for name in offered)
    if are_channels or (request.otherwise == "all" and not request.keys):
        chosen = {name: name for name in offered}
    else:
        chosen = request.choose(offered, "this station's" if len(stations) < 2 else "the stations'")
    found = []
    for (name, key), error in zip(chosen.items(), errors_by_column(table.error, list(chosen)), strict=True):
        rows = replace(
            blank, values=table.columns[headings[name]], variable=key, attrs=offered[name], error=error
        )
        found += split_rows(_flagged(rows, name, table), station=table.stations, **by_row)
    _warn_of_unread_flags(table, list(offered), blank.source)
    if are_channels:
        return [
            replace(s, station=f"{s.station}:{s.variable}", heading=f"{s.station}:{s.variable}")
            for s in found
        ]
    return found


def _name_and_units(heading: str) -> tuple[str, str | None]:
    """Beside a variable's name, whatever stands in brackets is its units."""
    match = re.fullmatch(r"(.*?\S)\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]", heading)
    return (match[1], match[2].replace("\ufffd", "°") or None) if match else (heading, None)


def _flagged(series: Series, name: str, table: Table) -> Series:
    for flag, scheme in flags_of(name, {other: {} for other in (name, *table.flags)}).items():
        series = series.without(scheme.condemns(table.flags[flag]))
    return series


def _warn_of_unread_flags(table: Table, names: list[str], source: str) -> None:
    varied = [flag for flag, codes in table.flags.items() if np.fmax.reduce(codes) > np.fmin.reduce(codes)]
    varied = [flag for flag in varied if re.search(r"(qc|flags?|quality)$", flag, re.IGNORECASE)]
    if varied:
        known = {flag for name in names for flag in flags_of(name, {other: {} for other in (name, *varied)})}
        if unread := [flag for flag in varied if flag not in known]:
            warnings.warn(
                f"{source} does not say what the codes in {', '.join(unread)} mean, so they are not applied; "
                "blank the values that they condemn, or name a column of QARTOD flags NAME_qc_agg",
                stacklevel=2,
            )
