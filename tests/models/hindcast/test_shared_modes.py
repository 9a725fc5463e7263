"""Canonical correlation and principal components for a field, beside plain NumPy in each fold."""

import itertools

import numpy as np
import pytest
import xarray as xr

import climreg as cr

N_YEARS = 30
POINTS = {"intervals": False, "replicates": 0}
AREAS = np.repeat(np.cos(np.radians([0, 20, 40, 60])), 5)


def on_grid(values, name):
    coords = {
        "year": 1980 + np.arange(len(values)),
        "lat": [0.0, 20, 40, 60],
        "lon": np.arange(5.0),
    }
    return xr.DataArray(values.reshape(-1, 4, 5), coords, name=name)


@pytest.fixture
def fields(rng):
    shared = rng.normal(size=(N_YEARS, 2))
    y, x = (shared @ rng.normal(size=(2, 20)) + rng.normal(size=(N_YEARS, 20)) for _ in "yx")
    return on_grid(y * np.arange(1, 21), "rain"), on_grid(280 + x, "model")


def flat(field):
    return field.to_numpy().reshape(len(field), -1)


def by_modes(y, x, new_x, counts):
    """Predict as the textbooks do: by EOFs of each field, and then a rotation of their scores."""
    x_scale = np.sqrt(AREAS) / (x.std(axis=0) if len(counts) == 3 else 1)
    x_scores, x_sizes, x_patterns = np.linalg.svd((x - x.mean(axis=0)) * x_scale, False)
    kept = slice(counts[0])
    new_scores = ((new_x - x.mean(axis=0)) * x_scale) @ x_patterns[kept].T / x_sizes[kept]
    if len(counts) == 1:
        return y.mean(axis=0) + new_scores @ x_scores[:, kept].T @ y, None
    y_scale = np.sqrt(AREAS) / y.std(axis=0)
    y_scores, y_sizes, y_patterns = np.linalg.svd((y - y.mean(axis=0)) * y_scale, False)
    left, r, right = np.linalg.svd(x_scores[:, kept].T @ y_scores[:, : counts[1]], False)
    pairs = slice(counts[2])
    of_y = (new_scores @ left[:, pairs] * r[pairs]) @ right[pairs] * y_sizes[: counts[1]]
    return y.mean(axis=0) + of_y @ y_patterns[: counts[1]] / y_scale, r[pairs]


def test_cca_equals_the_textbook_in_each_fold_and_in_a_forecast(fields, tmp_path):
    y, x = map(flat, fields)

    check = cr.hindcast(fields[0], pool=fields[1], method="cca", components=(5, 4, 2), **POINTS)

    for year in range(N_YEARS):
        trains = np.abs(np.arange(N_YEARS) - year) > 2
        expected, _ = by_modes(y[trains], x[trains], x[year], (5, 4, 2))
        np.testing.assert_allclose(flat(check.predicted)[year], expected, atol=1e-8)
    new = (fields[1][:1] + 1).assign_coords(year=[2030])
    expected, correlations = by_modes(y, x, flat(new), (5, 4, 2))
    check.save(tmp_path / "cca.nc")
    for result in (check, cr.load(tmp_path / "cca.nc")):
        np.testing.assert_allclose(result.canonical_r, correlations)
        np.testing.assert_allclose(flat(result.forecast(pool=new)["predicted"]), expected)
    one_cell = check.isel({"lat": 0, "lon": 1})
    rebuilt = one_cell.coef[0] + (one_cell.on_pool().to_numpy() * new.to_numpy()).sum()
    np.testing.assert_allclose(rebuilt, expected[0, 1])


def test_one_number_of_components_serves_the_field_and_is_the_best_in_the_inner_folds(fields):
    y, x = map(flat, fields)
    runs = np.arange(N_YEARS) * 5 // N_YEARS

    def error(count):
        folds = [by_modes(y[runs != k], x[runs != k], x[runs == k], [count])[0] for k in range(5)]
        return (((np.vstack(folds) - y) / y.std(axis=0)) ** 2).sum(axis=0) @ AREAS

    check = cr.hindcast(fields[0], pool=fields[1], method="pcr", **POINTS)

    best = min(range(1, 11), key=error)
    assert (check.components == best).all()
    forecast = check.forecast(pool=fields[1])["predicted"]
    np.testing.assert_allclose(flat(forecast), by_modes(y, x, x, [best])[0], atol=1e-8)


