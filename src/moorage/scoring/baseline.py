"""The error that skill is measured against: that of a design which is given no readings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from moorage.blocks.threads import serial_blas
from moorage.design.fit import fit
from moorage.field.clock import Clock, clock_of
from moorage.gaussian.loggers.learn import KnownErrors
from moorage.methods.base import GaussianModel
from moorage.methods.posterior import estimate_posterior
from moorage.scoring.scorer import Rebuilt

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.layout import Field


def no_sensors(design: Design, times: np.ndarray, means: Clock | None = None) -> Rebuilt:
    """What `design` takes the field to be at `times` when nothing was read. `means` is as in `Rebuilt`."""
    nothing, clock = np.full((len(times), len(design.channels)), np.nan), clock_of(times, design.step_days)
    with serial_blas():
        if not isinstance(design.model, GaussianModel):
            return Rebuilt(design.model.estimate(nothing, clock), times)
        array, known = design.model.array, KnownErrors.of(nothing.shape)
        if means:
            array, clock = array.averaged(round(means.step_days / design.step_days)), means
        # With nothing read there is nothing to remember, and a smoother would only take time.
        return Rebuilt(estimate_posterior(array, nothing, clock, known, memory="none"), times)


def climatology(train: Field) -> Design:
    """A design with no sensors at all. It is the common baseline when methods are set side by side."""
    return fit(train, 0, "climatology")
