"""What each rule of the codec study runs: files in, files out. Each imports only what it needs."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from moorage.files import atomic_path

VERSION = 1


def prepare_stations(table: str, out: str) -> None:
    from moorage.codec.rows import rows_to_compare
    from moorage.codec.schema import as_table

    with atomic_path(out) as draft:
        np.save(draft, rows_to_compare(as_table(table)).to_numpy())


def try_codec(rows: str, out: str, trial: list[Any], folds: int, seed: int) -> None:
    from moorage.study.codec.config import Trial
    from moorage.study.codec.trial import run_trial

    result = run_trial(np.load(rows), Trial(*trial), folds, seed)
    with atomic_path(out) as draft:
        draft.write_text(json.dumps({"version": VERSION} | result))


def compare_codecs(table: str, out: str, k: list[int], seed: int) -> None:
    from moorage.codec.comparison import compare

    compare(table, Path(out).parent, k, seed)


def judge_codecs(*trials: str, summary: str, overcomplete: str, verdicts: str) -> None:
    import pandas as pd

    from moorage.data.tables import write_table
    from moorage.study.codec.verdicts import judge, overcomplete_table

    results = pd.DataFrame([json.loads(Path(trial).read_bytes()) for trial in trials])
    results = results.drop(columns=["version", "trace"]).assign(fold=results["fold"] + 1)
    write_table(results, summary, index=False)
    write_table(overcomplete_table(results), overcomplete, index=False)
    write_table(judge(results), verdicts, index=False)


def plot_codecs(summary: str, trace: str, **figures: str) -> None:
    import pandas as pd

    from moorage.plots.style import save_figure
    from moorage.study.codec.figures import FIGURES

    results, traced = pd.read_csv(summary), json.loads(Path(trace).read_bytes())
    for name, path in figures.items():
        save_figure(FIGURES[name](results, traced), path)
