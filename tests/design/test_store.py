import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_fields import rebuild, smooth_field

import moorage
from moorage.methods import METHODS

FIELD = smooth_field(60, (5, 6))
FIXTURES = Path(__file__).parent / "fixtures"
BLOCK = 4096


def assert_same(one, other, path="design"):
    """Through every field of every dataclass, so that one which is not stored cannot go unseen."""
    if dataclasses.is_dataclass(one):
        assert type(one) is type(other), path
        for part in dataclasses.fields(one):
            if part.name != "given_siting" or not one.has_error_model:
                assert_same(getattr(one, part.name), getattr(other, part.name), f"{path}.{part.name}")
    elif isinstance(one, xr.Dataset):
        xr.testing.assert_identical(one, other)
    elif isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other)
    elif path.endswith("provenance"):
        assert json.loads(json.dumps(one)) == other
    else:
        np.testing.assert_equal(one, other, path)
        assert np.asarray(one).dtype == np.asarray(other).dtype or path.endswith("times"), path


def saved_and_loaded(design, folder):
    design.save(folder / "design.nc")
    return moorage.load(folder / "design.nc")


@pytest.fixture(scope="module")
def busy():
    """A design in which every part that may be absent is there."""
    field = np.exp(smooth_field(60, (6, 7)) / 4).rename("chl").assign_attrs(units="mg m-3")
    field[:, 0, 0], field[:, 5, 6], field[7] = 0, np.nan, np.nan
    return moorage.fit(
        field.assign_coords(depth=5.0, product="modèle", made=np.datetime64("2020-01-01", "ns")),
        2,
        options={"transform": "log", "bounds": (0, None), "modes": 12},
        existing={"a": (2.4, 163.3), "bouée": (2.2, 163.9), "c": (8, 170)},
        candidates={f"stop {n}": (1.1 * n, 171.5 - n) for n in range(8)},
        exclude=(0, 1, 170, 172),
        min_spacing_km=50,
        cost=1 + field["lat"],
        budget=30,
        target=(0, 8, 160, 170),
        index=(2, 4, 162, 166),
        outage=0.1,
        instrument_noise=0.05,
    ).reduce(remove=1)


@pytest.mark.parametrize("method", METHODS)
def test_a_loaded_design_gives_the_same_output(method, tmp_path):
    design = moorage.fit(FIELD[:48], 3, method)
    loaded = saved_and_loaded(design, tmp_path)
    assert_same(design, loaded)
    xr.testing.assert_identical(rebuild(loaded, FIELD[48:]), rebuild(design, FIELD[48:]))
    pd.testing.assert_frame_equal(loaded.sensors, design.sensors)


def test_no_part_of_a_design_is_lost(busy, tmp_path):
    assert len(busy.grid.constant_cells) == len(busy.removed) == 1
    assert all(getattr(busy.siting, part.name) is not None for part in dataclasses.fields(busy.siting))
    assert_same(busy, saved_and_loaded(busy, tmp_path))


def test_every_field_of_the_model_has_a_stored_name(busy):
    """One that was left at its default would pass the test above."""
    from moorage.methods.stored import names

    model, prior = busy.model, busy.model.prior
    parts = [model.tuning, model.plan, model.siting, prior, prior.modes.clock, *vars(prior).values()]
    for part in filter(dataclasses.is_dataclass, parts):
        plain = {
            f.name for f in dataclasses.fields(part) if not dataclasses.is_dataclass(getattr(part, f.name))
        }
        from_the_grid = {"points"} if part is prior else set()
        assert plain - from_the_grid == set(getattr(names, type(part).__name__.upper()))


@pytest.mark.parametrize(
    "field",
    [
        FIELD.convert_calendar("360_day", align_on="date"),
        FIELD.drop_vars("time"),
        FIELD[:, 0].drop_vars(["lat", "lon"]).rename(lon="station").assign_coords(station=list("abcdéf")),
    ],
    ids=["360 days", "undated", "stations"],
)
def test_times_and_names_of_every_kind_are_kept(field, tmp_path):
    design = moorage.fit(field, 2, "qr")
    xr.testing.assert_identical(rebuild(saved_and_loaded(design, tmp_path), field), rebuild(design, field))


def test_other_programs_read_the_sensors_and_may_copy_the_file(busy, tmp_path):
    busy.save(tmp_path / "design.nc")
    table = xr.load_dataset(tmp_path / "design.nc", group="sensors").to_dataframe()
    pd.testing.assert_frame_equal(table, busy.sensors, check_index_type=False)
    with netCDF4.Dataset(tmp_path / "design.nc") as old, netCDF4.Dataset(tmp_path / "copy.nc", "w") as new:
        old.set_auto_mask(False)
        new.setncatts(vars(old) | {"history": "compressed"})
        for name, group in reversed(old.groups.items()):
            copy = new.createGroup(name)
            for dim in group.dimensions.values():
                copy.createDimension(dim.name, dim.size)
            for key, variable in group.variables.items():
                made = copy.createVariable(key, variable.dtype, variable.dimensions, zlib=variable.ndim > 1)
                made.setncatts(vars(variable))
                made[...] = variable[...]
    assert_same(busy, moorage.load(tmp_path / "copy.nc"))


