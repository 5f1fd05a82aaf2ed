"""The one way in for moorings: a file, a folder, a glob or a list, in any format that is read."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from moorage.data.moorings import cf, hobo, ndbc, pmel
from moorage.data.request import LacksVariableError, Request
from moorage.data.series import Series
from moorage.data.series.joining import join
from moorage.data.sources import OtherKindError, Paths, find_files, naming, text_format
from moorage.data.tables import read_stations
from moorage.errors import InputError
from moorage.field.clock import has_dates
from moorage.progress import track

_READERS: dict[str | None, Callable[[Path, Request], list[Series]]] = {
    None: cf.read_file,
    "NDBC": ndbc.read_text,
    "PMEL": pmel.read_ascii,
    "HOBO": hobo.read_export,
    "table": read_stations,
}


def read_moorings(paths: Paths, request: Request | None = None) -> list[Series]:
    """A series for each station, variable and depth in the files, with its quality flags applied."""
    return join(read_pieces(paths, request or Request()))


def read_pieces(paths: Paths, request: Request) -> list[Series]:
    """Each file's series, before they are joined.

    Files that lack the variable are skipped and named, and so are those of other kinds in a folder or glob.
    """
    files = find_files(paths, moorings=True)
    given = {Path(name) for name in ([paths] if isinstance(paths, str | os.PathLike) else paths)}
    kinds: dict[Path, str | None] = {}
    skipped: dict[Path, InputError] = {}
    for file in files:
        try:
            kinds[file] = text_format(file)
        except OtherKindError as error:
            if file in given:
                raise
            skipped[file] = error
    # A table that shares a folder with an archive's files may be a list of sites, or somebody's notes.
    is_archive = any(kind != "table" for kind in kinds.values())
    pieces: list[Series] = []
    for file, kind in track(kinds.items(), "Reading moorings"):
        is_doubtful = is_archive and kind == "table" and file not in given
        try:
            with naming(file):
                found = [piece for piece in _READERS[kind](file, request) if len(piece.times)]
                if is_doubtful and not all(piece.station and has_dates(piece.times) for piece in found):
                    raise InputError("it holds no dated readings")
            pieces += found
        except InputError as error:
            is_stray = is_doubtful or (isinstance(error, OtherKindError) and file not in given)
            if not isinstance(error, LacksVariableError) and not is_stray:
                raise
            skipped[file] = error
    if not pieces:
        raise next(iter(skipped.values()), InputError(f"{files[0]} holds no readings; export it again"))
    if skipped:
        names, cause = list_names([file.name for file in skipped]), next(iter(skipped.values()))
        warnings.warn(f"skipped {names}, for lack of the wanted readings ({cause})", stacklevel=2)
    if flagged := sum(piece.flagged for piece in pieces):
        sources = list(dict.fromkeys(Path(piece.source).name for piece in pieces if piece.flagged))
        warnings.warn(
            f"{flagged:,} values are flagged bad in {list_names(sources, 3)}, and are read as gaps",
            stacklevel=2,
        )
    return pieces


def list_names(names: Sequence[str], most: int = 100) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
