"""The published files, unedited."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import climreg as cr
from conftest import SHARED

_PATH = SHARED / "expected.json"
EXPECTED = json.loads(_PATH.read_text())["files"] if _PATH.exists() else {"none": {}}
COLUMN_NUMBERS = {"4th column": 4, "5th column": 5, "7th column": 7}
# The others hold one series, or one with its confidence limits.
NAMED = ("N_", "SN_", "USW", "co2", "oni", "oxford", "produkt", "tau")
FIELDS = {
    "ERA5_monthly_surface.nc:t2m": ("K decade-1", "1958 to 2022"),
    "FOSI.SST.eastern_pacific.nc": ("decade-1", "1948 to 2015"),
    "HadEX2_GSL.nc": ("decade-1", "1956 to 2005"),
    "hgt.nc": ("gpm decade-1", "1958-01 to 1977-02"),
    "sst_ndjfm_anom.nc": ("decade-1", "1963 to 2012"),
    "tas_Amon_HadGEM2-ES_rcp85_r1i1p1_200512-203011.nc": ("K decade-1", "2005-12 to 2030-11"),
}


def variable(name):
    return next((number for words, number in COLUMN_NUMBERS.items() if words in name), name)


def assert_as_expected(data, expected):
    series = data.to_series()
    periods = [str(each)[:7] for each in series.dropna().index]
    assert (periods[0], periods[-1]) == (expected["first"], expected["last"])
    assert (series.count(), series.isna().sum()) == (expected["n_valid"], expected["n_missing"])
    found = [series.mean(), series.min(), series.max()]
    assert_allclose(found, [expected[each] for each in ("mean", "min", "max")], rtol=1e-9)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_table_gives_its_counts_periods_and_means(shared, name):
    path, expected = shared / "tables" / name, EXPECTED[name]

    data = cr.read(path, variable(expected["name"]) if name.startswith(NAMED) else None)

    assert_as_expected(data, expected)
    assert cr.trend(data).dataset.attrs["time_step"] == expected["step"] + "ly"
    for other in expected.get("other_series", []):
        assert_as_expected(cr.read(path, variable(other["name"])), other)


@pytest.mark.parametrize("source", FIELDS)
def test_each_field_gives_a_trend_map_in_its_units(shared, command, source):
    units, period = FIELDS[source]

    done = command("trend", f"{shared}/fields/{source}", "-o", "trend.nc")

    fit = cr.load("trend.nc")
    assert (fit["trend"].attrs["units"], fit.dataset.attrs["period"]) == (units, period)
    assert fit["trend"].ndim == 2
    assert np.isfinite(fit["trend"]).any()
    assert ("declares no units" in done.stderr) == (units == "decade-1")


def test_one_command_attributes_global_temperature(shared, command):
    tables = shared / "tables"

    done = command(
        "regress", tables / "GLB.Ts+dSST.csv", "--trend", "--period", "1979:2010", "--json",
        "-x", f"mei={tables}/mei.data", "--lag", "mei=4",
        "-x", f"aod={tables}/tau.line_2012.12.txt:global", "--lag", "aod=7",
        "-x", f"solar={tables}/solarradioflux_org.dat", "--lag", "solar=2",
    )  # fmt: skip

    found = json.loads(done.stdout)
    assert found["nobs"] == 384
    assert found["terms"]["trend"]["coef"] == pytest.approx(0.177, abs=0.003)


def test_seasons_equal_the_publishers_own(shared):
    table = cr.read_dataset(shared / "tables/GLB.Ts+dSST.csv")

    winter = cr.seasons(table["GLB.Ts+dSST"], "DJF")

    assert_allclose(winter, table["DJF"][1:], atol=0.011)
