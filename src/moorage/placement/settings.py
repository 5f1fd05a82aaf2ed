"""The constants of the search. Each trades time against how close to the best array it comes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    # The pool is an even sample of a larger field, whose neighbouring cells say nearly the same.
    pool_sites: int = 2048
    pool_sites_a_sensor: int = 4  # at least, so that a large array still has a choice
    fold_sites: int = 384  # the pool of a validation fold, which needs only a typical array
    fold_sites_a_sensor: int = 2
    least_pool_share: float = 1 / 8  # a site with many layers costs more to score, and the pool shrinks
    outstanding_share: float = 1 / 16  # of the pool's size: the liveliest sites, and the cheapest, join it
    targeted_share: float = 1 / 4  # likewise, of sites inside a target or an index

    # Within a budget, greedy choice ranks sites by gain / price ** power, once for each power.
    price_powers: tuple[float, ...] = (0.0, 0.5, 1.0)

    sweeps: int = 3  # of exchanges over all the sensors; 0 switches them off
    least_exchange_gain: float = 1e-4  # of the variance that is left
    most_exchange_work: float = 1e7  # readings² × sites; a larger array gains little, and skips them

    # Random restarts are for small problems: they fall with the square of sites × sensors, from this size.
    restarts: int = 40
    restart_size: int = 320
    packing_attempts: int = 200  # when greedy choice leaves no room for the last sensors

    further_sensors: int = 10  # the error curve runs this far past the array
    mapped_sites: int = 20_000  # alternatives on a finer grid take the value of the nearest of these


DEFAULT_SEARCH = SearchSettings()
