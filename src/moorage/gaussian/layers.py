"""How alike a field's layers are at one place.

The record's step-to-step changes say it. On TAO's strings, what neighbouring moorings cannot foretell is
about as alike from depth to depth as those changes are.
"""

import numpy as np

from moorage.cleaning.modes import Modes
from moorage.gaussian.algebra import cholesky, square_root

COLUMNS = 256  # the most places that are looked at


def layer_patterns(modes: Modes, changes: np.ndarray) -> np.ndarray:
    """(layers, layers), whose rows' products are the correlations, from the modes' covariance of changes."""
    layer, own = modes.layer, len(changes) - modes.shifts  # the shifts are not the record's
    place = np.cumsum(np.diff(layer, prepend=layer[0]) <= 0) - 1  # a site's cells come in layer order
    column, beyond = np.divmod(place, place[-1] // COLUMNS + 1)
    rows, patterns = np.flatnonzero(beyond == 0), square_root(changes[:own, :own])
    columns = np.zeros((layer.max() + 1, column[-1] + 1, patterns.shape[1]))
    columns[layer[rows], column[rows]] = modes.loadings[rows, :own] @ patterns
    root = cholesky(np.tensordot(columns, columns, ((1, 2), (1, 2))))
    return root / np.linalg.norm(root, axis=1, keepdims=True)
