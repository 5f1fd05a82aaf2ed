"""A design for real use: fitted on a whole record, as `moorage fit` would."""

from pathlib import Path
from typing import Any

from moorage.data.open import open_field
from moorage.data.tables import write_table
from moorage.study.recipe import Recipe


def plan_array(
    *files: str,
    selection: dict[str, Any],
    method: dict[str, Any],
    count: int,
    seed: int,
    design: str,
    sensors: str,
) -> None:
    """After a cut, removed.csv lies beside `sensors`, with the order of cutting."""
    recipe = Recipe(**method)
    (plan,) = recipe.designs(open_field(files, **selection), [(count, seed)])
    removed = Path(sensors).with_name("removed.csv")
    removed.unlink(missing_ok=True)
    if recipe.reduce:
        write_table(plan.removed, removed)
    plan.save(design)
    write_table(plan.sensors, sensors)
