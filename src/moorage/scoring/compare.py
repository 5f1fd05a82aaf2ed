"""Several designs on one field: which is better, by how much, and where."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from moorage.design.design import Design
from moorage.design.readings import read_readings
from moorage.errors import InputError
from moorage.field.align import map_on_sites
from moorage.field.axes import time_dim
from moorage.field.conform import matching_variables
from moorage.field.grid import Grid
from moorage.field.layout import Field
from moorage.field.units import convert
from moorage.scoring.baseline import no_sensors
from moorage.scoring.evaluate import in_training
from moorage.scoring.paired import rmse_difference
from moorage.scoring.quantities import Quantity, quantities
from moorage.scoring.scorer import Scores, loaded_if_small, rebuild, score_together

ALL_LAYERS = "all layers"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """All that `compare` finds. Everything lies on the first design's grid, and is weighted as it was."""

    designs: dict[str, Design]
    quantities: list[Quantity]  # the whole field's first
    scores: dict[str, Scores]
    unaided: Scores  # the first design with no readings
    squared: dict[str | None, pd.DataFrame]  # errors (snapshot, quantity); None is for `unaided`
    table: pd.DataFrame  # by quantity and design
    left_out: int  # snapshots of the field that some design had learnt from
    real_readings: bool

    @property
    def overall(self) -> pd.DataFrame:
        """A row a design, for the whole field."""
        return self.table.xs(self.table.index[0][0])

    def maps(self) -> xr.Dataset:
        """Each design's `rmse` at each cell, and its `difference` from the first's."""
        names = pd.Index(list(self.scores), name="design", dtype=object)
        rmse = xr.concat([scores.cells["rmse"] for scores in self.scores.values() if scores.cells], names)
        difference = (rmse - rmse.isel(design=0, drop=True)).assign_attrs(rmse.attrs)
        return xr.Dataset(
            {
                "rmse": rmse.assign_attrs(long_name="root-mean-square error"),
                "difference": difference.assign_attrs(long_name="RMSE less that of the first design"),
            }
        )


def compare(
    designs: Mapping[str, Design],
    field: Field,
    readings: Any = None,
    *,
    indices: Mapping[str, Any] | None = None,
    by_quantity: bool = False,
) -> pd.DataFrame:
    """Score several designs on one field, and say whether their differences are real.

    Snapshots that any of them learnt from are left out, and so are cells that any of them lacks.

    Args:
        designs: by name. The first is the reference, and sets the grid, units and weights.
        field: the truth. Another product than they learnt from makes the more honest test.
        readings: real ones, in any form that `Design.reconstruct` takes, from which each design picks its
            own sensors; or a mapping with each design's. By default the sensors sample `field` itself.
        indices: further series to score, as for `Design.reconstruct`. They imply `by_quantity`.
        by_quantity: give a row for each variable, depth, target and index too, and not only the whole field.

    Returns:
        A row a design: its `rmse`, the `difference` from the first's, and the `lower` and `upper` end of
        that difference's 95% interval, which allows for memory in time. Below 0 is better. The rest is as
        in `evaluate`. Several variables are pooled as shares of their error with no readings.
    """
    found = comparison(designs, field, readings, indices, maps=False)
    return found.table if by_quantity or indices else found.overall


def comparison(
    designs: Mapping[str, Design],
    field: Field,
    readings: Any = None,
    indices: Mapping[str, Any] | None = None,
    maps: bool = True,
) -> Comparison:
    """As `compare`, with the scores of each snapshot and each cell."""
    _check(designs)
    first = next(iter(designs.values()))
    field, left_out = _unseen(designs, first, field)
    field, scored = loaded_if_small(field), quantities(first, indices)
    each = readings if isinstance(readings, Mapping) else dict.fromkeys(designs, readings)
    if lacking := [name for name in designs if name not in each]:
        raise InputError(
            f"readings has no entry for the design {lacking[0]!r}; give one for each, or one for all"
        )

    rows = {name: _rows_in(design.grid, first.grid, name) for name, design in designs.items()}
    shared = np.min(list(rows.values()), axis=0) >= 0
    if not shared.any():
        raise InputError("the designs have no cell in common; compare designs of one region")
    if not shared.all():
        log.info("comparing on the %d of %d cells that all the designs have", shared.sum(), len(shared))
    onto = {name: _mover(design.grid, first.grid, rows[name], shared) for name, design in designs.items()}
    rebuilt: dict[str | None, Any] = {
        name: replace(rebuild(design, field, _own_readings(design, each[name], name)), onto=onto[name])
        for name, design in designs.items()
    }
    reference = next(iter(rebuilt.values()))
    rebuilt[None] = replace(no_sensors(first, reference.times, reference.means), onto=reference.onto)
    found = score_together(first, field, rebuilt, scored, maps)
    scores, unaided = {name: found[name] for name in designs}, found[None]
    if not unaided.snapshots["rmse"].count():
        raise InputError("the field has no value at any of the designs' cells; check the file and its dates")
    mixed = len(first.grid.variables) > 1
    squared = {name: _squared_errors(one, scored, unaided if mixed else None) for name, one in found.items()}
    table = _table(designs, scored, scores, squared)
    return Comparison(dict(designs), scored, scores, unaided, squared, table, left_out, readings is not None)


