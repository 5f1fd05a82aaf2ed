"""The registry's entry to `robust`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from moorage.cleaning.compress import compress
from moorage.errors import InputError
from moorage.gaussian.errors import GRID_REPRESENTATION, STATION_REPRESENTATION
from moorage.methods.base import Problem
from moorage.methods.checks import check_choice
from moorage.methods.robust.model import LearntField, RobustModel, plan_model
from moorage.methods.robust.shape import binding, choose_transform
from moorage.placement.plan import check_size
from moorage.placement.siting import Siting

# Three modes a sensor, and fewer for a large array, whose time grows as their cube. But more sensors than
# modes would seem to pin the field down, in validation too, and their error bars would be too narrow.
SENSORS, MODES = (64 / 3, 64, 100, 200, 300, 400, 1000), (64, 192, 200, 400, 400, 600, 1100)
WIDESPREAD = 0.02  # a share of the values that is distrusted


@dataclass(frozen=True)
class Options:
    modes: int | None = None  # by default from 64, and more with more sensors
    clean: bool = True  # False trusts the record, and only fills its gaps
    transform: str | None = None  # "log" or "none"; by default, chosen on held-out snapshots
    bounds: tuple[float | None, float | None] | None = None  # by default physical, or where values pile up

    def __post_init__(self) -> None:
        if self.modes is not None and (type(self.modes) is not int or self.modes < 1):
            raise InputError(f"robust's option modes must be a whole number above 0, not {self.modes!r}")
        if not isinstance(self.clean, bool):
            raise InputError(f"robust's option clean must be true or false, not {self.clean!r}")
        if self.transform is not None:
            check_choice("transform", self.transform, ("log", "none"))
        if self.bounds is not None:
            ends = list(self.bounds) if isinstance(self.bounds, tuple | list) else []
            numbers: list = [end for end in ends if isinstance(end, Real)]
            if len(ends) != 2 or len(numbers) + ends.count(None) != 2 or not np.all(np.diff(numbers) > 0):
                raise InputError(
                    f"robust's option bounds must be (lower, upper), or None for either, not {self.bounds!r}"
                )


def fit(problem: Problem, options: Options) -> RobustModel:
    return next(sweep(problem, [(problem.sensors, problem.seed)], options))


def sweep(problem: Problem, requests: Sequence[tuple[int, int]], options: Options) -> Iterator[RobustModel]:
    cells = len(problem.weights)
    siting = problem.siting or Siting(np.arange(cells))
    layers = 1 if problem.layer is None else int(problem.layer.max()) + 1
    learnt_for = None
    for count, seed in requests:
        check_size(siting, count)
        channels = (count + len(siting.fixed)) * min(layers, 2)
        size = options.modes or round(np.interp(channels, SENSORS, MODES))
        if learnt_for != (size, seed):
            field, learnt_for = learn_field(problem, options, size, seed), (size, seed)
        yield plan_model(field, problem.weights, siting, count, seed)


def learn_field(problem: Problem, options: Options, size: int, seed: int) -> LearntField:
    cells = len(problem.weights)
    layer = np.zeros(cells, int) if problem.layer is None else problem.layer
    transform = choose_transform(problem, layer, options.transform, options.bounds)
    forward = None if transform.is_linear else transform.forward_rows
    learn = partial(compress, problem.data, problem.clock, layer, size, seed)
    modes = learn(options.clean, forward)
    # A logarithm can make true showers look like scattered faults, which they do not in their own units.
    if forward and modes.cell_distrust.mean() > WIDESPREAD > learn(True).cell_distrust.mean():
        modes = learn(False, forward)
    return LearntField(
        modes,
        points=np.full((cells, 3), np.nan) if problem.points is None else problem.points,
        transform=transform if options.bounds else binding(transform, modes),
        representation=STATION_REPRESENTATION if problem.stations else GRID_REPRESENTATION,
    )
