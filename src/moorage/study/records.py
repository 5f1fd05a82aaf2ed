"""A fold's training and test data, read from the study's Zarr store.

A fold's noise is kept as the few numbers that fix it, and is drawn as the blocks are read. A corrupted
copy for every noise and fold would fill the disk, and is no quicker to read.
"""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xarray as xr

from moorage.errors import InputError
from moorage.field.axes import time_dim
from moorage.field.matrix import LOAD_VALUES
from moorage.files import atomic_path
from moorage.study.draws import derive_seed
from moorage.study.folds import parse_fold, split
from moorage.study.noise import NoiseDraw, draw_noise

NOISE_FORMAT = 1


def inject_noise(*, store: str, fold: str, noise: dict[str, Any], seed: int, out: str) -> None:
    """Fix the noise of one fold, from its training snapshots alone. Every method then reads the same."""
    settings = {key: value for key, value in noise.items() if key != "readings" and value is not None}
    draws = {
        name: asdict(draw_noise(variable, **settings, seed=derive_seed(seed, name)))
        for name, variable in split_store(store, fold)[0].items()
    }
    record = {"format_version": NOISE_FORMAT, "fold": fold, "seed": seed, "training": draws}
    with atomic_path(out) as draft:
        draft.write_text(json.dumps(record | {"readings": noise["readings"]}, indent=2), encoding="utf-8")


@dataclass(frozen=True)
class FoldData:
    """What every method gets for one dataset, noise and fold."""

    clean: xr.Dataset  # the training snapshots before their faults
    test: xr.Dataset
    noise: dict[str, Any]

    @classmethod
    def open(cls, store: str, noise_file: str) -> "FoldData":
        noise = json.loads(Path(noise_file).read_text(encoding="utf-8"))
        if noise.get("format_version") != NOISE_FORMAT:
            raise InputError(f"{noise_file} is from another version of moorage; run the study again")
        return cls(*split_store(store, noise["fold"]), noise)

    @property
    def seed(self) -> int:
        return self.noise["seed"]

    @cached_property
    def train(self) -> xr.Dataset:
        draws = self.noise["training"]
        return xr.Dataset({name: NoiseDraw(**draws[name]).apply(clean) for name, clean in self.clean.items()})


def as_field(record: xr.Dataset) -> xr.DataArray | xr.Dataset:
    """One variable as a DataArray, which every method takes; several as they are."""
    return record if len(record) > 1 else next(iter(record.values()))


def dates_of(record: xr.DataArray | xr.Dataset) -> list[str]:
    """Each snapshot's time as text, in any calendar."""
    return list(record[time_dim(record)].to_index().astype(str))


def split_store(store: str, fold: str) -> tuple[xr.Dataset, xr.Dataset]:
    """The fold's clean training snapshots, and its test snapshots."""
    record = xr.open_zarr(store, chunks=None)
    # A large record stays on disk, and Dask reads it block by block.
    small = sum(variable.size for variable in record.values()) <= LOAD_VALUES
    record = record.load() if small else xr.open_zarr(store)
    record, time = record[record.attrs["variables"]], time_dim(record)
    train, test = split(parse_fold(fold), record.sizes[time], dates_of(record))
    return record.isel({time: train}), record.isel({time: slice(test[0], test[-1] + 1)})
