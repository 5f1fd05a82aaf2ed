"""What an array designer asks for, checked and turned into a `Siting`. docs/arrays.md is the manual."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from moorage.design.existing import locate_existing
from moorage.design.positions import stencils
from moorage.design.regions import values_at_sites
from moorage.errors import InputError
from moorage.field.area import unit_vectors
from moorage.field.grid import Grid
from moorage.placement.siting import Siting


@dataclass(frozen=True)
class Constraints:
    """The keywords that `fit` and `Design.replan` take. An *area* is a mask, a box, GeoJSON, or a path."""

    existing: Any = None  # (lat, lon) pairs, a table or CSV of them, or station names
    snap_km: float | None = None  # how far an existing sensor may move to reach a sea cell
    exclude: Any = None  # an area where no new sensor may go
    min_spacing_km: float | None = None
    cost: Any = None  # a map of what a new sensor costs
    budget: float | None = None
    target: Any = None  # an area, or a map of weights, whose error matters
    index: Any = None  # an area whose mean matters
    outage: float | None = None  # the chance that a sensor is down
    instrument_noise: float | Mapping[str, float] | None = None  # a standard deviation


NAMES = tuple(part.name for part in fields(Constraints))
# The parts of a `Siting` that each constraint sets.
PARTS = {
    "existing": ("existing", "existing_points", "existing_stencil", "existing_weights"),
    "exclude": ("allowed",),
    "min_spacing_km": ("min_spacing_km", "points"),
    "cost": ("cost",),
    "budget": ("budget",),
    "target": ("target",),
    "index": ("index",),
    "outage": ("outage",),
    "instrument_noise": ("instrument_std",),
}


@dataclass(frozen=True)
class Brief:
    """The constraints of one design: as arrays, as phrases for people, and the existing sensors' names."""

    siting: Siting
    phrases: dict[str, str]
    names: list[str | None]

    @classmethod
    def free(cls, grid: Grid) -> Brief:
        return cls(Siting(np.cumsum(np.diff(grid.site, prepend=grid.site[0]) != 0)), {}, [])

    def changed(self, given: Mapping[str, Any], grid: Grid, weights: np.ndarray) -> Brief:
        """With the `given` constraints set, or cleared where they are None."""
        check_names(given)
        siting, phrases, names = self.siting, dict(self.phrases), self.names
        snap_km = None if given.get("snap_km") is None else number(given["snap_km"], "snap_km")
        for name in PARTS.keys() & given.keys():
            siting, names = without(siting, name), [] if name == "existing" else names
            phrases.pop(name, None)
        for name in (name for name in PARTS if given.get(name) is not None):
            if name == "existing":
                table = locate_existing(given[name], grid, snap_km)
                sites, lat, lon = (table[column].to_numpy() for column in ("site", "lat", "lon"))
                stencil, shares_of = stencils(grid, sites, lat, lon)
                parts = {
                    "existing": sites,
                    "existing_points": unit_vectors(lat, lon),
                    "existing_stencil": stencil,
                    "existing_weights": shares_of,
                }
                names, phrase = list(table["name"]), f"{len(table)} in the water already"
            else:
                parts, phrase = _translate(name, given[name], grid, weights)
            source = (
                f" ({os.path.basename(given[name])})" if isinstance(given[name], str | os.PathLike) else ""
            )
            siting, phrases[name] = replace(siting, **parts), phrase + source
        return Brief(siting, phrases, names)


def check_names(given: Mapping[str, Any]) -> None:
    if unknown := [name for name in given if name not in NAMES]:
        raise InputError(f"unknown argument {unknown[0]!r}; the constraints are {', '.join(NAMES)}")


def without(siting: Siting, name: str) -> Siting:
    return replace(siting, **{part: getattr(Siting, part) for part in PARTS[name]})


def number(value: Any, name: str, below: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < below:
        limit = "" if below == np.inf else f" and below {below:g}"
        raise InputError(f"{name} must be a number, at least 0{limit}, not {value!r}")
    return float(value)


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


def _translate(name: str, value: Any, grid: Grid, weights: np.ndarray) -> tuple[dict[str, Any], str]:
    """The parts of a `Siting` that one constraint sets, and a phrase that describes it."""
    match name:
        case "exclude":
            barred = np.nan_to_num(values_at_sites(value, grid, name)[grid.sites]) != 0
            return {"allowed": ~barred}, f"no new sensor at {barred.sum():,} of the {len(barred):,} sites"
        case "min_spacing_km":
            points = grid.points()
            if not np.isfinite(points).all():
                raise InputError("min_spacing_km needs a latitude and longitude for every site of the field")
            return {
                "min_spacing_km": number(value, name),
                "points": points,
            }, f"sensors at least {value:,g} km apart"
        case "cost":
            cost = values_at_sites(value, grid, name)[grid.sites]
            priced = cost[np.isfinite(cost)]
            if not len(priced) or np.nanmin(cost) < 0:
                raise InputError(
                    f"costs must be finite and not negative, but the least is {np.nanmin(cost):g}"
                )
            unpriced = (
                f"; {len(cost) - len(priced):,} sites have no price and take none"
                if len(priced) < len(cost)
                else ""
            )
            return {
                "cost": np.where(np.isfinite(cost), cost, np.inf)
            }, f"a sensor costs {priced.min():,.4g} to {priced.max():,.4g}{unpriced}"
        case "budget":
            return {
                "budget": value if value == np.inf else number(value, name)
            }, f"new sensors cost at most {value:,g} in all"
        case "target":
            target = shares(values_at_sites(value, grid, name)[grid.site] * weights, grid, name)
            return {"target": target}, f"the error that counts is that of {np.count_nonzero(target):,} cells"
        case "index":
            index = shares(values_at_sites(value, grid, name)[grid.site] * grid.areas(), grid, name)
            return {
                "index": index
            }, f"the error that counts is that of the mean of {np.count_nonzero(index):,} cells"
        case "outage":
            return {"outage": number(value, name, below=1)}, f"each sensor is down {value:.0%} of the time"
    std = by_variable(value, grid, name)
    return {
        "instrument_std": std[grid.layer]
    }, f"readings are off by {', '.join(f'{s:g}' for s in dict.fromkeys(std))}"
