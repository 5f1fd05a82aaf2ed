"""A binary C, as Eq. 7 has it: move one sensor at a time to the cell where it lowers the loss most.

With T at its best, the loss is the trace of S, the cells' scatter matrix less what the sensors explain.
A further sensor at cell c takes ‖S e_c‖² / S_cc off it. S is never formed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice

import numpy as np

from moorage.blocks.passes import spread_sample

# Exchanges stop in a local optimum, so they start afresh several times on an even sample of the cells.
# Many sensors leave less to gain by that, and get fewer starts.
POOL_CELLS = 1024
MOST_RESTARTS, RESTARTED_SENSORS = 12, 120


class Selection:
    """Sensors among cells whose scatter matrix is `loadings` @ `loadings`ᵀ + diag(`own`).

    A sensor at a cell adds that cell's `cost` to the loss.
    """

    def __init__(self, loadings: np.ndarray, own: np.ndarray, cost: np.ndarray) -> None:
        self.sensors: list[int] = []
        self._loadings, self._own, self._cost = loadings, own, cost
        shared = np.einsum("ik,ik->i", loadings, loadings)
        self._diagonal = shared + own
        self._squared_norms = np.einsum("ik,ik->i", loadings @ (loadings.T @ loadings), loadings)
        self._squared_norms += own * (2 * shared + own)

    @property
    def misfit(self) -> float:
        return float(self._diagonal.sum())

    @property
    def loss(self) -> float:
        return self.misfit + float(self._cost[self.sensors].sum())

    def gains(self) -> np.ndarray:
        """What a further sensor at each cell would take off the loss."""
        gains = self._squared_norms / np.maximum(self._diagonal, self._own) - self._cost
        gains[self.sensors] = -np.inf
        return gains

    def with_sensors(self, cells: Iterable[int]) -> Selection:
        """A copy with these further sensors."""
        other = copy(self)
        other.sensors = list(self.sensors)
        for cell in cells:
            other.add(int(cell))
        return other

    def best_start(
        self, start: np.ndarray, tol: float, most_sweeps: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The best sensors that exchanges within a pool reach, from `start` and from random ones."""
        pool = np.union1d(start, spread_sample(np.arange(len(self._own)), POOL_CELLS, rng))
        empty = self.within(pool)
        restarts = min(MOST_RESTARTS, RESTARTED_SENSORS // len(start))
        starts = [
            pool.searchsorted(start),
            *(rng.choice(len(pool), len(start), False) for _ in range(restarts)),
        ]

        def descend(cells: np.ndarray) -> Selection:
            selection = empty.with_sensors(cells)
            list(islice(selection.sweeps(tol), most_sweeps))
            return selection

        return pool[min(map(descend, starts), key=lambda selection: selection.loss).sensors]

    def add(self, cell: int) -> None:
        self._update(cell, sign=-1)
        self.sensors.append(cell)

    def remove(self, cell: int) -> None:
        self.sensors.remove(cell)
        self._update(cell, sign=1)

    def sweeps(self, tol: float) -> Iterator[int]:
        """Offer each sensor a move, and yield how many took one, until none gains `tol` of the loss."""
        moved = len(self.sensors)
        while moved:
            moved, enough = 0, tol * self.loss
            for cell in list(self.sensors):
                before = list(self.sensors), self._diagonal, self._squared_norms
                self.remove(cell)
                gains = self.gains()
                if gains.max() > gains[cell] + enough:
                    self.add(int(gains.argmax()))
                    moved += 1
                else:
                    self.sensors, self._diagonal, self._squared_norms = before
            yield moved

    def ranked(self) -> np.ndarray:
        """The sensors, each time the one that adds most to those before it."""
        left = list(self.sensors)
        for cell in left:
            self.remove(cell)
        while left:
            self.add(left.pop(int(self.gains()[left].argmax())))
        return np.array(self.sensors)

    def within(self, pool: np.ndarray) -> Selection:
        """The same loss, less a constant. A few rows that can take no sensor stand for all other cells."""
        inside = self._loadings[pool]
        variances, axes = np.linalg.eigh(self._loadings.T @ self._loadings - inside.T @ inside)
        others = (axes * np.sqrt(variances.clip(0))).T
        own = np.pad(self._own[pool], (0, len(others)), "minimum")
        cost = np.pad(self._cost[pool], (0, len(others)), constant_values=np.inf)
        return Selection(np.vstack([inside, others]), own, cost)

    def _update(self, cell: int, sign: int) -> None:
        """A sensor at `cell` changes S by -g gᵀ. Here S is that of the other sensors."""
        column = self._loadings @ self._loadings[cell]
        column[cell] += self._own[cell]
        column = self._unexplained(column)
        g = column / np.sqrt(max(column[cell], self._own[cell]))
        image = self._unexplained(self._loadings @ (g @ self._loadings) + self._own * g)
        self._diagonal = self._diagonal + sign * g**2
        self._squared_norms = self._squared_norms + sign * g * (2 * image - g * (g @ g))

    def _unexplained(self, image: np.ndarray) -> np.ndarray:
        """S x, from the whole scatter matrix times x."""
        seen, own = self._loadings[self.sensors], self._own[self.sensors]
        shares = np.linalg.solve(seen @ seen.T + np.diag(own), image[self.sensors])
        image = image - self._loadings @ (shares @ seen)
        image[self.sensors] = 0
        return image
