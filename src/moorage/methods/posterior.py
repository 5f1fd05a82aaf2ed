"""A Gaussian model's `Estimate`: assess the readings, then condition on them."""

from __future__ import annotations

import numpy as np

from moorage.errors import InputError
from moorage.field.clock import Clock
from moorage.gaussian.kalman import Memory
from moorage.gaussian.liveliness import liveliness
from moorage.gaussian.loggers.assess import assess
from moorage.gaussian.loggers.learn import KnownErrors
from moorage.gaussian.observations import Array
from moorage.gaussian.posterior import condition
from moorage.gaussian.settings import DEFAULT_MODEL
from moorage.methods.base import Estimate


def estimate_posterior(
    array: Array,
    readings: np.ndarray,
    clock: Clock,
    known: KnownErrors,
    index: np.ndarray | None = None,
    names: list[str] | None = None,
    memory: Memory = "both",
    screen: bool = True,
) -> Estimate:
    """`index` is the weights by cell of the design's own index, which is a mean in each layer."""
    prior, layer = array.prior, array.prior.modes.layer
    if prior.cycle.seasons > 1 and not clock.dated:
        raise InputError("the readings have no dates, but the design needs them for its seasonal cycle")
    names = names or [f"sensor {number + 1}" for number in range(len(array))]
    found = assess(array, readings, clock, known, names, memory, screen)
    lively = liveliness(array, found.observations, memory, DEFAULT_MODEL)
    posterior = condition(array, found.observations, memory, lively)
    totals = np.zeros(0) if index is None else np.bincount(layer, index)
    return Estimate(
        fields=posterior.fields,
        flagged=found.flagged,
        index={int(at): posterior.index(index * (layer == at) / totals[at]) for at in np.flatnonzero(totals)},
        with_interval=None
        if prior.transform.is_linear and not prior.transform.is_bounded
        else posterior.maps,
        weighted_sum=posterior.index,
        members=lambda count, seed: posterior.members(count, seed).member,
        widening=posterior.stretch[:, 0] * np.sqrt(posterior.spread.mean(axis=1)),
        by_sensor={
            "reading_error": found.error,
            "reading_offset": found.offset,
            "status": np.array(found.status),
        },
    )
