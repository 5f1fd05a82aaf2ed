"""What each rule of the codec study runs: files in, files out. Each imports only what it needs."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from moorage.files import atomic_path

VERSION = 2  # a file holds a list of results


def prepare_stations(table: str, out: str) -> None:
    from moorage.codec.rows import rows_to_compare
    from moorage.data.readings import as_table

    with atomic_path(out) as draft:
        np.save(draft, rows_to_compare(as_table(table)).to_numpy())


def try_codec(rows: str, out: str, trial: list[Any], folds: int, seed: int) -> None:
    from moorage.study.codec.config import Trial
    from moorage.study.codec.trial import run_trial

    results = run_trial(np.load(rows), Trial(*trial), folds, seed)
    with atomic_path(out) as draft:
        draft.write_text(json.dumps({"version": VERSION, "results": results}))


def compare_codecs(table: str, out: str, k: list[int], seed: int) -> None:
    from moorage.codec.comparison import compare

    compare(table, Path(out).parent, k, seed)


def judge_codecs(*trials: str, summary: str, overcomplete: str, verdicts: str, timing: bool) -> None:
    import pandas as pd

    from moorage.data.tables import write_table
    from moorage.study.codec.verdicts import Evidence, judge_paper, overcomplete_table

    results = pd.DataFrame([result for trial in trials for result in _results(trial)])
    (trace,) = results["trace"].dropna()
    results = results.drop(columns="trace").assign(fold=results["fold"] + 1)
    write_table(results, summary, index=False)
    write_table(overcomplete_table(results), overcomplete, index=False)
    write_table(judge_paper(Evidence(results, trace, timing)), verdicts, index=False)


def plot_codecs(summary: str, trace: str, **figures: str) -> None:
    import pandas as pd

    from moorage.plots.style import save_figure
    from moorage.study.codec.figures import FIGURES

    results, traced = pd.read_csv(summary), _results(trace)[0]
    for name, path in figures.items():
        save_figure(FIGURES[name](results, traced), path)


def _results(trial: str) -> list[dict[str, Any]]:
    return json.loads(Path(trial).read_bytes())["results"]
