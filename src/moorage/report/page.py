"""`report.html`: one page that needs no network. Its sentences are in templates/."""

from __future__ import annotations

import base64
import io
import math
import os
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from moorage.design.design import Design
from moorage.field.clock import has_dates, is_monthly
from moorage.field.times import show_time
from moorage.plots.plan import plot_design
from moorage.plots.style import styled, with_units
from moorage.report import sections
from moorage.report.holdout import Holdout
from moorage.report.outlook import Outlook

DPI = 170


def render_page(design: Design, table: pd.DataFrame, outlook: Outlook, test: Holdout | str) -> str:
    """`table` is the ranked sensors. `test` is the held-out test, or the reason that there is none."""
    environment = Environment(
        loader=PackageLoader("moorage.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "png": _data_url,
        "figure": rounded,
        "price": lambda cost: f"{float(f'{cost:.4g}'):,.10g}",
        "count": "{:,}".format,
        "percent": percent,
        "degrees": degrees,
        "symbol": lambda units: with_units("", units)[2:-1],
        "date": lambda time: _date(time, design.step_days),
    }
    environment.tests["finite"] = lambda value: math.isfinite(value)
    modelled = design.has_error_model
    return environment.get_template("page.html").render(
        design=design,
        about=design.provenance,
        subject=_subject(design),
        origin=_origin(design.provenance),
        step=_step(design.step_days),
        sensors=table.to_dict("records"),
        sensor_map=plot_design(design),
        error=sections.expected_error(design, outlook),
        test=sections.held_out(test) if isinstance(test, Holdout) else None,
        untested=test if isinstance(test, str) else None,
        limits=sections.constraints(design) if design.provenance["constraints"] else None,
        firmness=sections.firmness(design) if modelled and not table["existing"].all() else None,
        distrust=sections.distrust(design) if modelled else None,
    )


def rounded(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:#.3g}".rstrip(".") if value else "0"


def percent(share: float) -> str:
    if not math.isfinite(share):
        return "–"
    return f"{share:.0%}" if abs(share) >= 0.095 else f"{round(100 * share, 1) + 0.0:g}%"


def degrees(value: float, hemispheres: str) -> str:
    if not math.isfinite(value):
        return "–"
    value = round((value + 180) % 360 - 180, 3)
    return f"{abs(value):g}°{'' if abs(value) in (0, 180) else hemispheres[int(value < 0)]}"


def _data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _subject(design: Design) -> str:
    names = []
    for name, attrs in design.grid.variables.items():
        long_name = str(attrs.get("long_name") or attrs.get("standard_name") or "")
        names.append((long_name if 0 < len(long_name) <= 60 else name).replace("_", " "))
    return "" if names in (["value"], ["field"]) else " and ".join(names)


def _origin(provenance: dict[str, Any]) -> dict[str, str]:
    """The file and the part of it that was used. The page is for others' eyes, so it names no folders."""
    terms = {}
    for key, value in {"source": provenance["source"], **(provenance["selection"] or {})}.items():
        if key == "time":
            value = f"{value[0] or 'the start'} to {value[1] or 'the end'}"
        if value is not None:
            parts = [os.path.basename(str(part)).removesuffix(".0") for part in np.ravel(value)]
            terms["Variable" if key == "var" else key.capitalize()] = ", ".join(parts)
    return terms


def _date(time: Any, step_days: float) -> str:
    text = show_time(time)
    if not has_dates(np.array([time])):
        return text
    return text[: 4 if step_days > 350 else 7 if step_days > 27 else 10 if step_days > 0.99 else 16]


def _step(days: float) -> str:
    """The time step as a noun: "month", "6 hours"."""
    if is_monthly(days):
        return "month"
    for unit, length in (("year", 365.0), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440)):
        if days >= 0.98 * length:
            number = f"{days / length:.2g}" if days / length < 99 else f"{days / length:.0f}"
            return unit if number in ("1", "0.99") else f"{number} {unit}s"
    return "time step"
