"""Selection as users meet it: its error rates, fields, pools, limits, files and the command."""

import json
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import climreg as cr
from samples import monthly, months, red_noise, yearly

METHODS = ["subset", "forward", "backward", "stepwise", "ridge", "lasso", "elastic-net"]


def red_trials(rng, designs=40, cells=25):
    for _ in range(designs):
        yield red_noise(rng, 0.6, 120, cells), red_noise(rng, 0.8, 120, 10)


def test_red_noise_is_rarely_taken_for_signal(rng):
    default, plain, lasso, found = [], [], [], []
    for noise, x in red_trials(rng):
        default.append(cr.select(noise, x, time=True).selected[1:].sum("term"))
        plain.append(cr.select(noise, x).selected[1:].sum("term"))
        lasso.append(cr.select(noise, x, time=True, method="lasso").selected[1:].sum("term"))
        found.append(cr.select(noise + 0.6 * x[:, :1], x, time=True).selected[1])

    assert np.mean(default) <= 0.45
    assert np.mean(plain) > 1.5
    assert np.mean(lasso) <= 1
    assert np.mean(found) >= 0.8


def test_s1_twelve_true_predictors_are_all_found_and_none_is_allowed(rng):
    x = rng.normal(size=(200, 16))
    x[:, 15] = x[:, 13] + x[:, 14]
    y = x[:, :12].sum(axis=1) + rng.normal(size=200)

    assert cr.select(y, x).chosen == [f"x{k}" for k in range(1, 13)]
    assert cr.select(rng.normal(size=200), x[:, :3]).chosen == []


@pytest.mark.parametrize("method", ["forward", "stepwise"])
def test_a_search_among_more_candidates_than_rows_does_not_fit_the_noise(rng, method):
    x, noise = rng.normal(size=(50, 300)), rng.normal(size=(50, 100))
    choice = cr.select(noise + 1.5 * x[:, :1], x, method=method)

    assert choice.selected[1].all()
    assert choice.selected[2:].sum("term").mean() < 0.3
    assert "BIC is extended" in choice.notes[0]
    assert cr.select(noise, x, method=method, criterion="aic").selected[1:].sum("term").max() == 24


def test_nor_does_a_search_among_nearly_as_many(rng):
    choice = cr.select(rng.normal(size=(24, 20)), rng.normal(size=(24, 20)))

    assert choice.selected[1:].sum("term").median() == 0


def test_new_values_must_be_in_the_units_of_the_old(rng, sea):
    y, index = (
        yearly(3 * sea.values[:60, 6, 21] + rng.normal(size=60)),
        sea[:, 6, 21].drop_vars(["lat", "lon"]),
    )
    options = {"lags": {"sst": 1}}
    for model, x in [
        (cr.select(y, pool=sea, method="forward", **options), sea),
        (cr.regress(y, index, **options), index),
    ]:
        with pytest.raises(cr.ClimregError, match="in K, and here it is in degC"):
            model.predict({"sst": x.assign_attrs(units="degC")})
        with pytest.raises(cr.ClimregError, match="at="):
            model.predict(x[-1:])
        assert model.predict(x[-1:].assign_attrs(units="Kelvin"), at=2011)["mean"].notnull()


def test_a_new_weight_sets_the_width_of_an_interval(rng):
    y, x = rng.normal(size=40), rng.normal(size=(40, 3))
    heavy = cr.select(y, x, weights=np.full(40, 100))

    assert_allclose(heavy.predict(x, weights=100)["upper"], cr.select(y, x).predict(x)["upper"])


def test_s2_all_candidates_are_compared_on_the_same_rows(rng):
    x = pd.DataFrame(rng.normal(size=(60, 3)), yearly(np.zeros(60)).index, ["a", "b", "gappy"])
    y = x["a"] + rng.normal(size=60)
    x.iloc[:20, 2] = np.nan
    choice = cr.select(y, x)

    assert_allclose(choice.path()["score"], cr.select(y[20:], x[20:]).path()["score"])
    assert "20 lack gappy" in choice.summary()
    assert "b" not in choice.chosen
    assert choice.predict(x[20:].assign(b=np.nan))["mean"].notnull().all()


