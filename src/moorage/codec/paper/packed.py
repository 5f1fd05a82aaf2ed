"""The paper leaves the width of a value open. This gives its methods the fewest bits that they need."""

from __future__ import annotations

from itertools import product
from math import comb

import numpy as np

from moorage.codec.paper.fit import Trainer, coder_errors, snapshot_errors
from moorage.codec.paper.wire import Coder, deviations_of

ALLOWANCE = 0.05  # the share that rounding may add to a method's error
WIDTHS = range(3, 17)
REACHES = (0.999, 1)  # quantiles of the training values' sizes, beyond which a value is clipped


def packed(coder: Coder, trainer: Trainer, rows: np.ndarray) -> tuple[int, int, np.ndarray]:
    """The bits a value, the bytes a snapshot, and `rows` as they decode. Held-out rows choose the width."""
    centre = trainer.fitting.mean()

    def values_of(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return table.mean(axis=1, keepdims=True) - centre, coder.code(deviations_of(table))

    means, codes = values_of(trainer.fitting)

    def through(table: np.ndarray, bits: int, reach: float) -> np.ndarray:
        mean, code = values_of(table)
        largest = 2 ** (bits - 1) - 1
        mean_step = 2 * np.abs(means).max() / largest or 1.0  # later seasons may be warmer or colder
        code_steps = np.quantile(np.abs(codes), reach, axis=0) / largest + np.finfo(float).tiny
        code = np.rint(code.clip(-largest * code_steps, largest * code_steps) / code_steps) * code_steps
        return coder.rebuild(code) + np.rint(mean / mean_step).clip(-largest, largest) * mean_step + centre

    held_out = trainer.validation
    allowed = (1 + ALLOWANCE) * coder_errors(coder, held_out).mean()
    for bits, reach in product(WIDTHS, REACHES):
        if snapshot_errors(through(held_out, bits, reach), held_out).mean() <= allowed:
            break
    sent = bits * (1 + (coder.k if coder.sparse else coder.size))
    positions = (comb(coder.size, coder.k) - 1).bit_length() if coder.sparse else 0
    return bits, -(-(sent + positions) // 8), through(rows, bits, reach)
