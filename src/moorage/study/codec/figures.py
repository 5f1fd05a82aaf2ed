"""The figures of Abu Alsheikh et al. 2015, from the codec study's summary and its traced trial."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from moorage.codec.paper.ssae import STEPS_A_ROUND
from moorage.plots.codec import COLOURS, plain_log_ticks
from moorage.plots.style import new_figure, styled


@styled()
def learning_curve(_: pd.DataFrame, traced: dict[str, Any]) -> Figure:
    figure = new_figure(5.5, 3.5)
    axes = figure.subplots()
    for name in ("training", "test"):
        errors = traced["trace"][name]
        axes.plot(STEPS_A_ROUND * np.arange(len(errors)), errors, label=f"{name} rows")
    axes.set(title=f"Learning curve, K = {traced['k']}", xlabel="L-BFGS iterations", ylabel="RMSE")
    axes.legend()
    return figure


@styled()
def activations(_: pd.DataFrame, traced: dict[str, Any]) -> Figure:
    codes = np.ma.masked_equal(np.array(traced["trace"]["activations"]).T, 0)
    reach = np.quantile(np.abs(codes.filled(0)), 0.99) or 1.0
    figure = new_figure(8, 3.5)
    axes = figure.subplots()
    extent = (0, codes.shape[1], len(codes) + 0.5, 0.5)
    image = axes.imshow(
        codes, "coolwarm", aspect="auto", interpolation="nearest", vmin=-reach, vmax=reach, extent=extent
    )
    axes.set(
        title=f"Activations over time, K = {traced['k']} (white: off)",
        xlabel="snapshots, sampled evenly in time order",
        ylabel="neuron",
    )
    figure.colorbar(image, label="activation", extend="both")
    return figure


@styled()
def spatial_correlation(_: pd.DataFrame, traced: dict[str, Any]) -> Figure:
    """The paper's Fig. 5."""
    figure = new_figure(9.5, 3.6)
    series, matrix = figure.subplots(1, 2, width_ratios=(3, 2))
    for station, readings in traced["trace"]["neighbours"].items():
        series.plot(readings, label=f"column {station}", linewidth=1)
    series.set(
        title="The stations that are most alike",
        xlabel="complete snapshots, with the gaps between them closed",
        ylabel="reading",
    )
    series.legend()
    correlations = traced["trace"]["correlations"]
    edges = 0.5, len(correlations) + 0.5
    image = matrix.imshow(correlations, vmax=1, extent=(*edges, *edges[::-1]))
    matrix.set(title="Correlation between stations", xlabel="column", ylabel="column")
    matrix.locator_params(integer=True)
    figure.colorbar(image)
    return figure


@styled()
def sphering(_: pd.DataFrame, traced: dict[str, Any]) -> Figure:
    """The paper's Fig. 6."""
    figure = new_figure(9.5, 3.6)
    for axes, name in zip(figure.subplots(1, 2), ("raw", "sphered"), strict=True):
        shape = traced["trace"][name]
        axes.stairs(shape["density"], shape["edges"], fill=True, color=COLOURS["ssae"])
        moments = "\n".join(f"{key} {shape[key]:z.2f}" for key in ("mean", "sd", "skewness", "kurtosis"))
        axes.text(0.97, 0.95, moments, transform=axes.transAxes, ha="right", va="top")
        axes.set(title=f"{name.capitalize()} readings", xlabel="value", ylabel="density")
    return figure


@styled()
def gamma_sweep(results: pd.DataFrame, traced: dict[str, Any]) -> Figure:
    figure = new_figure(5.5, 3.5)
    axes = figure.subplots()
    for method, rows in results.query("experiment == 'gamma'").groupby("method"):
        errors = rows.groupby("gamma")["rmse"].agg(["mean", "std"])
        style = {"marker": "o", "color": COLOURS[method], "capsize": 2, "label": method}
        axes.errorbar(errors.index, errors["mean"], errors["std"], **style)
        axes.set_xscale("symlog", linthresh=min(errors.index[errors.index > 0], default=1))
        axes.set_xticks(errors.index, [f"{gamma:g}" for gamma in errors.index])
        axes.legend()
    axes.set(
        title=f"The sparsity penalty, K = {traced['k']}", xlabel="γ", ylabel="RMSE (mean and sd of folds)"
    )
    return figure


@styled()
def error_by_sparsity(results: pd.DataFrame, _: dict[str, Any]) -> Figure:
    figure = new_figure(7, 4)
    axes = figure.subplots()
    for method, rows in results.query("experiment == 'sparsity'").groupby("method", sort=False):
        errors = rows.groupby(rows["k"] / rows["size"])["rmse"].agg(["mean", "std"])
        axes.errorbar(
            errors.index,
            errors["mean"],
            errors["std"],
            marker="o",
            markersize=3.5,
            color=COLOURS[method],
            label=method,
        )
    axes.set(title="Error against sparsity", xlabel="K/L", ylabel="RMSE (mean and sd of folds)", yscale="log")
    plain_log_ticks(axes, "y")
    figure.legend(loc="outside right center")
    return figure


FIGURES = {
    plot.__name__: plot
    for plot in (learning_curve, activations, spatial_correlation, sphering, gamma_sweep, error_by_sparsity)
}