@pytest.mark.parametrize("method", METHODS)
def test_s3_units_change_nothing(rng, method):
    x = rng.normal(size=(80, 6))
    y, scales = x[:, 0] + x[:, 1] + rng.normal(size=80), np.array([1e-9, 1e7, 1, 1, 3, 1e-3])
    plain = cr.select(y, x, method=method, time=True)
    scaled = cr.select(1e-6 * y, (x + 300) * scales, method=method, time=True)

    assert {"x1", "x2"} <= set(plain.chosen) == set(scaled.chosen)
    assert_allclose(scaled.coef[1:] * scales * 1e6, plain.coef[1:], rtol=1e-7)


def test_s5_folds_are_contiguous_so_unrelated_red_series_show_no_skill(rng):
    gains = []
    for _ in range(40):
        y, x = red_noise(rng, 0.9, 100), red_noise(rng, 0.9, 100, 10)
        score = cr.select(y, x, method="lasso", time=True).path()["score"]
        gains.append(score[-1] / score[0])

    assert np.median(gains) > 1
    assert_array_equal(cr.select(y, x, method="lasso", time=True, seed=9).path()["score"], score)


def test_s6_a_selection_has_no_p_value(rng):
    choice = cr.select(rng.normal(size=40), rng.normal(size=(40, 15)), method="stepwise")

    assert not {"pvalue", "stderr", "tvalue"} & {
        *choice.dataset,
        *choice.to_frame(),
        *choice.path(),
    }
    assert "no p-values" in choice.summary()


@pytest.fixture
def candidates(rng, field):
    x = {name: monthly(red_noise(rng, 0.5, 120)) for name in "abc"}
    x["local"] = field.copy(data=rng.normal(size=field.shape)).where(rng.random(field.shape) > 0.02)
    return x


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_cell_gives_the_same_answer_alone_in_a_field_and_in_chunks(
    field, candidates, method, local
):
    y = field + candidates["a"] + candidates["local"].fillna(0)
    x = candidates if local else {name: candidates[name] for name in "abc"}
    options = {"method": method, "trend": True, "keep": "c"}
    whole, lazy = cr.select(y, x, **options), cr.select(y.chunk(lon=4), x, **options)

    assert lazy.lazy
    xr.testing.assert_allclose(lazy.compute().dataset, whole.dataset)
    assert whole.status[0, 0] == cr.Status.EMPTY
    assert whole.coef[:, 0, 0].isnull().all()
    path, predicted = whole.path(), whole.predict(x)
    for cell in [{"lat": 0, "lon": 3}, {"lat": 3, "lon": 1}]:
        own = {name: each.isel(cell, missing_dims="ignore") for name, each in x.items()}
        alone = cr.select(y.isel(cell), own, **options)
        assert "a" in alone.chosen
        assert_allclose(whole.coef.isel(cell), alone.coef, rtol=1e-7, atol=1e-10)
        assert_allclose(whole.score.isel(cell), alone.score, rtol=1e-7)
        steps = alone.path()["score"]
        assert_allclose(path["score"].isel(cell)[: len(steps)], steps, rtol=1e-7)
        assert_allclose(predicted["mean"].isel(cell), alone.predict(own)["mean"], rtol=1e-9)
        assert_allclose(predicted["upper"].isel(cell), alone.predict(own)["upper"], rtol=1e-9)


@pytest.mark.parametrize("method", ["subset", "stepwise"])
def test_a_crowded_cell_does_not_change_the_criterion_of_its_neighbour(rng, method):
    x = pd.DataFrame(rng.normal(size=(72, 10)), months(72)).add_prefix("v")
    y = pd.DataFrame(rng.normal(size=(72, 2)) + 3 * x[["v0"]].values, x.index)
    # Both keep 24 rows, but the cycle takes 12 from the first and 4 from the second.
    y.iloc[24:, 0], y.loc[y.index.month > 4, 1] = np.nan, np.nan

    alone = [cr.select(y[cell], x, method=method).score for cell in y]
    assert_allclose(cr.select(y, x, method=method).score, alone)


def test_the_chosen_model_is_the_regression_on_its_terms(rng):
    x = {name: monthly(rng.normal(size=150), "1989-01") for name in "ab"}
    y = (
        monthly(np.sin(np.arange(120) * np.pi / 6) + 0.3 * rng.normal(size=120))
        + x["a"].values[10:130]
    )
    weights = monthly(rng.uniform(1, 2, 120))
    choice = cr.select(y, x, lags={"a": [0, 1, 2]}, trend=True, weights=weights)
    fit = cr.regress(y, {"a": x["a"]}, lags={"a": 2}, trend=True, weights=weights)
    ahead = months(3, "2000-01")

    assert choice.chosen == ["trend", "lag(a, 2)"]
    assert_allclose(choice.coef[choice.selected.values], fit.coef)
    assert_allclose(
        choice.predict({"a": x["a"]}, at=ahead)["mean"], fit.predict(x, at=ahead)["mean"]
    )


