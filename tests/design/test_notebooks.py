import doctest
import inspect
import re
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from simulated_fields import smooth_field
from study_folder import ROOT

import moorage

FIELD = smooth_field(360, (8, 10), step=8.0)


@pytest.fixture(scope="module")
def design():
    return moorage.fit(FIELD, 3, existing={"<b>ours</b>": (8, 176)})


def test_the_examples_of_the_api_page_and_its_docstrings_run():
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    runner = doctest.DocTestRunner()
    first = doctest.DocTestParser().get_doctest(page, {}, "api.md", None, 0)
    runner.run(first, clear_globs=False)
    for name in re.findall("^::: (.*)", page, re.MULTILINE):
        assert inspect.getdoc(resolve_name(name)), name
        for example in doctest.DocTestFinder().find(resolve_name(name), name, globs=first.globs):
            runner.run(example)
    assert runner.failures == 0 < runner.tries - len(first.examples)


def test_fit_names_each_constraint_as_a_typed_keyword():
    parameters = inspect.signature(moorage.fit).parameters.values()
    assert [p.name for p in parameters if p.kind == p.KEYWORD_ONLY] == list(moorage.Constraints.model_fields)
    assert all(p.annotation is not p.empty and p.kind != p.VAR_KEYWORD for p in parameters)


def test_the_package_offers_every_verb():
    verbs = {
        "fit",
        "load",
        "clean",
        "compare",
        "verify",
        "evaluate",
        "make_plan",
        "open_field",
        "write_field",
    }
    assert verbs <= set(dir(moorage))
    assert all(callable(getattr(moorage, name)) for name in moorage.__all__)


def test_a_design_draws_on_given_axes_and_shows_as_html(design):
    figure = Figure()
    left, right = figure.subplots(2)
    assert design.plot(ax=right) is figure
    assert right.collections and not left.collections
    html = design._repr_html_()
    assert "<svg" in html and "&lt;b&gt;ours" in html and "<b>ours" not in html


def test_the_climatology_is_the_true_cycle_whatever_the_faults():
    faulty = FIELD.where(np.random.default_rng(0).random(FIELD.shape) > 0.02, 60.0)
    found, plain = moorage.fit(faulty, 2).climatology(), FIELD.groupby("time.month").mean()
    assert (found.dims, found.name, found.attrs) == (("month", "lat", "lon"), "sst", {"units": "degC"})
    y = FIELD["lat"] / FIELD["lat"].max()
    true = 26 - 12 * y + np.cos(2 * np.pi * (found["month"] - 0.5) / 12) * (1 + 2 * y)
    assert ((found - true) ** 2).mean() < ((plain - true) ** 2).mean()


def test_the_daily_cycle_and_the_mean_of_a_skewed_variable():
    times = pd.date_range("2020-01-01", periods=24 * 15, freq="h")
    cycle = xr.DataArray(np.sin(2 * np.pi * np.arange(24) / 24), {"hour": np.arange(24)})
    noise = np.random.default_rng(0).normal(0, 0.6, (len(times), 3, 4))
    field = (
        FIELD[:, :3, :4]
        .copy(data=np.exp(cycle.values[times.hour, None, None] + noise))
        .assign_coords(time=times)
    )
    found = moorage.fit(field, 1, options={"transform": "log", "clean": False}).climatology("hour")
    np.testing.assert_allclose(found.mean(["lat", "lon"]), np.exp(cycle + 0.6**2 / 2), rtol=0.2)
    assert found.values.mean() == pytest.approx(field.values.mean(), rel=0.05)


def test_the_eofs_are_those_of_a_plain_weighted_svd(design):
    found, anomalies = design.eofs(3), FIELD.groupby("time.month") - design.climatology()
    root = np.sqrt(np.cos(np.radians(FIELD["lat"]))) * xr.ones_like(FIELD[0])
    left, sizes, _ = np.linalg.svd((anomalies * root).values.reshape(len(FIELD), -1), full_matrices=False)
    np.testing.assert_allclose(found["variance_fraction"], (sizes**2 / (sizes**2).sum())[:3], rtol=0.02)
    np.testing.assert_allclose(abs(left[:, :3].T @ found["pc"].values) / np.sqrt(360), np.eye(3), atol=0.03)
    regressed = (anomalies * found["pc"]).mean("time").transpose(*found["sst"].dims)
    np.testing.assert_allclose(found["sst"], regressed, atol=0.02)


def test_several_variables_and_a_lost_snapshot():
    field = xr.Dataset(
        {"sst": FIELD[:60], "salt": 30 + FIELD[60:120].assign_coords(time=FIELD["time"][:60]) / 9}
    )
    design = moorage.fit(field.where(field["time"] != field["time"][7]).drop_attrs(), 2)
    assert set(design.climatology("dayofyear")) == {"sst", "salt"}
    assert list(design.eofs(2)["time"].values) == list(np.delete(field["time"].values, 7))
