"""What every family in the table must do. A new one is tested unasked."""

import functools
import inspect
import json
import re
import typing
from collections.abc import Callable, Sequence
from typing import NamedTuple

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import climreg as cr
from climreg.blocks import stream
from climreg.blocks.source import Source
from climreg.models import table
from climreg.results.figures.plot import figures_of

TOY = table.Family("toy_family", verbs=("level",), types=("Level",))
FAMILIES = [*table.FAMILIES, TOY]
YEARS = np.arange(1971, 2011)
# A whole record; one with gaps; one with an undeclared marker; a constant; and land.
CELLS = [{"lat": 3, "lon": 4}, *({"lat": 1, "lon": lon} for lon in range(4))]


# A value of each option that turns to a family, as the library and as the command take it.
OPTIONS = {
    "breaks": ({"breaks": "best"}, ["--breaks=best"]),
    "best_lags": (
        {"best_lags": True, "lags": {"nino": range(4)}},
        ["--best-lags", "--lag=nino=0:3"],
    ),
    "window": ({"window": 25}, ["--window=25"]),
    "group": ({"group": ["DJF", "JJA"]}, ["--group=DJF,JJA"]),
    "family=poisson": ({"family": "poisson"}, ["--family=poisson"]),
    "family=binomial": (
        {"family": "binomial", "trials": 400},
        ["--family=binomial", "--trials=400"],
    ),
    "family=gamma": ({"family": "gamma"}, ["--family=gamma"]),
    "family=gev": ({"family": "gev"}, ["--family=gev"]),
    "quantile": ({"quantile": 0.75}, ["--quantile=0.75"]),
}


def with_members(y):
    return xr.concat([y, y.roll(year=1), y.roll(year=2)], "member")


def forecast_from(x):
    return (280 + with_members(x["nao"]) + x["nino"]).rename("forecast")


