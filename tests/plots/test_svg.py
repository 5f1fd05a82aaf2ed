import base64
import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from PIL import Image

from moorage.plots.coast import land_rings
from moorage.plots.frame import frame_of
from moorage.plots.svg.charts import Line, series_figure
from moorage.plots.svg.maps import Scale, map_figure

LAT, LON = np.arange(9.5, -10, -1), np.r_[-179.5:-160, 160.5:180]
EAST = xr.DataArray(np.tile(LON < 0, (20, 1)) * 1.0, {"lat": LAT, "lon": LON}, ("lat", "lon"))


def test_a_map_across_the_dateline_has_its_values_land_and_sensors_in_place():
    field = EAST.where((EAST.lat < 5) | (EAST.lon < 0))
    sensors = pd.DataFrame({"lat": [5], "lon": [-170], "kind": ["existing"], "name": ["a<b"]})
    figure = ElementTree.fromstring(
        map_figure(frame_of(field), field, Scale(("#000000", "#ffffff"), 0, 1), "", sensors)
    )
    pixels = np.array(
        Image.open(io.BytesIO(base64.b64decode(figure.find(".//image").get("href").split(",")[1])))
    )
    assert pixels.shape == (20, 40, 4) and not pixels[:5, :20, 3].any()
    assert (pixels[5:, :20] == (0, 0, 0, 255)).all() and (pixels[:, 20:] == 255).all()
    (pin,) = (svg for svg in figure.iter("svg") if svg.findtext("g/text") == "a<b")
    assert (pin.get("x"), pin.get("y")) == ("75.00%", "25.00%")


def test_an_outline_runs_round_its_area():
    inside = ((abs(EAST.lat) < 5) & (abs(EAST.lon) > 170)) * 1.0
    (area,) = shapely.polygonize(shapely.linestrings(frame_of(EAST).outline(inside.values))).geoms
    assert np.mod(area.bounds, 360).tolist() == [170, 355, 190, 5] and area.area == pytest.approx(200)


@pytest.mark.parametrize(
    ("lat", "lon", "on_land"),
    [
        (52.5, 13.4, True),
        (0, 220, False),
        (67, 183, True),
        (67, -177, True),
        (-80, 100, True),
        (42, 51, False),
    ],
    ids=["Berlin", "Pacific", "Chukotka east", "Chukotka west", "Antarctica", "Caspian"],
)
def test_the_coastline_knows_land_from_sea(lat, lon, on_land):
    rings = land_rings(lon - 5, lon + 5, lat - 5, lat + 5)
    assert sum(shapely.contains_xy(shapely.Polygon(ring), lon, lat) for ring in rings) % 2 == on_land


def test_a_line_breaks_at_a_gap():
    values = np.array([0, 1, np.nan, 1, 0.0])
    path = ElementTree.fromstring(series_figure(np.arange(5), [Line("", values, "red")], "")).find(".//path")
    assert path.get("d").count("M") == 2 and path.get("d").count("L") == 2
