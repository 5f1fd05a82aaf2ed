"""The claims of Abu Alsheikh et al. 2015, each judged by a stated rule under each reading that was run."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from moorage.codec.paper.fit import SENSING_ALLOWANCE
from moorage.study.codec.config import DICTIONARIES, STARTS
from moorage.study.judging import Claim, Finding, NotRun, Reading, judge

LOW_RATIO, HIGH_RATIO = 0.4, 0.7  # of K/L
SPARSE, DENSE = f"<= {LOW_RATIO}", f"> {HIGH_RATIO}"
MARGIN = 0.01  # of an error; a smaller change counts as none
FEW = 0.1  # of the active values, or of a histogram's height
CORRELATED = 0.5

START, DICTIONARY, PCA = "the SSAE", "the dictionary learner", "PCA"
# For each open choice, the method that runs under each reading of it.
METHODS = {
    START: STARTS,
    DICTIONARY: {"tuned": DICTIONARIES["tuned"], "at its defaults": DICTIONARIES["default"]},
    PCA: {"on the first K axes": "pca", "on the K largest": "pca_largest"},
}
RUN = "the claim"
RUNS = {"made of every run": "max", "made of the usual run": "median"}
GAUSSIAN, ONE_PEAK = "Gaussian-like", "meaning one peak"
WAYS = {choice: list(ways) for choice, ways in (METHODS | {RUN: RUNS}).items()}
WAYS[GAUSSIAN] = [ONE_PEAK, "meaning less skewed"]


class Evidence(NamedTuple):
    results: pd.DataFrame  # a row a trial and K
    trace: dict[str, Any]
    timed: bool = True

    def select(self, experiment: str, method: str, condition: str = "k > 0") -> pd.DataFrame:
        found = self.results.query(f"experiment == '{experiment}' and method == '{method}' and {condition}")
        if found.empty:
            raise NotRun
        return found

    def by_k(self, method: str, column: str, ratio: str = "<= 1") -> pd.DataFrame:
        """A row a fold and a column a K."""
        return self.select("sparsity", method, f"k / size {ratio}").pivot(
            index="fold", columns="k", values=column
        )


def _method(reading: Reading, choice: str = START) -> str:
    """The method that this reading makes of a choice. One that is not open names its method."""
    return METHODS[choice][reading[choice]] if choice in METHODS else choice


def _listed(values: pd.Series, form: str = ".3g") -> str:
    return ", ".join(f"{value:{form}}" for value in values)


def _at(table: pd.DataFrame) -> str:
    return f"at K = {', '.join(map(str, table.columns))}"


def correlated(evidence: Evidence, _: Reading) -> Finding:
    matrix = np.array(evidence.trace["correlations"])
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    median = np.median(pairs)
    return Finding(
        median > CORRELATED, f"median {median:.2f}", f"from {pairs.min():.2f} to {pairs.max():.2f}"
    )


def sphering_centres(evidence: Evidence, reading: Reading) -> Finding:
    raw, sphered = evidence.trace["raw"], evidence.trace["sphered"]
    for shape in (raw, sphered):
        density = np.pad(shape["density"], 1)
        shape["peaks"] = len(find_peaks(density, prominence=FEW * density.max())[0])
    alike = (
        sphered["peaks"] == 1
        if reading[GAUSSIAN] == ONE_PEAK
        else abs(sphered["skewness"]) < abs(raw["skewness"])
    )
    figures = (
        f"{key} {raw[key]:.3g} to {sphered[key]:z.2f}" for key in ("mean", "peaks", "skewness", "kurtosis")
    )
    return Finding(alike and abs(sphered["mean"]) < MARGIN, "; ".join(figures))


def exact_sparsity(evidence: Evidence, reading: Reading) -> Finding:
    most = evidence.by_k(_method(reading), "most_active")
    return Finding((most.max() <= most.columns).all(), f"at most {_listed(most.max())} {_at(most)}")


def no_dead_neurons(evidence: Evidence, reading: Reading) -> Finding:
    dead = evidence.by_k(_method(reading), "dead_neurons")
    return Finding(
        not dead.agg(RUNS[reading[RUN]]).any(),
        f"{_listed(dead.median())} dead {_at(dead)}",
        f"some in {np.count_nonzero(dead)} of {dead.size} runs",
    )


def not_near_zero(evidence: Evidence, reading: Reading) -> Finding:
    shares = evidence.by_k(_method(reading), "near_zero", SPARSE)
    return Finding((shares.mean() < FEW).all(), f"{_listed(shares.mean(), '.1%')} {_at(shares)}")


def beats(baseline: str, column: str, evidence: Evidence, reading: Reading) -> Finding:
    """Accuracy and speed are judged on the same runs of the same baseline."""
    if column == "seconds" and not evidence.timed:
        raise NotRun
    names = _method(reading), _method(reading, baseline)
    ours, theirs = (evidence.by_k(name, column, SPARSE) for name in names)
    return Finding(
        (ours.mean() < theirs.mean()).all(),
        f"{column}: {names[0]} {_listed(ours.mean())}; {names[1]} {_listed(theirs.mean())} {_at(ours)}",
        f"lower in {_listed((ours < theirs).sum())} of {len(ours)} folds",
    )


def alike_when_dense(evidence: Evidence, reading: Reading) -> Finding:
    names = [_method(reading, choice) for choice in (START, PCA, "dft", "dct", DICTIONARY)]
    low, high = (
        pd.DataFrame({name: evidence.by_k(name, "rmse", ratio).mean() for name in names})
        for ratio in (SPARSE, DENSE)
    )
    wide, narrow = np.ptp(low.iloc[0]), np.ptp(high.iloc[-1])
    return Finding(
        narrow < wide / 4, f"range {wide:.2g} at K = {low.index[0]}, {narrow:.2g} at K = {high.index[-1]}"
    )


def sensing_recovers(evidence: Evidence, _: Reading) -> Finding:
    plain, sensed = (evidence.by_k(name, "rmse", SPARSE) for name in ("ssae", "ssae_cs"))
    counts = evidence.by_k("ssae_cs", "values_sent", SPARSE) - 1
    added = sensed.mean() / plain.mean() - 1
    return Finding(
        (added <= SENSING_ALLOWANCE).all() and counts.max().max() < evidence.results["stations"].iloc[0],
        f"adds {_listed(added, '.1%')} with M = {_listed(counts.median())} {_at(plain)}",
        f"at most {_listed((sensed / plain - 1).max(), '.1%')} in a fold",
    )


def gamma_helps(evidence: Evidence, reading: Reading) -> Finding:
    errors = evidence.select("gamma", _method(reading)).pivot(index="fold", columns="gamma", values="rmse")
    mean = errors.mean()
    best, least = mean.idxmin(), mean.index[0]
    return Finding(
        mean[best] < (1 - MARGIN) * mean[least] and best != mean.index[-1],
        f"{mean[best]:.3g} at the best γ, {best:g}; {mean[least]:.3g} at {least:g}; "
        f"{mean.iloc[-1]:.3g} at {mean.index[-1]:g}",
        f"sd {errors[best].std():.2g}",
    )


def gamma_falls(evidence: Evidence, reading: Reading) -> Finding:
    chosen = evidence.by_k(_method(reading), "gamma")
    if chosen.shape[1] < 2:
        raise NotRun
    median = chosen.median()
    return Finding(median.iloc[0] > median.iloc[-1], f"{_listed(median)} {_at(chosen)}")


def denoises(evidence: Evidence, reading: Reading) -> Finding:
    noisy = evidence.select("overcomplete", _method(reading), "noise > 0 and size == stations")
    before, after = noisy["input_rmse"].mean(), noisy["rmse"].mean()
    return Finding(after < before, f"{before:.3g} in, {after:.3g} out", f"sd {noisy['rmse'].std():.2g}")


def overcomplete(noisy: bool, evidence: Evidence, reading: Reading) -> Finding:
    """With noise the claim is that some L > N is better than L = N; without, that some L > N is worse."""
    found = evidence.select("overcomplete", _method(reading), f"noise {'>' if noisy else '=='} 0")
    errors = found.pivot(index="fold", columns="size", values="rmse")
    if errors.shape[1] < 2:
        raise NotRun
    change = errors.mean() / errors.mean().iloc[0] - 1
    return Finding(
        change.min() < -MARGIN if noisy else change.max() > MARGIN,
        f"{_listed(errors.mean())} at L = {', '.join(map(str, errors.columns))}",
        f"sd up to {errors.std().max():.2g}",
    )


def _of_ssae(text: str, rule: str, test: Any, *others: str) -> Claim:
    return Claim(text, rule, test, (START, *(choice for choice in others if choice in WAYS)))


_EACH_SPARSE = f"at each K/L ≤ {LOW_RATIO}"
CLAIMS = [
    Claim("The stations are correlated", f"the median pair is above {CORRELATED}", correlated),
    Claim(
        "Sphering gives a centred, Gaussian-like curve",
        f"its mean is under {MARGIN}, and it has one peak or is less skewed than the readings",
        sphering_centres,
        (GAUSSIAN,),
    ),
    _of_ssae("No code has more than K active neurons", "true of every snapshot", exact_sparsity),
    _of_ssae("No neuron is always off", "each is active for some snapshot, at each K", no_dead_neurons, RUN),
    _of_ssae(
        "Active values are not near zero", f"under a tenth are below 0.01, {_EACH_SPARSE}", not_near_zero
    ),
    *(
        _of_ssae(
            f"The SSAE beats {name} on sparse codes",
            f"lower mean RMSE {_EACH_SPARSE}",
            partial(beats, baseline, "rmse"),
            baseline,
        )
        for name, baseline in {
            "PCA": PCA,
            "DFT": "dft",
            "DCT": "dct",
            "dictionary learning": DICTIONARY,
        }.items()
    ),
    _of_ssae(
        "The SSAE trains faster than dictionary learning",
        f"less CPU time, searches included, {_EACH_SPARSE}",
        partial(beats, DICTIONARY, "seconds"),
        DICTIONARY,
    ),
    _of_ssae(
        f"All methods are alike above K/L = {HIGH_RATIO}",
        "the range of their RMSEs is under a quarter of that at the least K",
        alike_when_dense,
        DICTIONARY,
        PCA,
    ),
    Claim(
        "Compressive sensing recovers the code",
        f"it adds at most 5% with M < N, {_EACH_SPARSE}",
        sensing_recovers,
    ),
    _of_ssae(
        "A tuned γ lowers the error",
        "the best γ is inside the sweep, and 1% better than the least",
        gamma_helps,
    ),
    _of_ssae(
        "The best γ falls as K/L rises",
        "the median chosen γ is higher at the least K than at the greatest",
        gamma_falls,
    ),
    _of_ssae("The SSAE removes noise", "its output is nearer the clean values than its input is", denoises),
    _of_ssae(
        "Overcomplete codes help with noise",
        "some L > N is 1% better than L = N",
        partial(overcomplete, True),
    ),
    _of_ssae(
        "Overcomplete codes can harm without noise",
        "some L > N is 1% worse than L = N",
        partial(overcomplete, False),
    ),
]


def judge_paper(evidence: Evidence) -> pd.DataFrame:
    return judge(CLAIMS, evidence, WAYS)


def overcomplete_table(results: pd.DataFrame) -> pd.DataFrame:
    found = results.query("experiment == 'overcomplete'")
    groups = found.groupby(["method", "noise", "size", "k"], as_index=False)
    return groups.agg(rmse=("rmse", "mean"), rmse_sd=("rmse", "std"), input_rmse=("input_rmse", "mean"))
