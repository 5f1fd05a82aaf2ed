import re

import pandas as pd
import pytest
from pages import in_chromium, text_of
from simulated_ocean import ocean, with_depths

import moorage
from moorage.report.cut import write_cut

MOORINGS = {f"m{lat}<i>{lon}": (lat, lon) for lat in (-4, 14, 33) for lon in (152, 181, 207)}


@pytest.fixture(scope="module")
def whole():
    return moorage.fit(ocean(), 0, existing=MOORINGS)


def test_the_page_gives_the_cut_and_its_test(whole, tmp_path):
    arguments = {"remove": 4, "keep": ["m14<i>181"]}
    smaller = whole.reduce(**arguments)
    write_cut(whole, smaller, tmp_path, ocean(), **arguments)
    text = text_of(tmp_path)
    before, after = (design.sensors["expected_error"].iloc[-1] for design in (whole, smaller))
    assert f"from {before:#.3g} °C to {after:#.3g} °C" in text

    early = moorage.fit(ocean()[:96], 0, existing=MOORINGS)
    tested = [
        moorage.evaluate(one, ocean()[96:])["rmse"].item() for one in (early, early.reduce(**arguments))
    ]
    assert "sst from {:#.3g} °C to {:#.3g} °C".format(*tested) in text
    assert text.index("Where skill is lost") < text.index("The order of cutting")
    assert list(pd.read_csv(tmp_path / "removed.csv")["id"]) == list(smaller.removed.index)
    for page in in_chromium(tmp_path).values():
        assert (page["overflow"], page["requests"]) == (0, 0) and page["sensors"] == list(
            smaller.removed.index
        )


@pytest.mark.parametrize("arguments", [{"remove": 0}, {"budget": 5, "running_cost": {"m-4<i>152": 3.0}}])
def test_no_cut_and_a_budget_get_a_whole_page(whole, tmp_path, arguments):
    write_cut(whole, whole.reduce(**arguments), tmp_path, **arguments)
    assert "not tested" in text_of(tmp_path) and not re.search(r"\b(nan|inf|None)\b", text_of(tmp_path))


def test_a_second_cut_of_planned_sensors_at_several_depths(tmp_path):
    field = with_depths(ocean())
    first = moorage.fit(field, 5).reduce(remove=1)
    write_cut(first, first.reduce(remove=2), tmp_path, field, remove=2)
    text = text_of(tmp_path)
    assert "Cutting 2 of 4 moorings" in text and "water column" in text and "of the same 2 moorings" in text
