"""Joining the trials of a study into its tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from moorage.data.tables import write_table
from moorage.data.tables.cells import plain_text
from moorage.scoring.scores import skill

TRIAL_KEYS = ["dataset", "method", "noise", "fold"]
SCORES = ["rel_error", "rmse", "skill", "coverage", "flagged"]
SUMMARY_COLUMNS = [*TRIAL_KEYS, "sensors", *SCORES, "placed", "draws", "variable", "promised"]
_TEXT = dict.fromkeys([*TRIAL_KEYS, "variable", "time", "id"], str)


def read_results(path: str | Path) -> pd.DataFrame:
    """One of a study's tables. Names stay text, even `2020` or `NA`."""
    table = pd.read_csv(path, dtype=_TEXT, keep_default_na=False, na_values=[""])
    for column in {"id", "variable"} & set(table):  # the user's own text, which was guarded when written
        table[column] = table[column].map(
            {text: plain_text(text) for text in table[column].dropna().unique()}
        )
    return table


def aggregate(
    *trials: str,
    baselines: str,
    summary: str,
    parts: str,
    draws: str,
    snapshots: str,
    sensors: str,
    history: str,
) -> None:
    """Each trial's folder ends in dataset/method/noise/fold, and `baselines` holds dataset/fold.csv."""
    scores = _join(trials, "scores")
    tables = {
        summary: _summarise(scores, Path(baselines)),
        parts: _summarise(_join(trials, "parts"), Path(baselines)),
        draws: scores,
        snapshots: _join(trials, "snapshots"),
        sensors: _join(trials, "sensors"),
        history: _join(trials, "history"),
    }
    for path, table in tables.items():
        write_table(table, path, index=False, float_format="%.7g")


def _join(trials: tuple[str, ...], name: str) -> pd.DataFrame:
    parts = {Path(trial).parts[-4:]: read_results(Path(trial) / f"{name}.csv") for trial in trials}
    filled = {key: part for key, part in parts.items() if len(part)} or parts
    table = pd.concat(filled, names=TRIAL_KEYS).reset_index(TRIAL_KEYS).reset_index(drop=True)
    first = [column for column in (*TRIAL_KEYS, "sensors", "draw") if column in table]
    return table[first + [column for column in table if column not in first]]


def _summarise(scores: pd.DataFrame, baselines: Path) -> pd.DataFrame:
    """The median over draws, and its skill."""
    if scores.empty:
        return pd.DataFrame(columns=SUMMARY_COLUMNS)
    grouped = scores.drop(columns="draw").groupby([*TRIAL_KEYS, "sensors", "variable"], sort=False)
    summary = grouped.median().assign(draws=grouped.size()).reset_index()
    floors = {
        (dataset, fold): read_results(baselines / dataset / f"{fold}.csv").set_index("variable")["rmse"]
        for dataset, fold in set(zip(summary["dataset"], summary["fold"], strict=True))
    }
    floor = [floors[row.dataset, row.fold].get(row.variable, np.nan) for row in summary.itertuples()]
    summary["skill"] = skill(summary["rmse"], floor).round(6)
    return summary.reindex(columns=SUMMARY_COLUMNS)
