"""Which of a design's channels each instrument is: by name, else by position, and then by depth."""

from __future__ import annotations

import logging
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from moorage.data.moorings import list_names
from moorage.data.series import SAME_SPOT_KM, Series, by_station, km_between
from moorage.data.series.joining import instrument_at
from moorage.errors import InputError
from moorage.field.area import distance_km, unit_vectors
from moorage.field.grid import Grid
from moorage.field.levels import SAME_DEPTH_METRES, SURFACE_METRES, list_levels, stands_for
from moorage.field.names import index_of
from moorage.field.units import quantity, split_units

if TYPE_CHECKING:
    from moorage.design.design import Design

logger = logging.getLogger(__name__)

SAME_MOORING_KM = 10.0  # how far from a known mooring's position a file with another name may place it
NAMESAKE_KM = 500.0  # a mooring of a sensor's name that is further off than this is another one
_AT_DEPTH = re.compile(r"(.+):(.+)_(-?\d+\.?\d*)")  # as in papa:temp_35
_CHANNELS: WeakKeyDictionary[Design, Channels] = WeakKeyDictionary()


@dataclass(frozen=True)
class Channels:
    """A design's channels as plain arrays, which are much quicker to consult than its tables."""

    ids: list[str]
    index: dict[str, int]
    owners: list[str]  # each one's sensor
    variables: list[str]
    depths: np.ndarray
    units: list[str]
    quantities: set[str | None]
    typical: np.ndarray
    spread: np.ndarray
    by_variable: list[np.ndarray]
    sensors: pd.DataFrame  # lat, lon and site, by id
    removed: pd.DataFrame  # lat and lon, by id, of the moorings that `reduce` cut
    grid: Grid

    @classmethod
    def of(cls, design: Design) -> Channels:
        if design not in _CHANNELS:
            table, grid = design.channels, design.grid
            sites = table.groupby("sensor", sort=False)["site"].first()
            units = [str(own) for own in table["units"]]
            _CHANNELS[design] = cls(
                list(table.index),
                {name: place for place, name in enumerate(table.index)},
                list(table["sensor"]),
                list(table["variable"]),
                grid.depths_at(table["layer"].to_numpy(int), table["site"].to_numpy(int)),
                units,
                set(map(quantity, units)) - {None},
                table["typical"].to_numpy(float),
                table["spread"].to_numpy(float),
                list(table.groupby("variable").indices.values()),
                design.sensors[["lat", "lon"]].assign(site=sites),
                design.removed,
                grid,
            )
        return _CHANNELS[design]


def match_series(
    series: list[Series], channels: Channels, ignore_unknown: bool = False
) -> tuple[dict[int, Series], list[tuple[int, Series]]]:
    """The series at each channel that has one; and those between levels, each with its nearest channel."""
    own, rest = _by_heading([s for s in series if s.station], channels)
    extra: list[tuple[int, Series]] = []
    if not rest:
        return own, extra
    stations = by_station([_with_depth_from_heading(s, channels) for s in rest])
    stations = _without_removed(stations, channels)
    sensors = _sensors_of(stations, channels, taken={channels.owners[channel] for channel in own})
    unknown = [instruments[0] for name, instruments in stations.items() if name not in sensors]
    ids = ", ".join(channels.ids[:12]) + ", ..." * (len(channels.ids) > 12)
    if not ignore_unknown and (
        typed := [s.heading or s.station for s in unknown if s.typed and not s.placed]
    ):
        raise InputError(
            f"unknown sensor column {', '.join(typed[:10])}; rename or delete it: the design has {ids}"
        )
    held: dict[tuple[str, str], list[Series]] = {}
    for name, sensor in sensors.items():
        for instrument in stations[name]:
            held.setdefault((sensor, instrument.variable), []).append(instrument)
    levels = pd.Series(range(len(channels.ids))).groupby([channels.owners, channels.variables]).indices
    unused = []
    for key, instruments in held.items():
        at_levels, between = _by_depth(instruments, levels[key], channels) if key in levels else ({}, [])
        if twice := own.keys() & at_levels.keys():
            raise InputError(f"two columns hold sensor {channels.ids[twice.pop()]}; delete one")
        own |= at_levels
        extra += between
        if not at_levels and not between:
            unused.append(f"{key[0]} (at {list_levels(np.array([s.depth for s in instruments]))} m)")
    if not own and not extra:
        if unused:
            raise InputError(
                f"no instrument is at a depth of the design's: there are only {list_names(unused, 10)}"
            )
        raise InputError(
            f"none of the moorings ({list_names(list(by_station(rest)), 10)}) is a sensor of the design, "
            f"by name or by position; it has {ids}"
        )
    if unknown and not ignore_unknown:
        listed = list_names(
            [f"{s.station} ({Path(s.source).name})" if s.source else s.station for s in unknown]
        )
        warnings.warn(f"skipped the moorings that the design lacks: {listed}", stacklevel=4)
    if unused:
        warnings.warn(
            f"skipped moorings with no instrument at the design's depths: {list_names(unused)}", stacklevel=4
        )
    return own, extra


