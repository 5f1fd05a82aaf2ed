"""A table of what each mooring costs to run."""

import os
import re
from pathlib import Path

import pandas as pd

from moorage.data.sources import naming
from moorage.data.tables import cells
from moorage.errors import InputError

_COST = re.compile("cost|price", re.IGNORECASE)
_CURRENCY = "[$€£¥]"
_NAME = re.compile(r"(.*[ _])?(name|id|station|site|sensor|mooring|buoy)", re.IGNORECASE)


def read_costs(path: str | os.PathLike[str]) -> pd.Series:
    """Costs by name, from two columns, or from a wider table whose header names a cost."""
    with naming(path):
        text = cells.read_text(Path(path))
        separator = cells.find_separator(text)
        rows = [row for row in cells.split_rows(text, separator) if row and not row[0].startswith("#")]
        name, cost = 0, 1
        for line, row in enumerate(rows):
            priced = [at for at, title in enumerate(row) if _COST.search(title)]
            if priced and len(row) > 1 and not any(map(cells.is_number, row)):
                if len(priced) > 1:
                    raise InputError(f"both {row[priced[0]]} and {row[priced[1]]} are costs; keep one column")
                named = [at for at, title in enumerate(row) if _NAME.fullmatch(title)]
                name, cost = (named or [int(priced[0] == 0)])[0], priced[0]
                rows, width = rows[line + 1 :], len(row)
                break
        else:
            width = 2
        if not rows or any(len(row) > width for row in rows):
            raise InputError("give a header such as name,cost and then a line of that form for each mooring")
        table = pd.DataFrame([row + [""] * (width - len(row)) for row in rows])
        is_units = (table[name] == "") & ~table[cost].str.contains(r"\d")
        table = table[(table[name].str.lower() != "total") & ~is_units]
        if len(signs := set(re.findall(_CURRENCY, "".join(table[cost])))) > 1:
            raise InputError(f"the costs are in {' and '.join(sorted(signs))}; give them in one currency")
        table[cost] = table[cost].str.replace(_CURRENCY, "", regex=True)
        costs = pd.Series(cells.to_numbers(table[cost], separator)[0], table[name].map(cells.plain_text))
        if (unread := costs.isna().to_numpy()).any():
            raise InputError(
                f"the cost of {costs.index[unread][0]} is {table[cost][unread].iloc[0]!r}, not a number"
            )
        return costs
