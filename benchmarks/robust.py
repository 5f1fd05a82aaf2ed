"""Rebuilding with `robust`: `python benchmarks/robust.py [sensors|loggers|extremes|memory|speed]...`

Needs MOORAGE_DATA. Each part writes its table to docs/tables/.
"""

import os
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pysensors_peer import Peer, best_time, pysensors_best, real_field, rel_error
from scipy.ndimage import gaussian_filter
from tables import write_table

import moorage
from moorage.study.noise import corrupt_readings

DATA = Path(os.environ["MOORAGE_DATA"])
SEEDS = range(3)
TROPICS = {"lat": slice(-12, 12), "lon": slice(130, 280)}


def split(field, last_year):
    return field.sel(time=slice(None, str(last_year))), field.sel(time=slice(str(last_year + 1), None))


def cobe():
    return split(real_field("cobe_sst2_npac.nc"), 1997)


def rms(errors):
    return float(np.sqrt(np.nanmean(np.square(errors))))


def covered(out, truth):
    return float((abs(out["sst"] - truth) <= 1.96 * out["sst_std"]).sum() / truth.count())


def sensors():
    (train, test), rows = cobe(), []
    for count in (5, 10, 30):
        designs = [moorage.fit(train, count, weights="equal", seed=seed) for seed in SEEDS]
        rebuilt = [design.reconstruct(design.sample(test)) for design in designs]
        error, coverage = np.mean(
            [(rel_error(test, out["sst"]), covered(out, test)) for out in rebuilt], axis=0
        )
        rows.append([count, f"{error:.4f}", f"{coverage:.1%}", f"{pysensors_best(train, test, count):.4f}"])
    write_table("robust_sensors", ["sensors", "`rel_error`", "coverage", "PySensors"], rows)


def loggers():
    train, test = cobe()
    design = moorage.fit(train, weights="equal")
    readings, share = design.sample(test), np.linspace(0, 1, len(test))
    whole, rows = design.reconstruct(readings), []
    for count in (1, 3):
        spoilt = [corrupt_readings(readings, spiked=count, seed=seed) for seed in range(10)]
        rebuilt = [design.reconstruct(part) for part in spoilt]
        flagged, bad = (
            np.array([out["flagged"] for out in rebuilt]),
            np.array([abs(x - readings) > 1 for x in spoilt]),
        )
        ratio = np.mean([rel_error(test, out["sst"]) for out in rebuilt]) / rel_error(test, whole["sst"])
        found = f"{flagged[bad].mean():.1%} flagged, and {flagged[~bad].mean():.2%} of the sound ones"
        rows.append([f"{count} of each month's readings off by 8 °C", f"{ratio:.2f} × no fault", found])

    def with_column(sensor, values):
        spoilt = readings.copy()
        spoilt[:, sensor] = values
        return design.reconstruct(spoilt)

    lost = [rms(with_column(sensor, np.nan)["sst"] - test) for sensor in range(10)]
    faults = {
        "2 °C too warm": lambda values: values + 2,
        "2 °C too cold": lambda values: values - 2,
        "drifting to 3 °C too warm": lambda values: values + 3 * share,
        "stuck after four years": lambda values: np.where(share > 1 / 3, values[48], values),
    }
    for name, fault in faults.items():
        rebuilt = [with_column(sensor, fault(readings.values[:, sensor])) for sensor in range(10)]
        worst = max(rms(out["sst"] - test) / without for out, without in zip(rebuilt, lost, strict=True))
        named = sum(out["status"].values[sensor] != "ok" for sensor, out in enumerate(rebuilt))
        rows.append([f"one logger {name}", f"{worst:.2f} × losing it, at worst", f"{named} of 10 named"])
    write_table("robust_loggers", ["simulated fault", "error", "found"], rows)


def lighthouses():
    files = sorted((DATA / "lighthouses").glob("*.csv"))
    return moorage.open_field(files, "salinity").load()


def extremes():
    salinity, rows = lighthouses(), []
    stations = [str(name) for name in salinity[salinity.dims[1]].values]
    cases = {
        "La Niña, June to August 1998": (
            real_field("cobe_sst2_tpac.nc").sel(TROPICS),
            1997,
            5,
            "1998-06",
            "1998-08",
        ),
        "El Niño, November 1997": (real_field("cobe_sst2_npac.nc"), 1981, 10, "1997-11", "1997-11"),
        "Egg Island's fresh days, June 2012": (
            salinity.sel(time=slice("1972", None)),
            2009,
            0,
            "2012-06-23",
            "2012-06-26",
        ),
    }
    for name, (field, last_year, count, start, stop) in cases.items():
        train, test = split(field, last_year)
        design = moorage.fit(train, count, weights="equal", existing=None if count else stations)
        readings, during = design.sample(test), {"time": slice(start, stop)}
        out = design.reconstruct(readings).sel(during)
        mean, std = (design.sample(out[field.name + part].rename(field.name)) for part in ("", "_std"))
        distance = abs(readings.sel(during) - mean) / std
        rows.append([name, int(out["flagged"].sum()), f"{float(distance.max()):.1f}"])
    write_table(
        "robust_extremes",
        ["true extreme", "readings set aside", "most standard deviations from the map"],
        rows,
    )


