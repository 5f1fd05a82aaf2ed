"""Chooses `robust`'s constants on forward splits inside the training years: `python benchmarks/constants.py`.

Each constant is moved to either side of the value in use, and judged by the interval score of the 95% error
bars (Gneiting and Raftery 2007), which rises with the error, with needless width and with each miss. A value
that beats the one in use by 1% and by two standard errors is chosen, and the script fails until the source
has it. Needs MOORAGE_DATA; writes docs/tables/constants.md.
"""

import multiprocessing
import sys
from functools import cache
from unittest.mock import patch

import numpy as np
from forward_splits import moored_splits, sampled_splits
from tables import write_table
from threadpoolctl import threadpool_limits

from moorage.gaussian import errors
from moorage.gaussian.loggers import learn
from moorage.gaussian.settings import DEFAULT_MODEL
from moorage.placement.settings import DEFAULT_SEARCH

TRIED = {  # each constant's home, and its values
    "change_share": (DEFAULT_MODEL, (0, 0.2, 0.4, 0.6)),
    "shift_variance": (DEFAULT_MODEL, (0, 4, 8, 16)),
    "trend_kept": (DEFAULT_MODEL, (0, 0.3, 0.7)),
    "hidden_memory": (DEFAULT_MODEL, (0, 2, 5)),
    "few_states": (DEFAULT_MODEL, (0, 4, 8)),
    "few_states_kernel": (DEFAULT_MODEL, (0, 0.1, 0.3)),
    "allowance": (DEFAULT_MODEL, (1, 1.1, 1.2)),
    "states_allowance": (DEFAULT_MODEL, (0, 0.35, 0.7)),
    "forward_weight": (DEFAULT_MODEL, (0, 0.5, 1)),
    "level_weight": (DEFAULT_MODEL, (0, 0.5, 0.75, 1)),
    "level_readings": (DEFAULT_MODEL, (10, 30, 100)),
    "snapshot_readings": (DEFAULT_MODEL, (10, 30, 100)),
    "unhedged_sensors": (DEFAULT_SEARCH, (1, 2.5, 10)),
    "FIELD_LIKE": (learn, (0, 0.4, 0.55, 0.7)),
    "SHARED_SHARE": (errors, (0.5, 0.65, 0.8)),
}
LEAST_GAIN = 0.01  # any change moves some sensors, and smaller gains come and go with that
MISS_COST = 2 / 0.05  # for each unit by which the truth lies outside a 95% interval


@cache
def splits():
    return [*sampled_splits(), *moored_splits()]


def score(design, later, readings):
    """Real moorings are judged by their map and by Niño-3.4, in equal parts."""
    design = design.replan()
    if readings is None:
        return judge(design.reconstruct(design.sample(later)), later.name, later.values)
    rebuilt = design.reconstruct(readings, indices={"nino34": "nino34"})
    box = (abs(later["lat"]) <= 5) & (abs(later["lon"] % 360 - 215) <= 25)
    index = later.where(box).weighted(np.cos(np.radians(later["lat"]))).mean(["lat", "lon"])
    return np.mean([judge(rebuilt, later.name, later.values), judge(rebuilt, "nino34", index.values)], axis=0)


def judge(rebuilt, name, truth):
    """The logs of the interval score and of the RMSE, and the coverage."""
    mean, reach = rebuilt[name].values, 1.96 * rebuilt[f"{name}_std"].values
    lower = np.asarray(rebuilt.get(f"{name}_lower", mean - reach))
    upper = np.asarray(rebuilt.get(f"{name}_upper", mean + reach))
    miss = np.maximum(lower - truth, truth - upper).clip(0)
    return (
        np.log(np.nanmean(upper - lower + MISS_COST * miss)),
        np.log(np.nanmean((mean - truth) ** 2)) / 2,
        np.mean(miss[np.isfinite(miss)] == 0),
    )


def scores_with(change):
    """(3, splits), with one constant changed, or none."""
    home = TRIED[next(iter(change))][0] if change else DEFAULT_MODEL
    with patch.dict(vars(home), change), threadpool_limits(1):
        return np.transpose([score(*split) for split in splits()])


def main(names):
    in_use = {name: getattr(TRIED[name][0], name) for name in names}
    others = [(name, value) for name in names for value in TRIED[name][1] if value != in_use[name]]
    with multiprocessing.get_context("spawn").Pool() as pool:
        usual, *found = pool.map(scores_with, [{}, *(dict([other]) for other in others)], 1)
    changes = {other: scores - usual for other, scores in zip(others, found, strict=True)}
    rows, better = [], []
    for name in names:
        cells = []
        for value in TRIED[name][1]:
            if value == in_use[name]:
                cells.append(f"**{value:g}**")
                continue
            interval, error, coverage = changes[name, value]
            doubt = interval.std(ddof=1) / len(interval) ** 0.5
            cells.append(f"{value:g} ({interval.mean():+.1%} ± {doubt:.1%})")
            print(f"{name} = {cells[-1]}: RMSE {error.mean():+.1%}, coverage {coverage.mean():+.1%}")
            if interval.mean() < -max(2 * doubt, LEAST_GAIN):
                better.append(f"{name} = {value:g}")
        rows.append([f"`{name}`", ", ".join(cells)])
    print(f"{usual.shape[1]} splits, with a mean coverage of {usual[2].mean():.1%}")
    write_table("constants", ["constant", "values, and the change in the interval score"], rows)
    if better:
        sys.exit(f"better than the values in use: {', '.join(better)}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TRIED))
