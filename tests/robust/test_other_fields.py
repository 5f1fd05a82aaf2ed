"""Real fields beyond monthly SST. Four fifths of each train, and the sensors sample the rest."""

import numpy as np
import pytest

import moorage


def scored(field, sensors):
    end = int(0.8 * len(field))
    design = moorage.fit(field[:end], sensors, weights="equal")
    return design, moorage.evaluate(design, field[end:])


@pytest.mark.parametrize(
    ("file", "variable", "stride", "sensors", "most"),
    [
        ("agulhas_currents_daily.nc", "u", 1, 10, 0.32),
        ("agulhas_currents_daily.nc", "u", 1, 50, 0.245),
        ("med_ssh_daily.nc", "adt", 2, 10, 0.028),
    ],
)
def test_eddies_are_rebuilt_as_promised(real_data, file, variable, stride, sensors, most):
    design, scores = scored(moorage.open_field(real_data / file, variable)[:, ::stride, ::stride], sensors)
    row = scores.iloc[0]
    assert row["rmse"] < min(most, row["rmse_no_sensors"])
    assert row["rmse"] == pytest.approx(design.ideal_error, rel=0.25)
    assert row["coverage"] > 0.9


def test_a_month_of_salinity_is_covered_at_every_depth(real_data):
    _, scores = scored(moorage.open_field(real_data / "foam_salinity_daily.nc", depth="all"), 10)
    assert scores["coverage"].min() > 0.9
    assert np.sqrt((scores["rmse"] ** 2).mean()) < 0.055  # PySensors' best


def test_moored_temperature_is_covered_at_every_depth(real_data):
    _, scores = scored(moorage.open_field(real_data / "tao_temp_monthly_depths.nc", depth="all"), 10)
    assert scores["coverage"].between(0.92, 0.98).all()


def test_the_peaks_of_chlorophyll_are_covered(real_data):
    field = moorage.open_field(real_data / "seine_chlorophyll.nc").load()
    design, test = scored(field, 10)[0], field[96:]
    out, peaks = design.reconstruct(design.sample(test)), test > test.quantile(0.95)
    assert ((out["CHL_lower"] <= test) & (test <= out["CHL_upper"])).where(peaks).mean() > 0.85
    assert out["CHL_lower"].min() >= 0
