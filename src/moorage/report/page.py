"""A page that needs no network. Its sentences are in templates/; here is how they word numbers and dates."""

from __future__ import annotations

import math
import os
import re
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from moorage import __version__
from moorage.design.design import Design
from moorage.design.pictures import Atlas
from moorage.field.clock import has_dates, is_monthly
from moorage.field.times import show_time
from moorage.plots.frame import degrees
from moorage.plots.look import symbol

LONGEST_SUBJECT = 60  # letters; a longer name is a description, and no title
# A product's name says how it was made and how far it reaches, which a plan for a part of it does not share.
_PRODUCT_WORDS = re.compile(r"\b(global|(monthly|weekly|daily|annual)( means?( of)?)?)\s+", re.IGNORECASE)


def render(template: str, atlas: Atlas, **content: Any) -> str:
    """Fill a template with `content`, and with what every page says of the atlas's design."""
    design = atlas.design
    environment = Environment(
        loader=PackageLoader("moorage.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        optimized=False,  # each template is used once
    )
    environment.filters |= {
        "figure": rounded,
        "signed": lambda value: ("+" if value > 0 else "") + rounded(value, 2),
        "price": lambda cost: f"{float(f'{cost:.4g}'):,.10g}",
        "count": "{:,}".format,
        "percent": percent,
        "degrees": degrees,
        "symbol": symbol,
        "date": partial(date, step_days=design.step_days),
    }
    environment.tests["finite"] = math.isfinite
    return environment.get_template(template).render(
        design=design,
        version=__version__,
        subject=_subject(design),
        region=_region(atlas),
        origin=_origin(design.provenance),
        step=_step(design.step_days),
        located=atlas.frame.located,
        layered=len(design.grid.layers) > 1,
        place="station" if atlas.frame.pixels is None or design.grid.station_names is not None else "cell",
        **content,
    )


def rounded(value: float, digits: int = 3) -> str:
    """To some significant digits, with no exponent for everyday sizes."""
    if not math.isfinite(value):
        return "–"
    text = (
        f"{value:,.0f}"
        if 10 ** (digits - 1) <= abs(value) < 1e9
        else f"{value:#.{digits}g}".rstrip(".")
        if value
        else "0"
    )
    return text.replace("-", "−")


def percent(share: float) -> str:
    if not math.isfinite(share):
        return "–"
    text = f"{share:.0%}" if abs(share) >= 0.095 else f"{round(100 * share, 1) + 0.0:g}%"
    return text.replace("-", "−")


def date(time: Any, step_days: float) -> str:
    """No finer than the time step."""
    text = show_time(time)
    if not has_dates(np.array([time])):
        return text
    return text[: 4 if step_days > 350 else 7 if step_days > 27 else 10 if step_days > 0.99 else 16]


def _subject(design: Design) -> str:
    names = []
    for name, attrs in design.grid.variables.items():
        long_name = _PRODUCT_WORDS.sub("", str(attrs.get("long_name") or attrs.get("standard_name") or ""))
        names.append((long_name if 0 < len(long_name) <= LONGEST_SUBJECT else name).replace("_", " "))
    return "" if names in (["value"], ["field"]) else " and ".join(names)


def _region(atlas: Atlas) -> str:
    """The span of the sites that have values."""
    frame, sites = atlas.frame, atlas.design.grid.sites
    if not frame.located:
        return ""
    (west, east), (south, north) = (
        (np.nanmin(axis[sites]), np.nanmax(axis[sites])) for axis in (frame.x, frame.y)
    )
    digits = 1 if east - west > 5 else 2
    latitudes, longitudes = (
        " to ".join(dict.fromkeys(degrees(round(end, digits), sides) for end in ends))
        for ends, sides in (((south, north), "NS"), ((west, east), "EW"))
    )
    return f"{latitudes}, {'all longitudes' if east - west > 350 else longitudes}"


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


def _step(days: float) -> str:
    """The time step as a noun: "month", "6 hours"."""
    if is_monthly(days):
        return "month"
    for unit, length in (("year", 365.0), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440)):
        if days >= 0.98 * length:
            number = f"{days / length:.2g}" if days / length < 99 else f"{days / length:.0f}"
            return unit if number in ("1", "0.99") else f"{number} {unit}s"
    return "time step"
