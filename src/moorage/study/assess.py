"""Scoring a design on a fold's test snapshots, with the library's one scorer."""

from dataclasses import replace
from typing import Any

import numpy as np

from moorage.design.design import Design
from moorage.design.readings import read_readings
from moorage.field.axes import time_dim
from moorage.field.clock import DAYS_IN_YEAR, clock_of
from moorage.field.layout import Field
from moorage.gaussian.planning.planned import planned_std
from moorage.scoring.quantities import Quantity, quantities, whole_variables
from moorage.scoring.scorer import Rebuilt, rebuild
from moorage.study.draws import derive_seed
from moorage.study.noise import corrupt_readings
from moorage.study.paths import expand
from moorage.study.records import FoldData, as_field


def rebuild_test(design: Design, data: FoldData, moorings: dict[str, Any]) -> Rebuilt:
    """The test snapshots, from the moorings' real readings, or else from samples with this noise's faults."""
    test = as_field(data.test)
    if moorings:
        return rebuild(design, test, real_readings(design, test, moorings))
    seed = derive_seed(data.seed, "readings")
    return rebuild(design, test, corrupt_readings(design.sample(test), **data.noise["readings"], seed=seed))


def real_readings(design: Design, test: Field, moorings: dict[str, Any]) -> Any:
    """What the design's moorings read during the test snapshots, and at no other time."""
    read = read_readings(
        design, list(map(expand, moorings["readings"])), moorings.get("var"), ignore_unknown=True
    )
    tested, half_step = clock_of(times_of(test), design.step_days).years, design.step_days / DAYS_IN_YEAR / 2
    years = clock_of(read.times).years
    inside = ~((years < tested.min() - half_step) | (years >= tested.max() + half_step))
    bounds = None if read.bounds is None else read.bounds[inside]
    return replace(read, values=read.values[inside], times=read.times[inside], bounds=bounds)


def times_of(field: Field) -> np.ndarray:
    return field[time_dim(field)].values


def everything_scored(design: Design, weights: str, indices: dict[str, Any] | None = None) -> list[Quantity]:
    """Each variable whole, with the study's `weights`, and then its parts: depths, a target and indices."""
    parts = [
        quantity for quantity in quantities(design, indices) if quantity.name not in design.grid.variables
    ]
    scored = whole_variables(design.grid) + parts
    if weights == "area":
        return scored
    return [q if q.is_index else replace(q, weights=np.ones(len(q.weights))) for q in scored]


def promised_errors(design: Design, real_readings: bool, scored: list[Quantity]) -> dict[str, float]:
    """The error that the plan expects from real or from perfect readings: of its goal, or of each layer."""
    if not design.has_error_model:
        return {}
    goals = [quantity.name for quantity in quantities(design) if quantity.is_goal]
    if len(goals) == 1:
        error = design.expected_error["error"][len(design.sensors)] if real_readings else design.ideal_error
        return {goals[0]: float(error)}
    model = design.robust_model("a promise")
    noise = model.siting.instrument_std if real_readings else np.zeros(len(design.weights))
    variance = planned_std(model.array, noise) ** 2
    return {q.name: np.average(variance[q.rows], weights=q.weights) ** 0.5 for q in scored if not q.is_index}
