"""A snapshot as bytes: its mean and its code at 16 bits a value, and the positions of a sparse code."""

from __future__ import annotations

from dataclasses import dataclass
from math import comb

import numpy as np

from moorage.codec.paper.baselines import Basis
from moorage.codec.paper.sensing import SensedSsae
from moorage.codec.paper.ssae import Ssae, largest

Coder = Basis | Ssae | SensedSsae
WORD_BITS = 16
LARGEST_WORD = 2 ** (WORD_BITS - 1) - 1
HEADROOM = 8  # later values may be this many times larger than any in training before they are clipped


@dataclass(frozen=True, eq=False)
class SnapshotCodec:
    """One of the paper's methods, with the scales of its 16-bit words."""

    coder: Coder
    offsets: np.ndarray  # each station's training mean
    mean_step: float
    code_step: float

    @classmethod
    def scaled_to(cls, coder: Coder, rows: np.ndarray) -> SnapshotCodec:
        mean_reach = np.abs(rows - rows.mean()).max()
        code_reach = np.abs(coder.code(deviations_of(rows))).max()
        steps = (HEADROOM * float(reach or 1.0) / LARGEST_WORD for reach in (mean_reach, code_reach))
        return cls(coder, rows.mean(axis=0), *steps)

    @property
    def values_sent(self) -> int:
        return 1 + (self.coder.k if self.coder.sparse else self.coder.size)

    @property
    def position_bytes(self) -> int:
        """The fewest bytes that can say which k entries of a code are in use."""
        return ((comb(self.coder.size, self.coder.k) - 1).bit_length() + 7) // 8 if self.coder.sparse else 0

    @property
    def payload_bytes(self) -> int:
        return 2 * self.values_sent + self.position_bytes

    def pack(self, rows: np.ndarray) -> list[bytes]:
        codes = self.coder.code(deviations_of(rows))
        positions = [b""] * len(rows)
        if self.coder.sparse:
            used, length = largest(codes, self.coder.k), self.position_bytes
            codes = codes[used].reshape(len(rows), -1)
            chosen = np.nonzero(used)[1].reshape(len(rows), -1).tolist()
            positions = [_rank(entries).to_bytes(length) for entries in chosen]
        means = rows.mean(axis=1) - self.offsets.mean()
        words = np.column_stack([means / self.mean_step, codes / self.code_step])
        words = np.rint(words).clip(-LARGEST_WORD, LARGEST_WORD).astype(">i2")
        return [row.tobytes() + position for row, position in zip(words, positions, strict=True)]

    def unpack(self, payloads: list[bytes]) -> np.ndarray:
        length = 2 * self.values_sent
        words = np.frombuffer(b"".join(payload[:length] for payload in payloads), ">i2")
        words = words.reshape(len(payloads), self.values_sent)
        codes = words[:, 1:] * self.code_step
        if self.coder.sparse:
            k, size = self.coder.k, self.coder.size
            chosen = [_unrank(int.from_bytes(payload[length:]), k, size) for payload in payloads]
            codes, values = np.zeros((len(payloads), size)), codes
            np.put_along_axis(codes, np.array(chosen), values, axis=1)
        return self.coder.rebuild(codes) + words[:, :1] * self.mean_step + self.offsets.mean()


def deviations_of(rows: np.ndarray) -> np.ndarray:
    """Each snapshot less its mean, which every method sends apart."""
    return rows - rows.mean(axis=1, keepdims=True)


def _rank(entries: list[int]) -> int:
    """The place of an ascending set among all sets of its size (the combinatorial number system)."""
    return sum(comb(entry, place) for place, entry in enumerate(entries, 1))


def _unrank(rank: int, k: int, size: int) -> list[int]:
    entries = []
    for entry in reversed(range(size)):
        if k and comb(entry, k) <= rank:
            entries.append(entry)
            rank, k = rank - comb(entry, k), k - 1
    return entries[::-1]
