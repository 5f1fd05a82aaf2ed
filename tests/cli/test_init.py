import subprocess
import sys
import tomllib

from study_folder import ROOT

from moorage.template import PARTS


def test_a_new_study_folder_stands_alone(run, tmp_path):
    run("init", "my study")
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--dry-run"]
    done = subprocess.run(command, cwd=tmp_path / "my study", capture_output=True, text=True)
    assert done.returncode == 0 and "results/demo/summary.csv" in done.stdout, done.stderr


def test_init_keeps_what_is_there(run, tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/mine.yaml").write_text("mine")
    run("init", ".")
    (tmp_path / "config/config.yaml").write_text("edited")
    assert "--force" in run("init", ".", status=1).err
    assert (tmp_path / "config/config.yaml").read_text() == "edited"
    run("init", ".", "--force")
    assert (tmp_path / "config/config.yaml").read_text() == (ROOT / "config/config.yaml").read_text()
    assert (tmp_path / "config/mine.yaml").read_text() == "mine"


def test_the_wheel_carries_every_part_of_the_template():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert wheel["force-include"] == {part: f"moorage/study_template/{part}" for part in PARTS}
    assert all((ROOT / part).exists() for part in PARTS)
