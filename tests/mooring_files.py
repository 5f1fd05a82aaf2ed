"""Made-up moorings, written in each layout that archives publish."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

OCEANSITES_FLAGS = {
    "flag_values": np.array([0, 1, 2, 3, 4, 9], "i1"),
    "flag_meanings": "no_qc_performed good_data probably_good_data bad_data_that_are_potentially_correctable "
    "bad_data missing_value",
}
DAYS = {"units": "days since 1950-01-01T00:00:00Z"}
CELSIUS = {"units": "degree_Celsius", "standard_name": "sea_water_temperature"}


class Instrument(NamedTuple):
    name: str
    lat: float
    lon: float
    depth: float
    temp: pd.Series


def days(times):
    return ((pd.DatetimeIndex(times) - pd.Timestamp("1950")) / pd.Timedelta("1D")).to_numpy()


def rows_of(instruments):
    """A row a reading, in order of time."""
    parts = [
        pd.DataFrame(
            {"station": name, "latitude": lat, "longitude": lon, "depth": depth, "temp": temp, "n": n}
        )
        for n, (name, lat, lon, depth, temp) in enumerate(instruments)
    ]
    return pd.concat(parts).rename_axis("time").sort_index(kind="stable").reset_index()


def _labels(instruments):
    names, lats, lons, depths, _ = zip(*instruments, strict=True)
    return {
        "id": ("series", np.array(names, "S"), {"cf_role": "timeseries_id"}),
        "lat": ("series", list(lats)),
        "lon": ("series", list(lons)),
        "z": ("series", -np.array(depths), {"units": "m", "positive": "up"}),
    }


def _write(path, variables, **attrs):
    xr.Dataset(variables, attrs={"featureType": "timeSeries", **attrs}).to_netcdf(path)


def contiguous_ragged(instruments, folder):
    whole = pd.concat([instrument.temp for instrument in instruments])
    sizes = ("series", [len(instrument.temp) for instrument in instruments], {"sample_dimension": "obs"})
    data = {
        "rowSize": sizes,
        "time": ("obs", days(whole.index), DAYS),
        "temp": ("obs", whole.values, CELSIUS),
    }
    _write(folder / "ragged.nc", _labels(instruments) | data)


def indexed_ragged(instruments, folder):
    rows = rows_of(instruments)
    data = {"time": ("obs", days(rows.time), DAYS), "temp": ("obs", rows.temp, CELSIUS)}
    data["owner"] = ("obs", rows.n, {"instance_dimension": "series"})
    _write(folder / "ragged.nc", _labels(instruments) | data)


def incomplete(instruments, folder):
    times, temps = np.full((2, len(instruments), max(len(i.temp) for i in instruments)), np.nan)
    for row, (*_, temp) in enumerate(instruments):
        times[row, : len(temp)], temps[row, : len(temp)] = days(temp.index), temp
    data = {"time": (("series", "obs"), times, DAYS), "temp": (("series", "obs"), temps, CELSIUS)}
    _write(folder / "incomplete.nc", _labels(instruments) | data)


def orthogonal(instruments, folder):
    table = pd.concat([instrument.temp for instrument in instruments], axis=1, sort=True)
    data = {"time": ("time", days(table.index), DAYS), "temp": (("series", "time"), table.values.T, CELSIUS)}
    _write(folder / "orthogonal.nc", _labels(instruments) | data)


def ragged_profiles(instruments, folder):
    rows = rows_of(instruments).sort_values(["station", "time"])
    profiles, places = rows.groupby(["station", "time"]).size(), rows.groupby("station").first()
    owners = places.index.get_indexer(profiles.index.get_level_values(0))
    data = {
        "id": ("station", places.index.to_numpy("S"), {"cf_role": "timeseries_id"}),
        "lat": ("station", places.latitude),
        "lon": ("station", places.longitude),
        "owner": ("profile", owners, {"instance_dimension": "station"}),
        "rowSize": ("profile", profiles.values, {"sample_dimension": "obs"}),
        "time": ("profile", days(profiles.index.get_level_values(1)), DAYS),
        "depth": ("obs", rows.depth, {"units": "m"}),
        "temp": ("obs", rows.temp, CELSIUS),
    }
    _write(folder / "profiles.nc", data, featureType="timeSeriesProfile")


def erddap_netcdf(instruments, folder):
    rows = rows_of(instruments)
    data = {name: ("row", rows[name].to_numpy()) for name in ("station", "latitude", "longitude", "depth")}
    _write(
        folder / "t.nc", data | {"time": ("row", days(rows.time), DAYS), "temp": ("row", rows.temp, CELSIUS)}
    )


def erddap_csv(instruments, folder):
    header, body = (
        rows_of(instruments).drop(columns="n").to_csv(index=False, date_format="%FT%TZ").split("\n", 1)
    )
    (folder / "t.csv").write_text(f"{header}\nUTC,,degrees_north,degrees_east,m,degree_C\n{body}")


def erddap_csvp(instruments, folder):
    body = rows_of(instruments).drop(columns="n").to_csv(index=False, header=False, date_format="%FT%TZ")
    header = "time (UTC),station,latitude (degrees_north),longitude (degrees_east),depth (m),temp (degree_C)"
    (folder / "t.csvp").write_text(f"{header}\n{body}")


def deployment(path, instrument, flags=1, named=True):
    """One instrument's file, as IMOS and OceanSITES have it."""
    name, lat, lon, depth, temp = instrument
    data = {
        "TIME": ("TIME", days(temp.index), DAYS),
        "TEMP": ("TIME", temp.values, CELSIUS | {"ancillary_variables": "TEMP_QC"}),
        "TEMP_QC": ("TIME", np.broadcast_to(np.int8(flags), len(temp)), OCEANSITES_FLAGS),
        "LATITUDE": lat,
        "LONGITUDE": lon,
        "NOMINAL_DEPTH": ((), depth, {"units": "m", "positive": "down"}),
    }
    _write(path, data, **({"platform_code": name} if named else {}))


