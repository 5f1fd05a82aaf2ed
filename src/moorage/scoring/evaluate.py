"""Scoring a design on a field: read its sensors there, rebuild the field, and compare."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moorage.data.tables import write_table
from moorage.errors import InputError
from moorage.field.clock import has_dates
from moorage.field.times import as_dates
from moorage.files import atomic_path
from moorage.scoring.baseline import no_sensors
from moorage.scoring.quantities import quantities
from moorage.scoring.scorer import loaded_if_small, positions_in, rebuild, score_together
from moorage.scoring.scores import skill

if TYPE_CHECKING:
    from moorage.design.design import Design
    from moorage.field.layout import Field


def evaluate(
    design: Design,
    field: Field,
    readings: Any = None,
    *,
    indices: Mapping[str, Any] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """How well `design` rebuilds `field`.

    Args:
        design: from `fit` or `load`.
        field: the truth, on any grid that covers the design's cells.
        readings: real ones, in any form that `Design.reconstruct` takes. They are scored at the times that
            they share with `field`; yearly or seasonal means, against its means over the same spans.
            By default the sensors sample `field` itself, without error.
        indices: further series to score, as for `Design.reconstruct`: `{"nino34": "nino34"}`.
        **options: `reading_error`, `units`, `var`, `memory` and `screen`, as for `Design.reconstruct`.

    Returns:
        A row for each variable and depth, and for each target and index. `rmse` and `median_error`
        are weighted as the design was, `rel_error` is ‖error‖ / ‖field‖, and `coverage` is the share of
        values within the 95% error bars. `skill` is the share of `rmse_no_sensors`² that the readings
        remove. `in_training` counts the snapshots that the design learnt from, which flatter it.
    """
    field, scored = loaded_if_small(field), quantities(design, indices)
    rebuilt = rebuild(design, field, readings, **options)
    scores = score_together(
        design, field, {"own": rebuilt, "none": no_sensors(design, rebuilt.times, rebuilt.means)}, scored
    )
    table = scores["own"].table()
    if not table["snapshots"].any():
        raise InputError("the field has no value at any of the design's cells; check the file and its dates")
    table["rmse_no_sensors"] = scores["none"].table()["rmse"]
    table["skill"] = skill(table["rmse"], table["rmse_no_sensors"])
    table["in_training"] = np.count_nonzero(in_training(design, scores["own"].times))
    table.insert(0, "units", [quantity.units for quantity in scored])
    return table


def in_training(design: Design, times: np.ndarray) -> np.ndarray:
    """Which of `times` the design learnt from. Counters, unlike dates, tell nothing."""
    if not (has_dates(as_dates(times)) and has_dates(as_dates(design.times))):
        return np.zeros(len(times), bool)
    return positions_in(design.times, times, design.step_days) >= 0


def write_scores(scores: pd.DataFrame, path: Path) -> None:
    """A table of scores as JSON if `path` ends in `.json`, and otherwise as CSV."""
    if path.suffix.lower() != ".json":
        return write_table(scores, path)
    with atomic_path(path) as draft:
        scores.reset_index().to_json(draft, orient="records", indent=1)
