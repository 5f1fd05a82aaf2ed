import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import moorage
from moorage.cli import build_parser, options
from moorage.cli.manners import join_numbers
from moorage.field.matrix import LOAD_VALUES

COMMANDS = ["fit", "replan", "sample", "reconstruct", "evaluate", "init"]


def parse(line):
    return build_parser().parse_args(join_numbers(shlex.split(line)))


def test_help_imports_no_heavy_library():
    code = "import sys, moorage.cli as c; c.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "xarray", "matplotlib"} & set(loaded.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_examples_that_parse(run, command):
    lines = run(command, "--help").out.partition("examples:")[2].splitlines()
    examples = [line.strip().removeprefix("moorage ") for line in lines if line.strip().startswith("moorage")]
    assert examples
    assert all(parse(example).run.__name__ == f"run_{command}" for example in examples)


@given(
    box=st.tuples(*[st.floats(-360, 360)] * 4),
    form=st.sampled_from(
        ["--region {} {} {} {}", "--region {},{},{},{}", "--region={},{},{},{}", "--region {}, {}, {}, {}"]
    ),
)
def test_a_region_parses_in_any_form_and_sign(box, form):
    args = parse(f"fit {form.format(*box)} sst.nc")
    assert (args.region, args.files) == (box, ["sst.nc"])


def test_options_become_the_librarys_keywords():
    args = parse(
        "fit f.nc --var t,s --depth 0 100 --start 1990 --existing -2,-140 --existing 0 165 --index nino34 "
        "--target -5 5 -170 -120 --instrument-noise t=0.1,s=0.02 --outage 0 --option a=1e-4 --option b=True "
        "--option c=Greedy --option d=.5"
    )
    selection = {"var": ["t", "s"], "depth": [0, 100], "time": ("1990", None), "load_values": LOAD_VALUES}
    assert options.selection_of(args) == selection
    assert dict(args.option) == {"a": 1e-4, "b": True, "c": "Greedy", "d": 0.5}
    assert options.constraints_of(args) == {
        "existing": [(-2, -140), (0, 165)],
        "index": "nino34",
        "target": (-5, 5, -170, -120),
        "instrument_noise": {"t": 0.1, "s": 0.02},
        "outage": 0,
    }


def test_every_constraint_of_the_library_has_an_option():
    assert vars(parse("fit sst.nc")).keys() >= moorage.Constraints.model_fields.keys()


@pytest.mark.parametrize(
    ("line", "status", "named"),
    [
        ("fit", 2, "FILE"),
        ("fit {sst} --sensors -3", 2, "whole number"),
        ("fit {sst} --region 1,2,3", 2, "south, north, west, east"),
        ("fit {sst} --method best", 2, "robust"),
        ("fit {sst} --option modes", 2, "NAME=VALUE"),
        ("fit absent.nc", 1, "absent.nc"),
        ("fit {sst} --var salt", 1, "sst"),
        ("fit {sst} --sensors 5000", 1, "5000"),
        ("fit {sst} --option colour=1", 1, "colour"),
        ("fit {sst} --weights heavy", 1, "area, equal"),
        ("fit {sst} --method qr --outage 0.1", 1, "outage"),
        ("fit {sst} --existing 0,160 --existing-stations a", 1, "one form"),
        ("fit {sst} --exclude absent.geojson", 1, "absent.geojson"),
        ("fit {sst} --out {sst}/plan", 1, "not a folder"),
        ("sample {sst} {sst}", 1, "not a moorage design"),
        ("init {sst}", 1, "name a folder"),
        ("reconstruct {plan} absent.csv", 1, "absent.csv"),
        ("replan {plan} --outage 0.1 --without outage", 1, "contradict"),
    ],
)
def test_a_users_error_is_one_line_and_writes_nothing(run, tmp_path, sst_file, plan, line, status, named):
    error = run(*line.format(sst=sst_file, plan=plan).split(), status=status).err
    assert error.startswith("moorage: error: ") and error.count("\n") == 1 and named in error
    assert not list(tmp_path.iterdir())


def test_an_output_is_kept_without_force_and_checked_before_the_work(run, tmp_path, plan, sst_file):
    (tmp_path / "report.html").write_text("mine")
    assert "--force" in run("fit", "absent.nc", "--out", ".", status=1).err
    assert "--force" in run("sample", plan, sst_file, "--out", "report.html", status=1).err
    assert (tmp_path / "report.html").read_text() == "mine"
    run("sample", plan, sst_file, "--out", "report.html", "--force")
    assert (tmp_path / "report.html").read_text().startswith("time,")


def test_an_input_is_never_overwritten_even_with_force(run, tmp_path, plan, sst_file):
    before = sst_file.read_bytes()
    (tmp_path / "link.nc").symlink_to(sst_file)
    for words in (
        ["sample", plan, sst_file, "--out", "link.nc"],
        ["sample", plan, sst_file.parent / "*.nc", "--out", sst_file],
        ["sample", plan, sst_file.parent, "--out", sst_file],
        ["replan", plan, "--out", plan],
        ["fit", sst_file, "--existing", plan / "sensors.csv", "--out", plan],
    ):
        assert "overwrite the input" in run(*words, "--force", status=1).err
    assert sst_file.read_bytes() == before


def test_a_failure_while_writing_leaves_the_old_plan_whole(run, tmp_path, sst_file, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device", "sensors.geojson")

    (tmp_path / "design.nc").write_text("old")
    monkeypatch.setattr("moorage.report.plan.write_geojson", full_disk)
    assert "No space left" in run("fit", sst_file, "--sensors", 1, "--out", ".", "--force", status=1).err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"design.nc": "old"}


def test_an_ascii_terminal_is_no_error(plan, tmp_path):
    code = "import sys, moorage.cli as c; sys.stdout.reconfigure(encoding='ascii'); sys.exit(c.main())"
    words = ["replan", plan, "--sensors", "1", "--out", tmp_path]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, check=True)
    assert "Wrote design.nc" in done.stdout