def a_file_a_deployment(instruments, folder):
    for number, instrument in enumerate(instruments):
        for part, temp in enumerate([instrument.temp[:1], instrument.temp[1:]]):
            deployment(folder / f"{number}_{part}.nc", instrument._replace(temp=temp))


def _strings(instruments):
    for name, rows in rows_of(instruments).groupby("station"):
        yield (
            name,
            rows.latitude.iloc[0],
            rows.longitude.iloc[0],
            rows.pivot(index="time", columns="depth", values="temp"),
        )


def copernicus(instruments, folder):
    for name, lat, lon, table in _strings(instruments):
        data = {
            "TIME": ("TIME", days(table.index), DAYS),
            "LATITUDE": ("LATITUDE", np.full(len(table), lat)),
            "LONGITUDE": ("LONGITUDE", np.full(len(table), lon)),
            "DEPH": (("TIME", "DEPTH"), np.tile(table.columns, (len(table), 1)), {"standard_name": "depth"}),
            "TEMP": (("TIME", "DEPTH"), table.values, CELSIUS),
        }
        xr.Dataset(data, attrs={"platform_code": name}).to_netcdf(folder / f"{name}.nc")


def pmel_netcdf(instruments, folder):
    for name, lat, lon, table in _strings(instruments):
        dims, values = ("time", "depth", "lat", "lon"), table.values[..., None, None]
        day = table.index.normalize()
        data = {
            "time": ("time", (day.to_julian_date() + 0.5).astype("i4"), {"units": "True Julian Day"}),
            "time2": ("time", (table.index - day) // pd.Timedelta("1ms"), {"units": "msec since 0:00 GMT"}),
            "T_20": (dims, np.nan_to_num(values, nan=5.0), {"units": "C"}),
            "QT_5020": (dims, np.where(np.isnan(values), 4.0, 2.0)),
            "ST_6020": (dims, np.full(values.shape, 5.0)),
        }
        coords = {"depth": ("depth", table.columns, {"units": "m"}), "lat": [lat], "lon": [lon]}
        xr.Dataset(data, coords, {"platform_code": name}).to_netcdf(folder / f"t{name}_dy.cdf")


def pmel_ascii(instruments, folder):
    for name, lat, lon, table in _strings(instruments):
        east = f"{lon:g}E" if lon < 180 else f"{360 - lon:g}W"
        lines = [
            f" Location: {abs(lat):g}{'NS'[int(lat < 0)]} {east}",
            " Units: Temperature (C), -9.999 = missing",
        ]
        for block in (table[:1], table[1:]):
            block = block.dropna(axis=1, how="all") if block.notna().any(axis=None) else block
            count = block.shape[1]
            lines += [" Time: 1200  1 Jan 2001 to 1200  3 Jan 2001", f" Index: {'      1' * count}"]
            lines += [f" Depth (M):  {''.join(f'{depth:7g}' for depth in block)} QUALITY SOURCE"]
            lines += [f" YYYYMMDD HHMM {'   TEMP' * count} {'Q' * count} {'S' * count}"]
            for time, row in block.iterrows():
                values = "".join(f"{value:7.3f}" for value in row.fillna(5.0))
                lines += [
                    f" {time:%Y%m%d %H%M} {values} {''.join(np.where(row.isna(), '5', '2'))} {'1' * count}"
                ]
        (folder / f"t{name}_dy.ascii").write_text("\n".join(lines) + "\n")


LAYOUTS = [
    contiguous_ragged,
    indexed_ragged,
    incomplete,
    orthogonal,
    ragged_profiles,
    erddap_netcdf,
    erddap_csv,
    erddap_csvp,
    a_file_a_deployment,
    copernicus,
    pmel_netcdf,
    pmel_ascii,
]
