"""The constraints of one design, put on its field's cells as a `Siting`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from moorage.design.constraints.listing import CONSTRAINTS
from moorage.design.constraints.regions import values_at_sites
from moorage.design.constraints.values import number
from moorage.design.positions import stencils
from moorage.errors import InputError
from moorage.field.area import unit_vectors
from moorage.field.grid import Grid
from moorage.placement.siting import Siting

# The parts of a `Siting` that each constraint sets.
PARTS = {
    "existing": ("existing", "existing_points", "existing_stencil", "existing_weights"),
    "candidates": ("candidates", "candidate_points", "candidate_stencil", "candidate_weights"),
    "exclude": ("allowed",),
    "min_spacing_km": ("min_spacing_km", "points"),
    "cost": ("cost",),
    "budget": ("budget",),
    "target": ("target",),
    "index": ("index",),
    "outage": ("outage",),
    "instrument_noise": ("instrument_std",),
}
# Where a design's provenance keeps the names of the places.
NAME_KEYS = {"existing": "existing_names", "candidates": "candidate_names"}


@dataclass(frozen=True)
class Brief:
    """As arrays, as phrases for people, and the names of the existing sensors and the candidates."""

    siting: Siting
    phrases: dict[str, str] = field(default_factory=dict)
    names: dict[str, list[str | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, siting: Siting, provenance: Mapping[str, Any]) -> Brief:
        """Of a design. It keeps only what was asked for, and nothing that an older release assumed."""
        for name in PARTS.keys() - provenance["constraints"].keys():
            siting = without(siting, name)
        names = {name: provenance.get(key, []) for name, key in NAME_KEYS.items()}
        return cls(siting, provenance["constraints"], names)

    def changed(self, given: Mapping[str, Any], grid: Grid, weights: np.ndarray) -> Brief:
        """With the `given` constraints set, or cleared where they are None."""
        siting, asked = self.siting, checked(given)
        for name in PARTS.keys() & given.keys():
            siting = without(siting, name)
        phrases = {name: phrase for name, phrase in self.phrases.items() if name not in given}
        names = {name: own for name, own in self.names.items() if name not in given}
        for name in (name for name in PARTS if name in asked):
            value = asked[name]
            if name in NAME_KEYS:
                values, phrase, names[name] = _places(name, value, grid, asked.get("snap_km"))
            else:
                values, phrase = _translate(name, value, grid, weights)
            source = f" ({Path(value).name})" if isinstance(value, str | os.PathLike) else ""
            siting, phrases[name] = (
                replace(siting, **dict(zip(PARTS[name], values, strict=True))),
                phrase + source,
            )
        return Brief(siting, phrases, names)

    def provenance(self, ranked: np.ndarray | None) -> dict[str, Any]:
        """`ranked` is the order into which a model put the existing sensors."""
        names = {key: self.names.get(name, []) for name, key in NAME_KEYS.items()}
        if ranked is not None:
            names["existing_names"] = [names["existing_names"][slot] for slot in ranked]
        return {"constraints": self.phrases, **names}


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the constraints that are set. Without any, pydantic is not imported."""
    if all(value is None and name in CONSTRAINTS for name, value in given.items()):
        return {}
    from moorage.design.constraints.model import Constraints

    return Constraints.of(given).arguments()


def free_siting(grid: Grid) -> Siting:
    return Siting(np.cumsum(np.diff(grid.site, prepend=grid.site[0]) != 0))


def without(siting: Siting, name: str) -> Siting:
    return replace(siting, **{part: getattr(Siting, part) for part in PARTS[name]})


def check_count(count: int, siting: Siting) -> None:
    """Refuse a request that no array can meet, before the field is learnt."""
    if count + len(siting.fixed) == 0:
        raise InputError("sensors must be at least 1, unless there are existing ones to score")
    free = int(siting.free_sites().sum())
    if count <= free or (free and np.isfinite(siting.budget)):
        return
    limits = {
        "existing": len(siting.fixed),
        "exclude": siting.allowed is not None,
        "min_spacing_km": len(siting.fixed) and siting.min_spacing_km,
        "cost": siting.cost is not None,
        f"budget={siting.budget:g}": np.isfinite(siting.budget),
    }
    offered = f"{siting.sites} cells" if siting.candidates is None else f"{len(siting.candidates)} candidates"
    if named := ", ".join(name for name, is_set in limits.items() if is_set):
        cause = f"only {free} of the {offered} are left open by {named}; ask for fewer, or relax those"
    else:
        cause = (
            f"{'the field has' if siting.candidates is None else 'there are'} only {offered}; ask for fewer"
        )
    raise InputError(f"{count} sensors were asked for, but {cause}")


