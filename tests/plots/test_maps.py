import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

from moorage.errors import InputError
from moorage.plots.look import LAND
from moorage.plots.maps import draw_map
from moorage.plots.style import method_colours, new_figure


def pacific():
    """0 west of the dateline and 1 east of it, with land in the north-west, stored from -180 to 180."""
    lat, lon = np.arange(20.0, -21, -1), np.arange(150.5, 210)
    values = np.where((lat[:, None] > 10) & (lon < 165), np.nan, lon > 180)
    coords = {"lat": lat, "lon": (lon + 180) % 360 - 180}
    return xr.DataArray(values, coords, ("lat", "lon"), "sst", {"units": "degC"}).sortby("lon")


def curvilinear():
    field = pacific().roll(lon=30, roll_coords=True)
    coords = {coord.name: (("y", "x"), coord.values) for coord in xr.broadcast(field.lat, field.lon)}
    return xr.DataArray(field.values, coords, ("y", "x"), "sst", field.attrs)


LAYOUTS = {
    "regular": pacific,
    "transposed": lambda: pacific().T,
    "curvilinear": curvilinear,
    "mesh": lambda: pacific().stack(cell=["lat", "lon"]).reset_index("cell"),
    "stations": lambda: pacific()[::5, ::5].stack(station=["lat", "lon"]).reset_index("station"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_land_and_sensors_are_drawn_where_they_are(layout):
    figure = new_figure(5, 3)
    drawn = draw_map(figure.add_subplot(), LAYOUTS[layout](), cmap="gray")
    drawn.mark([-10], [-160], color="#00ff00")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()

    def colour_at(lat, lon):
        x, y = drawn.axes.transData.transform((float(drawn.frame.across(lon)), lat))
        return np.asarray(canvas.buffer_rgba())[-int(y) - 1, int(x), :3] / 255

    assert np.ptp(drawn.axes.get_xlim()) < 70
    np.testing.assert_allclose(colour_at(0, 170.5), 0, atol=0.02)
    np.testing.assert_allclose(colour_at(0, -169.5), 1, atol=0.02)
    np.testing.assert_allclose(colour_at(15, 155.5), to_rgb(LAND), atol=0.02)
    np.testing.assert_allclose(colour_at(-10, 200), (0, 1, 0), atol=0.02)
    assert figure.axes[-1].get_ylabel() == "sst (°C)"


def test_several_snapshots_are_refused():
    with pytest.raises(InputError, match="one layer at one time"):
        draw_map(new_figure(5, 3).add_subplot(), pacific().expand_dims(time=2))


def test_a_method_keeps_its_colour_and_labels_differ():
    colours = method_colours(["a", "qr", "b", "robust"])
    assert len(set(colours.values())) == 4
    assert colours["qr"] == method_colours(["qr"])["qr"]
