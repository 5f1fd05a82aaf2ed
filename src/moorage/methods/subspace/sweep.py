"""The choice of solver."""

from collections.abc import Iterator, Sequence

from moorage.methods.base import Problem
from moorage.methods.linear import LinearModel
from moorage.methods.subspace.binary import sweep_binary
from moorage.methods.subspace.options import MseOptions


def sweep(
    problem: Problem, requests: Sequence[tuple[int, int]], options: MseOptions
) -> Iterator[LinearModel]:
    """`MccOptions` gives MCC_RSS."""
    if options.solver == "binary":
        return sweep_binary(problem.data, requests, options)
    from moorage.methods.subspace.printed.fit import sweep_printed  # it alone needs numba

    return sweep_printed(problem.data, requests, options)


def fit(problem: Problem, options: MseOptions) -> LinearModel:
    return next(sweep(problem, [(problem.sensors, problem.seed)], options))
