"""Finding a table's header and time column among its first rows."""

import re
from dataclasses import dataclass

from moorage.data.tables.cells import MISSING, is_number, plain_text
from moorage.errors import InputError
from moorage.field.times.text import looks_dated
from moorage.field.units import quantity, same_units, split_units

Row = list[str]

_TIME = re.compile(r"#? *(t|(year|month|week|day|step|snapshot)s?)")
_TIME_WORD = re.compile(r"(?<![a-z])(time|date|datetime|timestamp)s?(?![a-z])")
_AXES = {
    "lat": re.compile(r"(.*[ _])?lat(itude)?([ _.(\[].*)?"),
    "lon": re.compile(r"(.*[ _])?(lon|long|lng|longitude)([ _.(\[].*)?"),
}
_STATED_UNITS = re.compile(r"#?\s*units?\s*[:=,]\s*(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    names: list[str]  # with any stated units, as "name [units]"
    time: int | None  # the time column
    start: int  # the number of lines above the data
    positions: dict[str, Row]  # a "lat" row and a "lon" row below the names


def position_axis(name: str) -> str | None:
    """Whether a column's name means "lat" or "lon"."""
    return next((axis for axis, pattern in _AXES.items() if pattern.fullmatch(name.lower())), None)


def ends_in_letter(heading: str) -> bool:
    """Whether a heading ends as "South (F)" does, in what may be a unit or a part of the name."""
    return bool(re.search(r"\([A-Za-z]\)$", heading))


def find_heading(rows: list[Row]) -> Heading:
    """`rows` holds the first lines of the file, blank ones too."""
    dated = _dated_columns(rows)
    header = _header_line(rows, dated)
    names = [plain_text(cell) for cell in rows[header]]
    timed = [column for column, name in enumerate(names) if _is_time_name(name)]
    unnamed = [0] if not names[0] else []  # as pandas writes an index
    time = next(iter([column for column in dated if column in timed] or dated or timed or unnamed), None)
    if time == 0:
        names[0] = names[0].lstrip("# ")

    start = header + 1
    while start < len(rows) and _is_note(rows[start], time or 0):
        start += 1
    notes = rows[header + 1 : start]
    positions = {axis: row for row in notes if (axis := position_axis(_cell(row, time or 0)))}
    for column, units in _stated_units(rows[:header], notes, len(names)).items():
        own = split_units(names[column])[1]
        # Beside units that are stated elsewhere, the F of "South (F)" is part of a name.
        if (
            column != time
            and names[column]
            and (not own or (ends_in_letter(names[column]) and not same_units(own, units)))
        ):
            names[column] += f" [{units}]"
    return Heading(names, time, start, positions)


def _dated_columns(rows: list[Row]) -> list[int]:
    """The columns that hold dates in the lower half of the rows, which is below any title."""
    body = [row for row in rows if row and not row[0].startswith("# ")]
    body = body[len(body) // 2 :][:15]
    columns = range(max(map(len, body), default=0))
    return [c for c in columns if 2 * sum(looks_dated(_cell(row, c)) for row in body) >= len(body)]


def _header_line(rows: list[Row], dated: list[int]) -> int:
    """The line above the data that looks most like a header."""
    first = next((line for line, row in enumerate(rows) if _is_data(row, dated)), len(rows))
    above = [line for line in range(first) if rows[line] and not position_axis(rows[line][0])]
    above = above or [line for line in range(first) if rows[line]]
    if not above:
        raise InputError("the first line is data; add a header that names the time column and each station")
    width = max(2, len(rows[first]) if first < len(rows) else 0)

    def likeness(line: int) -> tuple:
        row = rows[line]
        fractions = any(is_number(cell) and not cell.isdigit() for cell in row)
        return not fractions, len(row) >= width, any(map(_is_time_name, row)), not _holds_units(row), line

    return max(above, key=likeness)


def _is_data(row: Row, dated: list[int]) -> bool:
    numbers = sum(map(is_number, row))
    if dated:  # "Exported,2024-05-01" has a date, but no number
        return numbers > 0 and looks_dated(_cell(row, dated[0]))
    if not numbers or not row[0] or any(map(_is_time_name, row)) or position_axis(row[0]):
        return False
    return 2 * (numbers + sum(cell.lower() in MISSING for cell in row)) > len(row)


def _is_note(row: Row, time: int) -> bool:
    """Whether a row between the header and the data is blank, or gives units, positions or remarks."""
    if position_axis(_cell(row, time)) or _cell(row, time) == "UTC":  # ERDDAP's units may look like numbers
        return True
    return not looks_dated(_cell(row, time)) and not any(map(is_number, row))


def _holds_units(row: Row) -> bool:
    return all(cell.lower() in MISSING or quantity(cell.strip("[]()")) for cell in row[1:])


def _stated_units(titles: list[Row], notes: list[Row], width: int) -> dict[int, str]:
    """By column: from a title such as "# units: K", or from a row of units."""
    units = {}
    for row in titles:
        if (match := _STATED_UNITS.fullmatch(",".join(row))) and quantity(match[1]):
            units = dict.fromkeys(range(width), match[1])
    for row in notes:
        texts = (cell.strip("[]()") for cell in row[:width])
        erddap = "UTC" in row
        units |= {
            column: text
            for column, text in enumerate(texts)
            if (quantity(text) and not is_number(text)) or (erddap and text and not text.isdigit())
        }
    return units


def _is_time_name(name: str) -> bool:
    return bool(_TIME.fullmatch(name.lower()) or _TIME_WORD.search(name.lower()))


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""
