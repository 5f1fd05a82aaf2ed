"""Which snapshots each fold learns from, and which it holds out."""

from __future__ import annotations

from math import ceil

import numpy as np

from moorage.gaussian.learning import Record

BLOCKS = 5
MOST_MARGIN = 0.5  # of a block, that is left out on either side of it
ORIGINS = (0.6, 0.8)  # the shares of a record of few states that its folds learn from

Split = tuple[np.ndarray, np.ndarray]


def splits_of(record: Record, decorrelation: float) -> list[Split]:
    """(learnt, held out). The last split holds out the end of the record, and so looks forward.

    A block inside the record would be foretold by its neighbours on both sides, as no future is. So it gets
    margins of `decorrelation` steps, or else, where the memory outlasts any margin, only one side.
    """
    count = len(record)
    if record.has_few_states:
        ends = np.unique(np.rint(np.multiply(ORIGINS, count)).astype(int))
        forward = [(np.arange(end), np.arange(end, min(end + ceil(count / BLOCKS), count))) for end in ends]
        backward = [(count - 1 - learnt[::-1], count - 1 - held[::-1]) for learnt, held in forward]
        return backward + forward
    splits = []
    for held in np.array_split(np.arange(count), min(BLOCKS, count)):
        inside = held[0] > 0 and held[-1] < count - 1
        margin = int(min(decorrelation, MOST_MARGIN * len(held))) * inside
        splits.append((np.r_[: max(held[0] - margin, 0), held[-1] + 1 + margin : count], held))
    return splits