def test_bad_cells_are_flagged_and_choose_nothing(rng):
    x, y = rng.normal(size=(30, 4)), rng.normal(size=(30, 4))
    y[:, 0], y[2:, 1], y[3, 2], y[:, 3] = 5.0, np.nan, np.inf, 1 + 2 * x[:, 1]
    for method in ["subset", "stepwise", "lasso"]:
        choice = cr.select(y, x, method=method)
        assert choice.status.values.tolist() == [
            cr.Status.CONSTANT,
            cr.Status.TOO_FEW_VALUES,
            cr.Status.NOT_FINITE,
            0,
        ]
        assert choice.chosen == ["x2"]
        assert_allclose(choice.coef[:, 0], [5, 0, 0, 0, 0])


@pytest.fixture
def sea(rng):
    values = rng.normal(size=(62, 12, 40))
    values[:, 0, :5], values[7, 1, 1] = np.nan, np.nan
    coords = {
        "year": np.arange(1949, 2011),
        "lat": np.arange(-55.0, 60, 10),
        "lon": np.arange(0.0, 360, 9),
    }
    return xr.DataArray(values, coords, name="sst", attrs={"units": "K"})


@pytest.mark.parametrize("method", ["lasso", "forward"])
def test_a_field_is_a_pool_of_candidates(rng, sea, method, tmp_path):
    y = yearly(3 * sea.sel(lat=5, lon=189).values[:60] + 0.3 * rng.normal(size=60))
    choice = cr.select(
        y,
        pool=sea,
        method=method,
        lags={"sst": 1},
        **{"max_terms": 1} if method == "forward" else {},
    )
    choice.save(tmp_path / "choice.nc")
    turned = sea.assign_coords(lon=(sea.lon + 180) % 360 - 180).sortby("lon")[:, ::-1]
    loaded = cr.load(tmp_path / "choice.nc")

    assert "sst[lat=5, lon=189]" in choice.chosen
    assert len(choice.terms) == 1 + 480 - 6
    assert "1 cell of sst" in choice.summary()
    assert loaded.on_pool().sel(lat=5, lon=189) == choice.coef[1:].max()
    assert_allclose(loaded.predict(turned, at=y.index)["mean"], choice.predict()["mean"])


@pytest.mark.parametrize("options", [{"method": "stepwise"}, {"max_terms": 2}])
def test_a_large_pool_is_searched_alike_without_its_gram_matrix(rng, sea, options, monkeypatch):
    y = sea[:, 6, 21] - sea[:, 2, 3] + 0.3 * rng.normal(size=62)
    expected = cr.select(y, pool=sea, **options)
    monkeypatch.setattr("climreg.core.selection.subsets._MOST_GRAM", 100)

    assert len(expected.chosen) == 2
    xr.testing.assert_allclose(cr.select(y, pool=sea, **options).dataset, expected.dataset)


def test_a_wide_table_gives_what_its_columns_give_one_by_one(rng):
    table = pd.DataFrame(rng.normal(size=(40, 120))).add_prefix("v")
    y = table["v7"] * 2 + rng.normal(size=40)
    whole, apart = (cr.select(y, x, method="lasso") for x in (table, dict(table.items())))

    xr.testing.assert_allclose(whole.dataset, apart.dataset)
    assert_allclose(whole.predict(table.iloc[:3, ::-1])["mean"], apart.predict(table[:3])["mean"])
    assert_allclose(whole.predict(table[whole.chosen])["mean"], apart.predict(table)["mean"])


def test_intervals_cover_new_values_although_the_model_was_chosen(rng):
    covered = []
    for _ in range(20):
        x = rng.normal(size=(80, 25))
        y = x[:, :1] + rng.normal(size=(80, 20))
        found = cr.select(y[:40], x[:40], method="forward").predict(x[40:], 0.9)
        covered.append((found["lower"].values < y[40:]) & (y[40:] < found["upper"].values))

    assert 0.87 < np.mean(covered) < 0.96


