"""Tables as people and publishers write them."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import climreg as cr
from climreg.io import limits
from samples import months

NAN = np.nan
DATES = months(30)
VALUES = np.round(1000 * np.sin(np.arange(30.0)) + 300, 2)
VALUES[7] = NAN
CLEAN = pd.DataFrame({"date": DATES, "place": "Göttingen", "temp": VALUES})
MONTH_HEADS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
TWELVE = " ".join(f"{month / 10:5.1f}" for month in range(1, 13))


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def csv(table=CLEAN, **options):
    return table.to_csv(index=False, **options)


def spelled(form):
    return CLEAN.assign(temp=[form(value) if value == value else "" for value in VALUES])


SAVED_AGAIN = {
    "as it is": csv(),
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "tabs": csv(sep="\t"),
    "bars": csv(sep="|"),
    "aligned": CLEAN.to_string(index=False),
    "aligned with an empty cell": CLEAN.to_string(index=False, na_rep=""),
    "quoted decimal commas": csv(decimal=",", quoting=1),
    "cp1252": csv().encode("cp1252"),
    "utf-16": csv(sep="\t").encode("utf-16"),
    "byte-order mark": csv().encode("utf-8-sig"),
    "gzip": gzip.compress(csv().encode()),
    "windows": csv(lineterminator="\r\n"),
    "old mac": csv(lineterminator="\r"),
    "trailing separators": csv().replace("\n", ",\n"),
    "trailing separators on rows alone": csv().replace("\n", ",\n").replace("temp,", "temp"),
    "title and footer": f"Monthly means, 1990-1992,,\n,,\n{csv()},,\nSource: DWD, 2020,,\n",
    "total": csv() + "Mean,,312.5\n",
    "units": csv().replace("temp\n", "temp\n,,degC\n"),
    "details above": f"latitude,longitude,height\n51.5,9.9,167\n\n{csv()}",
    "empty rows": csv().replace("\n1991-01", "\n\n,,\n  \n1991-01"),
    "comments": "# by hand\n" + csv().replace("\n1991-01", "\n# moved, 1991\n1991-01"),
    "joined files": csv(CLEAN[:10]) + csv(CLEAN[10:]),
    "capitals": csv().upper(),
    "newest first": csv(CLEAN[::-1]),
    "columns reversed": csv(CLEAN.iloc[:, ::-1]),
    "row numbers": CLEAN.to_csv(),
    "row names of R": CLEAN.set_axis(range(1, 31)).to_csv(index_label=False),
    "stars": csv(na_rep="***"),
    "spreadsheet error": csv(na_rep="#N/A"),
    "flags": csv(spelled("{}*".format)),
    "true minus": csv(spelled(lambda value: str(value).replace("-", "\u2212"))),
    "thousands": csv(spelled("{:,.2f}".format)),
    "year and month": csv(
        CLEAN.assign(date=DATES.year, place=DATES.month).set_axis(["YR", "MO", "temp"], axis=1)
    ),
    "month names": csv(
        CLEAN.assign(date=DATES.month_name(), place=DATES.year).set_axis(
            ["Month", "Year", "temp"], axis=1
        )
    ),
    "decimal years": csv(CLEAN.assign(date=np.round(1990 + (np.arange(30) + 0.5) / 12, 3))),
    "year point month": csv(date_format="%Y.%m"),
    "serial numbers": csv(CLEAN.assign(date=(DATES - pd.Timestamp("1899-12-30")).days)),
} | {
    layout: csv(date_format=layout)
    for layout in [
        *["%Y-%m", "%Y%m", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%Y"],
        *["%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %Y", "%YM%m", "%Y-%m-%dT00:00:00+01:00"],
        "%m/%d/%Y %I:%M %p",
    ]
}


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_a_file_saved_another_way_reads_the_same(file, form):
    found = cr.read(file(SAVED_AGAIN[form]), "temp")

    assert_array_equal(found["time"], DATES)
    assert_array_equal(found, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_f1_accents_survive(file, encoding):
    table = CLEAN.rename(columns={"temp": "Température (°C)"})

    found = cr.read_dataset(file(csv(table).encode(encoding)))

    assert found["place"][0] == "Göttingen"
    assert found["Température (°C)"].attrs["units"] == "degC"


@pytest.mark.parametrize(
    ("content", "variable", "first", "values"),
    [
        (
            f" 1950 1951\n1950 {TWELVE}\n1951 {TWELVE[:-5]} -9.9\n -9.9\n an index\n",
            None,
            "1950-01",
            [0.1, 0.2, NAN],
        ),
        (
            f"      {MONTH_HEADS}\n1950 {TWELVE}\n1951 {TWELVE}\n1952 0.5 0.7\n",
            None,
            "1950-01",
            [0.1, 0.2, NAN],
        ),
        (f"1950 {TWELVE} 0.65\n1951 {TWELVE} 0.65\n", None, "1950-01", [0.1, 0.2, 1.2]),
        (
            f"YEAR {MONTH_HEADS}\n1950 {TWELVE}\n\nYEAR {MONTH_HEADS}\n1951 {TWELVE[:-12]}-999.9-999.9\n",
            None,
            "1950-01",
            [0.1, 0.2, NAN],
        ),
        (
            f"YEAR DJ JF FM MA AM MJ JJ JA AS SO ON ND\n1950 {TWELVE}\n",
            None,
            "1950-01",
            [0.1, 0.2, 1.2],
        ),
        (
            f"year,{','.join(map(str, range(1, 13)))}\n1950,{','.join(TWELVE.split())}\n",
            None,
            "1950-01",
            [0.1, 0.2, 1.2],
        ),
        (
            "SEAS YR ANOM\nOND 1950 1.5\nNDJ 1950 2.5\nDJF 1951 3.5\n",
            None,
            "1950-11",
            [1.5, 2.5, 3.5],
        ),
        (
            "% Land only\n% Year, Month, Anomaly, Unc.\n 1850 1 -0.7 0.4\n 1850 2 -0.2 0.5\n 1850 3 NaN NaN\n",
            3,
            "1850-01",
            [-0.7, -0.2, NAN],
        ),
        ("1950 1 30 0.5\n1950 1 31 0.6\n1950 2 1 0.7\n", None, "1950-01-30", [0.5, 0.6, 0.7]),
        (
            "-BEGIN HEADER-\nValue for missing data: -88\n-END HEADER-\nYEAR,DOY,T2M\n2000,60,-70.5\n2000,61,-88\n2000,62,1\n",
            None,
            "2000-02-29",
            [-70.5, NAN, 1],
        ),
        (
            "# STN,YYYYMMDD,   TG\n\n  260,19010101,  -49\n  260,19010102,     \n  260,19010103,  -26\n",
            "TG",
            "1901-01-01",
            [-49, NAN, -26],
        ),
        (
            "Date Time Wind\n2001-01-01 06:00 3\n2001-01-01 12:00 4\n2001-01-01 18:00 5\n",
            "Wind",
            "2001-01-01 06",
            [3, 4, 5],
        ),
        (
            "Date;Time;Wind\n31.01.2001;06:00;3\n31.01.2001;12:00;4\n31.01.2001;18:00;5\n",
            None,
            "2001-01-31 06",
            [3, 4, 5],
        ),
        (
            "Year  Station name  Rain\n1950  New York      10.5\n1951  New York      11.5\n1952  New York      12.5\n",
            None,
            "1950",
            [10.5, 11.5, 12.5],
        ),
        ("year\t\tmm\n1950\t\t512\n1951\t600\n1952\t\t700\n", None, "1950", [512, 600, 700]),
        ("Year,Month,T\n1950,11,1\n,12,2\n1951,1,3\n,2,4\n", None, "1950-11", [1, 2, 4]),
        ("Winter,Snow\n1998/99,1\n1999/00,2\n2000/01,3\n", None, "1999", [1, 2, 3]),
        ("date,ndvi\n2000049,1\n2000065,2\n2000081,3\n", None, "2000-02-18", [1, 2, 3]),
        ("time,t\n946684800,1\n946771200,2\n946857600,3\n", None, "2000-01-01", [1, 2, 3]),
        ('"year" "t"\n"1" 1950 1.5\n"2" 1951 22.5\n"3" 1952 3\n', "t", "1950", [1.5, 22.5, 3]),
        (
            "site_no\tyear_nu\tmonth_nu\tflow\n15s\t4s\t2s\t12n\n0164\t2000\t1\t5\n0164\t2000\t2\t6\n0164\t2000\t3\t7\n",
            None,
            "2000-01",
            [5, 6, 7],
        ),
        (
            "#YY MM DD hh WSPD WVHT ATMP PRES\n#yr mo dy hr m/s m degC hPa\n"
            + "".join(f"2000 01 01 0{h} {h}.5 1 2 3\n" for h in range(3)),
            "WSPD",
            "2000-01-01",
            [0.5, 1.5, 2.5],
        ),
        (
            "Year,Oxford,,Durham,\n,max,min,max,min\n1950,9,1,8,2\n1951,9,3,8,4\n1952,9,5,8,6\n",
            "Durham min",
            "1950",
            [2, 4, 6],
        ),
        ("year,mm\n1950,5\n1951,6\n1952,7\n", None, "1950", [5, 6, 7]),
        ("quarter,flow\n2001-Q1,1\n2001-Q2,2\n2001-Q3,3\n", None, "2001-02", [1, 2, 3]),
    ],
)
def test_kinds_of_layout(file, content, variable, first, values):
    found = cr.read(file(content), variable)

    assert str(found.to_series().index[0]).startswith(first)
    assert_array_equal(found[[0, 1, -1]], values)


def test_a_table_without_time_keeps_its_rows(file):
    table = cr.read_dataset(file("y,x\n1.5,1013\n2.5,1009\n3.5,1011\n"))

    assert table["x"].dims == ("sample",)
    assert_array_equal(table["y"], [1.5, 2.5, 3.5])
    assert_array_equal(cr.read(file("rain\n1.5\nNA\n2.5\n")), [1.5, NAN, 2.5])


LONG = "id,lat,date,t\n" + "".join(
    f"{station},{lat},2000-0{month},{month + lat}\n"
    for station, lat in [("01001", 70), ("10384", 52)]
    for month in (1, 2, 3)
    if (lat, month) != (52, 2)
)


def test_f1_a_long_table_keeps_its_station_ids(file):
    found = cr.read(file(LONG), by="id")

    assert found["id"].values.tolist() == ["01001", "10384"]
    assert found["lat"].values.tolist() == [70, 52]
    assert_array_equal(found, [[71, 53], [72, NAN], [73, 55]])


def test_a_long_table_may_have_a_column_for_each_month(file):
    rows = "".join(f"{name} {year} {TWELVE}\n" for name in "AB" for year in (1950, 1951))

    found = cr.read(file(f"site year {MONTH_HEADS}\n{rows}"), by="site")

    assert dict(found.sizes) == {"time": 24, "site": 2}
    assert found.sel(time="1951-03-01", site="B") == 0.3


@pytest.mark.parametrize(
    ("column", "missing"),
    [
        ([0.1, 0.4, -999, 0.3, 0.2, 0.6], [2]),
        ([280.1, 281.5, -99.99, 279.3, 1e20, 9.97e36], [2, 4, 5]),
        ([-9.99] * 20 + [0.5, 0.7, 0.31, 0.4, 0.66], range(20)),
        ([-1, -1, 12.5, 0.0, 29.2, 7.1, 3.3], [0, 1]),
        ([0, 1200, -999, 35, 410, 96], [2]),
        ([7.5, 99, 3.1, 99, 12.2, 0.4, 8.8], [1, 3]),
        ([1500, -999, 3000, 9000, 4800, 2100], []),
        ([1500, -999, 3000, -2500, 800], []),
        ([-1, 0, 1, -1, 1, 0], []),
        ([-1, 5, 12, -1, 7, 3, 20], []),
        ([-1, -1, -2.5, 0.5, 1.5, 2.5, 3.5], []),
        ([1012, 1013, 999, 1011, 1012], []),
    ],
)
def test_m1_markers_are_missing_and_real_values_stay(file, column, missing):
    rows = "".join(f"{1950 + row},{value}\n" for row, value in enumerate(column))

    found = cr.read(file(f"year,x\n{rows}"))

    assert np.flatnonzero(found.isnull()).tolist() == list(missing)
    assert any("taken as missing" in note for note in cr.trend(found).notes) == bool(missing)


@pytest.mark.parametrize(
    ("content", "message", "options", "check"),
    [
        (
            "date,t\n01/02/2001,1\n02/02/2001,2\n03/02/2001,3\n",
            "line 2, column 'date'.*dayfirst=",
            {"dayfirst": True},
            lambda y: y.time.dt.day[2] == 3,
        ),
        (
            "date,t\nNov-99,1\nDec-99,2\nJan-00,3\n",
            "line 2, column 'date'.*first_year=",
            {"first_year": 1999},
            lambda y: y.time.dt.year[2] == 2000,
        ),
        (
            "date,t\n2001-02-28,1\n2001-02-29,2\n2001-02-30,3\n",
            "line 3.*calendar=",
            {"calendar": "360"},
            lambda y: y.time.dt.day[2] == 30,
        ),
        (
            "year,t\n1950,1.5\n1951,T\n1952,3\n",
            "line 3, column 't', holds 'T'.*missing=",
            {"missing": "T"},
            lambda y: y.count() == 2,
        ),
        (
            'year,t\n1950,"1,234"\n1951,987\n1952,3\n',
            "line 2, column 't'.*decimal=",
            {"decimal": "."},
            lambda y: y[0] == 1234,
        ),
        (
            "year,t\n1950,1\n1951,2\n1952,3\nStandardised\nyear,z\n1950,4\n1951,5\n",
            "line 5.*lines=",
            {"lines": (1, 4)},
            lambda y: y.size == 3,
        ),
        (
            "Year,T,,Year,CO2\n1950,1,,1960,316\n1951,2,,1961,317\n",
            "columns 1 and 4.*time=",
            {"variable": "CO2", "time": 4},
            lambda y: y.year[0] == 1960,
        ),
        (
            "year,max,min\n1950,9,2\n1951,8,4\n",
            "several variables",
            {"variable": "min"},
            lambda y: y[1] == 4,
        ),
        (LONG, "by='id'", {"by": 1}, lambda y: y.shape == (3, 2)),
        (
            "year,a,b\n1950,1,2\n1951,2,4\n",
            "several variables: a, b",
            {"variable": 3},
            lambda y: y.name == "b",
        ),
    ],
)
def test_f1_an_ambiguous_file_names_the_cause_and_the_option(
    file, content, message, options, check
):
    with pytest.raises(cr.ClimregError, match=message):
        cr.read(file(content))

    assert check(cr.read(file(content), **options))


@pytest.mark.parametrize("marker", [np.int16(5), np.float32(5)], ids=["int16", "float32"])
def test_a_marker_may_be_a_numpy_scalar(file, marker):
    path = file("year,x\n1950,4\n1951,5\n1952,6\n")

    assert_array_equal(cr.read(path, missing=marker), [4, NAN, 6])


def test_options_overrule_what_is_inferred(file):
    path = file("date,start,x\n2000-01-01,1950,-999\n2000-02-01,1951,5\n2000-03-01,1952,6\n")

    assert cr.read(path, "x", time="start")["year"].values.tolist() == [1950, 1951, 1952]
    assert cr.read(path, "x", time=False).dims == ("sample",)
    assert_array_equal(cr.read(path, "x", missing=5), [-999, NAN, 6])
    assert cr.trend(cr.read(path, "x", missing=[])).nobs == 3
    assert list(cr.read_dataset(file("0,850,500\n1,2,3\n2,4,5\n"), header=True)) == [
        "0",
        "850",
        "500",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("year,t\n", "no rows of numbers"),
        ("<!DOCTYPE html><html>404</html>", "web page"),
        (bytes(4000), "not text"),
        (gzip.compress(b"year,t\n1950,1\n", mtime=0)[:-9], "damaged gzip"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
        ("year,t\n1950,1,5\n1951,2,5\n", "decimal commas"),
        ("year,t\n1950,1\n1951,2\n1952,3,5\n1953,4\n", "line 4 has 3 cells"),
        ("date,t\n2001-01-01,1\n2001-13-45,2\n2001-01-03,3\n", "line 3, column 'date'"),
        ("date,t\n2001-01-01,1\n,2\n2001-01-03,3\n", "line 3, column 'date'"),
        (
            "date,t\n2001-02-01,1\n2001-03-01,2\n13/01/2001,3\n",
            "may have swapped its day and month",
        ),
        (
            "date,t\n" + "".join(f"2000.{month},1\n" for month in range(1, 13)),
            "mixes up months 1 and 10",
        ),
        ("a b c\n1 2 3\n14 5\n6 70 8\n100 2 3\n", "line 3 has 2 values"),
        (f"year {MONTH_HEADS[36:]} {MONTH_HEADS[:35]}\n1950 {TWELVE}\n", "run from Oct"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(file, content, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.read(file(content))


def test_one_bad_column_does_not_block_the_others(file):
    table = cr.read_dataset(file("year,a,b\n1950,1,2\n1951,2,oops\n1952,4,3\n1953,5,1\n"))

    assert cr.trend(table["a"]).nobs == 4
    with pytest.raises(cr.ClimregError, match="line 3, column 'b'"):
        cr.regress(table["a"], table[["b"]])


def book(path, **sheets):
    made = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = made.create_sheet(title)
        for row in rows:
            sheet.append(row)
    made.save(path)
    return path


ROWS = [
    ["date", "temp"],
    *([d, None if v != v else v] for d, v in zip(DATES.to_pydatetime(), VALUES, strict=True)),
]


def test_a_workbook_is_read_past_its_notes_and_margins(tmp_path):
    notes = [["Made on", datetime.date(2020, 1, 1)]]
    data = [["Monthly means"], [], *([None, *row] for row in ROWS), [], [None, "Total", 5]]

    found = cr.read(book(tmp_path / "a.xlsx", notes=notes, data=data))

    assert_array_equal(found["time"], DATES)
    assert_array_equal(found, VALUES)


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    path = book(tmp_path / "a.xlsx", north=ROWS, south=ROWS[:11])

    with pytest.raises(cr.ClimregError, match=r"'north', 'south'.*sheet="):
        cr.read(path)
    assert cr.read(path, sheet="South").size == cr.read(path, sheet=2).size == 10


def test_a_formula_without_a_value_is_not_taken_as_missing(tmp_path):
    with pytest.raises(cr.ClimregError, match=r"B32 .* formula but no value"):
        cr.read(book(tmp_path / "a.xlsx", data=[*ROWS, [datetime.date(1992, 7, 1), "=B2+1"]]))


def test_input_past_a_limit_is_refused(file, tmp_path, monkeypatch):
    with pytest.raises(cr.ClimregError, match="characters in line 2"):
        cr.read(file("a,b\n" + "1," * limits.MAX_LINE))
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(cr.ClimregError, match="over 1,024 MiB"):
        cr.read(tmp_path / "huge.csv")

    monkeypatch.setattr(limits, "MAX_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2 << 20))
    for path in (tmp_path / "a.xlsx", file(gzip.compress(bytes(2 << 20)))):
        with pytest.raises(cr.ClimregError, match="unpacks to over 1 MiB"):
            cr.read(path)
