"""Simulated faults in a training record, and in test readings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from moorage.blocks.passes import row_blocks
from moorage.errors import InputError
from moorage.field.axes import lat_lon_names, time_dim
from moorage.study.draws import stable_at, uniform_at
from moorage.study.faults import CONVENTIONS, DEFAULT_SIZES, EPISODE_STEPS, KINDS, PATCH_DEGREES

# (values (steps, cells), step numbers (steps, 1), cell numbers (cells,)) -> new values
Kernel = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def corrupt(
    field: xr.DataArray, kind: str | None = None, fraction: float = 0.0, **settings: Any
) -> xr.DataArray:
    """`field` as float32, with faults on `fraction` of its values. `draw_noise` lists the settings."""
    return draw_noise(field, kind, fraction, **settings).apply(field)


def draw_noise(
    field: xr.DataArray,
    kind: str | None = None,
    fraction: float = 0.0,
    *,
    size: float | None = None,
    snr_db: float | None = None,
    alpha: float = 1.0,
    convention: str = "scale",
    seed: int = 0,
) -> NoiseDraw:
    """Fix one draw of noise for `field`. This reads the field, if the draw depends on its range or norm.

    `size` is how far a drift or a patch goes, in the field's units. With `snr_db`, α-stable noise is added to
    every value: `convention` says whether that ratio sets its "scale" or its "frobenius" norm.
    """
    if kind is not None and kind not in KINDS:
        raise InputError(f"unknown fault {kind!r}; choose one of {', '.join(KINDS)}")
    if not 0 <= fraction <= 1:
        raise InputError(f"the fraction of faulty values must be from 0 to 1, not {fraction}")
    if convention not in CONVENTIONS or not 0 < alpha <= 2:
        raise InputError(
            f"α-stable noise needs 0 < alpha <= 2 and a convention of {' or '.join(CONVENTIONS)}"
        )
    size = DEFAULT_SIZES.get(kind or "", 0.0) if size is None else size
    draw = NoiseDraw(kind, fraction, size, alpha, seed)
    needed: dict[str, xr.DataArray] = {}
    if kind in ("uniform", "snapshots"):
        needed |= {"low": field.min(), "high": field.max()}
    if snr_db is not None:
        needed["signal"] = _rms(field)
        if convention == "frobenius":
            needed["noise"] = _rms(_blockwise(draw.unit_noise, field, np.float64))
    # Rounding hides the last bits of a sum, which depend on the chunks.
    found = {name: float(np.float32(value)) for name, value in xr.Dataset(needed).compute().items()}
    scale = 0.0 if snr_db is None else 10 ** (-snr_db / 20) * found["signal"] / found.get("noise", 1.0)
    return replace(draw, low=found.get("low", 0.0), high=found.get("high", 0.0), scale=scale)


@dataclass(frozen=True)
class NoiseDraw:
    """All that decides a corrupted record, given the clean one."""

    kind: str | None
    fraction: float
    size: float
    alpha: float
    seed: int
    low: float = 0.0  # the clean field's range
    high: float = 0.0
    scale: float = 0.0  # of the α-stable noise

    def apply(self, field: xr.DataArray) -> xr.DataArray:
        """The corrupted field. A lazy one stays lazy; land and gaps stay NaN."""
        if self.kind is None and not self.scale:
            return field
        patches = _patch_numbers(field) if self.kind == "patch" else None
        # Whole snapshots are few, so exactly the stated share of them is taken.
        count = field.sizes[time_dim(field)]
        spoilt = np.random.default_rng(self.seed).permutation(count) < round(self.fraction * count)

        def kernel(values: np.ndarray, steps: np.ndarray, cells: np.ndarray) -> np.ndarray:
            if self.kind is not None:
                hit, age = self._episodes(steps, cells if patches is None else patches[cells])
                if self.kind == "snapshots":
                    hit = spoilt[steps]
                values = np.where(hit & ~np.isnan(values), self._false(values, steps, cells, age), values)
            return (
                values + self.scale * stable_at(self.seed, self.alpha, cells, steps) if self.scale else values
            )

        return _blockwise(kernel, field, np.float32, EPISODE_STEPS["stuck"] if self.kind == "stuck" else 0)

    def unit_noise(self, values: np.ndarray, steps: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), np.nan, stable_at(self.seed, self.alpha, cells, steps))

    def _episodes(self, steps: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, Any]:
        """Which values are hit, and how many steps their episode has lasted, from 1.

        Each series is cut into episodes, from a random start, and each is faulty with chance `fraction`.
        """
        length = EPISODE_STEPS.get(self.kind or "")
        if length is None:
            return uniform_at(self.seed, "hit", series, steps) < self.fraction, 1
        episode, age = np.divmod(
            steps + (uniform_at(self.seed, "start", series) * length).astype(int), length
        )
        return uniform_at(self.seed, "hit", series, episode) < self.fraction, age + 1

    def _false(self, values: np.ndarray, steps: np.ndarray, cells: np.ndarray, age: Any) -> Any:
        match self.kind:
            case "zero":
                return 0.0
            case "missing":
                return np.nan
            case "uniform" | "snapshots":
                return self.low + (self.high - self.low) * uniform_at(self.seed, "value", cells, steps)
            case "stuck":
                return np.take_along_axis(values, (steps - steps[0] - age).clip(0), axis=0)
            case "drift":
                return values + self.size * age / EPISODE_STEPS["drift"]
            case "patch":
                return values + self.size
            case "fahrenheit":
                return values * 1.8 + 32


def corrupt_readings(
    readings: xr.DataArray, missing: int = 0, spiked: int = 0, spike: float = 8.0, seed: int = 0
) -> xr.DataArray:
    """In each snapshot of (time, sensor), `missing` random readings become NaN and `spiked` go ±`spike`."""
    random = np.random.default_rng(seed)
    place = random.random(readings.shape).argsort(axis=1)
    offset = np.where(place < missing + spiked, random.choice([-spike, spike], readings.shape), 0)
    return readings.copy(data=np.where(place < missing, np.nan, readings.values + offset))


def _rms(field: xr.DataArray) -> xr.DataArray:
    return (field.astype(float) ** 2).mean() ** 0.5


def _patch_numbers(field: xr.DataArray) -> np.ndarray:
    """For each cell, the number of the box of latitude and longitude that holds it."""
    names = lat_lon_names(field)
    if names is None:
        raise InputError("the fault 'patch' needs a field with latitude and longitude")
    space = {dim: size for dim, size in field.sizes.items() if dim != time_dim(field)}
    lat, lon = (np.nan_to_num(field[name].variable.set_dims(space).values.ravel()) for name in names)
    return ((lat + 90) // PATCH_DEGREES * 360 + lon % 360 // PATCH_DEGREES).astype(int)


def _blockwise(kernel: Kernel, field: xr.DataArray, dtype: type, look_back: int = 0) -> xr.DataArray:
    """Run `kernel` over the field, in pieces that fit the cache. It may read `look_back` earlier steps."""
    ordered = field.transpose(time_dim(field), ...)
    count, *space = ordered.shape
    steps = np.arange(count).reshape(count, *[1] * len(space))
    cells = np.arange(prod(space)).reshape(1, *space)

    def run(block: np.ndarray, steps: np.ndarray, cells: np.ndarray) -> np.ndarray:
        values = block.reshape(len(block), cells.size)
        result: np.ndarray = np.full(values.shape, np.nan, dtype)
        for part in row_blocks(cells.size, 8 * len(block)):
            sea = part.start + np.flatnonzero(~np.isnan(values[:, part]).all(axis=0))
            result[:, sea] = kernel(values[:, sea], steps.reshape(-1, 1), cells.ravel()[sea])
        return result.reshape(block.shape)

    if ordered.chunks is None:
        return ordered.copy(data=run(ordered.values, steps, cells)).transpose(*field.dims)

    import dask.array as da

    data = ordered.data
    if look_back:
        data = data.rechunk({0: da.overlap.ensure_minimum_chunksize(min(look_back, count), data.chunks[0])})
    lazy_steps = da.from_array(steps, (data.chunks[0], *[1] * len(space)))
    lazy_cells = da.from_array(cells, (1, *data.chunks[1:]))
    depth = {0: (look_back if data.numblocks[0] > 1 else 0, 0)}
    result = da.map_overlap(
        run,
        data,
        lazy_steps,
        lazy_cells,
        depth=[depth, depth, 0],
        boundary="none",
        align_arrays=False,
        meta=np.empty((0,) * data.ndim, dtype),
    )
    return ordered.copy(data=result).transpose(*field.dims)
