"""What can be found wrong with a study before any job runs."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from math import prod
from pathlib import Path

from moorage import __version__
from moorage.errors import InputError
from moorage.files import atomic_path
from moorage.methods import find_method, parse_options
from moorage.study.config.datasets import Dataset, Moorings
from moorage.study.config.methods import MethodEntry
from moorage.study.config.study import Study
from moorage.study.folds import parse_fold, split
from moorage.study.paths import expand, files_at


@dataclass(frozen=True)
class Extent:
    """How large a dataset is."""

    snapshots: int
    values: int  # in all, land included
    sites: int  # that have data; exact only when it is below the study's largest sensor count
    layers: int = 1
    located: bool = True
    dates: Sequence[str] = ()


def check_study(study: Study, cache: Path) -> dict[str, Extent]:
    """Raise `InputError` for the first fault, or give each dataset's extent, which `cache` remembers."""
    if study.codec is not None:
        with _at("codec"):
            study.codec.check()
    for method in study.methods:
        with _at(f"methods.{method.label}"):
            _check_method(method, study)
    for name, noise in study.noises.items():
        faulty, fewest = noise.readings.missing + noise.readings.spiked, min(study.sensors + study.sweep)
        if faulty > fewest:
            raise InputError(f"noises.{name}: {faulty} faulty readings are more than the {fewest} sensors")
    extents = {}
    for name, dataset in study.datasets.items():
        with _at(f"datasets.{name}"):
            most = max(study.sensors + study.sweep)
            extents[name] = _archive_extent(dataset) if dataset.iap else _file_extent(dataset, most, cache)
            _check_fit(study, extents[name])
            dataset.scoring_files()
            if dataset.moorings:
                _check_moorings(study, dataset.moorings)
    return extents


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{place}: {error}") from error


def _check_moorings(study: Study, moorings: Moorings) -> None:
    if max(study.sensors + study.sweep):
        raise InputError(
            "its `moorings` have real readings, and new sensors would have none; set `sensors: 0`"
        )
    for name, noise in study.noises.items():
        if noise.readings.missing or noise.readings.spiked:
            raise InputError(f"its `moorings` have real readings, so leave `readings` out of noises.{name}")
    for method in study.methods:
        find_method(method.name).check_constraints(["existing"])
        if method.constraints.existing is not None:
            raise InputError(
                f"its `moorings` are the existing sensors, so leave `existing` out of {method.label}"
            )
    moorings.table()


def _check_method(method: MethodEntry, study: Study) -> None:
    constraints = method.constraints.arguments()
    find_method(method.name).check_constraints(constraints)
    method.files()
    if method.reduce and not find_method(method.name).plans:
        raise InputError(f"{method.name} cannot `reduce` an array; use robust")
    in_the_water = "existing" in constraints or all(dataset.moorings for dataset in study.datasets.values())
    if 0 in study.sensors + study.sweep and not in_the_water and method.name != "climatology":
        raise InputError("0 sensors needs the constraint `existing`; give a count of 1 or more")
    if method.options or find_method(method.name).file:
        parse_options(method.name, method.options)
    if method.search:
        for name, values in method.search.space.items():
            for value in values:
                parse_options(method.name, method.options | {name: value})
        if method.search.strategy == "bayes" and not find_spec("optuna"):
            raise InputError("a `bayes` search needs the package optuna; install it, or use `grid`")


def _check_fit(study: Study, extent: Extent) -> None:
    most = max(study.sensors + study.sweep)
    if most > extent.sites:
        raise InputError(f"{most} sensors were asked for, but it has only {extent.sites} cells with data")
    tested = {
        fold: len(split(parse_fold(fold), extent.snapshots, extent.dates)[1]) for fold in study.noises_by_fold
    }
    for fold in study.main_folds[:1]:
        if not -tested[fold] <= study.snapshot < tested[fold]:
            raise InputError(
                f"`snapshot` is {study.snapshot}, but {fold} tests only {tested[fold]} snapshots"
            )
    for name, noise in study.noises.items():
        if noise.kind == "patch" and not extent.located:
            raise InputError(f"it has no latitude and longitude, which the patches of noises.{name} need")
    for method in study.methods:
        if not find_method(method.name).out_of_core:
            from moorage.field.matrix import ANY_METHOD_VALUES

            trained = extent.snapshots - min(tested.values(), default=0)
            if extent.values / extent.snapshots * trained > ANY_METHOD_VALUES:
                raise InputError(
                    f"it is too large for {method.name}, which holds it all in memory; leave that out"
                )
        if extent.layers > 1 and not find_method(method.name).layers:
            raise InputError(
                f"it has {extent.layers} variables or depths, and {method.name} takes one; use robust"
            )


def _archive_extent(dataset: Dataset) -> Extent:
    """An upper bound, from the archive's one-degree grid."""
    assert dataset.iap is not None
    if dataset.iap.folder and not os.path.isdir(expand(dataset.iap.folder)):
        raise InputError(f"iap.folder: there is no folder {dataset.iap.folder}")
    south, north, west, east = dataset.region or (-90, 90, 0, 360)
    if not -90 <= south <= north <= 90:
        raise InputError(
            f"region is [south, north, west, east], but its latitudes are {south:g} and {north:g}"
        )
    sites = int(north - south + 1) * int(((east - west) % 360 or 360) + 1)
    layers = len(dataset.depth) if isinstance(dataset.depth, list) else 1
    months = dataset.iap.months
    return Extent(len(months), len(months) * sites * layers, sites, layers, dates=months)


def _file_extent(dataset: Dataset, most: int, cache: Path) -> Extent:
    key = json.dumps([__version__, list(Extent.__annotations__), dataset.stamp(), dataset.selection(), most])
    note = cache / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    if not note.exists():
        extent = _measure(files_at(dataset.path or []), dataset, most)
        with atomic_path(note) as draft:
            draft.write_text(json.dumps(asdict(extent)))
    return Extent(**json.loads(note.read_text()))


def _measure(files: list[str], dataset: Dataset, most: int) -> Extent:
    from moorage.data.open import open_field
    from moorage.field.axes import lat_lon_names, time_dim
    from moorage.field.layout import variables_of
    from moorage.study.records import dates_of

    variables = list(variables_of(open_field(files, **dataset.selection())).values())
    field, time, names = variables[0], time_dim(variables[0]), lat_lon_names(variables[0])
    places = {dim for name in names or () for dim in field[name].dims} or set(field.dims) - {time}
    others = [dim for dim in field.dims if dim not in places]
    # One snapshot nearly always shows that there are cells enough.
    sites = int(field.isel({time: [0]}).notnull().any(others).sum())
    if sites < most:
        sites = int(field.notnull().any(others).sum())
    layers = len(variables) * prod(field.sizes[dim] for dim in others if dim != time)
    return Extent(
        field.sizes[time], len(variables) * field.size, sites, layers, names is not None, dates_of(field)
    )