def _by_heading(series: list[Series], channels: Channels) -> tuple[dict[int, Series], list[Series]]:
    """The columns that are headed by a channel's id, and all the other series."""
    own: dict[int, Series] = {}
    rest = []
    for s in series:
        channel, s = (-1, s) if s.heading is None else _channel_of(s.heading, s, channels)
        if channel in own:
            raise InputError(f"two columns hold sensor {channels.ids[channel]}; delete one")
        if channel < 0:
            rest.append(s)
        else:
            own[channel] = s
    return own, rest


def _channel_of(heading: str, series: Series, channels: Channels) -> tuple[int, Series]:
    """A column's channel, or -1. The design's ids settle whether the F of "South (F)" is a unit."""
    if heading == series.station and heading in channels.index:
        return channels.index[heading], series
    name, units = split_units(heading.strip())
    whole, bare = index_of([heading, name], channels.ids).tolist()
    if whole >= 0:
        return whole, replace(series, station=heading, attrs={} if units else series.attrs)
    return bare, replace(series, station=name, attrs={"units": units}) if bare >= 0 and units else series


def _with_depth_from_heading(series: Series, channels: Channels) -> Series:
    """A column headed sensor:variable_depth, as the codec writes those of a string of instruments."""
    match = _AT_DEPTH.fullmatch(series.station) if series.heading else None
    variables = list(dict.fromkeys(channels.variables))
    if match is None or not (match[2] in variables or len(variables) == 1):
        return series
    variable = match[2] if match[2] in variables else variables[0]
    return replace(series, station=match[1], variable=variable, depth=float(match[3]))


def _without_removed(stations: dict[str, list[Series]], channels: Channels) -> dict[str, list[Series]]:
    """A reduced design takes the whole array's readings, and a mooring that was cut is no neighbour's."""
    if not len(channels.removed):
        return stations
    places = pd.concat([channels.sensors, channels.removed])[["lat", "lon"]]
    points = unit_vectors(*places.to_numpy(float).T)
    kept = {}
    for name, instruments in stations.items():
        row = max(index_of([name, name.rpartition(":")[0]], places.index))
        if row < 0 and instruments[0].placed:
            row = np.nan_to_num(
                points @ unit_vectors(instruments[0].lat, instruments[0].lon), nan=-2
            ).argmax()
        if row < len(channels.sensors):
            kept[name] = instruments
        else:
            logger.info("%s is skipped, as %s was removed from the design", name, places.index[row])
    return kept


