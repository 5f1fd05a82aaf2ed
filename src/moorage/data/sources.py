"""From what a user names (files, folders, globs) to the files that hold a field."""

import glob
import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TypeAlias

from moorage.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

_NETCDF_SUFFIXES = {".nc", ".nc3", ".nc4", ".cdf", ".netcdf"}
_TABLE_SUFFIXES = {".csv", ".csvp", ".tsv", ".tsvp", ".txt", ".tab", ".dat"}
_TEXT_SUFFIXES = _TABLE_SUFFIXES | {".ascii", ".asc", ".cnv", ".ocean", ".cwind", ".spec"}
_NOTES = re.compile(r"read_?me|licen[cs]e|acknowledge?ment", re.IGNORECASE)
# Formats that are read, by how their text starts.
_TEXT_FORMATS = {
    "NDBC": re.compile(rb"\A#? *YY(YY)? +MM +DD "),
    "PMEL": re.compile(rb"(?ms)^ *Location: +[\d.]+ *[NS] .*^ *YYYYMMDD "),
    "HOBO": re.compile(rb'\A"?Plot Title:|LGR S/N|Date Time(,| -) GMT|\A"?#"?,"?Date-Time \('),
}
# Formats that are not read, by their first bytes, with the way to convert them.
_OTHER_FORMATS = {
    rb"\*\s*Sea-?Bird": "a Sea-Bird file (.cnv, .asc or .hex); convert it to CF NetCDF or CSV, as the Python "
    "packages seabirdscientific, pycnv and ctd can",
    rb"\*GLOBAL\*,": "ERDDAP's NCCSV; ask ERDDAP for .csv or .ncCF",
    rb"//<(Creator|Version|Encoding)": "an Ocean Data View spreadsheet; export it as NetCDF or CSV",
    rb"GRIB": "GRIB; convert it with `cdo -f nc copy`",
    rb"MATLAB \d": "a MATLAB file; write it as NetCDF or CSV",
    rb"SQLite format": "an SQLite database, as RBR's .rsk files are; export it as CSV",
    rb"PAR1": "Parquet; read it with pandas, and pass the DataFrame or write a CSV",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or a zip archive; save it as 'CSV UTF-8', or unpack it",
    rb"\x0e\x03\x13\x01": "HDF4; convert it with `ncks -4`, or h4tonccf",
    rb"HOBO": "a HOBO logger's own file; export it as CSV with HOBOware",
    rb"\x7f\x7f": "a Teledyne RDI ADCP's own file; convert it to NetCDF, as the Python package mhkit can",
    rb"BZh\d|\xfd7zXZ": "compressed; unpack it",
}


class OtherKindError(InputError):
    """A sound file, but of a format or a kind that was not asked for."""


def find_files(paths: Paths, moorings: bool = False) -> list[Path]:
    """Every file that `paths` names, once. A Zarr store counts as one file.

    A folder stands for its NetCDF files, or else its text files. One of `moorings` stands for both.
    """
    names: list = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if odd := [name for name in names if not isinstance(name, str | os.PathLike)]:
        raise InputError(f"expected a path or a list of paths, not {type(odd[0]).__name__}")
    if not names:
        raise InputError("no input files were given; name at least one")
    return list(dict.fromkeys(file for name in names for file in _expand(os.fspath(name), moorings)))


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Make an error name the file that caused it."""
    try:
        yield
    except InputError as error:
        if str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from error


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ("zarr.json", ".zgroup", ".zmetadata"))


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES


def read_bytes(path: Path, count: int = -1) -> bytes:
    """A file's bytes, unpacked if it ends in .gz, as NDBC's historical files do."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            return file.read(count)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}); fetch it again") from error


def text_format(path: Path) -> str | None:
    """The name of a text file's format, or "table"; None for NetCDF and Zarr. Others are refused by name."""
    if path.is_dir():
        return None
    start = read_bytes(path, 4096).removeprefix(b"\xef\xbb\xbf")
    if start.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")):
        if path.suffix.lower() == ".gz":
            raise InputError(f"{path} is compressed NetCDF; unpack it with gunzip")
        return None
    if named := next((name for name, pattern in _TEXT_FORMATS.items() if pattern.search(start)), None):
        return named
    for pattern, advice in _OTHER_FORMATS.items():
        # A table's first heading may start as a binary format does.
        if re.match(pattern, start) and (b"\0" in start or not is_table(path) or not start[:1].isalpha()):
            raise OtherKindError(f"{path} is in a format that moorage does not read: it is {advice}")
    if path.suffix.lower() in _NETCDF_SUFFIXES:
        return None
    if b"\0" in start and _suffix(path) not in _TEXT_SUFFIXES:
        raise OtherKindError(
            f"{path} is in a binary format that moorage does not read; convert it to NetCDF or CSV"
        )
    return "table"


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _expand(name: PathLike, moorings: bool) -> list[Path]:
    if "://" in str(name):
        raise InputError(f"{name} is a URL; download it, and give the file's path")
    path = Path(name).expanduser()
    if not path.exists():
        matches = sorted(glob.glob(str(path), recursive=True))
        if not matches:
            raise FileNotFoundError(f"no file matches {name}; check the path")
        return [file for match in matches if os.path.exists(match) for file in _expand(match, moorings)]
    if not path.is_dir() or is_zarr(path):
        return [path]
    if path.suffix == ".zarr":
        raise InputError(f"{path} is not a complete Zarr store; write it again")
    kinds = [_NETCDF_SUFFIXES | _TEXT_SUFFIXES] if moorings else [_NETCDF_SUFFIXES, _TEXT_SUFFIXES]
    for folder_glob, suffixes in product(("*", "**/*"), kinds):
        files = [f for f in path.glob(folder_glob) if _suffix(f) in suffixes and not _NOTES.match(f.name)]
        # Hidden files and folders are other programs' notes and unfinished writes.
        files = [file for file in files if not any(p.startswith(".") for p in file.relative_to(path).parts)]
        if files:
            return sorted(files)
    raise InputError(f"the folder {path} holds no NetCDF files or tables; name the files themselves")
