"""Whether a plan's headline can be believed, given its test on held-out years."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moorage.design.design import Design
from moorage.field.clock import DAYS_IN_YEAR
from moorage.report.holdout import Holdout

# One stretch of years differs from the next by about a tenth in RMSE; twice that is a contradiction.
CONTRADICTED = 1.2
LEAST_GAIN = 0.01  # of the error with no sensors
LEAST_COVERAGE = 0.85  # of 95% error bars
SHORTEST_YEARS = 2  # to see each season once in the fit, and once more
FEWEST_HELD_OUT = 12
NOTABLE_GROWTH = 1.1  # of the error, once the record's last map has faded


class Later(NamedTuple):
    """A plan's errors are stated for so many `days` after its record, and then grow so many `times`."""

    days: float
    times: float


@dataclass(frozen=True)
class Verdict:
    """Each doubt that applies is stated at the top of the page."""

    short_days: float | None = None  # the record's length, if it has not seen each season twice
    later: Later | None = None
    few: bool = False  # too few snapshots were held out to judge by
    no_gain: bool = False
    likelier: float | None = None  # the error that the test points to, if that contradicts the plan's
    narrow: bool = False  # the error bars were

    @property
    def doubtful(self) -> bool:
        return self != Verdict()


def judge(design: Design, planned: float, unaided: float, test: Holdout | None) -> Verdict:
    """`planned` and `unaided` are the errors that the page states with the sensors and without."""
    days = len(design.times) * design.step_days
    short_days = days if days < 0.98 * SHORTEST_YEARS * DAYS_IN_YEAR else None
    later = _later(design)
    if test is None or not len(design.sensors):
        return Verdict(short_days, later)
    few, no_gain = len(test.times) < FEWEST_HELD_OUT, test.gain("none") < LEAST_GAIN
    if test.faulty:  # false values in the held-out years say nothing of the plan's RMSE
        return Verdict(short_days, later, few, no_gain)
    single = len(design.grid.layers) == len(test.goals) == 1
    tested = test.error("plan") if single else (1 - test.gain("none")) * unaided
    # The test's readings are perfect, so what real ones add to the plan's variance is added to it too.
    ideal = design.ideal_error if design.has_error_model else planned
    implied = float(np.sqrt(tested**2 + max(planned**2 - ideal**2, 0)))
    likelier = implied if implied > CONTRADICTED * planned and implied > LEAST_GAIN * unaided else None
    return Verdict(short_days, later, few, no_gain, likelier, test.coverage < LEAST_COVERAGE)


def _later(design: Design) -> Later | None:
    if not design.has_error_model:
        return None
    fading = design.robust_model("a verdict").prior.fading
    times = float(np.sqrt(fading.growth(np.array(np.inf))))
    return Later(fading.horizon * design.step_days, times) if times > NOTABLE_GROWTH else None
