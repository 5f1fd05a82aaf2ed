"""Readings in the shapes that pandas, xarray and archives give them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from mooring_files import Instrument, deployment
from simulated_fields import living_ocean

import moorage

FIELD = living_ocean(96)
PLACES = {"A": (4.5, 165.2), "B": (12.0, 181.0)}


@pytest.fixture(scope="module")
def design():
    return moorage.fit(FIELD[:72], 0, existing=PLACES)


def long_form(table):
    return table.rename_axis(columns="station").stack().rename("sst")


def by_position(table):
    rows = long_form(table).reset_index()
    rows[["latitude (degrees_north)", "longitude (degrees_east)"]] = [PLACES[s] for s in rows.pop("station")]
    return rows


def in_kelvin(table):
    rows = (long_form(table) + 273.15).reset_index()
    rows.attrs["units"] = "K"
    return rows


SHAPES = {
    "stacked": long_form,
    "rows": lambda table: long_form(table).reset_index(),
    "rows by time": lambda table: long_form(table).reset_index("station"),
    "rows with positions": by_position,
    "rows in kelvin": in_kelvin,
    "a variable a sensor": lambda table: table.to_xarray(),
    "periods": lambda table: table.to_period("M"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_maps(design, shape):
    table = design.sample(FIELD[72:]).to_pandas()
    found, wanted = (design.reconstruct(given)["sst"] for given in (SHAPES[shape](table), table))
    xr.testing.assert_allclose(found, wanted, atol=1e-3)


def test_periods_say_what_span_a_lone_reading_stands_for(design):
    january = design.sample(FIELD[72:73]).to_pandas()
    day, month, year = (design.reconstruct(january.to_period(span)) for span in "DMY")
    assert day["sst_std"].mean() > month["sst_std"].mean()
    assert "over 12 " in year["sst"].attrs["comment"]


def test_variables_that_are_listed_in_another_order_are_not_swapped():
    field = xr.Dataset({"u": FIELD, "v": living_ocean(96, seed=3)})
    design = moorage.fit(field, 0, existing=PLACES)
    mooring = field.sel(lat=12, lon=180, drop=True).drop_vars("cell_area", errors="ignore")
    mooring.attrs["platform_code"] = "B"
    xr.testing.assert_equal(design.reconstruct(mooring, var=["v", "u"]), design.reconstruct(mooring))


def test_a_mask_over_depth_gives_a_mean():
    depth = xr.DataArray([10.0, 50.0, 100.0], dims="depth", name="depth", attrs={"units": "m"})
    field = xr.concat([FIELD, living_ocean(96, seed=4) - 4, FIELD - 8], depth)
    design, mask = moorage.fit(field, 3), (field["depth"] < 60) & (field["lat"] < 9)
    out = design.reconstruct(design.sample(field[:, :6]), indices={"upper": mask})
    wanted = out["sst"].weighted(mask * field["cell_area"]).mean(["depth", "lat", "lon"])
    np.testing.assert_allclose(out["upper"], wanted, atol=1e-3)


def test_an_archive_may_reach_beyond_the_field_but_a_list_may_not(design, tmp_path):
    series = pd.Series(20.0, pd.date_range("1990", periods=3))
    places = {"A": PLACES["A"], "Atlantic": (0.0, -23.0), "B": PLACES["B"]}
    for name, place in places.items():
        deployment(tmp_path / f"{name}.nc", Instrument(name, *place, 1.0, series))
    with pytest.warns(UserWarning, match="from the field: Atlantic$"):
        found = design.replan(existing=tmp_path)
    pd.testing.assert_frame_equal(found.sensors, design.sensors, atol=1e-3)
    for given in (places, tmp_path / "Atlantic.nc"):
        with pytest.raises(moorage.InputError, match=r"Atlantic .* outside the field"):
            design.replan(existing=given)
