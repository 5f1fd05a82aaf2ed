"""The constants of the search. Each trades time against how close to the best array it comes."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class SearchSettings:
    # The pool is an even sample of a larger field, whose neighbouring cells say nearly the same.
    # By the number of new sensors: tens do as well from a smaller one, and hundreds need a choice.
    pool_sensors: tuple[int, ...] = (32, 80, 500, 1000)
    pool_sites: tuple[int, ...] = (2048, 640, 4000, 4000)
    # Validation folds and bootstrap draws need only a typical array, from a smaller pool.
    quick_pool_sites: tuple[int, ...] = (384, 384, 1000, 2000)
    least_pool_share: float = 1 / 8  # a site with many layers costs more to score, and the pool shrinks
    outstanding_share: float = 1 / 16  # of the pool's size: the liveliest sites, and the cheapest, join it
    targeted_share: float = 1 / 4  # likewise, of sites inside a target or an index

    # Within a budget, greedy choice ranks sites by gain / price ** power, once for each power.
    price_powers: tuple[float, ...] = (0.0, 0.5, 1.0)

    sweeps: int = 3  # of exchanges over all the sensors; 0 switches them off
    least_exchange_gain: float = 1e-4  # of the variance that is left
    exchange_work: float = 1e7  # readings² × sites × sweeps: a large array gets fewer sweeps, or none

    # Random restarts are for small problems: they fall with the square of sites × sensors, from this size.
    restarts: int = 40
    restart_size: int = 320
    packing_attempts: int = 200  # when greedy choice leaves no room for the last sensors

    # The error of real moorings is assumed, and a large array would crowd together to average it out. It is
    # placed for a share of that error, √(unhedged / sensors). On forward splits of SST records this costs up
    # to 2% if the assumed error is right, and gains up to 6% if the readings are better.
    unhedged_sensors: float = 2.5
    fewest_hedged: int = 10  # a smaller array stays the best for its stated error
    guess_doubt: float = 0.2  # see `Hedge`; more would pass over sites that are worth having

    # Within one year, all that drifts seems to be correlated, and sensors would crowd where eddies are
    # strongest. They are placed under a taper, unless the record's own keeps less than `tapered_enough` at
    # the field's radius. On forward splits of sea level and salinity this gains 6 to 9%.
    short_years: float = 1.0
    short_taper: float = 0.9
    short_taper_radii: float = 0.5
    tapered_enough: float = 0.5

    # Local structure is scored on a sample of cells, which many sensors would fit too closely. They are
    # placed without it, if it leaves most of the covariance within their neighbourhood.
    many_sensors: int = 64
    mostly_global: float = 0.85
    neighbourhood: float = 8.0  # about three spacings, in units of the field's radius / √sensors

    further_sensors: int = 10  # the error curve runs this far past the array
    mapped_sites: int = 20_000  # alternatives on a finer grid take the value of the nearest of these

    def quick(self) -> SearchSettings:
        return replace(self, pool_sites=self.quick_pool_sites, restarts=0)


DEFAULT_SEARCH = SearchSettings()
