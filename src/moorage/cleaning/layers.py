"""A cleaner for each layer of a matrix, learnt from a sample of its rows."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from moorage.blocks.passes import Matrix, map_threads, spread_sample, take_rows
from moorage.cleaning.cleaner import FEWEST_SNAPSHOTS, Cleaner, Repair
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.settings import Settings
from moorage.errors import InputError
from moorage.field.clock import Clock

log = logging.getLogger(__name__)

# Takes a block of rows and the layer of each row, and returns a new block. It must be picklable.
Transform = Callable[[np.ndarray, np.ndarray], np.ndarray]
STRIP = np.array([-1, 0, 1])  # a sampled cell comes with the rows on either side


@dataclass(frozen=True)
class Cleaners:
    by_layer: dict[int, Cleaner]
    transform: Transform | None

    @classmethod
    def learn(
        cls,
        data: Matrix,
        clock: Clock,
        layer: np.ndarray,
        clean: bool,
        transform: Transform | None,
        settings: Settings,
    ) -> Cleaners:
        sampling, harmonics = settings.sampling, Cycle.of(clock).harmonics(clock)
        fewest = int(np.clip(sampling.learning_memory // data.shape[1], *sampling.learning_cells))
        cells = max(fewest, sampling.learning_values // data.shape[1])
        untaught = cls({}, transform)

        def learn_layer(index: int) -> Cleaner:
            mine = np.flatnonzero(layer == index)
            rows = (
                mine
                if len(mine) <= cells
                else sample_strips(mine, cells // len(STRIP), np.random.default_rng(0))[0]
            )
            return Cleaner.learn(
                untaught._transformed(take_rows(data, rows), layer[rows]), harmonics, clean, settings
            )

        indices = np.flatnonzero(np.bincount(layer)).tolist()
        learnt = dict(zip(indices, map_threads(learn_layer, indices), strict=True))
        for index, cleaner in learnt.items():
            log.info("layer %d: %s", index, cleaner.describe())
        return cls(learnt, transform)

    def usable_snapshots(self, least_coverage: float) -> np.ndarray:
        """Those in which some layer has at least this share of the values that it has in a good snapshot."""
        coverages = [cleaner.coverage for cleaner in self.by_layer.values()]
        usable = np.any([count > least_coverage * np.quantile(count, 0.75) for count in coverages], axis=0)
        if usable.sum() < FEWEST_SNAPSHOTS:
            raise InputError(
                f"at least {FEWEST_SNAPSHOTS} snapshots with data are needed; the field has {usable.sum()}"
            )
        return usable

    def repair(
        self, block: np.ndarray, layer: np.ndarray, wanted: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray | slice, Repair]]:
        """For each layer in `block`: its index, its rows, and their `wanted` snapshots repaired."""
        block, indices = self._transformed(block, layer), np.unique(layer).tolist()
        for index in indices:
            rows = np.flatnonzero(layer == index) if len(indices) > 1 else slice(None)
            yield index, rows, self.by_layer[index].repair(block[rows], wanted)

    def _transformed(self, block: np.ndarray, layer: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.transform(block, layer) if self.transform else block, np.float32)


def sample_strips(rows: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`count` of `rows`, well spread, with their neighbours among `rows`; and which of all those they are."""
    chosen = spread_sample(np.arange(len(rows)), count, rng)
    strips = np.unique((chosen[:, None] + STRIP).clip(0, len(rows) - 1))
    return rows[strips], np.isin(strips, chosen)
