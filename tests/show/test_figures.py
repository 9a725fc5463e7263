"""Figures and reports: what they draw, that all of it is in view, and that names stay text."""

import itertools
import re
import shutil
from html.parser import HTMLParser

import cartopy.crs
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from matplotlib import pyplot
from matplotlib.collections import QuadMesh
from playwright.sync_api import sync_playwright

import climreg as cr
import figures
from climreg.models.linear.report import sections
from climreg.results.figures.plot import figures_of
from samples import yearly
from show.pictures import assert_text_is_legible, painted

NAMES = ["<script>alert(1)</script>", "$x_", "=1+1", "_a $b$ \\$", "long " * 30]


def results(names=("nino", "soi", "pdo")):
    rng = np.random.default_rng(0)
    x = {name: yearly(rng.normal(size=40)) for name in names}
    first = x[names[0]].to_numpy()
    coords = {
        "year": x[names[0]].index,
        "lat": np.arange(-20.0, 21, 10),
        "lon": np.arange(150.0, 211, 10),
    }
    field = xr.DataArray(
        rng.normal(size=(40, 5, 7)) + first[:, None, None],
        coords,
        name=names[1] + "y",
        attrs={"units": "K"},
    )
    y = field[:, 0, 0].drop_vars(["lat", "lon"]) + 0.1 * np.arange(40)
    y.attrs["units"] = names[1]
    stations = pd.DataFrame(x)
    quick = {"replicates": 99, "validation": "blocks"}
    return {
        "series": lambda: cr.regress(y, x, trend=True),
        "sen": lambda: cr.trend(y, method="sen"),
        "undated": lambda: cr.regress(y.values, {names[0]: first}),
        "field": lambda: cr.regress(field, {names[0]: x[names[0]]}, trend=True),
        "stations": lambda: cr.trend(stations),
        "checks": lambda: cr.trend(y).diagnostics(),
        "lags": lambda: cr.correlate(y, x, lags=range(-3, 4)),
        "correlation map": lambda: cr.correlate(field, x, lags=[0, 1]).best_lag(),
        "pairs": lambda: cr.correlate(stations),
        "subset": lambda: cr.select(y, x),
        "lasso": lambda: cr.select(y, x, method="lasso"),
        "selection map": lambda: cr.select(field, x),
        "pool": lambda: cr.select(y, pool=field.rename("pool"), method="forward"),
        "hindcast": lambda: cr.hindcast(y, x, **quick),
        "skill map": lambda: cr.hindcast(field, x, **quick),
    }


@pytest.mark.parametrize("names", [("nino", "soi", "pdo"), NAMES], ids=["plain", "awkward"])
@pytest.mark.parametrize("name", results())
def test_all_text_of_every_kind_is_in_view_and_apart(name, names):
    result = results(names)[name]()
    of_a_field = "lat" in result.status.dims or name == "stations"

    for kind in figures_of(result):
        if of_a_field and kind not in ("map", "terciles", "roc"):
            continue
        assert_text_is_legible(cr.plot(result, kind))
    assert max(map(len, result.summary().splitlines())) <= 100


@pytest.mark.parametrize(
    "layout", ["0 to 360", "-180 to 180", "uneven", "curvilinear", "stations", "cartopy"]
)
def test_a_map_across_the_date_line_has_its_cells_in_place(rng, layout):
    lon, lat = np.array([160.0, 170, 180, 190, 200, 210]), np.array([30.0, 20, 10, 0])
    lon[-1] += 5 * (layout == "uneven")
    slope = np.where((lon > 185) & (lat[:, None] > 15), 1, -1)
    y = xr.DataArray(
        slope * np.arange(30.0)[:, None, None] + rng.normal(size=(30, 4, 6)),
        {
            "year": 1990 + np.arange(30),
            "lat": lat,
            "lon": lon if layout == "0 to 360" else (lon + 180) % 360 - 180,
        },
    ).sortby("lon")
    if layout == "curvilinear":
        y = y.roll(lon=-4, roll_coords=True).rename(lat="j", lon="i")
        y = y.assign_coords(
            dict(zip(["lat", "lon"], xr.broadcast(y.j, y.i), strict=True))
        ).drop_vars(["i", "j"])
    if layout == "stations":
        y = y.stack(station=["lat", "lon"]).reset_index("station")
    ax = (
        pyplot.figure().add_subplot(projection=cartopy.crs.Mercator(180))
        if layout == "cartopy"
        else None
    )

    figure = cr.plot(cr.trend(y), ax=ax, stipple=False, coastlines=False)

    for place, is_red in {
        (200, 30): True,
        (190, 20): True,
        (170, 30): False,
        (200, 0): False,
    }.items():
        red, _, blue = painted(figure, *place)
        assert red - blue > 40 if is_red else blue - red > 40
    if ax is None:
        west, east = figure.axes[0].get_xlim()
    else:
        assert figure.axes[0] is ax
        west, east = 180 + np.array(ax.get_extent(cartopy.crs.PlateCarree(180))[:2])
    assert 150 <= west < 160
    assert 210 < east < 230


