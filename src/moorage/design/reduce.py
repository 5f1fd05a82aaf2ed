"""Cutting an array down: which moorings to give up, in what order, and where skill is lost."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from moorage.blocks.passes import serial_blas
from moorage.data.moorings import list_names
from moorage.data.tables.costs import read_costs
from moorage.design.constraints.brief import Brief
from moorage.design.constraints.request import ANY_DISTANCE_KM
from moorage.design.constraints.values import number, whole_number
from moorage.errors import InputError
from moorage.placement.cut import cut_array
from moorage.placement.objective import goal_of
from moorage.placement.search import Rules
from moorage.placement.siting import affordable

if TYPE_CHECKING:
    from moorage.design.design import Design

RunningCosts: TypeAlias = Mapping[str, float] | pd.Series | str | os.PathLike[str]


def reduce(
    design: Design,
    remove: int | None = None,
    *,
    keep: str | Iterable[str] | None = None,
    budget: float | None = None,
    running_cost: RunningCosts | None = None,
) -> Design:
    """The best smaller array that can be made of this one's sensors.

    It minimises the design's own goal: its `target` or `index` if it has one, allowing for its `outage`.
    Nothing is learnt anew, and the result takes the whole array's readings as they are.

    Args:
        remove: How many sensors must go. With a `budget` too, at least this many go.
        keep: The ids of those that must stay.
        budget: The most that the remaining sensors may cost to run, in all.
        running_cost: What each costs, by id: a mapping, a Series, or a CSV of name and cost. One that is
            not named costs 1. Costs steer the cut only through a `budget`.

    Returns:
        A design whose `removed` has a row for each sensor that goes, in the order of cutting: its
        position, its `running_cost`, and the `expected_error` once it and those before it are gone.
        Its `lost_skill()` maps the rise in error.
    """
    from moorage.design.design import usual_readings

    model, ids = design.robust_model("reducing an array"), design.sensors.index
    kept = _positions([keep] if isinstance(keep, str) else () if keep is None else keep, design, "keep")
    stated = (
        design.provenance.get("running_cost", {}) if running_cost is None else _costs(running_cost, design)
    )
    cost = np.array([stated.get(name, 1.0) for name in ids], float)
    rules = Rules(kept, cost, np.inf if budget is None else number(budget, "budget"))
    size = _size(remove, budget, rules)

    with serial_blas():
        goal = goal_of(model.prior, design.weights, model.siting)
        cut = cut_array(goal, model.plan, rules, size, design.provenance["seed"])
    smaller = model.with_plan(cut.plan)
    removed = design.sensors.iloc[cut.removed][["lat", "lon"]].assign(
        expected_error=cut.errors, running_cost=cost[cut.removed]
    )
    existing, phrases = list(ids[cut.plan.slots]), dict(design.provenance["constraints"])
    if phrases.pop("existing", None) and existing:
        phrases = {"existing": f"{len(existing)} in the water already"} | phrases
    changes = {
        "sensors": len(cut.plan.array) - len(existing),
        "constraints": phrases,
        "existing_names": existing,
        "running_cost": stated,
        "reduce": {"remove": remove, "keep": list(ids[kept]), "budget": budget},
    }
    return replace(
        design,
        model=smaller,
        usual_readings=usual_readings(smaller),
        removed=pd.concat([design.removed, removed]) if len(design.removed) else removed,
        provenance=design.provenance | changes,
    )


def lost_skill(design: Design) -> xr.DataArray:
    """The rise in each cell's expected RMSE that came of giving up the sensors in `removed`."""
    model, grid = design.robust_model("a map of lost skill"), design.grid
    if not len(design.removed):
        raise InputError("no sensor was removed from this design; lost_skill is for the result of reduce")
    places = pd.concat([design.sensors, design.removed])[["lat", "lon"]]
    by_name = not grid.located or set(places.index) <= set(
        () if grid.station_names is None else grid.station_names
    )
    given = {"existing": list(places.index) if by_name else places, "snap_km": ANY_DISTANCE_KM}
    siting = Brief(model.siting).changed(given, grid, design.weights).siting
    whole = model.with_plan(
        replace(model.plan, siting=siting, sites=siting.fixed, loss=np.zeros(len(places)))
    )
    after = design.error_map()
    rise = (after - replace(design, model=whole).error_map()).clip(0)
    return rise.rename("error_rise").assign_attrs(after.attrs, long_name="rise in expected error")


def _positions(names: Iterable[Any], design: Design, argument: str) -> list[int]:
    ids, names = design.sensors.index, list(dict.fromkeys(map(str, names)))
    if unknown := [name for name in names if name not in ids]:
        raise InputError(
            f"{argument} names {unknown[0]!r}, which is not a sensor of this design; "
            f"its sensors are {list_names(sorted(ids))}"
        )
    return ids.get_indexer(names).tolist()


def _costs(given: RunningCosts, design: Design) -> dict[str, float]:
    if isinstance(given, str | os.PathLike):
        given = read_costs(given)
    if not isinstance(given, Mapping | pd.Series):
        raise InputError("running_cost must give a cost by id, such as {'0n110w': 2.0}, or be a CSV of them")
    costs: dict[str, float] = {}
    for name, cost in given.items():
        if str(name) in costs:
            raise InputError(f"running_cost names {name!r} twice; give it one cost")
        costs[str(name)] = number(cost, f"the running cost of {name}")
    _positions([name for name in costs if name not in design.removed.index], design, "running_cost")
    return costs


def _size(remove: int | None, budget: float | None, rules: Rules) -> int:
    """The most sensors that may remain. Refuses a cut that no array can meet."""
    count, kept = len(rules.cost), len(rules.fixed)
    if remove is None and budget is None:
        raise InputError("say how far to cut: give remove, a number of sensors, or a budget")
    size = count - (0 if remove is None else whole_number(remove, "remove"))
    if size < max(kept, 1):
        staying = f"keep names {kept}" if kept else "one must stay"
        raise InputError(
            f"cannot remove {remove} of the {count} sensors, as {staying}; "
            f"remove at most {count - max(kept, 1)}"
        )
    least = rules.cost[rules.fixed].sum() if kept else rules.cost.min()
    if not affordable(least, rules.budget):
        which = "the sensors in keep cost" if kept else "the cheapest sensor costs"
        raise InputError(f"the budget is {budget:g}, but {which} {least:g}; raise the budget")
    return size
