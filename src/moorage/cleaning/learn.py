"""Learning a `FaultModel` from a sample of rows, by alternating judgement and power steps."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from moorage.blocks.passes import map_threads
from moorage.cleaning import kernels
from moorage.cleaning.faults import FIRST_RATE, LEAST_RATE, SURVEYED_VALUES, FaultModel
from moorage.cleaning.rows import CLEAN, SETTLED, Rows

# Growing the rank slowly lets a fault stand out before there is a pattern to spare for it.
RANKS = (0, 2, 4, 8, 12, 16, 24, 32)
ROUNDS_A_RANK = 6
BLOCK_VALUES, BLOCK_ROWS = 2**17, 64


def learn_faults(sample: np.ndarray, rng: np.random.Generator, clean: bool) -> tuple[FaultModel, list[Rows]]:
    """The fault model of a sample of rows, and those rows as it judges them."""
    cells, snapshots = sample.shape
    parts = np.array_split(sample, max(1, min(sample.size // BLOCK_VALUES, cells // BLOCK_ROWS)))
    model = replace(FaultModel.first_guess(sample), trusting=not clean)
    blocks = map_threads(partial(Rows, model=model), parts)
    model = replace(model, usual_spread=float(np.median(_scales(blocks))))
    # Errors this far below the field's own variation cannot matter.
    least_scale = max(0.01 * float(np.quantile(_scales(blocks), 0.75)), model.least_scale)

    most = min(RANKS[-1], snapshots // 5, cells // 4)
    basis = _orthonormal(rng.standard_normal((snapshots, most), np.float32))
    strengths = np.zeros(most, np.float32)
    stride = max(1, sample.size // (2 * SURVEYED_VALUES))
    for rank in sorted({min(rank, most) for rank in RANKS}):
        for turn in range(ROUNDS_A_RANK):
            typical = float(np.median(_scales(blocks)))
            model = model.with_patterns(basis[:, :rank], strengths[:rank])
            model = replace(model, least_scale=max(least_scale, typical / 4))
            tracked = np.ascontiguousarray(basis[:, : 2 * rank + 8])
            results = map_threads(
                partial(_round, model=model, tracked=tracked, typical=typical, stride=stride), blocks
            )
            change, by_bin, by_snapshot, power, say = (
                np.sum(part, axis=0) for part in zip(*results, strict=True)
            )
            # Until the fit is good, faults can hide in its errors: assume that there are many.
            model = model.with_tallies(by_bin, by_snapshot, FIRST_RATE if rank < most / 2 else LEAST_RATE)
            if most:
                basis[:, : power.shape[1]], strengths[: power.shape[1]] = _strongest_first(power / say)
            if rank == turn == 0 and model.repeated().any():
                blocks = map_threads(partial(Rows, model=model), parts)
            elif change / cells < 3 * SETTLED and (turn or 0 < rank < most):
                break
        if rank >= most / 2 and sum(rows.trusted.sum() for rows in blocks) > (1 - 4 * CLEAN) * sample.size:
            break  # more patterns would have next to nothing to mend
    model = model.with_patterns(basis, strengths)
    map_threads(partial(_refit, model=model), blocks)
    return model, blocks


def _refit(rows: Rows, model: FaultModel) -> float:
    rows.use(model)
    rows.project(model.rank)
    return rows.judge()


def _round(rows: Rows, model: FaultModel, tracked: np.ndarray, typical: float, stride: int) -> tuple:
    """One round on one block: its change, its tallies, and its part of a power step on `tracked`."""
    change = _refit(rows, model) * len(rows.scale)
    by_bin = kernels.tally_faults(
        rows.bins, rows.values, rows.fitted, rows.trust, rows.judged_scale, model.width, stride
    )
    tallies = rows.by_snapshot()
    doubted = np.flatnonzero(tallies[1] < 0.7 * (1 - rows.doubt()) * tallies[0])
    residuals = (rows.values[:, doubted] - rows.fitted[:, doubted]) * (rows.bins[:, doubted] != kernels.GAP)
    rows.move()
    coefficients = rows.fitted @ tracked
    noisiness = np.zeros(len(tracked), np.float32)
    noisiness[doubted] = _noisiness(residuals, coefficients[:, : min(len(coefficients) // 6, 16)])
    # A cell that is all noise must not earn a pattern of its own.
    say = np.minimum(1, 2 * typical / rows.scale) ** 2
    return (
        change,
        by_bin,
        np.vstack([tallies, noisiness]),
        rows.fitted.T @ (coefficients * say[:, None]),
        say.sum(),
    )


def _noisiness(residuals: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """For each snapshot: negative if the field's own maps explain most of its residuals, else positive."""
    if not residuals.size:
        return np.zeros(residuals.shape[1])
    explained = np.square(np.linalg.qr(maps)[0].T @ residuals).sum(axis=0)
    return 0.6 - explained / np.square(residuals).sum(axis=0).clip(1e-30)


def _scales(blocks: list[Rows]) -> np.ndarray:
    return np.concatenate([rows.scale for rows in blocks])


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """An orthonormal basis of `vectors` with their means removed."""
    return np.linalg.qr(np.column_stack([np.ones(len(vectors), np.float32), vectors]))[0][:, 1:]


def _strongest_first(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The directions of a power step, and their strengths."""
    basis = _orthonormal(power)
    reduced = (basis.T @ power).astype(float)
    squares, turn = np.linalg.eigh(reduced @ reduced.T)
    return basis @ turn[:, ::-1], np.sqrt(squares[::-1].clip(0))
