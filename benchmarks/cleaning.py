"""What cleaning costs on sound records, and earns on faulty ones.

MOORAGE_DATA=folder python benchmarks/cleaning.py [sound] [faulty] [speed] [figure]
"""

import os
import sys
from pathlib import Path

import numpy as np
from pysensors_peer import Peer, best_time, real_field, rel_error
from tables import FOLDER, write_table

import moorage
from moorage.study.noise import corrupt

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_events import awkward_variable, coastal_events

SEEDS = range(3)
SCATTERED = [(kind, share) for kind in ("zero", "uniform", "missing") for share in (0.2, 0.4)]
LASTING = [(kind, 0.1) for kind in ("stuck", "drift", "patch", "snapshots", "fahrenheit")]
GRIDS = {
    "COBE-SST2, North Pacific": ("cobe_sst2_npac.nc", "sst"),
    "ERSST v5, global, with ice": ("ersst_v5_global.nc", "sst"),
    "Agulhas currents": ("agulhas_currents_daily.nc", "u"),
    "Mediterranean sea level": ("med_ssh_daily.nc", "adt"),
    "FOAM salinity, four depths": ("foam_salinity_daily.nc", "so"),
    "Seine chlorophyll": ("seine_chlorophyll.nc", "CHL"),
    "TAO temperature, ten depths": ("tao_temp_monthly_depths.nc", "temp"),
}
LARGE_EVENT = 1.5  # °C


def rebuilt(train, test, **settings):
    design = moorage.fit(train, 10, weights="equal", **settings)
    return design, design.reconstruct(design.sample(test))[test.name]


def sound_fields():
    """Each field's name and values, and where it is scored."""
    folder = Path(os.environ["MOORAGE_DATA"])
    for name, source in GRIDS.items():
        yield name, real_field(*source), True
    yield (
        "TAO daily SST",
        moorage.open_field(folder / "tao_sst_daily.csv", stations=folder / "tao_positions.csv"),
        True,
    )
    for kind in ("upwelling", "plume"):
        field, events = coastal_events(kind)
        yield f"simulated {kind}, during events", field, abs(events) > LARGE_EVENT
    for kind in ("colour", "rain", "ice", "front"):
        yield f"simulated {kind}", awkward_variable(kind), True


def sound():
    rows = []
    for name, field, scored in sound_fields():
        train, test = field[: len(field) * 4 // 5], field[len(field) * 4 // 5 :]
        on, off = (
            float(
                ((rebuilt(train, test, options={"clean": clean})[1] - test).where(scored) ** 2).mean() ** 0.5
            )
            for clean in (True, False)
        )
        replaced = moorage.clean(train)[field.name].values_replaced
        rows.append([name, f"{replaced:,} of {int(train.count()):,}", f"{on:.4g}", f"{on / off:.3f}"])
    write_table("cleaning_sound", ["sound record", "values replaced", "RMSE", "× with `clean=False`"], rows)


def cobe(kind=None, share=0.0, seed=0):
    field = real_field("cobe_sst2_npac.nc")
    snr_db = 60 if (kind, share) in SCATTERED else None
    return corrupt(field[:576], kind, share, snr_db=snr_db, seed=seed), field[576:]


def faulty():
    def error(fault, seeds, clean=True):
        splits = ((seed, *cobe(*fault, seed)) for seed in seeds)
        return np.mean(
            [
                rel_error(test, rebuilt(train, test, seed=seed, options={"clean": clean})[1])
                for seed, train, test in splits
            ]
        )

    base = error((None, 0), SEEDS)
    rows = [
        [
            f"{share:.0%} {kind}",
            f"{error((kind, share), SEEDS) / base:.2f}",
            f"{error((kind, share), [0], False) / base:.2f}",
        ]
        for kind, share in SCATTERED + LASTING
    ]
    write_table("cleaning_faulty", ["faults in COBE-SST2", "× the clean error", "with `clean=False`"], rows)


def speed():
    rows = []
    for kind, share in ((None, 0), ("zero", 0.4), ("uniform", 0.4)):
        train, test = cobe(kind, share)
        ours, theirs = best_time(lambda: moorage.fit(train)), best_time(Peer(train, test).fit, 2)  # noqa: B023
        rows.append(
            [
                f"{share:.0%} {kind}" if kind else "none",
                f"{ours:.2f}",
                f"{theirs:.2f}",
                f"{ours / theirs:.2f}",
            ]
        )
    write_table(
        "cleaning_speed", ["faults in COBE-SST2", "`fit`, s", "`SSPOR(Identity())`, s", "ratio"], rows
    )


def figure():
    from moorage.plots.style import new_figure, save_figure, styled

    field = coastal_events("upwelling", days=1100)[0]
    spoilt, start = field.copy(), int(np.diff(field[200:800, 15, 0]).argmin()) + 140
    cell = spoilt[start : start + 240, 15, 0]
    cell[25] += 7
    cell[110:122] += 6
    cell[185:200] = np.nan
    cleaned = moorage.clean(spoilt).isel(time=slice(start, start + 240), lat=15, lon=0)
    time, false = cell["time"], cleaned["x_distrust"] > 0.5
    with styled():
        drawing = new_figure(8, 3.2)
        axes = drawing.subplots()
        axes.plot(time, cleaned["x"], color="#0072B2", label="clean record")
        axes.plot(time[false], cell[false], "x", color="#D55E00", label="replaced")
        axes.plot(time, cleaned["x"].where(cell.isnull()), "o", color="#009E73", ms=3, label="gap filled")
        axes.set(
            ylabel="temperature (°C)",
            title="A simulated coastal cell: the faults go, and the upwelling stays",
        )
        drawing.legend(loc="outside lower center", ncols=3)
    save_figure(drawing, FOLDER.parent / "figures" / "cleaning.png", dpi=110)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["sound", "faulty", "speed", "figure"]:
        globals()[part]()
