"""A field's values as the matrix that methods read: valid cells by snapshots."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr

from moorage.blocks.chunks import evenly_chunked
from moorage.blocks.cluster import active_client
from moorage.blocks.extremes import Extremes
from moorage.blocks.passes import Matrix, row_blocks
from moorage.blocks.view import ViewMatrix
from moorage.errors import InputError
from moorage.field.axes import find_time_dim

log = logging.getLogger(__name__)

# A field of up to this many values is copied into one array. A larger one is read where it lies in memory, or
# from a scratch file if it is lazy.
LOAD_VALUES = 2**25
ANY_METHOD_VALUES = 2**26  # up to this many, every method fits in any machine's memory
# What a fit keeps for each cell, however long the record.
BYTES_PER_CELL = 1000


def check_size(field: xr.DataArray | xr.Dataset, method: str, out_of_core: bool) -> None:
    """Refuse, before anything is read, a field that `method` cannot learn in this machine's memory."""
    variables = [field] if isinstance(field, xr.DataArray) else list(field.values())
    values = sum(variable.size for variable in variables)
    if values <= ANY_METHOD_VALUES:
        return
    import psutil

    memory = psutil.virtual_memory()
    lazy = any(variable.chunks is not None for variable in variables)
    if not out_of_core and (lazy or 8 * values > memory.available):
        raise InputError(
            f"{method} cannot scale: it keeps every training snapshot in memory, and this field is "
            f"{4e-9 * values:,.1f} GB; choose robust, mcc_rss or qr, or a smaller region"
        )
    time = find_time_dim(variables[0])
    cells = values // variables[0].sizes[time] if time else 0
    if cells * BYTES_PER_CELL > memory.total:
        raise InputError(
            f"a fit of {cells:,} cells needs about {1e-9 * cells * BYTES_PER_CELL:,.0f} GB of memory, and "
            f"this machine has {1e-9 * memory.total:,.0f} GB; choose a smaller region, or coarsen the grid"
        )


@contextmanager
def open_matrix(
    values: Any, order: np.ndarray
) -> Iterator[tuple[Matrix, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the matrix, the flat cell index of each of its rows, the constant cells, and their values.

    `values` is a NumPy or Dask array (snapshots, ...). `order` lists all its flat cell indices in the order
    that the rows take. Cells with no value at all are left out, and so are those that never vary.
    """
    lazy = not isinstance(values, np.ndarray)
    if lazy and (client := active_client()):
        from moorage.blocks.workers import WorkerMatrix

        on_workers = WorkerMatrix(client, evenly_chunked(values, time_axis=0), order)
        log.info("keeping the field on the Dask cluster's workers")
        try:
            yield on_workers, on_workers.cells, on_workers.constant_cells, on_workers.constant_values
        finally:
            on_workers.release()
    elif lazy and values.size > LOAD_VALUES:
        from moorage.blocks.scratch import scratch_folder, scratch_matrix

        log.info("keeping the field in a scratch file in %s", scratch_folder())
        with scratch_matrix(evenly_chunked(values, time_axis=0), order) as on_disk:
            yield on_disk, on_disk.cells, on_disk.constant_cells, on_disk.constant_values
    else:
        yield _in_memory(np.asarray(values), order)


def _in_memory(values: np.ndarray, order: np.ndarray) -> tuple[Matrix, np.ndarray, np.ndarray, np.ndarray]:
    flat = values.reshape(len(values), -1)
    extremes = Extremes.unseen(flat.shape[1])
    for snapshots in row_blocks(*flat.shape):
        extremes.add(slice(None), flat[snapshots])
    cells, constant_cells, constant_values = extremes.split(order)
    view = ViewMatrix(flat, cells)
    data = view if values.size > LOAD_VALUES else view.read(np.arange(len(cells)))
    return data, cells, constant_cells, constant_values
