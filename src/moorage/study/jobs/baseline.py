"""The error that `skill` is measured against: that of the clean training data's climatology."""

from typing import Any

from moorage.data.tables import write_table
from moorage.scoring.baseline import climatology, no_sensors
from moorage.scoring.scorer import score
from moorage.study.assess import everything_scored, times_of
from moorage.study.records import as_field, split_store


def score_baseline(*, store: str, fold: str, weights: str, indices: dict[str, Any], out: str) -> None:
    train, test = map(as_field, split_store(store, fold))
    usual = climatology(train)
    scores = score(
        usual, test, no_sensors(usual, times_of(test)), scored=everything_scored(usual, weights, indices)
    )
    write_table(
        scores.table()["rmse"].rename_axis("variable").reset_index(), out, index=False, float_format="%.9g"
    )