def gaps_in_daily_tao(days):
    """RMSE of moorage and of a straight line, on hidden stretches of each mooring."""
    field = moorage.open_field(DATA / "tao_sst_daily.csv", stations=DATA / "tao_positions.csv").load()
    train, test = split(field.sel(time=slice(None, "2011")), 2007)
    design = moorage.fit(train, 0, existing=[str(name) for name in field[field.dims[1]].values])
    table, phase = test.to_pandas(), np.random.default_rng(0).integers(6 * days, size=test.shape[1])
    hidden = (np.arange(len(table))[:, None] + phase) % (6 * days) < days
    line = table.mask(hidden).interpolate(limit_area="inside") - table
    ours = design.reconstruct(table.mask(hidden))[field.name].values - table
    scored = hidden & line.notna().to_numpy()
    return rms(ours.to_numpy()[scored]), rms(line.to_numpy()[scored])


def memory():
    rows = []
    for days in (3, 60):
        ours, line = gaps_in_daily_tao(days)
        rows.append([f"{days}-day gaps in daily TAO", f"{ours:.3f}", f"{line:.3f} by a straight line", ""])

    train, test = cobe()
    design = moorage.fit(train, weights="equal")
    begins = np.random.default_rng(0).random((len(test), 10)) < 0.065
    gappy = design.sample(test).where(pd.DataFrame(begins).rolling(4, min_periods=1).max().to_numpy() == 0)
    out, alone = (design.reconstruct(gappy, memory=memory) for memory in ("both", "none"))
    name = f"four-month outages in COBE ({float(gappy.isnull().mean()):.0%} of readings)"
    other = f'{rms(alone["sst"] - test):.3f} with `memory="none"`'
    rows.append([name, f"{rms(out['sst'] - test):.3f}", other, f"{covered(out, test):.0%}"])

    train, test = split(real_field("cobe_sst2_tpac.nc").sel(TROPICS), 1997)
    design = moorage.fit(train, weights="equal")
    readings, origins = design.sample(test), range(11, len(test) - 6, 2)
    usual = design.climatology().sel(month=test["time"].dt.month, drop=True)
    ahead = [
        design.reconstruct(readings[: at + 1], until=str(test["time"].values[at + 6])[:7]) for at in origins
    ]
    for lead in (1, 3, 6):
        truth, normal = (part[[at + lead for at in origins]] for part in (test, usual))
        out = xr.concat([part[["sst", "sst_std"]].isel(time=lead - 7) for part in ahead], "time")
        kept = np.array([part["sst"][-7] - usual[at] for part, at in zip(ahead, origins, strict=True)])
        other = f"{rms(normal + kept - truth):.3f} by persistence, {rms(normal - truth):.3f} by climatology"
        name = f"tropical COBE, {lead} month{'s' * (lead > 1)} ahead"
        rows.append([name, f"{rms(out['sst'] - truth):.3f}", other, f"{covered(out, truth):.0%}"])
    write_table("robust_memory", ["task", "RMSE, °C", "otherwise", "coverage"], rows)


def daily_record(years):
    """A simulated daily design with 63 moorings, and their readings with real errors and gaps."""
    rng, days = np.random.default_rng(0), 365 * (4 + years)
    values = gaussian_filter(rng.standard_normal((days, 12, 40), np.float32), (6, 2, 3))
    coords = {
        "time": xr.date_range("1986", periods=days),
        "lat": np.arange(12.0),
        "lon": 160 + 2 * np.arange(40.0),
    }
    field = xr.DataArray(27 + values / values.std(), coords, name="sst", attrs={"units": "degC"})
    places = [(lat, lon) for lat in np.linspace(0.3, 10.7, 7) for lon in np.linspace(163, 235, 9)]
    design = moorage.fit(field[: 365 * 4], 0, existing=places)
    readings = design.sample(field[365 * 4 :])
    return design, (readings + 0.3 * rng.standard_normal(readings.shape)).where(
        rng.random(readings.shape) > 0.2
    )


def speed():
    train, test = cobe()
    design, peer = moorage.fit(train), Peer(train, test)
    readings, model = design.sample(test), peer.fit()
    tasks = {
        "fit COBE, beside `SSPOR(Identity())`": (lambda: moorage.fit(train), peer.fit, 3),
        "rebuild 144 months, beside `predict`": (
            lambda: design.reconstruct(readings),
            lambda: peer.predict(model),
            20,
        ),
        'the same with `memory="none"` and a stated error': (
            lambda: design.reconstruct(readings, reading_error=0.2, memory="none"),
            lambda: peer.predict(model),
            20,
        ),
    }
    rows = []
    for name, (ours, theirs, repeats) in tasks.items():
        own, other = best_time(ours, repeats), best_time(theirs, repeats)
        rows.append([name, f"{own:.3f} s", f"{own / other:.2f} × PySensors"])
    for years in (3, 30):
        design, readings = daily_record(years)
        tracemalloc.start()
        start = time.perf_counter()
        design.reconstruct(readings).load()
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            [f"{years} simulated years of 63 daily moorings", f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB"]
        )
    write_table("robust_speed", ["task", "time", "ratio, or memory"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sensors, loggers, extremes, memory, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