def test_the_modes_that_cca_chooses_are_the_best_in_the_inner_folds(fields):
    """Inner folds keep their outer fold's scale, so these cells vary alike in every run."""
    runs = np.arange(N_YEARS) * 5 // N_YEARS
    y, x = (flat(field).reshape(5, 6, -1) for field in fields)
    y, x = ((each - each.mean(1, keepdims=True)) / each.std(1, keepdims=True) for each in (y, x))
    y, x = (each.reshape(N_YEARS, -1) for each in (y, x))

    def error(counts):
        folds = [by_modes(y[runs != k], x[runs != k], x[runs == k], counts)[0] for k in range(5)]
        return ((np.vstack(folds) - y) ** 2).sum(axis=0) @ AREAS

    check = cr.hindcast(on_grid(y, "y"), pool=on_grid(x, "x"), method="cca", max_terms=4, **POINTS)

    choices = [each for each in itertools.product(range(1, 5), repeat=3) if each[2] == min(each)]
    of_x, of_y, canonical = min(choices, key=error)
    assert f"of x, {of_y} of y and {canonical} canonical" in " ".join(check.summary().split())
    assert (check.components == of_x).all()


@pytest.mark.parametrize("method", ["cca", "pcr"])
def test_a_withheld_year_never_changes_its_own_forecast_in_any_cell(fields, rng, method):
    y, x = fields
    y[rng.random(y.shape[0]) < 0.1, 0, 0] = np.nan
    changed = y.copy()
    changed[12] += rng.normal(0, 30, y.shape[1:])

    first, second = (
        cr.hindcast(each, pool=x, method=method, trend=True, replicates=0).dataset
        for each in (y, changed)
    )

    issued = ["predicted", "lower", "upper", "probability", "threshold"]
    xr.testing.assert_allclose(first[issued].isel(year=12), second[issued].isel(year=12), rtol=1e-9)
    assert not np.allclose(first["predicted"][20], second["predicted"][20])


@pytest.mark.parametrize("method", ["cca", "pcr"])
def test_lazy_land_and_several_pools_give_the_same(fields, method):
    y, x = fields
    y[:, 0, 0] = np.nan
    y[:, 0, 1] = 7

    def run(y, factor):
        return cr.hindcast(y, pool={"a": x, "b": factor * x**2}, method=method, replicates=0)

    eager = run(y, 1)

    xr.testing.assert_allclose(run(y.chunk(lat=2), 1000).compute().dataset, eager.dataset)
    assert eager.msss[1:].mean() > 0.2


@pytest.mark.parametrize("method", ["cca", "pcr"])
def test_noise_has_no_skill(rng, method):
    def coherent():
        return rng.normal(size=(N_YEARS, 3)) @ rng.normal(size=(3, 20)) + rng.normal(size=(30, 20))

    checks = [
        cr.hindcast(
            on_grid(coherent(), "y"),
            pool=on_grid(coherent(), "x"),
            method=method,
            components=(5, 4, 4) if method == "cca" else None,
            intervals=False,
            replicates=99,
        )
        for _ in range(25)
    ]

    assert np.mean([check.r for check in checks]) < 0.05
    assert np.mean([check.pvalue <= 0.05 for check in checks]) < 0.075


@pytest.mark.parametrize("components", [(2, 2, 3), (2, 2), (2, 25, 1), 0], ids=str)
def test_impossible_numbers_of_modes_are_refused(fields, components):
    with pytest.raises(cr.ClimregError, match="components"):
        cr.hindcast(fields[0], pool=fields[1], method="cca", components=components)


