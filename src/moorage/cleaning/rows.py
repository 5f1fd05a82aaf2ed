"""Cleaning one block of rows: fit each as a sum of patterns, judge its values, and repeat."""

from __future__ import annotations

import numpy as np

from moorage.cleaning import chain, kernels, start
from moorage.cleaning.faults import FaultModel

RAMP = (8, 4, 2, 1)  # the rank grows through these fractions of the model's, so that faults stand out first
ROUNDS_A_RANK = 4
SETTLED = 0.04  # a smaller relative change in the residuals' scale ends the rounds
LONGEST_STEP = 1.8  # steps make up for distrusted values, and diverge beyond 2
FASTEST_SHRINK = 0.6  # of a scale in one round: the fit needs time to reach true extremes
SUSPECT, CLEAN = 0.01, 0.0005  # shares of distrusted values
OFFSET_RATES = (0.002, 0.1)  # the least and the most that are assumed of offsets such as drifts
SHORT_RECORD = 160  # with fewer snapshots, a cell says too little to be judged on its own
SHORTEST_RECORD = 64  # with fewer, even its last fit is that of its neighbours
OWN_PATTERNS = 5  # the mean and the seasonal cycle, which in a long record a cell need not share


class Rows:
    """A block of rows on its way to being clean."""

    def __init__(self, block: np.ndarray, model: FaultModel) -> None:
        self.short, self.smooth = block.shape[1] < SHORT_RECORD, start.is_smooth(block, model.usual_spread)
        self.bins = kernels.bin_values(block, model.low, model.width)
        lean = self.short and self.smooth and model.rate > SUSPECT
        self.centre, spread, self.apart, self.skew = start.describe(block, self.bins, model, lean)
        limit = 1000 * kernels.BINS * model.width
        self.scale = spread.clip(np.float32(model.least_scale), limit)
        self.odds, self.trust, self.pull = np.empty((3, *block.shape), np.float32)
        self.values = kernels.centre_values(block, self.centre, limit, self.trust)
        self.fitted = np.zeros(block.shape, np.float32)
        self.present = self.trusted = self.weight = self.trust.sum(axis=1)
        self.freedom = np.ones(len(block), np.float32)  # how many coefficients each fit has spent
        # In a smooth field links start tight and loosen, so that they settle on the pairs that agree.
        likeness, gap = (0.98, 0.15) if self.smooth else (0.0, 1.0)
        self.likeness, self.gap = np.full(len(block), likeness, np.float32), gap * self.scale
        self.likeness[0] = 0
        self.offset_rate, self.rounds = float(np.clip(5 * model.rate, *OFFSET_RATES)), 0
        self.blind = 0.0  # how many values `repaired` had to guess with no neighbour to go by
        self.use(model)

    def use(self, model: FaultModel) -> None:
        self.model = model
        kernels.look_up(self.bins, model.odds(), self.odds)

    def doubt(self) -> float:
        return float(1 - self.trusted.sum() / max(self.present.sum(), 1))

    def judge(self) -> float:
        """Weigh each value against the fit; returns the mean relative change in the rows' scales."""
        model, before = self.model, self.scale
        # A fit flatters the values that it was made from.
        flattery = 1 - np.minimum(self.freedom / (self.trusted + 1) + (self.freedom - 1) / model.cells, 0.6)
        self.judged_scale = scale = before / flattery
        # In a long record each cell first finds its own seasonal cycle, however unlike its neighbour's.
        likeness, gap = np.zeros_like(scale), scale
        if self.rounds or self.short:
            chain.link_rows(
                self.values, self.fitted, self.trust, self.likeness, self.gap, np.float32(model.least_scale)
            )
            likeness, gap = self.likeness, np.minimum(self.gap / flattery, scale)
        linked = np.maximum(likeness, np.roll(likeness, -1))
        by_row = np.stack(
            [
                scale,
                likeness,
                gap,
                (not model.trusting) * self.offset_rate * linked**2 / (chain.REACH * scale),
                self.skew,
            ]
        )

        shared = (self.values, self.fitted, self.odds)
        last = chain.judge_forward(
            *shared, by_row, model.snapshot_odds, model.snapshot_spread, self.trust, self.pull
        )
        sums = chain.judge_backward(*shared, scale, model.snapshot_spread, last, self.trust, self.pull)
        self.trusted, self.weight, squares, close = sums
        self.offset_rate = max(
            float(close.sum() / max(self.present.sum(), 1)), self.offset_rate / 2, OFFSET_RATES[0]
        )
        self.rounds += 1

        # Steps spent on the floor say nothing of the scale of the others.
        found = scale * np.sqrt(squares / ((self.weight + 1e-6) * np.maximum(1 - self.skew, 0.1)))
        shrink = np.where(self.trusted < self.present, FASTEST_SHRINK, FASTEST_SHRINK**2).astype(np.float32)
        self.scale = np.maximum(found, np.maximum(shrink * before, model.least_scale))
        lost = self.trusted < 0.1 * self.present  # it has settled on the wrong values, so it looks wider
        self.scale[lost] = 2 * before[lost]
        return float(np.abs(np.log(self.scale / before)).mean())

    def move(self) -> None:
        """Step `fitted` toward the trusted values. It is of full rank until `project`."""
        kernels.step(
            self.fitted, self.pull, np.minimum(self.values.shape[1] / (self.weight + 1e-6), LONGEST_STEP)
        )

    def project(self, rank: int, with_neighbours: bool = False) -> None:
        """Keep the part of `fitted` that lies in the leading patterns, each shrunk by its share of noise."""
        patterns, strengths = self.model.patterns[:, : rank + 1], self.model.strengths[: rank + 1]
        noise = self.scale**2 * len(patterns) / (self.trusted + 1)
        shrink = strengths / (strengths + noise[:, None])
        shrink[:, 0] = 1
        self.freedom = shrink.sum(axis=1)
        coefficients = (self.fitted @ patterns) * shrink
        if with_neighbours:
            # A cell's own fit would follow its drift; its neighbours' do not.
            own, level = 0 if self.short else OWN_PATTERNS, self.centre / patterns[0, 0]
            local = kernels.median_of_five(
                np.column_stack([coefficients[:, 0] + level, coefficients[:, 1:], self.scale])
            )
            local[:, 0] -= level
            coefficients[~self.apart, own:] = local[~self.apart, own:-1]
            self.scale = np.where(self.apart, self.scale, np.minimum(self.scale, 1.5 * local[:, -1]))
        np.matmul(coefficients, patterns.T, out=self.fitted)

    def repaired(self) -> np.ndarray:
        """The clean values, about `centre`. This ends the cleaning, whose arrays it reuses."""
        self.blind = chain.repair(self.values, self.fitted, self.trust, self.likeness, self.odds, self.pull)
        return self.pull

    def by_snapshot(self) -> np.ndarray:
        return kernels.tally_snapshots(self.bins, self.values, self.fitted, self.trust, self.pull, self.scale)


def clean_rows(block: np.ndarray, model: FaultModel) -> Rows:
    rows = Rows(block, model)
    rows.judge()
    suspect = model.rate > SUSPECT and not model.trusting
    for rank in sorted({-(-model.rank // part) for part in RAMP}):
        doubt = rows.doubt()
        may_lean = rows.smooth and (rank < model.rank or block.shape[1] < SHORTEST_RECORD)
        for _ in range(ROUNDS_A_RANK):
            rows.move()
            rows.project(rank, with_neighbours=suspect and may_lean)
            change = rows.judge()
            suspect |= rows.doubt() > SUSPECT
            if rows.trusted.sum() > (1 - CLEAN) * block.size and not suspect and change < 12 * SETTLED:
                return rows
            if change < (SETTLED if rank == model.rank else 3 * SETTLED):
                break
        # More patterns would find no more faults, and close neighbours fill gaps better than they could.
        expected = abs(rows.doubt() - doubt) < 0.002 and doubt < 1.05 * model.rate + 0.005
        if expected and np.median(rows.likeness) > 0.9 and not rows.short:
            break
    return rows
