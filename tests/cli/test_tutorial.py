import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import xarray as xr
from study_folder import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
SHELL, PYTHON = (
    "".join(re.findall(f"```{kind}\n(.*?)```", TUTORIAL, re.DOTALL)) for kind in ("sh", "python")
)

# Users' scripts hold these. If the tutorial drops one, run it here instead.
COMMANDS_OF_0_1 = """\
moorage fit sst.nc --var surface_temperature --region -5,5,130,-80 --end 2009-09 --sensors 8 --out plan/
moorage sample plan/design.nc sst.nc --start 2009-10 --out readings.csv
moorage reconstruct plan/design.nc readings.csv --out field.nc
moorage evaluate plan/design.nc sst.nc --start 2009-10
moorage replan plan/design.nc --existing 0,-110 --sensors 3 --index nino34 --min-spacing-km 1000 --out nino/
moorage init my-study/
"""


def test_the_tutorial_still_runs_the_commands_of_the_first_release():
    assert set(COMMANDS_OF_0_1.splitlines()) <= set(SHELL.splitlines())


def test_the_tutorial_runs_as_written(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for command in (["sh", "-ec", SHELL], [sys.executable, "-c", PYTHON]):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        printed.append(done.stdout)

    ids = pd.read_csv(tmp_path / "plan/sensors.csv")["id"]
    assert len(ids) == 8 and all(name in printed[1] for name in ids)
    assert xr.load_dataset(tmp_path / "field.nc")["surface_temperature_std"].sizes["time"] == 12
    assert float(re.search(r"skill +(\S+)", printed[0])[1]) > 0.5
    assert list(pd.read_csv(tmp_path / "nino/sensors.csv")["existing"]) == [True, False, False, False]
    assert "nino34_std" in xr.load_dataset(tmp_path / "nino34.nc") and (tmp_path / "nino34.html").exists()
    assert set(pd.read_csv(tmp_path / "cut/sensors.csv")["id"]) < set(ids)
