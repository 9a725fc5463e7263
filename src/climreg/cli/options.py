"""The options that several commands share."""

from pathlib import Path

import click

from climreg.cli.headings import Decorator, Heading, together

# Where the context keeps the words of the command line.
ARGUMENTS = "climreg.arguments"
PATH = click.Path(path_type=Path)
FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)

MODEL = Heading("The model")
ROWS = Heading("The rows to use")
TESTS = Heading("Tests and intervals")
FURTHER = Heading("Further results")
OUTPUT = Heading("Output")
_FIGURE = Heading("The figure")
_PREPARING = Heading("Preparing the data")
_READING = Heading("Reading files")
_RESOURCES = Heading("Large data")

regrid = MODEL.option(
    "--regrid",
    type=click.Choice(["linear", "nearest"]),
    help="Interpolate a predictor field to y's cells or stations.",
)
predictors = MODEL.option(
    "-x",
    "predictors",
    multiple=True,
    metavar="[NAME=]SOURCE",
    help="A predictor: a source, or a column of y's own file. Repeat for more.",
)
lags = MODEL.option(
    "--lag",
    "lags",
    multiple=True,
    metavar="NAME=STEPS",
    help="Let a predictor lead y by some time steps; NAME=0,3,6 or 0:6 gives a term for each.",
)
intercept = MODEL.option(
    "--intercept/--no-intercept", default=True, help="Include the constant term."
)
per = MODEL.option(
    "--per",
    type=click.Choice(["decade", "year", "century", "millennium", "month", "day"]),
    default="decade",
    show_default=True,
    help="The trend's unit of time.",
)
each = MODEL.option("--each", is_flag=True, help="Fit every column of y's table, as for stations.")
dim = ROWS.option("--dim", metavar="NAME", help="The dimension of the samples, if it is not time.")

no_time = ROWS.option("--no-time", is_flag=True, help="Declare the rows independent.")
min_count = ROWS.option(
    "--min-count", type=click.IntRange(1), help="Fewest values that a cell needs."
)
rows = together(
    MODEL.once(
        "--group",
        metavar="season|month",
        help="One result for each, or for seasons such as JJAS,OND.",
    ),
    MODEL.option(
        "--cycle/--no-cycle",
        default=None,
        help="Fit the annual cycle with the model.  [default: for data finer than yearly]",
    ),
    ROWS.once("--period", metavar="START:END", help="Part of y to use: 1979:2010, 1979-06:."),
    dim,
    no_time,
    ROWS.once("--weights", metavar="SOURCE", help="Inverse error variances, one a sample."),
    min_count,
    ROWS.option(
        "--coverage",
        type=click.FloatRange(0, 1),
        help="The share of the period that a cell needs to be mapped.  [default: 0.7 on a grid]",
    ),
)


def errors(*others: str) -> Decorator:
    """Declare --errors, with the serial and the classical model and any `others`."""
    return TESTS.option(
        "--errors",
        type=click.Choice(["auto", "serial", "classical", *others]),
        default="auto",
        help="The model of the errors.  [default: serial on a time axis]",
    )


alpha = TESTS.option(
    "--alpha", type=FRACTION, default=0.05, show_default=True, help="The significance level."
)
level = TESTS.option(
    "--level", type=FRACTION, default=0.95, show_default=True, help="The coverage of intervals."
)

as_json = OUTPUT.option("--json", "as_json", is_flag=True, help="Print JSON in place of the text.")
figure = together(
    _FIGURE.option("--plot", type=PATH, help="Draw a figure: .png, .pdf or .svg."),
    _FIGURE.option("--kind", metavar="NAME", help="The kind of figure, such as map, fit or roc."),
    _FIGURE.option(
        "--term", multiple=True, metavar="NAME", help="A term to draw. Repeat for more."
    ),
    _FIGURE.option("--variable", metavar="NAME", help="Map this variable, such as r2 or msss."),
    _FIGURE.option(
        "--sel",
        multiple=True,
        metavar="DIM=LABEL",
        help="The level, lag, time or cell to draw; along --panels, several, as lag=0,3,6.",
    ),
    _FIGURE.option(
        "--panels", metavar="DIM", help="A panel for each season, lag, member, term or the like."
    ),
    _FIGURE.option("--title", metavar="TEXT", help="The figure's title; '' for none."),
    _FIGURE.option("--label", metavar="TEXT", help="The words under the colour bar."),
    _FIGURE.option(
        "--levels",
        metavar="N|EDGES",
        help="The number of colours, or their edges: -1,-0.5,0,0.5,1 or -1:1:0.25.",
    ),
    _FIGURE.option("--vmin", type=float, help="The bottom of the scale."),
    _FIGURE.option("--vmax", type=float, help="The top of the scale."),
    _FIGURE.option("--cmap", metavar="NAME", help="A colour map of matplotlib's, such as BrBG."),
    _FIGURE.option(
        "--projection",
        metavar="NAME",
        help="robinson, north_polar, south_polar, equal_earth, mollweide, plate_carree, mercator, "
        "lambert_conformal or orthographic. Needs cartopy.",
    ),
    _FIGURE.option(
        "--central-longitude", type=float, metavar="DEGREES", help="The middle of the map."
    ),
    _FIGURE.option("--hatch", is_flag=True, help="Hatch what is not significant, with no dots."),
)
force = OUTPUT.option("--force", is_flag=True, help="Replace a file that climreg did not write.")
values_output = together(
    OUTPUT.option(
        "-o",
        "--output",
        type=PATH,
        help="Write the result: .nc, .zarr, .csv or .xlsx; a table for a paper as .tex or .md; a "
        "forecast also as .tsv, for CPT.",
    ),
    force,
    as_json,
    figure,
)
output = together(values_output, OUTPUT.option("--report", type=PATH, help="Write an HTML report."))

