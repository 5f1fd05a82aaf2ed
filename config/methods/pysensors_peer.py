"""PySensors as a study's own method. It needs the package python-sensors.

PySensors takes neither gaps nor a season, so it is given anomalies, and a gap is an anomaly of zero.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moorage.methods.base import Estimate, Model

constraints = ("existing",)
layers = True

_fitted = {}  # a search tries several noises on each fit


@dataclass(frozen=True)
class Options:
    monthly: bool = True  # anomalies from each calendar month's mean, or else from one mean
    # As a share of the anomalies' RMS, for regularised rebuilding from every training snapshot.
    # 0 is least squares on as many SVD modes as there are sensors.
    noise: float = 0.3


@dataclass(frozen=True, kw_only=True)
class Linear(Model):
    means: np.ndarray  # (12, cells)
    gain: np.ndarray  # (sensors, cells)

    def estimate(self, readings, clock, reading_std=None):
        usual = self.means[month_of(clock)]
        return Estimate.of(readings, usual + np.nan_to_num(readings - usual[:, self.sensors]) @ self.gain)


def month_of(clock):
    return np.nan_to_num(clock.years % 1 * 12).astype(int)


def fit(problem, options):
    count = problem.sensors + len(problem.existing)
    key = (hash(problem.data.tobytes()), count, options.monthly, options.noise > 0)
    if key not in _fitted:
        _fitted[key] = learn(problem, options, count)
    model, means, rms = _fitted[key]
    # Its estimate is linear in the readings, so its answer to each unit reading is the whole of it.
    units, snapshots = np.eye(model.n_sensors), len(problem.clock)
    if options.noise:
        gain = model.predict(units, prior=np.full(snapshots, snapshots**-0.5), noise=options.noise * rms)
    else:
        gain = model.predict(units, method="unregularized")
    return Linear(sensors=model.selected_sensors, means=means, gain=gain)


def learn(problem, options, count):
    from pysensors import SSPOR
    from pysensors.basis import SVD, Identity

    past, month = pd.DataFrame(problem.data.T, dtype=float), month_of(problem.clock)
    by_month = past.groupby(month).mean().reindex(range(12)).to_numpy()
    means = np.where(np.isnan(by_month) | (not options.monthly), past.mean().to_numpy(), by_month)
    anomalies = np.nan_to_num(past.to_numpy() - means[month])
    basis = Identity() if options.noise else SVD(count, random_state=0)
    model = SSPOR(basis).fit(anomalies, quiet=True, seed=0)
    # It ranks single values, where a mooring reads every depth at its site.
    siting = problem.siting
    sites = pd.unique(siting.site[model.ranked_sensors_])
    new = sites[~np.isin(sites, siting.fixed)][: problem.sensors]
    model.ranked_sensors_ = np.concatenate([problem.existing, siting.rows_of(new)])
    model.n_sensors = len(model.ranked_sensors_)
    return model, means, np.sqrt(np.mean(anomalies**2))