def with_each_block_zeroed(path, folder):
    """What loading then gives: a design, or else None for a refusal that names the file."""
    whole = path.read_bytes()
    for start in range(0, len(whole), BLOCK):
        lost = len(whole[start : start + BLOCK])
        damaged = folder / f"damaged{start}.nc"
        damaged.write_bytes(whole[:start] + bytes(lost) + whole[start + lost :])
        try:
            yield moorage.load(damaged)
        except moorage.InputError as error:
            assert str(error).startswith(f"{damaged} is ")
            yield None


@pytest.mark.parametrize("name", ["robust_v2", "robust_v1", "depths_v1", "mcc_rss_v1"])
def test_a_zeroed_block_is_refused_or_changes_nothing(name, tmp_path):
    design = moorage.load(FIXTURES / f"{name}.nc")
    outcomes = list(with_each_block_zeroed(FIXTURES / f"{name}.nc", tmp_path))
    for loaded in filter(None, outcomes):
        assert_same(design, loaded)
    assert outcomes.count(None) > len(outcomes) / 2


def test_a_hole_among_many_names_is_refused_and_does_not_hang(tmp_path):
    """The NetCDF library would loop for ever on it."""
    names = [f"station {number}" for number in range(400)]
    field = xr.DataArray(
        np.random.default_rng(0).normal(size=(20, 400)), {"time": FIELD["time"][:20], "station": names}
    )
    design = saved_and_loaded(moorage.fit(field, 2, "qr"), tmp_path)
    for loaded in filter(None, with_each_block_zeroed(tmp_path / "design.nc", tmp_path)):
        assert_same(design, loaded)


@pytest.mark.parametrize("part", ["model/loadings", "grid/lat", "record/time", "provenance"])
def test_one_changed_value_is_refused(part, tmp_path):
    path = shutil.copy(FIXTURES / "robust_v2.nc", tmp_path)
    with netCDF4.Dataset(path, "a") as file:
        if part == "provenance":
            file.provenance = file.provenance.replace('"seed": 0', '"seed": 1')
        else:
            file[part][(1,) * file[part].ndim] += 1
    with pytest.raises(moorage.InputError, match=r"robust_v2\.nc is damaged.*checksum"):
        moorage.load(path)


def test_format_2_still_opens():
    """The fixture is of a simulated field. Never regenerate it."""
    design, then = moorage.load(FIXTURES / "robust_v2.nc"), xr.load_dataset(FIXTURES / "robust_v2_output.nc")
    now = design.reconstruct(then["readings"], reading_error=0.05, memory="none", screen=False)
    xr.testing.assert_allclose(now[["sst", "sst_std"]], then[["sst", "sst_std"]], atol=1e-3)
    assert len(design.removed) == 1
    assert design.replan(1).sensors.index[-1].startswith("stop")


def test_format_3_still_opens():
    """The fixture is of a short, skewed, simulated field. Never regenerate it."""
    design, then = moorage.load(FIXTURES / "robust_v3.nc"), xr.load_dataset(FIXTURES / "robust_v3_output.nc")
    now = design.reconstruct(then["readings"], reading_error=0.05, memory="none", screen=False)
    maps = then.drop_vars(["readings", "sensor"])
    # So precise a reading leaves its cell with the reading's own error. The file's 0.05008 holds rounding.
    maps["chl_std"][-1].loc[{"lat": 6, "lon": 162}] = 0.05
    xr.testing.assert_allclose(now[list(maps)], maps, rtol=1e-3)


def test_other_files_are_refused_by_name(tmp_path):
    path = tmp_path / "design.nc"
    FIELD.to_netcdf(path)
    with pytest.raises(ValueError, match=r"design\.nc is not a moorage design"):
        moorage.load(path)
    moorage.fit(FIELD, 2).save(path)
    with netCDF4.Dataset(path, "a") as file:
        file.format_version = 99
    with pytest.raises(ValueError, match="version 99; upgrade"):
        moorage.load(path)
    for length in (5000, 0):
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(ValueError, match=r"design\.nc is damaged"):
            moorage.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path, design = tmp_path / "design.nc", moorage.fit(FIELD, 2)
    design.save(path)

    def full_disk(draft, *_):
        draft.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr("moorage.design.store.write_file", full_disk)
    with pytest.raises(OSError, match="No space"):
        design.replan(4).save(path)
    assert len(moorage.load(path).sensors) == 2
    assert list(tmp_path.iterdir()) == [path]


def test_loading_and_rebuilding_import_nothing_slow():
    code = f"""
import sys, moorage, xarray
design = moorage.load({str(FIXTURES / "robust_v1.nc")!r})
design.reconstruct(xarray.load_dataset({str(FIXTURES / "robust_v1_output.nc")!r})["readings"])
print([name for name in ("numba", "pydantic", "matplotlib") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_area_weights_follow_the_sphere_across_a_seam():
    field = smooth_field(24, (8, 6), step=10.0, west=150.0)
    field = field.assign_coords(lon=(field["lon"] + 180) % 360 - 180).sortby("lon")
    design = moorage.fit(field, 1, "climatology")
    expected = np.cos(np.radians(design.grid.lat_lon[0].ravel()[design.grid.cells]))
    np.testing.assert_allclose(design.weights, expected / expected.sum())
