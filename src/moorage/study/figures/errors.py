"""A study's charts: a panel for each noise, and one colour for each method."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from moorage.plots.style import method_colours, new_figure, save_figure, styled
from moorage.study.tables import read_results

Look = dict[str, Any]
_LINE_STYLES = {"climatology": "--", "mse_rss": (0, (3, 1))}  # mse_rss often lies on top of mcc_rss


def _over_time(axes: Axes, rows: pd.DataFrame, look: Look, place: int) -> None:
    if rows["year"].max() - rows["year"].min() >= 3:
        axes.plot(rows["year"], rows["rel_error"], **look)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        return
    axes.plot(np.arange(len(rows)), rows["rel_error"], marker="." * (len(rows) < 3), **look)
    # The shortest form that tells the snapshots apart: month, day, or day and time.
    length = next((n for n in (7, 10) if rows["time"].str[:n].is_unique), 16)
    ticks = np.unique(np.linspace(0, len(rows) - 1, 4 if length == 7 else 2).round().astype(int))
    axes.set_xticks(ticks, rows["time"].iloc[ticks].str[:length])


def _over_folds(axes: Axes, rows: pd.DataFrame, look: Look, place: int) -> None:
    errors, edge = rows["rel_error"].dropna(), {"color": look["color"]}
    box = {"facecolor": (look["color"], 0.25), "edgecolor": look["color"]}
    lines: Look = {"medianprops": edge, "whiskerprops": edge, "capprops": edge}
    axes.boxplot(
        errors, positions=[place], widths=0.7, whis=(0, 100), patch_artist=True, boxprops=box, **lines
    )
    axes.plot(np.full(len(errors), place), errors, ".", markersize=3, **edge)


def _over_sensors(axes: Axes, rows: pd.DataFrame, look: Look, place: int) -> None:
    rows = rows.sort_values("sensors")
    axes.plot(rows["sensors"], rows["rel_error"], marker="o", markersize=3, **look)
    axes.set_xlabel("sensors")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def _over_rounds(axes: Axes, rows: pd.DataFrame, look: Look, place: int) -> None:
    axes.plot(rows["iteration"], rows["objective"], **look)
    axes.set_xlabel("round")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[[Axes, pd.DataFrame, Look, int], None]
    column: str = "rel_error"
    one_scale: bool = True  # for all its panels


CHARTS = {
    "snapshots": Chart("error of each test snapshot", _over_time),
    "mcc_vs_mse": Chart("MCC_RSS against MSE_RSS", _over_time, one_scale=False),
    "folds": Chart("error over the folds", _over_folds),
    "sensors": Chart("error against the number of sensors", _over_sensors),
    "objective": Chart("objective of each round", _over_rounds, "objective", one_scale=False),
}


@styled()
def plot_errors(
    *,
    table: str,
    chart: str,
    where: dict[str, list[Any]],
    methods: list[str],
    noises: dict[str, str],
    title: str,
    out: str,
) -> None:
    """Draw the rows of `table` whose columns have the values in `where`. `noises` maps names to captions."""
    kind, colours = CHARTS[chart], method_colours(methods)
    rows = _chosen_rows(read_results(table), where, kind.column)
    shown = [method for method in methods if method in set(rows["method"])]
    present = [noise for noise in noises if noise in set(rows["noise"])]
    # Each method has an objective of its own size, so each gets its own panels.
    groups = [[method] for method in shown] if chart == "objective" else [shown]
    panels = [(noise, group) for group in groups for noise in present]
    columns = len(present) if len(groups) > 1 else 2 if len(panels) == 4 else min(len(panels), 3)
    lines = ceil(len(panels) / max(columns, 1))
    figure = new_figure(max(6.0, 3.5 * columns), 0.9 + 2.7 * lines)
    figure.suptitle(f"{title}: {kind.title}")
    for index, (noise, group) in enumerate(panels):
        shared = figure.axes[0] if index and kind.one_scale else None
        axes = figure.add_subplot(lines, columns, index + 1, title=fill(noises[noise], 40), sharey=shared)
        inside = rows[(rows["noise"] == noise) & rows["method"].isin(group)]
        for method, own in inside.groupby("method", sort=False):
            kind.draw(axes, own, _look(method, colours), group.index(method))
        if chart == "folds":
            axes.set_xticks(range(len(group)), group, rotation=35, ha="right")
        if index % columns == 0:
            axes.set_ylabel("relative error" if kind.column == "rel_error" else kind.column)
        _scale(axes, (rows if kind.one_scale else inside)[kind.column])
    if shown and chart != "folds":
        handles = [Line2D([], [], **_look(method, colours)) for method in shown]
        figure.legend(handles, shown, loc="outside lower center", ncols=min(len(shown), 3 * columns))
    save_figure(figure, out)


def _chosen_rows(rows: pd.DataFrame, where: dict[str, list[Any]], drawn: str) -> pd.DataFrame:
    """The rows to draw. Of several variables, the first is drawn."""
    for column, values in where.items():
        rows = rows[rows[column].isin(values)]
    if "variable" in rows:
        rows = rows[rows["variable"].isin(rows["variable"].iloc[:1])]
    return rows.dropna(subset=drawn)


def _look(method: str, colours: dict[str, str]) -> Look:
    return {
        "color": colours[method],
        "linestyle": _LINE_STYLES.get(method, "-"),
        "linewidth": 2.0 if method == "robust" else 1.1,
        "zorder": 3 if method == "robust" else 2,
    }


def _scale(axes: Axes, values: pd.Series) -> None:
    """A log scale, if the values are far apart."""
    axes.grid(axis="y", linewidth=0.4, alpha=0.6)
    if 0 < 4 * values.min() < values.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if values.max() < 1000 * values.min() else (1,))
        )
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
