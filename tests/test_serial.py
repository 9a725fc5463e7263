"""The default test against its check values, a dense reference and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import climreg as cr
import serial_reference
from climreg.core import noise
from samples import monthly, red_noise, yearly


def test_check_values():
    t = np.arange(24.0)

    fit = cr.regress(np.sin(t**2) + np.sin(t / 2) + t / 20, t, errors="serial")

    slope = fit.dataset.sel(term="x1")
    found = [slope[name] for name in ("coef", "stderr", "df", "pvalue")]
    assert_allclose(found, [0.0250725, 0.0308425, 4.23482, 0.459500], rtol=2e-6)
    assert noise.band_edges(24).tolist() == [0, 1, 2, 3, 4, 6, 9, 12, 15, 18, 21, 24]


@pytest.mark.parametrize("n", [10, 11, 37, 200])
def test_closed_form_spectra_equal_the_dense_ones(n):
    _, prior, expected = serial_reference.spectra(n)
    spectra = noise.NoiseSpectra(n)
    # The reference lists the mixtures third, and climreg lists them last.
    order = np.r_[0:50, 149:209, 50:149]

    assert_allclose(spectra.integrate(np.eye(n)).T, expected[order], rtol=1e-9)
    assert_allclose(np.exp(spectra.log_prior), prior[order])


def test_long_records_give_the_same_spectra_in_pieces(monkeypatch, rng):
    power, whole = rng.random((2, 500)), noise.NoiseSpectra(500)
    monkeypatch.setattr(noise, "_FREQUENCIES_HELD", 37)

    pieces = noise.NoiseSpectra(500)

    assert_allclose(pieces.integrate(power), whole.integrate(power), rtol=1e-12)
    assert_allclose(pieces.band_means, whole.band_means, rtol=1e-12)


def test_no_shorter_record_has_more_bands_than_the_bound():
    bands = np.maximum.accumulate([len(noise.band_edges(n)) - 1 for n in range(1, 3000)])

    assert (bands <= [noise.most_bands(n) for n in range(1, 3000)]).all()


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
            _, variance, _, df, p = serial_reference.joint_test(table[:, 0], table[:, 1:], contrast)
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