def by_variable(value: float | Mapping[str, float], grid: Grid, name: str) -> np.ndarray:
    """A standard deviation for each layer, from one number or one for each variable."""
    if not isinstance(value, Mapping):
        if len(grid.variables) > 1 and value != 0:
            raise InputError(
                f"give {name} for each variable, since their units differ: {', '.join(grid.variables)}"
            )
        value = dict.fromkeys(grid.variables, value)
    if unknown := [key for key in value if key not in grid.variables]:
        raise InputError(f"{name} names {unknown[0]!r}, but the variables are {', '.join(grid.variables)}")
    return np.array([number(value.get(variable, 0.0), name) for variable, _ in grid.layers])


def shares(values: np.ndarray, grid: Grid, name: str) -> np.ndarray:
    """Weights by row that sum to 1, with the same total for each layer that has any."""
    values = np.nan_to_num(values, posinf=np.inf, neginf=-np.inf)
    if values.min() < 0 or not np.isfinite(values).all():
        raise InputError(
            f"{name} must be finite and not negative, but it runs from {values.min():g} to {values.max():g}"
        )
    totals = np.bincount(grid.layer, values)
    if not totals.any():
        raise InputError(f"{name} covers no cell of the field; check its coordinates")
    return values / np.where(totals > 0, totals * np.count_nonzero(totals), 1)[grid.layer]


def _places(
    name: str, given: Any, grid: Grid, snap_km: float | None
) -> tuple[tuple[Any, ...], str, list[Any]]:
    """As `_translate`, with their names."""
    from moorage.design.constraints.places import locate

    table = locate(given, grid, name, snap_km)
    if name == "candidates" and not len(table):
        raise InputError("candidates lists no place; give at least one, or leave it out")
    sites, lat, lon = (table[column].to_numpy() for column in ("site", "lat", "lon"))
    phrase = (
        "{:,} in the water already" if name == "existing" else "new sensors go only to {:,} listed places"
    )
    parts = sites, unit_vectors(lat, lon), *stencils(grid, sites, lat, lon)
    return parts, phrase.format(len(table)), list(table["name"])


def _translate(name: str, value: Any, grid: Grid, weights: np.ndarray) -> tuple[tuple[Any, ...], str]:
    """The constraint's `PARTS`, and a phrase that describes it."""
    match name:
        case "exclude":
            barred = np.nan_to_num(values_at_sites(value, grid, name)[grid.sites]) != 0
            return (~barred,), f"no new sensor at {barred.sum():,} of the {len(barred):,} sites"
        case "min_spacing_km":
            points = grid.points()
            if not np.isfinite(points).all():
                raise InputError("min_spacing_km needs a latitude and longitude for every site of the field")
            return (value, points), f"sensors at least {value:,g} km apart"
        case "cost":
            cost = values_at_sites(value, grid, name)[grid.sites]
            priced = cost[np.isfinite(cost)]
            if not len(priced) or np.nanmin(cost) < 0:
                raise InputError(
                    f"costs must be finite and not negative, but the least is {np.nanmin(cost):g}"
                )
            phrase = f"a sensor costs {priced.min():,.4g} to {priced.max():,.4g}"
            if len(priced) < len(cost):
                phrase += f"; {len(cost) - len(priced):,} sites have no price and take none"
            return (np.where(np.isfinite(cost), cost, np.inf),), phrase
        case "budget":
            return (value,), f"new sensors cost at most {value:,g} in all"
        case "target":
            target = shares(values_at_sites(value, grid, name)[grid.site] * weights, grid, name)
            return (target,), f"the error that counts is that of {np.count_nonzero(target):,} cells"
        case "index":
            index = shares(values_at_sites(value, grid, name)[grid.site] * grid.areas(), grid, name)
            return (index,), f"the error that counts is that of the mean of {np.count_nonzero(index):,} cells"
        case "outage":
            return (value,), f"each sensor is down {value:.0%} of the time"
    std = by_variable(value, grid, name)
    return (std[grid.layer],), f"readings are off by {', '.join(f'{s:g}' for s in dict.fromkeys(std))}"
