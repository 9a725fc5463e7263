"""One table in many layouts, and rows that must not be lost. Rows E2 and E4 to E7."""

import calendar

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import climreg as cr


def record(seed, step):
    """Two elements at three stations, as a long table with gaps."""
    rng = np.random.default_rng(seed)
    first, length = rng.integers(1900, 2010), {"D": 3, "MS": 8, "YS": 12}[step]
    dates = pd.date_range(f"{first}-01-01", f"{first + length - 1}-12-31", freq=step)
    names = [["ZZC00000001", "ZZC00000002", "ZZC00000003"], ["TMAX", "TMIN"], dates]
    long = pd.MultiIndex.from_product(names, names=["station", "element", "date"]).to_frame(False)
    long["value"] = np.where(
        rng.random(len(long)) < 0.05, np.nan, rng.integers(-200, 300, len(long))
    )
    dated = long["date"].dt
    return long.assign(year=dated.year, month=dated.month, day=dated.day)


def across(long, down, key, names=None):
    wide = long.pivot(index=["station", "element", *down], columns=key, values="value")
    return wide.rename(columns=names or str).reset_index()


def fixed(long, down, key, count):
    wide = long.pivot(index=["station", *down, "element"], columns=key, values="value")
    rows = wide.reindex(columns=range(1, count + 1)).fillna(-9999).astype(int).iterrows()
    return "".join(
        "".join(f"{part:02}" for part in keys) + "".join(f"{v:5d}  7" for v in values) + "\n"
        for keys, values in rows
    )


LAYOUTS = {
    ("D", "long"): lambda t: t[["station", "element", "date", "value"]],
    ("D", "elements across"): lambda t: t.pivot(index=["station", "date"], columns="element", values="value").reset_index(),
    ("D", "days across"): lambda t: across(t, ["year", "month"], "day"),
    ("D", "named days across"): lambda t: across(t, ["year", "month"], "day", "D{}".format),
    ("D", "months across"): lambda t: across(t, ["year", "day"], "month", calendar.month_abbr.__getitem__),
    ("D", "years across"): lambda t: across(t, ["month", "day"], "year"),
    ("D", "GHCN"): lambda t: fixed(t, ["year", "month"], "day", 31),
    ("MS", "months across"): lambda t: across(t, ["year"], "month", calendar.month_name.__getitem__),
    ("MS", "years across"): lambda t: across(t, ["month"], "year"),
    ("MS", "dates across"): lambda t: across(t, [], "date", "{:%Y-%m}".format),
    ("MS", "GHCN"): lambda t: fixed(t, ["year"], "month", 12),
    ("YS", "years across"): lambda t: across(t, [], "year"),
    ("YS", "World Bank"): lambda t: across(t, [], "year", "{0} [YR{0}]".format),
}  # fmt: skip


