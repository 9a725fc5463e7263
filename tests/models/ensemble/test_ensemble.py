"""Ensembles: reading their files, and summing their runs up."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import yearly

YEARS = np.arange(1981, 2011)


@pytest.fixture
def runs(rng):
    """Three models of up to four runs, of which some are absent and one ends early."""
    values = rng.normal(size=(30, 3, 4, 2)) + np.arange(30)[:, None, None, None] / 60
    values[:, 0, 1:] = np.nan
    values[:, 1, 3] = np.nan
    values[25:, 2, 0] = np.nan
    coords = {"year": YEARS, "model": list("ABC"), "run": [1, 2, 3, 4], "cell": ["north", "south"]}
    return xr.DataArray(values, coords, name="tas", attrs={"units": "K"})


def test_members_give_the_plain_statistics(runs):
    members = runs.sel(model="C", run=[2, 3, 4], drop=True).rename(run="member")
    slopes = 10 * members.polyfit("year", 1)["polyfit_coefficients"].sel(degree=1)

    ensemble = cr.trend(members).ensemble("member", observed=0.1)

    assert_allclose(ensemble["trend"], slopes.mean("member"))
    assert_allclose(ensemble.spread[0], slopes.std("member", ddof=1))
    assert_allclose(ensemble.agreement[0], (slopes * slopes.mean("member") > 0).mean("member"))
    assert_allclose(ensemble.rank[0], 1 + (slopes < 0.1).sum("member"))


def test_each_model_counts_once_and_partial_runs_do_not(runs, rng):
    observed = cr.trend(yearly(rng.normal(size=30) + np.arange(30) / 60, start=1981))
    slopes = cr.trend(runs)["trend"].where(runs.count("year") == 30)

    ensemble = cr.trend(runs).ensemble(observed=observed)

    assert_allclose(ensemble["trend"], slopes.mean("run").mean("model"))
    below = (slopes < observed["trend"]).where(slopes.notnull())
    assert_allclose(ensemble.percentile[0], 100 * below.mean("run").mean("model"))
    assert (ensemble.n_runs == 7).all()
    assert (ensemble.n_partial == 1).all()
    repeated = runs.copy()
    repeated[:, 0] = runs[:, 0, [0]].to_numpy()
    for name in ("mean", "spread", "agreement", "percentile"):
        assert_allclose(cr.trend(repeated).ensemble(observed=observed)[name], ensemble[name])


def test_a_map_is_dotted_by_agreement(field, rng):
    noise = xr.DataArray(rng.normal(size=(120, 4, 6, 5)), dims=[*field.dims, "member"])
    ensemble = cr.trend(field + 6 * noise).ensemble()

    (dots, *_) = cr.plot(ensemble, coastlines=False).axes[0].lines

    assert 0 < len(dots.get_xdata()) == (ensemble.agreement >= 0.8).sum() < 23


def test_what_is_no_ensemble_is_refused(runs):
    fit = cr.trend(runs)

    with pytest.raises(cr.OptionError, match="Name the dimensions"):
        fit.ensemble("member")
    with pytest.raises(cr.ClimregError, match="same period"):
        fit.ensemble(observed=cr.trend(runs[:20, 0, 0, 0]))


def write_run(path, first_year, n_years, seed, calendar="noleap"):
    times = xr.date_range(
        f"{first_year}-01-15", periods=12 * n_years, freq="MS", calendar=calendar, use_cftime=True
    )
    values = np.random.default_rng(seed).normal(size=(len(times), 2, 3))
    coords = {"time": times, "lat": [0.0, 5], "lon": [0.0, 5, 10]}
    run = xr.DataArray(values, coords, name="tas", attrs={"units": "K"}).assign_coords(
        realization=seed
    )
    run.to_netcdf(path)
    return run


def test_a_pattern_gives_members_whose_files_are_joined_in_time(tmp_path, command):
    first = write_run("tas_historical_r2_200001-200412.nc", 2000, 5, 1)
    second = write_run("tas_ssp245_r2_200501-200912.nc", 2005, 5, 1)
    short = write_run("tas_historical_r10_200201-200412.nc", 2002, 3, 2, calendar="360_day")

    runs = cr.read("tas_*.nc", along="member")

    assert runs["member"].values.tolist() == ["r2", "r10"]
    assert_allclose(runs.sel(member="r2"), np.concatenate([first, second]))
    assert_allclose(runs.sel(member="r10").dropna("time"), short)
    assert_allclose(runs.isel(time=[30, 25], member=1, lon=[2]), short[[6, 1], :, [2]])
    assert (
        "1 run, along member"
        in command("trend", "tas_*.nc", "--along=member", "--ensemble=member").output
    )
    with pytest.raises(cr.ClimregError, match="realization"):
        cr.read("tas_*.nc")


def test_a_pattern_gives_models_and_runs_and_tables_do_too(tmp_path, rng):
    written = {}
    for model, run in [("A-1", "r1"), ("A-1", "r2"), ("B", "r1")]:
        written[model, run] = yearly(rng.normal(size=20).round(3), name="tas")
        written[model, run].to_csv(tmp_path / f"tas_{model}_{run}.csv")

    runs = cr.read(tmp_path / "tas_*.csv", along=["model", "run"])

    for (model, run), values in written.items():
        assert_allclose(runs.sel(model=model, run=run), values)
    assert runs.sel(model="B", run="r2").isnull().all()
    assert cr.trend(runs).ensemble().n_models == 2


def test_the_observed_trend_is_ranked_among_the_cmip5_runs(shared, command):
    path = shared / "ensembles" / "cmip5_tas_global.nc"
    observed = shared / "tables" / "HadCRUT.5.1.0.0.analysis.summary_series.global.annual.csv"
    words = ["trend", path, "--period=1998:2012", "--ensemble=model,run", "--observed", observed]

    command(*words, "--splice=rcp45", "-o", "ensemble.nc")

    tas = xr.load_dataarray(path).sel(time=slice("1998", "2012")).astype(float)
    joined = tas.sel(scen="rcp45").fillna(tas.sel(scen="historical")).stack(each=["model", "run"])
    slopes = np.polyfit(range(15), joined.dropna("each").to_numpy(), 1)[0]
    slope = np.polyfit(range(15), pd.read_csv(observed, index_col=0).iloc[:, 0].loc[1998:2012], 1)[
        0
    ]
    ensemble = cr.load("ensemble.nc")
    assert (ensemble.n_runs, ensemble.rank) == (len(slopes), 1 + (slopes < slope).sum())
    assert "--splice" in command(*words).output


def test_an_observed_record_of_part_of_the_period_is_not_ranked(runs, rng):
    values = np.where(np.arange(30) < 15, np.nan, rng.normal(size=30))

    with pytest.raises(cr.ClimregError, match="too little of"):
        cr.trend(runs).ensemble(observed=cr.trend(yearly(values, start=1981)))
