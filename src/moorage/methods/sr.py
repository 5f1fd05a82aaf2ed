"""Sparse representation (Callaham et al. 2019): random sensors, and an L1 fit on the training snapshots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moorage.blocks.passes import stack_rows
from moorage.field.clock import Clock
from moorage.linalg.gaps import fill_gaps, gap_patterns
from moorage.linalg.pursuit import basis_pursuit
from moorage.methods.base import Estimate, Model, Problem
from moorage.methods.chance import random_sensors


@dataclass(frozen=True)
class Options:
    """There are none."""


@dataclass(frozen=True, kw_only=True)
class LibraryModel(Model):
    """It holds every training snapshot, which is why `sr` cannot learn a field larger than memory."""

    mean: np.ndarray  # (cells,)
    library: np.ndarray  # (cells, training snapshots), with the mean removed

    def estimate(self, readings: np.ndarray, clock: Clock, reading_std: np.ndarray | None = None) -> Estimate:
        anomalies = readings - self.mean[self.sensors]
        atoms = self.library[self.sensors].astype(np.float64)

        def fields(span: slice) -> tuple[np.ndarray, None]:
            wanted = anomalies[span]
            blend = np.zeros((len(wanted), atoms.shape[1]), np.float32)
            for rows, present in gap_patterns(wanted):
                blend[rows] = basis_pursuit(atoms[present], wanted[np.ix_(rows, present)])
            rebuilt = blend @ self.library.T
            rebuilt += self.mean
            return rebuilt, None

        return Estimate(fields, np.zeros(readings.shape, bool))


def fit(problem: Problem, options: Options) -> LibraryModel:
    return next(sweep(problem, [(problem.sensors, problem.seed)], options))


def sweep(problem: Problem, requests: Sequence[tuple[int, int]], options: Options) -> Iterator[LibraryModel]:
    library, mean = stack_rows(_anomalies, problem.data)
    for count, seed in requests:
        yield LibraryModel(sensors=random_sensors(len(mean), count, seed), mean=mean, library=library)


def _anomalies(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, means = fill_gaps(block, np.float32)
    mean = means.astype(np.float32)
    return values - mean[:, None], mean
