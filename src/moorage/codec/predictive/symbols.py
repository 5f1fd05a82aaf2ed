"""Readings and times as symbols of one small alphabet, each followed by some plain bits."""

import numpy as np

from moorage.blocks.compiled import compiled

ALPHABET = 32

# A reading's symbol is 0 for no residual, 2c + 1 or 2c + 2 for a positive or negative one of size class c,
# GAP, LITERAL for a value that is sent exactly as a float64, or REPEAT for the station's last literal.
CLASS_BITS = np.array([0, 0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 16, 24, 40])
CLASS_STARTS = 1 + np.cumsum(1 << CLASS_BITS) - (1 << CLASS_BITS)
GAP, LITERAL, REPEAT = 29, 30, 31
READING_BITS = np.concatenate([[0], np.repeat(CLASS_BITS, 2), [0, 64, 0]])
_STARTS = np.concatenate([[0], np.repeat(CLASS_STARTS, 2), [0, 0, 0]])
_SIGNS = np.concatenate([[0], np.tile([1, -1], len(CLASS_BITS)), [0, 0, 0]])

# A time's symbol is 0 when it is as expected. Otherwise it names a unit and a width for the signed delay.
TIME_UNITS = np.array([86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1000, 1])  # in microseconds
_DELAY_BITS = np.array([4, 10, 18, 30, 64])
TIME_BITS = np.concatenate([[0], np.tile(_DELAY_BITS, len(TIME_UNITS)), [0]])
_UNITS = np.concatenate([[0], np.repeat(TIME_UNITS, len(_DELAY_BITS)), [0]])
_ALL_BUT_SIGN = (1 << 63) - 1


@compiled
def split_residual(residual: int) -> tuple[int, int]:
    size, classes = abs(residual), 0
    while classes < len(CLASS_STARTS) and CLASS_STARTS[classes] <= size:
        classes += 1
    symbol = 2 * classes - (residual > 0)
    return symbol, size - _STARTS[symbol]


@compiled
def join_residual(symbol: int, bits: int) -> int:
    return _SIGNS[symbol] * (_STARTS[symbol] + bits)


@compiled
def fold(number: int) -> int:
    """0, −1, 1, −2, … become 0, 1, 2, 3, …, in 64 bits."""
    return (number << 1) ^ (number >> 63)


@compiled
def unfold(bits: int) -> int:
    return ((bits >> 1) & _ALL_BUT_SIGN) ^ -(bits & 1)


@compiled
def split_delay(delay: int) -> tuple[int, int]:
    if delay == 0:
        return 0, 0
    unit = width = 0
    while delay % TIME_UNITS[unit]:
        unit += 1
    bits = fold(delay // TIME_UNITS[unit])
    while width < len(_DELAY_BITS) - 1 and bits >> _DELAY_BITS[width]:
        width += 1
    return 1 + unit * len(_DELAY_BITS) + width, bits


@compiled
def join_delay(symbol: int, bits: int) -> int:
    return _UNITS[symbol] * unfold(bits)
