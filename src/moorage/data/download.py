"""One month of the IAP archive: fetched or found, checked, and cut down to what a study uses."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from moorage.data import iap
from moorage.data.gridded import (
    as_series,
    check_month,
    choose_variable,
    dated_variable,
    open_dataset,
    stored,
    without_flags,
)
from moorage.data.sources import PathLike, naming
from moorage.data.zarr_store import write_netcdf
from moorage.errors import InputError
from moorage.field import select
from moorage.field.levels import Depth, select_depth
from moorage.field.prepare import clean_values
from moorage.files import atomic_path


def fetch_month(
    root: str,
    pattern: str,
    var: str,
    month: str,
    out: PathLike,
    depth: Depth = None,
    region: Sequence[float] | None = None,
    folder: PathLike | None = None,
    keep: PathLike | None = None,
    config_key: str = "iap",
    retries: int = 5,
    timeout: float = 60,
    backoff: float = 1,
) -> None:
    """Write one month to `out`, with its source's checksum, unless `out` holds it already.

    folder: the user's own copies, which are read and never changed. A month that is not there is downloaded.
    keep: a folder to keep each whole download in.
    config_key: where the config holds `root` and `pattern`, for the error after a 404.
    """
    month = "{}-{:02}".format(*iap.parse_month(month))
    out, relative = Path(out), iap.month_path(pattern, month)
    url = f"{root.rstrip('/')}/{relative}"
    box = None if region is None else select.parse_region(region)
    levels = "all" if depth is None or isinstance(depth, str) else np.asarray(depth, float).tolist()
    request = json.dumps({"file": relative, "var": var, "depth": levels, "region": box})
    if folder is not None and not Path(folder).expanduser().is_dir():
        raise FileNotFoundError(f"there is no folder {folder}; correct {config_key}.folder")
    copy = _find_copy(folder, relative) or _find_copy(keep, relative)
    if copy is not None and out.exists() and out.samefile(copy):
        raise InputError(f"{out} is one of the archive's own files; write the month to another folder")
    if _holds(out, request):
        return

    def save(source: Path, name: str) -> None:
        with naming(source), open_dataset(source) as dataset:
            field = select_depth(dated_variable(dataset, choose_variable(dataset, var)), levels)
            field = field if box is None else field.isel(select.window(field, box))
            values = stored(field, source).read(
                dict.fromkeys(field.dims, slice(None)), np.result_type(field.dtype, np.float32)
            )
            field = without_flags(field).copy(data=values).load()
            field = as_series(field if box is None else select.select_region(field, box))
            check_month(dataset, field, month)
        with source.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        attrs = {"source": name, "source_sha256": checksum, "source_bytes": source.stat().st_size}
        result = clean_values(field).to_dataset().drop_encoding()
        write_netcdf(result.assign_attrs(attrs, month=month, request=request), out)

    if copy is not None:
        save(copy, str(copy))
        return

    from moorage.data.transfer import fetch

    # A fixed name, so that a killed job's leftovers go with the next run.
    whole = out.with_name(f".{out.name}.download")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        try:
            fetch(url, whole, _check_whole, retries, timeout, backoff)
        except FileNotFoundError as error:
            raise FileNotFoundError(
                f"{error}; change {config_key}.root or {config_key}.pattern in the config"
            ) from error
        try:
            save(whole, url)
        except InputError as error:
            raise InputError(str(error).replace(str(whole), url)) from error
        if keep is not None:
            with atomic_path(Path(keep).expanduser() / relative) as draft:
                shutil.move(whole, draft)
    finally:
        whole.unlink(missing_ok=True)


def checksums(files: Iterable[PathLike]) -> pd.DataFrame:
    """A row for each file that `fetch_month` wrote: month, source, sha256 and bytes."""
    import netCDF4

    rows = []
    for file in files:
        with netCDF4.Dataset(file) as data:
            rows.append((data.month, data.source, data.source_sha256, int(data.source_bytes)))
    return pd.DataFrame(sorted(rows), columns=["month", "source", "sha256", "bytes"])


def _find_copy(folder: PathLike | None, relative: str) -> Path | None:
    """The file in the archive's layout, or under its own name anywhere in the folder."""
    if folder is None:
        return None
    top, name = Path(folder).expanduser(), Path(relative).name
    found = next((path for path in (top / relative, top / name) if path.is_file()), None)
    return found or next((path for path in sorted(top.rglob(name)) if path.is_file()), None)


def _holds(out: Path, request: str) -> bool:
    try:
        with open_dataset(out) as dataset:
            return dataset.attrs.get("request") == request
    except (InputError, OSError):
        return False


def _check_whole(path: Path) -> None:
    open_dataset(path).close()
