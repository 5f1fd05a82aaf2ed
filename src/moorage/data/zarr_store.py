"""Writing fields to Zarr and NetCDF, block by block, and all or nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

from moorage.blocks.chunks import evenly_chunked
from moorage.blocks.threads import thread_count
from moorage.data.conventions import cf_encoding, cf_true
from moorage.errors import InputError
from moorage.field.axes import time_dim
from moorage.files import atomic_path

FORMAT_ATTR = "moorage_field_format"
FORMAT_VERSION = 1


def write_field(field: xr.DataArray | xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write Zarr if `path` ends in `.zarr`, and NetCDF otherwise, by the CF conventions."""
    if Path(path).suffix.lower() == ".zarr":
        write_zarr(cf_true(_stamped(field)), path)
    else:
        write_netcdf(field, path)


def write_zarr(field: xr.DataArray | xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write a store that `open_field` reads. It appears at `path` only once it is complete."""
    from numcodecs import Blosc

    if _would_destroy(Path(path)):
        raise InputError(f"{path} exists and is not a Zarr store, so it is left alone; choose another name")
    dataset = _stamped(field)
    time = time_dim(dataset)
    encoding = {}
    for name in [name for name, array in dataset.data_vars.items() if time in array.dims]:
        variable = dataset.variables[name]
        values = evenly_chunked(variable.data if variable.chunks else variable, variable.dims.index(time))
        dataset[name] = xr.Variable(variable.dims, values, variable.attrs)
        encoding[name] = {"chunks": values.chunksize, "compressors": (Blosc("lz4", 5, Blosc.SHUFFLE),)}
    with atomic_path(path) as draft, _local_threads(dataset):
        # Format 2, because format 3 has no settled form yet for text or consolidated metadata.
        chunks_to_write = dataset.to_zarr(
            draft, zarr_format=2, consolidated=True, encoding=encoding, compute=False
        )
        with _unopenable(draft):
            chunks_to_write.compute()


def write_netcdf(field: xr.DataArray | xr.Dataset, path: str | os.PathLike[str]) -> None:
    """Write one NetCDF file. A lazy field is computed a few chunks at a time."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    dataset = cf_true(_stamped(field))
    with atomic_path(path) as draft, _local_threads(dataset):
        try:
            dataset.to_netcdf(draft, engine="netcdf4", encoding=cf_encoding(dataset))
        except RuntimeError as error:  # all that netCDF4 raises when the disk fills
            raise OSError(f"could not write {path} ({error}); check that the disk has room") from error


@contextmanager
def _unopenable(store: Path) -> Iterator[None]:
    """Zarr reads a missing chunk as gaps, so even the draft that a kill leaves behind must not open."""
    hidden = {path: path.read_bytes() for path in (store / ".zgroup", store / ".zmetadata")}
    for path in hidden:
        path.unlink()
    yield
    for path, content in hidden.items():
        path.write_bytes(content)


def _would_destroy(path: Path) -> bool:
    if not path.is_dir():
        return path.exists()
    names = {entry.name for entry in path.iterdir()}
    return bool(names) and not names & {".zgroup", "zarr.json"}


def _stamped(field: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """A dataset with our format version, and none of its source's packing or chunking."""
    dataset = field.to_dataset(name=field.name or "field") if isinstance(field, xr.DataArray) else field
    dataset = dataset.drop_encoding().assign_attrs({FORMAT_ATTR: FORMAT_VERSION})
    lazy = {name: coord.variable.compute() for name, coord in dataset.coords.items() if coord.chunks}
    return dataset.assign_coords(lazy)


@contextmanager
def _local_threads(dataset: xr.Dataset) -> Iterator[None]:
    """Compute here, since a cluster's workers may not see this disk, and leave no task running on failure."""
    if not any(variable.chunks for variable in dataset.data_vars.values()):
        yield
        return
    from concurrent.futures import ThreadPoolExecutor

    import dask

    with ThreadPoolExecutor(thread_count()) as pool, dask.config.set(scheduler="threads", pool=pool):
        yield
