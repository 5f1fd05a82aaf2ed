"""The CSV exports of Onset's HOBO loggers: HOBOware, HOBOmobile and HOBOconnect."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from moorage.data.request import Request
from moorage.data.series import Series
from moorage.data.tables import parse_table
from moorage.field.units import cf_spelling

# "Temp, °F (LGR S/N: 1, SEN S/N: 1)", "Temp, (*F)" and "Ch:1 - Temperature (°C)"
_HEADING = re.compile(r"(?:Ch: ?\d+ - )?([^,(]+?)\s*(?:[,(][\s(]*(?!LGR)([^(),]+?)\)?)?\s*(?:\(LGR.*)?")


def read_export(path: Path, request: Request) -> list[Series]:
    """One logger, named after its file. Its columns are variables, and rows that only log an event go."""
    table = parse_table(path)
    offered: dict[str, dict[str, str]] = {}
    columns = {}
    for heading, values in table.columns.items():
        if not np.isnan(values).all():
            name, units = match.groups() if (match := _HEADING.fullmatch(heading)) else (heading, None)
            name = name if name not in offered else f"{name} {sum(n.startswith(name) for n in offered) + 1}"
            offered[name], columns[name] = {"units": cf_spelling(units)} if units else {}, values
    chosen = request.choose(offered)
    logged = ~np.isnan(list(columns.values())).all(axis=0)
    logger = Series(path.name.partition(".")[0], table.times, table.times, named=False, source=str(path))
    return [
        replace(logger, values=columns[name], variable=key, attrs=offered[name]).rows(logged)
        for name, key in chosen.items()
    ]
