"""Scenarios of which sensors are up, when each is down by chance and independently."""

from functools import lru_cache

import numpy as np

MOST_SCENARIOS = 64  # every outage is listed while there are no more than this; beyond, they are sampled
FEWEST_SCENARIOS = 16  # the outages of a large array average out within one scenario
MOST_STATES = 64 * 64  # scenarios × readings, between those two


def outage_scenarios(sensors: int, layers: int, outage: float) -> tuple[np.ndarray, np.ndarray]:
    """Which sensors are up, (scenarios, sensors), and the chance of each scenario."""
    if not outage:
        return np.ones((1, sensors), bool), np.ones(1)
    if 2**sensors <= MOST_SCENARIOS:
        up = (np.arange(2**sensors)[:, None] >> np.arange(sensors)) & 1 > 0
        return up, np.where(up, 1 - outage, outage).prod(axis=1)
    scenarios = int(np.clip(MOST_STATES // (sensors * layers), FEWEST_SCENARIOS, MOST_SCENARIOS))
    return ~_balanced_downs(scenarios, sensors, outage), np.full(scenarios, 1 / scenarios)


@lru_cache(maxsize=32)
def _balanced_downs(scenarios: int, sensors: int, outage: float) -> np.ndarray:
    """Each sensor is down in its share of the scenarios, and each pair together in about the square of it.

    A sensor's next scenario is the one that least raises Σ (shared - outage × its own so far)² over the
    earlier sensors, where `shared` counts the scenarios in which both are down.
    """
    down, rng = np.zeros((scenarios, sensors), bool), np.random.default_rng(0)
    together = np.zeros((scenarios, scenarios))  # how many earlier sensors are down in both scenarios
    counts = np.diff(np.round(outage * scenarios * np.arange(sensors + 1))).clip(max=scenarios - 1)
    for own, count in zip(down.T, counts.astype(int), strict=True):
        tie_break = rng.random(scenarios) / scenarios
        for picked in range(1, count + 1):
            misfit = 2 * together @ own + (1 - 2 * picked * outage) * together.diagonal()
            own[np.where(own, np.inf, misfit + tie_break).argmin()] = True
        together += np.outer(own, own)
    return down
