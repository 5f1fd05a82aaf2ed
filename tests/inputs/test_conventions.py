"""Every kind of NetCDF output, put to the IOOS compliance checker and to Iris, offline."""

import iris
import numpy as np
import pytest
import xarray as xr
from compliance_checker.suite import CheckSuite
from simulated_ocean import curvilinear, ocean, with_depths

import moorage
from moorage.data.zarr_store import write_field

pytestmark = pytest.mark.filterwarnings("ignore")

SST = ocean()[:30].assign_attrs(standard_name="sea_surface_temperature", units="C")


def projected():
    plane = SST.rename(lat="y", lon="x").assign_attrs(grid_mapping="crs", cell_measures="area: size")
    axes = {
        a: (a, 1e4 * plane[a].values, {"standard_name": f"projection_{a}_coordinate", "units": "m"})
        for a in "xy"
    }
    crs = {"grid_mapping_name": "lambert_azimuthal_equal_area", "false_easting": 0.0, "false_northing": 0.0}
    crs |= {"latitude_of_projection_origin": 52.0, "longitude_of_projection_origin": 10.0}
    size = (("y", "x"), np.ones(plane.shape[1:]), {"units": "m2"})
    return plane.assign_coords(axes).to_dataset().assign(crs=((), 0, crs), size=size)


def stations():
    coords = {"time": SST.time, "station": ["Papa", "Kéo", "=1+1"], "lat": ("station", [1.0, 2, 3])}
    salt = xr.DataArray(33 + SST.values[:, 0, :3] / 9, coords, ("time", "station"), "salt", {"units": "PSU"})
    return salt.assign_coords(lon=("station", [4.0, 5, 6]))


FIELDS = {
    "regular": lambda: SST,
    "levels": lambda: with_depths(SST, (5.0, 50.0)),
    "curvilinear": lambda: curvilinear(
        ocean(xr.date_range("0001", periods=30, freq="MS", calendar="360_day"))
    ),
    "projected": projected,
    "stations": stations,
    "years": lambda: ocean(np.arange(1950, 1980)),
}


def errors_in(path):
    suite = CheckSuite()
    suite.load_all_available_checkers()
    with suite.load_dataset(str(path)) as file:
        ((results, _),) = suite.run_all(file, ["cf:1.8"], skip_checks=[]).values()
    return [(r.name, r.msgs) for r in results if r.weight == 3 and r.value[0] < r.value[1]]


@pytest.mark.parametrize("kind", FIELDS)
def test_outputs_are_true_to_cf(tmp_path, kind):
    field = FIELDS[kind]()
    design = moorage.fit(field, sensors=2)
    readings = design.sample(field)[:4]
    outputs = {"maps": design.reconstruct(readings, members=2, indices={"mean": (-90, 90, 0, 360)})}
    if kind in ("regular", "stations"):
        outputs |= {"readings": readings, "clean": moorage.clean(field)}
        design.save(tmp_path / "design.nc")
        assert errors_in(tmp_path / "design.nc") == []
    for name, output in outputs.items():
        write_field(output, path := tmp_path / f"{name}.nc")
        assert errors_in(path) == []
        assert len(iris.load(path))
    (name,) = design.grid.variables
    np.testing.assert_array_equal(
        moorage.open_field(tmp_path / "maps.nc", name, "all"), outputs["maps"][name]
    )
    assert list(xr.load_dataset(tmp_path / "maps.nc").sensor.values) == list(design.channels.index)
    if kind == "projected":
        cube = iris.load_cube(tmp_path / "maps.nc", iris.NameConstraint(var_name=name))
        assert cube.coord_system().latitude_of_projection_origin == 52
