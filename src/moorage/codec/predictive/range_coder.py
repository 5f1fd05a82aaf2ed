"""A range coder with 64 bits of state and 24-bit probabilities.

A payload is a number in [0, 1), written as bytes. Each symbol narrows the interval that the number must lie
in. A coder is an array: the 64 bits of the interval's low end that are not yet written, its width, how many
bytes come before those bits and, when reading, the payload's own 64 bits at that place.
"""

import numpy as np

from moorage.blocks.compiled import compiled

PRECISION = 24
PIECE = 16  # plain bits go in pieces of at most this many, low piece first
LOW, WIDTH, POSITION, POINT = range(4)
WORD_BYTES = 4  # the bytes that leave the state at once

# numba would turn an unsigned number and a signed one into a float.
_ONE, _BYTE, _WORD, _TOP_BYTE, _PRECISION = np.array([1, 8, 32, 56, PRECISION], np.uint64)
_START = np.array([0, 2**64 - 1, 0, 0], np.uint64)


def new_writer() -> np.ndarray:
    return _START.copy()


def new_reader(payload: bytes) -> np.ndarray:
    coder = _START.copy()
    coder[POINT] = int.from_bytes(payload[:8].ljust(8, b"\0"))
    return coder


@compiled
def put(coder: np.ndarray, out: np.ndarray, start: int, size: int) -> None:
    """Write the symbol that owns `size` of the 2²⁴ shares, from `start` on."""
    scale = coder[WIDTH] >> _PRECISION
    _raise_low(coder, out, scale * np.uint64(start))
    coder[WIDTH] = scale * np.uint64(size)
    if not coder[WIDTH] >> _WORD:
        _emit(coder, out, WORD_BYTES)
        coder[WIDTH] <<= _WORD


@compiled
def take(coder: np.ndarray, payload: bytes, starts: np.ndarray) -> int:
    """Read a symbol, given the first share of each symbol and then 2²⁴."""
    share, symbol = _share(coder), 0
    while starts[symbol + 1] <= share:
        symbol += 1
    _move_on(coder, payload, starts[symbol], starts[symbol + 1] - starts[symbol])
    return symbol


@compiled
def put_bits(coder: np.ndarray, out: np.ndarray, value: int, count: int) -> None:
    for shift in range(0, count, PIECE):
        length = min(PIECE, count - shift)
        size = 1 << (PRECISION - length)
        put(coder, out, ((value >> shift) & ((1 << length) - 1)) * size, size)


@compiled
def take_bits(coder: np.ndarray, payload: bytes, count: int) -> int:
    value = 0
    for shift in range(0, count, PIECE):
        spare = PRECISION - min(PIECE, count - shift)
        piece = _share(coder) >> spare
        _move_on(coder, payload, piece << spare, 1 << spare)
        value |= piece << shift
    return value


@compiled
def sealed_length(coder: np.ndarray) -> int:
    """The payload's length in bytes, if it were to end here."""
    return int(np.int64(coder[POSITION])) + _ending(coder)[0]


@compiled
def seal(coder: np.ndarray, out: np.ndarray) -> int:
    """End with the fewest bytes that lie in the interval whatever follows them. Gives the length."""
    count, rounding, _ = _ending(coder)
    _raise_low(coder, out, rounding)
    _emit(coder, out, count)
    return int(np.int64(coder[POSITION]))


@compiled
def ends_here(coder: np.ndarray) -> bool:
    """Whether the payload that is being read has the bytes that `seal` would write now."""
    _, rounding, unit = _ending(coder)
    return coder[POINT] - coder[LOW] - rounding < unit


@compiled
def _ending(coder: np.ndarray) -> tuple[int, np.uint64, np.uint64]:
    """How many bytes end the payload, what rounds the low end up to them, and the worth of the last."""
    count, unit = 1, _ONE << _TOP_BYTE
    while True:
        rounding = (~coder[LOW] + _ONE) & (unit - _ONE)
        if rounding + unit <= coder[WIDTH]:
            return count, rounding, unit
        count, unit = count + 1, unit >> _BYTE


@compiled
def _raise_low(coder: np.ndarray, out: np.ndarray, amount: np.uint64) -> None:
    coder[LOW] += amount
    place, carry = np.int64(coder[POSITION]), coder[LOW] < amount
    while carry:
        place -= 1
        out[place] += 1
        carry = out[place] == 0


@compiled
def _emit(coder: np.ndarray, out: np.ndarray, count: int) -> None:
    for _ in range(count):
        out[coder[POSITION]] = coder[LOW] >> _TOP_BYTE
        coder[LOW] <<= _BYTE
        coder[POSITION] += _ONE


@compiled
def _share(coder: np.ndarray) -> int:
    """The share that the payload's number lies in. Only damage can take it past the last."""
    share = (coder[POINT] - coder[LOW]) // (coder[WIDTH] >> _PRECISION)
    return int(np.int64(min(share, (_ONE << _PRECISION) - _ONE)))


@compiled
def _move_on(coder: np.ndarray, payload: bytes, start: int, size: int) -> None:
    scale = coder[WIDTH] >> _PRECISION
    coder[LOW] += scale * np.uint64(start)
    coder[WIDTH] = scale * np.uint64(size)
    if not coder[WIDTH] >> _WORD:
        coder[LOW] <<= _WORD
        coder[WIDTH] <<= _WORD
        for _ in range(WORD_BYTES):
            place = np.int64(coder[POSITION]) + 8
            coder[POINT] = coder[POINT] << _BYTE | np.uint64(payload[place] if place < len(payload) else 0)
            coder[POSITION] += _ONE
