"""The odds of each symbol in each context: counts from training, backed by a heavy-tailed guess."""

import numpy as np

from moorage.codec.predictive import symbols as sym
from moorage.codec.predictive.predictor import (
    MORE_ROW,
    NOT_SENT,
    ONE,
    REMAINDER_ROW,
    SPREAD_CLASSES,
    SPREAD_EDGES,
    TABLE_ROWS,
    TIME_ROW,
)
from moorage.codec.predictive.range_coder import PRECISION

TABLE_TOTAL = (1 << PRECISION) - sym.ALPHABET  # each symbol gets one share more
GUESS_WEIGHT = 40  # the guess counts as this many symbols seen
# The odds of GAP, LITERAL and REPEAT in each of the predictor's four situations.
UNREAD_GUESS = np.array([[0.002, 0, 0], [0.45, 0.01, 0.04], [0.9, 0.01, 0.04], [0.05, 0.001, 0]])
WIDENING = np.array([1, 2, 8, 1.5])  # of the residuals, likewise
OFF_GRID_GUESS = 0.1
# That a packet ends or goes on: after its first snapshot, and after a later one. Ending costs under a byte.
MORE_ODDS = (7, 1), (1, 127)
FLOOR = 1e-5  # no surprise costs more than 17 bits


def learn_tables(tables: np.ndarray, symbols: np.ndarray, reach: float) -> np.ndarray:
    """From the table and symbol of each entry that was sent. A remainder is usually up to `reach` in size."""
    sent = tables != NOT_SENT
    counts = np.bincount(tables[sent] * sym.ALPHABET + symbols[sent], minlength=TABLE_ROWS * sym.ALPHABET)
    counts = counts.reshape(TABLE_ROWS, sym.ALPHABET)
    odds = np.zeros(counts.shape)
    odds[:TIME_ROW] = _reading_odds(counts[:TIME_ROW].reshape(-1, SPREAD_CLASSES, sym.ALPHABET))
    odds[TIME_ROW] = counts[TIME_ROW] + counts[TIME_ROW].sum() / 2000 + 0.1
    odds[TIME_ROW + 1, 0] = 1  # a key frame's time is in its packet's header
    odds[MORE_ROW : MORE_ROW + 2, :2] = MORE_ODDS
    odds[REMAINDER_ROW:] = counts[REMAINDER_ROW:] + GUESS_WEIGHT * _remainder_guess(reach)
    odds = _shares(_shares(odds) + FLOOR)
    shares = (odds * TABLE_TOTAL).astype(np.int64)
    shares[np.arange(TABLE_ROWS), shares.argmax(axis=1)] += TABLE_TOTAL - shares.sum(axis=1)
    return shares


def _remainder_guess(reach: float) -> np.ndarray:
    """A reading is nearly always on the grid. After one that is not, it may be anywhere."""
    in_class = np.clip(reach + 1 - sym.CLASS_STARTS, 0, 1 << sym.CLASS_BITS)
    anywhere = _shares(np.concatenate([[1], np.repeat(in_class, 2), [0, 0, 0]]))
    return np.array(
        [(1 - OFF_GRID_GUESS) * (np.arange(sym.ALPHABET) == 0) + OFF_GRID_GUESS * anywhere, anywhere]
    )


def _reading_odds(counts: np.ndarray) -> np.ndarray:
    """From counts by situation × spread class × symbol."""
    spread = np.append(SPREAD_EDGES, SPREAD_EDGES[-1]) / ONE
    scale = (0.15 + 0.8 * spread[:, None]) * WIDENING[:, None, None]
    beyond = (1 + ((sym.CLASS_STARTS - 0.5) / scale) ** 2 / 2) ** -1.25  # the share of residuals past a class
    in_class = -np.diff(beyond, append=0)
    guess = np.concatenate([1 - beyond[..., :1], np.repeat(in_class / 2, 2, axis=-1)], axis=-1)

    odds = np.zeros(counts.shape)
    odds[..., : sym.GAP] = counts[..., : sym.GAP]
    # Which way the training years leant says little of later ones.
    up, down = slice(1, sym.GAP, 2), slice(2, sym.GAP, 2)
    odds[..., up] = odds[..., down] = (odds[..., up] + odds[..., down]) / 2
    odds[..., : sym.GAP] += GUESS_WEIGHT * guess

    seen = counts.sum(axis=1)
    unread = (seen[:, sym.GAP :] + GUESS_WEIGHT * UNREAD_GUESS) / (
        seen.sum(axis=1, keepdims=True) + GUESS_WEIGHT
    )
    unread = np.maximum(unread, UNREAD_GUESS / 4)[:, None]
    odds = _shares(odds) * np.maximum(1 - unread.sum(axis=-1, keepdims=True), 0.005)
    odds[..., sym.GAP :] = unread
    return odds.reshape(-1, sym.ALPHABET)


def _shares(odds: np.ndarray) -> np.ndarray:
    return odds / odds.sum(axis=-1, keepdims=True)