def test_the_scale_is_centred_and_the_dots_are_the_discoveries(field):
    fit = cr.trend(
        field.where(field.lon < 150, field - xr.DataArray(np.linspace(0, 1, 120), dims="time"))
    )

    figure = cr.plot(fit, coastlines=False)

    (image,), (dots,) = figure.axes[0].images, figure.axes[0].lines
    assert image.norm.vmin == pytest.approx(-image.norm.vmax)
    assert "K decade⁻¹" in figure.axes[1].get_xlabel()
    marks = fit.significant().to_series()
    assert 0 < marks.sum() < len(marks)
    assert {(lat, lon) for lon, lat in dots.get_xydata()} == {*marks.index[marks]}


def test_a_cell_of_a_field_is_drawn_as_it_is_alone(field):
    alone, picked = (
        cr.plot(cr.trend(field[:, 1, 5])),
        cr.plot(cr.trend(field), sel={"lat": -14, "lon": -60}),
    )

    for ours, theirs in zip(picked.axes[0].lines, alone.axes[0].lines, strict=True):
        np.testing.assert_allclose(ours.get_ydata(), theirs.get_ydata())
    departures = (field[:, 1, 5] - alone.axes[0].lines[0].get_ydata()).groupby("time.month").std()
    np.testing.assert_allclose(departures, 0, atol=1e-9)


def test_a_level_and_a_section_are_named(field):
    fit = cr.trend(field.expand_dims(level=[850.0, 500.0]))

    assert cr.plot(fit).axes[0].get_title("left").endswith("level 850")
    section = cr.plot(fit, sel={"lon": 60}).axes[0]
    assert isinstance(section.collections[0], QuadMesh)
    assert section.get_ylabel() == "level"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"kind": "roc"}, "Use 'map', 'fit'"),
        ({"kind": "fit"}, "Name a cell along lat, lon"),
        ({"term": "soi"}, "no term 'soi'"),
        ({"sel": {"lat": 89}}, "lat has no 89"),
        ({"variable": "rsquared"}, "not a map"),
        ({"path": "a.doc"}, "End its name in .png"),
        ({"cmap": "nice"}, "colour maps"),
    ],
    ids=str,
)
def test_bad_requests_name_their_remedy(field, options, said):
    with pytest.raises(cr.ClimregError, match=re.escape(said)):
        cr.plot(cr.trend(field), **options)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", results())
def test_a_saved_result_gives_a_whole_report_in_which_names_stay_text(tmp_path, name):
    result = results(NAMES)[name]()
    result.save(tmp_path / "saved.nc")

    page = Page(
        cr.report(cr.load(tmp_path / "saved.nc"), tmp_path / "page.html").read_text("utf-8")
    )

    for each in (page, Page(result._repr_html_())):
        assert "script" not in [tag for tag, _ in each.tags]
        assert NAMES[0] in each.text or NAMES[1] in each.text
    sections = [attrs["id"] for tag, attrs in page.tags if tag == "section"]
    assert sections == [
        "finding",
        "figures",
        *["tables"] * (name != "checks"),
        "checks",
        "data",
        "methods",
        "call",
    ]
    assert "cr." in page.text.rpartition("To reproduce this")[2]
    assert not re.search(r"\bnan\b", page.text)


