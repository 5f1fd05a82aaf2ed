"""Scenarios of which sensors are up, when each is down by chance and independently."""

from functools import lru_cache

import numpy as np

# Every outage is listed while there are no more than this; beyond, they are sampled.
SEARCH_SCENARIOS, SCORING_SCENARIOS = 64, 512
FEWEST_SCENARIOS = 16  # a large array needs few, as its outages average out within each
MOST_NUMBERS = 2**17  # scenarios × readings², unless that leaves fewer


def outage_scenarios(sensors: int, layers: int, outage: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Which sensors are up, (scenarios, sensors), and the chance of each of at `most` scenarios."""
    if not outage:
        return np.ones((1, sensors), bool), np.ones(1)
    scenarios = int(np.clip(MOST_NUMBERS // (sensors * layers) ** 2, FEWEST_SCENARIOS, most))
    if 2**sensors <= max(scenarios, SEARCH_SCENARIOS):
        up = (np.arange(2**sensors)[:, None] >> np.arange(sensors)) & 1 > 0
        return up, np.where(up, 1 - outage, outage).prod(axis=1)
    return ~_balanced_downs(scenarios, sensors, outage), np.full(scenarios, 1 / scenarios)


@lru_cache(maxsize=32)
def _balanced_downs(scenarios: int, sensors: int, outage: float) -> np.ndarray:
    """A stratified sample: the numbers down follow the binomial's quantiles, and sensors take turns.

    Of those whose turn it is, the next down is the one that has least often been down with the others.
    """
    number = np.arange(sensors)
    log_chance = np.r_[0, np.log((sensors - number) / (number + 1) * outage / (1 - outage)).cumsum()]
    at_most = np.exp(log_chance - log_chance.max()).cumsum()
    counts = np.searchsorted(at_most / at_most[-1], (np.arange(scenarios) + 0.5) / scenarios)

    down, rng = np.zeros((scenarios, sensors), bool), np.random.default_rng(0)
    together = np.zeros((sensors, sensors))  # how often each pair has been down
    for own, count in zip(down, rng.permutation(counts), strict=True):
        turn = together.diagonal() * scenarios * sensors + rng.random(sensors)  # ties fall at random
        for _ in range(count):
            picked = np.where(own, np.inf, turn).argmin()
            own[picked] = True
            turn += together[picked]
        together += np.outer(own, own)
    down[counts.argmin(), down.all(axis=0)] = False  # each is up at least once
    return down
