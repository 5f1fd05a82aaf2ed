"""`Design.reconstruct`: from a user's readings to the field."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.threads import serial_blas
from moorage.design.constraints.brief import by_variable
from moorage.design.constraints.values import number, whole_number
from moorage.design.indices import label_indices
from moorage.design.positions import operator_of
from moorage.design.readings import Readings, read_readings
from moorage.design.rebuild import label_estimate
from moorage.design.spans import Spans, spans_of
from moorage.errors import InputError
from moorage.field.clock import Clock
from moorage.gaussian.kalman import Memory
from moorage.gaussian.loggers.learn import KnownErrors
from moorage.gaussian.loggers.nonsense import refuse_nonsense
from moorage.gaussian.observations import Array
from moorage.methods.base import Estimate, GaussianModel
from moorage.methods.posterior import estimate_posterior

if TYPE_CHECKING:
    from moorage.design.design import Design

ReadingError = float | Mapping[str, float] | None
MOST_MEMBERS = 10_000


def reconstruct(
    design: Design,
    readings: Any,
    reading_error: ReadingError = None,
    units: str | None = None,
    *,
    var: Any = None,
    memory: Memory = "both",
    screen: bool = True,
    until: Any = None,
    members: int = 0,
    indices: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Rebuild the whole field, with error bars, from the sensors' readings.

    Args:
        readings: A DataArray or DataFrame with a column for each sensor, or a path, folder or glob of
            mooring files. Any reading may be absent. Those finer than the design's step are averaged to it.
        reading_error: The standard deviation of an independent error in each reading, in the field's units:
            a number, or a mapping by variable or by sensor. What is not given is estimated.
        units: Those of the readings, if they do not say and differ from the field's.
        var: The variable to read, from files that hold several.
        memory: "both" smooths with earlier and later readings, "past" gives no later reading any say,
            and "none" rebuilds each snapshot alone.
        screen: False believes every reading.
        until: A date to carry on to, past the last reading: a forecast.
        members: How many samples of the field to draw, coherent in space and time.
        indices: Series to add, by name. An area gives its mean, and a DataArray of weights their sum.
        seed: Of the members.

    Returns:
        `<name>`, `<name>_std`, `flagged` and `widening`; by sensor, `reading_error`, `reading_offset` and
        `status`; `<name>_lower` and `<name>_upper` for a bounded or skewed variable; and what was asked for.
    """
    if (
        isinstance(members, bool)
        or not isinstance(members, Integral | None)
        or not 0 <= (members or 0) <= MOST_MEMBERS
    ):
        raise InputError(f"members must be a whole number from 0 to {MOST_MEMBERS:,}, not {members!r}")
    seed = whole_number(seed, "seed")
    with serial_blas():
        found = estimate(
            design, readings, reading_error, units, var=var, memory=memory, screen=screen, until=until
        )
        if members and found.estimate.members is None:
            raise InputError(
                f"members need a design by the method robust, and this one is by {design.method}"
            )
        series = label_indices(design, found.estimate, indices or {})
        return label_estimate(found, design.grid, series, members or 0, seed)


@dataclass(frozen=True)
class Reconstruction:
    """An estimate of the field, before it is labelled."""

    estimate: Estimate
    times: np.ndarray
    columns: list[str]  # of the readings
    steps: int  # of the design's, that each snapshot is a mean over
    clock: Clock  # of the middle of each


@dataclass(frozen=True)
class Prepared:
    """Readings as a model takes them."""

    readings: Readings
    spans: Spans
    array: Array | None  # where a Gaussian model is read
    known: KnownErrors


def estimate(
    design: Design,
    readings: Any,
    reading_error: ReadingError = None,
    units: str | None = None,
    *,
    var: Any = None,
    memory: Memory = "both",
    screen: bool = True,
    until: Any = None,
) -> Reconstruction:
    """`reconstruct`, before its maps are made and labelled."""
    if memory not in get_args(Memory):
        raise InputError(f"memory must be 'both', 'past' or 'none', not {memory!r}")
    if until is not None:
        design.robust_model("a forecast")
    given = prepare(design, readings, reading_error, units, var, until)
    spans, model, names = given.spans, design.model, given.readings.names
    if given.array is not None and isinstance(model, GaussianModel):
        index = model.siting.index
        found = estimate_posterior(
            given.array, spans.values, spans.clock, given.known, index, names, memory, screen
        )
    else:
        count, (typical, spread) = len(model.sensors), design.usual_readings
        if screen and spread.any():
            usual = np.broadcast_to(typical, (len(spans.values), count))
            refuse_nonsense(
                spans.values[:, :count], usual, np.maximum(spread, np.median(spread)), names[:count]
            )
        stated = None if reading_error is None else np.nan_to_num(given.known.stated[:count])
        found, names = model.estimate(spans.values[:, :count], spans.clock, stated), names[:count]
        if stated is not None and found.fields(slice(0, 1))[1] is None:
            design.robust_model("a reading error")
    return Reconstruction(found, spans.times, names, spans.steps, spans.clock)


def prepare(
    design: Design, readings: Any, reading_error: ReadingError, units: str | None, var: Any, until: Any = None
) -> Prepared:
    read, model, array, least = read_readings(design, readings, var, units), design.model, None, None
    if isinstance(model, GaussianModel):
        array = Array(model.prior, operator_of(design, read), design.owners[read.channel])
        least = model.siting.instrument_std_at(array.operator.rows[:, 0])
    spans = spans_of(design, read, array)
    averaged = len(spans.times) < len(read.times)
    if until is not None:
        spans = spans.until(until, design.step_days)
    if array is not None and spans.steps > 1:
        array = array.averaged(spans.steps)
    stated = _stated_errors(design, reading_error)[read.channel]
    # A mean keeps an unknown share of a codec's error. Taken in full, it would hide the mooring's own.
    coded = np.nan_to_num(read.stated_error)
    at_most = np.isnan(stated) & averaged
    least = np.hypot(0.0 if least is None else least, coded * at_most)
    added = np.hypot(spans.sampling_error, coded * ~at_most)
    return Prepared(read, spans, array, KnownErrors(stated, least, added))


def _stated_errors(design: Design, given: ReadingError) -> np.ndarray:
    """By channel; NaN where none is given. A channel's own entry counts before its sensor's or variable's."""
    if given is None:
        return np.full(len(design.model.sensors), np.nan)
    if isinstance(given, xr.DataArray) and given.ndim == 1:  # as an earlier result has it
        given = given.to_series()
    if not isinstance(given, Mapping | pd.Series):
        return by_variable(given, design.grid, "reading_error")[design.grid.layer[design.model.sensors]]
    channels, errors = design.channels, {key: number(value, "reading_error") for key, value in given.items()}
    labels = (channels["variable"], channels["sensor"], channels.index)
    if unknown := [key for key in errors if not any((label == key).any() for label in labels)]:
        raise InputError(
            f"reading_error names {unknown[0]!r}, but the sensors are such as {channels.index[0]!r}, "
            f"and the variables are {', '.join(design.grid.variables)}"
        )
    stated = np.full(len(channels), np.nan)
    for label in labels:
        stated = np.array([errors.get(key, before) for key, before in zip(label, stated, strict=True)])
    return stated
