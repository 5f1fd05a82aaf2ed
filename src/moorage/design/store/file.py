"""Groups of named arrays as one NetCDF file, with a checksum of all that it holds.

It calls the NetCDF library itself, which on so many variables is several times as quick as through xarray.
"""

from __future__ import annotations

import json
import mmap
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

Variables = Mapping[Any, xr.Variable]

FORMAT, CHECKSUM = "moorage_format", "checksum"  # root attributes
HEAD_BYTES = 2**16  # that hold the names of those attributes
# Longer vectors are compressed, as many hold few distinct values. Matrices would shrink little, and slowly.
COMPRESSED_BYTES = 2**14


class Contents(NamedTuple):
    """A file as it is stored: dates are still numbers, and booleans bytes."""

    attrs: dict[str, Any]
    groups: dict[str, Variables]

    def arrays(self, group: str) -> dict[str, np.ndarray]:
        return {name: _decoded(variable) for name, variable in self.groups[group].items()}

    def decoded(self, group: str, *names: str) -> xr.Dataset:
        """A group, or some of its variables, with dates."""
        variables = self.groups[group]
        raw = xr.Dataset({name: variables[name] for name in names or variables})
        return xr.decode_cf(raw, decode_timedelta=False).drop_encoding()

    def checksum(self) -> str:
        """Of what the file says and not of its bytes, so that a copy by `nccopy` still passes."""
        ours = {name: value for name, value in self.attrs.items() if name not in (CHECKSUM, "history", "NCO")}
        crc = zlib.crc32(_text(ours))
        for group, variables in sorted(self.groups.items()):
            for name, variable in sorted(variables.items()):
                values = variable.values
                is_text = values.dtype.kind in "OU"
                kind = "text" if is_text else values.dtype.name
                crc = zlib.crc32(_text([group, name, variable.dims, values.shape, kind, variable.attrs]), crc)
                ordered = (
                    _text(values) if is_text else values.astype(f"<{values.dtype.str[1:]}", "C", copy=False)
                )
                crc = zlib.crc32(ordered, crc)  # type: ignore[arg-type]
        return f"crc32:{crc:08x}"


def write_file(path: Path, attrs: dict[str, Any], groups: dict[str, Variables]) -> None:
    with _opened(path, "w") as file:
        file.setncatts(attrs | {CHECKSUM: ""})
        matrices = {}  # which are too large to read back
        for name, variables in groups.items():
            group = file.createGroup(name)
            for key, variable in variables.items():
                _add_variable(group, key, encoded := _encoded(variable))
                if encoded.ndim > 1 and encoded.dtype.kind == "f":
                    matrices[name, key] = encoded.values
        file.setncattr(CHECKSUM, _contents(file, matrices).checksum())


def read_file(path: Path) -> Contents:
    _check_heaps(path)
    with _opened(path, "r") as file:
        return _contents(file, {})


def _check_heaps(path: Path) -> None:
    """HDF5 keeps text in global heaps, which have no checksum, and never returns from one that has a hole."""
    signature, header = b"GCOL\1\0\0\0", struct.Struct("<H6xQ")  # an object's index and size
    with path.open("rb") as file:
        if FORMAT.encode() not in file.read(HEAD_BYTES):  # some other file, which may be huge
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            at = 0
            while (at := data.find(signature, at)) >= 0:
                end = at + int.from_bytes(data[at + 8 : at + 16], "little")
                at += header.size
                while at + header.size <= min(end, len(data)):
                    index, size = header.unpack_from(data, at)
                    if index == size == 0:
                        raise ValueError("part of its text is zeros")
                    # Object 0 is the free space, whose size counts its header. The rest are padded to 8.
                    at += header.size + size + -size % 8 if index else size
                at = min(at, len(data))


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[Any]:
    # Left to choose the lock for writing, xarray would import distributed.
    with closing(xr.backends.NetCDF4DataStore.open(str(path), mode, lock=NETCDF4_PYTHON_LOCK)) as store:
        file = store.ds
        with store.lock:  # the library is not thread-safe
            yield file


def _contents(file: Any, at_hand: Mapping[tuple[str, str], np.ndarray]) -> Contents:
    file.set_auto_maskandscale(False)
    file.set_auto_chartostring(False)
    # Other NetCDF files may be huge, so only a design's arrays are read.
    groups = file.groups if FORMAT in file.ncattrs() else {}
    return Contents(
        vars(file),
        {
            name: {
                key: xr.Variable(v.dimensions, at_hand.get((name, key), v)[...], vars(v))
                for key, v in group.variables.items()
            }
            for name, group in groups.items()
        },
    )


def _encoded(variable: xr.Variable) -> xr.Variable:
    """In types that NetCDF has, marked so that xarray turns them back."""
    variable = xr.Variable(variable.dims, variable.values, variable.attrs)
    for coder in (xr.coders.CFDatetimeCoder(), xr.coders.CFTimedeltaCoder()):
        variable = coder.encode(variable)
    values = variable.values
    attrs = {name: value if _is_attribute(value) else str(value) for name, value in variable.attrs.items()}
    if values.dtype.kind == "b":
        values, attrs = values.astype(np.int8), attrs | {"dtype": "bool"}
    elif values.dtype.kind in "OSU":
        values = np.char.decode(values) if values.dtype.kind == "S" else values.astype(str)
    return xr.Variable(variable.dims, values, attrs)


def _decoded(variable: xr.Variable) -> np.ndarray:
    if variable.attrs.get("dtype") == "bool":
        return variable.values.astype(bool)
    return variable.values.astype(str) if variable.dtype.kind == "O" else variable.values


def _is_attribute(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "iufU" and np.ndim(value) <= 1


def _add_variable(group: Any, name: str, variable: xr.Variable) -> None:
    for dim, size in variable.sizes.items():
        if dim not in group.dimensions:
            group.createDimension(dim, size)
    is_text, attrs = variable.dtype.kind == "U", dict(variable.attrs)
    is_long = variable.ndim == 1 and not is_text and variable.nbytes > COMPRESSED_BYTES
    stored = group.createVariable(
        name,
        str if is_text else variable.dtype.newbyteorder("="),
        variable.dims,
        zlib=is_long,
        complevel=1,
        fill_value=attrs.pop("_FillValue", None),
    )
    stored.set_auto_maskandscale(False)
    stored.setncatts(attrs)
    stored[...] = variable.values.astype(object) if is_text else variable.values


def _text(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, default=lambda array: array.tolist()).encode()
