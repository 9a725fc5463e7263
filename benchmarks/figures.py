"""Drawing a quarter-degree map, to a PNG in memory at the same resolution."""

import io
from collections.abc import Iterator

import cartopy.crs
import matplotlib
import numpy as np
import xarray as xr
from matplotlib import pyplot

import climreg as cr
from timing import Race, different_jobs


def quarter_degree() -> xr.DataArray:
    """Give 30 noisy years whose trend is significant in about half of the cells."""
    lat, lon, years = np.linspace(90, -90, 721), np.arange(1440) / 4, 1990 + np.arange(30)
    slope = 0.1 * np.sin(np.radians(3 * lon)) * np.cos(np.radians(lat))[:, None]
    values = np.random.default_rng(0).standard_normal((30, 721, 1440), np.float32)
    values += np.arange(30)[:, None, None] * slope
    return xr.DataArray(values, {"year": years, "lat": lat, "lon": lon}, name="tas")


def maps() -> Iterator[Race]:
    matplotlib.use("agg")
    fit = cr.trend(quarter_degree())

    def drawn(figure: pyplot.Figure) -> None:
        figure.savefig(io.BytesIO(), format="png", dpi=100)
        pyplot.close(figure)

    yield Race(
        "map of 721 x 1,440 cells, with stippling and coastlines",
        "xarray's .plot(), with neither",
        lambda: drawn(cr.plot(fit)),
        lambda: drawn(fit["trend"].plot().figure),
        check=different_jobs,
    )

    def with_cartopy() -> pyplot.Figure:
        ax = pyplot.figure().add_subplot(projection=cartopy.crs.Robinson())
        return fit["trend"].plot(ax=ax, transform=cartopy.crs.PlateCarree()).figure

    yield Race(
        "the same in Robinson's projection",
        "xarray's .plot() on cartopy's axes, with neither",
        lambda: drawn(cr.plot(fit, projection="robinson")),
        lambda: drawn(with_cartopy()),
        check=different_jobs,
    )
