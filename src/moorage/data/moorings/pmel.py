"""The ascii files of NOAA PMEL's tropical arrays: TAO/TRITON, PIRATA and RAMA.

A file is a run of blocks, each with its own depths. A row holds the date, the time, a value for each column,
and then the columns' quality codes as one word.
"""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from moorage.data.flags import PMEL
from moorage.data.request import Request
from moorage.data.series import Series
from moorage.data.tables import cells
from moorage.errors import InputError
from moorage.field.times import from_parts

_LOCATION = re.compile(r"Location:\s*([\d.]+)\s*([NS])\s+([\d.]+)\s*([EW])")
_BLOCK = re.compile(
    r"(?:(Depth|Height) \(M\):(.*)\n)?\s*YYYYMMDD(.*)\n((?:[ \t]*\d{8} .*\n?)*)", re.IGNORECASE
)
_CODE_COLUMN = re.compile(r"Q+|S+|SD|I+D?|QUALITY|SOURCE")


class _Column(NamedTuple):
    times: np.ndarray
    values: np.ndarray
    condemned: np.ndarray


def read_ascii(path: Path, request: Request) -> list[Series]:
    text = cells.read_text(path)
    place, about = _LOCATION.search(text), re.search(r"Units:\s*(.*?)\s*\((.*?)\)(.*)", text)
    if place is None or about is None:
        raise InputError("its Location or Units line is not as PMEL writes them; correct it")
    missing = [float(number) for number in re.findall(r"(-?[\d.]+)\s*=\s*missing", about[3], re.IGNORECASE)]
    instruments: dict[tuple[str, float | None], list[_Column]] = {}
    for block in _BLOCK.finditer(text):
        for key, column in _columns(*block.groups("")).items():
            instruments.setdefault(key, []).append(column)
    offered = {name: {"units": "degree" if "DIR" in name else about[2]} for name, _ in instruments}
    chosen = request.choose(offered)
    # All depths share one time axis, as they do in PMEL's NetCDF files.
    times = np.unique(np.concatenate([column.times for own in instruments.values() for column in own]))
    lat = 0.0 - float(place[1]) if place[2] == "S" else float(place[1])
    lon = float(place[3]) if place[4] == "E" else (360 - float(place[3])) % 360
    found = []
    for (name, depth), columns in instruments.items():
        if name in chosen:
            values, condemned = np.full(len(times), np.nan), np.zeros(len(times), bool)
            for column in columns:
                rows = np.searchsorted(times, column.times)
                values[rows] = np.where(np.isin(column.values, missing), np.nan, column.values)
                condemned[rows] = column.condemned
            series = Series(
                "".join(place.groups()).lower(), times, values, chosen[name], offered[name], lat, lon
            )
            series = replace(series, depth=np.nan if depth is None else depth, source=str(path))
            found.append(series.without(condemned))
    return found


def _columns(vertical: str, levels: str, header: str, rows: str) -> dict[tuple[str, float | None], _Column]:
    """One block's columns, by variable and depth."""
    if not rows:
        return {}
    titles = header.split()
    timed = titles[0].startswith("HHMM")
    depths: list = [float(level) for level in re.findall(r"-?\d+\.?\d*", levels)]
    depths = [-abs(depth) for depth in depths] if vertical.lower() == "height" else depths
    names = titles[timed:][: len(depths)] or [t for t in titles[timed:] if not _CODE_COLUMN.fullmatch(t)]
    if len(set(depths)) > 1 and len(set(depths)) == len(depths):  # a string, whose top may be called SST
        names = ["TEMP" if names[0] == "SST" else names[-1]] * len(depths)
    first, quality = 1 + timed, 1 + timed + len(names)
    try:
        table = pd.read_csv(io.StringIO(rows), sep=r"\s+", header=None, dtype={quality: object})
        day, clock = table[0].to_numpy(int), table[1].to_numpy(int) if timed else 1200
        values = table[list(range(first, quality))].to_numpy(float)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"the block from {rows.split()[0]} has a row that is cut short or not numbers"
        ) from error
    clock = clock * (1 if titles[0] == "HHMMSS" else 100)
    times = from_parts(
        day // 10000, day // 100 % 100, day % 100, clock // 10000, clock // 100 % 100, clock % 100
    )
    if np.isnat(times).any():
        raise InputError(f"{day[np.isnat(times)][0]} is not a date; correct it")
    condemned = np.zeros(values.shape, bool)
    if quality in table:
        words = table[quality].fillna("0").to_numpy("S")
        digits = PMEL.condemns(words.view(np.uint8).reshape(len(words), -1) - ord("0"))
        # A wind or a current has two codes, for speed and direction, and its four columns need both.
        groups = np.gcd(digits.shape[1], len(set(depths)) or 1)
        by_depth = digits.reshape(len(words), groups, -1).any(axis=2).repeat(len(names) // groups, axis=1)
        condemned = digits if digits.shape == values.shape else by_depth
    keys = zip(names, depths or [None] * len(names), strict=False)
    return {key: _Column(times, values[:, at], condemned[:, at]) for at, key in enumerate(keys)}
