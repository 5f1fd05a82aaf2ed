"""The claims of Zhang et al. 2024, each judged by a stated rule on a study's tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from moorage.data.tables import write_table
from moorage.study.tables import read_results

RIVALS = ["qr", "pod", "rs", "sr"]
OUTLIERS = ("zero", "uniform")
LEVELS = (0.2, 0.4)
SMALL_RISE = 1.25
FEW_ROUNDS = 100  # a quarter of the paper's limit

# Whether the claim holds, the measured figures, and their spread.
Finding = tuple[bool, str, str]


class NotRun(Exception):
    """The study lacks a trial that the claim needs."""


@dataclass(frozen=True)
class Evidence:
    """One dataset's tables, under one kind of outlier."""

    summary: pd.DataFrame
    snapshots: pd.DataFrame
    history: pd.DataFrame
    noises: dict[float, str]  # the share of outliers -> the noise's name
    count: int
    main_fold: str

    def rows(self, table: pd.DataFrame, level: float, methods: list[str]) -> pd.DataFrame:
        found = table[(table["noise"] == self.noises.get(level)) & table["method"].isin(methods)]
        if set(found["method"]) != set(methods):
            raise NotRun
        return found

    def by_fold(self, level: float, methods: list[str]) -> pd.DataFrame:
        """`rel_error` with a row a cross-validation block and a column a method."""
        rows = self.rows(self.summary, level, methods)
        rows = rows[(rows["sensors"] == self.count) & rows["fold"].str.startswith("block")]
        if rows.empty:
            raise NotRun
        return rows.pivot_table("rel_error", "fold", "method")


def lowest_error(evidence: Evidence, level: float) -> Finding:
    errors = evidence.by_fold(level, ["mcc_rss", *RIVALS])
    mean, best = errors.mean(), errors[RIVALS].mean().idxmin()
    spread, wins = errors.std(), (errors["mcc_rss"] < errors[RIVALS].min(axis=1)).sum()
    return (
        mean["mcc_rss"] < mean[best],
        f"mcc_rss {mean['mcc_rss']:#.3g}, {best} {mean[best]:#.3g}",
        f"sd {spread['mcc_rss']:.2g} and {spread[best]:.2g}; lowest in {wins} of {len(errors)} folds",
    )


def smallest_spread(evidence: Evidence, level: float) -> Finding:
    errors = evidence.by_fold(level, ["mcc_rss", *RIVALS])
    spread, best = errors.std(), errors[RIVALS].std().idxmin()
    return (
        spread["mcc_rss"] < spread[best],
        f"sd: mcc_rss {spread['mcc_rss']:.2g}, {best} {spread[best]:.2g}",
        f"ranges {_range(errors['mcc_rss'])} and {_range(errors[best])}",
    )


def little_harm(evidence: Evidence, level: float) -> Finding:
    before, after = (evidence.by_fold(share, ["mcc_rss"])["mcc_rss"] for share in LEVELS)
    ratio = after.mean() / before.mean()
    measured = f"{before.mean():#.3g} to {after.mean():#.3g}, ×{ratio:.2f}"
    return ratio <= SMALL_RISE, measured, f"×{_range(after / before)} over folds"


def flat_in_sensors(evidence: Evidence, level: float) -> Finding:
    rows = evidence.rows(evidence.summary, level, ["mcc_rss"])
    errors = rows[rows["fold"] == evidence.main_fold].set_index("sensors")["rel_error"].sort_index()
    if len(errors) < 3:
        raise NotRun
    ratio = errors.max() / errors.min()
    return ratio <= SMALL_RISE, f"×{ratio:.2f} over p = {errors.index[0]}–{errors.index[-1]}", _range(errors)


def better_than_mse(evidence: Evidence, level: float) -> Finding:
    pair = ["mcc_rss", "mse_rss"]
    if level:
        errors, unit = evidence.by_fold(level, pair), "folds"
    else:
        rows = evidence.rows(evidence.snapshots, level, pair)
        rows = rows[(rows["fold"] == evidence.main_fold) & (rows["sensors"] == evidence.count)]
        if rows.empty:
            raise NotRun
        errors, unit = rows.pivot_table("rel_error", "time", "method"), "snapshots"
    gain = errors["mse_rss"] - errors["mcc_rss"]
    return (
        gain.mean() > 2 * gain.sem(),
        f"mcc_rss {errors['mcc_rss'].mean():#.3g}, mse_rss {errors['mse_rss'].mean():#.3g}",
        f"gain {gain.mean():.2g} ± {gain.sem():.2g}; lower in {(gain > 0).sum()} of {len(gain)} {unit}",
    )


