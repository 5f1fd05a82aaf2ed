"""Forward splits of the real records, all inside the years that the manual's figures train on.

Each is (design, the later field, readings): the design learnt the earlier four fifths of some stretch.
"""

import os
from pathlib import Path

import iris_sample_data
import numpy as np
import pandas as pd

import moorage

DATA = Path(os.environ["MOORAGE_DATA"])
TRAINING = 0.8
WHOLE, EARLY, YEARLY = (0, 1), (0, 0.75), "yearly"
# File, variable, every how many cells are kept, and stretches as shares of the training years.
FIELDS = [
    ("cobe_sst2_npac.nc", "sst", 2, [WHOLE, EARLY, (0.75, 1), (0.87, 0.91), YEARLY]),
    ("cobe_sst2_tpac.nc", "sst", 2, [WHOLE, EARLY, (0, 0.17), YEARLY]),
    ("cobe_sst2_spac.nc", "sst", 1, [WHOLE, EARLY, (0.5, 0.75), YEARLY]),
    ("cobe_sst2_med.nc", "sst", 1, [WHOLE, EARLY, (0.75, 1), (0.7, 0.76), YEARLY]),
    ("ersst_v3b_npac.nc", "sst", 1, [WHOLE, EARLY, (0.6, 0.77), YEARLY]),
    ("ersst_v3b_tpac.nc", "sst", 1, [WHOLE, EARLY, (0.3, 0.55), (0.73, 0.78)]),
    ("ersst_v5_global.nc", "sst", 2, [WHOLE]),
    ("FOSI.SST.eastern_pacific.nc", "SST", 1, [WHOLE, EARLY]),
    ("tos_O1_2001-2002.nc", "tos", 2, [WHOLE]),
    ("seine_chlorophyll.nc", "CHL", 1, [WHOLE, EARLY]),
    ("agulhas_currents_daily.nc", "u", 1, [WHOLE, (0, 0.3), (0.5, 0.6)]),
    ("agulhas_currents_daily.nc", "v", 1, [WHOLE, (0.35, 0.65), (0.1, 0.2)]),
    ("med_ssh_daily.nc", "adt", 2, [WHOLE, EARLY, (0.45, 1)]),
    ("foam_salinity_daily.nc", "so", 1, [WHOLE, EARLY]),
    (Path(iris_sample_data.path) / "ostia_monthly.nc", "surface_temperature", 2, [WHOLE]),
]
SENSORS = (10, 50)
ANALYSES, LAST_LEARNT, LAST_READ, MOORINGS = ("cobe_sst2", "ersst_v3b"), (1989, 1993), 1997, (10, 31, 62)


def sampled_splits():
    """The sensors sample the field itself."""
    for file, variable, stride, stretches in FIELDS:
        field = moorage.open_field(DATA / file, variable, depth="all" if "foam" in str(file) else None)
        field = field[: int(TRAINING * len(field)), ..., ::stride, ::stride].load()
        for stretch in stretches:
            if stretch == YEARLY:
                part = field.coarsen(time=12, boundary="trim").mean()
            else:
                part = field[slice(*(int(share * len(field)) for share in stretch))]
            end = int(TRAINING * len(part))
            for sensors in SENSORS:
                yield moorage.fit(part[:end], sensors, weights="equal"), part[end:], None


def moored_splits():
    """Random sets of TAO's moorings give their real daily readings."""
    places = pd.read_csv(DATA / "tao_positions.csv", index_col=0)
    table = pd.read_csv(DATA / "tao_sst_daily.csv", index_col=0, parse_dates=True)
    rng = np.random.default_rng(0)
    for analysis in ANALYSES:
        field = moorage.open_field(DATA / f"{analysis}_tpac.nc", region=(-12, 12, 130, -80)).load()
        for last in LAST_LEARNT:
            train, later = slice(None, str(last)), slice(str(last + 1), str(LAST_READ))
            readings = table.loc[later].dropna(axis=1, how="all")
            for count in MOORINGS:
                names = rng.permutation(readings.columns)[:count]
                existing = places.loc[names].reset_index(names="name")
                design = moorage.fit(field.sel(time=train), 0, weights="equal", existing=existing)
                yield design, field.sel(time=later), readings[names]
