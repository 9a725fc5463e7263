"""Maps for a journal: panels, scales, projections and marks, checked on the picture itself."""

import re
import socket
import sys

import cartopy.crs
import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot

import climreg as cr
from show.pictures import assert_text_is_legible, colour_bars, map_axes, painted, written

SEASONS = ["DJF", "MAM", "JJA", "SON"]


def globe(step):
    """Give a map that is 1 in the north between 0 and 180 east, and -1 elsewhere."""
    lat = np.arange(90 - step / 2, -90, -step)
    lon = np.arange(step / 2, 360, step)
    values = np.where((lat[:, None] > 0) & (lon < 180), 1.0, -1.0)
    return xr.DataArray(values, {"lat": lat, "lon": lon}, name="change", attrs={"units": "K"})


def marked_places(ax):
    """Give the longitudes and latitudes of a panel's dots, or of the ends of its hatching."""
    x, y = ax.lines[-1].get_xydata().T
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    if hasattr(ax, "projection"):
        x, y, _ = cartopy.crs.PlateCarree().transform_points(ax.projection, x, y).T
    return x % 360, y


def test_one_command_draws_four_seasons_on_robinson_maps_with_one_bar(
    command, field, tmp_path, monkeypatch
):
    field.to_netcdf("tas.nc")
    drawn = []
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", recording(drawn))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))

    command(
        *["trend", "tas.nc", "--group", "season", "--projection", "robinson", "--plot", "x.png"],
        *["--levels", "-1:1:0.25", "--title", "Warming", "--central-longitude", "180", "--hatch"],
    )

    (figure,) = drawn
    maps = map_axes(figure)
    assert [ax.get_title("left") for ax in maps] == ["(a) DJF", "(b) MAM", "(c) JJA", "(d) SON"]
    assert all(ax.projection == cartopy.crs.Robinson(180) for ax in maps)
    assert len(colour_bars(figure)) == 1
    for ax in maps:
        np.testing.assert_allclose(ax.images[0].norm.boundaries, np.arange(-4, 5) / 4, atol=1e-8)
    assert figure.get_suptitle() == "Warming"
    assert "not significant at a false discovery rate of 5%" in written(figure)
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")


def recording(drawn):
    savefig = pyplot.Figure.savefig

    def record(figure, path, **_):
        drawn.append(figure)
        savefig(figure, path, dpi=30)

    return record


@pytest.mark.parametrize(
    ("projection", "middle"),
    [(None, 0), ("robinson", None), ("equal_earth", 200), ("north_polar", -45)],
)
def test_cells_lie_in_place_in_any_projection(projection, middle):
    figure = cr.plot(
        globe(10), projection=projection, central_longitude=middle, cmap="bwr", levels=[-1, 0, 1]
    )

    for place, is_red in {(15, 45): 1, (165, 55): 1, (-165, 45): 0, (-15, 55): 0}.items():
        red, _, blue = painted(figure, *place)
        assert (red > blue) == is_red, place
    if projection is None:
        assert figure.axes[0].get_xlim() == (-180, 180)
    assert_text_is_legible(figure)


def test_a_projection_leaves_the_coast_of_the_next_map_alone():
    before = cr.plot(globe(30)).axes[0].lines[0].get_xydata()

    cr.plot(globe(30), projection="robinson")

    np.testing.assert_array_equal(cr.plot(globe(30)).axes[0].lines[0].get_xydata(), before)


def test_a_polar_scale_suits_the_cells_in_view():
    change = globe(10)

    figure = cr.plot(change.where(change.lat > 0, 100), projection="north_polar")

    assert figure.axes[0].images[0].norm.vmax < 2


@pytest.mark.parametrize("projection", [None, "robinson"])
def test_on_a_fine_grid_dots_lie_on_marked_cells_and_a_lone_cell_has_one(projection):
    change = globe(0.5)
    mask = change > 0
    lone = [(250.25, -40.25), (300.75, 10.25)]
    for lon, lat in lone:
        mask.loc[lat, lon] = True

    figure = cr.plot(change, mask=mask.sortby("lat"), projection=projection, coastlines=False)

    lon, lat = marked_places(figure.axes[0])
    is_outside = (lon > 180.01) | (lat < -0.01)
    assert len(lon) > 500
    np.testing.assert_allclose(
        sorted(zip(lon[is_outside], lat[is_outside], strict=True)), lone, 1e-4
    )


