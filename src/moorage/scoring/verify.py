"""How far to trust a map when there is no truth: withhold each mooring in turn, and predict it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.threads import serial_blas
from moorage.design.reconstruct import ReadingError, prepare
from moorage.gaussian.loggers.assess import assess
from moorage.gaussian.loggers.withheld import withhold_each
from moorage.gaussian.posterior import INTERVAL_STDS

if TYPE_CHECKING:
    from moorage.design.design import Design


def verify(
    design: Design,
    readings: Any,
    reading_error: ReadingError = None,
    units: str | None = None,
    *,
    var: Any = None,
) -> pd.DataFrame:
    """Withhold each mooring in turn, and score the map that the others give against its readings.

    The arguments are those of `Design.reconstruct`.

    Returns:
        A row for each sensor, or each depth of one: `rmse`, `bias` (reading less map), `coverage` (the share
        within the 95% bar of a point, which is the map's error and a reading's), `rmse_no_sensors`, `status`
        (ok, biased, drifting, stuck, swapped, noisy, spiky or silent), and the count of `readings`.
    """
    return summarise_withheld(withheld(design, readings, reading_error, units, var=var))


def withheld(
    design: Design,
    readings: Any,
    reading_error: ReadingError = None,
    units: str | None = None,
    *,
    var: Any = None,
) -> xr.Dataset:
    """Each `reading` beside its `estimate` from the other moorings, with `std`, `lower` and `upper`."""
    design.robust_model("verify")
    given = prepare(design, readings, reading_error, units, var)
    array, spans, names = given.array, given.spans, given.readings.names
    assert array is not None
    with serial_blas():
        found = assess(array, spans.values, spans.clock, given.known, names)
        anomalies, variance = withhold_each(array, found.observations)

    # A withheld mooring's offset is not known, and is taken to be like the others'.
    transform, layer = array.prior.transform, array.probes.layer
    (errors,) = found.observations.errors.values()
    own = errors.covariance.diagonal()
    offsets = pd.Series(errors.offset**2 + errors.seasonal_variance).groupby(layer)
    others = (offsets.transform("sum") - offsets.obj) / (offsets.transform("size") - 1).clip(lower=1)
    variance = (variance + own).clip(0) + others.to_numpy()
    usual, unit = array.prior.mean_at(array.operator, spans.clock), array.unit(spans.clock)
    mean = usual + unit * anomalies
    known = (np.nan_to_num(given.known.stated) ** 2 + given.known.added**2) / transform.slope(
        mean, layer
    ) ** 2
    std = np.sqrt(unit**2 * variance + known)
    lower, upper = (transform.inverse(mean + sign * INTERVAL_STDS * std, layer) for sign in (-1, 1))
    mean, std = transform.moments(mean, std, layer)
    usual, _ = transform.moments(usual, unit * np.sqrt(array.year_round.diagonal()), layer)

    series = {"reading": spans.values, "estimate": mean, "std": std, "lower": lower, "upper": upper}
    series |= {"no_sensors": usual, "flagged": found.flagged}
    by_sensor = {
        "status": np.array(found.status, object),
        "reading_error": found.error,
        "reading_offset": found.offset,
    }
    return xr.Dataset(
        {name: (("time", "sensor"), values) for name, values in series.items()}
        | {name: ("sensor", values) for name, values in by_sensor.items()},
        {"time": spans.times, "sensor": np.array(names, object)},
    )


def summarise_withheld(series: xr.Dataset) -> pd.DataFrame:
    """`verify`'s table, from `withheld`'s series."""
    reading, estimate, lower, upper, usual = (
        series[name].to_pandas() for name in ("reading", "estimate", "lower", "upper", "no_sensors")
    )
    columns = {
        "rmse": ((reading - estimate) ** 2).mean() ** 0.5,
        "bias": (reading - estimate).mean(),
        "coverage": ((lower <= reading) & (reading <= upper)).sum() / reading.count(),
        "rmse_no_sensors": ((reading - usual) ** 2).mean() ** 0.5,
        "status": series["status"].to_pandas(),
        "readings": reading.count(),
    }
    return pd.DataFrame(columns)
