"""The pages that people read: a plan, a cut, a comparison and a rebuilt field, with the files beside them."""

import os
from pathlib import Path


def plan_files(folder: str | os.PathLike[str]) -> list[Path]:
    return [Path(folder) / name for name in ("design.nc", "sensors.csv", "sensors.geojson", "report.html")]


def cut_files(folder: str | os.PathLike[str]) -> list[Path]:
    return [*plan_files(folder), Path(folder) / "removed.csv"]


def comparison_files(folder: str | os.PathLike[str]) -> list[Path]:
    return [Path(folder) / name for name in ("scores.csv", "maps.nc", "report.html")]
