"""The default test against its check values, a dense reference and simulation."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import optimize, signal, stats

import climreg as cr
import serial_reference
from climreg.core.design import Design
from climreg.core.serial import bands, noise, weighing
from samples import monthly, months, red_noise, yearly


def test_check_values():
    t = np.arange(24.0)

    fit = cr.regress(np.sin(t**2) + np.sin(t / 2) + t / 20, t, errors="serial")

    slope = fit.dataset.sel(term="x1")
    found = [slope[name] for name in ("coef", "stderr", "df", "pvalue")]
    assert_allclose(found, [0.0250725, 0.0308425, 4.23482, 0.459500], rtol=2e-6)
    assert bands.band_edges(24, smooth=False).tolist() == [0, 1, 2, 3, 4, 6, 9, 12, 15, 18, 21, 24]


@pytest.mark.parametrize("n", [10, 11, 37, 111])
def test_the_models_spectra_equal_the_dense_ones(n):
    prior, expected = serial_reference.spectra(n)

    models = noise.noise_models(n, drift=False)

    assert_allclose(models.spectra.T, expected, rtol=1e-9)
    assert_allclose(np.exp(models.log_prior), prior)


@pytest.mark.parametrize("smooth", [False, True])
def test_no_shorter_record_has_more_bands_than_the_bound(smooth):
    lengths = range(1, 700)
    most = np.maximum.accumulate([len(bands.band_edges(n, smooth=smooth)) - 1 for n in lengths])

    assert most.tolist() == [bands.most_bands(n, smooth=smooth) for n in lengths]
    assert most[110] <= weighing.MOST_BANDS


@pytest.mark.parametrize("n", [192, 193, 300, 541])
def test_cells_of_any_length_equal_the_reference_under_a_trend(rng, n):
    y = red_noise(rng, 0.7, n, 5)
    y[:, 1:][rng.random((n, 4)) < 0.05] = np.nan
    y[: n // 4, 3] = y[: 2 * n // 3, 4] = np.nan
    design = np.column_stack([np.equal.outer(np.arange(n) % 12, range(12)), np.arange(n) / 120])

    fit = cr.trend(pd.DataFrame(y, months(n)))

    for cell, rows in enumerate(~np.isnan(y.T)):
        *_, df, p = serial_reference.joint_test(
            y[rows, cell], design[rows], np.eye(13)[-1], smooth=True
        )
        assert_allclose([fit.df[1, cell], fit.pvalue[1, cell]], [df, p], rtol=1e-8)
    assert_allclose(fit.test().pvalue, fit.pvalue[1], rtol=1e-9)


@pytest.mark.parametrize("n", [200, 397, 2003])
def test_block_sums_give_nearly_the_standard_errors_of_the_exact_cosines(rng, monkeypatch, n):
    y = red_noise(rng, 0.7, n, 200)
    blocks = cr.trend(y).stderr[1]
    monkeypatch.setattr(Design, "is_smooth", False)

    ratio = blocks / cr.trend(y).stderr[1]

    assert 0 < abs(ratio.median() - 1) < 0.005
    assert abs(ratio - 1).quantile(0.95) < 0.05


@pytest.mark.parametrize("kind", ["red", "filtered", "rising", "seasonal"])
@pytest.mark.parametrize("n", [60, 111, 112, 263])
def test_indices_equal_the_reference_alone_and_together(rng, n, kind):
    y, x, month = red_noise(rng, 0.5, n), red_noise(rng, 0.6, n, 2), np.arange(n) % 12
    y = {
        "red": y,
        "filtered": signal.filtfilt(*signal.butter(4, 0.1), y),
        "rising": y + np.linspace(0, 10, n),
        "seasonal": y * (1 + month),
    }[kind]
    design = np.column_stack([np.ones(n), x])

    fit = cr.regress(monthly(y), x, cycle=False)

    for terms, found in [([1], fit.dataset.isel(term=1)), ([1, 2], fit.test())]:
        *_, df, p = serial_reference.joint_test(y, design, np.eye(3)[terms], month, degree=0)
        assert_allclose([found.df, found.pvalue], [df, p], rtol=1e-7)


@pytest.mark.parametrize("own_field", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_cell_equals_the_reference_on_its_own_rows(rng, own_field, weighted):
    y = red_noise(rng, 0.6, 50, 6)
    y[:, 2:][rng.random((50, 4)) < 0.1] = np.nan
    x = {"index": red_noise(rng, 0.8, 50), "own": rng.normal(size=(50, 6) if own_field else 50)}
    weights = rng.uniform(0.5, 2, 50) if weighted else np.ones(50)

    fit = cr.regress(y, x, trend=True, weights=weights)

    for cell in range(6):
        rows = ~np.isnan(y[:, cell])
        own = x["own"][:, cell] if own_field else x["own"]
        table = np.column_stack([y[:, cell], np.ones(50), np.arange(50) - 24.5, x["index"], own])
        table = (table * np.sqrt(weights)[:, None])[rows]
        for term, contrast in enumerate(np.eye(4)):
            _, variance, _, df, p = serial_reference.joint_test(
                table[:, 0], table[:, 1:], contrast, degree=1 if term > 1 else None
            )
            found = [each[term, cell] for each in (fit.stderr, fit.df, fit.pvalue)]
            assert_allclose(found, [np.sqrt(variance.item()), df, p], rtol=1e-8)


def test_the_cycle_counts_in_the_test(rng):
    y = monthly(red_noise(rng, 0.5, 60))
    design = np.column_stack([np.equal.outer(np.arange(60) % 12, range(12)), np.arange(60) / 120])

    *_, df, pvalue = serial_reference.joint_test(y.values, design, np.eye(13)[-1])

    fit = cr.trend(y).dataset.sel(term="trend")
    assert_allclose([fit.df, fit.pvalue], [df, pvalue], rtol=1e-8)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_scale_of_y_does_not_matter(rng, scale):
    y = yearly(red_noise(rng, 0.5, 40))

    assert_allclose(cr.trend(y * scale, screen=False).pvalue, cr.trend(y).pvalue, rtol=1e-9)


def test_short_records_are_flagged_and_the_shortest_get_no_p(rng):
    fits = {n: cr.trend(yearly(rng.normal(size=n))) for n in (9, 10, 19, 20)}

    assert [int(fit.status) for fit in fits.values()] == [
        cr.Status.SHORT_RECORD | cr.Status.TOO_SHORT_TO_TEST,
        cr.Status.SHORT_RECORD,
        cr.Status.SHORT_RECORD,
        0,
    ]
    assert [bool(fit.pvalue.isnull().all()) for fit in fits.values()] == [True, False, False, False]
    assert fits[9].coef.notnull().all()


@pytest.mark.parametrize("joint", [False, True])
def test_a_smooth_trend_left_in_y_makes_no_noise_significant(rng, joint):
    rise = np.linspace(0, 10, 600) ** 2 + rng.normal(0, 0.3, 600)
    y = np.repeat(rise[:, None], 1000, axis=1)

    fit = cr.regress(y, {name: rng.normal(size=y.shape) for name in "ab"}, errors="serial")

    assert ((fit.test().pvalue if joint else fit.pvalue[1]) <= 0.05).mean() < 0.07


def test_a_prediction_takes_the_variance_of_its_own_month(rng):
    spread = np.tile(np.arange(1.0, 13), 40)
    fit = cr.trend(monthly(rng.normal(size=480) * spread))
    variances = (fit.residuals() ** 2).groupby("time.month").sum().values / (40 * 467 / 480)

    ahead = fit.predict(months(12, "2030-01"))

    whole, of_mean = variances + ahead["stderr"] ** 2, ahead["mean_upper"] - ahead["mean"]
    mean_df = [
        optimize.brentq(lambda df, t=t: stats.t.ppf(0.975, df) - t, 1, 1e6)
        for t in (of_mean / ahead["stderr"]).values
    ]
    df = whole**2 / (variances**2 / (467 / 12) + ahead["stderr"] ** 4 / mean_df)
    assert_allclose(ahead["upper"] - ahead["mean"], stats.t.ppf(0.975, df) * np.sqrt(whole))


def test_the_error_variance_of_a_long_red_record_is_covered(rng):
    lower, upper = cr.trend(red_noise(rng, 0.8, 5000, 1000)).sigma2_interval()

    assert 0.92 < ((lower < 1) & (upper > 1)).mean() < 0.99


@pytest.mark.parametrize("n", [30, 31])
def test_a_map_of_short_records_equals_the_reference(rng, n):
    # Two whole runs of lanes and a part of one. Smoothing empties the last bands of some cells.
    y = red_noise(rng, 0.5, n + 4, 37)
    y[:, ::3] = signal.lfilter([1, 4, 6, 4, 1], 16, y[:, ::3], axis=0)
    y = y[4:]
    design = np.column_stack([np.ones(n), np.arange(n)])

    fit = cr.trend(pd.DataFrame(y, pd.date_range("1990", periods=n, freq="YS")))

    for cell in range(0, 37, 2):
        *_, df, p = serial_reference.joint_test(y[:, cell], design, np.eye(2)[-1], smooth=True)
        assert_allclose([fit.df[1, cell], fit.pvalue[1, cell]], [df, p], rtol=1e-8)


@pytest.mark.parametrize("n_new", [3, 70])
def test_predictions_from_a_predictor_field_equal_those_of_each_cell_alone(rng, n_new):
    coords = {"time": months(150)}
    y = xr.DataArray(red_noise(rng, 0.6, 150, 3), coords, ("time", "cell"), name="y")
    x = xr.DataArray(red_noise(rng, 0.8, 150, 3), coords, ("time", "cell"), name="x")

    together = cr.regress(y, x, cycle=False).predict(x[-n_new:])

    for cell in range(3):
        alone = cr.regress(y[:, cell], x[:, cell], cycle=False).predict(x[-n_new:, cell])
        xr.testing.assert_allclose(together.isel(cell=cell), alone, rtol=1e-9)
