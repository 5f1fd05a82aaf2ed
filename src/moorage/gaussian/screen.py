"""Setting aside a reading that the other readings contradict."""

from collections.abc import Iterator

import numpy as np

THRESHOLD = 4.5  # standard deviations from what the other readings predict
IMPOSSIBLE = (
    12.0  # standard deviations from the climatology: many such readings still cannot outvote the rest
)
LEAST_SURPRISE = 0.05  # in units of scale: a smaller difference is never a fault


def alike_snapshots(season: np.ndarray, live: np.ndarray) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Snapshots that share a season and a set of readings: their indices, that season, those sensors."""
    keys = np.column_stack([season.astype(np.uint8), np.packbits(live, axis=1)])
    order = np.lexsort(keys.T[::-1])
    starts = np.flatnonzero((np.diff(keys[order], axis=0) != 0).any(axis=1)) + 1
    for group in np.split(order, starts) if len(order) else ():
        yield group, season[group[0]], np.flatnonzero(live[group[0]])


def surprises(covariance: np.ndarray, anomalies: np.ndarray, inflation: float) -> np.ndarray:
    """How many standard deviations each reading (last axis) lies from what the others predict."""
    precision = np.linalg.inv(covariance)
    variance = 1 / precision.diagonal()
    return np.abs(anomalies @ precision) * variance / np.sqrt(inflation * variance + LEAST_SURPRISE**2)


def flag_readings(
    covariance: np.ndarray, anomalies: np.ndarray, season: np.ndarray, inflation: float
) -> np.ndarray:
    """`covariance` is that of the readings in each season; `anomalies` (snapshots, sensors) has NaN gaps."""
    flagged = np.zeros(anomalies.shape, bool)
    for group, its_season, live in alike_snapshots(season, np.isfinite(anomalies)):
        if len(live):
            block, values = covariance[its_season][np.ix_(live, live)], anomalies[np.ix_(group, live)]
            for suspect in np.flatnonzero(surprises(block, values, inflation).max(axis=1) > THRESHOLD):
                flagged[group[suspect], live[_contradicted(block, values[suspect], inflation)]] = True
    return flagged


def _contradicted(covariance: np.ndarray, anomalies: np.ndarray, inflation: float) -> list[int]:
    """Remove the worst readings until the rest agree. Faults are far worse than the rest are odd."""
    kept = np.ones(len(anomalies), bool)

    def scores() -> np.ndarray:
        found = np.zeros(len(kept))
        found[kept] = surprises(covariance[np.ix_(kept, kept)], anomalies[kept], inflation)
        return found

    wild = np.abs(anomalies) > IMPOSSIBLE * np.sqrt(inflation * covariance.diagonal() + LEAST_SURPRISE**2)
    while (worst := wild & (scores() > THRESHOLD)).any():
        kept &= ~worst
    faults, most = np.flatnonzero(~kept).tolist(), (kept.sum() + 1) // 2
    removed: dict[int, float] = {}
    while (now := scores()).max() > THRESHOLD and len(removed) < most:
        removed[int(now.argmax())], kept[now.argmax()] = now.max(), False
    # In a true extreme the other readings are unusual too, which raises the bar.
    unrest = max(1.0, np.sqrt((np.square(now).sum() + 3) / (kept.sum() + 3)))
    return faults + [sensor for sensor, score in removed.items() if score > THRESHOLD * unrest]
