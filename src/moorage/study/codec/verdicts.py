"""The claims of Abu Alsheikh et al. 2015, each judged by a stated rule on the study's trials."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pandas as pd

LOW_RATIO, HIGH_RATIO = 0.4, 0.7  # of K/L
BASELINES = ["pca", "pca_largest", "dft", "dct", "dictionary"]

# Whether the claim holds, the measured figures, and their spread.
Finding = tuple[bool, str, str]


class NotRun(Exception):
    """The study lacks a trial that the claim needs."""


def _select(results: pd.DataFrame, query: str) -> pd.DataFrame:
    found = results.query(query)
    if found.empty:
        raise NotRun
    return found


def _by_k(results: pd.DataFrame, method: str, column: str, ratio: str = "<= 1") -> pd.DataFrame:
    """A row a fold and a column a K."""
    found = _select(results, f"experiment == 'sparsity' and method == '{method}' and k / size {ratio}")
    return found.pivot(index="fold", columns="k", values=column)


def _listed(values: pd.Series, form: str = ".3g") -> str:
    return ", ".join(f"{value:{form}}" for value in values)


def _at(table: pd.DataFrame) -> str:
    return f"at K = {', '.join(map(str, table.columns))}"


def exact_sparsity(results: pd.DataFrame) -> Finding:
    most = _by_k(results, "ssae", "most_active")
    return (most.max() <= most.columns).all(), f"at most {_listed(most.max())} {_at(most)}", ""


def no_dead_neurons(method: str, results: pd.DataFrame) -> Finding:
    dead = _by_k(results, method, "dead_neurons")
    return (
        not dead.any(axis=None),
        f"{_listed(dead.mean())} dead {_at(dead)}",
        f"up to {dead.max().max():.0f}",
    )


def not_near_zero(results: pd.DataFrame) -> Finding:
    shares = _by_k(results, "ssae", "near_zero", f"<= {LOW_RATIO}")
    return (shares.mean() < 0.1).all(), f"{_listed(shares.mean(), '.1%')} {_at(shares)}", ""


def beats(baseline: str, results: pd.DataFrame) -> Finding:
    ours, theirs = (_by_k(results, method, "rmse", f"<= {LOW_RATIO}") for method in ("ssae", baseline))
    return (
        (ours.mean() < theirs.mean()).all(),
        f"ssae {_listed(ours.mean())}; {baseline} {_listed(theirs.mean())} {_at(ours)}",
        f"lower in {_listed((ours < theirs).sum())} of {len(ours)} folds",
    )


def alike_when_dense(results: pd.DataFrame) -> Finding:
    low, high = (
        pd.DataFrame({name: _by_k(results, name, "rmse", ratio).mean() for name in ["ssae", *BASELINES]})
        for ratio in (f"<= {LOW_RATIO}", f"> {HIGH_RATIO}")
    )
    wide, narrow = low.iloc[0].max() - low.iloc[0].min(), high.iloc[-1].max() - high.iloc[-1].min()
    return (
        narrow < wide / 4,
        f"range {wide:.2g} at K = {low.index[0]}, {narrow:.2g} at K = {high.index[-1]}",
        "",
    )


def sensing_recovers(results: pd.DataFrame) -> Finding:
    plain, sensed = (_by_k(results, name, "rmse", f"<= {LOW_RATIO}") for name in ("ssae", "ssae_cs"))
    counts = _by_k(results, "ssae_cs", "values_sent", f"<= {LOW_RATIO}") - 1
    added = sensed.mean() / plain.mean() - 1
    return (
        (added <= 0.05).all() and counts.max().max() < results["stations"].iloc[0],
        f"adds {_listed(added, '.1%')} with M = {_listed(counts.median())} {_at(plain)}",
        f"at most {_listed((sensed / plain - 1).max(), '.1%')} in a fold",
    )


def gamma_helps(results: pd.DataFrame) -> Finding:
    errors = _select(results, "experiment == 'gamma'").pivot(index="fold", columns="gamma", values="rmse")
    mean = errors.mean()
    best, least = mean.idxmin(), mean.index[0]
    return (
        mean[best] < 0.99 * mean[least] and best != mean.index[-1],
        f"{mean[best]:.3g} at the best γ, {best:g}; {mean[least]:.3g} at {least:g}; "
        f"{mean.iloc[-1]:.3g} at {mean.index[-1]:g}",
        f"sd {errors[best].std():.2g}",
    )


def gamma_falls(results: pd.DataFrame) -> Finding:
    chosen = _by_k(results, "ssae", "gamma")
    if chosen.shape[1] < 2:
        raise NotRun
    return chosen.median().iloc[0] > chosen.median().iloc[-1], f"{_listed(chosen.median())} {_at(chosen)}", ""


def trains_faster(results: pd.DataFrame) -> Finding:
    ours, theirs = (
        _select(results, f"experiment == 'timing' and method {test} 'ssae'").iloc[0] for test in ("==", "!=")
    )
    return (
        ours["seconds"] < theirs["seconds"],
        f"ssae {ours['seconds']:.2g} s with its search for γ; DictionaryLearning {theirs['seconds']:.3g} s",
        f"one run, in CPU seconds; RMSE {ours['rmse']:.3g} and {theirs['rmse']:.3g}",
    )


def denoises(results: pd.DataFrame) -> Finding:
    noisy = _select(results, "experiment == 'overcomplete' and noise > 0 and size == stations")
    before, after = noisy["input_rmse"], noisy["rmse"]
    return (
        after.mean() < before.mean(),
        f"{before.mean():.3g} in, {after.mean():.3g} out",
        f"sd {after.std():.2g}",
    )


def overcomplete(noisy: bool, results: pd.DataFrame) -> Finding:
    """With noise the claim is that some L > N is better than L = N; without, that some L > N is worse."""
    found = _select(results, f"experiment == 'overcomplete' and noise {'>' if noisy else '=='} 0")
    errors = found.pivot(index="fold", columns="size", values="rmse")
    if errors.shape[1] < 2:
        raise NotRun
    change = errors.mean() / errors.mean().iloc[0] - 1
    return (
        change.min() < -0.01 if noisy else change.max() > 0.01,
        f"{_listed(errors.mean())} at L = {', '.join(map(str, errors.columns))}",
        f"sd up to {errors.std().max():.2g}",
    )


_DEAD = "each neuron is active for some snapshot, in each fold and at each K"
CLAIMS: list[tuple[str, str, Callable[[pd.DataFrame], Finding]]] = [
    ("No code has more than K active neurons", "true of every snapshot", exact_sparsity),
    ("No neuron is always off", _DEAD, partial(no_dead_neurons, "ssae")),
    ("No neuron is always off, from random weights", _DEAD, partial(no_dead_neurons, "ssae_random")),
    (
        "Active values are not near zero",
        f"under a tenth are below 0.01, at each K/L ≤ {LOW_RATIO}",
        not_near_zero,
    ),
    *[
        (
            f"The SSAE beats {name} on sparse codes",
            f"lower mean RMSE at each K/L ≤ {LOW_RATIO}",
            partial(beats, name),
        )
        for name in BASELINES
    ],
    (
        f"All methods are alike above K/L = {HIGH_RATIO}",
        "the range of their RMSEs is under a quarter of that at the least K",
        alike_when_dense,
    ),
    (
        "Compressive sensing recovers the code",
        f"it adds at most 5% with M < N, at each K/L ≤ {LOW_RATIO}",
        sensing_recovers,
    ),
    (
        "A tuned γ lowers the error",
        "the best γ is inside the sweep, and 1% better than the least",
        gamma_helps,
    ),
    (
        "The best γ falls as K/L rises",
        "the median chosen γ is higher at the least K than at the greatest",
        gamma_falls,
    ),
    (
        "The SSAE trains faster than dictionary learning",
        "less CPU time than the paper's learner",
        trains_faster,
    ),
    ("The SSAE removes noise", "its output is nearer the clean values than its input is", denoises),
    ("Overcomplete codes help with noise", "some L > N is 1% better than L = N", partial(overcomplete, True)),
    (
        "Overcomplete codes can harm without noise",
        "some L > N is 1% worse than L = N",
        partial(overcomplete, False),
    ),
]


def judge(results: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for claim, rule, test in CLAIMS:
        try:
            holds, measured, spread = test(results)
            verdict = "holds" if holds else "does not hold"
        except NotRun:
            verdict, measured, spread = "not tested", "", ""
        rows.append((claim, verdict, measured, spread, rule))
    return pd.DataFrame(rows, columns=["claim", "verdict", "measured", "spread", "rule"])


def overcomplete_table(results: pd.DataFrame) -> pd.DataFrame:
    groups = results.query("experiment == 'overcomplete'").groupby(["noise", "size", "k"], as_index=False)
    return groups.agg(rmse=("rmse", "mean"), rmse_sd=("rmse", "std"), input_rmse=("input_rmse", "mean"))
