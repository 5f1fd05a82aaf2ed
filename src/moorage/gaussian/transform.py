"""Between a variable's own values, which may be skewed or bounded, and the Gaussian ones of the model."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

LEAST_LOGGED = 0.5  # of the shift: a false negative value must still have a logarithm

# The standard deviation of a standard Gaussian that is cut off this far below its mean.
_MARGINS, _DRAWS = (
    np.linspace(-2.5, 3, 23),
    np.array([NormalDist().inv_cdf(p) for p in np.arange(0.5, 2000) / 2000]),
)
_CENSORED_STDS = np.maximum(_DRAWS, -_MARGINS[:, None]).std(axis=1) / _DRAWS.std()
_CENSORED_STDS[-1] = 1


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

    def within_bounds(self, mean: np.ndarray, std: np.ndarray, layer: np.ndarray) -> np.ndarray:
        """`std` (snapshots, cells), cut in place to that of samples which keep to the bounds."""
        for sign, bounds in ((1, self.lower), (-1, self.upper)):
            bound = np.where(self.logged, -sign * np.inf, bounds)[layer].astype(mean.dtype)
            if np.isfinite(bound).any():
                nearest = mean.min(axis=0) if sign > 0 else mean.max(axis=0)
                near = np.flatnonzero(sign * (nearest - bound) < _MARGINS[-1] * std.max(axis=0))
                margin = sign * (mean[:, near] - bound[near]) / std[:, near]
                std[:, near] *= np.interp(margin, _MARGINS, _CENSORED_STDS)
        return std

    def moments(self, mean: np.ndarray, std: np.ndarray, layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variable's mean and standard deviation, from the Gaussian ones. `mean` may be overwritten."""
        if not self.is_linear:
            logged = self.logged[layer]
            variance = np.where(logged, std**2, 0)
            mean = mean + variance / 2
            std = np.where(logged, self.slope(mean, layer) * np.sqrt(np.expm1(variance)), std)
        return self.inverse(mean, layer), std
