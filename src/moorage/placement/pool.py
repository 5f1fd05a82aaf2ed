"""The pool: the sites among which one search chooses."""

import numpy as np

from moorage.blocks.passes import spread_sample
from moorage.gaussian.prior import Prior
from moorage.placement.settings import SearchSettings
from moorage.placement.siting import Siting

LEAST_SITES_A_SENSOR = 2


def layered_size(sites: int, siting: Siting, settings: SearchSettings) -> int:
    """How many of this field's sites can be scored in the time of `sites` with one layer."""
    return int(sites * max(2 / (siting.most_layers + 1), settings.least_pool_share))


def choose_pool(prior: Prior, siting: Siting, count: int, seed: int, settings: SearchSettings) -> np.ndarray:
    """The existing sensors, then enough free sites to choose `count` new ones from."""
    size = int(np.interp(count, settings.pool_sensors, settings.pool_sites))
    size = max(layered_size(size, siting, settings), LEAST_SITES_A_SENSOR * count)
    sites, rng = np.flatnonzero(siting.free_sites()), np.random.default_rng(seed)
    if len(sites) > size:
        # An even sample would miss a few sites that stand out: lively, cheap or targeted ones.
        cells = siting.cell_of(sites)
        merits = [np.bincount(siting.site, prior.modes.variance)[cells]]
        merits += [] if siting.cost is None else [-siting.price_of(sites)]
        most = int(size * settings.outstanding_share)
        parts = [sites[_highest(merit, most)] for merit in merits]
        for focus in (siting.target, siting.index):
            if focus is not None:
                inside = np.bincount(siting.site, focus)[cells]
                parts.append(
                    spread_sample(sites[inside > inside.mean()], int(size * settings.targeted_share), rng)
                )
        sites = np.unique(np.concatenate([spread_sample(sites, size, rng), *parts]))
    return np.concatenate([siting.fixed, sites])


def _highest(merit: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest are, without sorting the rest. Of equals, the first are taken."""
    good = np.flatnonzero(merit >= np.partition(merit, -count)[-count])
    return good[np.argsort(-merit[good], kind="stable")[:count]]
