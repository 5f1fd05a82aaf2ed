"""Choosing a method's options on validation blocks inside the training data."""

import json
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from moorage.errors import InputError
from moorage.field.axes import time_dim
from moorage.files import atomic_path
from moorage.scoring.baseline import climatology
from moorage.scoring.scorer import rebuild, score
from moorage.study.assess import everything_scored, rebuild_test
from moorage.study.draws import derive_seed
from moorage.study.folds import blocked, split
from moorage.study.recipe import Recipe
from moorage.study.records import FoldData, as_field

SEARCH_FORMAT = 1
CREDIBLE_DEPARTURES = 6  # times a cell's median departure from its climatology: 4 sd, for a Gaussian
Options = dict[str, Any]


def search_parameters(
    *, store: str, noise: str, method: dict[str, Any], search: dict[str, Any], count: int, out: str
) -> None:
    """Write the best options, and all that were tried.

    The search sees the corrupted training data only, unless it is made in `hindsight`.
    """
    data, recipe = FoldData.open(store, noise), Recipe(**method)
    blocks = [] if search.get("hindsight") else list(validation_blocks(data.train, search["blocks"]))
    request = (count, derive_seed(data.seed, "draw", 0))
    tried: list[dict[str, Any]] = []

    def error_of(options: Options) -> float:
        chosen = recipe.with_options(options)
        try:
            errors = [validation_error(*pair, chosen, request) for pair in blocks]
            error = float(np.mean(errors)) if blocks else hindsight_error(data, chosen, request)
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
        usual = climatology(as_field(learn))
        normal, credible = usual.reconstruct(usual.sample(as_field(check))), {}
        for name, values in check.items():
            departure = abs(values.variable - normal[name].variable)
            credible[name] = values.where(departure <= CREDIBLE_DEPARTURES * departure.median(time))
        yield learn, xr.Dataset(credible)


def validation_error(learn: xr.Dataset, check: xr.Dataset, recipe: Recipe, request: tuple[int, int]) -> float:
    """The first variable's RMSE in a snapshot of `check`, on average."""
    (design,), truth = recipe.designs(as_field(learn), [request]), as_field(check)
    first = everything_scored(design, recipe.weights)[:1]
    return float(score(design, truth, rebuild(design, truth), scored=first).snapshots["rmse"].mean())


def hindsight_error(data: FoldData, recipe: Recipe, request: tuple[int, int]) -> float:
    """The first variable's RMSE on the test snapshots, as the trial will find it."""
    (design,) = recipe.designs(as_field(data.train), [request])
    rebuilt, first = (
        rebuild_test(design, data, recipe.moorings),
        everything_scored(design, recipe.weights)[:1],
    )
    return float(score(design, as_field(data.test), rebuilt, scored=first).table()["rmse"].item())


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
