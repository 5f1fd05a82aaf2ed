"""Readings on a design's time step."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from moorage.design.averaging import average_to_step
from moorage.design.readings import read_readings
from moorage.errors import InputError
from moorage.field.clock import DAYS_IN_YEAR, has_dates
from moorage.field.times import are_years, as_dates, show_time

if TYPE_CHECKING:
    from moorage.design.design import Design


def align_readings(design: Design, readings: Any, units: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Values (snapshots, channels), NaN where absent, and their times."""
    read = read_readings(design, readings, units=units)
    values = read.values[:, : len(design.channels)]
    return _on_time_step(design, values, read.times, design.usual_readings[1])


def _on_time_step(
    design: Design, values: np.ndarray, times: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if has_dates(design.times):
        if are_years(times) and design.step_days > 0.9 * DAYS_IN_YEAR:
            times = as_dates(times)
        if not has_dates(times):
            raise InputError(
                f"the design needs dates, but the times are numbers such as {show_time(times[0])}; "
                "give a time column of dates, as YYYY-MM-DD"
            )
        return average_to_step(values, times, design.times, design.step_days, spread)
    if has_dates(times) and are_years(design.times) and (np.diff(design.times) >= 1).all():
        return average_to_step(values, times, as_dates(design.times), DAYS_IN_YEAR, spread)
    return values, times