def test_the_canonical_correlations_are_those_of_cpt(shared):
    y, x = (cr.read(shared / f"forecasts/cpt_run/original_predict{end}") for end in ("and", "or"))

    check = cr.hindcast(
        y, pool=x, method="cca", components=(5, 4, 4), period=(1980, 2020), **POINTS
    )

    np.testing.assert_allclose(
        check.canonical_r, [0.673513, 0.501840, 0.292512, 0.094636], atol=1e-6
    )


def test_one_command_goes_from_two_models_to_a_combined_outlook(shared, command, tmp_path):
    folder = shared / "forecasts/seasonal"
    models = ("CCSM4", "SPEAR")

    done = command(
        "hindcast",
        f"{folder}/UCSB.PRCP.tsv",
        *(f"--pool={name}={folder}/{name}.PRCP*.tsv" for name in models),
        *["--method=cca", "--combine", "--forecast=2023", "--kind=terciles"],
        *["--plot=outlook.png", "--report=outlook.html", "--output=outlook.tsv"],
    )

    assert done.exit_code == 0, done.output
    y = cr.read(folder / "UCSB.PRCP.tsv")
    each = [
        cr.hindcast(y, pool=cr.read(folder / f"{name}.PRCP.tsv"), method="cca").forecast(
            pool=cr.read(folder / f"{name}.PRCP_f2023.tsv")
        )["probability"]
        for name in models
    ]
    written = cr.read(tmp_path / "outlook.forecast.tsv")
    np.testing.assert_allclose(written.transpose(*each[0].dims), sum(each) / 2, atol=1e-6)
    assert (tmp_path / "outlook.png").exists()
    assert "mean of the models of CCSM4 and SPEAR" in (tmp_path / "outlook.html").read_text("utf-8")


@pytest.mark.parametrize("method", ["cca", "pcr"])
def test_short_records_with_gaps_have_no_false_skill(rng, method):
    values = np.where(rng.random((15, 200)) < 0.25, np.nan, rng.normal(size=(15, 200)))

    check = cr.hindcast(values, pool=rng.normal(size=(15, 50)), method=method, replicates=199)

    assert (check.pvalue <= 0.05).sum() < 0.075 * check.pvalue.count()
    assert check.rpss.where(check.probability[:, 0].count(axis=0) < 5).isnull().all()


@pytest.mark.parametrize(
    "options", [{"method": "cca"}, {"method": "pcr", "components": 2}], ids=str
)
def test_a_new_pool_may_lack_a_cell_and_is_marked_when_far_out(fields, options):
    y, x = fields
    check = cr.hindcast(y, pool=x, **options, **POINTS)
    gappy, filled = x[:1].copy(), x[:1].copy()
    gappy[0, 1, 1] = np.nan
    filled[0, 1, 1] = x[:, 1, 1].mean()

    xr.testing.assert_allclose(check.forecast(pool=gappy), check.forecast(pool=filled))
    assert not check.forecast(pool=x)["extrapolated"].any()
    assert check.forecast(pool=x.copy(data=30 * x))["extrapolated"].all()


def test_a_forecast_of_another_start_or_season_is_refused(shared, tmp_path):
    folder = shared / "forecasts/seasonal"
    y = cr.read(folder / "UCSB.PRCP.tsv")
    check = cr.hindcast(y, pool=cr.read(folder / "SPEAR.PRCP.tsv"), method="pcr", **POINTS)
    text = (folder / "SPEAR.PRCP_f2023.tsv").read_text("utf-8")
    (tmp_path / "early.tsv").write_text(text.replace("2023-05-01", "2023-02-01"), "utf-8")

    with pytest.raises(cr.ClimregError, match="issued in May"):
        check.forecast(pool=cr.read(tmp_path / "early.tsv"))
    with pytest.raises(cr.ClimregError, match="same season"):
        cr.verify(y, y.assign_attrs(season_months=[10, 11, 12]))


def test_one_season_is_not_verified_against_its_own_terciles(fields):
    check = cr.hindcast(fields[0], pool=fields[1], method="pcr", replicates=0)

    with pytest.raises(cr.ClimregError, match="base="):
        cr.verify(fields[0], check.probability, period=(2000, 2000))
