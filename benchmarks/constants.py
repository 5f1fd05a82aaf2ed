"""Scores `robust`'s constants on forward splits inside the training years: `python benchmarks/constants.py`.

The last fifth of each record is what the manual's figures are tested on, and is cut off here before anything
else. Each constant is moved to either side of its value. Needs MOORAGE_DATA; writes docs/tables/constants.md.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import iris_sample_data
import numpy as np
from tables import write_table

import moorage
from moorage.gaussian.settings import Settings

FIELDS = [  # file, variable, and every how many cells are kept
    ("cobe_sst2_npac.nc", "sst", 2),
    ("cobe_sst2_tpac.nc", "sst", 2),
    ("cobe_sst2_spac.nc", "sst", 1),
    ("cobe_sst2_med.nc", "sst", 1),
    ("ersst_v3b_npac.nc", "sst", 1),
    ("ersst_v3b_tpac.nc", "sst", 1),
    ("ersst_v5_global.nc", "sst", 2),
    ("FOSI.SST.eastern_pacific.nc", "SST", 1),
    ("seine_chlorophyll.nc", "CHL", 1),
    ("agulhas_currents_daily.nc", "u", 1),
    ("med_ssh_daily.nc", "adt", 2),
    (Path(iris_sample_data.path) / "ostia_monthly.nc", "surface_temperature", 2),
]
TRAINING = 0.8
# Learn up to the first share of the training years, and score up to the second, with so many sensors.
SPLITS = [(0.6, 0.8, 10), (0.8, 1.0, 10), (0.8, 1.0, 30)]
TRIED = {
    "weak_gain": (0.0, 0.5, 1.5, 3.0),
    "shift_variance": (0.0, 4.0, 8.0, 16.0),
    "trend_kept": (0.0, 0.3, 0.7),
    "coupled_eofs": (0, 20),
    "allowance": (1.0, 1.2, 1.4),
    "forward_weight": (0.0, 0.75),
}


def splits():
    for file, variable, stride in FIELDS:
        field = moorage.open_field(Path(os.environ["MOORAGE_DATA"]) / file, variable)
        field = field[: int(TRAINING * len(field)), ::stride, ::stride].load()
        for first, second, sensors in SPLITS:
            train, later = np.split(np.arange(int(second * len(field))), [int(first * len(field))])
            yield moorage.fit(field[train], sensors, weights="equal"), field[later]


def score(design, later, settings):
    """The log of the RMSE, and the coverage."""
    model = design.model.replanned(design.weights, design.model.siting, len(design.sensors), 0, settings)
    scores = moorage.evaluate(replace(design, model=model), later, reading_error=0, screen=False).iloc[0]
    return np.log(scores["rmse"]), scores["coverage"]


def main(names):
    chosen = Settings()
    trials = [(name, value) for name in names for value in TRIED[name]]
    settings = {trial: replace(chosen, **dict([trial])) for trial in trials}
    scores = {one: [] for one in {chosen, *settings.values()}}
    for design, later in splits():
        for one, found in scores.items():
            found.append(score(design, later, one))
    rows = []
    for (name, value), one in settings.items():
        errors, coverage = np.transpose(scores[one])
        change = np.exp(errors - np.transpose(scores[chosen])[0]) - 1
        rows.append(
            [
                f"`{name}`",
                f"**{value:g}**" if one == chosen else f"{value:g}",
                f"{change.mean():+.1%} ± {change.std() / len(change) ** 0.5:.1%}",
                f"{coverage.mean():.1%}",
                f"{np.mean((coverage >= 0.92) & (coverage <= 0.98)):.0%}",
            ]
        )
    write_table("constants", ["constant", "value", "RMSE", "mean coverage", "splits at 92–98%"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or TRIED)
