"""Finding a design's sensors and cells in later fields and in maps."""

import numpy as np
import pytest
import xarray as xr
from simulated_ocean import centred_on_greenwich, curvilinear, unstructured, with_depths

import moorage
from moorage import InputError
from moorage.data.open import open_map
from moorage.design.sample import on_design_grid, open_later
from moorage.field.align import map_on_sites

LAYOUTS = {
    "same": lambda f: f,
    "transposed": lambda f: f.transpose("lon", "lat", "time"),
    "other convention": lambda f: centred_on_greenwich(f).sortby("lat", ascending=False),
    "other names": lambda f: f.rename("tos").rename(lat="latitude", lon="longitude", time="t"),
    "wider": lambda f: f.reindex(lon=np.arange(0.0, 360, 5), fill_value=1),
    "finer": lambda f: f.reindex(lon=np.arange(149.0, 217), method="nearest"),
    "kelvin with fill values": lambda f: (f + 273.15).fillna(1e20).assign_attrs(units="K"),
    "curvilinear": curvilinear,
    "unstructured": unstructured,
}


def at_sensors(design, field):
    return np.stack(
        [field.sel(lat=lat, lon=lon) for lat, lon in design.sensors[["lat", "lon"]].values], axis=1
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("storage", ["memory", "dask", "file"])
def test_a_later_field_in_any_layout(design, field, saved, layout, storage):
    later = LAYOUTS[layout](field[96:])
    later = {"memory": later, "dask": later.chunk(9), "file": xr.open_dataarray(saved(later))}[storage]
    readings = design.sample(later)
    assert (readings.dims, readings.attrs["units"]) == (("time", "sensor"), "degC")
    np.testing.assert_allclose(readings, at_sensors(design, field[96:]), atol=1e-4)
    xr.testing.assert_allclose(on_design_grid(design, later)["sst"], field[96:], atol=1e-4)


def test_only_chunks_that_hold_a_sensor_are_read(design, field):
    read = []
    lazy = field.chunk(lat=1, lon=1)
    design.sample(lazy.copy(data=lazy.data.map_blocks(lambda b: read.append(1) or b, meta=lazy.data._meta)))
    assert len(read) == 5


def test_a_large_field_that_xarray_left_on_disk_is_read_in_chunks(design, field, saved, monkeypatch):
    monkeypatch.setattr("moorage.field.prepare.EAGER_BYTES", 0)
    monkeypatch.setattr("moorage.field.lazy.CHUNK_BYTES", 10_000)
    with xr.open_dataarray(saved(field.fillna(999).transpose("lat", "time", "lon"))) as stored:
        later = on_design_grid(design, stored)["sst"]
        assert later.data.npartitions > 1
        xr.testing.assert_equal(later, field)


def test_one_snapshot_can_be_sampled(design, field):
    xr.testing.assert_equal(design.sample(field[100]), design.sample(field[100:101]))


def test_a_sensor_beyond_the_field_reads_nothing(design, field):
    east = design.sensors["lon"].max()
    with pytest.warns(UserWarning, match=design.sensors["lon"].idxmax()):
        readings = design.sample(field.sel(lon=slice(None, east - 1)))
    np.testing.assert_array_equal(readings[0].isnull(), design.sensors["lon"] == east)
    with pytest.raises(InputError, match="covers none"):
        design.sample(field.assign_coords(lon=field.lon - 100))


def test_stations_are_found_by_name(field):
    table = unstructured(field).drop_vars(["lat", "lon"]).dropna("cell")[:, :12].rename(cell="station")
    table = table.assign_coords(station=["=1+1", "<b>x</b>", *"cdefghijkl"])
    design = moorage.fit(table, sensors=3)
    np.testing.assert_array_equal(
        design.sample(table[:, ::-1]), table.sel(station=list(design.sensors.index))
    )


def test_several_variables_and_depths_from_a_whole_product(field, saved):
    deep = with_depths(field)
    product = xr.Dataset({"sst": deep, "so": (35 + deep / 20).assign_attrs(units="psu"), "other": deep})
    design = moorage.fit(product[["sst", "so"]].sel(depth=[5, 100]), sensors=2)
    later = open_later(design, saved(product.isel(depth=slice(None, None, -1)).rename(depth="lev")))
    readings = design.sample(later)
    sensor = design.sensors.iloc[1]
    expected = product["so"].sel(depth=100, lat=sensor["lat"], lon=sensor["lon"])
    np.testing.assert_array_equal(readings.sel(sensor=f"{sensor.name}:so_100"), expected)
    xr.testing.assert_equal(on_design_grid(design, later), product[["sst", "so"]].sel(depth=[5, 100]))
    assert (design.reconstruct(readings.to_pandas().iloc[:, ::-1])["so"] - product["so"]).std() < 0.03


def test_a_design_for_one_depth_finds_it_and_refuses_another(field):
    deep = with_depths(field)
    design = moorage.fit(deep.sel(depth=100), sensors=2, method="qr")
    np.testing.assert_array_equal(design.sample(deep), at_sensors(design, deep.sel(depth=100)))
    with pytest.raises(InputError, match="no level at depth 100"):
        design.sample(deep.sel(depth=5))


@pytest.mark.parametrize("layout", ["other convention", "curvilinear", "unstructured"])
def test_a_map_is_laid_on_the_grid_and_is_empty_beyond_its_edge(design, field, saved, layout):
    cost = field[:1].fillna(3)
    source = open_map(saved(LAYOUTS[layout](cost.sel(lat=slice(0, 30), lon=slice(170, 200)))))
    inside = (abs(cost.lat - 15) <= 15) & (abs(cost.lon - 185) <= 15)
    # Scattered cells do not show where the map ends, so there its corners may reach one cell further.
    sure = inside | (abs(cost.lon - 185) > 20) | (layout != "unstructured")
    np.testing.assert_array_equal(map_on_sites(source, design.grid)[sure], cost[0].where(inside).values[sure])


def test_a_map_along_one_axis_or_without_coordinates(design, field):
    expected = np.broadcast_to((field.lat > 20).values[:, None], field.shape[1:])
    np.testing.assert_array_equal(map_on_sites(field.lat > 20, design.grid), expected)
    np.testing.assert_array_equal(
        map_on_sites(xr.DataArray(expected.T, dims=("lon", "lat")), design.grid), expected
    )
    with pytest.raises(InputError, match="varies along time"):
        map_on_sites(field, design.grid)