preparing = together(
    _PREPARING.for_any_source(
        "--season",
        "MONTHS",
        "Use one value a year: DJF, Jun-Sep, annual, JJAS:sum, annual:max, :min or :count. "
        "NAME=OND-1 takes a predictor from the year before, and DJF,JJA adds a dimension.",
    ),
    _PREPARING.for_any_source(
        "--lead", "LEAD", "Date a model's forecasts by the target of this lead, or of FIRST:LAST."
    ),
    _PREPARING.for_any_source("--start", "MONTH", "Use the forecasts that start in this month."),
    _PREPARING.option("--members", is_flag=True, help="Keep a forecast's members, unaveraged."),
    _PREPARING.once("--above", metavar="VALUE", help="Count the values above this, or above 90%."),
    _PREPARING.once("--below", metavar="VALUE", help="Count those below."),
    _PREPARING.option("--weighted", is_flag=True, help="Weight a season's months by their length."),
    _PREPARING.option(
        "--min-valid",
        type=click.FloatRange(0, 1, min_open=True),
        help="The share of a season that must have values.  "
        "[default: 1; 0.95 for max, min and count]",
    ),
    _PREPARING.for_any_source(
        "--region", "S:N,W:E", "Keep a box: 5S:5N,170W:120W, -5:5,190:240 or nino34."
    ),
    _PREPARING.once(
        "--splice", metavar="SCENARIO", help="Continue historical runs with this scenario."
    ),
    _PREPARING.option("--anomalies", is_flag=True, help="Subtract each cell's mean cycle first."),
    _PREPARING.option(
        "--base", metavar="START:END", help="The base period of --anomalies, or of a percentile."
    ),
    _PREPARING.option("--area-mean", is_flag=True, help="Average every field, weighting by area."),
    _PREPARING.option(
        "--area-mean-of", multiple=True, metavar="NAME", help="Average one predictor."
    ),
)

reading = together(
    _READING.for_any_source(
        "--time", "COLUMNS", "A table's column of dates, or year,month[,day]; or none."
    ),
    _READING.for_any_source(
        "--missing", "MARKERS", "The markers of missing values, as -99,T; or none."
    ),
    _READING.for_any_source(
        "--by", "COLUMN", "The column that names the stations of a long table."
    ),
    _READING.for_any_source("--sheet", "SHEET", "A workbook's sheet, by name or number."),
    _READING.for_any_source("--lines", "FIRST:LAST", "The lines of the table, header included."),
    _READING.for_any_source("--header", "yes|no", "Whether the columns have names."),
    _READING.for_any_source("--separator", "CHAR", "What separates cells; also tab or space."),
    _READING.for_any_source("--decimal", "CHAR", "The decimal mark."),
    _READING.for_any_source("--first-year", "YEAR", "The first year, where years have two digits."),
    _READING.for_any_source(
        "--calendar", "CALENDAR", "The CF calendar of the dates, such as 360_day."
    ),
    _READING.for_any_source(
        "--time-units", "UNITS", "What a time counts: 'days since 1950-01-01', 'ka BP'."
    ),
    _READING.for_any_source(
        "--along", "DIMS", "Take a pattern's files as an ensemble: member, or model,run."
    ),
    _READING.option("--dayfirst/--monthfirst", default=None, help="How to read 01/02/2001."),
    _RESOURCES.option(
        "--memory",
        metavar="SIZE",
        help="For the data; more goes through scratch files.  [default: 1GB]",
    ),
    _RESOURCES.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
    _RESOURCES.option(
        "--workers", type=click.IntRange(1), help="Work on a local cluster of so many processes."
    ),
)

# What the command of every verb ends with.
files = together(output, preparing, reading)