@pytest.mark.parametrize(("step", "layout"), LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_e5_another_layout_never_changes_a_result(tmp_path, step, layout, seed):
    long = record(seed, step)
    table = LAYOUTS[step, layout](long)
    if not isinstance(table, str):
        table = table.sample(frac=1, random_state=seed).to_csv(index=False, sep=",;\t"[seed])
    (tmp_path / "table.txt").write_text(table)
    plain = long[long["element"] == "TMIN"].pivot(index="date", columns="station", values="value")

    y = cr.read(tmp_path / "table.txt", "TMIN", by="station").sortby("station")

    assert_allclose(y, plain)
    assert_allclose(cr.trend(y).pvalue, cr.trend(plain).pvalue)
    with pytest.raises(cr.ClimregError, match="several variables: TM"):
        cr.read(tmp_path / "table.txt", by="station")


@pytest.mark.parametrize(("down", "key"), [("day", "month"), ("month", "day")])
def test_e5_one_station_needs_no_header(tmp_path, down, key):
    long = record(0, "D").query("station.str.endswith('1') and element == 'TMAX'")
    wide = long.pivot(index=["year", down], columns=key, values="value").fillna(-999).astype(int)
    (tmp_path / "cet.dat").write_text(wide.reset_index().to_string(header=False, index=False))

    assert_allclose(cr.read(tmp_path / "cet.dat"), long["value"])


def test_hours_across_a_row_are_read(tmp_path):
    values = np.arange(240.0).reshape(10, 24)
    days = pd.date_range("2001", periods=10, name="date")
    pd.DataFrame(values, days, [f"H{hour:02}" for hour in range(24)]).to_csv(tmp_path / "t.csv")

    y = cr.read(tmp_path / "t.csv")

    assert y.indexes["time"].tolist() == pd.date_range("2001", periods=240, freq="h").tolist()
    assert_allclose(y, values.ravel())


@pytest.mark.parametrize("step", ["D", "MS"])
def test_a_table_split_into_files_gives_the_same_series(tmp_path, step):
    long = record(1, step).query("station.str.endswith('1') and element == 'TMAX'")
    down, key = (["year", "month"], "day") if step == "D" else (["year"], "month")
    wide = long.pivot(index=down, columns=key, values="value")
    wide[:3].to_csv(tmp_path / "b.csv")
    wide[3:].to_csv(tmp_path / "a.csv")

    assert_allclose(cr.read(tmp_path / "*.csv"), long["value"])


def test_ghcn_values_that_failed_a_check_are_missing(tmp_path):
    slots = "  105  7" * 30 + "  500 X7"
    (tmp_path / "s.dly").write_text(f"ZZC00000001200101TMAX{slots}\n")

    y = cr.read(tmp_path / "s.dly")

    assert (int(y.count()), float(y.max()), y.attrs["units"]) == (30, 105, "0.1 degC")


@pytest.mark.parametrize("seed", range(40))
def test_e2_heights_that_look_like_years_lose_no_row(tmp_path, seed):
    rng = np.random.default_rng(seed)
    heights = pd.Series(rng.integers(300, 2500, 25), [f"Site {k}" for k in range(25)], name="elev")
    table = heights.astype("Int64").rename_axis("station").reset_index()
    table = table.assign(t=rng.normal(size=25).round(2)) if seed % 2 else table
    table.loc[[0, 24][: seed % 3], "elev"] = None
    table.to_csv(tmp_path / "sites.csv", index=False, na_rep=["", "NA"][seed % 4 > 1])

    assert_allclose(cr.read(tmp_path / "sites.csv", "elev"), table["elev"].astype(float))


def test_years_that_pass_1000_lose_no_row(tmp_path):
    pd.Series(np.nan, pd.RangeIndex(990, 1100, name="year"), name="t").fillna(1.5).to_csv(
        tmp_path / "t.csv"
    )

    assert cr.read(tmp_path / "t.csv")["year"].values.tolist() == list(range(990, 1100))


@pytest.mark.parametrize("n_known", [1, 6, 11])
def test_e4_a_value_that_touches_stars_keeps_its_month(tmp_path, n_known):
    rows = [f"{year}" + "".join(f"{10 + m:5d}" for m in range(12)) for year in range(2001, 2006)]
    rows[-1] = rows[-1][: 4 + 5 * n_known] + "*****" * (12 - n_known)
    header = "Year" + "".join(f"{name:>5}" for name in calendar.month_abbr[1:])
    (tmp_path / "t.txt").write_text("\n".join([header, *rows]))

    y = cr.read(tmp_path / "t.txt").dropna("time")

    assert_allclose(y, (9 + y["time.month"])[: 48 + n_known])
    assert len(y) == 48 + n_known


HEADERS = {
    "            24N   90S\nYear  Glob -90N  -24S": ["Glob", "24N-90N", "90S-24S"],
    "year, PC1, PC2, phase.  Gaps are written 999": ["PC1", "PC2", "phase"],
    "%      Monthly        Annual\n% Year, Anomaly, Unc., Anomaly, Unc.": [
        "Monthly Anomaly", "Monthly Unc", "Annual Anomaly", "Annual Unc",
    ],
    "         BoxA      BoxB\nYear   SST SSTA   SST SSTA": [
        "BoxA SST", "BoxA SSTA", "BoxB SST", "BoxB SSTA",
    ],
}  # fmt: skip


@pytest.mark.parametrize("header", HEADERS)
def test_e6_headers_of_two_lines_or_with_commas_name_their_columns(rng, tmp_path, header):
    names = HEADERS[header]
    values = rng.integers(-50, 50, (30, len(names)))
    rows = [f"{1961 + k}" + "".join(f"{v:6d}" for v in row) for k, row in enumerate(values)]
    pages = [header, *rows[:20], *[header] * ("24N" in header), *rows[20:]]
    (tmp_path / "t.txt").write_text("A title\n\n" + "\n".join(pages))

    table = cr.read_dataset(tmp_path / "t.txt")

    assert list(table) == names
    assert_allclose(table.to_dataframe(), values)


def test_a_second_table_of_the_same_times_is_named(tmp_path):
    rows = "".join(f"{year} 1.5\n" for year in range(2001, 2011))
    (tmp_path / "t.txt").write_text(f"% air\n{rows}% water\n{rows}")

    with pytest.raises(cr.ClimregError, match=r"second table .* line 13.*--lines 1:11"):
        cr.read(tmp_path / "t.txt")


def test_e7_empty_rows_after_a_table_are_nothing(tmp_path):
    rows = [["year", "t"], *([year, year / 100] for year in range(1990, 2000))]
    (tmp_path / "t.csv").write_text("".join(f"{a},{b}\n" for a, b in rows) + ",\n" * 70_000)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["B100000"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")

    for name in ("t.csv", "t.xlsx"):
        assert_allclose(cr.read(tmp_path / name), np.arange(1990, 2000) / 100)
