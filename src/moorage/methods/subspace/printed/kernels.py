"""The two passes of a round of the printed algorithm, each over one block of rows.

Rows are normalised a tile at a time, and T, the residual and W exist only for that tile, in cache.
"""

import numpy as np
import scipy.linalg  # noqa: F401 (the BLAS behind `np.dot` here; a pass limits its threads only once it is loaded)

from moorage.blocks.compiled import compiled

F = np.float32
# Three tiles stay in a core's cache, and a product of this many factors of up to 2 fits a float32.
TILE_ROWS = 64
LARGEST_EXPONENT = F(40)  # exp(-40) is as good as 0, and is not yet a slow, denormal number
LOG_2 = F(np.log(2))
FLOAT32_BIAS, FLOAT32_FRACTION_BITS = 127, 23


@compiled
def step_block(
    block: np.ndarray,
    fill: np.ndarray,
    point: np.ndarray,
    zero: float,
    unit: float,
    slopes: np.ndarray,
    threshold: float,
) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray]]:
    """The proximal step on C from `point` (Eq. 23-24), with C transposed so that a row is a cell.

    The step is -`slopes` @ Xᵀ. The last row of `slopes` is instead a vector v for the power method.
    Returns the new C and its norms; and C @ X, with XᵀX v as a last row.
    """
    cells, rank = point.shape
    selection, norms = np.empty((cells, rank), F), np.empty(cells, F)
    images, buffer = np.zeros(slopes.shape, F), np.empty((TILE_ROWS, block.shape[1]), F)
    for start in range(0, cells, TILE_ROWS):
        tile = _normalised(block[start : start + TILE_ROWS], fill[start:], F(zero), F(unit), buffer)
        moved = np.dot(tile, slopes.T)
        for i in range(len(tile)):
            squares = F(0)
            for k in range(rank):
                moved[i, k] = max(point[start + i, k] - moved[i, k], F(0))
                squares += moved[i, k] * moved[i, k]
            norm = np.sqrt(squares)
            norms[start + i] = max(norm - F(threshold), F(0))
            shrink = norms[start + i] / norm if norm > threshold else F(0)
            for k in range(rank):
                moved[i, k] *= shrink
                selection[start + i, k] = moved[i, k]
        images += np.dot(moved.T, tile)
    return (selection, norms), (images,)


@compiled
def weigh_block(
    block: np.ndarray,
    fill: np.ndarray,
    zero: float,
    unit: float,
    inverse: np.ndarray,
    readings: np.ndarray,
    change: np.ndarray,
    beta: float,
    gamma: float,
    probe: np.ndarray,
    keep_weights: bool,
) -> tuple[tuple[np.ndarray], tuple[np.ndarray, ...]]:
    """T = X @ `inverse`ᵀ (Eq. 28), R = X - T @ `readings`, W (Eq. 32), and the sums that a round needs.

    Returns W, if it is to be kept; and the fields of `rounds.Sums`. An empty `probe` skips WᵀW `probe`.
    """
    rank, snapshots = readings.shape
    errors, cost, gram = np.zeros(snapshots, F), np.zeros(1), np.zeros((rank, rank))
    descent, curvature = np.zeros((rank, snapshots), F), np.zeros((rank, snapshots), F)
    probed, kept = np.zeros(len(probe), F), np.empty((len(block) * keep_weights, snapshots), F)
    buffers = np.empty((3, TILE_ROWS, snapshots), F)
    for start in range(0, len(block), TILE_ROWS):
        raw = block[start : start + TILE_ROWS]
        values = _normalised(raw, fill[start:], F(zero), F(unit), buffers[0])
        transform = np.dot(values, inverse.T)
        fitted = np.dot(transform, readings, buffers[1][: len(raw)])
        shift = np.dot(transform, change, buffers[2][: len(raw)])
        cost[0] += _weigh_in_place(raw, values, fitted, shift, errors, F(beta), F(gamma))
        weighted_residual, weights, weighted_shift = values, fitted, shift
        descent += np.dot(transform.T, weighted_residual)
        curvature += np.dot(transform.T, weighted_shift)
        gram += np.dot(transform.T, transform)
        if len(probe):
            probed += np.dot(np.dot(weights, probe), weights)
        if keep_weights:
            kept[start : start + len(raw)] = weights
    return (kept,), (errors, descent, curvature, gram, cost, probed)


@compiled
def _normalised(rows: np.ndarray, fill: np.ndarray, zero: F, unit: F, buffer: np.ndarray) -> np.ndarray:
    for i in range(len(rows)):
        usual = fill[i]
        for j in range(rows.shape[1]):
            value = rows[i, j]
            buffer[i, j] = ((value if value == value else usual) - zero) / unit
    return buffer[: len(rows)]


@compiled
def _weigh_in_place(
    raw: np.ndarray,
    values: np.ndarray,
    fitted: np.ndarray,
    shift: np.ndarray,
    errors: np.ndarray,
    beta: F,
    gamma: F,
) -> float:
    """Turn `values` into W ⊙ R, `fitted` into W and `shift` into W ⊙ `shift`, and return the entries' cost.

    At its best weight an entry costs w r²/2 + E(w) = min(β, r²/2) - γ log(1 + tail), with
    tail = exp(-|β - r²/2| / γ). A gap weighs 0 and costs nothing.
    """
    total, product = 0.0, np.ones(raw.shape[1], F)  # one logarithm then serves a whole column
    for i in range(len(raw)):
        capped = F(0)
        for j in range(raw.shape[1]):
            present, residual = raw[i, j] == raw[i, j], values[i, j] - fitted[i, j]
            half_square = F(0.5) * residual * residual if present else F(0)
            tail = _exp_minus(abs(beta - half_square) / gamma) if present else F(0)
            weight = (F(present) if half_square < beta else tail) / (F(1) + tail)
            values[i, j], fitted[i, j] = weight * residual, weight
            shift[i, j] *= weight
            errors[j] += weight * residual * residual
            capped += min(beta, half_square)
            product[j] *= F(1) + tail
        total += float(capped)
    for factor in product:
        total -= gamma * np.log(factor)
    return total


@compiled
def _exp_minus(x: F) -> F:
    """exp(-x) to 4 parts in a million, as 2ⁿ times a Taylor series: unlike `np.exp`, that vectorises."""
    exponent = -min(x, LARGEST_EXPONENT)
    doublings = np.floor(exponent / LOG_2 + F(0.5))
    y = exponent - doublings * LOG_2
    series = F(1) + y * (F(1) + y * (F(1 / 2) + y * (F(1 / 6) + y * (F(1 / 24) + y * F(1 / 120)))))
    return series * np.int32((np.int32(doublings) + FLOAT32_BIAS) << FLOAT32_FRACTION_BITS).view(np.float32)
