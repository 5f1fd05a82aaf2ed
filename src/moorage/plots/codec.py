"""Figures that compare codecs."""

from __future__ import annotations

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from moorage.plots.style import new_figure, styled, with_units

COLOURS = {
    "predictive": "#0072b2",
    "delta_zstd": "#555555",
    "pcodec": "#000000",
    "sz3": "#aaaaaa",
    "dictionary_default": "#332288",
    "ssae": "#e69f00",
    "ssae_cs": "#d55e00",
    "ssae_random": "#8c510a",
    "pca": "#009e73",
    "pca_largest": "#56b4e9",
    "dictionary": "#882255",
    "dct": "#cc79a7",
    "dft": "#999933",
}


@styled()
def plot_bytes(result: pd.DataFrame, units: Any = None) -> Figure:
    """Error against bytes, a panel a split, from the table that `compare` gives."""
    figure = new_figure(10, 4.2)
    splits = result.groupby("split", sort=False)
    panels = figure.subplots(1, len(splits), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (split, rows) in zip(panels, splits, strict=True):
        # The paper's methods are drawn at their best, with no more bits a value than they need.
        wide = [method.removesuffix("_packed") for method in rows["method"] if method.endswith("_packed")]
        for method, points in rows[~rows["method"].isin(["raw", *wide])].groupby("method", sort=False):
            family, points = (
                method.removesuffix("_batch").removesuffix("_packed"),
                points.sort_values("bytes"),
            )
            batched = method.endswith("_batch")
            axes.plot(
                points["bytes"],
                points["rmse"].clip(lower=1e-15),
                "o--" if batched else "o-",
                color=COLOURS[family],
                markersize=3.5,
                linewidth=2.2 if method == "predictive" else 1.2,
                label=f"{family}, {points['batch'].iloc[0]} a packet" if batched else family,
            )
        raw = rows.loc[rows["method"] == "raw", "bytes"].iloc[0]
        axes.axvline(raw, color="black", linestyle=":", label=f"raw 16-bit readings, {raw:g} bytes")
        axes.set(title=f"{split.capitalize()} split", xlabel="bytes a snapshot", xscale="log", yscale="log")
        plain_log_ticks(axes, "xy")
    panels[0].set_ylabel(with_units("RMSE", units))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def plain_log_ticks(axes: Axes, which: str) -> None:
    for axis in (getattr(axes, f"{name}axis") for name in which):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.25)
