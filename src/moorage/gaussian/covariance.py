"""The covariance of a field's anomalies between any two places. Nothing here is cells × cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from moorage.field.area import EARTH_RADIUS_KM
from moorage.gaussian.operator import Operator


@dataclass(frozen=True)
class Probes:
    """Places at which the anomalies are asked for: cells, or readings between cells."""

    operator: Operator  # from the cells' anomalies to theirs
    loadings: np.ndarray  # (probes, modes)
    points: np.ndarray  # (probes, 3) on the unit sphere
    layer: np.ndarray
    vertical: np.ndarray  # (probes, layers), whose rows' products say how alike two would be at one place

    def __len__(self) -> int:
        return len(self.loadings)

    def __getitem__(self, index: Any) -> Probes:
        return Probes(*(part[index] for part in vars(self).values()))

    def through_layers(self, other: Probes, deep: float) -> np.ndarray | float:
        """(own, other) the correlation at one place, of something whose share `deep` spans the layers."""
        if self.vertical.shape[1] == 1:
            return 1.0
        return deep * self.vertical @ other.vertical.T + (1 - deep) * (self.layer[:, None] == other.layer)

    def variance(self, covariance: np.ndarray) -> np.ndarray:
        """Of the part that the modes resolve, for their `covariance` or a stack of them."""
        return np.einsum("...pk,pk->...p", self.loadings @ covariance, self.loadings).clip(0)


@dataclass(frozen=True)
class Locality:
    """How distance is blended in. Each cell keeps its variance.

    A taper damps a short record's spurious distant correlations (Gaspari and Cohn 1999), and a kernel
    adds the eddies that it never held. Both are Gaussians of the chord between two places.
    """

    taper_share: float = 0.0
    taper_km: float = 1.0
    kernel_share: float = 0.0
    kernel_km: float = 1.0
    kernel_deep: float = 0.0  # the share of it that spans the layers

    def __bool__(self) -> bool:
        return bool(self.taper_share or self.kernel_share)

    @property
    def global_share(self) -> float:
        """Of the modes' covariance, that holds at any distance."""
        return (1 - self.kernel_share) * (1 - self.taper_share)

    def blend(
        self, modal: np.ndarray, first: Probes, second: Probes, variances: tuple[np.ndarray, np.ndarray]
    ) -> np.ndarray:
        """From the modes' covariance between two sets of probes, and the probes' own `variances`."""
        half_square_km = EARTH_RADIUS_KM**2 * (1 - first.points @ second.points.T).clip(0)
        blended = modal * (
            self.global_share
            + (1 - self.kernel_share) * self.taper_share * np.exp(-half_square_km / self.taper_km**2)
        )
        if self.kernel_share:
            kernel = np.exp(-half_square_km / self.kernel_km**2) * first.through_layers(
                second, self.kernel_deep
            )
            left, right = np.sqrt(variances[0])[..., :, None], np.sqrt(variances[1])[..., None, :]
            blended += self.kernel_share * kernel * left * right
        return blended

    def between(self, first: Probes, second: Probes, covariance: np.ndarray) -> np.ndarray:
        """The resolved covariance (..., first, second), for the modes' `covariance` or a stack of them."""
        modal = (first.loadings @ covariance) @ second.loadings.T
        if not self:
            return modal
        return self.blend(modal, first, second, (first.variance(covariance), second.variance(covariance)))


def unresolved_between(first: Operator, second: Operator, variance: np.ndarray) -> np.ndarray:
    """The covariance of what each cell has alone, from its `variance`: only readings of one cell share it."""
    total = np.zeros((len(first), len(second)))
    for rows, weights in zip(first.rows.T, first.weights.T, strict=True):
        for other_rows, other_weights in zip(second.rows.T, second.weights.T, strict=True):
            one, other = np.nonzero(rows[:, None] == other_rows)
            total[one, other] += weights[one] * variance[rows[one]] * other_weights[other]
    return total
