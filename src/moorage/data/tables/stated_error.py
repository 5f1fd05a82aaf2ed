"""A table's own error, such as a codec's: a line `# error: 0.02`, or `# error: a=0.02,b=0.05` by column."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from moorage.data.tables.cells import csv_safe, is_number
from moorage.errors import InputError
from moorage.field.names import index_of, plain_text
from moorage.field.units import split_units

_LINE = re.compile(r'(?im)^("?)# *error *[:=] *(.*)$')
_HEAD_CHARACTERS = 1_000_000


def error_line(error: float | Mapping[str, float] | None) -> str:
    if error is None or (isinstance(error, Mapping) and not error):
        return ""
    if not isinstance(error, Mapping):
        return f"# error: {float(error)!r}\n"
    first, *rest = (f"{csv_safe(str(name))}={float(own)!r}" for name, own in error.items())
    csv.writer(line := io.StringIO(), lineterminator="\n").writerow([f"# error: {first}", *rest])
    return line.getvalue()


def take_stated_error(text: str) -> tuple[str, float | dict[str, float] | None]:
    """The text with that line blank, and the standard deviations that it gives. A remark gives none."""
    match = _LINE.search(text, endpos=_HEAD_CHARACTERS)
    if match is None or not re.match(r"[-+.]?\d|.*=", match[2]):
        return text, None
    said, rest = match[2].rstrip(",;\t "), text[: match.start()] + text[match.end() :]
    if "=" not in said:
        return rest, _deviation(said.rstrip('"').split()[0], match[0])
    mark = next((mark for mark in "\t;" if re.search(rf'=[\d.,e-]*\d"?{mark}', said)), ",")
    pairs = [
        cell.rpartition("=")
        for cell in next(csv.reader([match[1] + said], delimiter=mark, skipinitialspace=True))
    ]
    return rest, {plain_text(name): _deviation(number.strip(), match[0]) for name, _, number in pairs}


def errors_by_column(error: Any, headings: list[str]) -> list[float]:
    """From one number, or a mapping by heading or by name; NaN for a column that it leaves out."""
    if not isinstance(error, Mapping):
        return [np.nan if error is None else _deviation(str(error), f"error {error}")] * len(headings)
    bare = index_of((split_units(str(name))[0] for name in error), (split_units(h)[0] for h in headings))
    errors = [np.nan] * len(headings)
    for own, exact, loose in zip(error.values(), index_of(error, headings), bare, strict=True):
        if max(exact, loose) >= 0:
            errors[exact if exact >= 0 else loose] = _deviation(str(own), f"error {own}")
    return errors


def _deviation(text: str, line: str) -> float:
    if not is_number(text) or text.startswith("-"):
        raise InputError(f"'{line[:80]}' does not give a standard deviation; write it as '# error: 0.02'")
    return float(text.replace(",", "."))