def test_dots_show_on_the_darkest_colour():
    change = globe(30)

    figure = cr.plot(change, mask=change > 0, vmax=0.5, coastlines=False)

    figure.set_dpi(300)
    across_a_dot = [painted(figure, lon, 45).sum() for lon in np.arange(45, 48, 0.2)]
    assert max(across_a_dot) - across_a_dot[-1] > 300


@pytest.mark.parametrize("projection", [None, "robinson"])
def test_hatching_covers_what_is_not_significant(projection):
    change = globe(10)
    fails = (abs(change.lat) < 30) & (abs(change.lon - 60) < 40)

    figure = cr.plot(change, mask=~fails, hatch=True, projection=projection, coastlines=False)

    lon, lat = marked_places(figure.axes[0])
    np.testing.assert_allclose(
        [lon.min(), lon.max(), lat.min(), lat.max()], [20, 100, -30, 30], atol=1
    )


def test_each_panel_takes_its_own_part_of_a_mask(field):
    grouped = cr.trend(field, group="season")
    mask = xr.zeros_like(grouped["trend"], bool)
    for count, season in enumerate(SEASONS):
        mask.loc[season, 15][:count] = True

    figure = cr.plot(grouped, mask=mask[::-1], sel={"season": ["SON", "MAM"]}, coastlines=False)

    assert [len(marked_places(ax)[0]) for ax in map_axes(figure)] == [3, 1]


def test_panels_share_a_bar_only_where_their_units_are_known_to_agree(field, rng):
    def index(units):
        return field[:, 1, 1].copy(data=rng.normal(size=120)).drop_attrs().assign_attrs(units)

    x = {"a": index({"units": "hPa"}), "b": index({"units": "hPa"}), "c": index({}), "d": index({})}
    fit = cr.regress(field, {name: each.drop_vars(["lat", "lon"]) for name, each in x.items()})

    assert len(colour_bars(cr.plot(fit))) == 3
    assert len(colour_bars(cr.plot(fit, panels="term"))) == 2


def test_members_share_a_scale_that_covers_them_all(field):
    sizes = xr.DataArray([1, 10, 100], {"member": ["r1", "r2", "r3"]})
    fit = cr.trend(field * sizes)

    figure = cr.plot(fit, panels="member")

    maps = map_axes(figure)
    assert maps[2].get_title("left") == "(c) member r3"
    np.testing.assert_array_equal(maps[1].images[0].get_array(), fit["trend"].sel(member="r2"))
    (top,) = {ax.images[0].norm.vmax for ax in maps}
    assert top > np.nanmedian(abs(fit["trend"].sel(member="r3")))
    assert_text_is_legible(figure)


def test_titles_use_the_long_name_even_after_loading(field, tmp_path):
    field.attrs["long_name"] = "2 metre temperature"
    nino = field[:, 1, 1].drop_vars(["lat", "lon"]).drop_attrs().rename("nino")
    cr.trend(field).save(tmp_path / "fit.nc")

    def title(result):
        return cr.plot(result).axes[0].get_title("left")

    assert title(cr.load(tmp_path / "fit.nc")).startswith("Trend of 2 metre temperature,")
    assert title(cr.correlate(nino, field)).startswith("Correlation of nino with tas,")


def test_listed_stations_share_an_axis(field):
    stations = field[:, 1:, 1].rename(lat="station").assign_coords(station=list("abc"))

    first, second = cr.plot(cr.eof(stations.drop_vars("lon"), modes=2)).axes

    assert first.get_xlim() == second.get_xlim()


def test_a_lag_is_titled_with_its_unit_and_its_leader(field):
    nino = field[:, 1, 1].drop_vars(["lat", "lon"]).rename("nino")
    corr = cr.correlate(field, nino, lags=range(-6, 7))

    chosen = map_axes(cr.plot(corr, sel={"lag": [-2, 0, 1]}))

    assert [ax.get_title("left") for ax in chosen] == [
        "(a) tas leads by 2 months",
        "(b) no lag",
        "(c) nino leads by 1 month",
    ]


