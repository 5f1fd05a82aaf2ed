"""The constants of cleaning. To see what one earns, give `compress` a changed copy.

Sizes are in *anomalies*, the rms of what the calendar does not explain in a layer, or in *spreads*, the
robust standard deviation of its cells about their medians, seasons included.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sampling:
    """How much of a record is learnt from."""

    learning_values: int = 2**18  # enough for 32 patterns, and quick
    learning_cells: tuple[int, int] = (48, 96)  # the fewest in a very long record, and in any other
    learning_memory: int = 2**21  # values, beyond which a record is very long
    basis_cells: int = 1024  # whose patterns become the modes
    basis_values: tuple[int, int] = (2**19, 2**22)  # a short record affords more cells, a large field too
    basis_share: float = 1 / 64  # of a large field's cells
    basis_memory: int = 3 * 2**23  # values; a very long record makes do with fewer cells
    cells_a_mode: int = 4
    power_steps: int = 2
    least_coverage: float = 0.25  # of the usual; a barer snapshot would teach the model its own guesses


@dataclass(frozen=True)
class Fitting:
    """How each value is predicted, and how long that is refined."""

    ranks: tuple[int, ...] = (2, 6, 16, 32)  # a fault must stand out before a pattern can be spared for it
    snapshots_a_pattern: int = 5
    cells_a_pattern: int = 4
    settling_snapshots: int = 128  # enough to measure a cell's scale and links
    settling_rounds: int = 4  # the most with neighbours alone
    pattern_rounds: int = 3  # the most at each rank, while judging
    close_prediction: float = 0.5  # anomalies; neighbours this good have exposed the faults
    filling_rounds: int = 6  # and while filling gaps, whose middles are slow to settle
    settled: float = 0.1  # a smaller relative change in the predictions' error ends the rounds
    settled_gaps: float = 0.02
    tolerance: float = 0.15  # anomalies; a guess with a smaller error needs no patterns
    negligible: float = 0.1  # anomalies; an error this small could not matter, so it is never held a fault
    first_negligible: float = 0.03  # spreads; the same, before the size of the anomalies is known
    first_rate: float = 0.2  # of false values; until the fit is good, they hide in its errors
    most_rate: float = 0.6
    least_odds: float = 0.004  # for a false value, per standard deviation: doubt begins at about four
    volatility: float = 0.8  # the share of a squared step that widens the next prediction, as at a front
    stern_volatility: float = 0.3  # where many cells have lasting faults, which must not pass for fronts
    stern_odds: float = 0.006  # in place of `least_odds` there
    short_record: int = 100  # snapshots; with fewer, most of a cell's values may be false by chance
    close_neighbours: float = 0.55  # spreads; cells that differ by less are judged against each other
    closer_in_time: float = 0.7  # else against their own past and future, if steps in time are this much less


@dataclass(frozen=True)
class Evidence:
    """What it takes to call a value false. When in doubt, it is kept."""

    scattered_rate: float = 0.005  # of lone outliers; fewer are dealt with one by one
    independence: float = 0.3  # of their overall rate, among good neighbours and at every level of the field
    scattered_surprise: float = 6.0  # their median, in standard deviations; the tails of noise reach about 4
    scattered_size: float = 8.0  # and in those of the closest predictions, which no discarding can narrow
    runaway: float = 0.03  # more doubts than this, without scattered faults, call for a gentler look
    one_sided: float = 0.9  # the share of a skewed variable's outliers that lie on one side
    skew: float = 2.0  # its upper 5% lie this much further from the median than its lower 5%, or the reverse
    long_tail: float = 2.6  # (q90 - q10) / (q50 - q10) of their sizes: 2 if uniform, 3.7 if exponential
    skewed_margin: float = 30.0  # times their 99th percentile, beyond which even they are not credible
    least_departure: float = 3.0  # anomalies, for a single fault
    least_surprise: float = 8.0  # standard deviations of the prediction
    tail_chance: float = 1e-5  # of so large a surprise, by the power law that the others follow
    alone: float = 0.5  # of its departure, by which a single fault stands out from the adjacent cells
    alone_if_skewed: float = 0.95  # since the peak of a bloom is steep
    gross_departure: float = 2.0  # times the range of the trusted values; false even if neighbours share it
    failed_cell: float = 0.01  # the share of a cell's values in lasting faults, beyond which all doubts count
    failed_record: float = 0.25  # the share of cells with such faults, beyond which they count in every cell
    least_offset: float = 1.5  # anomalies, for a patch
    corner_share: float = 5e-4  # of the values, at the corners of patches; with fewer, none is looked for
    patch_share: float = 0.01  # of a block's values, in patches; a rarer one may be a true event
    placeholder_share: float = 0.01  # of all values
    noisy_snapshot: float = 0.6  # the share of suspect values in a snapshot of noise
    fewest_cells: int = 8  # to judge a whole snapshot by


@dataclass(frozen=True)
class Settings:
    sampling: Sampling = Sampling()
    fitting: Fitting = Fitting()
    evidence: Evidence = Evidence()


DEFAULTS = Settings()
