"""Charts of one design: its error against sensors and cost, and series over time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from moorage.field.clock import clock_of, has_dates
from moorage.plots.plan import INK, WIDTH
from moorage.plots.style import METHOD_COLOURS, new_figure, styled

PLAN_COLOUR = METHOD_COLOURS["robust"]
MOST_POINTS = 400


@styled()
def curve_figure(x: np.ndarray, error: np.ndarray, placed: int, x_label: str, y_label: str) -> Figure:
    """The error after each sensor. Those beyond the first `placed` are not in the plan, and are hollow."""
    figure = new_figure(WIDTH, 2.8)
    axes = figure.add_subplot()
    dots = "o" if len(x) <= 60 else ""
    if len(x) > placed + 1:
        look = {"marker": dots, "markersize": 4, "markerfacecolor": "white", "color": "#8fa3b5"}
        axes.plot(x[placed:], error[placed:], "--", label="further sensors", **look)  # type: ignore[arg-type]
    axes.plot(
        x[: placed + 1], error[: placed + 1], marker=dots, markersize=4, color=PLAN_COLOUR, label="this plan"
    )
    axes.plot(x[placed], error[placed], "o", markersize=8, color=INK)
    axes.annotate(f"{error[placed]:.3g}", (x[placed], error[placed]), (4, 8), textcoords="offset points")
    axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, 1.1 * np.nanmax(error) or 1))
    axes.xaxis.set_major_locator(MaxNLocator(10, steps=[1, 2, 5, 10], integer=bool((x % 1 == 0).all())))
    axes.grid(axis="y", color="0.92")
    axes.legend(loc="upper right", reverse=True)
    return figure


@styled()
def series_figure(times: np.ndarray, lines: Mapping[str, tuple[np.ndarray, str]], label: str) -> Figure:
    """`lines` maps a name to its values and colour. A long series is drawn as the means of equal runs."""
    figure = new_figure(WIDTH, 2.5)
    axes = figure.add_subplot()
    if has_dates(times) and times.dtype.kind != "M":  # matplotlib knows no model calendars
        times = clock_of(times).years
        axes.ticklabel_format(axis="x", useOffset=False)
    run = -(-len(times) // MOST_POINTS)
    for name, (values, colour) in lines.items():
        means = pd.Series(values).groupby(np.arange(len(values)) // run).mean()
        axes.plot(
            times[::run], means, color=colour, label=name, linewidth=1.1, marker="." * (len(means) < 30)
        )
    if times.dtype.kind == "M":
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set_ylabel(label)
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.margins(x=0.01)
    axes.grid(axis="y", color="0.92")
    if len(lines) > 1:
        figure.legend(loc="outside upper right", ncols=len(lines), reverse=True)
    return figure
