"""Draws docs/figures/index.png, Niño-3.4 from ten real TAO moorings. Needs MOORAGE_DATA."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import moorage

DATA = Path(os.environ["MOORAGE_DATA"])

field = moorage.open_field(DATA / "cobe_sst2_tpac.nc", region=(-12, 12, 130, -80)).load()
table = pd.read_csv(DATA / "tao_sst_daily.csv", index_col=0, parse_dates=True)["1998":"2009"].dropna(
    axis=1, how="all"
)
table = table.iloc[:, np.random.default_rng(0).permutation(table.shape[1])[:10]]
places = pd.read_csv(DATA / "tao_positions.csv", index_col=0).loc[table.columns]
design = moorage.fit(field.sel(time=slice(None, "1997")), 0, existing=places)
out = design.reconstruct(table, indices={"nino34": "nino34"}, until="2010-09")
box = field.sel(time=slice("1998", None), lat=slice(-5, 5), lon=slice(190, 240))

figure, (above, below) = plt.subplots(2, figsize=(8, 4.6), height_ratios=(1, 1.3), layout="constrained")
out["sst"].sel(time="1998-12").squeeze().plot(
    ax=above, cmap="magma", cbar_kwargs={"label": "°C", "pad": 0.01}
)
above.scatter(places["lon"], places["lat"], s=28, color="white", edgecolor="black")
above.set(
    title="La Niña in December 1998, rebuilt from ten TAO moorings", xlabel="°E", ylabel="°N", facecolor="0.8"
)
reach = 1.96 * out["nino34_std"]
below.fill_between(
    out["time"], out["nino34"] - reach, out["nino34"] + reach, alpha=0.3, lw=0, label="95% band"
)
below.plot(out["time"], out["nino34"], label="from the ten, then forecast")
below.plot(
    box["time"], box.weighted(np.cos(np.radians(box["lat"]))).mean(["lat", "lon"]), "k", lw=0.8, label="COBE"
)
below.set(ylabel="Niño-3.4, °C", ylim=(23.2, 30.8))
below.margins(x=0)
below.legend(ncols=3, frameon=False, loc="upper center")
figure.savefig(Path(__file__).parents[1] / "docs/figures/index.png", dpi=110)
