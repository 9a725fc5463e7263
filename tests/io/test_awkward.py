"""Every line of ../shared/data/awkward/expected.md. Its values come from NumPy."""

import json
import shlex

import numpy as np
import pytest

import climreg as cr

# A file, a variable; then its count of values, their mean, and the span of those.
VALUES = [
    ("02_counts_minus_one.txt", 5, 1180, 79.02372881, None),
    ("03_ice_flag_values.nc", None, 960, 0.669675, None),
    ("04_codes_in_legend.txt", "SX", 1028, 1.376459144, None),
    ("04_codes_in_legend.txt", "RH", 1095, 19.09497717, None),
    ("06_stars_glued.txt", None, 138, 28.54347826, "2002-01 to 2013-06"),
    ("11a_station.dly", "TMAX", 1095, 150.4054795, "2001-01-01 to 2003-12-31"),
    ("11b_monthly.dat", None, 359, 986.9916435, "1981-01 to 2010-12"),
    ("11c_year_day_by_month.dat", None, 1095, 95.89863014, "2001-01-01 to 2003-12-31"),
    ("11d_years_across.csv", None, 90, 5.012333333, "1991 to 2020"),
    ("11e_days_across.csv", None, 1461, 4.336071184, "2001-01-01 to 2004-12-31"),
    ("13_two_line_header.txt", "Glob", 45, 12.06666667, "1961 to 2005"),
    ("14_trace.csv", None, 1095, 1.889589041, None),
    ("16c_parameter_rows.csv", "T2M", 240, 15.07679167, None),
    ("01_sst_ice_flag.nc", None, 1050, -0.6965595342, None),
]
# A command's arguments; then its slope to four figures, and its count of values.
TRENDS = {
    "01_sst_ice_flag.nc --area-mean": (0.2096, 360),
    "01_sst_ice_flag.nc --region 75:75,0:0": (0.2134, 330),
    "03_ice_flag_values.nc --region 87:89,0.5:1.5": (-0.08129, 240),
    "05a_year_bp.csv": (0.02436, 100),
    "05b_age_bp.txt:temp": (0.002569, 100),
    "05b_age_bp.txt:temp --time age_calBP": (0.002569, 100),
    "05c_time_ka.csv --per millennium": (0.005109, 100),
    "07_rate_monthly.nc --season JJAS:sum --area-mean": (21.45, 30),
    "08a_era5_date.nc --area-mean": (0.2044, 360),
    "08b_julian_days.nc --area-mean": (0.2044, 360),
    "08c_months_since_name.nc": (0.2044, 360),
    "08d_origin_in_long_name.nc --area-mean": (0.2044, 360),
    "09_annual_peaks.txt": (711.1, 20),
    "12_same_day_scenes.csv": (0.04774, 121),
    "15_365_days.csv --season annual": (0.4921, 12),
    "17_expver.nc": (0.1898, 360),
    "19_reduced_gaussian.nc --area-mean": (0.2723, 20),
}


@pytest.fixture
def awkward(shared, command, monkeypatch):
    """Run a command line in the folder, and give what it prints."""
    monkeypatch.chdir(shared / "awkward")
    return lambda line: command(*shlex.split(line))


@pytest.mark.parametrize(("name", "variable", "count", "mean", "span"), VALUES)
def test_values(awkward, name, variable, count, mean, span):
    source = f"{name}:{variable}" if variable else name
    wanted = str(cr.read(name, variable).name)

    found = json.loads(awkward(f"inspect {source} --json").stdout)["variables"][wanted]

    assert (found["valid"], found["mean"]) == (count, pytest.approx(mean, rel=1e-6))
    assert span in (None, found["span"])
    assert awkward(f"trend {source}").exit_code == 0


@pytest.mark.parametrize("line", TRENDS)
def test_trends(awkward, line):
    slope, count = TRENDS[line]

    found = json.loads(awkward(f"trend {line} --json").stdout)

    assert {float(f"{each:.4g}") for each in np.ravel(found["terms"]["trend"]["coef"])} == {slope}
    assert set(np.ravel(found["nobs"])) == {count}


@pytest.mark.parametrize(
    ("name", "n_lagged", "n_pairs"),
    [("10a_dekads", 359, 358), ("10b_16day", 229, 228), ("10c_8day", 321, 320)],
)
def test_composites(awkward, name, n_lagged, n_pairs):
    fit = json.loads(awkward(f"regress {name}.csv:ndvi -x rain --lag rain=1 --json").stdout)
    by_lag = json.loads(awkward(f"correlate {name}.csv:ndvi -x rain --lags 0:4 --json").stdout)

    assert fit["nobs"] == n_lagged
    assert (by_lag["r"][2], by_lag["nobs"][2]) == (pytest.approx(1), n_pairs)


def test_the_other_lines(awkward):
    rain = cr.area_mean(cr.seasons(cr.read("07_rate_monthly.nc"), "JJAS", how="sum"))
    counts = cr.trend(cr.read("02_counts_minus_one.txt", 5))

    assert (float(rain.mean()), rain.attrs["units"]) == (pytest.approx(279.9497, abs=1e-4), "mm")
    assert float(counts["trend"]) == pytest.approx(-0.5, abs=0.05)
    reduced = cr.area_mean(cr.read("19_reduced_gaussian.nc"))
    assert float(reduced.mean()) == pytest.approx(284.98, abs=0.005)
    assert awkward("trend 08a_era5_date.nc --season DJF").exit_code == 0
    assert "Cycle" not in awkward("trend 09_annual_peaks.txt").stdout
    assert "3 fitted of 3" in awkward("trend 11d_years_across.csv --each").stdout
    assert cr.read("16a_names_with_commas.txt", "PC1").attrs["climreg_columns"] == [4]
    boxes = [f"Box{box} {name}" for box in "AB" for name in ("SST", "SSTA")]
    assert list(cr.read_dataset("16b_two_level_header.for")) == boxes
    assert "240 values" in awkward("trend 16c_parameter_rows.csv:T2M --by PARAMETER").stdout
    assert "4 fitted of 4" in awkward("trend 17_expver.nc").stdout
    said = awkward("trend '18_overlap_*.nc'").stderr
    assert "18_overlap_a.nc and 18_overlap_b.nc both hold tas for 1996-01" in said


def test_f5_the_area_mean_of_hadex2_has_the_trend_of_its_anomalies(shared):
    field = cr.read(shared / "fields/HadEX2_GSL.nc")
    # Alternating least squares, on the cells that have values.
    known = field.stack(cell=["lat", "lon"]).dropna("cell", how="all")
    values, weights = known.values.astype(float), np.cos(np.radians(known["lat"].values))
    means = np.zeros(50)
    for _ in range(200):
        offsets = np.nanmean(values - means[:, None], axis=0)
        means = np.nansum((values - offsets) * weights, axis=1) / (~np.isnan(values) @ weights)

    slope = float(cr.trend(cr.area_mean(field))["trend"])

    assert slope == pytest.approx(10 * np.polyfit(np.arange(50), means, 1)[0], rel=1e-4)
    assert slope == pytest.approx(1.61, abs=0.05)
