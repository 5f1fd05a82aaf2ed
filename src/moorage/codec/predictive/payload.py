"""Snapshots to the bytes of one payload, and back."""

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.codec.predictive.predictor import (
    BITS,
    MORE,
    NOT_SENT,
    READINGS,
    SYMBOL,
    TABLE,
    TIME,
    Predictor,
    Rows,
    advance,
    choose_tables,
    new_workspace,
)
from moorage.codec.predictive.range_coder import (
    ends_here,
    put,
    put_bits,
    seal,
    sealed_length,
    take,
    take_bits,
)
from moorage.codec.predictive.symbols import GAP, READING_BITS, TIME_BITS

MOST_BYTES_AN_ENTRY = 12  # a symbol of 24 bits, 64 plain bits, and the coder's rounding


@compiled
def write_payload(
    coder: np.ndarray,
    out: np.ndarray,
    predictor: Predictor,
    state: np.ndarray,
    rows: Rows,
    first: int,
    count: int,
    room: int,
) -> tuple[int, int]:
    """Write `count` rows from `first` on, and give that count and the payload's length.

    If they take over `room` bytes, the count is instead a smaller one to try, and the rest is of no use.
    """
    frame, features = new_workspace(len(predictor.step))
    starts = predictor.starts
    for done in range(count):
        more = done + 1 < count
        choose_tables(predictor, state, done > 0, frame)
        advance(predictor, state, frame, features, rows, first + done, True)
        frame[MORE, SYMBOL] = more
        for entry in range(len(frame)):
            if _is_sent(frame, entry):
                table, symbol = frame[entry, TABLE], frame[entry, SYMBOL]
                put(coder, out, starts[table, symbol], starts[table, symbol + 1] - starts[table, symbol])
        for entry in range(TIME, len(frame)):
            if _is_sent(frame, entry):
                put_bits(coder, out, frame[entry, BITS], _bit_count(frame[entry, SYMBOL], entry))
        if sealed_length(coder) + more > room:  # saying that no more follow takes up to a byte
            return max(done, int(more)), 0
    return count, seal(coder, out)


@compiled
def read_payload(
    coder: np.ndarray, payload: bytes, predictor: Predictor, state: np.ndarray, rows: Rows
) -> tuple[int, int]:
    """Fill `rows`, and give their count and the payload's length; zeros if no encoder wrote these bytes.

    Whatever follows the payload has no effect.
    """
    frame, features = new_workspace(len(predictor.step))
    starts = predictor.starts
    for row in range(len(rows.times)):
        choose_tables(predictor, state, row > 0, frame)
        for entry in range(len(frame)):
            if _is_sent(frame, entry):
                frame[entry, SYMBOL] = take(coder, payload, starts[frame[entry, TABLE]])
        for entry in range(TIME, len(frame)):
            if _is_sent(frame, entry):
                frame[entry, BITS] = take_bits(coder, payload, _bit_count(frame[entry, SYMBOL], entry))
        length = sealed_length(coder)
        if length > len(payload) + frame[MORE, SYMBOL] or frame[MORE, SYMBOL] > 1:
            break
        advance(predictor, state, frame, features, rows, row, False)
        if not frame[MORE, SYMBOL]:
            return (row + 1, length) if ends_here(coder) else (0, 0)
    return 0, 0


@compiled
def _is_sent(frame: np.ndarray, entry: int) -> bool:
    """A remainder is sent only for a station with a grid, and only beside a residual."""
    residual = entry - (len(frame) - READINGS) // 2
    return frame[entry, TABLE] != NOT_SENT and (residual < READINGS or frame[residual, SYMBOL] < GAP)


@compiled
def _bit_count(symbol: int, entry: int) -> int:
    return TIME_BITS[symbol] if entry == TIME else READING_BITS[symbol]
