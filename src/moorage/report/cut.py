"""The folder of a cut: the array that remains as a plan, the moorings that go, and a page of its own."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pandas as pd

from moorage.design.design import Design
from moorage.design.fit import fit
from moorage.design.pictures import Atlas
from moorage.field.layout import Field
from moorage.plots.look import BLUE, INK
from moorage.plots.svg.charts import Line, curve_figure
from moorage.report import cut_files, sections
from moorage.report.depths import by_depth, layer_errors
from moorage.report.exports import sensor_table
from moorage.report.holdout import RANDOM_DRAWS, Holdout, draw_count, score_test
from moorage.report.page import render
from moorage.report.plan import attempt, publish
from moorage.report.record import split_source
from moorage.report.verdict import judge
from moorage.scoring.paired import rmse_difference
from moorage.scoring.scorer import rebuild

CONTENDERS = {
    "whole": "whole array",
    "plan": "after the cut",
    "random": "after a random cut",
    "none": "no sensors",
}


def write_cut(
    whole: Design,
    smaller: Design,
    folder: str | os.PathLike[str],
    field: Field | None = None,
    **arguments: Any,
) -> None:
    """Write the files of `smaller`, which is `whole.reduce(**arguments)`.

    The page's test needs the record that was learnt: `field`, or else the file that the design names.
    """
    test = attempt(_tested, whole, field, arguments)
    table = sensor_table(smaller, smaller.expected_error)
    page = _page(Atlas(whole), smaller, test, arguments)
    publish(smaller, table, page, folder, {cut_files(folder)[-1]: smaller.removed})


def _tested(whole: Design, field: Field | None, arguments: dict[str, Any]) -> Holdout:
    """Learn the early years with the same array, cut it again, and rebuild the later ones."""
    split = split_source(whole, field)
    test, early = split.test, fit(split.train, **whole.request(as_it_stands=True))
    cut, samples = early.reduce(**arguments), early.sample(test)
    random, rng = [], np.random.default_rng(early.provenance["seed"])
    for _ in range(draw_count(early, RANDOM_DRAWS)):
        kept = rng.permutation(len(early.sensors))[early.owners] < len(cut.sensors)
        random.append(rebuild(early, test, samples.copy(data=np.where(kept, samples, np.nan))))
    arrays = {"whole": rebuild(early, test, samples), "plan": rebuild(cut, test)}
    return score_test(cut, split, arrays, random, len(random))


def _page(atlas: Atlas, smaller: Design, outcome: Holdout | str, arguments: dict[str, Any]) -> str:
    test, untested = (None, outcome) if isinstance(outcome, str) else (outcome, None)
    whole, units = atlas.design, sections.goal_units(atlas)
    removed = smaller.removed.drop(whole.removed.index)  # those of an earlier cut
    curve = whole.expected_error["error"].to_numpy()
    errors = np.r_[curve[len(whole.sensors)], removed["expected_error"]]
    drawn, label = sections.error_axis(errors, curve[0], units)

    gone = atlas.sensors.index.isin(removed.index)
    marks = atlas.sensors.assign(kind=np.where(gone, "cut", "kept"))
    before, after = whole.error_map(), smaller.error_map()
    rise = (after - before).clip(0).assign_attrs(after.attrs)  # of this cut alone
    profiles = {
        "after the cut": (layer_errors(atlas, after), BLUE),
        "whole array": (layer_errors(atlas, before), INK),
    }
    layers = [atlas.layer(rise, layer) for layer in sections.shown_layers(atlas)]
    order = removed.assign(rise=errors[1:] / (errors[0] or np.nan) - 1)
    costs = pd.Series(smaller.provenance.get("running_cost") or {}, dtype=float)
    return render(
        "cut.html",
        atlas,
        error={"units": units, "unaided": curve[0], "before": errors[0], "planned": errors[-1]},
        ideal=(whole.ideal_error, smaller.ideal_error),
        removed=order.reset_index().to_dict("records"),
        kept=sorted(smaller.sensors.index),
        must_stay=list(np.atleast_1d(arguments["keep"])) if arguments.get("keep") is not None else [],
        costs=[costs.reindex(one.sensors.index).fillna(1).sum() for one in (whole, smaller)]
        if arguments.get("running_cost") is not None
        else None,
        sensor_map=atlas.chart(marks),
        losses={one.name: atlas.map(one, "loss", f"rise in error of {one.name}", marks) for one in layers},
        depths=by_depth(atlas, rise, "rise in error", profiles),
        curve=curve_figure(
            np.arange(len(errors)), [Line("", drawn, BLUE)], len(removed), "moorings cut", label, False
        ),
        test=test,
        shown=test and sections.held_out(test, CONTENDERS),
        paired=test and _paired(test),
        same_cut=test and len(removed.index.intersection(test.design.removed.index)),
        untested=untested,
        verdict=judge(smaller, errors[-1], curve[0], test),
    )


def _paired(test: Holdout) -> tuple[float, float, float]:
    """What the cut added to the first goal's RMSE, and the ends of the 95% interval."""
    whole, cut = (test.scores[name].snapshots.loc[test.goals[0].name, "rmse"] for name in ("whole", "plan"))
    return rmse_difference(whole.to_numpy() ** 2, cut.to_numpy() ** 2)
