"""Figures, tables and methods say what a paper's reader needs."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from matplotlib.figure import Figure

import climreg as cr
from climreg.cli.main import main
from climreg.models.ensemble.report import sections
from climreg.results.figures.options import FigureOptions
from climreg.results.figures.plot import draw
from climreg.results.report.methods import error_model
from climreg.show.charts.canvas import Canvas, wrapped
from climreg.show.charts.geography import Geography

YEARS = np.arange(1961, 2021)
STATIONS = ["Aden", "Bern", "Cork"]


def noise(coords, seed=0, **attrs):
    values = np.random.default_rng(seed).normal(size=[len(each) for each in coords.values()])
    return xr.DataArray(values, coords, name="tas", attrs=attrs)


def drawn(result, kind, **options):
    canvas = Canvas()
    draw(result, kind, FigureOptions(canvas=canvas, **options))
    return canvas.figure


@pytest.fixture(scope="module")
def event():
    warmth = xr.DataArray(np.linspace(0, 1, len(YEARS)), {"year": YEARS})
    peaks = noise({"year": YEARS, "location": STATIONS}) + warmth + 30
    peaks = peaks.assign_coords(lat=("location", [13, 47, 52]), lon=("location", [45, 7, -8]))
    fit = cr.regress(peaks.rename("tasmax"), {"gmst": warmth}, family="gev")
    return fit.attribute("record", now={"gmst": 1.2}, then={"gmst": 0})


def test_stations_with_events_of_their_own_share_one_legend(event):
    figure = drawn(event, "return_level", panels="location")

    assert len(figure.legends) == 1
    assert [ax.get_legend() for ax in figure.axes] == [None] * 3
    assert figure.axes[0].get_xlabel() == "return period (years)"


def test_a_long_title_keeps_its_place_and_breaks_before_no_number():
    title = f"Levels of {'very ' * 30}hot days, location Vancouver, Niño 3.4"

    for inches in np.arange(2, 4, 0.1):
        assert "Vancouver" in wrapped(title, inches)
        assert "Niño 3.4" in wrapped(title, inches)


def test_an_attribution_is_tabulated_by_station(event):
    table = event.to_markdown()

    row = next(line for line in table.splitlines() if "Bern" in line).split("|")
    assert float(row[2]) == pytest.approx(float(event.event[1]), rel=1e-3)
    assert float(row[7]) == pytest.approx(float(event.intensity_change[1]), rel=1e-2)
    for words in ("generalised extreme value", "Now: gmst = 1.2 (extrapolated)", "Then: gmst = 0"):
        assert words in table
    assert "of cells" not in table


def test_a_map_of_ratios_names_its_stations_and_shows_plain_ratios(event):
    ratios, _, bar, _ = drawn(event, "map").axes

    assert [name.get_text() for name in ratios.texts] == STATIONS
    assert [tick.get_text() for tick in bar.get_xticklabels()] == ["0.01", "0.1", "1", "10", "100"]


def test_an_ensemble_says_what_was_fitted_and_what_was_left_over():
    runs = noise({"year": YEARS, "model": ["A", "B"], "run": [1, 2, 3]})
    runs[:40, 0, 0] = np.nan
    fit = cr.trend(runs)

    ensemble = fit.ensemble(["model", "run"], observed=0.01)

    methods = sections(ensemble).methods
    assert "linear trend by ordinary least squares, separately in 5 runs of 2 models" in methods
    assert "1 run had to be left out. Models: A, B." in ensemble.to_markdown()
    assert "--ensemble" not in ensemble.summary()
    assert "--ensemble model,run" in " ".join(fit.ensemble("model").notes)


@pytest.mark.parametrize(
    ("day", "season", "is_noted", "names_july"),
    [("07-01", "DJF", True, True), ("07-01", "Jul", False, True), ("01-01", "DJF", True, False)],
)
def test_a_season_that_passes_y_over_is_noted(tmp_path, day, season, is_noted, names_july):
    noise({"time": pd.to_datetime([f"{year}-{day}" for year in YEARS])}).to_netcdf(
        tmp_path / "y.nc"
    )
    noise({"time": pd.date_range("1960", "2021", freq="MS")}, 1).to_netcdf(tmp_path / "x.nc")
    words = ["regress", str(tmp_path / "y.nc"), "-x", f"x={tmp_path}/x.nc", "--season", season]

    run = CliRunner().invoke(main, words)

    assert run.exit_code == 0, run.output
    assert ("was not applied to tas" in run.output) == is_noted
    assert ("dated in July" in run.output) == names_july


def test_only_data_with_months_are_said_to_have_them():
    yearly = cr.trend(noise({"year": YEARS}))
    monthly = cr.trend(noise({"time": pd.date_range("2000", periods=120, freq="MS")}))

    assert "calendar month" not in error_model(yearly.settings)
    assert "calendar month" in error_model(monthly.settings)


@pytest.mark.parametrize(
    ("attrs", "words", "saved"),
    [({}, "K per unit of nino3", "K"), ({"units": "K"}, "K per K", "1")],
)
def test_a_slope_is_labelled_per_unit_of_its_predictor(attrs, words, saved):
    field = noise({"year": YEARS, "lat": [0, 10], "lon": [0, 10]}, units="K")

    fit = cr.regress(field, {"nino3": noise({"year": YEARS}, 1, **attrs)})

    assert drawn(fit, "map").axes[1].get_xlabel() == f"coefficient ({words})"
    assert re.search(rf"\| {words} +\|", fit.to_markdown())
    assert fit["nino3"].attrs["units"] == saved


def test_a_dated_scatter_is_coloured_by_time():
    days = {"time": pd.date_range("2000", periods=90)}
    ax = Figure().subplots()

    cr.plot(cr.regress(noise(days), {"x": noise(days, 1)}, cycle=False), "scatter", ax=ax)

    np.testing.assert_allclose(np.diff(ax.collections[0].get_array()), 1)


def test_a_matrix_claims_no_period_that_its_pairs_lack():
    table = noise({"year": YEARS, "station": STATIONS})
    table[:20, 0] = np.nan

    title = drawn(cr.correlate(table), "matrix").axes[0].get_title()

    assert "40 to 60 values within 1961 to 2020" in title.replace("\n", " ")


def test_an_area_mean_has_no_grid_mapping():
    field = noise({"year": YEARS, "lat": [0, 10], "lon": [0, 10]}, grid_mapping="crs")
    field.coords["crs"] = ((), 0, {"grid_mapping_name": "latitude_longitude"})

    mean = cr.area_mean(field)

    assert list(mean.to_dataframe()) == ["tas"]
    assert "grid_mapping" not in mean.attrs


@pytest.mark.parametrize(("lon", "span"), [([0, 187.5], 360), ([0, 90, 180], 270)])
def test_columns_that_nearly_circle_the_globe_leave_no_wedge(lon, span):
    west, east, _, _ = Geography.of(noise({"lat": [0, 10], "lon": lon})).extent

    assert east - west == span
