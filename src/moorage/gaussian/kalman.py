"""The state given the readings: each snapshot alone, a Kalman filter, or its smoother.

The smoother is the backward recursion of de Jong (1989), which inverts no state covariance. Errors that
last from step to step are further states. All states have the prior N(0, I).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from moorage.gaussian.algebra import cholesky, condition_on
from moorage.gaussian.observations import Observations, alike
from moorage.gaussian.state import State

Memory = Literal["both", "past", "none"]

WINDOW_VALUES = 2**23  # of covariances held at once; the filter runs twice over a longer record
MOST_ERROR_STATES = 128  # with more readings, errors average out across them more than over time
SAME_COVARIANCE = 1e-3  # two that differ by less, as correlations, share their error maps
RECENT_COVARIANCES = 3  # that a new one is compared with
LEAST_VARIANCE = 1e-8  # that counts in that comparison


@dataclass(frozen=True)
class StateEstimate:
    mean: np.ndarray  # (snapshots, state, sets of readings)
    covariances: list[np.ndarray]  # the distinct ones, each of one season
    which: np.ndarray  # (snapshots,) its covariance among those


class Step(NamedTuple):
    """What the filter knows after one snapshot. W whitens the innovation, and Z observes the state."""

    mean: np.ndarray
    covariance: np.ndarray
    innovation: np.ndarray  # W (y - Z a)
    observed: np.ndarray  # W Z
    seen: np.ndarray  # W Z P


class System:
    """The linear Gaussian system of one array and one record of readings."""

    def __init__(self, state: State, observations: Observations, memory: Memory) -> None:
        self.state, self.observations, self.memory = state, observations, memory
        self.season = state.prior.cycle.season(observations.clock)
        self.live = ~np.isnan(observations.anomalies)
        self.gaps = np.diff(observations.clock.steps, prepend=0).tolist()  # steps since the one before
        self.errors = list(observations.errors.values())
        self.epoch = observations.epoch
        lasting = any(errors.memory and errors.covariance.any() for errors in self.errors)
        self.has_error_states = memory != "none" and lasting and state.readings <= MOST_ERROR_STATES
        self.size = len(state.transition) + self.has_error_states * state.readings
        self._error_roots = [cholesky(errors.covariance) for errors in self.errors if self.has_error_states]
        self._power = cache(lambda gap: np.linalg.matrix_power(state.transition, gap))

    def measurement(self, snapshot: int) -> tuple[np.ndarray, np.ndarray]:
        """Z for the readings present, and the covariance of their errors that is not in the state."""
        live, epoch = self.live[snapshot], self.epoch[snapshot]
        noise = np.diag(self.observations.noise[snapshot, live])
        observe = np.zeros((len(noise), self.size))
        observe[:, : self.state.size] = self.state.observe(self.season[snapshot])[live]
        if self.has_error_states:
            observe[:, -self.state.readings :] = self._error_roots[epoch][live]
            return observe, noise
        return observe, noise + self.errors[epoch].covariance[live][:, live]

    def advance(self, snapshot: int, states: np.ndarray, transposed: bool = False) -> np.ndarray:
        """T @ states, for the transition T that leads to this snapshot."""
        gap, own = self.gaps[snapshot], len(self.state.transition)
        advanced = states * self.errors[self.epoch[snapshot]].memory ** gap
        advanced[:own] = (self._power(gap).T if transposed else self._power(gap)) @ states[:own]
        return advanced

    def solve(self, values: np.ndarray) -> StateEstimate:
        """For `values` (snapshots, readings, sets), which have the observations' gaps."""
        own = self.state.size
        mean, distinct = np.zeros((len(values), own, values.shape[2])), _Distinct(self)
        run = {"none": self._alone, "past": self._filtered, "both": self._smoothed}[self.memory]
        for snapshots, means, covariance in run(values):
            mean[snapshots] = means[..., :own, :]
            distinct.add(snapshots, covariance[:own, :own])
        return StateEstimate(mean, distinct.covariances, distinct.which)

    def _update(self, snapshot: int, mean: np.ndarray, covariance: np.ndarray, values: np.ndarray) -> Step:
        observe, noise = self.measurement(snapshot)
        cross = observe @ covariance
        whiten, seen = condition_on(cross @ observe.T + noise, cross)
        innovation = whiten @ (values[..., self.live[snapshot], :] - observe @ mean)
        return Step(
            mean + seen.T @ innovation, covariance - seen.T @ seen, innovation, whiten @ observe, seen
        )

    def _alone(self, values: np.ndarray) -> Iterator[tuple]:
        observations = self.observations
        for group in alike(self.season, observations.anomalies, observations.noise):
            step = self._update(group[0], np.zeros((self.size, 1)), np.eye(self.size), values[group])
            yield group, step.mean, step.covariance

    def _filter(self, values: np.ndarray, snapshots: range, step: Step | None) -> Iterator[Step]:
        identity = np.eye(self.size)
        for snapshot in snapshots:
            mean, covariance = np.zeros((self.size, values.shape[2])), identity
            if step is not None:
                # T P T' + Q, where Q = I - T T' keeps the prior as it is.
                learnt = self.advance(snapshot, self.advance(snapshot, identity - step.covariance).T)
                mean, covariance = self.advance(snapshot, step.mean), identity - (learnt + learnt.T) / 2
            step = self._update(snapshot, mean, covariance, values[snapshot])
            yield step

    def _filtered(self, values: np.ndarray) -> Iterator[tuple]:
        for snapshot, step in enumerate(self._filter(values, range(len(values)), None)):
            yield snapshot, step.mean, step.covariance

    def _smoothed(self, values: np.ndarray) -> Iterator[tuple]:
        count, own = len(values), self.state.size
        window = max(WINDOW_VALUES // self.size**2, int(count**0.5))
        starts = range(0, count, window)
        before = [None] + [
            step
            for snapshot, step in enumerate(self._filter(values, range(starts[-1]), None), start=1)
            if snapshot % window == 0
        ]
        # What the later readings say of the state, and its information: r and N.
        evidence, information = np.zeros((self.size, values.shape[2])), np.zeros((self.size, self.size))
        for start in reversed(starts):
            snapshots = range(start, min(start + window, count))
            steps = list(self._filter(values, snapshots, before.pop()))
            for snapshot in reversed(snapshots):
                mean, covariance, innovation, observed, seen = steps.pop()
                rows = covariance[:own]
                yield snapshot, mean[:own] + rows @ evidence, rows[:, :own] - rows @ information @ rows.T

                evidence = evidence + observed.T @ (innovation - seen @ evidence)
                through = seen @ information
                half = observed.T @ ((through @ seen.T + np.eye(len(seen))) @ observed / 2 - through)
                information = self.advance(snapshot, information + half + half.T, transposed=True)
                information = self.advance(snapshot, information.T, transposed=True)
                evidence = self.advance(snapshot, evidence, transposed=True)


class _Distinct:
    """Keeps each covariance once. They settle into a yearly cycle wherever the same readings go on."""

    def __init__(self, system: System) -> None:
        self.system, self.which = system, np.zeros(len(system.season), int)
        self.covariances: list[np.ndarray] = []
        self._recent: dict[tuple[int, bytes], list[int]] = {}

    def add(self, snapshots: np.ndarray | int, covariance: np.ndarray) -> None:
        first = np.ravel(snapshots)[0]
        recent = self._recent.setdefault((self.system.season[first], self.system.live[first].tobytes()), [])
        spread = np.sqrt(np.abs(covariance.diagonal()) + LEAST_VARIANCE)
        tolerance = SAME_COVARIANCE * spread * spread[:, None]
        for known in reversed(recent[-RECENT_COVARIANCES:]):
            if (np.abs(self.covariances[known] - covariance) <= tolerance).all():
                self.which[snapshots] = known
                return
        self.which[snapshots] = len(self.covariances)
        recent.append(len(self.covariances))
        self.covariances.append(covariance.astype(np.float32))
