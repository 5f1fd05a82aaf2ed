"""Files laid out as the common products are, each against the plain field that it was made from."""

import dask
import iris_sample_data
import numpy as np
import pytest
import xarray as xr
from iap_archive import surface, write_month
from simulated_ocean import centred_on_greenwich, curvilinear, ocean, unstructured, with_depths

import moorage
from moorage import InputError, open_field


def test_oisst_is_packed_and_its_land_is_in_a_second_file(field, saved):
    packing = {"sst": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": 32767}}
    data = saved(field.fillna(21.0), encoding=packing)
    sea = centred_on_greenwich(field[:1].notnull().astype("int16")).sortby("lat", ascending=False)
    opened = open_field(data, mask=saved(sea.rename("mask"), "lsmask.nc"))
    np.testing.assert_allclose(opened, field, atol=0.006)


@pytest.mark.parametrize(
    ("land", "sea", "attrs"),
    [
        (100, 0, {"standard_name": "land_area_fraction", "units": "%"}),
        (2, 1, {"flag_masks": [1, 2], "flag_meanings": "water land"}),
        (0, 3, {}),
    ],
)
def test_a_mask_beside_the_field_is_read_by_its_own_labels(field, saved, land, sea, attrs):
    mask = xr.where(field[0].isnull(), land, sea).drop_vars("time").drop_attrs().assign_attrs(attrs)
    path = saved(xr.Dataset({"sst": field.fillna(21.0), "kind": mask}))
    np.testing.assert_array_equal(open_field(path, mask="kind"), field)


def test_cells_beyond_a_mask_are_left_out_with_a_warning(field, saved):
    with pytest.warns(UserWarning, match="28 cells lie beyond"):
        opened = open_field(saved(field), mask=field[0, :-2].notnull())
    np.testing.assert_array_equal(opened, field.where(field.lat <= 30))


def test_ersst_has_one_level_and_descending_latitudes(field, saved):
    stored = field.fillna(-9.96921e36).expand_dims(lev=[0.0], axis=1).sortby("lat", ascending=False)
    opened = open_field(saved(stored, encoding={"sst": {"_FillValue": None}}))
    assert opened.dims == ("time", "lat", "lon")
    np.testing.assert_array_equal(opened.sortby("lat"), field)


def test_hadisst_marks_ice_with_an_undeclared_number(field, saved):
    ice = (field.lat > 30) & (field.time.dt.month < 4)
    stored = centred_on_greenwich(field.where(~ice, -1000)).rename(lat="latitude", lon="longitude")
    opened = open_field(saved(stored), region=(-90, 90, 150, -145))
    np.testing.assert_array_equal(opened, field.where(~ice))


def test_en4_has_a_file_a_month_with_depths_in_kelvin(field, saved, tmp_path):
    deep = (with_depths(field[:6], (5.02, 15.08, 98.3)) + 273.15).assign_attrs(units="K")
    for month, name in enumerate("fbdace"):
        saved(deep[month : month + 1], f"EN4.{name}.nc")
    with pytest.raises(InputError, match=r"5\.02, 15\.08, 98\.3"):
        open_field(tmp_path)
    with pytest.raises(InputError, match="no level at depth 50"):
        open_field(tmp_path, depth=50)
    xr.testing.assert_equal(open_field(tmp_path / "EN4.*.nc", depth=100), deep.isel(depth=2))
    xr.testing.assert_equal(open_field(tmp_path, depth=[0, 100]), deep.isel(depth=[0, 2]))


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_cmip6_has_two_dimensional_positions_and_bounds(saved, calendar):
    times = xr.date_range("1850-01-01", periods=36, freq="MS", calendar=calendar, use_cftime=True)
    tos = curvilinear(ocean(times)).rename(TLAT="latitude", TLONG="longitude")
    stored = tos.to_dataset().reset_coords()
    stored["time_bnds"] = (("time", "bnds"), np.zeros((36, 2)))
    stored["vertices_latitude"] = stored.latitude.expand_dims(vertices=4, axis=-1)
    opened = open_field(saved(stored))
    xr.testing.assert_equal(opened, tos)
    sensors = moorage.fit(opened, sensors=3).sensors
    assert list(sensors.index) == list(moorage.fit(ocean(times), sensors=3).sensors.index)


def test_iap_files_open_with_their_dates(tmp_path):
    months = ["1999-11", "1999-12", "2000-01"]
    for month in months:
        write_month(
            tmp_path / f"t_year_{month[:4]}_month_{month[5:]}.nc", "temp", month, surface("temp", month)
        )
    opened = open_field(tmp_path, depth=0)
    assert [str(time)[:7] for time in opened.time.values] == months
    np.testing.assert_array_equal(opened, [surface("temp", month) for month in months])
    write_month(tmp_path / "t_year_2000_month_02.nc", "temp", "2000-03", surface("temp", "2000-03"))
    with pytest.raises(InputError, match=r"month_02\.nc.*holds 2000-03"):
        open_field(tmp_path, depth=0)


@pytest.mark.parametrize("kind", ["files", "zarr"])
def test_opening_computes_nothing(field, saved, tmp_path, kind):
    if kind == "zarr":
        field.to_zarr(paths := tmp_path / "sst.zarr", zarr_format=2)
    else:
        paths = [saved(field[60:], "a.nc"), saved(field[:60], "b.nc")]

    def refuse(*arguments, **options):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        opened = open_field(paths, region=(0, 30, 160, -170), time=("2001", None), mask=field[0].notnull())
    assert opened.chunks
    xr.testing.assert_equal(
        opened, field.sel(lat=slice(0, 30), lon=slice(160, 190), time=slice("2001", None))
    )
    assert opened.encoding["selection"]["region"] == [0, 30, 160, -170]


def test_a_small_field_may_be_read_at_once(field, saved):
    paths = [saved(field[60:].fillna(999), "a.nc"), saved(field[:60], "b.nc")]
    assert open_field(paths, load_values=field.size - 1).chunks
    opened = open_field(paths, load_values=field.size)
    assert opened.chunks is None
    xr.testing.assert_equal(opened, field)


def test_a_list_of_variables_gives_a_dataset_even_from_separate_files(field, saved):
    salt = (35 + field / 50).rename("so").assign_attrs(units="psu")
    opened = open_field([saved(salt, "s.nc"), saved(field, "t.nc")], var=["sst", "so"])
    xr.testing.assert_identical(opened, xr.Dataset({"sst": field, "so": salt}))


def test_files_in_different_units_are_joined_in_the_first_ones(field, saved):
    later = (field[60:] + 273.15).assign_attrs(units="kelvin")
    np.testing.assert_allclose(
        open_field([saved(field[:60], "a.nc"), saved(later, "b.nc")]), field, atol=1e-4
    )


def test_nemo_output_takes_its_dates_from_a_second_coordinate():
    opened = open_field(f"{iris_sample_data.path}/NEMO", region=(-30, 30, 60, 90))
    assert [time.month for time in opened.time_counter.values] == [1, 2, 3]
    assert opened.sizes["x"] < 40  # though the grid's seam runs through the box


@pytest.mark.parametrize(
    "name",
    [
        "cobe_sst2_npac.nc",
        "ersst_v3b_npac.nc",
        "ersst_v5_global.nc",
        "tos_O1_2001-2002.nc",
        "FOSI.SST.eastern_pacific.nc",
    ],
)
def test_real_grids_open_as_xarray_reads_them(real_data, name):
    opened = open_field(real_data / name)
    with xr.open_dataset(real_data / name) as plain:
        xr.testing.assert_equal(opened, plain[opened.name])


@pytest.mark.parametrize("fill", [-9.99e8, 1e15, 9.999e20, -6999])
def test_other_centres_fill_values(field, saved, fill):
    np.testing.assert_array_equal(open_field(saved(field.fillna(fill))), field)


@pytest.mark.parametrize(
    ("lat", "lon", "attrs"), [("latCell", "lonCell", {}), ("lat", "lon", {"units": "radian"})]
)
def test_positions_in_radians(field, design, saved, lat, lon, attrs):
    mesh = unstructured(field[:96])
    radians = mesh.drop_vars(["lat", "lon"]).assign_coords(
        {lat: ("cell", np.radians(mesh.lat.values), attrs), lon: ("cell", np.radians(mesh.lon.values), attrs)}
    )
    np.testing.assert_array_equal(design.sample(radians), design.sample(field[:96]))
    assert open_field(saved(radians), region=(0, 10, 150, 160)).sizes["cell"] == 9


def test_a_mean_stamped_at_its_end_keeps_its_month(field, saved):
    bounds = np.array([[0, 31], [31, 59], [59, 90]])
    attrs = {"units": "days since 2000-01-01", "calendar": "noleap", "bounds": "time_bound"}
    cesm = field[:3].assign_coords(time=("time", bounds[:, 1], attrs)).to_dataset()
    opened = open_field(saved(cesm.assign(time_bound=(("time", "d2"), bounds))))
    assert opened.time.dt.month.values.tolist() == [1, 2, 3]


def test_a_time_span_is_never_guessed(field, saved):
    assert open_field(saved(field), time=(200801, "20080301")).time.equals(field.time[96:99])
    with pytest.raises(InputError, match="cannot read the time span 01/02/2008 to the end"):
        open_field(saved(field, "other.nc"), time=("01/02/2008", None))


def test_fill_values_go_before_a_file_is_converted(field, saved):
    kelvin = (field[60:] + 273.15).fillna(-999).assign_attrs(units="K")
    np.testing.assert_allclose(open_field([saved(field[:60]), saved(kelvin, "later.nc")]), field, atol=1e-4)
