"""The command, from arguments to files."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import months, red_noise


@pytest.fixture
def table(rng, tmp_path):
    columns = {"rain": red_noise(rng, 0.6, 90), "soi": rng.normal(size=90), "w": rng.random(90)}
    table = pd.DataFrame(columns, months(90))
    table.to_csv(tmp_path / "station.csv")
    return table


def test_a_trend_map_of_era5_is_read_by_xarray_and_load(shared, command):
    done = command("trend", f"{shared}/fields/ERA5_monthly_surface.nc:t2m", "-o", "trend.nc")

    assert done.exit_code == 0
    assert "K decade-1" in done.stdout
    saved = xr.load_dataset("trend.nc")["trend"]
    source = xr.load_dataset(shared / "fields/ERA5_monthly_surface.nc")["t2m"]
    expected = 10 * np.polyfit(source.time.dt.year, source.values.reshape(65, -1), 1)[0]
    assert saved.attrs["units"] == "K (10 year)-1"
    assert_allclose(saved.values.ravel(), expected, atol=1e-9)
    assert_allclose(cr.load("trend.nc")["trend"], saved)


@pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not installed")
@pytest.mark.parametrize("members", [False, True])
def test_cdo_reads_a_saved_map_without_complaint(field, tmp_path, members):
    cr.trend(field.expand_dims(member=[1, 2]) if members else field).save(tmp_path / "fit.nc")

    done = subprocess.run(["cdo", "infon", tmp_path / "fit.nc"], capture_output=True, text=True)

    assert "trend_pvalue" in done.stdout
    assert "Warning" not in done.stdout + done.stderr


def test_the_command_gives_the_librarys_result(table, command):
    options = "-x enso=soi --trend --lag enso=2 --weights w --period 1991: --per year --json"

    done = command("regress", "station.csv:rain", *options.split())

    x, same = {"enso": table["soi"]}, {"trend": True, "period": "1991:", "per": "year"}
    fit = cr.regress(table["rain"], x, lags={"enso": 2}, weights=table["w"], **same)
    terms = json.loads(done.stdout)["terms"]
    assert_allclose([terms[name]["pvalue"] for name in fit.terms], fit.pvalue, rtol=1e-9)


def test_a_series_summary_shows_df_and_both_p_values(table, command):
    done = command("trend", "station.csv:rain")

    default, classical = (cr.trend(table["rain"], errors=each) for each in ("auto", "classical"))
    row = next(line for line in done.stdout.splitlines() if line.startswith("trend "))
    expected = [default.df[1], default.pvalue[1], classical.pvalue[1]]
    assert_allclose([float(each) for each in row.split()[-3:]], expected, rtol=0.05)
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert "declares no units" in done.stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("trend absent.csv", 1, "no file absent.csv"),
        ("trend station.csv:rain --period 2050:", 1, "no rows in the period"),
        ("trend station.csv:rain --min-count 500", 1, "could not be fitted anywhere"),
        ("trend station.csv:rain -o nowhere/fit.nc", 1, "no folder nowhere"),
        ("trend station.csv:rain -o station.csv", 2, "one of the inputs"),
        ("trend station.csv:rain -o fit.txt", 2, "format of fit.txt"),
        ("trend station.csv:rain --alpha 5", 2, "--alpha"),
        ("regress station.csv:rain", 2, "nothing to regress on"),
        ("regress station.csv:rain -x soi --lag 4", 2, "NAME=STEPS"),
        ("regress station.csv:rain -x soi -x soi", 2, "Two predictors"),
    ],
)
@pytest.mark.usefixtures("table")
def test_bad_data_give_status_1_and_a_bad_call_2(command, line, status, message):
    done = command(*line.split())

    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


EXTRAS = "--anova --test soi=trend --intervals scheffe --ellipse trend,soi "
EXTRAS += "--importance --compare-errors --diagnostics"


@pytest.mark.parametrize("source", ["station.csv:rain", "field.nc"])
@pytest.mark.parametrize("suffix", ["nc", "csv"])
def test_each_extra_is_printed_and_saved(table, field, command, source, suffix):
    field.to_netcdf("field.nc")
    line = f"regress {source} -x station.csv:soi --trend {EXTRAS}".split()

    shown, found = (
        command(*line, "-o", f"fit.{suffix}"),
        json.loads(command(*line, "--json").stdout),
    )

    fit = cr.regress(field if source == "field.nc" else table["rain"], table["soi"], trend=True)
    assert_allclose(np.array(found["tests"]["pvalue"][0], float), fit.test("soi = trend").pvalue)
    assert_allclose(np.array(found["errors"]["df"], float), fit.compare_errors().df)
    assert shown.stderr.count("Wrote") == 9
    assert all(title in shown.stdout for title in ("Analysis of variance", "Linearity", "hc3"))
    assert max(map(len, shown.stdout.splitlines())) <= 100


def test_a_formula_is_fitted_saved_and_predicted_from(table, command):
    table[["w", "soi"]][-3:].to_csv("new.csv")

    command("regress", "station.csv", "-f", "rain ~ log(w) * soi + trend", "-o", "fit.nc")
    done = command("predict", "fit.nc", "new.csv", "--level", "0.8", "-o", "predicted.csv")

    expected = cr.regress("rain ~ log(w) * soi + trend", table).predict(table[-3:], 0.8)
    assert_allclose(pd.read_csv("predicted.csv")["upper"], expected["upper"])
    assert "1997-06-01" in done.stdout
    assert "--season" in command("predict", "fit.nc", "new.csv", "--season", "Apr").stderr


@pytest.mark.parametrize(("options", "at"), [("", "2030-11:2031"), ("--season DJF", "2030,2050")])
def test_a_saved_trend_predicts_at_given_times(table, command, options, at):
    command("trend", "station.csv:rain", *options.split(), "--errors", "classical", "-o", "fit.nc")

    found = json.loads(command("predict", "fit.nc", "--at", at, "--json").stdout)

    times = [2030, 2050] if options else months(14, "2030-11")
    assert_allclose(found["mean"], cr.load("fit.nc").predict(times)["mean"])


def test_correlate_and_sen_give_the_librarys_results(table, command):
    def run(line):
        return json.loads(command(*line.split(), "--json").stdout)

    scan = cr.correlate(
        table["rain"], table["soi"], lags=range(-3, 4), given=table["w"], method="spearman"
    )
    best = run(
        "correlate station.csv:rain -x soi --lags -3:3 --given w --method spearman --best-lag"
    )
    tests = run("correlate station.csv:rain -x soi --period :1993 --null 0.3 --versus 1994:")
    early, late = (
        cr.correlate(table["rain"], table["soi"], period=each) for each in (":1993", "1994:")
    )

    assert_allclose([best["lag"], best["pvalue"]], [scan.best_lag().lag, scan.best_lag().pvalue])
    assert_allclose(tests["null"]["pvalue"], early.test(0.3).pvalue)
    assert_allclose(tests["versus"]["pvalue"], early.compare(late).pvalue)
    for line in ("correlate station.csv", "correlate station.csv:rain -x soi -x w --pairs"):
        assert_allclose(run(line)["r"], cr.correlate(table).r)
    assert_allclose(
        run("trend station.csv --each --method sen")["terms"]["trend"]["coef"],
        cr.trend(table, method="sen")["trend"],
    )


def test_the_demo_runs_twice_and_spares_other_files(command, tmp_path):
    runs = [command("demo") for _ in range(2)]
    (tmp_path / "trend.nc").write_text("mine")

    assert [done.exit_code for done in runs] == [0, 0]
    assert "$ climreg trend north_america.nc --period 1970: -o trend.nc" in runs[0].stdout
    assert runs[0].stdout.endswith("trend.html\n")
    assert "The trend of air_temperature" in (tmp_path / "climreg-demo/trend.html").read_text()
    air = cr.read("climreg-demo/north_america.nc").mean(["latitude", "longitude"])[-40:]
    slope = 10 * np.polyfit(np.arange(40), air, 1)[0]
    assert float(cr.load("climreg-demo/trend.nc")["trend"].mean()) == pytest.approx(slope, rel=1e-3)
    assert command("demo", ".").exit_code == 1
    assert (tmp_path / "trend.nc").read_text() == "mine"


def test_help_imports_no_numpy():
    run = [sys.executable, "-X", "importtime", "-m", "climreg", "regress", "--help"]

    done = subprocess.run(run, capture_output=True, text=True, check=True)

    assert "--lag" in done.stdout
    assert "numpy" not in done.stderr


def test_the_first_fit_compiles_all_that_later_fits_need():
    script = """
import gc, numba, numpy as np, climreg as cr

compiled_function = type(numba.njit(lambda: 0))

def count_compiled():
    return sum(len(each.signatures) for each in gc.get_objects() if type(each) is compiled_function)

cr.regress([1, 2, 4.0], [1, 2, 3])
print(count_compiled())
for n_rows in (50, 300):
    y = np.random.rand(n_rows, 9).astype("f4")
    cr.trend(y)
    cr.trend(np.where(y < 0.1, np.nan, y))
print(count_compiled())
"""

    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )

    after_first, after_all = map(int, done.stdout.split())
    assert after_first == after_all > 0