def test_stability_sets_a_true_predictor_apart_from_chance(rng):
    x = red_noise(rng, 0.5, 120, 5)
    choice = cr.select(x[:, 0] + red_noise(rng, 0.5, 120), x, time=True)
    shares = choice.stability(60)

    assert shares["frequency"][0] > 0.95
    assert shares["chance"].max() < 0.4
    assert shares["frequency"][1:].mean() < 0.3
    xr.testing.assert_identical(shares, choice.stability(60))


@pytest.mark.parametrize("suffix", [".nc", ".zarr"])
@pytest.mark.parametrize("method", ["subset", "lasso"])
def test_every_method_works_after_loading(field, candidates, method, suffix, tmp_path):
    choice = cr.select(field + candidates["a"], candidates, method=method)
    choice.save(tmp_path / f"choice{suffix}")
    loaded = cr.load(tmp_path / f"choice{suffix}")

    assert loaded.summary() == choice.summary()
    for use in [
        lambda c: c.dataset,
        lambda c: c.path(),
        lambda c: c.predict(candidates),
        lambda c: c.stability(2),
    ]:
        xr.testing.assert_allclose(use(loaded), use(choice))


def test_a_search_too_large_is_refused_or_stops_and_says_so(rng):
    y, x = rng.normal(size=200), rng.normal(size=(200, 90))
    with pytest.raises(cr.ClimregError, match=r"max_terms.*lasso.*time_limit"):
        cr.select(y, x)
    choice = cr.select(y, x, time_limit=0.05)

    assert choice.status == cr.Status.NOT_PROVEN_BEST
    assert "not proven best" in choice.summary()
    assert choice.score <= cr.select(y, x, method="forward").score + 1e-9


@pytest.fixture
def ctrl_c_is_heard():
    """A shell has its background jobs ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_long_search_shows_progress_and_stops_on_ctrl_c(
    rng, capsys, monkeypatch, ctrl_c_is_heard
):
    y, x = rng.normal(size=200), rng.normal(size=(200, 90))
    cr.select(y, x[:, :3])
    monkeypatch.setattr("climreg.blocks.watch._QUIET_SECONDS", 0)
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        cr.select(y, x, time_limit=1e6)

    assert "Selecting" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lars"}, "subset"),
        ({"criterion": "gcv"}, "bic"),
        ({"penalty": 1}, "does not go with"),
        ({"method": "lasso", "penalty": 0}, "use regress"),
        ({"method": "lasso"}, "levels of phase"),
        ({"keep": "z"}, "not a term"),
        ({"keep": 3}, "not a term"),
        ({"keep": ["a", "b", "phase"]}, "nothing to choose"),
        ({"keep": "phase", "max_terms": 1}, "less than"),
        ({"method": "stepwise", "f_enter": 2, "f_leave": 3}, "Lower f_leave"),
        ({"folds": 1}, "2 or more"),
        ({"errors": "hac"}, "classical"),
    ],
)
def test_a_bad_request_is_named(rng, options, message):
    x = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"]).assign(phase=list("uvw") * 10)
    with pytest.raises(cr.ClimregError, match=message):
        cr.select(rng.normal(size=30), x, **options)


def test_the_command_selects_saves_and_predicts(rng, command):
    table = pd.DataFrame(rng.normal(size=(50, 3)), yearly(np.zeros(50)).index, ["a", "b", "c"])
    table.assign(rain=2 * table["b"] + rng.normal(size=50)).to_csv("t.csv")
    done = command("select", "t.csv:rain", "--n-best", 2, "--stability", "-o", "choice.nc")
    expected = cr.select(cr.read("t.csv", "rain"), table)
    predicted = json.loads(command("predict", "choice.nc", "t.csv", "--json").stdout)

    assert done.exit_code == 0
    assert "members" in done.stdout
    assert_allclose(cr.load("choice.nc").coef, expected.coef)
    assert xr.load_dataset("choice.stability.nc")["frequency"].sel(term="b") == 1
    assert_allclose(predicted["upper"], expected.predict(table)["upper"])


def test_the_command_takes_a_pool(rng, sea, command):
    sea.to_netcdf("sst.nc")
    yearly(3 * sea.values[1:61, 6, 21] + rng.normal(size=60), name="rain").to_csv("rain.csv")
    done = command(
        "select", "rain.csv", "--pool", "sst.nc", "--method", "lasso", "--path", "-o", "c.nc"
    )

    assert "sst[lat=5, lon=189]" in done.stdout
    assert "2010" in command("predict", "c.nc", "--pool", "sst.nc", "--at", "2010").stdout
