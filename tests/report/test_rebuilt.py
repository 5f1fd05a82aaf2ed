import re

import numpy as np
import pytest
from pages import text_of
from simulated_ocean import ocean, with_depths

import moorage
from moorage.report.rebuilt import write_rebuilt_page
from moorage.scoring.verify import withheld


def test_the_page_names_a_stuck_logger_and_pools_the_others(tmp_path):
    design = moorage.fit(ocean()[:72], 10)
    readings = design.sample(ocean()[72:]).to_pandas()
    readings += np.random.default_rng(0).normal(0, 0.05, readings.shape)
    stuck = readings.columns[0]
    readings.loc["2008":, stuck] = readings[stuck].iloc[23]
    field = design.reconstruct(readings, indices={"nino34": "nino34"}, until="2010-03")
    write_rebuilt_page(design, field, withheld(design, readings), tmp_path / "report.html")

    text, table = text_of(tmp_path), moorage.verify(design, readings)
    assert f"{stuck} (stuck)" in text.partition("Maps")[0]
    rmse = (table.query("status == 'ok'")["rmse"] ** 2).mean() ** 0.5
    assert f"{rmse:#.3g} °C error at a withheld mooring" in text
    assert "2009-12: the latest readings" in text and "2010-03: the end of the forecast" in text
    assert "nino34, with its 95% band" in text
    assert (tmp_path / "report.html").read_text().count("(°C) over time") == 10 + 1


@pytest.mark.parametrize(
    ("field", "method", "snapshots"),
    [(ocean(), "qr", 24), (with_depths(ocean()), "robust", 24), (ocean(), "robust", 1)],
)
def test_other_methods_depths_and_one_snapshot_get_a_whole_page(tmp_path, field, method, snapshots):
    design = moorage.fit(field[:96], 3, method)
    readings = design.sample(field[-snapshots:])
    series = withheld(design, readings) if design.has_error_model else None
    write_rebuilt_page(
        design, design.reconstruct(readings, indices={"box": "nino4"}), series, tmp_path / "report.html"
    )
    text = text_of(tmp_path)
    assert "the latest readings" in text and "box" in text and not re.search(r"\b(nan|inf|None)\b", text)
