"""From a faulty record to `Modes`: learn on a sample of cells, then make one pass over all of them.

The modes are time series: the leading EOFs of the cleaned sample, by randomised subspace iteration (Halko,
Martinsson and Tropp 2011). Every cell's loadings are the projection of its own clean record on them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from moorage.blocks.passes import Matrix, Outputs, map_threads, reduce_rows, row_blocks, take_rows
from moorage.cleaning import rows as loops
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.layers import Cleaners, Transform, sample_strips
from moorage.cleaning.learn import anomaly_variances
from moorage.cleaning.modes import Modes
from moorage.cleaning.settings import DEFAULTS, Sampling, Settings
from moorage.field.clock import Clock

FULL_SHIFT = 0.5  # of its layer's scale; a cell that varies less, as under ice, shifts less with the layer
CANCELLATION = 1e-3  # a smaller share of a sum of squares cannot be found by subtraction in single precision


@dataclass(frozen=True)
class _Basis:
    """What each block is compressed by."""

    usable: np.ndarray  # the snapshots that count
    series: np.ndarray  # (usable snapshots, modes), orthonormal
    scales: dict[int, float]  # the size of each layer's anomalies, in its cleaner's unit
    tails: np.ndarray | None  # see `Modes`


def compress(
    data: Matrix,
    clock: Clock,
    layer: np.ndarray,
    modes: int,
    seed: int,
    clean: bool = True,
    transform: Transform | None = None,
    settings: Settings = DEFAULTS,
) -> Modes:
    """`clean=False` trusts every value, and only fills gaps. `transform` is applied before anything else."""
    cleaners = Cleaners.learn(data, clock, layer, clean, transform, settings)
    basis = _learn_basis(data, clock, layer, modes, cleaners, settings.sampling, np.random.default_rng(seed))
    by_cell, (by_snapshot,) = reduce_rows(_compress_block, data, layer, cleaners=cleaners, basis=basis)
    offset, scale, loadings, unresolved, distrust, guessed = by_cell
    present, distrusted = by_snapshot
    snapshots, layers = len(basis.series), len(basis.scales)
    return Modes(
        offset=offset,
        layer=layer.astype(np.int32),
        scale=scale,
        loadings=loadings,
        scores=np.pad(basis.series.astype(float) * np.sqrt(snapshots), [(0, 0), (0, layers)]),
        shifts=layers,
        unresolved=unresolved,
        clock=clock[basis.usable],
        cell_distrust=distrust,
        snapshot_distrust=distrusted / present.clip(1),
        cell_guessed=guessed,
        tails=basis.tails,
    )


def _compress_block(block: np.ndarray, layer: np.ndarray, cleaners: Cleaners, basis: _Basis) -> Outputs:
    snapshots, modes = basis.series.shape
    offset = np.empty(len(block))
    scale, unresolved, distrust, guessed = np.empty((4, len(block)), np.float32)
    loadings = np.zeros((len(block), modes + len(basis.scales)), np.float32)
    by_snapshot = np.zeros((2, block.shape[1]), np.float32)
    for index, rows, repair in cleaners.repair(block, layer, basis.usable):
        unit, size = cleaners.by_layer[index].unit, basis.scales[index]
        offset[rows], scale[rows] = unit * _centre(repair.values), unit * size
        coefficients, missed = _project(repair.values, basis.series)
        coefficients /= np.float32(size * np.sqrt(snapshots))
        loadings[rows, :modes] = coefficients
        shift = np.minimum(1, np.sqrt(np.vecdot(coefficients, coefficients)) / FULL_SHIFT)
        loadings[rows, modes + list(basis.scales).index(index)] = shift
        # A guess is a mean, and lacks the variance that the true value had about it.
        unresolved[rows] = (missed + repair.guess_variance) / (size**2 * snapshots)

        present, distrusted, known = by_row = np.empty((3, len(coefficients)), np.float32)
        loops.tally(block[rows], repair.trust, basis.usable.astype(np.float32), by_row, by_snapshot)
        distrust[rows], guessed[rows] = distrusted / present.clip(1), 1 - known / snapshots
    return (offset, scale, loadings, unresolved, distrust, guessed), (by_snapshot,)


def _centre(values: np.ndarray) -> np.ndarray:
    """Remove each row's mean, in place, and return it."""
    means = np.empty(len(values))
    loops.centre(values, means)
    return means