def few_rounds(evidence: Evidence, level: float) -> Finding:
    rows = evidence.rows(evidence.history, level, ["mcc_rss"])
    rows = rows[rows["sensors"] == evidence.count]
    rounds, objective = rows.groupby("fold")["iteration"].max(), rows.groupby("fold")["objective"]
    first, last = objective.transform("first"), objective.transform("last")
    near_the_end = (rows["objective"] - last).abs() <= 0.01 * (first - last).abs()
    levelled = rows[near_the_end].groupby("fold")["iteration"].min()
    return (
        rounds.median() <= FEW_ROUNDS,
        f"stops after {rounds.median():g} rounds; 99% of its change by round {levelled.median():g}",
        f"{rounds.min()}–{rounds.max()} and {levelled.min()}–{levelled.max()} over folds",
    )


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    judge: Callable[[Evidence, float], Finding]
    levels: tuple[float, ...] = LEVELS


_BEATS_MSE = Claim(
    "MCC is better than MSE",
    "its error is below that of mse_rss by over two standard errors of the paired difference",
    better_than_mse,
)
CLAIMS = [
    Claim(
        "lowest error among its baselines",
        "its mean error over the blocked folds is below those of qr, pod, rs and sr",
        lowest_error,
    ),
    Claim(
        "smallest spread over folds",
        "the standard deviation of its error over the blocked folds is below those of qr, pod, rs and sr",
        smallest_spread,
    ),
    Claim(
        "little harm from 20% to 40%",
        f"its mean error over the blocked folds rises at most {SMALL_RISE} times",
        little_harm,
        LEVELS[1:],
    ),
    Claim(
        "error is flat in p",
        f"over the sensor counts, its largest held-out error is at most {SMALL_RISE} times its smallest",
        flat_in_sensors,
    ),
    _BEATS_MSE,
    Claim("converges in few rounds", f"in the median fold it stops within {FEW_ROUNDS} rounds", few_rounds),
]


def judge_claims(
    *,
    summary: str,
    snapshots: str,
    history: str,
    variables: dict[str, str | None],
    noises: dict[str, dict[str, Any]],
    count: int,
    main_fold: str,
    out: str,
    draws: str | None = None,
    methods: dict[str, dict[str, Any]] | None = None,
) -> None:
    """Write a row for each variable, kind and share of outliers, and claim."""
    tables = [read_results(path) for path in (summary, snapshots, history)]
    rows = []
    for variable, dataset in variables.items():
        scores, each, rounds = (table[table["dataset"] == dataset] for table in tables)
        for kind, claim, level in _cases():
            evidence = Evidence(scores, each, rounds, _noises_of(kind, noises), count, main_fold)
            try:
                holds, measured, spread = claim.judge(evidence, level)
                verdict = "holds" if holds else "does not hold"
            except NotRun:
                verdict, measured, spread = "not tested", "", ""
            rows.append(
                (variable, dataset, kind or "none", level, claim.text, verdict, measured, spread, claim.rule)
            )
    columns = [
        "variable",
        "dataset",
        "outliers",
        "fraction",
        "claim",
        "verdict",
        "measured",
        "spread",
        "rule",
    ]
    write_table(pd.DataFrame(rows, columns=columns), out, index=False)


def _cases() -> Iterator[tuple[str | None, Claim, float]]:
    yield from ((kind, claim, level) for kind in OUTLIERS for claim in CLAIMS for level in claim.levels)
    yield None, _BEATS_MSE, 0.0


def _noises_of(kind: str | None, noises: dict[str, dict[str, Any]]) -> dict[float, str]:
    """The first noise of this kind at each share. With no kind, the clean one."""
    return {
        noise["fraction"] or 0.0: name
        for name, noise in reversed(noises.items())
        if noise["kind"] == kind and (kind or noise["snr_db"] is None)
    }


def _range(values: pd.Series) -> str:
    return f"{values.min():#.3g}–{values.max():#.3g}"
