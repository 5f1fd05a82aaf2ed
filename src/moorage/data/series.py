"""One instrument's readings: what every format of moorings is read into, and how the pieces are joined."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from moorage.errors import InputError
from moorage.field.area import distance_km, unit_vectors
from moorage.field.fills import without_fills
from moorage.field.levels import SAME_DEPTH_METRES, SURFACE_METRES, stands_for
from moorage.field.names import loose, position_id
from moorage.field.times import list_times, time_order
from moorage.field.units import in_scale_of, stated_units, typical_value

SAME_SPOT_KM = 0.1  # positions as close as this differ only by rounding
REDEPLOYED_KM = 2.0  # how near an earlier deployment one with no name must be, to continue it
WATCH_CIRCLE_KM = 25.0  # how far a named mooring may swing, or be laid from its last anchor
_MOST_LEVELS = 100  # that a mooring has instruments at


@dataclass(frozen=True)
class Series:
    """One variable at one place and depth. What the source does not say is NaN."""

    station: str  # empty for a table that holds only times
    times: np.ndarray
    values: np.ndarray
    variable: str = "value"
    attrs: Mapping[str, Any] = field(default_factory=dict)  # units, standard_name and long_name
    lat: float = np.nan
    lon: float = np.nan
    depth: float = np.nan  # metres below the surface
    error: float = np.nan  # a standard deviation that the source states
    bounds: np.ndarray | None = None  # (times, 2) the span that each value stands for
    named: bool = True  # False if the station is only called after its file
    typed: bool = False  # by a person: the name may be misspelt, and a repeated time is a slip
    heading: str | None = None  # as written, if it is a column of a table with a column a station
    time_name: str | None = "time"
    source: str = ""
    flagged: int = 0  # how many values the source's quality flags turned into gaps

    @property
    def units(self) -> str | None:
        return stated_units(self.attrs.get("units"))

    @property
    def placed(self) -> bool:
        return not np.isnan(self.lat + self.lon)

    @property
    def empty(self) -> bool:
        return bool(np.isnan(self.values).all())

    def without(self, condemned: np.ndarray) -> "Series":
        count = int(np.count_nonzero(condemned & ~np.isnan(self.values)))
        values = np.where(condemned, np.float32(np.nan), self.values) if count else self.values
        return replace(self, values=values, flagged=self.flagged + count)

    def rows(self, index: Any) -> "Series":
        bounds = None if self.bounds is None else self.bounds[index]
        return replace(self, times=self.times[index], values=self.values[index], bounds=bounds)


def km_between(one: Series, other: Series) -> float:
    return float(distance_km(unit_vectors(one.lat, one.lon), unit_vectors(other.lat, other.lon)))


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


def join(pieces: Sequence[Series]) -> list[Series]:
    """One series, sorted in time, for each station, variable and depth. Two places are never merged."""
    joined = []
    for name, members in _stations(pieces).items():
        longest = max(members, key=lambda piece: (piece.placed, len(piece.times)))
        groups: list[list[Series]] = []
        for piece in sorted(members, key=lambda piece: -len(piece.times)):
            group = next((group for group in groups if _same_instrument(group[0], piece)), None)
            groups.append([piece]) if group is None else group.append(piece)
        merged = [replace(_merged(group), station=name, lat=longest.lat, lon=longest.lon) for group in groups]
        joined += sorted(merged, key=lambda series: np.nan_to_num(series.depth))
    return joined


def by_station(series: Sequence[Series]) -> dict[str, list[Series]]:
    stations: dict[str, list[Series]] = {}
    for one in series:
        stations.setdefault(one.station, []).append(one)
    return stations


def _at_level(instruments: Sequence[Series], level: float) -> Series | None:
    """Of one station's instruments, the one that stands for `level`, continued by any that took its place."""
    known = [s for s in instruments if not np.isnan(s.depth)]
    known = [s for s in known if not s.empty] or known
    if not known:
        return None
    fits = stands_for(np.array([s.depth for s in known]), level)
    near = [s for s, stands in zip(known, fits, strict=True) if stands]
    if not near:
        return None
    nearest, *others = sorted(near, key=lambda s: abs(abs(s.depth) - abs(level)))
    for other in others:
        if (outside := (other.times < nearest.times[0]) | (other.times > nearest.times[-1])).mean() > 0.5:
            nearest = _merged([nearest, other.rows(outside)])
    return nearest


