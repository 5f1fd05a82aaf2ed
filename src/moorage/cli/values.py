"""Turning the text of an option into a value."""

import json
import math
import os
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from moorage.errors import InputError
from moorage.methods import find_method


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ArgumentTypeError(f"{text!r} is not a number such as 12 or 0.5")
    return value


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def method(text: str) -> str:
    try:
        find_method(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from error
    return text


def design_file(text: str) -> str:
    return os.path.join(text, "design.nc") if os.path.isdir(text) else text


def output_file(text: str, usual_name: str) -> Path:
    """A folder, unless it is a Zarr store, gets the file under its usual name."""
    is_folder = (text.endswith(("/", os.sep)) or os.path.isdir(text)) and Path(text).suffix != ".zarr"
    return Path(text, usual_name) if is_folder else Path(text)


def numbers(text: str) -> list[float]:
    return [number(word) for word in _words(text)]


def depths(text: str) -> list[Any]:
    return [text] if text == "all" else numbers(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def box(text: str) -> tuple[float, ...]:
    if len(_words(text)) != 4:
        raise ArgumentTypeError(f"{text!r} is not four numbers: south, north, west, east")
    return tuple(numbers(text))


def box_or_name(text: str) -> tuple[float, ...] | str:
    return box(text) if _is_numeric(text) else text


def points_or_path(text: str) -> list[tuple[float, float]] | str:
    if not _is_numeric(text):
        return text
    values = numbers(text)
    if len(values) % 2:
        raise ArgumentTypeError(f"{text!r} is not pairs of latitude and longitude")
    return list(zip(values[::2], values[1::2], strict=True))


def number_or_named(text: str) -> float | dict[str, float]:
    """`0.1`, or `temp=0.1,salinity=0.02`."""
    if "=" not in text:
        return number(text)
    return {name: number(value) for name, value in map(_pair, names(text))}


def setting(text: str) -> tuple[str, Any]:
    """`name=value`, where the value is a number, true, false, null, or else text."""
    name, value = _pair(text)
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, number(value) if _is_numeric(value) and _words(value) == [value] else value


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def _words(text: str) -> list[str]:
    return text.translate(str.maketrans(",;/", "   ")).split()


def _is_numeric(text: str) -> bool:
    try:
        return bool(numbers(text))
    except ArgumentTypeError:
        return False
