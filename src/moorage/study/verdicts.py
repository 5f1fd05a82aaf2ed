"""The claims of Zhang et al. 2024, each judged by a stated rule under each reading that a study ran."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from moorage.data.tables import write_table
from moorage.methods import parse_options
from moorage.study.judging import Claim, Finding, NotRun, Reading, judge
from moorage.study.tables import read_results

RIVALS = ["qr", "pod", "rs", "sr"]
LEVELS = (0.2, 0.4)  # the paper's shares of outliers
# The paper gives no thresholds, so these are ours.
SMALL_RISE = 1.25
FEW_ROUNDS = 100  # a quarter of its limit
SETTLED = 0.01
STRETCHES = 10  # successive months are alike, so a standard error comes from this many runs of them

# The choices that the paper leaves open, and how the settings of a study read them.
OUTLIERS, SN, NORMALISATION, QR_MEAN = "outliers", "Sn", "normalisation", "QR's mean"
OUTLIER_WAYS = {"zero": "as zeros", "uniform": "as uniform values", "snapshots": "as whole snapshots"}
SN_WAYS = {"frobenius": "as a norm", "scale": "as a scale", None: "left out"}
NORMALISATION_WAYS = {"affine": "affine", "snapshots": "to unit norm"}
WAYS = {
    OUTLIERS: list(OUTLIER_WAYS.values()),
    SN: list(SN_WAYS.values()),
    NORMALISATION: list(NORMALISATION_WAYS.values()),
    QR_MEAN: ["kept", "removed"],
}


@dataclass(frozen=True)
class Evidence:
    """One dataset's tables, and the settings behind their labels."""

    tables: dict[str, pd.DataFrame]
    methods: dict[str, dict[str, Any]]
    noises: dict[str, dict[str, Any]]
    count: int
    main_fold: str

    def rows(
        self, table: str, reading: Reading, level: float, names: list[str], blocks: bool = False
    ) -> pd.DataFrame:
        """Of the main fold or the blocked ones, with each method under its name and not its label."""
        found, labels = self.tables[table], {self._label(name, reading): name for name in names}
        folds = found["fold"].str.startswith("block") if blocks else found["fold"] == self.main_fold
        found = found[folds & (found["noise"] == self._noise(reading, level)) & found["method"].isin(labels)]
        if set(found["method"]) != set(labels):
            raise NotRun
        return found.assign(method=found["method"].map(labels))

    def errors(
        self, table: str, reading: Reading, level: float, names: list[str], by: list[str]
    ) -> pd.DataFrame:
        """`rel_error` at the study's sensor count, with a column a method. By fold, it is of the blocks."""
        rows = self.rows(table, reading, level, names, blocks="fold" in by)
        return rows[rows["sensors"] == self.count].pivot_table("rel_error", by, "method")

    def _label(self, name: str, reading: Reading) -> str:
        entries = {
            label: parse_options(name, entry["options"])
            for label, entry in self.methods.items()
            if entry["name"] == name
        }
        if name == "qr":
            entries = {
                label: options for label, options in entries.items() if options.mean == reading[QR_MEAN]
            }
        elif name in ("mcc_rss", "mse_rss"):
            # The claims are about the printed algorithm. Another solver stands in only if that is absent.
            printed = {label: options for label, options in entries.items() if options.solver == "printed"}
            entries = {
                label: options
                for label, options in (printed or entries).items()
                if NORMALISATION_WAYS[options.normalise or "affine"] == reading[NORMALISATION]
            }
        if not entries:
            raise NotRun
        return next(iter(entries))

    def _noise(self, reading: Reading, level: float) -> str:
        wanted = (reading[OUTLIERS], reading[SN]) if level else (None, SN_WAYS[None])
        for name, noise in self.noises.items():
            sn = SN_WAYS[None if noise["snr_db"] is None else noise["convention"]]
            if (noise["fraction"] or 0) == level and (OUTLIER_WAYS.get(noise["kind"]), sn) == wanted:
                return name
        raise NotRun


def at_each_level(
    test: Callable[[Evidence, Reading, float], Finding], evidence: Evidence, reading: Reading
) -> Finding:
    """A claim must hold at each of the paper's shares of outliers that the study ran."""
    findings = {}
    for level in LEVELS:
        try:
            findings[f"{level:.0%}"] = test(evidence, reading, level)
        except NotRun:
            continue
    if not findings:
        raise NotRun
    return Finding(
        all(finding.holds for finding in findings.values()),
        " / ".join(f"at {level}: {finding.measured}" for level, finding in findings.items()),
        " / ".join(f"at {level}: {finding.spread}" for level, finding in findings.items()),
    )


def lowest_on_test_months(evidence: Evidence, reading: Reading, level: float) -> Finding:
    errors = evidence.errors("snapshots", reading, level, ["mcc_rss", *RIVALS], ["time"])
    wins = (errors["mcc_rss"] < errors[RIVALS].min(axis=1)).sum()
    return _is_lowest(errors.mean(), f"lowest in {wins} of {len(errors)} snapshots")


def over_folds(statistic: str, evidence: Evidence, reading: Reading, level: float) -> Finding:
    """Each run is one draw of each fold. A median over draws first would hide the rivals' scatter."""
    errors = evidence.errors("draws", reading, level, ["mcc_rss", *RIVALS], ["draw", "fold"])
    typical = errors.groupby("draw").agg(statistic).median()
    best = typical[RIVALS].idxmin()
    return _is_lowest(typical, f"ranges {_range(errors['mcc_rss'])} and {_range(errors[best])}")


