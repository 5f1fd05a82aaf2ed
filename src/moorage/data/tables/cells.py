"""The cells of a CSV file, as people and spreadsheets save them."""

import csv
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from moorage.data.sources import read_bytes
from moorage.errors import InputError
from moorage.field.names import FORMULA, NUMBER
from moorage.field.names import plain_text as plain_text

MISSING = ["", "-", "--", "---", "–", "—", "?", ".", "na", "n/a", "nan", "-nan", "nd", "n.a.", "null", "none"]
MISSING += ["missing", "mm", "<na>", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
_SAMPLE_LINES = 300
_SMALL_BYTES = 2**27  # any machine has the memory for a table of this size
_BYTES_A_BYTE = 10  # of memory, to read a table


def csv_safe(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def read_text(path: Path) -> str:
    content = read_bytes(path, _SMALL_BYTES)
    if len(content) == _SMALL_BYTES:
        import psutil

        limit = psutil.virtual_memory().available // _BYTES_A_BYTE
        if path.stat().st_size >= limit or len(content := read_bytes(path, limit)) == limit:
            raise InputError(
                f"{path} is over {limit / 1e9:.2g} GB, too large for this memory; convert it to NetCDF"
            )
    text = content.decode("utf-8-sig", "replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if "\0" in text[:4096] or text.startswith("PK\x03\x04"):
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml)", text[:200], re.IGNORECASE):
        raise InputError(f"{path} is an HTML page, not a table: a download failed; fetch it again")
    if not text or text.isspace():
        raise InputError(f"{path} is empty; export it again")
    # Blanked and not removed, so that line numbers hold.
    return re.sub(r"(?m)^```.*$", "", text) if "`" in text else text


def find_separator(text: str) -> str:
    """The mark that splits most lines. A comma comes late, as it can also be a decimal mark."""
    lines = [line for line in first_lines(text, _SAMPLE_LINES) if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    body = [re.sub(r'"[^"]*"', "", line) for line in lines[len(lines) // 2 :]]
    for mark in "\t;|":
        if 2 * sum(mark in line for line in body) > len(body):
            return mark
    return "," if any("," in line for line in body) else " "


def first_lines(text: str, count: int) -> list[str]:
    return text.split("\n", count)[:count]


def split_rows(text: str, separator: str, lines: int | None = None) -> list[list[str]]:
    """A row of cells for each of the first `lines` lines, with no empty cells at its end."""
    source = text.split("\n") if lines is None else first_lines(text, lines)
    reader = csv.reader((f"{line}\n" for line in source), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            while row and not row[-1]:
                row.pop()
            rows += [row] + [[]] * (reader.line_num - len(rows) - 1)  # a quoted cell may span lines
    except csv.Error as error:
        raise InputError(f"line {len(rows) + 1} is not CSV ({error}); check its quotes") from error
    return rows


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace(",", ".").replace("−", "-")))


def to_numbers(cells: pd.Series, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """Cells of text as numbers, and which of them are neither a number nor a mark for a missing one."""
    codes, distinct = pd.factorize(cells.fillna("").astype(str))
    texts = pd.Series([tidy_number(text) for text in distinct], dtype=object)
    grouped = texts.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
    comma = texts.str.fullmatch(r"[+-]?([\d.]*,\d+(e[+-]?\d+)?)")
    point = texts.str.fullmatch(r"[+-]?([\d,]*\.\d+(e[+-]?\d+)?)")
    sure_comma, sure_point = (comma & ~grouped).any(), (point & ~grouped).any()
    if comma.any() and not sure_comma and not sure_point and (separator == "," or point.any()):
        raise InputError(
            f"'{texts[comma].iloc[0]}' in column {cells.name} is ambiguous: the comma may mark decimals or "
            "thousands; write numbers with a decimal point and nothing between thousands"
        )
    if sure_comma or (comma.any() and not sure_point):
        texts = texts.where(~(comma | grouped), texts.str.replace(".", "").str.replace(",", "."))
    else:
        texts = texts.where(
            ~texts.str.fullmatch(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?"), texts.str.replace(",", "")
        )
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    return numbers[codes], (np.isnan(numbers) & ~texts.isin(MISSING).to_numpy())[codes]


def tidy_number(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    text = re.sub(r"(?<=\d)[ '’](?=\d{3}(\D|$))", "", text)  # 1 013 and 1'013
    return re.sub(r"^\(([\d.,]+)\)$|^([\d.,]*\d)-$", r"-\1\2", text)  # (1.5) and 1.5-
