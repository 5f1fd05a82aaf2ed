"""The constants of the learnt model. benchmarks/constants.py chooses them inside training years."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # A record holds far more independent changes than states, and they show the patterns that it barely has.
    change_share: float = 0.4  # of the covariance, that has the patterns of the step-to-step changes
    variance_states: float = 5.0  # the independent states that half outweigh the changes' variances
    shift_variance: float = 8.0  # of a whole layer's shift, as a multiple of the first unobserved EOF's
    deep_share: float = 0.7  # of that shift and of the kernel, that spans the layers as the changes do
    trend_kept: float = 0.3  # most of a fitted trend is slow variability, which will not last
    season_sharpness: float = 2.0  # of the von Mises window over neighbouring seasons

    coupled_eofs: int = 20  # that drive each other in the linear inverse model; the rest only persist
    tracked_eofs: int = 24  # whose amplitudes the smoother carries from step to step
    # A short record's mean follows its slow changes, which so seem to fade sooner than they do. The last
    # map lasts longer by the factor 1 + this / the record's independent states.
    hidden_memory: float = 2.0

    # Later years surprise more than held-out blocks do. Variances are multiplied by the allowance plus
    # `states_allowance` / √(independent states), and by a power of the forward block's errors over the rest.
    allowance: float = 1.1
    states_allowance: float = 0.35
    forward_weight: float = 0.5
    few_states: float = 4.0  # with fewer, a fold learns from one side of its block alone

    # The readings' own surprises adjust the error bars; see `liveliness`.
    level_readings: float = 30.0  # that the prior is worth, against their lasting level
    level_weight: float = 0.75  # the power of that level: the sensors stand at only a few of the places
    snapshot_readings: float = 30.0  # that the lasting level is worth, against one snapshot's

    # The values that validation chooses among.
    ridges: tuple[float, ...] = (1e-4, 0.3, 3.0, 30.0)
    nuggets: tuple[float, ...] = (1e-8, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0)
    shifts: tuple[float, ...] = (0.0, 0.1, 0.3, 1.0)  # for a record of few states
    seasonalities: tuple[float, ...] = (0.0, 0.5, 0.8)
    taper_shares: tuple[float, ...] = (0.0, 0.1, 0.3, 0.6, 0.9)
    taper_lengths: tuple[float, ...] = (1.0, 2.0, 4.0, 8.0, 16.0)  # times the record's correlation length
    kernel_shares: tuple[float, ...] = (0.0, 0.003, 0.03, 0.1, 0.3, 0.6)
    kernel_lengths: tuple[float, ...] = (0.3, 0.6, 1.0, 1.7, 3.0)  # likewise
    few_states_kernel: float = 0.1  # the least share for a record of few states, whose folds may be lucky
    unaided_weight: float = 0.3  # of the log variance with no readings, since sensors fail
    optimism_cost: float = 0.25  # in log variance, for each squared log of true over claimed variance
    least_local_gain: float = 0.02  # of held-out variance; less is within the luck of the blocks


DEFAULT_MODEL = Settings()
