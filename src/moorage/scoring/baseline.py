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
    nothing = np.full((len(times), len(design.channels)), np.nan)
    with serial_blas():
        if means and isinstance(design.model, GaussianModel):
            array = design.model.array.averaged(round(means.step_days / design.step_days))
            return Rebuilt(estimate_posterior(array, nothing, means, KnownErrors.of(nothing.shape)), times)
        return Rebuilt(design.model.estimate(nothing, clock_of(times, design.step_days)), times)


def climatology(train: Field) -> Design:
    """A design with no sensors at all. It is the common baseline when methods are set side by side."""
    return fit(train, 0, "climatology")
