"""The paper's normalisation, and its Eq. 28: every cell regressed on the sensors."""

from dataclasses import dataclass

import numpy as np

from moorage.blocks.passes import Matrix, sample_rows, stack_rows, take_rows
from moorage.linalg.gaps import fill_gaps
from moorage.methods.linear import RCOND, LinearModel, covariance_of

QUANTILES = (0.01, 0.99)
SAMPLE_CELLS, SAMPLE_VALUES = 256, 2**18  # the quantiles come from at least this many of each


@dataclass(frozen=True)
class Scaling:
    """normalised = (value - zero) / unit"""

    zero: float
    unit: float


def find_scaling(data: Matrix) -> Scaling:
    """The affine map that takes all but the wildest values into [0, 1]."""
    sample = sample_rows(data, max(SAMPLE_CELLS, SAMPLE_VALUES // data.shape[1]))
    low, high = np.quantile(sample[np.isfinite(sample)], QUANTILES)
    return Scaling(float(low), float(high - low) or 1.0)


def regress(data: Matrix, sensors: np.ndarray, zero: float, trust: np.ndarray | None = None) -> LinearModel:
    """Eq. 28 with a binary C. `trust` weighs the snapshots; a gap takes its cell's mean."""
    series, _ = fill_gaps(take_rows(data, sensors))
    root = np.ones(data.shape[1]) if trust is None else np.sqrt(trust)
    inverse = root[:, None] * np.linalg.pinv((series - zero) * root, RCOND)
    gain, mean = stack_rows(_regress_block, data, inverse=inverse, zero=zero)
    return LinearModel(
        sensors=sensors,
        gain=gain,
        offset=np.full_like(mean, zero),
        mean=mean,
        covariance=covariance_of(series),
    )


def _regress_block(block: np.ndarray, inverse: np.ndarray, zero: float) -> tuple[np.ndarray, np.ndarray]:
    values, means = fill_gaps(block)
    gain = values @ inverse - zero * inverse.sum(axis=0)
    return gain.astype(np.float32), means.astype(np.float32)
