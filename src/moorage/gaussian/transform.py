"""Between a variable's own values, which may be skewed or bounded, and the Gaussian ones of the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

LEAST_LOGGED = 0.5  # of the shift: a false negative value must still have a logarithm


@dataclass(frozen=True)
class Transform:
    """By layer. The model's variable is log(x + `log_shift`), or x itself where the shift is NaN."""

    log_shift: np.ndarray
    lower: np.ndarray  # bounds in the variable's units; infinite where there is none
    upper: np.ndarray

    @classmethod
    def none(cls, layers: int) -> Transform:
        return cls(np.full(layers, np.nan), np.full(layers, -np.inf), np.full(layers, np.inf))

    @property
    def logged(self) -> np.ndarray:
        return ~np.isnan(self.log_shift)

    @property
    def is_linear(self) -> bool:
        return not self.logged.any()

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite([self.lower, self.upper]).any())

    # In these, `layer` is that of the last axis of the values.

    def forward(self, values: np.ndarray, layer: np.ndarray) -> np.ndarray:
        if self.is_linear:
            return values
        shift = self.log_shift[layer].astype(values.dtype)
        return np.where(self.logged[layer], np.log(np.maximum(values + shift, LEAST_LOGGED * shift)), values)

    def forward_rows(self, block: np.ndarray, layer: np.ndarray) -> np.ndarray:
        """The same for a block of (cells, snapshots)."""
        return self.forward(block.T, layer).T

    def slope(self, gaussian: np.ndarray, layer: np.ndarray) -> np.ndarray:
        """How fast the variable changes with the model's."""
        return np.exp(np.where(self.logged[layer], gaussian, 0))

    def inverse(self, gaussian: np.ndarray, layer: np.ndarray) -> np.ndarray:
        """Quantiles and samples, within the bounds. `gaussian` may be overwritten."""
        if not self.is_linear:
            shift = self.log_shift[layer].astype(gaussian.dtype)
            gaussian = np.where(self.logged[layer], self.slope(gaussian, layer) - shift, gaussian)
        for limit, bound in ((np.maximum, self.lower), (np.minimum, self.upper)):
            if np.isfinite(bound).any():
                limit(gaussian, bound[layer].astype(gaussian.dtype), out=gaussian)
        return gaussian

    def moments(self, mean: np.ndarray, std: np.ndarray, layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variable's mean and standard deviation, from the Gaussian ones. `mean` may be overwritten."""
        if not self.is_linear:
            logged = self.logged[layer]
            variance = np.where(logged, std**2, 0)
            mean = mean + variance / 2
            std = np.where(logged, self.slope(mean, layer) * np.sqrt(np.expm1(variance)), std)
        return self.inverse(mean, layer), std
