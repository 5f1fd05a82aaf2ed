"""Joining the pieces of series: one place and depth is one series, and two places are never merged."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from moorage.data.series import SAME_SPOT_KM, WATCH_CIRCLE_KM, Series, concatenated_times, km_between
from moorage.errors import InputError
from moorage.field.fills import without_fills
from moorage.field.levels import SAME_DEPTH_METRES, SURFACE_METRES, stands_for
from moorage.field.names import loose, position_id
from moorage.field.times import list_times, time_order
from moorage.field.units import in_scale_of, typical_value

REDEPLOYED_KM = 2.0  # how near an earlier deployment one with no name must be, to continue it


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


def averaged_repeats(series: Series) -> Series:
    """Sorted in time, with the mean where two records of one instrument overlap, and a warning."""
    series, disputed = _collapsed(series)
    if disputed.size:
        warnings.warn(
            f"{series.station} has two values at {list_times(disputed)}; their mean is used", stacklevel=2
        )
    return series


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
        times=concatenated_times([piece.times for piece in pieces]),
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