def _sensors_of(stations: dict[str, list[Series]], channels: Channels, taken: set[str]) -> dict[str, str]:
    """The sensor that each station is, for those that are one. `taken` have columns of their own already."""
    table, first = channels.sensors, {name: instruments[0] for name, instruments in stations.items()}
    points = unit_vectors(table["lat"].to_numpy(), table["lon"].to_numpy())
    sensors = {}
    for (name, series), row in zip(first.items(), index_of(first, table.index), strict=True):
        if (
            row >= 0
            and (apart := float(distance_km(points[row], unit_vectors(series.lat, series.lon)))) > NAMESAKE_KM
        ):
            raise InputError(
                f"{name} is at ({series.lat:g}, {series.lon:g}), {apart:,.0f} km from the design's "
                "sensor of that name; correct its position, or leave it out"
            )
        if row >= 0:
            sensors[name] = table.index[row]
    taken = taken | set(sensors.values())
    unmatched = [series for name, series in first.items() if name not in sensors and series.placed]
    if not unmatched or not channels.grid.located or not len(table):
        return sensors
    places = unit_vectors(np.array([s.lat for s in unmatched]), np.array([s.lon for s in unmatched]))
    nearest = np.nan_to_num(places @ points.T, nan=-2).argmax(axis=1)
    apart_km, cells = distance_km(places, points[nearest]), channels.grid.points()
    claimed: dict[str, Series] = {}
    for at in np.argsort(apart_km, kind="stable"):
        series, sensor = unmatched[at], table.iloc[nearest[at]]
        # Instruments on one mooring may each have a name of their own.
        is_free = sensor.name not in claimed or km_between(claimed[sensor.name], series) <= SAME_SPOT_KM
        if (
            sensor.name not in taken
            and is_free
            and _stands_at(places[at], apart_km[at], sensor, channels.grid, cells)
        ):
            logger.info("%s is taken for sensor %s, %.3g km away", series.station, sensor.name, apart_km[at])
            sensors[series.station] = sensor.name
            claimed.setdefault(sensor.name, series)
    return sensors


def _stands_at(place: np.ndarray, apart_km: float, sensor: pd.Series, grid: Grid, cells: np.ndarray) -> bool:
    """Whether a place is by the sensor's own position, or in the cell that a planned sensor stands for."""
    centre = unit_vectors(*grid.positions(np.array(int(sensor["site"]))))
    has_own_position = distance_km(centre, unit_vectors(sensor["lat"], sensor["lon"])) > SAME_SPOT_KM
    if has_own_position or apart_km > 2 * NAMESAKE_KM:
        return bool(apart_km <= SAME_MOORING_KM)
    if apart_km > 1.01 * np.nanmin(distance_km(cells, place)) + SAME_SPOT_KM / 100:
        return False  # another cell or station is nearer
    if grid.station_names is not None:
        return bool(apart_km <= SAME_MOORING_KM)
    neighbours = np.sort(distance_km(cells, centre))[1:5]
    return bool(apart_km <= 0.75 * neighbours.max(initial=SAME_MOORING_KM))  # as far as the cell's corner


def _by_depth(
    instruments: list[Series], among: np.ndarray, channels: Channels
) -> tuple[dict[int, Series], list[tuple[int, Series]]]:
    """One variable's instruments on one mooring, shared out among its channels."""
    levels = channels.depths[among]
    if len(among) == 1:
        level = 0.0 if np.isnan(levels[0]) else float(levels[0])
        found = instrument_at(instruments, level)
        found = found or (instrument_at(instruments, 0.0) if abs(level) <= SURFACE_METRES else None)
        if found is None and len(instruments) == 1 and np.isnan(instruments[0].depth):
            found = instruments[0]
        return {int(among[0]): found} if found else {}, []
    if np.isnan(levels).any() or any(np.isnan(s.depth) for s in instruments):
        raise InputError(
            f"the design has several levels, and it or {instruments[0].station} states no depths; "
            f"head each column with a channel's id, such as {channels.ids[among[0]]}"
        )
    own: dict[int, Series] = {}
    between = []
    for series in sorted(
        (s for s in instruments if not s.empty), key=lambda s: np.abs(levels - s.depth).min()
    ):
        nearest = int(np.abs(levels - series.depth).argmin())
        channel, level = int(among[nearest]), levels[nearest]
        at_surface = max(abs(level), abs(series.depth)) <= SURFACE_METRES
        if abs(level - series.depth) <= SAME_DEPTH_METRES and channel not in own:
            own[channel] = series
        elif (
            levels.min() < series.depth < levels.max()
            or at_surface
            or stands_for(np.array([series.depth]), level)[0]
        ):
            between.append((channel, series))
    return own, sorted(between, key=lambda pair: pair[1].depth)
