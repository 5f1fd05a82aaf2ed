"""The error that skill is measured against: that of a design which is given no readings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from moorage.blocks.threads import serial_blas
from moorage.design.fit import fit
from moorage.field.clock import clock_of
from moorage.scoring.scorer import Rebuilt

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.layout import Field


def no_sensors(design: Design, times: np.ndarray) -> Rebuilt:
    """What `design` takes the field to be at `times` when nothing was read."""
    nothing = np.full((len(times), len(design.channels)), np.nan)
    with serial_blas():
        return Rebuilt(design.model.estimate(nothing, clock_of(times, design.step_days)), times)


def climatology(train: Field) -> Design:
    """A design with no sensors at all. It is the common baseline when methods are set side by side."""
    return fit(train, 0, "climatology")
