"""Hindcasts: that they cannot leak, and that they equal plain loops."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import xskillscore as xs
from scipy import signal, stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, lasso_path
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import climreg as cr
import hindcast_calibration as calibration
from climreg.core.verification import order_scores
from samples import monthly, months, red_noise, yearly

N = 30
YEARS = np.arange(N)
WINDOWS = [(np.flatnonzero(abs(YEARS - year) > 2), [year]) for year in YEARS]
POINTS = {"intervals": False, "replicates": 0}
ISSUED = ["predicted", "lower", "upper", "probability", "threshold", "climatology"]
SELECTING = ["subset", "forward", "backward", "stepwise", "ridge", "lasso", "elastic-net"]


@pytest.fixture
def x(rng):
    return rng.normal(size=(N, 6)) * [1, 10, 0.1, 1, 1, 1]


@pytest.fixture
def y(rng, x):
    return x[:, 0] - 0.1 * x[:, 1] + rng.normal(size=N)


@pytest.fixture
def pool(rng):
    coords = {"year": 1950 + np.arange(N + 1), "lat": [0.0, 30, 60], "lon": np.arange(0.0, 300, 20)}
    values = rng.normal(size=(N + 1, 3, 15)) + 2 * rng.normal(size=(N + 1, 1, 1))
    values[:, 0, 0] = np.nan
    return xr.DataArray(288 + values, coords, name="sst", attrs={"units": "K"})


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method, "trend": True} for method in ["ols", *SELECTING, "pcr"]),
        {"shortlist": 2},
        {"method": "subset", "shortlist": 3, "validation": "blocks"},
        {"method": "lasso", "validation": "forward", "gap": 1},
        {"transform": "log"},
        {"transform": "sqrt", "leave_out": 1},
    ],
    ids=str,
)
def test_a_held_out_value_never_changes_its_own_forecast(rng, x, y, options):
    rain = np.exp(y / 2)
    # Cell k differs from cell 0 in year k - 1 alone: it is far higher, lower, negative or missing.
    changes = [1e6, 1e-3, np.nan, 5.0 if "transform" in options else -50.0]
    field = np.repeat(rain[:, None], N + 1, axis=1)
    field[YEARS, YEARS + 1] = rng.choice(changes, N)

    found = cr.hindcast(field, x, time=True, replicates=0, **options).dataset

    assert np.isfinite(found["predicted"][-1]).all()
    assert not np.allclose(found["predicted"][-1, 1:-3], found["predicted"][-1, 0])
    for name in ISSUED:
        values = found[name].values
        np.testing.assert_allclose(values[YEARS, ..., YEARS + 1], values[..., 0], 1e-7, 1e-9)


@pytest.mark.parametrize("options", [{"lags": {"past": 3}}, {"lags": {"past": 1}, "leave_out": 1}])
def test_a_held_out_value_does_not_return_as_a_lagged_predictor(y, options):
    series = yearly(y)
    changed = series.mask(series.index == 1965, 50)

    before, after = (
        cr.hindcast(each, {"past": each}, **options).dataset[ISSUED].sel(year=1965)
        for each in (series, changed)
    )

    xr.testing.assert_allclose(before, after)


def test_a_few_cells_of_great_skill_pass_the_false_discovery_rate(rng, x):
    field = rng.normal(size=(N, 2000))
    field[:, :5] += 5 * x[:, :1]

    marks = cr.hindcast(field, x[:, 0], intervals=False).significant()

    assert marks[:5].all()
    assert marks.sum() <= 7


@pytest.mark.parametrize("strength", [0.2, 1])
def test_running_both_rounds_of_noise_at_once_changes_no_pvalue(monkeypatch, rng, x, strength):
    y = strength * x[:, 0] + rng.normal(size=N)
    pvalues = []
    for clear_skill in (-np.inf, np.inf):
        monkeypatch.setattr("climreg.core.hindcast.skill_test._CLEAR_SKILL", clear_skill)
        pvalues.append(float(cr.hindcast(y, x, intervals=False).pvalue))

    assert pvalues[0] == pytest.approx(pvalues[1], rel=1e-9)
    assert (pvalues[0] > 0.2) == (strength < 1)


def test_a_withheld_year_of_monthly_data_changes_nothing_in_its_window(rng):
    x = monthly(rng.normal(size=180))
    y = monthly(rng.gamma(2, size=180) * (2 + np.sin(np.arange(180) * np.pi / 6)))
    changed = y.where(y.time.dt.year != 1996, 100 * y)

    before, after = (cr.hindcast(each, x, replicates=0).dataset[ISSUED] for each in (y, changed))

    xr.testing.assert_allclose(
        before.sel(time=slice("1994", "1998")), after.sel(time=slice("1994", "1998"))
    )
    assert not np.allclose(
        before["predicted"].sel(time="1999"), after["predicted"].sel(time="1999")
    )


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, [LinearRegression()]),
        ({"method": "lasso", "penalty": 0.1}, [StandardScaler(), Lasso(0.1, tol=1e-13)]),
        ({"method": "elastic-net", "penalty": 0.1}, [StandardScaler(), ElasticNet(0.1, tol=1e-13)]),
        ({"method": "pcr", "components": 2}, [StandardScaler(), PCA(2), LinearRegression()]),
        ({"shortlist": 2}, [SelectKBest(f_regression, k=2), LinearRegression()]),
    ],
    ids=["ols", "lasso", "elastic-net", "pcr", "shortlist"],
)
def test_predictions_equal_a_scikit_learn_loop(x, y, options, steps):
    expected = cross_val_predict(make_pipeline(*steps), x, y, cv=WINDOWS)

    np.testing.assert_allclose(
        cr.hindcast(y, x, **options, **POINTS).predicted, expected, atol=1e-8
    )


def test_a_penalty_is_chosen_inside_each_fold(x, y):
    penalties, expected = [1, 0.3, 0.1, 0.01], []

    def predict(train, test):
        unit = (x - x[train].mean(axis=0)) / x[train].std(axis=0)
        mean = y[train].mean()
        _, coef, _ = lasso_path(unit[train], y[train] - mean, alphas=penalties, tol=1e-13)
        return mean + unit[test] @ coef

    for train, test in WINDOWS:
        errors = [
            np.mean((y[train[b], None] - predict(train[a], train[b])) ** 2, axis=0)
            for a, b in KFold(5).split(train)
        ]
        expected += [*predict(train, test)[:, np.mean(errors, axis=0).argmin()]]

    check = cr.hindcast(y, x, method="lasso", penalty=penalties, rule="min", **POINTS)

    np.testing.assert_allclose(check.predicted, expected, atol=1e-8)


@pytest.mark.parametrize("method", SELECTING)
def test_each_fold_selects_as_select_does(x, y, method):
    check = cr.hindcast(y, x, method=method, time=True, **POINTS)

    for train, test in WINDOWS[::7]:
        coef = cr.select(y[train], x[train], method=method, time=True).coef.values
        np.testing.assert_allclose(check.predicted[test], coef[0] + x[test] @ coef[1:])


def test_components_of_a_field_are_weighted_by_area_and_counted_in_each_fold(rng, pool):
    y = yearly(pool[:N, 1, 1].values + rng.normal(size=N))
    areas = np.diff(np.sin(np.radians([-15, 15, 45, 75])))
    flat = (pool * np.sqrt(areas)[:, None]).values.reshape(N + 1, -1)[:, 1:]

    def predict(train, test):
        """Give (count of components, test row), for counts from none to three."""
        terms = np.column_stack([np.ones(N + 1), PCA(3).fit(flat[train]).transform(flat)])
        fits = [np.linalg.lstsq(terms[train, :k], y.values[train])[0] for k in range(1, 5)]
        return np.array([terms[test, : len(coef)] @ coef for coef in fits])

    def chosen(train, test):
        errors = [
            np.mean((y.values[train[b]] - predict(train[a], train[b])) ** 2, axis=1)
            for a, b in KFold(5).split(train)
        ]
        return predict(train, test)[np.mean(errors, axis=0).argmin(), 0]

    check = cr.hindcast(y, pool=pool, method="pcr", max_terms=3, **POINTS)

    np.testing.assert_allclose(check.predicted, [chosen(*fold) for fold in WINDOWS])
    ahead = check.forecast(pool, at=1950 + N)["predicted"]
    np.testing.assert_allclose(ahead, chosen(YEARS, [N]))
    np.testing.assert_allclose(check.coef[0] + (check.on_pool() * pool[N]).sum(), ahead)


@pytest.mark.parametrize(
    ("options", "trains"),
    [
        ({"leave_out": 3}, lambda year, other: abs(other - year) > 1),
        (
            {"validation": "blocks", "leave_out": 4, "gap": 1},
            lambda year, other: abs(other - (year // 4 * 4 + 1.5)) > 2.5,
        ),
        (
            {"validation": "forward", "min_years": 10, "gap": 1},
            lambda year, other: (other < year - 1) & ((other < year - 1).sum() >= 10),
        ),
    ],
    ids=["window", "blocks", "forward"],
)
def test_folds_count_true_years(x, y, options, trains):
    years = np.delete(np.arange(N + 3), [7, 8, 20])
    index = pd.Index(1960 + years, name="year")

    check = cr.hindcast(pd.Series(y, index), pd.Series(x[:, 0], index), **options, **POINTS)

    expected = [y[used].mean() if (used := trains(year, years)).any() else np.nan for year in years]
    np.testing.assert_allclose(check.climatology, expected)


def test_intervals_come_from_an_inner_validation(x, y):
    check = cr.hindcast(
        y, x, method="ridge", penalty=0.2, level=0.9, leave_out=1, folds=29, replicates=0
    )

    model, train = make_pipeline(StandardScaler(), Ridge(0.2 * (N - 2))), YEARS[1:]
    errors = y[train] - cross_val_predict(model, x[train], y[train], cv=KFold(N - 1))
    reach = stats.t.ppf(0.95, N - 2) * np.sqrt(np.mean(errors**2))
    np.testing.assert_allclose(
        [check.upper[0], check.lower[0]], check.predicted.values[0] + np.array([reach, -reach])
    )


def test_scores_equal_other_implementations(rng, x, y):
    field = np.column_stack([y, y + 0.1 * YEARS, np.where(rng.random(N) < 0.2, np.nan, y)])

    check = cr.hindcast(field, x[:, :2], replicates=0)

    for cell, values in enumerate(field.T):
        own, kept = check.dataset.isel(dim_1=cell), ~np.isnan(values)
        past = [values[train][kept[train]] for train, _ in WINDOWS]
        edges = np.array([np.quantile(each, [1 / 3, 2 / 3]) for each in past])[kept]
        usual = np.array([each.mean() for each in past])[kept]
        line = [
            np.polyval(np.polyfit(t[kept[t]], values[t][kept[t]], 1), at[0]) for t, at in WINDOWS
        ]
        seen, predicted, chance = (
            values[kept],
            own["predicted"].values[kept],
            own["probability"][kept],
        )
        events = chance.copy(data=np.eye(3)[(seen[:, None] > edges).sum(axis=1)])
        rps = [
            float(xs.rps(events, each, None, "sample", input_distributions="p"))
            for each in (chance, 0 * chance + 1 / 3)
        ]
        table = pd.DataFrame(
            {
                "p": chance.values.ravel(),
                "hit": events.values.ravel(),
                "category": [0, 1, 2] * len(seen),
            }
        )
        bins = table.groupby(["category", table["p"] // 0.2]).transform("mean")
        flat = [
            each - np.polyval(np.polyfit(YEARS[kept], each, 1), YEARS[kept])
            for each in (seen, predicted)
        ]
        expected = {
            "r": stats.pearsonr(seen, predicted).statistic,
            "r_detrended": stats.pearsonr(*flat).statistic,
            "rmse": mean_squared_error(seen, predicted) ** 0.5,
            "msss": 1 - mean_squared_error(seen, predicted) / mean_squared_error(seen, usual),
            "msss_trend": 1
            - mean_squared_error(seen, np.array(line)[kept]) / mean_squared_error(seen, usual),
            "rpss": 1 - rps[0] / rps[1],
            "roc_area": np.mean([roc_auc_score(events[:, k], chance[:, k]) for k in (0, 2)]),
            "reliability": np.mean((bins["p"] - bins["hit"]) ** 2),
            "coverage": np.mean(
                (own["lower"].values[kept] <= seen) & (seen <= own["upper"].values[kept])
            ),
            "nobs": kept.sum(),
        }
        np.testing.assert_allclose(own["threshold"][kept], edges)
        assert {name: float(own[name]) for name in expected} == pytest.approx(expected)


def test_area_scores_and_curves_weigh_by_area(pool, x):
    check = cr.hindcast(pool[:N], yearly(pool[:N, 1, 1].values + x[:, 0]))
    areas = xr.DataArray(np.diff(np.sin(np.radians([-15, 15, 45, 75]))), dims="lat")

    def error(predicted):
        return ((check.observed - predicted) ** 2).weighted(areas).mean()

    scores, curve = check.area_scores(), check.roc_curve().sel(category="above")
    assert scores["msss"] == pytest.approx(1 - error(check.predicted) / error(check.climatology))
    assert scores["r"] == pytest.approx(check.r.weighted(areas).mean())
    assert scores["pvalue"] == pytest.approx(
        stats.false_discovery_control(check.pvalue.values.ravel()[1:]).min()
    )
    above = (check.observed > check.threshold.sel(tercile="upper")).where(check.r.notnull())
    table = (
        xr.Dataset({"hit": above, "p": check.probability.sel(category="above"), "area": areas})
        .to_dataframe()
        .dropna()
    )
    pooled = roc_auc_score(table["hit"], table["p"], sample_weight=table["area"])
    assert np.trapezoid(curve["hit_rate"], curve["false_alarm_rate"]) == pytest.approx(
        pooled, abs=0.003
    )
    top = table[table["p"] >= 0.8]
    frequency = check.reliability_curve()["frequency"].sel(category="above")[-1]
    assert frequency == pytest.approx(np.average(top["hit"], weights=top["area"]))


@pytest.mark.parametrize("name", [*calibration.NULLS][:4])
def test_s4_noise_has_no_skill(name):
    draw, options = calibration.NULLS[name]
    slow = options.get("method") == "forward"
    options = options | {"intervals": False} | ({"errors": "classical"} if slow else {})

    found = calibration.outcome(draw, options, 2000, redraws=4)

    assert found["r"] <= 0.05
    assert 1.5 <= found["significant, %"] <= 7.5


@pytest.mark.parametrize(
    "name",
    [*list(calibration.SIGNALS)[:4], "AR 0.6, 10 AR 0.8 candidates, ols", "gamma, 1 predictor"],
)
def test_intervals_cover_where_there_is_a_signal(name):
    draw, options = calibration.SIGNALS[name]

    found = calibration.outcome(draw, options | {"replicates": 0}, 200, redraws=2)

    assert 86 <= found["90% intervals cover, %"] <= 94
    assert found["rpss"] > 0


def test_a_model_with_no_signal_issues_thirds(y, x):
    check = cr.hindcast(np.exp(y), x, method="subset", max_terms=0)

    np.testing.assert_allclose(check.probability, 1 / 3, atol=1e-9)
    assert check.roc_area == 0.5
    assert check.pvalue >= 0.5
    assert "No skill" in check.summary()
    assert "The fold means alone give" in " ".join(check.summary().split())


def test_rainfall_is_never_forecast_below_zero(rng, x):
    rain = np.maximum(rng.gamma(1, size=(N, 40)) * np.exp(x[:, :1]) - np.linspace(0, 1, 40), 0)

    check, plain = (cr.hindcast(rain, x, transform=each) for each in ("auto", "none"))

    ahead = check.forecast(-3 * np.abs(x))
    assert plain.predicted.min() < 0
    for each in (check.dataset, ahead):
        assert (
            (each["lower"] >= 0)
            & (each["lower"] <= each["predicted"])
            & (each["predicted"] <= each["upper"])
        ).all()
        assert each["probability"].min() >= 0
        tied = each["threshold"][:, 0] == each["threshold"][:, 1]
        total = each["probability"].sum("category", skipna=False)
        np.testing.assert_allclose(total, np.where(tied, np.nan, 1))


def test_skill_from_a_trend_is_shown_apart(rng):
    y, x = (yearly(0.1 * np.arange(50) + rng.normal(size=50)) for _ in range(2))

    plain, with_trend = cr.hindcast(y, x), cr.hindcast(y, x, trend=True)

    assert plain.r > 0.5 > 0.25 > plain.r_detrended
    assert plain.msss_trend > plain.msss
    assert "set trend=True" in " ".join(plain.summary().split())
    assert with_trend.pvalue < 0.05 < with_trend.pvalue_detrended


@pytest.mark.parametrize("step", ["MS", "5D"])
def test_the_annual_cycle_is_no_skill(rng, step):
    time = pd.date_range("1990", "2009-12-31", freq=step, name="time")
    wave = 10 * np.sin(2 * np.pi * time.day_of_year.to_numpy() / 365.25)
    y, x = (pd.Series(wave + red_noise(rng, 0.3, len(time)), time) for _ in range(2))

    check = cr.hindcast(y, x, replicates=99)

    assert check.r < 0.1
    assert check.msss < 0.02
    assert check.rpss < 0.02
    assert 0.92 < check.coverage < 0.98


@pytest.mark.parametrize("method", ["ols", "subset", "pcr"])
def test_a_cell_is_the_same_alone_in_a_field_and_under_dask(rng, pool, method):
    y, own = pool[:N, :2, :2].copy(), pool[:N, :2, 2:4].assign_coords(lon=pool.lon[:2])
    y[[3, 17], 1, 0], y[:, 0, 1] = np.nan, signal.lfilter([1], [1, -0.7], y[:, 0, 1] - 288)
    x = {"index": yearly(rng.normal(size=N)), "own": own}
    options = {
        "method": method,
        "replicates": 49,
        "validation": "blocks",
        "weights": np.linspace(1, 2, N),
    }

    together = cr.hindcast(y, x, **options)
    lazy = cr.hindcast(y.chunk(lat=1, year=7), x, **options)

    assert lazy.lazy
    xr.testing.assert_allclose(lazy.compute().dataset, together.dataset)
    for cell in [{"lat": 1, "lon": 0}, {"lat": 0, "lon": 1}]:
        alone = cr.hindcast(y[cell], x | {"own": own[cell]}, **options)
        xr.testing.assert_allclose(alone.dataset, together.dataset[cell])


def test_bad_cells_are_flagged_and_the_rest_go_on(x, y):
    field = np.repeat(np.exp(y)[:, None], 6, axis=1)
    field[:, 1], field[3:, 2], field[4, 3], field[:, 4], field[9, 5] = (
        np.nan,
        np.nan,
        np.inf,
        0.1,
        0,
    )

    check = cr.hindcast(field, x[:, :2], transform="log")

    flags = cr.Status
    assert [*check.status] == [
        0,
        flags.EMPTY,
        flags.TOO_FEW_VALUES,
        flags.NOT_FINITE,
        flags.CONSTANT,
        flags.NOT_FINITE,
    ]
    assert check.pvalue[1:].isnull().all()
    assert check.pvalue[0] < 0.05
    assert "Skill" in check.summary()


def test_a_forecast_is_a_fit_on_all_years(x, y):
    table = pd.DataFrame(x, yearly(y).index, list("abcdef"))
    check = cr.hindcast(yearly(y), table, period=(1950, 1977))

    ahead = check.forecast(table[list("fedcba")][-3:].mul([1, 1, 9], axis=0))

    model = LinearRegression().fit(x[:28], y[:28])
    np.testing.assert_allclose(ahead["predicted"], model.predict(x[-3:] * [[1], [1], [9]]))
    assert [*ahead["in_sample"]] == [True, False, False]
    assert [*ahead["extrapolated"][::2]] == [False, True]


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
@pytest.mark.parametrize("options", [{"method": "pcr"}, {"method": "forward", **POINTS}], ids=str)
def test_a_saved_hindcast_forecasts_as_before(tmp_path, pool, rng, suffix, options):
    y = pool[:N, 1, :3] + rng.normal(size=(N, 3))
    check = cr.hindcast(y, pool=pool, trend=True, validation="blocks", **options)

    check.save(tmp_path / f"check.{suffix}")
    loaded = cr.load(tmp_path / f"check.{suffix}")

    xr.testing.assert_allclose(loaded.dataset, check.dataset)
    xr.testing.assert_allclose(loaded.forecast(pool[-2:]), check.forecast(pool[-2:]))
    assert loaded.summary() == check.summary()
    assert len(loaded.to_frame()) == 3 * N


@pytest.mark.parametrize(
    ("season", "lag", "said"),
    [
        ("MAM", 0, "0 months, from the end of MAM to the start of JJAS"),
        ("DJF", 0, "3 months, from the end of DJF"),
        ("OND", 1, "5 months, from the end of OND of year -1"),
        ("MJJ", 0, "The period of soi overlaps the target's"),
        ("OND", 0, "The period of soi follows the target's"),
    ],
)
def test_the_summary_states_the_lead(rng, season, lag, said):
    rain, soi = (pd.Series(rng.normal(size=360), months(360)) for _ in range(2))

    check = cr.hindcast(
        cr.seasons(rain, "JJAS"), {"soi": cr.seasons(soi, season)}, lags={"soi": lag}
    )

    assert said in " ".join(check.summary().split())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"leave_out": 4}, "no middle year"),
        ({"gap": 1}, "goes with"),
        ({"leave_out": 23}, "too few for 7 coefficients"),
        ({"validation": "forward", "min_years": 29}, "fewer than 5"),
        ({"components": 2}, "method='pcr'"),
        ({"method": "pcr", "components": 7}, "more than the 6"),
        ({"criterion": "aic"}, "does not go with"),
        ({"transform": "log"}, "has no log"),
        ({"replicates": 10**9}, "limit"),
        ({"replicates": 9}, "too few to reach"),
    ],
    ids=str,
)
def test_bad_requests_name_their_cause(x, y, options, said):
    with pytest.raises(cr.ClimregError, match=said):
        cr.hindcast(y, x, **options)


def test_monsoon_rainfall_from_indices_has_no_skill(command, shared):
    files = {
        "nino34": "nina34",
        "soi": "soi",
        "pdo": "pdo",
        "nao": "nao",
        "qbo": "qbo",
        "amo": "amon.us",
    }
    x = [
        word
        for name, stem in files.items()
        for word in ("-x", f"{name}={shared}/tables/{stem}.data")
    ]
    rain = f"{shared}/tables/rainfall_area-wt_India_1901-2015.csv:Jun-Sep"
    call = ["hindcast", rain, *x, "--season", "MAM", "--method", "subset", "--forecast", 2013]

    done = command(*call, "--period", "1951:2012", "-o", "monsoon.nc")

    said = " ".join(done.stdout.split())
    assert "No skill." in said
    assert "The fold means alone give r = -0.50" in said
    again = command("predict", "monsoon.nc", *x, "--season", "MAM", "--at", 2013)
    assert again.stdout.strip() in done.stdout
    assert "within the years fitted" in command(*call).stderr


def test_monsoon_rainfall_from_a_field(command, shared):
    done = command(
        "hindcast", shared / "tables/rainfall_area-wt_India_1901-2015.csv", "--season", "JJAS:sum",
        "--pool", shared / "fields/sst_ndjfm_anom.nc", "--method", "pcr",
        "--period", "1963:2011", "--forecast", 2012,
    )  # fmt: skip

    assert "2 months, from the end of NDJFM to the start of JJAS" in done.stdout
    assert "\n2012 " in done.stdout


@pytest.mark.parametrize("transform", ["log", "sqrt"])
def test_a_tercile_below_zero_has_no_chance_of_a_value_under_it(rng, transform):
    days = pd.date_range("1990", "2001-12-31", name="time")
    x = pd.Series(rng.normal(size=len(days)), days, name="x")
    season = 2.5 * np.sin(2 * np.pi * np.arange(len(days)) / 365.25)
    flow = np.exp(season + 0.5 * x + rng.normal(size=len(days))).rename("flow")

    check = cr.hindcast(flow, x, transform=transform, replicates=0, validation="blocks")

    below_zero = check.threshold.sel(tercile="lower") < 0
    assert below_zero.any()
    assert (check.probability.sel(category="below")[below_zero] == 0).all()
    np.testing.assert_allclose(check.probability.sum("category", skipna=False), 1)


@pytest.mark.parametrize("n_rows", [40, 450])
def test_scores_of_order_equal_scipys_with_ties_and_gaps(rng, n_rows):
    observed, predicted = rng.integers(8, size=(2, n_rows, 3)).astype(float)
    predicted += observed
    observed[::7, 1] = predicted[::5, 2] = np.nan

    found = np.transpose(order_scores(observed, predicted))

    for cell, known in enumerate(~np.isnan(observed + predicted).T):
        pair = observed[known, cell], predicted[known, cell]
        expected = stats.spearmanr(*pair).statistic, (1 + stats.somersd(*pair).statistic) / 2
        np.testing.assert_allclose(found[cell], expected)
