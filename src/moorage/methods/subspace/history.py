"""What both solvers record of each round, for `Design.history`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Round(NamedTuple):
    objective: float  # what the solver maximises, penalties included
    misfit: float  # Σ w r² alone, which no rescaling of C can change
    moved: int  # sensors that are not among those of the start
    selected_cells: int  # non-zero columns of C
    restarted: int = 0  # 1 if the printed algorithm redid its step without momentum


def history_of(rounds: Sequence[Round]) -> dict[str, np.ndarray]:
    return dict(zip(Round._fields, map(np.array, zip(*rounds, strict=True)), strict=True))
