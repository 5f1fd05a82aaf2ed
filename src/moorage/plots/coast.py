"""Land outlines, for maps of stations. A gridded field shows its own land mask instead.

land.npz is Natural Earth 4.1's land at 1:50 million, which is in the public domain
(naturalearthdata.com), as Mike Bostock's world-atlas 2.0.2 redistributes it. `steps` holds the differences
between successive (longitude, latitude) points in units of `STEP_DEGREES`, and `starts` holds the first
point of each ring. A ring's longitudes run on across the dateline.
"""

from functools import cache
from importlib.resources import files

import numpy as np

STEP_DEGREES = 0.005
LEAST_SPAN = 0.5  # degrees; on a smaller map, an outline this coarse would put buoys ashore
POINTS_ACROSS = 1500  # finer detail than this does not show


def land_rings(west: float, east: float, south: float, north: float) -> list[np.ndarray]:
    """Closed rings of (longitude, latitude) that fill the land in a box."""
    if max(east - west, north - south) < LEAST_SPAN:
        return []
    corner, size = np.array([west, south]), np.array([east - west, north - south])
    rings, lows, highs = _rings()
    found = []
    for turn in (-720, -360, 0, 360, 720):
        shift = np.array([turn, 0])
        for at in np.flatnonzero(((highs + shift > corner) & (lows + shift < corner + size)).all(axis=1)):
            # Points outside are pressed onto a margin, which leaves the part inside as it was.
            ring = np.round(((rings[at] + shift - corner) / size).clip(-0.1, 1.1) * POINTS_ACROSS)
            ring = ring[np.r_[True, np.diff(ring, axis=0).any(axis=1)]]
            if len(ring) > 3:
                found.append(corner + ring * size / POINTS_ACROSS)
    return found


@cache
def _rings() -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """The rings, and each one's least and greatest coordinates."""
    with files(__package__).joinpath("land.npz").open("rb") as file, np.load(file) as stored:
        points, starts = stored["steps"].cumsum(axis=0) * STEP_DEGREES, stored["starts"]
    return (
        np.split(points, starts[1:]),
        np.minimum.reduceat(points, starts),
        np.maximum.reduceat(points, starts),
    )
