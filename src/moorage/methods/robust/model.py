"""The fitted `robust` model: a validated Gaussian prior, and a plan of where it is read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from moorage.cleaning.modes import Modes
from moorage.field.clock import Clock
from moorage.gaussian.learning import Record, Tuning
from moorage.gaussian.loggers.learn import KnownErrors
from moorage.gaussian.observations import Array
from moorage.gaussian.prior import Calibration, Prior
from moorage.gaussian.settings import DEFAULT_MODEL
from moorage.gaussian.transform import Transform
from moorage.methods.base import Estimate, GaussianModel
from moorage.methods.posterior import estimate_posterior
from moorage.methods.robust.validation import Validation
from moorage.placement.plan import Plan, check_size, make_plan
from moorage.placement.siting import Siting


class LearntField(NamedTuple):
    """The parts of a `Prior` that do not depend on the array."""

    modes: Modes
    points: np.ndarray
    transform: Transform
    representation: float


@dataclass(frozen=True, kw_only=True)
class RobustModel(GaussianModel):
    tuning: Tuning

    @cached_property
    def array(self) -> Array:
        mooring = np.nonzero(self.siting.row_table(self.plan.array) >= 0)[0]
        return Array(self.prior, self.siting.operator(self.plan.array, self.prior.modes.layer), mooring)

    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        known = KnownErrors.of(readings.shape, reading_std, self.siting.instrument_std_at(self.sensors))
        return estimate_posterior(self.array, readings, clock, known, self.siting.index)

    def replanned(self, weights: np.ndarray, siting: Siting, count: int, seed: int) -> RobustModel:
        prior = self.prior
        field = LearntField(prior.modes, prior.points, prior.transform, prior.representation)
        return plan_model(field, weights, siting, count, seed)

    def with_plan(self, plan: Plan) -> RobustModel:
        """The same prior, read at other sites."""
        return replace(self, sensors=plan.siting.rows_of(plan.array), history=plan.history, plan=plan)

    def with_sites(self, sites: np.ndarray) -> RobustModel:
        """For rebuilding alone: the expected errors are not made anew. Existing sensors come first."""
        return self.with_plan(replace(self.plan, sites=sites, loss=np.zeros(len(sites))))

    def relearnt(self, snapshots: np.ndarray) -> Prior:
        """The prior that some of the record's snapshots, which may repeat, would have given."""
        return replace(self.prior, covariance=self._record.part(snapshots).covariance(self.tuning))

    @cached_property
    def _record(self) -> Record:
        return Record.of(self.prior.modes, len(self.plan.array), DEFAULT_MODEL)

    def choices(self) -> dict[str, str]:
        """What was chosen on held-out blocks of the record, in words."""
        prior, transform, locality = self.prior, self.prior.transform, self.prior.locality
        blends = [
            f"{share:.0%} {what} {km:,.0f} km"
            for share, what, km in (
                (locality.taper_share, "of the covariance is tapered over", locality.taper_km),
                (locality.kernel_share, "of the variance is local, with a scale of", locality.kernel_km),
            )
            if share
        ]
        bounds = [
            f"{word} {extreme(bound[np.isfinite(bound)]):.4g}"
            for word, extreme, bound in (
                ("at least", min, transform.lower),
                ("at most", max, transform.upper),
            )
            if np.isfinite(bound).any()
        ]
        seasonal = self.tuning.seasonality * (prior.cycle.seasons > 1)
        widening = np.sqrt(prior.calibration.variance * prior.calibration.unseen)
        return {
            "transform": "none" if transform.is_linear else "logarithm, since the values are skewed",
            "bounds": " and ".join(bounds) or "none",
            "local structure": "; ".join(blends) or "none: the record's own correlations did as well",
            "seasons": f"{seasonal:.0%} of the covariance is the season's own",
            "last map": f"{prior.persistence:.0%} of it is carried into each later time step",
            "error bars": " to ".join(dict.fromkeys(f"{end:.2f}" for end in (widening.min(), widening.max())))
            + " times what the model alone would claim",
        }


def plan_model(field: LearntField, weights: np.ndarray, siting: Siting, count: int, seed: int) -> RobustModel:
    """Validate, calibrate and place. Nothing here reads the training data."""
    check_size(siting, count)
    record = Record.of(field.modes, len(siting.fixed) + count, DEFAULT_MODEL)
    validation = Validation(_prior(field, record, Tuning()), record, weights, siting, count, seed)
    calibration, tuning = validation.calibrate(), validation.tuning
    del validation  # for a large array, the folds hold more memory than the search needs
    prior = replace(_prior(field, record, tuning), calibration=calibration)
    plan = make_plan(prior, weights, siting, count, seed)
    return RobustModel(
        sensors=siting.rows_of(plan.array),
        history=plan.history,
        prior=prior,
        tuning=tuning,
        plan=plan,
    )


def _prior(field: LearntField, record: Record, tuning: Tuning) -> Prior:
    covariance = record.covariance(tuning)
    return Prior(
        **field._asdict(),
        cycle=record.cycle,
        coefficients=record.moments(tuning.ridge).coefficients,
        covariance=covariance,
        locality=tuning.locality,
        nugget=tuning.nugget,
        persistence=record.persistence,
        dynamics=record.dynamics(tuning, covariance.mean(axis=0)),
        calibration=Calibration.none(int(field.modes.layer.max()) + 1),
    )
