"""Where a search departs from the model, because an optimum would exploit what the model has wrong.

The errors that a plan states are always the model's own.
"""

from dataclasses import replace

import numpy as np

from moorage.field.area import EARTH_RADIUS_KM
from moorage.gaussian.covariance import Locality
from moorage.gaussian.planning.goal import Goal
from moorage.gaussian.planning.planned import Hedge
from moorage.placement.objective import goal_of
from moorage.placement.settings import SearchSettings
from moorage.placement.siting import Siting


def hedged_errors(count: int, settings: SearchSettings) -> Hedge:
    share = np.sqrt(settings.unhedged_sensors / count) if count >= settings.fewest_hedged else 1.0
    return Hedge(share, settings.guess_doubt)


def hedged_goal(
    goal: Goal, weights: np.ndarray, siting: Siting, count: int, settings: SearchSettings
) -> Goal:
    """The goal under more local structure for a short record, or under none for a large array."""
    prior, local, clock = goal.prior, goal.prior.locality, goal.prior.modes.clock
    if not local:
        return goal
    radius_km = EARTH_RADIUS_KM * np.sqrt(prior.points.var(axis=0).sum())  # of gyration
    if clock.dated and np.ptp(clock.years) < settings.short_years:
        if _kept_by_taper(local, radius_km) < settings.tapered_enough:
            return goal
        local = replace(
            local, taper_share=settings.short_taper, taper_km=settings.short_taper_radii * radius_km
        )
    elif count > settings.many_sensors:
        kept = _kept_by_taper(local, settings.neighbourhood * radius_km / np.sqrt(count))
        if (1 - local.kernel_share) * kept < settings.mostly_global:
            return goal
        local = Locality()
    else:
        return goal
    return goal_of(replace(prior, locality=local), weights, siting)


def _kept_by_taper(local: Locality, km: float) -> float:
    """The share of the covariance that is left at that distance."""
    return 1 - local.taper_share * (1 - np.exp(-0.5 * (km / local.taper_km) ** 2))
