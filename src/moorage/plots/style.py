"""The look of matplotlib's figures: one colour a method, fonts and saving."""

from __future__ import annotations

import os
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from moorage.files import atomic_path
from moorage.plots.look import with_units as with_units

# Okabe and Ito's and Paul Tol's colours, which colour-blind readers can tell apart.
METHOD_COLOURS = {
    "robust": "#0072b2",
    "mcc_rss": "#d55e00",
    "mse_rss": "#e69f00",
    "qr": "#009e73",
    "pod": "#cc79a7",
    "rs": "#56b4e9",
    "sr": "#882255",
    "climatology": "#555555",
    "random_regression": "#999933",
}
OTHER_COLOURS = ("#332288", "#44aa99", "#aa4499", "#117733", "#cc6677", "#8c510a", "#6699cc", "#000000")
SENSOR = "#e8112d"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "text.parse_math": False,  # a dollar sign in a user's name stays text
}


def method_colours(labels: list[str]) -> dict[str, str]:
    """Colours for the methods of one study, where labels of the user's own must differ from each other."""
    spare = cycle(OTHER_COLOURS)
    return {label: METHOD_COLOURS.get(label) or next(spare) for label in labels}


def styled() -> Any:
    """The shared style, as a context manager or a decorator. It leaves the user's own settings alone."""
    return mpl.rc_context(STYLE)


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches, which needs no display and no pyplot."""
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: str | os.PathLike[str], dpi: int = 120) -> None:
    """Write the figure whole or not at all; the suffix sets the format."""
    with atomic_path(path) as draft, styled():
        figure.savefig(draft, dpi=dpi)