def _project(departures: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's coefficients on the orthonormal `series`, and the sum of the squares that they miss."""
    coefficients, total = departures @ series, np.vecdot(departures, departures)
    missed = total - np.vecdot(coefficients, coefficients)
    if len(close := np.flatnonzero(missed < CANCELLATION * total)):
        residuals = departures[close] - coefficients[close] @ series.T
        missed[close] = np.vecdot(residuals, residuals)
    return coefficients, missed


def _learn_basis(
    data: Matrix,
    clock: Clock,
    layer: np.ndarray,
    modes: int,
    cleaners: Cleaners,
    sampling: Sampling,
    rng: np.random.Generator,
) -> _Basis:
    usable = cleaners.usable_snapshots(sampling.least_coverage)
    harmonics = np.linalg.qr(Cycle.of(clock[usable]).harmonics(clock[usable]))[0].astype(np.float32)
    count = _sample_size(data.shape, len(cleaners.by_layer), modes, sampling)
    samples, scales, tails = [], {}, np.ones(layer.max() + 1) if cleaners.transform else None
    for index in cleaners.by_layer:
        rows, chosen = sample_strips(np.flatnonzero(layer == index), count, rng)
        sample = _clean_departures(data, rows, chosen, layer, cleaners, usable)
        # The few rows that cleaning failed on must neither set the scale nor take the modes.
        variances, most = anomaly_variances(sample, harmonics)
        scales[index] = float(np.sqrt(np.minimum(variances, most).mean())) or 1.0
        if tails is not None:
            tails[index] = _tail(sample, harmonics)
        sample /= (scales[index] * np.sqrt(np.maximum(variances / most, 1)))[:, None]
        samples.append(sample)
    sample = np.concatenate(samples) if len(samples) > 1 else samples[0]
    return _Basis(usable, _leading_series(sample, modes, sampling.power_steps, rng), scales, tails)


def _tail(departures: np.ndarray, harmonics: np.ndarray) -> float:
    """How much further than a Gaussian's the middle 95% of the anomalies reach."""
    squares = np.square(departures - departures @ harmonics @ harmonics.T)
    squares /= squares.mean(axis=1, keepdims=True) + 1e-30
    return max(float(np.sqrt(np.quantile(squares, 0.95))) / 1.96, 1.0)


def _sample_size(shape: tuple[int, int], layers: int, modes: int, sampling: Sampling) -> int:
    """How many cells of each layer the modes are learnt from."""
    cells, snapshots = shape
    values = int(np.clip(sampling.basis_share * cells * snapshots, *sampling.basis_values))
    affordable = sampling.basis_memory // (snapshots * layers)
    return max(min(max(sampling.basis_cells, values // snapshots), affordable), sampling.cells_a_mode * modes)


def _clean_departures(
    data: Matrix,
    rows: np.ndarray,
    chosen: np.ndarray,
    layer: np.ndarray,
    cleaners: Cleaners,
    usable: np.ndarray,
) -> np.ndarray:
    """The `chosen` of some rows of one layer, clean and about their means."""
    sample, place = np.empty((chosen.sum(), usable.sum()), np.float32), np.cumsum(chosen) - 1

    def clean(part: slice) -> None:
        ((_, _, repair),) = cleaners.repair(take_rows(data, rows[part]), layer[rows[part]], usable)
        sample[place[part][chosen[part]]] = repair.values[chosen[part]]

    map_threads(clean, row_blocks(len(rows), len(usable)))
    _centre(sample)
    return sample


def _leading_series(values: np.ndarray, count: int, steps: int, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal time series that span the strongest patterns."""
    cells, snapshots = values.shape
    if snapshots <= count:
        return np.eye(snapshots, dtype=np.float32)
    if cells <= count:
        return np.linalg.qr(values.T)[0]
    series = values.T @ rng.standard_normal((cells, count), np.float32)
    for _ in range(steps):
        # Columns are made orthonormal on the shorter side, where that costs least.
        maps = values @ np.linalg.qr(series)[0] if snapshots < cells else np.linalg.qr(values @ series)[0]
        series = values.T @ maps
    return np.linalg.qr(series)[0]
