"""Splitting a record with a row a reading into its stations and depths."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.series import WATCH_CIRCLE_KM, Series
from moorage.errors import InputError
from moorage.field.area import distance_km, unit_vectors
from moorage.field.levels import SAME_DEPTH_METRES, stands_for
from moorage.field.names import loose, position_id
from moorage.field.units import typical_value

_MOST_LEVELS = 100  # that a mooring has instruments at


def split_rows(rows: Series, **labels: np.ndarray | None) -> list[Series]:
    """A record with a row a reading, as a series for each station and depth.

    `labels` are `station`, `instrument`, `lat`, `lon` and `depth`, each with one value or with one a row.
    """
    given = {name: values for name, values in labels.items() if values is not None}
    if all(len(values) == 1 for values in given.values()):
        return [_labelled(rows, given)]
    table = {name: np.broadcast_to(values, len(rows.times)) for name, values in given.items()}
    if "station" in table:
        codes, names = pd.factorize(table["station"])
        table["key"] = pd.factorize(np.array([loose(name) for name in names], object))[0][codes]
    keys: list[str] = [name for name in ("key", "instrument") if name in table]
    by_place = not keys and {"lat", "lon"} <= table.keys() and _holds_several_places(rows.times, table)
    found = []
    for index in _groups(table, ["lat", "lon"] if by_place else keys, len(rows.times)):
        own = {name: values[index] for name, values in table.items()}
        if by_place:
            own["station"] = np.broadcast_to(position_id(own["lat"][0], own["lon"][0]), len(index))
        part = rows.rows(index)
        nominal = "depth" in own and _holds_several_depths(part.times, own["depth"])
        for level in _groups(own, ["depth"] * nominal, len(index)):
            found.append(_labelled(part.rows(level), {name: values[level] for name, values in own.items()}))
    return found[:1] + [replace(series, flagged=0) for series in found[1:]]  # counted once


def _groups(table: Mapping[str, np.ndarray], keys: list[str], count: int) -> list[np.ndarray]:
    if not keys:
        return [np.arange(count)]
    groups = pd.DataFrame({key: table[key] for key in keys}).groupby(keys, sort=False).indices
    return sorted(groups.values(), key=lambda index: index[0])


def _holds_several_places(times: np.ndarray, table: Mapping[str, np.ndarray]) -> bool:
    """Whether the rows are of several places, and not of one buoy that swings about its anchor."""
    places = pd.DataFrame({"lat": table["lat"], "lon": table["lon"]}).dropna().drop_duplicates()
    if len(places) < 2:
        return False
    if pd.Index(times).duplicated().mean() > 0.1:
        return True
    # Places that take turns in time each have several rows, as a drifter's do not.
    return _centre(table["lat"], table["lon"]) is None and 2 * len(places) <= len(times)


def _holds_several_depths(times: np.ndarray, depth: np.ndarray) -> bool:
    """Whether the rows are of several nominal depths, and not of one instrument's measured depth."""
    known = depth[~np.isnan(depth)]
    levels = np.unique(known)
    if not known.size or np.ptp(levels) <= SAME_DEPTH_METRES:
        return False
    if pd.Index(times).duplicated().mean() > 0.1:
        return True
    # Nominal depths are few and far apart, where a measured one takes every value between.
    is_sparse = len(levels) <= _MOST_LEVELS and np.median(np.diff(levels)) > SAME_DEPTH_METRES
    return bool(is_sparse and not stands_for(levels, float(np.median(known))).all())


def _centre(lat: np.ndarray, lon: np.ndarray) -> tuple[float, float] | None:
    """The median position, or None if the positions do not keep to a watch circle."""
    known = (np.abs(lat) <= 90) & (np.abs(lon) <= 360)
    if not known.any():
        return np.nan, np.nan
    lat, lon = lat[known], lon[known]
    if (lat == lat[0]).all() and (lon == lon[0]).all():
        return float(lat[0]), float(lon[0])
    centre = float(np.median(lat)), float(np.median(lon - 360 * np.round((lon - lon[0]) / 360)))
    strays = distance_km(unit_vectors(lat, lon), unit_vectors(*centre)) > WATCH_CIRCLE_KM
    return centre if strays.mean() < 0.05 else None


def _labelled(series: Series, labels: Mapping[str, np.ndarray]) -> Series:
    changes: dict[str, Any] = {}
    if "station" in labels and len(series.times) and (name := str(labels["station"][0]).strip()):
        changes = {"station": name, "named": True}
    if "lat" in labels and "lon" in labels:
        if (centre := _centre(labels["lat"], labels["lon"])) is None:
            raise InputError(
                f"the position of {changes.get('station', series.station)} moves by over "
                f"{WATCH_CIRCLE_KM:g} km; moorage needs places that stay fixed, so give each place's rows a "
                "station name of their own"
            )
        changes["lat"], changes["lon"] = centre
    if "depth" in labels:
        depth = labels["depth"]
        if len(depth) > 1 and not series.empty:
            depth = depth[~np.isnan(series.values)]  # not while it lay on deck
        changes["depth"] = round(typical_value(depth), 4) if len(depth) != 1 else round(float(depth[0]), 4)
    return replace(series, **changes)
