"""The colours and unit names that every figure shares. Nothing here needs matplotlib."""

from typing import Any

import numpy as np

INK, SOFT, FAINT = "#10263b", "#566574", "#8fa3b5"
LAND, COAST, SEA = "#d9d4c7", "#a39d8c", "#eef5fb"
# Okabe and Ito's and Paul Tol's colours, which colour-blind readers can tell apart.
BLUE, RED, ORANGE, GREEN = "#0072b2", "#d55e00", "#e69f00", "#009e73"
SERIES = (BLUE, RED, GREEN, "#cc79a7", ORANGE, "#332288", "#56b4e9", "#999933", "#882255", "#44aa99")
AREAS = {"target": "#117733", "index": "#332288"}  # the outlines of those areas
MOST_NUMBERED = 40  # sensors; more numbers would hide the map
# From Cynthia Brewer's ColorBrewer: RdYlBu, YlOrBr, RdBu, OrRd and Purples.
PALETTES = {
    "field": ("#313695", "#74add1", "#e0f3f8", "#ffffbf", "#fdae61", "#f46d43", "#a50026"),
    "error": ("#ffffe5", "#fee391", "#fe9929", "#cc4c02", "#662506"),
    "change": ("#053061", "#4393c3", "#d1e5f0", "#f7f7f7", "#fddbc7", "#d6604d", "#67001f"),
    "loss": ("#fffdf8", "#fdd49e", "#fc8d59", "#d7301f", "#7f0000"),
    "cost": ("#fcfbfd", "#dadaeb", "#9e9ac8", "#6a51a3", "#3f007d"),
}
_UNIT_NAMES = {
    "degc": "°C",
    "deg_c": "°C",
    "celsius": "°C",
    "degrees_c": "°C",
    "degree_c": "°C",
    "degree_celsius": "°C",
    "degrees_celsius": "°C",
    "1": "",
    "0.001": "‰",
    "1e-3": "‰",
}


def symbol(units: Any) -> str:
    """Units as a reader writes them; nothing for none."""
    return _UNIT_NAMES.get(str(units).lower(), str(units or ""))


def with_units(label: str, units: Any) -> str:
    """`label (°C)`, or the label alone."""
    return f"{label} ({symbol(units)})" if symbol(units) else label


def blend(colours: tuple[str, ...], shares: np.ndarray) -> np.ndarray:
    """RGBA bytes at `shares`, from 0 to 1, of the way along `colours`. NaN is transparent."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in colours])
    known, places = np.isfinite(shares), np.linspace(0, 1, len(stops))
    channels = [np.interp(np.where(known, shares, 0), places, channel).round() for channel in stops.T]
    return np.stack([*channels, 255 * known], axis=-1).astype(np.uint8)


def tint(colour: str, strength: float) -> str:
    return "#" + bytes(blend(("#ffffff", colour), np.array(strength))[:3]).hex()