def _squared_errors(scores: Scores, scored: list[Quantity], yardstick: Scores | None) -> pd.DataFrame:
    """(snapshot, quantity). Several layers are pooled in a first column, as shares of any `yardstick`."""
    squared = scores.snapshots["rmse"].unstack("quantity")[[quantity.name for quantity in scored]] ** 2
    layers = [quantity.name for quantity in scored if quantity.is_layer]
    if len(layers) > 1:
        scale = 1 if yardstick is None else yardstick.table()["rmse"][layers] ** 2
        squared.insert(0, ALL_LAYERS, (squared[layers] / scale).replace(np.inf, np.nan).mean(axis=1))
    return squared


def _table(
    designs: Mapping[str, Design],
    scored: list[Quantity],
    scores: dict[str, Scores],
    squared: dict[str | None, pd.DataFrame],
) -> pd.DataFrame:
    first = next(iter(designs))
    none, reference, mixed = squared[None], squared[first], len(designs[first].grid.variables) > 1
    units = {ALL_LAYERS: "" if mixed else scored[0].units} | {one.name: one.units for one in scored}
    rows = {}
    for name, design in designs.items():
        coverage = scores[name].table().reindex(columns=["coverage"])["coverage"]
        coverage[ALL_LAYERS] = coverage[[one.name for one in scored if one.is_layer]].mean()
        seen = np.count_nonzero(in_training(design, scores[name].times))
        for quantity, own in squared[name].items():
            paired = rmse_difference(reference[quantity].to_numpy(), own.to_numpy())
            rows[quantity, name] = {
                "sensors": len(design.sensors),
                "rmse": own.mean() ** 0.5,
                **dict(zip(("difference", "lower", "upper"), paired, strict=True)),
                "units": units[quantity],
                "coverage": coverage[quantity],
                "rmse_no_sensors": none[quantity].mean() ** 0.5,
                "snapshots": own.count(),
                "in_training": seen,
            }
    order = pd.MultiIndex.from_product([reference.columns, list(designs)], names=["quantity", "design"])
    return pd.DataFrame([rows[key] for key in order], order)


def _check(designs: Any) -> None:
    if not isinstance(designs, Mapping) or len(designs) < 2:
        raise InputError('compare takes two or more designs by name, such as {"today": a, "cut": b}')
    for name, design in designs.items():
        if not isinstance(design, Design):
            raise InputError(f"{name!r} is a {type(design).__name__}, not a Design; see moorage.load")


def _own_readings(design: Design, readings: Any, name: str) -> Any:
    """The part of the readings that is the design's. Moorings that it lacks are other designs'."""
    if readings is None:
        return None
    own = read_readings(design, readings, ignore_unknown=True)
    heard = design.owners[own.channel[np.isfinite(own.values).any(axis=0)]]
    silent = design.sensors.index.delete(heard)
    if len(silent) and not len(heard):
        raise InputError(f"none of the readings is from a sensor of {name!r}, such as {silent[0]}")
    if len(silent):
        warnings.warn(f"{name!r} is scored without {', '.join(silent)}, for lack of readings", stacklevel=5)
    return own


def _unseen(designs: Mapping[str, Design], first: Design, field: Field) -> tuple[Field, int]:
    """The field without the snapshots that any design learnt from, and how many those were."""
    variable = next(iter(matching_variables(first.grid, field).values()))
    time = time_dim(variable)
    seen = np.any([in_training(design, variable[time].values) for design in designs.values()], axis=0)
    if seen.all():
        warnings.warn(
            "every snapshot lies within a design's training record, which flatters that design; "
            "fit on earlier years, or compare on later ones",
            stacklevel=4,
        )
    if seen.all() or not seen.any():
        return field, 0
    log.info("leaving out the %d snapshots that a design learnt from", seen.sum())
    variables = matching_variables(first.grid, field) if len(first.grid.variables) > 1 else None
    return (xr.Dataset(variables) if variables else variable).isel({time: ~seen}), int(seen.sum())


def _rows_in(own: Grid, first: Grid, name: str) -> np.ndarray:
    """For each of the first grid's rows, the row of `own` that holds that place and layer; or -1."""
    labels = [[grid.layer_label(layer) for layer in range(len(grid.layers))] for grid in (own, first)]
    if len(own.variables) == len(first.variables) == 1:  # products differ in what they call it
        labels = [
            [label.removeprefix(grid.layers[0][0]) for label in part]
            for part, grid in zip(labels, (own, first), strict=True)
        ]
    layers = pd.Index(labels[0]).get_indexer(labels[1])
    if (layers < 0).any():
        lacking = first.layer_label(int(layers.argmin()))
        raise InputError(
            f"the design {name!r} has no {lacking}; compare designs of the same variables and depths"
        )
    sites = map_on_sites(own.site_map(own.sites), first).ravel()[first.site]
    cells = layers[first.layer] * np.prod(own.site_shape) + np.nan_to_num(sites).astype(int)
    return np.where(np.isnan(sites), -1, pd.Index(own.cells).get_indexer(cells))


def _mover(
    own: Grid, first: Grid, rows: np.ndarray, shared: np.ndarray
) -> Callable[[np.ndarray], np.ndarray] | None:
    """What takes (snapshots, cells) of `own` to the first grid's rows and units; None if nothing need."""
    ends = []
    for name, _ in first.layers:
        theirs = own.variables.get(name) or next(iter(own.variables.values()))
        ends.append(convert(np.array([0.0, 1.0]), theirs.get("units"), first.variables[name].get("units")))
    zero, one = np.transpose(ends)[:, first.layer]
    if (
        shared.all()
        and np.array_equal(rows, np.arange(len(own.cells)))
        and (zero == 0).all()
        and (one == 1).all()
    ):
        return None
    slope = np.where(shared, one - zero, np.nan)
    return lambda values: values[:, rows] * slope + zero
