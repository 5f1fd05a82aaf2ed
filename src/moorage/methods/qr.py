"""Sensors by pivoted QR of the leading SVD modes (Manohar et al. 2018), and least squares on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from moorage.linalg.pivots import telling_rows
from moorage.methods import modal
from moorage.methods.base import Problem
from moorage.methods.checks import check_choice
from moorage.methods.linear import LinearModel


@dataclass(frozen=True)
class Options(modal.Options):
    mean: str = "kept"  # as in PySensors; or "removed" first, as in Manohar's own script for SST

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("mean", self.mean, ("kept", "removed"))


def fit(problem: Problem, options: Options) -> LinearModel:
    return next(sweep(problem, [(problem.sensors, problem.seed)], options))


def sweep(problem: Problem, requests: Sequence[tuple[int, int]], options: Options) -> Iterator[LinearModel]:
    return modal.sweep_modes(problem, requests, options, _choose, centred=options.mean == "removed")


def _choose(patterns: np.ndarray, count: int, seed: int) -> np.ndarray:
    return telling_rows(patterns, count)
