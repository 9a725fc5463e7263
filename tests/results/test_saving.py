"""Saved results open whole, and writing destroys nothing."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

import climreg as cr
from samples import monthly

AWKWARD = ["a/b", "a b", "A_B", "nobs", "lat", "trend_stderr", "1st", "Niño 3.4", "=1+1", "温度"]


@pytest.mark.parametrize("suffix", [".nc", ".zarr"])
def test_a_loaded_fit_equals_the_saved_one(field, rng, tmp_path, suffix):
    x = {name: rng.normal(size=120) for name in AWKWARD}
    x["own"] = field.copy(data=rng.normal(size=field.shape))
    x["1st"][:3] = np.nan
    fit = cr.regress(field, x, trend=True, weights=rng.random(120), lags={"own": 1})

    fit.save(tmp_path / f"fit{suffix}")
    loaded = cr.load(tmp_path / f"fit{suffix}")

    xr.testing.assert_identical(loaded.dataset, fit.dataset)
    xr.testing.assert_identical(loaded.fitted(), fit.fitted())
    xr.testing.assert_identical(loaded.residuals(field), fit.residuals())
    assert loaded.summary() == fit.summary()
    loaded.save(tmp_path / f"fit{suffix}")
    xr.testing.assert_identical(cr.load(tmp_path / f"fit{suffix}").dataset, fit.dataset)


@pytest.mark.parametrize(
    "make",
    [
        lambda y: y[:, 1, 1].values,
        lambda y: y.convert_calendar("360_day", align_on="date"),
        lambda y: y.stack(cell=("lat", "lon")),
        lambda y: (
            y[:, 1].to_pandas().rename(columns="station {}".format).rename_axis(columns="a/b")
        ),
        lambda y: y.assign_coords(area=y.count("time"), crs=0).assign_attrs(grid_mapping="crs"),
        lambda y: y.rename(lat="band", lon="column"),
        lambda y: y.assign_coords(lat=y.lat.assign_attrs(regular=True, source=None)),
    ],
    ids=[
        "bare series",
        "360 days",
        "stacked",
        "stations",
        "area and mapping",
        "names",
        "attributes",
    ],
)
def test_every_kind_of_label_survives(field, tmp_path, make):
    fit = cr.trend(make(field))

    fit.save(tmp_path / "fit.nc")

    loaded = cr.load(tmp_path / "fit.nc")
    xr.testing.assert_identical(loaded.dataset, fit.dataset)
    xr.testing.assert_allclose(loaded.residuals(make(field)), fit.residuals())


def test_a_file_has_one_variable_for_each_term_and_statistic(field, tmp_path):
    fit = cr.trend(field)

    fit.save(tmp_path / "fit.nc")

    saved = xr.load_dataset(tmp_path / "fit.nc")
    assert saved["trend"].dims == ("lat", "lon")
    assert saved["trend_stderr"].attrs["units"] == "K (10 year)-1"
    np.testing.assert_array_equal(saved["trend_pvalue"], fit.pvalue[1])
    np.testing.assert_array_equal(saved["trend_significant"], fit.significant())


def test_a_loaded_fit_asks_for_y_and_checks_it(field, tmp_path):
    cr.trend(field).save(tmp_path / "fit.nc")
    loaded = cr.load(tmp_path / "fit.nc")

    with pytest.raises(cr.ClimregError, match="Pass y again"):
        loaded.residuals()
    with pytest.raises(cr.ClimregError, match="lacks some of the fit's rows"):
        loaded.residuals(field[5:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved.assign_attrs(climreg_format=99), "format 99"),
        (lambda saved: saved.drop_vars("trend_df"), "not whole"),
        (lambda saved: saved.drop_attrs(), "not a saved climreg result"),
    ],
)
def test_other_files_are_refused(field, tmp_path, change, message):
    cr.trend(field).save(tmp_path / "fit.nc")
    change(xr.load_dataset(tmp_path / "fit.nc")).to_netcdf(tmp_path / "other.nc")

    with pytest.raises(cr.ClimregError, match=message):
        cr.load(tmp_path / "other.nc")


def test_a_failed_write_leaves_the_earlier_file(field, tmp_path, monkeypatch):
    def fill_the_disk(_, path, **__):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    cr.trend(2 * field).save(tmp_path / "fit.nc")
    earlier = (tmp_path / "fit.nc").read_bytes()
    monkeypatch.setattr(xr.Dataset, "to_netcdf", fill_the_disk)

    with pytest.raises(cr.ClimregError, match="No space left"):
        cr.trend(field).save(tmp_path / "fit.nc")

    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"fit.nc": earlier}


def test_no_output_replaces_an_input_or_a_strangers_folder(field, tmp_path):
    field.to_netcdf(tmp_path / "y.nc")
    (tmp_path / "link.nc").symlink_to(tmp_path / "y.nc")
    (tmp_path / "photos.zarr").mkdir()
    fit = cr.trend(cr.read(tmp_path / "y.nc"))

    for name, message in [("y.nc", "inputs"), ("link.nc", "inputs"), ("photos.zarr", "folder")]:
        with pytest.raises(cr.ClimregError, match=message):
            fit.save(tmp_path / name)
    with pytest.raises(cr.ClimregError, match="climreg did not write"):
        cr.trend(cr.read(tmp_path / "y.nc") - 273.15).save(tmp_path / "y.nc")


def test_names_stay_text_in_tables_and_notebooks(rng, tmp_path):
    fit = cr.regress(monthly(rng.normal(size=40), name="<script>"), {"=1+1": rng.normal(size=40)})

    fit.save(tmp_path / "fit.csv")
    fit.save(tmp_path / "fit.xlsx")

    table = pd.read_csv(tmp_path / "fit.csv")
    assert table["term"].tolist() == ["intercept", "'=1+1"]
    np.testing.assert_allclose(table["pvalue"], fit.pvalue)
    cell = openpyxl.load_workbook(tmp_path / "fit.xlsx").active["A3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert "<script>" not in fit._repr_html_()


def test_json_has_no_nan(field):
    found = json.loads(json.dumps(cr.trend(field).to_dict(), allow_nan=False))

    assert found["terms"]["trend"]["coef"][0][0] is None
    assert found["terms"]["trend"]["units"] == "K decade-1"
    assert found["nobs"][3] == [120] * 6