def instrument_at(instruments: Sequence[Series], level: float) -> Series | None:
    """The one that stands for `level`. An instrument that states no depth is taken to be at the surface."""
    unstated = [s for s in instruments if np.isnan(s.depth) and abs(level) <= SURFACE_METRES]
    return _at_level(instruments, level) or next(iter(unstated), None)


def in_common_units(series: Sequence[Series]) -> list[Series]:
    """The series in the units of the first that states any."""
    model = next((s for s in series if s.units), series[0])
    if all(s.units == model.units for s in series):
        return list(series)
    usual, attrs = typical_value(without_fills(model.values, model.units)), {"units": model.units}
    converted = []
    for s in series:
        try:  # once converted, a fill value could not be told from data
            values = in_scale_of(without_fills(s.values, s.units), s.units, model.units, usual)
        except InputError as error:
            raise InputError(f"{s.station} in {s.source}: {error}") from error
        converted.append(replace(s, values=values, attrs={**s.attrs, **attrs}))
    return converted


def with_gaps_for_fills(series: Sequence[Series]) -> list[Series]:
    """Each is judged alone, since one may hold pressures and the next temperatures."""
    return [replace(s, values=without_fills(s.values, s.units)) for s in series]


def side_by_side(series: Sequence[Series]) -> tuple[np.ndarray, np.ndarray]:
    """All the series' times, and their values (times, series). Times that all share keep their order."""
    times = series[0].times
    if all(s.times is times for s in series):
        return times, np.stack([s.values for s in series], axis=1)
    distinct = list({id(s.times): s.times for s in series}.values())
    times = pd.unique(_concatenated(distinct))
    times = times if (order := time_order(times, "the files")) is None else times[order]
    _check_room(len(times), len(series))
    values = np.full((len(series), len(times)), np.nan, np.result_type(*{s.values.dtype for s in series}))
    for row, s in zip(values, series, strict=True):
        row[np.searchsorted(times, s.times)] = s.values
    return times, values.T


def as_frame(series: Sequence[Series]) -> pd.DataFrame:
    """A column for each series, headed `station`, or `station:variable_depth` where a station has several."""
    times, values = side_by_side(series)
    counts = pd.Series([s.station for s in series]).value_counts().to_dict()
    headings = [s.heading or _heading(s, counts[s.station] > 1) for s in series]
    if times.dtype.kind == "O" and len(times) and hasattr(times[0], "calendar"):
        import xarray as xr

        index: pd.Index = xr.CFTimeIndex(times, name=series[0].time_name)
    elif (
        series[0].time_name is None
        and times.dtype.kind == "i"
        and np.array_equal(times, np.arange(len(times)))
    ):
        index = pd.RangeIndex(len(times))
    else:
        index = pd.Index(times, name=series[0].time_name)
    table = pd.DataFrame(values.astype(float, copy=False), index, headings, copy=False)
    table = table if series[0].station else table[[]]
    if errors := {h: s.error for h, s in zip(headings, series, strict=True) if not np.isnan(s.error)}:
        alike = len(errors) == len(series) and len(set(errors.values())) == 1
        table.attrs["error"] = series[0].error if alike else errors
    return table


def averaged_repeats(series: Series) -> Series:
    """Sorted in time, with the mean where two records of one instrument overlap, and a warning."""
    series, disputed = _collapsed(series)
    if disputed.size:
        warnings.warn(
            f"{series.station} has two values at {list_times(disputed)}; their mean is used", stacklevel=2
        )
    return series


def _heading(series: Series, several: bool) -> str:
    depth = "" if np.isnan(series.depth) else f"_{series.depth:.7g}"
    name = f"{series.station}:{series.variable}{depth}" if several else series.station
    return f"{name} [{series.units}]" if series.units else name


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


def _stations(pieces: Sequence[Series]) -> dict[str, list[Series]]:
    """The pieces of each station, by its name. Namesakes in other places are told apart by position."""
    stations: list[list[Series]] = []
    by_name: dict[str, list[list[Series]]] = {}
    for piece in sorted(pieces, key=lambda piece: not piece.named):
        namesakes = by_name.setdefault(loose(piece.station), [])
        others = _within_reach(stations, piece) if piece.placed and not piece.named else ()
        station = next((s for s in (*namesakes, *others) if _same_station(s, piece)), None)
        if station is None:
            stations.append(station := [])
            namesakes.append(station)
        station.append(piece)
    order = {id(piece): place for place, piece in enumerate(pieces)}
    named: dict[str, list[Series]] = {}
    for station in sorted(stations, key=lambda station: order[id(station[0])]):
        first = station[0]
        shared = len(by_name[loose(first.station)]) > 1 and first.placed and first.heading is None
        name = f"{first.station}_{position_id(first.lat, first.lon)}" if shared else first.station
        named.setdefault(name, []).extend(station)
    return named


