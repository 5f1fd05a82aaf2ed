"""Running a method, and checking what a user's own returns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from moorage.blocks.passes import serial_blas, take_rows
from moorage.errors import InputError
from moorage.methods import Method
from moorage.methods.base import Estimate, GaussianModel, Model, Problem


def fit_models(
    method: Method, problem: Problem, requests: Sequence[tuple[int, int]], options: Any
) -> Iterator[Model]:
    """One for each (sensor count, seed)."""
    code, is_own = method.load(), method.code is not None
    if is_own and not method.out_of_core:
        held = isinstance(problem.data, np.ndarray)  # and not on a cluster
        data = np.asarray(
            problem.data if held else take_rows(problem.data, np.arange(len(problem.weights)))
        ).view()
        data.flags.writeable = False
        problem = replace(problem, data=data)
    problems = [replace(problem, sensors=count, seed=seed) for count, seed in requests]
    if hasattr(code, "sweep"):
        models = iter(code.sweep(problem, requests, options))
    else:
        models = (code.fit(one, options) for one in problems)
    for one in problems:
        with serial_blas():
            model = next(models)
        if is_own and (fault := _fault_of(model, one)):
            raise InputError(f"the method {method.name} {fault}")
        yield model


def _fault_of(model: Any, problem: Problem) -> str | None:
    if not isinstance(model, Model):
        return f"must return a moorage.methods.base.Model, not {type(model).__name__}"
    if isinstance(model, GaussianModel):
        return None
    rows, cells, existing = model.sensors, len(problem.weights), problem.existing
    if not (isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype.kind in "iu"):
        return "must give its sensors as a NumPy array of row numbers"
    if ((rows < 0) | (rows >= cells)).any():
        return f"put a sensor outside the rows 0 to {cells - 1}"
    if not np.array_equal(rows[: len(existing)], existing):
        return "must begin its sensors with problem.existing"
    new = rows[len(existing) :]
    if len(set(new)) < len(new) or not problem.allowed[new].all():
        return "put a new sensor where another stands, or where problem.allowed is false"
    if len(set(new if problem.siting is None else problem.siting.site[new])) > problem.sensors:
        return f"placed more new sensors than the {problem.sensors} that were asked for"
    readings = take_rows(problem.data, rows)[:, :2].T.astype(float)
    estimate = model.estimate(readings, problem.clock[:2], None)
    shape = len(readings), cells
    if not isinstance(estimate, Estimate) or estimate.fields(slice(0, 2))[0].shape != shape:
        return f"must estimate (snapshots, {cells} cells), and return that through Estimate.of"
    return None
