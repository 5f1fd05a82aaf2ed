"""The registry's entry to `robust`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moorage.cleaning.compress import compress
from moorage.errors import InputError
from moorage.methods.base import Problem
from moorage.methods.robust.model import RobustModel
from moorage.methods.robust.plan import check_size, plan
from moorage.placement.siting import Siting

FEWEST_MODES, MODES_A_SENSOR, MOST_MODES = 64, 3, 400


@dataclass(frozen=True)
class Options:
    modes: int | None = None  # by default three a sensor, from 64 to 400

    def __post_init__(self) -> None:
        if self.modes is not None and (type(self.modes) is not int or self.modes < 1):
            raise InputError(f"robust's option modes must be a whole number above 0, not {self.modes!r}")


def fit(problem: Problem, options: Options) -> RobustModel:
    return next(sweep(problem, [(problem.sensors, problem.seed)], options))


def sweep(problem: Problem, requests: Sequence[tuple[int, int]], options: Options) -> Iterator[RobustModel]:
    cells = len(problem.weights)
    siting = problem.siting or Siting(np.arange(cells))
    layer = np.zeros(cells, int) if problem.layer is None else problem.layer
    learnt_for = None
    for count, seed in requests:
        check_size(siting, count)
        channels = (count + len(siting.fixed)) * min(int(layer.max()) + 1, 2)
        size = options.modes or min(max(FEWEST_MODES, MODES_A_SENSOR * channels), MOST_MODES)
        if learnt_for != (size, seed):
            modes, learnt_for = compress(problem.data, problem.clock, layer, size, seed), (size, seed)
        yield plan(modes, problem.weights, siting, count, seed)