def by_month(y):
    """Give each year's value to all its months."""
    months = pd.date_range(str(YEARS[0]), periods=12 * len(YEARS), freq="MS")
    return y.isel(year=np.arange(len(months)) // 12).assign_coords(year=months).rename(year="time")


class Case(NamedTuple):
    """A way to a family's result: a verb with options, and perhaps a method of what that gives."""

    family: table.Family
    verb: Callable
    options: dict
    words: Sequence[str] = ()
    method: str | None = None

    def __str__(self):
        return "-".join(filter(None, [self.verb.__name__, *self.words[:1], self.method]))

    @property
    def takes_x(self):
        return "x" in inspect.signature(self.verb).parameters

    @property
    def takes_forecast(self):
        return "forecast" in inspect.signature(self.verb).parameters

    def suited(self, y):
        """Give y the months or the members that this case needs."""
        if "group" in self.options and "year" in y.dims:
            return by_month(y)
        return with_members(y) if self.method == "ensemble" and "member" not in y.dims else y

    def __call__(self, y, x=None):
        x = predictors() if x is None else x
        others = [x] if self.takes_x else []
        if self.takes_forecast:
            others = [forecast_from(x)]
        result = self.verb(self.suited(y), *others, **self.options)
        if self.method == "compare":
            return result.compare(self.verb(y.roll(year=1), *others, **self.options))
        return getattr(result, self.method)() if self.method else result


def cases():
    """Reach each family by its verbs, by an option of a regression, or from another's result."""
    direct = []
    for family in FAMILIES:
        direct += [Case(family, family.find("call", verb), {}) for verb in family.verbs]
        if family.estimator:
            words = [f"--method={family.estimator}"]
            direct.append(Case(family, cr.trend, {"method": family.estimator}, words))
        direct += [Case(family, cr.regress, *OPTIONS[option]) for option in family.options]
    derived = {
        name: case._replace(family=family, method=name)
        for family in FAMILIES
        if not (family.verbs or family.estimator or family.options)
        for case in reversed(direct)
        for name, method in inspect.getmembers(case.family.result_type(), inspect.isfunction)
        if typing.get_type_hints(method).get("return") is family.result_type()
    }
    # This method cannot name its result, which is a kind of its own class.
    extremes = next(case for case in direct if case.options.get("family") == "gev")
    derived["attribute"] = extremes._replace(
        family=table.types()["Attribution"], method="attribute"
    )
    return direct + list(derived.values())


@functools.cache
def predictors():
    rng = np.random.default_rng(1)
    series = {name: ("year", rng.normal(size=len(YEARS))) for name in ("nino", "nao")}
    return xr.Dataset(series, {"year": YEARS})


@functools.cache
def field():
    """Forty years on a grid that is over the least memory that can be set, with awkward cells."""
    rng = np.random.default_rng(0)
    signal = predictors()["nino"].to_numpy() + 0.02 * (YEARS - 1990)
    values = 280 + signal[:, None, None] + rng.normal(size=(len(YEARS), 18, 30))
    values[[5, 17, 18], 1, 0] = np.nan
    values[9, 1, 1] = -999
    values[:, 1, 2] = 271
    values[:, 1, 3] = np.nan
    values[:20, 2, 0] = np.nan  # too little of the period to count in a map
    coords = {"year": YEARS, "lat": np.arange(-85.0, 90, 10), "lon": np.arange(0.0, 360, 12)}
    return xr.DataArray(values, coords, name="tas", attrs={"units": "K"})


CASES = cases()


def each_of(cases):
    grouped = [pytest.param(case, marks=pytest.mark.xdist_group(str(case))) for case in cases]
    return pytest.mark.parametrize("case", grouped, ids=str)


every_case = each_of(CASES)
every_case_by_cell = each_of([case for case in CASES if not case.family.joins_cells])


@pytest.fixture(autouse=True)
def with_the_toy(monkeypatch):
    monkeypatch.setattr(table, "FAMILIES", FAMILIES)


@functools.cache
def _result(name, shape):
    case = next(case for case in CASES if str(case) == name)
    if shape == "field":
        return case(field())
    if case.family.joins_cells:
        return _result(name, "field").isel(CELLS[0])
    return case(field().isel(CELLS[0]))


def result_of(case, shape="field"):
    return _result(str(case), shape)


def assert_close(ours, theirs):
    """Bounds from the profile likelihood are searched for, to about four digits."""
    searched = [name for name in ours if re.match(r"(probability_ratio|intensity_change)_", name)]
    xr.testing.assert_allclose(
        ours.drop_vars(searched), theirs.drop_vars(searched), rtol=1e-7, atol=1e-10
    )
    for name in searched:
        np.testing.assert_allclose(np.arctan(ours[name]), np.arctan(theirs[name]), atol=2e-4)


def assert_same(ours, theirs):
    assert_close(ours.dataset, theirs.dataset)
    assert ours.settings == theirs.settings
    assert ours.notes == theirs.notes
    assert ours.summary() == theirs.summary()


def test_every_family_is_reached():
    assert {case.family for case in CASES} == set(FAMILIES)
    assert len({str(case) for case in CASES}) == len(CASES)


@every_case
def test_the_result_is_the_familys_and_public(case):
    result = result_of(case)

    assert isinstance(result, getattr(cr, case.family.types[0]))
    assert isinstance(result, cr.Result)
    assert result.cell_dims == ["lat", "lon"]
    assert result.origin.call.startswith(f"cr.{case.verb.__name__}(y")
    assert case.method or any(re.search("values? far outside", note) for note in result.notes)


def assert_is_that_cell(alone, together, cell):
    # A series may have more variables: the classical p, and the values of each row.
    shared = alone.dataset[list(together.dataset.data_vars)]
    assert_close(shared, together.dataset.isel(cell))


@every_case_by_cell
def test_a_cell_alone_equals_that_cell_in_a_field(case):
    band = field().isel(lat=slice(4), lon=slice(5))
    own_x = predictors().broadcast_like(band).copy(deep=True)
    # Only the lags of a series can be searched.
    together = case(band, None if "best_lags" in case.options else own_x)

    for cell in CELLS:
        assert_is_that_cell(case(field().isel(cell)), together, cell)


@every_case_by_cell
def test_a_cell_is_the_same_whatever_other_cells_share_its_predictors(case):
    for cell in CELLS:
        only = case(field().isel({dim: [place] for dim, place in cell.items()}))

        assert_is_that_cell(only.isel({"lat": 0, "lon": 0}), result_of(case), cell)


@every_case
def test_lazy_equals_eager_notes_included(case):
    def refuse(*_, **__):
        raise AssertionError("computed early")

    with dask.config.set(scheduler=refuse):
        lazy = case(field().chunk(lat=7))
        assert lazy.lazy
        assert "Lazy" in repr(lazy)

    assert_same(lazy.compute(), result_of(case))


@every_case
def test_streamed_equals_eager_notes_included(case, tmp_path, monkeypatch):
    case.suited(field()).to_netcdf(tmp_path / "tas.nc")
    monkeypatch.setenv("CLIMREG_MEMORY", "1MB")
    y = cr.read(tmp_path / "tas.nc")
    assert stream.is_streamed(Source(y.variable))

    assert_same(case(y), result_of(case))


@every_case
@pytest.mark.parametrize("cells", [CELLS[0], {"lat": slice(1, 4)}], ids=["one cell", "a band"])
def test_isel_keeps_those_cells_and_still_works(case, cells, tmp_path):
    whole = result_of(case)

    part = whole.isel(cells)

    assert type(part) is type(whole)
    xr.testing.assert_identical(part.dataset, whole.dataset.isel(cells))
    part.save(tmp_path / "part.nc")
    assert cr.load(tmp_path / "part.nc").summary() == part.summary()


@every_case
@pytest.mark.parametrize("shape", ["series", "field"])
def test_it_saves_and_loads_whole(case, shape, tmp_path):
    result = result_of(case, shape)

    result.save(tmp_path / "result.nc")
    loaded = cr.load(tmp_path / "result.nc")

    assert type(loaded) is type(result)
    xr.testing.assert_identical(loaded.dataset, result.dataset)
    assert loaded.origin.call == result.origin.call
    assert_same(loaded, result)
    assert list(figures_of(loaded)) == list(figures_of(result))
    assert loaded.to_frame().equals(result.to_frame())
    assert json.dumps(loaded.to_dict(), allow_nan=False)


@every_case
@pytest.mark.parametrize("shape", ["series", "field"])
def test_every_figure_that_it_offers_draws(case, shape):
    result = result_of(case, shape)
    kinds = list(figures_of(result))
    assert kinds

    for kind in kinds:
        try:
            figure = cr.plot(result, kind, coastlines=False)
        except cr.OptionError as error:
            if not re.search("shows one series|several panels for one", str(error)):
                raise
            cell = {"lat": -55, "lon": 48} if shape == "field" else {}
            group = {"season": "DJF"} if "group" in case.options else {}
            figure = cr.plot(result, kind, sel=cell | group)
        assert any(ax.has_data() for ax in figure.axes), kind


@every_case
@pytest.mark.parametrize("shape", ["series", "field"])
def test_its_report_builds(case, shape, tmp_path):
    page = cr.report(result_of(case, shape), tmp_path / "report.html").read_text("utf-8")

    for section in ("finding", "figures", "checks", "data", "methods", "call"):
        assert re.search(rf'<section id="{section}">.*?<(p|figure|table|pre)', page, re.DOTALL)
    assert not re.search(r"\bNone\b(?! was)|\bnan\b", re.sub(r"<[^>]*>", " ", page))


@pytest.mark.parametrize("case", [case for case in CASES if not case.method], ids=str)
def test_its_command_gives_the_librarys_numbers(case, command, tmp_path):
    case.suited(field()).to_netcdf(tmp_path / "tas.nc")
    predictors().to_netcdf(tmp_path / "x.nc")
    words = [case.verb.__name__, "tas.nc", "-o", "result.nc"]
    words += case.words
    if case.takes_x:
        words += [f"-xx.nc:{name}" for name in predictors()]
    if case.takes_forecast:
        forecast_from(predictors()).to_netcdf(tmp_path / "forecast.nc")
        words.append("forecast.nc")

    done = command(*words)

    assert done.exit_code == 0, done.output
    assert_same(cr.load(tmp_path / "result.nc"), result_of(case))
    assert done.stdout == result_of(case).summary(notes=False) + "\n"


@pytest.mark.parametrize("verb", [verb for family in FAMILIES for verb in family.verbs])
def test_its_help_lists_every_option_once_under_a_heading(verb, command):
    _, *sections = re.split(r"^\w[\w ]+:\n", command(verb, "--help").output, flags=re.MULTILINE)

    listed = [re.findall(r"^  (?:-\w, )?(--?[\w-]+)", each, re.MULTILINE) for each in sections]

    assert max(map(len, listed)) <= 15
    flags = [flag for section in listed for flag in section]
    assert len(flags) == len(set(flags)) > 30


def test_type_checkers_see_every_public_name():
    declared = re.findall(r"import (\w+) as \1$", inspect.getsource(cr), re.MULTILINE)

    assert sorted(declared) == sorted(cr.__all__)
