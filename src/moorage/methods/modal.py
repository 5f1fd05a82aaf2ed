"""Least squares on SVD modes: what `qr`, `pod` and `rs` share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moorage.blocks.passes import take_rows
from moorage.linalg.gaps import fill_gaps
from moorage.linalg.svd import View, mode_finder
from moorage.methods.base import Problem
from moorage.methods.chance import random_sensors
from moorage.methods.checks import check_count
from moorage.methods.linear import RCOND, LinearModel, covariance_of

Chooser = Callable[[np.ndarray, int, int], np.ndarray]  # (patterns, count, seed) -> sensors


@dataclass(frozen=True)
class Options:
    modes: int | None = None  # by default one a sensor, or half as many for `pod`

    def __post_init__(self) -> None:
        if self.modes is not None:
            check_count("modes", self.modes)


def at_random(patterns: np.ndarray, count: int, seed: int) -> np.ndarray:
    return random_sensors(len(patterns), count, seed)


def sweep_modes(
    problem: Problem,
    requests: Sequence[tuple[int, int]],
    options: Options,
    choose: Chooser,
    centred: bool,
    sensors_a_mode: int = 1,
) -> Iterator[LinearModel]:
    modes_for = mode_finder(problem.data, View(centred))
    for count, seed in requests:
        modes = modes_for(options.modes or -(-count // sensors_a_mode))
        patterns = modes.patterns.astype(np.float64)
        sensors = choose(patterns, count, seed)
        yield LinearModel(
            sensors=sensors,
            gain=(patterns @ np.linalg.pinv(patterns[sensors], RCOND)).astype(np.float32),
            offset=modes.mean if centred else np.zeros_like(modes.mean),
            mean=modes.mean,
            covariance=covariance_of(fill_gaps(take_rows(problem.data, sensors))[0]),
        )