@pytest.mark.parametrize(
    ("options", "edges"),
    [
        ({"vmax": 0.6}, np.linspace(-0.6, 0.6, 13)),
        ({"vmin": -0.6}, np.linspace(-0.6, 0.6, 13)),
        ({"vmin": 0, "vmax": 0.7}, np.linspace(0, 0.7, 15)),
        ({"vmin": -1, "vmax": 3, "levels": 8}, np.linspace(-1, 3, 9)),
        ({"levels": [-5, -1, -0.2, 0.2, 1]}, [-5, -1, -0.2, 0.2, 1]),
    ],
    ids=str,
)
def test_a_scale_has_the_edges_asked_for_and_stays_blue_below_zero(options, edges):
    (image,) = cr.plot(globe(30), **options).axes[0].images

    np.testing.assert_allclose(image.norm.boundaries, edges, atol=1e-7)
    middles = (np.array(edges[1:]) + edges[:-1]) / 2
    red, _, blue, _ = image.to_rgba(middles).T
    is_off_zero = abs(middles) > 1e-9
    np.testing.assert_array_equal((red > blue)[is_off_zero], middles[is_off_zero] > 0)


def test_a_tercile_map_names_its_season_and_explains_its_marks(rng):
    x = xr.DataArray(rng.normal(size=31), {"year": np.arange(1990, 2021)}, name="nino")
    cells = {"lat": [0.0, 10], "lon": [0.0, 10, 20]}
    signal = xr.DataArray([[5, 5, 0], [0, 0, 0]], cells) * x[:-1]
    rain = signal + rng.normal(size=signal.shape) + xr.DataArray([50, 9], {"lat": [0.0, 10]})
    rain = rain.rename("rain").assign_attrs(season_months=[6, 7, 8, 9])
    forecast = cr.hindcast(rain, x, replicates=0).forecast(x[-1:], dry=20)

    figure = cr.plot(forecast, coastlines=False)

    assert figure.axes[0].get_title("left") == "Forecast of rain: JJAS 2020"
    assert {"skilful in the hindcasts", "no forecast: masked as too dry or without skill"} <= {
        *written(figure)
    }
    assert {(0, 0), (10, 0)} <= {*zip(*np.round(marked_places(figure.axes[0])), strict=True)}
    assert_text_is_legible(figure)


def test_daily_events_are_drawn_as_the_share_of_each_year(rng):
    days = xr.date_range("2001", "2010-12-31", freq="D")
    wet = xr.DataArray((rng.random(len(days)) < 0.3).astype(float), {"time": days}, name="wet")

    observed, _ = cr.plot(cr.trend(wet, family="binomial")).axes[0].lines

    np.testing.assert_allclose(observed.get_ydata(), wet.groupby("time.year").mean())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"projection": "peters"}, "Use 'robinson'"),
        ({"projection": cartopy.crs.Robinson(), "central_longitude": 9}, "Set it there"),
        ({"levels": [1, 0]}, "rising order"),
        ({"levels": [0, 1], "vmax": 3}, "Leave vmin and vmax out"),
        ({"vmin": 2, "vmax": 1}, "Swap them"),
        ({"hatch": True}, "has no test"),
        ({"panels": "season"}, "group='season'"),
        ({"mask": globe(30)}, "other values than True and False"),
        ({"mask": globe(20) > 0}, "lacks some of the map's cells along lat"),
        ({"mask": (globe(30) > 0).expand_dims(level=2)}, "has the dimension level"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_for_a_map_names_its_remedy(options, said):
    with pytest.raises(cr.ClimregError, match=re.escape(said)):
        cr.plot(globe(30), **options)


def test_without_cartopy_only_a_projection_fails_and_before_any_work(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "cartopy", None)

    assert cr.plot(globe(30), central_longitude=0).axes[0].has_data()
    with pytest.raises(cr.ClimregError, match=re.escape("pip install cartopy")):
        cr.plot(globe(30), projection="robinson")
    refused = command("trend", "absent.nc", "--plot", "x.png", "--projection", "robinson")
    assert "pip install cartopy" in refused.output