def little_harm(evidence: Evidence, reading: Reading) -> Finding:
    before, after = (
        evidence.errors("snapshots", reading, level, ["mcc_rss"], ["time"])["mcc_rss"] for level in LEVELS
    )
    ratio = after.mean() / before.mean()
    measured = f"{before.mean():#.3g} to {after.mean():#.3g}, ×{ratio:.2f}"
    return Finding(ratio <= SMALL_RISE, measured, f"×{_range(after / before)} over snapshots")


def flat_in_sensors(evidence: Evidence, reading: Reading, level: float) -> Finding:
    rows = evidence.rows("summary", reading, level, ["mcc_rss"])
    errors = rows.set_index("sensors")["rel_error"].sort_index()
    if len(errors) < 3:
        raise NotRun
    ratio = errors.max() / errors.min()
    measured = f"×{ratio:.2f} over p = {errors.index[0]}–{errors.index[-1]}"
    return Finding(ratio <= SMALL_RISE, measured, _range(errors))


def better_than_mse(evidence: Evidence, reading: Reading, level: float = 0.0) -> Finding:
    errors = evidence.errors("snapshots", reading, level, ["mcc_rss", "mse_rss"], ["time"])
    stretch = np.arange(len(errors)) * STRETCHES // len(errors)
    gain = (errors["mse_rss"] - errors["mcc_rss"]).groupby(stretch).mean()
    return Finding(
        gain.mean() > 2 * gain.sem(),
        f"mcc_rss {errors['mcc_rss'].mean():#.3g}, mse_rss {errors['mse_rss'].mean():#.3g}",
        f"gain {gain.mean():.2g} ± {gain.sem():.2g}",
    )


def converges(evidence: Evidence, reading: Reading, level: float) -> Finding:
    """Judged by the misfit and the sensors. The objective would improve if C did nothing but shrink."""
    rows = evidence.rows("history", reading, level, ["mcc_rss"])
    if "misfit" not in rows:  # the tables of an older study
        raise NotRun
    rounds = rows[rows["sensors"] == evidence.count].set_index("iteration")
    misfit, moved = rounds["misfit"], rounds["moved"].iloc[-1]
    unsettled = misfit.index[misfit > (1 + SETTLED) * misfit.min()]
    return Finding(
        moved > 0 and max(unsettled, default=0) < min(FEW_ROUNDS, len(rounds)),
        f"{moved:g} sensors moved; misfit ×{misfit.iloc[-1] / misfit.iloc[0]:.3g} in {len(rounds)} rounds",
        f"least in round {misfit.idxmin()}",
    )


_OWN, _ALL = (OUTLIERS, SN, NORMALISATION), tuple(WAYS)
_BELOW_RIVALS = "is below those of qr, pod, rs and sr, at 20% and 40% of outliers"
_BELOW_MSE = (
    "its held-out error is below that of mse_rss by over two standard errors of the paired difference"
)
CLAIMS = [
    Claim(
        "Lowest error on the test months",
        f"its mean held-out error {_BELOW_RIVALS}; a random rival gives the median of its draws",
        partial(at_each_level, lowest_on_test_months),
        _ALL,
    ),
    Claim(
        "Lowest error over folds",
        f"its mean error over the blocked folds {_BELOW_RIVALS}; every method has one draw a fold",
        partial(at_each_level, partial(over_folds, "mean")),
        _ALL,
    ),
    Claim(
        "Smallest spread over folds",
        f"its standard deviation over the blocked folds {_BELOW_RIVALS}; every method has one draw a fold",
        partial(at_each_level, partial(over_folds, "std")),
        _ALL,
    ),
    Claim(
        "Little harm from 20% to 40% outliers",
        f"its mean held-out error rises at most {SMALL_RISE} times",
        little_harm,
        _OWN,
    ),
    Claim(
        "Error is flat in the sensor count",
        f"its largest held-out error is at most {SMALL_RISE} times its smallest, at 20% and 40% of outliers",
        partial(at_each_level, flat_in_sensors),
        _OWN,
    ),
    Claim(
        "MCC beats MSE with outliers",
        f"{_BELOW_MSE}, at 20% and 40% of outliers",
        partial(at_each_level, better_than_mse),
        _OWN,
    ),
    Claim("MCC beats MSE on clean data", _BELOW_MSE, better_than_mse, (NORMALISATION,)),
    Claim(
        "Reaches an optimum in few rounds",
        f"a sensor leaves its start, and the misfit stays within {SETTLED:.0%} of its least from round "
        f"{FEW_ROUNDS} on, at 20% and 40% of outliers",
        partial(at_each_level, converges),
        _OWN,
    ),
]


def judge_claims(
    *,
    summary: str,
    draws: str,
    snapshots: str,
    history: str,
    variables: dict[str, str | None],
    methods: dict[str, dict[str, Any]],
    noises: dict[str, dict[str, Any]],
    count: int,
    main_fold: str,
    out: str,
) -> None:
    """Write a row for each variable, claim and reading."""
    paths = {"summary": summary, "draws": draws, "snapshots": snapshots, "history": history}
    tables = {name: read_results(path) for name, path in paths.items()}
    verdicts = {}
    for variable, dataset in variables.items():
        own = {name: table[table["dataset"] == dataset] for name, table in tables.items()}
        verdicts[variable, dataset or ""] = judge(
            CLAIMS, Evidence(own, methods, noises, count, main_fold), WAYS
        )
    table = pd.concat(verdicts, names=["variable", "dataset"]).reset_index(["variable", "dataset"])
    write_table(table, out, index=False)


def _is_lowest(figures: pd.Series, spread: str) -> Finding:
    ours, best = figures["mcc_rss"], figures[RIVALS].idxmin()
    return Finding(ours < figures[best], f"mcc_rss {ours:#.3g}, {best} {figures[best]:#.3g}", spread)


def _range(values: pd.Series) -> str:
    return f"{values.min():#.3g}–{values.max():#.3g}"
