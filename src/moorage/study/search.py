"""Choosing a method's options on validation blocks inside the training data."""

import json
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from moorage.design.fit import fit
from moorage.errors import InputError
from moorage.field.axes import time_dim
from moorage.files import atomic_path
from moorage.scoring.metrics import score_snapshots
from moorage.study.baseline import climatology_of
from moorage.study.draws import derive_seed
from moorage.study.folds import blocked, split
from moorage.study.records import FoldData, as_field

SEARCH_FORMAT = 1
CREDIBLE_DEPARTURES = 6  # times a cell's median departure from its climatology: 4 sd, for a Gaussian
Options = dict[str, Any]


def search_parameters(
    *, store: str, noise: str, method: dict[str, Any], search: dict[str, Any], count: int, out: str
) -> None:
    """Write the best options, and all that were tried. The search sees the corrupted training data only."""
    data = FoldData.open(store, noise)
    blocks = list(validation_blocks(data.train, search["blocks"]))
    seed = derive_seed(data.seed, "draw", 0)
    tried: list[dict[str, Any]] = []

    def error_of(options: Options) -> float:
        chosen = {**method, "options": method["options"] | options}
        try:
            error = float(np.mean([validation_error(*pair, chosen, count, seed) for pair in blocks]))
        except InputError as refusal:  # such as a penalty so large that it leaves no sensor
            tried.append({"options": options, "error": None, "refused": str(refusal)})
            return float("inf")
        tried.append({"options": options, "error": error})
        return error

    error_of({})  # the settings as they stand compete too
    if search["strategy"] == "grid":
        for values in product(*search["space"].values()):
            error_of(dict(zip(search["space"], values, strict=True)))
    else:
        _bayes(error_of, search["space"], search["trials"], data.seed)
    usable = [trial for trial in tried if trial["error"] is not None]
    if not usable:
        raise InputError(f"the method refused every setting of the search: {tried[0]['refused']}")
    best = min(usable, key=lambda trial: trial["error"])
    with atomic_path(out) as draft:
        record = {"format_version": SEARCH_FORMAT, **best, "tried": tried}
        draft.write_text(json.dumps(record, indent=2), encoding="utf-8")


def validation_blocks(train: xr.Dataset, blocks: int) -> Iterator[tuple[xr.Dataset, xr.Dataset]]:
    """For each of the last `blocks` fifths: the other four, and that fifth without its evident faults.

    Faulty readings and faulty answers would reward a method for ignoring its sensors.
    """
    time = time_dim(train)
    for block in blocked(5)[-blocks:]:
        learn, check = (train.isel({time: steps}) for steps in split(block, train.sizes[time]))
        credible = {}
        for name, values in check.items():
            departure = abs(values.variable - climatology_of(learn[name], values).variable)
            credible[name] = values.where(departure <= CREDIBLE_DEPARTURES * departure.median(time))
        yield learn, xr.Dataset(credible)


def validation_error(
    learn: xr.Dataset, check: xr.Dataset, method: dict[str, Any], count: int, seed: int
) -> float:
    """The first variable's RMSE in a snapshot of `check`, on average."""
    arguments = (count, method["name"], seed, method["weights"], method["options"])
    design = fit(as_field(learn), *arguments, **method["constraints"])
    rebuilt, name = design.reconstruct(design.sample(as_field(check))), next(iter(check))
    return float(score_snapshots(check[name], rebuilt[name])["rmse"].mean())


def _bayes(error_of: Callable[[Options], float], space: dict[str, list[Any]], trials: int, seed: int) -> None:
    import optuna

    def objective(trial: Any) -> float:
        options = {}
        for name, values in space.items():
            suggest = (
                trial.suggest_int if all(type(value) is int for value in values) else trial.suggest_float
            )
            options[name] = suggest(name, min(values), max(values), log=True)
        return error_of(options)

    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(2, trials // 3))
    optuna.create_study(sampler=sampler).optimize(objective, n_trials=trials)
