"""The objective of a plan from the dense covariance of all cells, with every outage listed."""

from itertools import product

import numpy as np
import xarray as xr
from simulated_fields import smooth_field

from moorage.gaussian import errors

FIELD = smooth_field(120, (4, 5), noise=0.1, step=5.0, west=170.0)
LAT, LON = (values.values.ravel() for values in xr.broadcast(FIELD["lat"], FIELD["lon"]))


def haversine(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    half = np.sin((lat - lat[:, None]) / 2) ** 2
    half += np.outer(np.cos(lat), np.cos(lat)) * np.sin((lon - lon[:, None]) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(half))


DISTANCE = haversine(LAT, LON)


def as_map(values):
    return FIELD[0].drop_vars("time").copy(data=values.reshape(4, 5))


def sites_of(design):
    places = design.sensors[["lat", "lon"]].values
    return [int(np.hypot(lat - LAT, lon - LON).argmin()) for lat, lon in places]


def dense_covariances(design, noise):
    """Of the cells' anomalies, and of the errors of readings there, in the field's units. One layer."""
    prior = design.model.prior
    modes, local = prior.modes, prior.locality
    chord = 6371 * np.linalg.norm(prior.points[:, None] - prior.points, axis=2)
    loadings = modes.loadings.astype(float)
    modal = loadings @ prior.covariance.mean(axis=0) @ loadings.T
    std = np.sqrt(modal.diagonal())
    taper = 1 - local.taper_share + local.taper_share * np.exp(-0.5 * (chord / local.taper_km) ** 2)
    kernel = np.outer(std, std) * np.exp(-0.5 * (chord / local.kernel_km) ** 2)
    field = (1 - local.kernel_share) * modal * taper + local.kernel_share * kernel + np.diag(modes.unresolved)

    identity, size = np.eye(len(std)), float(modes.scale[0]) ** 2
    calibrated = size * prior.calibration.variance[0]
    if noise is None:
        usual = errors.usual_error(prior, prior.cells(np.arange(len(std))))
        shared = errors.SHARED_SHARE * np.mean([np.exp(-chord / km) for km in errors.SHARED_KM], axis=0)
        reading = (
            size
            * np.outer(usual, usual)
            * (shared + (1 - errors.SHARED_SHARE + errors.OFFSET_SHARE**2) * identity)
        )
    else:
        reading = noise**2 * identity
    return calibrated * field, reading + calibrated * prior.nugget * identity


def dense_variance(design, weights, noise=None, outage=0.0, index=False):
    """A function of a list of cells: the mean variance that readings there leave, or that of the mean."""
    field, reading = dense_covariances(design, noise)
    weights = weights / weights.sum()

    def left(live):
        gain = np.linalg.solve((field[np.ix_(live, live)] + reading[np.ix_(live, live)]), field[live])
        if index:
            return weights @ (field - field[live].T @ gain) @ weights
        return weights @ (field.diagonal() - (field[live] * gain).sum(axis=0))

    def variance(sites):
        total = 0.0
        for up in product([False, True], repeat=len(sites)) if outage else [[True] * len(sites)]:
            live = [site for site, on in zip(sites, up, strict=True) if on]
            total += (1 - outage) ** len(live) * outage ** (len(sites) - len(live)) * left(live)
        return total

    return variance


def dense_error(design, sites, noise=None, outage=0.0):
    """The RMSE that a plan states: the part that perfect readings leave is calibrated once more."""
    unseen = design.model.prior.calibration.unseen[0] - 1
    perfect = dense_variance(design, design.weights, noise=0)(sites)
    return np.sqrt(dense_variance(design, design.weights, noise, outage)(sites) + unseen * perfect)