@pytest.mark.parametrize("name", ["series", "stations", "lags", "subset"])
def test_names_stay_text_in_tables(tmp_path, name):
    result = results(NAMES)[name]()

    for suffix in ("csv", "xlsx"):
        result.save(tmp_path / f"table.{suffix}")

    cells = [cell for row in openpyxl.load_workbook(tmp_path / "table.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert "'=1+1" in pd.read_csv(tmp_path / "table.csv").to_numpy()


def test_the_finding_and_the_call_are_those_of_the_result(tmp_path, rng):
    y = yearly(0.05 * np.arange(50) + rng.normal(size=50), name="tas")
    fit = cr.trend(y, period=(1960, 1999), per="century")

    said = Page(cr.report(fit, tmp_path / "page.html").read_text("utf-8")).text

    slope = 100 * np.polyfit(y.index[10:], y.to_numpy()[10:], 1)[0]
    assert f"tas rose by {slope:.3g} per century from 1960 to 1999. That is significant" in said
    xr.testing.assert_identical(eval(fit.origin.call, {"cr": cr, "y": y}).dataset, fit.dataset)


def test_a_report_finds_the_one_term_of_many_that_matters(tmp_path, field, rng):
    x = pd.DataFrame(rng.normal(size=(120, 8)), field.indexes["time"], list("abcdefgh"))
    fit = cr.regress(field + 5 * x["h"].to_xarray(), x)

    said = Page(cr.report(fit, tmp_path / "page.html").read_text("utf-8")).text

    assert re.search(r"on h from .* significant in 100.0%", said)
    assert "2 more terms" in said


def test_other_data_than_the_results_own_are_refused(tmp_path, field):
    cr.trend(field).save(tmp_path / "fit.nc")
    made = results()
    other = made["skill map"]().forecast({"nino": 0.0, "soi": 0.0, "pdo": 0.0})

    with pytest.raises(cr.ClimregError, match="not the one that was fitted"):
        cr.report(cr.load(tmp_path / "fit.nc"), tmp_path / "page.html", y=field - 273.15)
    with pytest.raises(cr.ClimregError, match="another hindcast"):
        cr.report(made["hindcast"](), tmp_path / "page.html", forecast=other)


def test_the_command_draws_and_reports(command, field, tmp_path):
    field.to_netcdf("tas.nc")

    command("trend", "tas.nc", "-o", "fit.nc", "--plot", "map.svg", "--report", "now.html")
    command("report", "fit.nc")
    command(
        "report",
        "fit.nc",
        "tas.nc",
        "-o",
        "again.html",
        "--plot",
        "cell.pdf",
        "--sel",
        "lat=15",
        "--sel",
        "lon=60",
    )

    assert (tmp_path / "now.html").read_text() == (tmp_path / "again.html").read_text()
    assert "does not hold y" in (tmp_path / "fit.html").read_text()
    assert "climreg trend tas.nc -o fit.nc" in (tmp_path / "fit.html").read_text()
    assert (tmp_path / "cell.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "map.svg").read_text()
    assert command("trend", "tas.nc", "--report", "tas.nc").exit_code == 2


def test_the_report_of_a_quarter_degree_map_is_under_5_mb(tmp_path):
    page = cr.report(cr.trend(figures.quarter_degree()), tmp_path / "page.html")

    assert page.stat().st_size < 5e6


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_a_browser_opens_reports_with_no_error_and_no_request(tmp_path):
    made, faults = results(NAMES), []
    paths = [
        cr.report(made[name](), tmp_path / f"{name}.html")
        for name in ("field", "series", "hindcast")
    ]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path, width in itertools.product(paths, (1200, 360)):
            page = browser.new_page(viewport={"width": width, "height": 800})
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda fault: faults.append(fault))
            page.on(
                "request", lambda asked, own=path: asked.url == own.as_uri() or faults.append(asked)
            )
            page.goto(path.as_uri(), wait_until="load")

            assert (
                page.evaluate("[...document.images].map(i => i.naturalWidth > 0).includes(false)")
                is False
            )
            assert page.locator("img").count() > 0
            assert page.evaluate(
                "[...document.querySelectorAll('html, div')].every(e => e.scrollWidth <= "
                "e.clientWidth)"
            )
        browser.close()

    assert faults == []


def test_a_reports_map_leaves_out_the_cells_that_a_figure_does(field):
    field[:80, 3, 3] = np.nan
    fit = cr.trend(field)

    (figure, _), *_ = sections(fit).drawn_figures()

    drawn = figure.axes[0].images[0].get_array()
    assert np.isfinite(fit["trend"]).sum() - drawn.count() == 1
    np.testing.assert_array_equal(drawn.mask, cr.plot(fit).axes[0].images[0].get_array().mask)
