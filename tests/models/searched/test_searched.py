"""Breaks and lags that are chosen from the data: against brute force, and their error rates."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import monthly, red_noise, yearly


def rss(columns, y, weights=None):
    roots = np.ones(len(y)) if weights is None else np.sqrt(weights)
    design = np.column_stack(columns) * roots[:, None]
    return np.sum((y * roots - design @ np.linalg.lstsq(design, y * roots)[0]) ** 2)


def stations(values):
    return pd.DataFrame(values, yearly(values[:, 0]).index)


@pytest.mark.parametrize("jump", [False, True, "only"])
def test_the_best_break_equals_brute_force_with_gaps_weights_and_a_predictor(rng, jump):
    y = stations(1e4 + red_noise(rng, 0.4, 60, 12))
    y.iloc[:, 6:] = y.iloc[:, 6:].mask(rng.random((60, 6)) < 0.2)
    x = yearly(rng.normal(size=60))
    weights = yearly(rng.uniform(0.5, 2, size=60))

    fit = cr.regress(y, {"x": x}, trend=True, breaks="best", jump=jump, weights=weights)

    for cell in y:
        own = y[cell].dropna()
        years = own.index.to_numpy()
        side = -(-len(own) // 10)

        def left(year, own=own, years=years):
            bend = [np.maximum(years - year, 0)] * (jump != "only")
            columns = [years**0, years - 1980, x[years], *bend, *[years >= year] * bool(jump)]
            return rss(columns, own.to_numpy(), weights[years].to_numpy())

        best = min(years[side:-side], key=left)
        assert fit.break_time[cell] == best
        given = cr.regress(y[cell], {"x": x}, trend=True, breaks=best, jump=jump, weights=weights)
        assert_allclose(fit.coef[:, cell], given.coef, rtol=1e-7)
        assert_allclose(fit.stderr[:, cell], given.stderr, rtol=1e-6)
        assert_allclose(fit.residuals()[:, cell], given.residuals(), atol=1e-7)
        assert_allclose(fit.predict({"x": x})["mean"][:, cell], given.predict({"x": x})["mean"])


def test_a_monthly_bend_is_found_beside_the_cycle(rng):
    steps = np.arange(360)
    y = monthly(
        8 * np.cos(steps * np.pi / 6) + np.maximum(steps - 200, 0) / 10 + rng.normal(size=360) / 100
    )

    fit = cr.trend(y, breaks="best")

    assert "The best bend is in 2006-09" in fit.summary()
    assert_allclose(fit.segments()["coef"], [0, 12], atol=0.01)


@pytest.mark.parametrize(("n", "lag1"), [(55, 0), (55, 0.6), (140, 0), (140, 0.6)])
def test_the_best_bend_holds_its_size_and_its_interval_covers(rng, n, lag1):
    steps = np.arange(n)[:, None]
    noise = red_noise(rng, lag1, n, 3000) + steps / 20
    place = round(0.65 * n)
    sizes = np.linspace(0, 40 / n, 3000)

    null = cr.trend(stations(noise), breaks="best")
    bent = cr.trend(stations(noise + sizes * np.maximum(steps - place, 0)), breaks="best")

    assert 0.02 <= (null.pvalue.sel(term="change") <= 0.05).mean() <= 0.075
    assert ((bent.break_lower <= 1950 + place) & (bent.break_upper >= 1950 + place)).mean() >= 0.9
    assert (bent.break_upper - bent.break_lower)[-500:].median() < n / 3
    assert (bent.break_pvalue[-500:] <= 0.05).mean() > 0.9


@pytest.mark.parametrize("jump", [False, True, "only"])
def test_the_classical_p_is_that_of_the_simulated_maximum(rng, jump):
    fit = cr.trend(
        stations(rng.normal(size=(80, 20_000))), breaks="best", jump=jump, errors="classical"
    )

    for alpha in (0.01, 0.05):
        assert 0.7 * alpha < (fit.break_pvalue <= alpha).mean() < 1.15 * alpha


def test_intervals_agree_with_the_searched_p(rng):
    fit = cr.trend(stations(red_noise(rng, 0.3, 60, 400)), breaks="best", level=0.8)

    lower, upper = fit.conf_int(terms="change")[0]

    assert ((lower * upper > 0) == (fit.pvalue.sel(term="change") < 0.2)).all()


def test_cells_that_have_no_break_to_find_show_none(rng):
    y = stations(rng.normal(size=(40, 3)))
    y[0] = 5.0
    y.iloc[6:, 1] = np.nan

    fit = cr.trend(y, breaks="best")

    assert fit.break_time.isnull().values.tolist() == [True, True, False]
    assert fit.status.values.tolist() == [cr.Status.CONSTANT, cr.Status.TOO_FEW_VALUES, 0]
    assert fit.coef[:, 1].isnull().all()


def test_a_control_run_serves_a_search(rng):
    y = yearly(red_noise(rng, 0.3, 60) + np.maximum(np.arange(60) - 30, 0) / 4)
    control = yearly(red_noise(rng, 0.3, 900), start=1000)

    fit = cr.trend(y, breaks="best", noise=control)

    assert_allclose(fit.stderr, cr.trend(y, breaks=float(fit.break_time), noise=control).stderr)


@pytest.mark.parametrize("knots", [[], [40], [25, 55], [20, 42, 62]])
def test_several_bends_are_counted_and_equal_brute_force(rng, knots, tmp_path):
    steps = np.arange(80)
    bends = [(-1) ** place * np.maximum(steps - knot, 0) for place, knot in enumerate(knots)]
    y = sum(bends) + red_noise(rng, 0.3, 80)

    fit = cr.trend(yearly(y), breaks="auto")

    near = [range(knot - 4, knot + 5) for knot in knots]
    best = min(
        itertools.product(*near),
        key=lambda tried: rss([steps**0, steps, *(np.maximum(steps - at, 0) for at in tried)], y),
    )
    assert (fit.break_time - 1950).values.tolist() == list(best)
    assert ((fit.break_lower <= fit.break_time) & (fit.break_time <= fit.break_upper)).all()
    fit.save(tmp_path / "fit.nc")
    assert cr.load(tmp_path / "fit.nc").summary() == fit.summary()
    assert cr.report(fit, tmp_path / "fit.html").exists()
    assert json.dumps(fit.to_dict())


@pytest.fixture
def lagged(rng):
    x = {name: monthly(red_noise(rng, 0.7, 150), start="1989-01") for name in "abc"}
    signal = sum(x[name].shift(time=lag) for name, lag in zip("abc", (2, 5, 0), strict=True))
    y = signal / 3 + xr.DataArray(rng.normal(size=(150, 6)), dims=["time", "cell"])
    y[:, 3:] = y[:, 3:].where(rng.random((150, 3)) > 0.1)
    lags = {"a": range(7), "b": range(7), "c": [3, -2, 0]}
    return y, x, lags, cr.regress(y, x, trend=True, lags=lags, best_lags=True)


def test_the_best_lags_equal_brute_force_on_the_same_rows(lagged):
    y, x, lags, fit = lagged
    rows = slice(6, -2)
    base = [*np.eye(12)[np.arange(150) % 12][rows].T, np.arange(150)[rows]]

    for cell in range(6):
        own = y[rows, cell].to_numpy()
        kept = ~np.isnan(own)

        def left(tried, own=own, kept=kept):
            shifted = [np.roll(x[name], lag)[rows] for name, lag in zip(x, tried, strict=True)]
            return rss([column[kept] for column in base + shifted], own[kept])

        best = min(itertools.product(*lags.values()), key=left)
        assert fit.lags.sel(term=list(x))[:, cell].values.tolist() == list(best)
        given = cr.regress(y[rows, cell], x, trend=True, lags=dict(zip(x, best, strict=True)))
        assert_allclose(fit.coef[:, cell], given.coef, rtol=1e-8)
        assert (fit.pvalue[1:, cell] >= given.pvalue[1:] * (1 - 1e-6)).all()
        assert_allclose(fit.adjusted()[rows, cell], given.adjusted(), rtol=1e-8)
        at = ["2001-03", "2001-04"]
        assert_allclose(fit.predict(x, at=at)["mean"][:, cell], given.predict(x, at=at)["mean"])


def test_a_loaded_search_predicts_and_takes_its_y_back(lagged, tmp_path):
    y, x, _, fit = lagged
    fit.save(tmp_path / "fit.nc")

    loaded = cr.load(tmp_path / "fit.nc")

    xr.testing.assert_allclose(loaded.predict(x), fit.predict(x))
    xr.testing.assert_allclose(loaded.adjusted(y=y), fit.adjusted())
    xr.testing.assert_allclose(loaded.conf_int(0.9), fit.conf_int(0.9))


@pytest.mark.parametrize(("lag1", "x_lag1"), [(0, 0), (0.6, 0.6), (0, 0.95)])
def test_a_searched_lag_and_the_trend_beside_it_hold_their_size(rng, lag1, x_lag1):
    rejected = []
    for _ in range(25):
        x = {"x": yearly(red_noise(rng, x_lag1, 104), start=1926)}
        y = stations(red_noise(rng, lag1, 80, 200))
        fit = cr.regress(y, x, trend=True, lags={"x": range(25)}, best_lags=True)
        rejected.append((fit.pvalue[1:] <= 0.05).mean("cell"))

    assert (np.mean(rejected, axis=0) <= 0.075).all()
    assert (np.mean(rejected, axis=0) >= 0.015).all()


def test_no_ordinary_test_is_given_of_what_was_searched(lagged):
    *_, fit = lagged

    for request in [
        fit.anova,
        fit.test,
        fit.region,
        fit.compare_errors,
        lambda: fit.ratio("a", "b"),
        lambda: fit.compare(fit),
    ]:
        with pytest.raises(cr.OptionError, match="would not allow for the search"):
            request()
    assert fit.test("trend")["pvalue"].notnull().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"best_lags": True}, "needs lags to choose from"),
        ({"best_lags": True, "lags": dict.fromkeys("abc", range(5000))}, "the limit is"),
        ({"best_lags": True, "lags": {"a": [0, 1]}, "breaks": "best"}, "lags or for breaks"),
        ({"breaks": "auto"}, "for one series"),
    ],
)
def test_bad_searches_are_refused(lagged, options, message):
    y, x, *_ = lagged

    with pytest.raises(cr.OptionError, match=message):
        cr.regress(y, x, **options)


def test_hadcrut_bends_in_1976_and_not_plainly_since(shared, command):
    path = shared / "tables" / "HadCRUT.5.1.0.0.analysis.summary_series.global.annual.csv"

    def said(period):
        return " ".join(
            command("trend", path, "--period", period, "--breaks", "best").output.split()
        )

    assert "bend is in 1976" in said("1880:2023")
    assert "from 0.0459 to 0.194 degC per decade" in said("1880:2023")
    assert "bend is in 2012" in said("1970:2023")
    assert "does not show that the bend is real" in said("1970:2023")


def test_gistemp_gets_the_lags_of_foster_and_rahmstorf(shared, command):
    tables = shared / "tables"
    sources = {"mei": "mei.data", "aod": "tau.line_2012.12.txt:2", "sun": "solarradioflux_org.dat"}
    words = [
        word
        for name, file in sources.items()
        for word in (f"-x{name}={tables / file}", f"--lag={name}=0:24")
    ]

    done = command(
        "regress", tables / "GLB.Ts+dSST.csv", *words, "--trend", "--period=1979:2010",
        "--best-lags", "--adjusted=adjusted.csv", "--contributions=parts.nc", "-o", "fit.nc",
    )  # fmt: skip

    assert "mei by 4 months, aod by 7 months and sun by 2 months" in done.output
    assert_allclose(cr.trend(cr.read("adjusted.csv"))["trend"], cr.load("fit.nc")["trend"])
    assert xr.load_dataarray("parts.nc").sizes == {"term": 6, "time": 384}
