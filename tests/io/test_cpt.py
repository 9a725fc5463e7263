"""CPT's format, against the text of its files."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import climreg as cr

HEAD = "xmlns:cpt=http://iri.columbia.edu/CPT/v10/\n"
LAYOUT = "cpt:nrow=2, cpt:ncol=2, cpt:row=Y, cpt:col=X, cpt:units=K, cpt:missing=-999."
CELLS = "\t10.\t20.\n5.\t1\t2\n0.\t3\t-999.000\n"
WINTERS = (
    f"{HEAD}cpt:nfields=1\ncpt:field=sst, cpt:T=1990-12/1991-02, cpt:S=1990-11-01, {LAYOUT}\n"
    f"{CELLS}cpt:T=1991-12/02, cpt:S=1991-11-01T00:00\n{CELLS}"
)
PUBLISHED = {
    "cpt_run/cca_canonical_correlation.txt": ((5,), None),
    "cpt_run/forecast_probabilities.txt": ((1, 3, 33, 30), "1"),
    "cpt_run/hindcast_probabilities.txt": ((41, 3, 33, 30), "1"),
    "cpt_run/original_forecast_predictor": ((1, 33, 30), "mm/day"),
    "cpt_run/original_predictand": ((42, 33, 30), "mm/month"),
    "cpt_run/original_predictor": ((41, 33, 30), "mm/day"),
    "seasonal/CCSM4.PRCP.tsv": ((30, 3, 3), "mm/day"),
    "seasonal/CCSM4.PRCP_f2023.tsv": ((1, 3, 3), "mm/day"),
    "seasonal/GHCN.PRCP.tsv": ((22, 115), "mm"),
    "seasonal/SPEAR.PRCP.tsv": ((30, 3, 3), "mm/day"),
    "seasonal/SPEAR.PRCP_f2023.tsv": ((1, 3, 3), "mm/day"),
    "seasonal/UCSB.PRCP.tsv": ((30, 4, 4), "mm/day"),
    "station/CanSIPSIC3.PRCP.tsv": ((15, 26, 31), "mm/day"),
    "station/CanSIPSIC3.PRCP_f2023.tsv": ((1, 26, 31), "mm/day"),
    "station/GHCN.PRCP.tsv": ((15, 115), "mm"),
    "station/SEAS51.PRCP.tsv": ((15, 26, 31), "mm"),
    "station/SEAS51.PRCP_f2023.tsv": ((1, 26, 31), "mm"),
}


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "input.txt").write_text(text)
        return tmp_path / "input.txt"

    return write


def read_back(data, folder):
    cr.write_cpt(data, folder / "again.tsv")
    return cr.read(folder / "again.tsv")


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_file_is_read_and_survives_writing(shared, tmp_path, name):
    path = shared / "forecasts" / name
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[:1].strip()]
    printed = np.array([row[1:] for row in rows if ":" not in row[0]], float).ravel()

    data = cr.read(path)

    assert (data.shape, data.attrs.get("units")) == PUBLISHED[name]
    assert data.ndim == 1 or {"lat", "lon"} <= set(data.coords)
    scale, marker = (100, -1) if "category" in data.dims else (1, -999)
    assert_allclose(scale * data.values.ravel(), np.where(printed == marker, np.nan, printed))
    xr.testing.assert_identical(read_back(data, tmp_path), data)


def test_stations_have_names_and_places(shared):
    rain = cr.read(shared / "forecasts/station/GHCN.PRCP.tsv").sel(station="9098")

    assert (rain["name"], rain["lat"], rain["lon"]) == ("PORT HOPE,ON", 43.95, -78.28)
    assert rain.sel(year=1981) == 85.325


@pytest.mark.parametrize("gap", ["\t", "  "])
def test_later_blocks_inherit_tags_and_a_winter_takes_its_last_year(written, tmp_path, gap):
    sst = cr.read(written(WINTERS.replace("\t", gap)))

    assert sst.dims == ("year", "lat", "lon")
    assert sst.year.values.tolist() == [1991, 1992]
    assert sst.attrs == {"units": "K", "season_months": [12, 1, 2]}
    assert_array_equal(sst[1], [[1, 2], [3, np.nan]])
    assert_array_equal(sst.issued, pd.to_datetime(["1990-11-01", "1991-11-01"]))
    xr.testing.assert_identical(read_back(sst, tmp_path), sst)


def test_fields_keep_their_own_grids_and_seasons(written, tmp_path):
    wind = f"cpt:field=u, cpt:T=1991-03, cpt:units=m/s\n{CELLS.replace('20.', '15.')}"
    path = written(WINTERS.replace("nfields=1", "nfields=2") + wind)

    cr.write_cpt(cr.read_dataset(path), tmp_path / "both.cpt")

    u = cr.read(path, "u")
    assert u.lon.values.tolist() == [10, 15]
    assert u.attrs == {"units": "m/s", "season_months": [3]}
    assert "issued" not in u.coords
    for name in ("sst", "u"):
        xr.testing.assert_identical(cr.read(tmp_path / "both.cpt", name), cr.read(path, name))


@pytest.mark.parametrize(
    ("periods", "dates"),
    [
        (["2001-01", "2001-02"], ["2001-01-01", "2001-02-01"]),
        (["2001-01/03", "2001-02/04"], ["2001-02-01", "2001-03-01"]),
        (["2001-01-01/07", "2001-01-08/2001-01-14"], ["2001-01-04", "2001-01-11"]),
        (["2001-01-30", "2001-01-31"], ["2001-01-30", "2001-01-31"]),
    ],
)
def test_indices_are_variables_dated_by_their_middle(written, tmp_path, periods, dates):
    tags = "cpt:field=i, cpt:nrow=2, cpt:ncol=2, cpt:row=T, cpt:col=index"
    path = written(f"{HEAD}{tags}\n\tsoi\tnao\n{periods[0]}\t1\t2\n{periods[1]}\t3\t4\n")

    indices = cr.read_dataset(path)
    cr.write_cpt(indices, tmp_path / "again.tsv")

    assert indices["nao"].values.tolist() == [2, 4]
    assert_array_equal(indices.time, pd.to_datetime(dates))
    xr.testing.assert_identical(cr.read_dataset(tmp_path / "again.tsv"), indices)


def test_a_series_keeps_a_name_of_several_words(tmp_path):
    series = xr.DataArray([1.5, 2.5], {"year": [2001, 2002]}, name="sea level")

    xr.testing.assert_identical(read_back(series, tmp_path), series)


def test_members_and_a_value_that_equals_the_usual_marker_survive(rng, tmp_path):
    coords = {"year": [2001, 2002], "member": [1, 2], "lat": [0.1, 5.0], "lon": [0.0, 1.0, 2.0]}
    field = xr.DataArray(rng.normal(size=(2, 2, 2, 3)), coords, name="z")
    field[0, 0, 0, :2] = [-999, np.nan]

    xr.testing.assert_equal(read_back(field, tmp_path), field)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WINTERS[:-14], "line 7 declares 2 rows"),
        (WINTERS.replace("\t3\t", "\t3,5\t"), "line 6 has '3,5'"),
        (WINTERS.replace("\t1\t2", "\t1"), "line 5 has 1 values"),
        (WINTERS.replace("1991-12/02", "1991-13"), "the date '1991-13'"),
        (WINTERS.replace("1991-12/02", "1990-12/02"), "repeats the period"),
        (WINTERS.replace("cpt:row=Y,", ""), "no tag cpt:row"),
        (WINTERS.replace("nfields=1", "nfields=3"), "nfields=3"),
        (WINTERS.replace("\n5.", "\nNaN"), "lacks a latitude"),
        (HEAD, "no block"),
    ],
)
def test_a_damaged_file_is_refused_by_its_line(written, text, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.read(written(text))


def test_writing_spares_other_files_and_refuses_what_does_not_fit(written, tmp_path):
    sst = cr.read(written(WINTERS))
    (tmp_path / "theirs.tsv").write_text(WINTERS)

    with pytest.raises(cr.ClimregError, match="did not write"):
        cr.write_cpt(sst, tmp_path / "theirs.tsv")
    with pytest.raises(cr.ClimregError, match="dimensions"):
        cr.write_cpt(sst.expand_dims(level=2), tmp_path / "ours.tsv")
    with pytest.raises(cr.OptionError, match="none of them"):
        cr.trend(np.arange(20.0) ** 2).save(tmp_path / "ours.tsv")
    assert not (tmp_path / "ours.tsv").exists()
    for _ in range(2):
        cr.write_cpt(sst, tmp_path / "ours.tsv")


def test_a_model_is_calibrated_from_cpt_files_to_a_cpt_file(shared, command):
    folder = shared / "forecasts/seasonal"
    names = ["UCSB.PRCP.tsv", "CCSM4.PRCP.tsv", "CCSM4.PRCP_f2023.tsv"]
    observed, model, new = (folder / name for name in names)
    check = cr.hindcast(cr.read(observed), pool=cr.read(model), method="pcr", replicates=0)
    expected = check.forecast(pool=cr.read(new))["probability"]
    check.save("check.nc")
    check.save("check.tsv")

    done = command("predict", "check.nc", "--pool", new, "-o", "forecast.tsv")

    assert done.exit_code == 0, done.output
    assert "issued in May, 1 month before the start of JJAS" in " ".join(check.summary().split())
    forecast = cr.read("forecast.tsv")
    assert forecast.attrs["season_months"] == [6, 7, 8, 9]
    xr.testing.assert_allclose(forecast, expected, rtol=1e-14)
    xr.testing.assert_allclose(cr.read("check.tsv"), check.probability, rtol=1e-14)
    with pytest.raises(cr.ClimregError, match="for JJAS, and here it is for OND"):
        check.forecast(pool=cr.read(new).assign_attrs(season_months=[10, 11, 12]))
