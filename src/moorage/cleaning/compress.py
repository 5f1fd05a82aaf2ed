"""From a faulty record to `Modes`: learn on a sample of cells, then make one pass over all of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moorage.blocks.passes import Matrix, map_threads, reduce_rows, spread_sample, take_rows
from moorage.cleaning.cycle import Cycle
from moorage.cleaning.faults import FaultModel
from moorage.cleaning.learn import learn_faults
from moorage.cleaning.modes import Modes
from moorage.cleaning.rows import Rows, clean_rows
from moorage.errors import InputError
from moorage.field.clock import Clock

SAMPLE_CELLS = 1024
SAMPLE_VALUES = (2**19, 2**23)  # a short record affords more cells, and a large field deserves more
FEWEST_SNAPSHOTS = 4

# Takes a block of rows and the layer of each row, and returns a new block. It must be picklable.
Transform = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Layer:
    """What is learnt of one variable at one depth. Its values are divided by `unit` to be cleaned."""

    unit: np.float32  # a power of two near their size, so that squares fit in single precision
    faults: FaultModel
    scale: float  # the size of its anomalies, in those units
    usual_count: float  # of a cell's trusted values
    usual_variance: float  # of a cell, seasons included, in units of scale²


def compress(
    data: Matrix,
    clock: Clock,
    layer: np.ndarray,
    modes: int,
    seed: int,
    clean: bool = True,
    transform: Transform | None = None,
) -> Modes:
    """`clean=False` trusts every value, and only fills gaps. `transform` is applied before anything else."""
    rng = np.random.default_rng(seed)
    cells, snapshots = data.shape
    values = np.clip(cells // 64 * snapshots, *SAMPLE_VALUES)
    size = max(SAMPLE_CELLS, values // snapshots, 4 * modes)
    indices = [int(index) for index in np.flatnonzero(np.bincount(layer))]
    picked = np.sort(
        np.concatenate([spread_sample(np.flatnonzero(layer == index), size, rng) for index in indices])
    )
    sample = take_rows(data, picked)
    if transform:
        sample = transform(sample, layer[picked]).astype(np.float32, copy=False)
    parts = [sample[layer[picked] == index] for index in indices]
    units = [_unit(part) for part in parts]
    learnt = [learn_faults(part / unit, rng, clean) for part, unit in zip(parts, units, strict=True)]
    del sample, parts

    usable = np.any([_usable_snapshots(blocks) for _, blocks in learnt], axis=0)
    if usable.sum() < FEWEST_SNAPSHOTS:
        raise InputError(
            f"robust needs at least {FEWEST_SNAPSHOTS} snapshots with data, but the field has {usable.sum()}"
        )
    layers, cleaned = {}, []
    for index, unit in zip(indices, units, strict=True):
        faults, blocks = learnt.pop(0)
        anomalies = np.concatenate(map_threads(lambda rows: _anomalies(rows, usable)[1], blocks))
        spread = _standardise(anomalies, clock[usable])
        count = np.median(np.concatenate([rows.trusted for rows in blocks]))
        layers[index] = Layer(unit, faults, spread, float(count), float(anomalies.var()))
        cleaned.append(anomalies)
    basis = _leading_patterns(np.concatenate(cleaned), modes, rng)
    del blocks, anomalies, cleaned

    (offset, scale, loadings, unresolved, distrust, guessed), (by_snapshot, blind) = reduce_rows(
        _compress_block, data, layer, layers=layers, usable=usable, basis=basis, transform=transform
    )
    present, trusted = by_snapshot
    return Modes(
        offset=offset,
        layer=layer.astype(np.int32),
        scale=scale,
        loadings=loadings,
        scores=np.pad(basis.astype(float) * np.sqrt(len(basis)), [(0, 0), (0, len(layers))]),
        shifts=len(layers),
        unresolved=unresolved,
        # Snapshots that were dropped were all guesswork, and do not count.
        guessed=float(np.clip((blind[0] / cells - np.count_nonzero(~usable)) / usable.sum(), 0, 1)),
        clock=clock[usable],
        cell_distrust=distrust,
        cell_guessed=guessed,
        snapshot_distrust=((present - trusted) / present.clip(1)).clip(0, 1),
    )


def _compress_block(
    block: np.ndarray,
    layer: np.ndarray,
    layers: dict[int, Layer],
    usable: np.ndarray,
    basis: np.ndarray,
    transform: Transform | None,
) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    if transform:
        block = transform(block, layer).astype(np.float32, copy=False)
    offset = np.empty(len(block))
    scale, unresolved, distrust, guessed = np.empty((4, len(block)), np.float32)
    loadings = np.zeros((len(block), basis.shape[1] + len(layers)), np.float32)
    by_snapshot = np.zeros((2, block.shape[1]), np.float32)
    blind = np.zeros(1)
    for index in np.unique(layer):
        mine, own = layer == index, layers[index]
        rows = clean_rows(np.divide(block if mine.all() else block[mine], own.unit, order="C"), own.faults)
        by_snapshot += rows.by_snapshot()[:2]
        guessed[mine] = 1 - rows.trust @ usable.astype(np.float32) / usable.sum()
        mean, anomalies = _anomalies(rows, usable)
        blind += rows.blind
        coefficients = anomalies @ basis
        anomalies -= coefficients @ basis.T
        offset[mine], scale[mine] = own.unit * mean, own.unit * own.scale
        coefficients /= np.float32(own.scale * np.sqrt(len(basis)))
        loadings[mine, : basis.shape[1]] = coefficients
        # A cell that never varies does not shift with the rest.
        loadings[mine, basis.shape[1] + list(layers).index(index)] = np.minimum(
            1, 2 * np.linalg.norm(coefficients, axis=1)
        )
        unresolved[mine] = np.einsum("it,it->i", anomalies, anomalies) / (own.scale**2 * len(basis))
        # A cell that was seldom seen may vary as much as any other, whatever its few values say.
        seldom = rows.trusted < 0.3 * own.usual_count
        unresolved[mine] += seldom * own.usual_variance / (1 + rows.trusted / 4)
        distrust[mine] = ((rows.present - rows.trusted) / rows.present.clip(1)).clip(0, 1)
    return (offset, scale, loadings, unresolved, distrust, guessed), (by_snapshot, blind)


def _unit(sample: np.ndarray) -> np.float32:
    sizes = np.abs(sample.ravel()[:: sample.size // 4096 | 1])
    sizes = sizes[sizes > 0]
    return np.float32(2.0 ** np.round(np.log2(np.median(sizes))) if sizes.size else 1)


def _usable_snapshots(blocks: list[Rows]) -> np.ndarray:
    """A snapshot with hardly a trusted value would only teach the model its own guesses."""
    trusted = np.sum([rows.by_snapshot()[1] for rows in blocks], axis=0)
    return trusted > max(0.25 * np.quantile(trusted, 0.75), 0.5)


def _anomalies(rows: Rows, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each clean row's mean, and its departures from that, in the usable snapshots."""
    values = rows.repaired() if usable.all() else rows.repaired().compress(usable, axis=1)
    mean = values.mean(axis=1, keepdims=True)
    values -= mean
    return rows.centre + mean[:, 0].astype(float), values


def _standardise(values: np.ndarray, clock: Clock) -> float:
    """Divide `values` by the size of what the calendar does not explain, and return that size."""
    terms = np.linalg.qr(Cycle.of(clock).harmonics(clock))[0].astype(np.float32)
    total = np.einsum("it,it->i", values, values)
    left = np.maximum(total - np.square(values @ terms).sum(axis=1), 0.01 * total)
    # The few rows that cleaning failed on must neither set the size nor take the modes.
    most = 4 * np.quantile(left, 0.9) or np.inf
    size = float(np.sqrt(np.minimum(left, most).mean() / values.shape[1])) or 1.0
    values *= (np.sqrt(np.minimum(1, most / left.clip(1e-30))) / size).astype(np.float32)[:, None]
    return size


def _leading_patterns(values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal time series that span the strongest patterns, by a randomised range finder."""
    cells, snapshots = values.shape
    if snapshots <= count:
        return np.eye(snapshots, dtype=np.float32)
    if cells <= count:
        return np.linalg.qr(values.T)[0]
    basis = np.linalg.qr(values.T @ rng.standard_normal((cells, count), np.float32))[0]
    for _ in range(2):
        basis = np.linalg.qr(values.T @ (values @ basis))[0]
    return basis
