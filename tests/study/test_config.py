from pathlib import Path

import pytest
import yaml

from moorage.errors import InputError
from moorage.study.config.checks import check_study
from moorage.study.config.reader import read_study, schema_text

ROOT = Path(__file__).parents[2]
OSTIA = "package:iris_sample_data/sample_data/ostia_monthly.nc"
GOOD = {"datasets": {"d": {"path": OSTIA}}, "methods": ["qr"], "folds": [{"holdout": 42}]}


def from_file(path):
    return read_study(yaml.safe_load(path.read_bytes()), [path])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sensor": 5}, "unknown key `sensor`; did you mean `sensors`"),
        ({"noises": {"z": {"kind": "zero", "fracton": 0.2}}}, "`noises.z.fracton`; did you mean `fraction`"),
        ({"methods": ["qr", "rubust"]}, "methods.1.: unknown method 'rubust'; choose one of robust"),
        ({"methods": ["qr", "qr"]}, "qr is listed 2 times"),
        ({"methods": []}, "methods"),
        ({"methods": [{"name": "qr", "options": {"rank": 3}}]}, "methods.qr: qr has no option 'rank'"),
        ({"methods": [{"name": "qr", "search": {"space": {"modes": [3, -1]}}}]}, "modes"),
        ({"methods": [{"name": "qr", "label": "../up"}]}, "folder's name"),
        ({"methods": [{"name": "qr", "constraints": {"outage": 0.1}}]}, "qr cannot honour outage"),
        ({"methods": [{"name": "robust", "constraints": {"exclude": "no.json"}}]}, "no.json"),
        ({"noises": {"z": {"kind": "zero", "fraction": 20}}}, "noises.z.fraction: .*below 1.* not 20"),
        ({"noises": {"z": {"kind": "zero", "fraction": -0.1}}}, "not -0.1"),
        ({"noises": {"z": {"kind": "zero"}}}, "`kind` and `fraction` together"),
        ({"noises": {"z": {"kind": "zeros", "fraction": 0.1}}}, "unknown fault 'zeros'"),
        ({"noises": {"z": {"readings": {"missing": 11}}}}, "11 faulty readings .* 10 sensors"),
        ({"datasets": {"d": {"path": OSTIA, "var": "sst"}}}, "datasets.d: .*sst.*surface_temperature"),
        ({"datasets": {"d": {"path": "absent.nc"}}}, "datasets.d: .*absent.nc"),
        ({"datasets": {"d": {"path": "$NOT_SET_HERE/a.nc"}}}, "variable NOT_SET_HERE"),
        ({"datasets": {"d": {"path": OSTIA, "region": [1, 2]}}}, "datasets.d.region"),
        ({"datasets": None}, "`datasets` is missing"),
        ({"datasets": [OSTIA]}, "datasets: needs `key: value` entries"),
        ({"sensors": 6000}, "6000 sensors .* only 5721 cells"),
        ({"sensors": 0}, "0 sensors needs"),
        ({"sensors": True}, "needs a number"),
        ({"sweep": [2.5]}, r"sweep\[0\]"),
        ({"folds": [{"holdout": 54}]}, "holdout54 leaves 54 of the 54"),
        ({"folds": [{"blocked": 60}]}, "block1of60"),
        ({"folds": [{"blocked": 3, "noises": ["z"]}]}, "'z' is not in this study"),
        ({"folds": [{"until": 1990}]}, "until1990 leaves 0 of the 54"),
        ({"folds": [{"until": "last year"}]}, "folds.0..until: must be a date with the year first"),
        ({"folds": [{"holdout": 1.5}]}, "folds.0..holdout"),
        ({"compare": ["qr", "pod"]}, "compare: 'pod' is not in this study"),
        ({"methods": [{"name": "qr", "reduce": {"remove": 2}}]}, "qr cannot `reduce`"),
        ({"methods": [{"name": "robust", "reduce": {"keep": ["a"]}}]}, "either `remove` or `budget`"),
        ({"methods": ["mine.py"]}, "no method file mine.py"),
        (
            {"methods": [{"name": "robust", "constraints": {"candidate": "a.csv"}}]},
            "did you mean `candidates`",
        ),
        ({"datasets": {"d": {"path": OSTIA, "indices": ["nino5"]}}}, "datasets.d: .*nino5"),
        (
            {"datasets": {"d": {"path": OSTIA, "moorings": {"positions": __file__, "readings": __file__}}}},
            "sensors: 0",
        ),
        ({"snapshot": 12}, "tests only 12"),
        ({"plans": ["robust"]}, "plans: 'robust' is not in this study"),
    ],
)
def test_a_bad_config_gives_one_line_that_names_the_cause(change, cause, tmp_path):
    with pytest.raises(InputError, match=cause) as refusal:
        check_study(read_study(GOOD | change), tmp_path)
    assert "\n" not in str(refusal.value)


def test_a_key_given_twice_is_refused(tmp_path):
    (tmp_path / "c.yaml").write_text("methods: [qr]\nseed: 1\nmethods: [pod]\n")
    with pytest.raises(InputError, match="line 3 gives `methods` again"):
        from_file(tmp_path / "c.yaml")


def test_yaml_as_people_type_it_means_what_they_meant(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "datasets:\n  2020: {path: a.nc, time: [1950, 1990-06-01]}\n"
        "methods:\n  name: mcc_rss\n  options: {alpha: 1e6, start: random}\n"
        "noises:\n  clean:\n  faint: {kind: zero, fraction: 1e-2}\nfolds: {holdout: 9}\nsweep:\n"
    )
    study = from_file(tmp_path / "mine.yaml")
    assert study.name == "mine"
    assert study.datasets["2020"].time == ("1950", "1990-06-01")
    assert study.entries["mcc_rss"].options == {"alpha": 1e6, "start": "random"}
    assert study.noises["faint"].fraction == 0.01
    assert study.trials() == [("2020", "mcc_rss", noise, "holdout9") for noise in ("clean", "faint")]


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/*.yaml")), ids=lambda file: file.name)
def test_the_shipped_configs_are_valid(file, monkeypatch):
    monkeypatch.chdir(ROOT)
    study = from_file(file)
    assert bool(study.trials()) != bool(study.codec)


def test_the_cobe_paper_study_differs_from_the_papers_in_its_data_only():
    paper, cobe = (from_file(ROOT / "config" / name) for name in ("paper.yaml", "paper-cobe.yaml"))
    data = {"name", "datasets", "paper", "folds"}
    assert paper.model_dump(exclude=data) == cobe.model_dump(exclude=data)
    assert paper.folds[1:] == cobe.folds[1:]


def test_the_schema_is_up_to_date():
    """If this fails: python -m moorage.study.config > workflow/schemas/config.schema.yaml"""
    saved, fresh = (ROOT / "workflow/schemas/config.schema.yaml").read_text("utf-8"), schema_text()
    assert yaml.safe_load(saved) == yaml.safe_load(fresh)
