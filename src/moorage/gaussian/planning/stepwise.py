"""The posterior variance of a goal, updated in place as sensors are added and taken away.

Two kernels between readings say all that is needed: their covariance K, and M = C C', where C is their
covariance with the goal's components (`goal.Goal.cross`). Given an array a with W K_aa W' = I, one more
reading at j has the innovation variance and the worth

    d_j = K_jj - |W K_aj|²        w_j = |C_j - K_ja W' W C_a|²

and takes w_j / d_j off the goal's variance. A sensor's own standardised innovation, given the others,
is a combination v of the array's readings. Adding it (s = 1) or taking it away (s = -1) changes every site:

    l = v K_a.      t = v M_aa v'      u = v M_a. - v M_aa W' W K_a.
    d -= s l²       w -= 2 s l u - t l²       variance -= s t

That is stepwise regression's sweep (Goodnight 1979) in square-root form. A step costs sensors × sites,
where conditioning afresh costs sensors² × sites. With several layers, each number is a small matrix.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from moorage.gaussian.algebra import JITTER, condition_on

EMPTY = -1  # the site of a slot that holds no sensor


class Kernels(Protocol):
    """K and M, stacked, among the readings at a pool of sites. A site has a run of `layers` readings."""

    layers: int
    prior_variance: float  # of the goal
    within: np.ndarray  # (2, sites, layers, layers)

    def rows(self, sites: Sequence[int]) -> np.ndarray:
        """(2, the readings at these sites, all readings)"""


class StepwisePosterior:
    """An array with a fixed number of slots, each of which is empty or holds a site of the pool.

    `up` (scenarios, slots) says which slots work in each scenario, and `chance` how likely it is.
    Variances are means over the scenarios.
    """

    def __init__(self, kernels: Kernels, up: np.ndarray, chance: np.ndarray) -> None:
        self._kernels, self._up, self._chance, self._layers = kernels, up, chance, kernels.layers
        scenarios, size = len(up), up.shape[1] * kernels.layers
        self.sites = np.full(up.shape[1], EMPTY)
        self.variance = kernels.prior_variance
        self._used = 0  # readings, up to the last slot that was ever filled
        self._rows = np.zeros((2, size, kernels.within.shape[1] * kernels.layers))  # K_a. and M_a.
        self._among = np.zeros((2, size, size))  # K_aa and M_aa
        self._whiten = np.zeros((scenarios, size, size))  # W
        self._vacant: dict[int, np.ndarray] = {}  # by slot: the directions of W that its last sensor left
        self._innovation, self._worth = np.repeat(kernels.within[:, None], scenarios, axis=1)  # d and w
        self._least = JITTER * kernels.within[0] * np.eye(kernels.layers)
        self._chance_if_up = (chance[:, None] * up / (chance @ up)).T

    def append(self, sites: Sequence[int]) -> np.ndarray:
        """Fill the next slots that were never used. Returns the variance that is left after each."""
        first = self._used // self._layers
        self._used += len(sites) * self._layers
        innovations, left = self._add(slice(first, first + len(sites)), sites)
        self._whiten[:, first * self._layers : self._used, : self._used] = innovations
        return left

    def remove(self, slot: int) -> None:
        directions, innovations = self._innovations([slot])
        self._update(innovations[:, 0], -1)
        whiten = self._whiten[:, : self._used, : self._used]
        whiten -= directions[:, 0].swapaxes(1, 2) @ innovations[:, 0]
        whiten[..., self._readings([slot])] = 0
        self.sites[slot], self._vacant[slot] = EMPTY, directions[:, 0]

    def refill(self, slot: int, site: int) -> None:
        """Put a sensor in a slot that `remove` emptied."""
        innovations, _ = self._add(slice(slot, slot + 1), [site])
        directions = self._vacant.pop(slot)
        self._whiten[:, : directions.shape[2], : self._used] += directions.swapaxes(1, 2) @ innovations

    def gains(self, slot: int) -> np.ndarray:
        """(sites,) what a working sensor in this empty slot would take off the variance."""
        return self._chance_if_up[slot] @ self._ratio(self._worth, self._innovation)

    def losses(self, slots: Sequence[int]) -> np.ndarray:
        """What each of these sensors takes off the variance while it works, given all the others."""
        innovations = self._innovations(slots)[1]
        overlap = self._times(innovations, self._among[1, : self._used, : self._used])
        return np.einsum("ks,skaj,skaj->k", self._chance_if_up[slots], overlap, innovations)

    def gains_instead(self, slots: Sequence[int]) -> np.ndarray:
        """(slots, sites) the `gains` if that slot alone were emptied."""
        innovation, worth, _ = self._changes(self._innovations(slots)[1], -1)
        innovation += self._innovation[:, None]
        worth += self._worth[:, None]
        return np.einsum("ks,skn->kn", self._chance_if_up[slots], self._ratio(worth, innovation))

    def _add(self, slots: slice, sites: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        layers, used = self._layers, self._used
        new = slice(slots.start * layers, slots.stop * layers)
        self.sites[slots], self._rows[:, new] = sites, self._kernels.rows(sites)
        among = self._rows[:, new, self._readings(self.sites[: used // layers])]
        self._among[:, new, :used], self._among[:, :used, new] = among, among.swapaxes(1, 2)

        whiten, identity = self._whiten[:, :used, :used], np.eye(len(sites) * layers)
        seen = among[0] @ whiten.swapaxes(1, 2)
        contrasts = -seen @ whiten
        contrasts[..., new] = identity
        covariance = among[0, :, new] * (1 + JITTER * identity) - seen @ seen.swapaxes(1, 2)
        if len(self._up) > 1:  # a sensor that is down reads nothing
            live = np.repeat(self._up[:, slots], layers, axis=1)[..., None]
            covariance, contrasts = (
                np.where(live & live.swapaxes(1, 2), covariance, identity),
                contrasts * live,
            )
        _, innovations = condition_on(covariance, contrasts)
        before = self.variance
        return innovations, before - self._update(innovations, 1).cumsum()[layers - 1 :: layers]

    def _innovations(self, slots: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """For each slot: orthonormal directions Q in which W weighs its readings, and v = Q W."""
        whiten = self._whiten[:, : self._used, : self._used]
        columns = whiten[..., self._readings(slots)].swapaxes(1, 2)
        columns = columns.reshape(len(whiten), len(slots), self._layers, -1)
        if self._layers == 1:
            directions = columns / np.linalg.norm(columns, axis=3, keepdims=True).clip(np.finfo(float).tiny)
        else:
            directions = (
                np.linalg.qr(columns.swapaxes(2, 3))[0].swapaxes(2, 3) * self._up[:, slots, None, None]
            )
        return directions, self._times(directions, whiten)

    def _update(self, innovations: np.ndarray, sign: int) -> np.ndarray:
        """Returns the variance that each of these innovations explains."""
        innovation, worth, overlap = self._changes(innovations[:, None], sign)
        self._innovation += innovation[:, 0]
        self._worth += worth[:, 0]
        explained = self._chance @ overlap[:, 0].diagonal(0, 1, 2)
        self.variance -= sign * float(explained.sum())
        return explained

    def _changes(self, innovations: np.ndarray, sign: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The changes in d and w, and t, for each group of (scenarios, groups, readings, array's) v."""
        used = self._used
        whiten, (covariances, overlaps) = self._whiten[:, :used, :used], self._rows[:, :used]
        through_goal = self._times(innovations, self._among[1, :used, :used])
        overlap = through_goal @ innovations.swapaxes(2, 3)
        known = self._times(self._times(through_goal, whiten.swapaxes(1, 2)), whiten)
        known += (sign / 2 * overlap) @ innovations
        seen = self._times(innovations, covariances)
        wanted = self._times(innovations, overlaps)
        wanted -= self._times(known, covariances)
        signed = -sign * seen
        cross = self._by_site(signed, wanted)
        return self._by_site(signed, seen), cross + cross.swapaxes(-1, -2), overlap

    @staticmethod
    def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """`stack @ matrix` in as few products as can be; `matrix` may have one for each scenario."""
        return (stack.reshape(*matrix.shape[:-2], -1, stack.shape[-1]) @ matrix).reshape(
            *stack.shape[:-1], -1
        )

    def _by_site(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The blocks (..., sites, layers, layers) on the diagonal of left' right."""
        if self._layers == 1:
            return np.einsum("...rn,...rn->...n", left, right)[..., None, None]
        left, right = (part.reshape(*part.shape[:-1], -1, self._layers) for part in (left, right))
        return np.moveaxis(left, -3, -1) @ right.swapaxes(-3, -2)

    def _ratio(self, worth: np.ndarray, innovation: np.ndarray) -> np.ndarray:
        """tr(d⁻¹ w). A site that is read already has no innovation, but for rounding."""
        if self._layers == 1:
            return (worth / np.maximum(innovation, self._least))[..., 0, 0]
        return np.einsum("...aa->...", np.linalg.solve(innovation + self._least, worth))

    def _readings(self, sites: Sequence[int] | np.ndarray) -> np.ndarray:
        return (np.asarray(sites)[:, None] * self._layers + np.arange(self._layers)).ravel()
