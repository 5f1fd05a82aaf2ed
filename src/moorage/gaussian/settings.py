"""The constants of the learnt model. benchmarks/constants.py scores them inside training years."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Settings:
    # What later years will have and a record lacks. Both vanish for a field that the sensors pin down.
    weak_gain: float = 1.5  # variance added to the weakest EOFs, as a multiple of their own
    shift_variance: float = 8.0  # of a whole layer's shift, as a multiple of the first unobserved EOF's
    trend_kept: float = 0.3  # most of a fitted trend is slow variability, which will not last
    season_sharpness: float = 2.0  # of the von Mises window over neighbouring seasons

    coupled_eofs: int = 20  # that drive each other in the linear inverse model; the rest only persist
    tracked_eofs: int = 24  # whose amplitudes the smoother carries from step to step

    # Later years surprise more than held-out blocks do. Variances are multiplied by the allowance, and by a
    # power of the forward block's errors over the others': one block is partly luck, and a calm one more so.
    allowance: float = 1.2
    forward_weight: float = 0.75
    calm_weight: float = 0.25

    # The values that validation chooses among.
    ridges: tuple[float, ...] = (1e-4, 0.3, 3.0, 30.0)
    nuggets: tuple[float, ...] = (1e-8, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0)
    seasonalities: tuple[float, ...] = (0.0, 0.5, 0.8)
    taper_shares: tuple[float, ...] = (0.0, 0.1, 0.3, 0.6, 0.9)
    taper_lengths: tuple[float, ...] = (1.0, 2.0, 4.0, 8.0, 16.0)  # times the record's correlation length
    kernel_shares: tuple[float, ...] = (0.0, 0.003, 0.03, 0.1, 0.3, 0.6)
    kernel_lengths: tuple[float, ...] = (0.3, 0.6, 1.0, 1.7, 3.0)  # likewise
    optimism_cost: float = 0.1  # in log variance, for each squared log of true over claimed variance
    least_local_gain: float = 0.02  # of held-out variance; less is within the luck of the blocks

    # Held-out blocks of a record with few independent states resemble the rest, and so ask for too little
    # of a kernel. With fewer than this many, its share is at least `short_kernel` / states, up to a most.
    few_states: float = 8.0
    short_kernel: float = 0.8
    most_short_kernel: float = 0.3

    def for_record(self, states: float) -> Settings:
        """For a record that holds this many independent states."""
        if states >= self.few_states:
            return self
        least = min(self.short_kernel / states, self.most_short_kernel)
        return replace(
            self,
            kernel_shares=tuple(share for share in self.kernel_shares if share >= least),
            kernel_lengths=self.kernel_lengths[1:],
            least_local_gain=-float("inf"),
        )
