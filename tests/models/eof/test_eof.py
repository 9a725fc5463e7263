"""EOFs, against scikit-learn's PCA of anomalies that xarray makes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.decomposition import PCA

import climreg as cr
from samples import months, red_noise


def made_field(n_times, n_lons):
    rng = np.random.default_rng(0)
    scores = red_noise(rng, 0.6, n_times, 3) * [3, 2, 1]
    values = np.tensordot(scores, rng.normal(size=(3, 6, n_lons)), 1)
    values += 280 + rng.normal(size=values.shape) + 5 * (np.arange(n_times) % 12)[:, None, None]
    values[:, 0, 0] = np.nan
    coords = {
        "time": months(n_times),
        "lat": np.arange(-75.0, 90, 30),
        "lon": np.arange(n_lons) * 360 / n_lons,
    }
    return xr.DataArray(values, coords, name="tas", attrs={"units": "K"})


def by_pca(field, *, standardise=False):
    anomalies = field.groupby("time.month") - field.groupby("time.month").mean()
    weighted = anomalies * np.sqrt(np.cos(np.radians(field.lat)))
    if standardise:
        weighted = weighted / anomalies.std("time", ddof=1)
    table = weighted.fillna(0).values.reshape(len(field), -1)
    pca = PCA(3, whiten=True, svd_solver="full").fit(table)
    scores = pca.transform(table)
    pattern = np.tensordot(scores, anomalies.fillna(0).values, (0, 0)) / (len(field) - 1)
    return pca.explained_variance_ratio_, scores, pattern


@pytest.mark.parametrize("shape", [(60, 200), (240, 8)], ids=["wide", "tall"])
@pytest.mark.parametrize("chunks", [None, {"time": 25, "lon": 70}], ids=["numpy", "dask"])
@pytest.mark.parametrize("standardise", [False, True])
def test_modes_equal_a_pca_signs_included(shape, chunks, standardise):
    field = made_field(*shape)
    field[[7, 20], 2, :3] = np.nan
    explained, scores, pattern = by_pca(field, standardise=standardise)
    pattern[:, 0, 0] = np.nan

    modes = cr.eof(field.chunk(chunks) if chunks else field, standardise=standardise).compute()

    np.testing.assert_allclose(modes.explained, explained)
    np.testing.assert_allclose(modes.scores, scores, atol=1e-9)
    np.testing.assert_allclose(modes.pattern, pattern, atol=1e-9)
    assert "count as no anomaly" in modes.notes[0]


def test_a_tall_file_that_is_streamed_gives_the_same_modes(tmp_path, monkeypatch):
    field = made_field(1200, 20)
    field.to_netcdf(tmp_path / "tas.nc")
    expected = cr.eof(field)
    monkeypatch.setenv("CLIMREG_MEMORY", "1MB")

    xr.testing.assert_allclose(cr.eof(cr.read(tmp_path / "tas.nc")).dataset, expected.dataset)


def test_an_empty_time_has_no_scores_and_a_short_cell_no_pattern():
    field = made_field(60, 20)
    field[10] = np.nan
    field[:30, 3, 3] = np.nan

    modes = cr.eof(field)

    assert modes.scores.isnull().sum("mode").values.nonzero()[0].tolist() == [10]
    assert modes.pattern[:, 3, 3].isnull().all()
    without = cr.eof(field.dropna("time", how="all"))
    xr.testing.assert_allclose(modes.pattern, without.pattern)


def test_the_sampling_error_matches_the_spread_of_red_noise(rng):
    runs = [
        cr.eof(xr.DataArray(red_noise(rng, 0.7, 400, 3) * [4, 2, 1], dims=("time", "site")))
        for _ in range(150)
    ]

    variances = np.array([float((run.pattern[0] ** 2).sum()) for run in runs])
    errors = [float(run.explained_error[0] / run.explained[0]) for run in runs]

    assert np.mean(errors) == pytest.approx(variances.std() / variances.mean(), rel=0.15)


def test_the_last_mode_is_compared_with_one_that_is_not_kept(rng):
    stations = np.linalg.qr(rng.normal(size=(100, 3))).Q * [3, 1, 1]

    assert cr.eof(stations, modes=2).separated.values.tolist() == [True, False]


def test_modes_past_the_rank_are_blank(rng):
    modes = cr.eof(np.outer(rng.normal(size=20), [1, -1, 0.5]), modes=2)

    assert modes.pattern[0, 0] > 0
    assert modes.pattern[1].isnull().all()
    assert modes.notes == ["All the variance lies in 1 mode."]


def test_new_data_are_projected_with_the_old_climatology(tmp_path):
    field = made_field(60, 20)
    field[5, 2, :3] = np.nan
    cr.eof(field, standardise=True).save(tmp_path / "modes.nc")
    modes = cr.load(tmp_path / "modes.nc")
    flipped = field[3:9, ::-1]
    members = xr.concat([flipped, flipped + 2 * modes.pattern.sel(mode=2, drop=True)], "member")

    projected = modes.project(members.chunk(lon=7))

    assert projected.dims == ("time", "member", "mode")
    np.testing.assert_allclose(projected[:, 0], modes.scores[3:9], atol=1e-9)
    np.testing.assert_allclose(projected[0, 1] - projected[0, 0], [0, 2, 0], atol=1e-9)
    np.testing.assert_allclose(modes.project(field[4])[0], modes.scores[4], atol=1e-9)


def test_scores_serve_as_predictors():
    field = made_field(60, 20)
    modes = cr.eof(field)

    fit = cr.regress(field, modes.scores)

    np.testing.assert_allclose(fit.coef[1:], modes.pattern, atol=1e-9)


def test_the_command_writes_scores(command):
    field = made_field(60, 20)
    field.to_netcdf("tas.nc")

    command("eof", "tas.nc", "--project", "tas.nc", "--scores", "scores.csv")

    written = pd.read_csv("scores.csv")[["mode1", "mode2", "mode3"]]
    np.testing.assert_allclose(written, by_pca(field)[1], atol=1e-9)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda field: cr.eof(field, modes=49), "at most 48"),
        (lambda field: cr.eof(field, modes=0), "whole number"),
        (lambda field: cr.eof(field[:, 1, 1]), "one series"),
        (lambda field: cr.eof(field * 0), "No cell"),
        (lambda field: cr.eof(field).project(field.assign_attrs(units="degC")), "Convert"),
        (lambda field: cr.eof(field).project(field[:, 1:]), "lat"),
        (lambda field: cr.eof(field).isel({"lat": slice(2)}).project(field), "whole result"),
    ],
)
def test_bad_requests_are_explained(call, words):
    with pytest.raises(cr.ClimregError, match=words):
        call(made_field(60, 20))
