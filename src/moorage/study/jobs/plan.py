"""A design for real use: fitted on a whole record, as `moorage fit` would."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from moorage.data.open import open_field
from moorage.data.tables import write_table
from moorage.report import cut_files
from moorage.report.cut import write_cut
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
    """A cut also gets its page and the order of cutting, as from `moorage reduce`."""
    recipe, field, folder = Recipe(**method), open_field(files, **selection), Path(design).parent
    (whole,) = replace(recipe, reduce={}).designs(field, [(count, seed)])
    for earlier in cut_files(folder):
        earlier.unlink(missing_ok=True)
    if recipe.reduce:
        write_cut(whole, whole.reduce(**recipe.reduce), folder, field, **recipe.reduce)
    else:
        whole.save(design)
        write_table(whole.sensors, sensors)