def _within_reach(stations: list[list[Series]], piece: Series) -> Iterator[list[Series]]:
    return (station for station in stations if abs(station[0].lat - piece.lat) < REDEPLOYED_KM / 100)


def _same_station(station: list[Series], piece: Series) -> bool:
    first = station[0]
    if piece.heading and first.heading and first.times is piece.times:  # two columns of one table
        return piece.station == first.station or bool(np.isnan(first.values + piece.values).all())
    if not (first.placed and piece.placed) or (first.lat, first.lon, piece.named) == (
        piece.lat,
        piece.lon,
        True,
    ):
        return True
    apart, one_file = km_between(first, piece), first.source == piece.source
    if apart <= SAME_SPOT_KM and (piece.named or one_file):
        return True
    rivals = any(_same_instrument(other, piece) and _concurrent(other, piece) for other in station)
    return apart <= (WATCH_CIRCLE_KM if piece.named else REDEPLOYED_KM) and not rivals


def _same_instrument(one: Series, other: Series) -> bool:
    if one.variable != other.variable or np.isnan(one.depth) != np.isnan(other.depth):
        return False
    apart = abs(one.depth - other.depth)
    return not apart > 0 or (apart <= SAME_DEPTH_METRES and not _concurrent(one, other))


def _concurrent(one: Series, other: Series) -> bool:
    """Whether most of the shorter record lies within the longer, as no next deployment's does."""
    shorter, longer = sorted((one.times, other.times), key=len)
    return bool(((shorter >= longer.min()) & (shorter <= longer.max())).mean() > 0.5)


def _merged(pieces: list[Series]) -> Series:
    pieces = [_in_order(piece) for piece in in_common_units(pieces)]
    first = pieces[0]
    if len(pieces) == 1:
        return first
    bounds = [piece.bounds for piece in pieces if piece.bounds is not None]
    whole = replace(
        first,
        times=_concatenated([piece.times for piece in pieces]),
        values=np.concatenate([piece.values for piece in pieces]),
        bounds=np.concatenate(bounds) if len(bounds) == len(pieces) else None,
        error=float(np.fmax.reduce([piece.error for piece in pieces])),
    )
    if all(piece.typed for piece in pieces) and not all(piece.source == first.source for piece in pieces):
        time_order(whole.times, f"the files that hold {first.station}")
    return averaged_repeats(whole)


def _in_order(series: Series) -> Series:
    """Sorted in time. An archive may repeat a row, but not give one instrument two values at once."""
    what = series.source if series.heading else f"the rows of {series.station} in {series.source}"
    if series.typed:
        return series if (order := time_order(series.times, what)) is None else series.rows(order)
    series, disputed = _collapsed(series)
    if disputed.size:
        raise InputError(
            f"duplicate times with different values in {what}: {list_times(disputed)}; "
            "if they are of different places or depths, say so in a station or depth column"
        )
    return series


def _collapsed(series: Series) -> tuple[Series, np.ndarray]:
    """The series with one value a time, their mean; and the times at which its values differed."""
    times = series.times
    if not (times[1:] > times[:-1]).all():
        series = series.rows(np.argsort(times, kind="stable"))
        times = series.times
    starts = np.flatnonzero(np.r_[True, times[1:] != times[:-1]])
    if len(starts) >= len(times):
        return series, times[:0]
    values, known = series.values, ~np.isnan(series.values)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(np.where(known, values, 0), starts) / np.add.reduceat(
            known, starts, dtype=int
        )
    disputed = np.fmax.reduceat(values, starts) > np.fmin.reduceat(values, starts)
    return replace(series.rows(starts), values=means.astype(values.dtype)), times[starts][disputed]


def _concatenated(times: list[np.ndarray]) -> np.ndarray:
    if len({"i" if own.dtype.kind in "fiu" else own.dtype.kind for own in times}) > 1:
        raise InputError("the files mix calendars, or dates with plain numbers; give them one kind of time")
    return np.concatenate(times)


def _check_room(times: int, columns: int) -> None:
    if (needed := 16 * times * columns) > 2**30:
        import psutil

        if needed > psutil.virtual_memory().available:
            raise InputError(
                f"{columns:,} instruments at {times:,} distinct times need {needed / 1e9:,.0f} GB, too "
                "much for this memory; give fewer files at once"
            )
