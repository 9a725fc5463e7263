"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
# Where the context keeps the words of the command line.
ARGUMENTS = "climreg.arguments"
_PATH = click.Path(path_type=Path)
FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def once(*flags: str, **settings: Any) -> Callable[[Command], Command]:
    """Make an option about the data that is refused a second time. click would drop the first."""

    def only_value(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
        if len(set(given)) > 1:
            raise click.UsageError(
                f"{option.opts[-1]} is given twice, and takes one value. Drop one."
            )
        return next(iter(given), None)

    return click.option(*flags, multiple=True, callback=only_value, **settings)


predictors = click.option(
    "-x",
    "predictors",
    multiple=True,
    metavar="[NAME=]SOURCE",
    help="A predictor: a source, or a column of y's own file. Repeat for more.",
)


def _for_any_source(flag: str, value: str, purpose: str) -> Callable[[Command], Command]:
    return click.option(flag, multiple=True, metavar=f"[NAME=]{value}", help=purpose)


reading = _together(
    _for_any_source(
        "--time", "COLUMNS", "A table's column of dates, or year,month[,day]; or none."
    ),
    _for_any_source("--missing", "MARKERS", "The markers of missing values, as -99,T; or none."),
    _for_any_source("--by", "COLUMN", "The column that names the stations of a long table."),
    _for_any_source("--sheet", "SHEET", "A workbook's sheet, by name or number."),
    _for_any_source("--lines", "FIRST:LAST", "The lines of the table, header included."),
    _for_any_source("--header", "yes|no", "Whether the columns have names."),
    _for_any_source("--separator", "CHAR", "What separates cells; also tab or space."),
    _for_any_source("--decimal", "CHAR", "The decimal mark."),
    _for_any_source("--first-year", "YEAR", "The first year, where years have two digits."),
    _for_any_source("--calendar", "CALENDAR", "The CF calendar of the dates, such as 360_day."),
    _for_any_source(
        "--time-units", "UNITS", "What a time counts: 'days since 1950-01-01', 'ka BP'."
    ),
    click.option("--dayfirst/--monthfirst", default=None, help="How to read 01/02/2001."),
    click.option(
        "--memory",
        metavar="SIZE",
        help="For the data; more goes through scratch files.  [default: 1GB]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
    click.option(
        "--workers", type=click.IntRange(1), help="Work on a local cluster of so many processes."
    ),
)

preparing = _together(
    _for_any_source(
        "--season",
        "MONTHS",
        "Use one value a year: DJF, Jun-Sep, annual, or JJAS:sum. NAME=OND-1 takes a predictor "
        "from the year before.",
    ),
    _for_any_source("--region", "S:N,W:E", "Keep a box: 5S:5N,170W:120W, -5:5,190:240 or nino34."),
    click.option("--weighted", is_flag=True, help="Weight a season's months by their length."),
    click.option(
        "--min-valid",
        type=click.FloatRange(0, 1, min_open=True),
        help="The share of a season that must have values.  [default: 1]",
    ),
    click.option("--anomalies", is_flag=True, help="Subtract each cell's mean cycle first."),
    click.option("--base", metavar="START:END", help="The base period of --anomalies."),
    click.option("--area-mean", is_flag=True, help="Average every field, weighting by area."),
    click.option("--area-mean-of", multiple=True, metavar="NAME", help="Average one predictor."),
)

rows = _together(
    once("--period", metavar="START:END", help="Part of y to use: 1979:2010, 1979-06:."),
    click.option("--dim", metavar="NAME", help="The dimension of the samples, if it is not time."),
    click.option(
        "--cycle/--no-cycle",
        default=None,
        help="Fit the annual cycle with the model.  [default: for data finer than yearly]",
    ),
    click.option("--no-time", is_flag=True, help="Declare the rows independent."),
    click.option("--min-count", type=click.IntRange(1), help="Fewest values that a cell needs."),
    click.option(
        "--coverage",
        type=click.FloatRange(0, 1),
        help="The share of the period that a cell needs to be mapped.  [default: 0.7 on a grid]",
    ),
    click.option("--level", type=FRACTION, default=0.95, show_default=True, help="Of intervals."),
    once("--weights", metavar="SOURCE", help="Inverse error variances, one a sample."),
)


def _errors(*others: str) -> Callable[[Command], Command]:
    return click.option(
        "--errors",
        type=click.Choice(["auto", "serial", "classical", *others]),
        default="auto",
        help="The model of the errors.  [default: serial on a time axis]",
    )


noise = once(
    "--noise", metavar="SOURCE", help="A control run or an ensemble, to take the errors from."
)
_alpha = click.option(
    "--alpha", type=FRACTION, default=0.05, show_default=True, help="Significance."
)
samples = _together(
    rows,
    _errors("neff", "hac", "hc3", "gls"),
    _alpha,
)

lags = click.option(
    "--lag",
    "lags",
    multiple=True,
    metavar="NAME=STEPS",
    help="Let a predictor lead y by some time steps; NAME=0,3,6 gives a term for each.",
)
intercept = click.option(
    "--intercept/--no-intercept", default=True, help="Include the constant term."
)
each = click.option("--each", is_flag=True, help="Fit every column of y's table, as for stations.")
per = click.option(
    "--per",
    type=click.Choice(["decade", "year", "century", "millennium", "month", "day"]),
    default="decade",
    show_default=True,
    help="The trend's unit of time.",
)

_SELECTING = ("subset", "forward", "backward", "stepwise", "ridge", "lasso", "elastic-net")


def _method(*names: str) -> Callable[[Command], Command]:
    return click.option("--method", type=click.Choice(names), default=names[0], show_default=True)


candidates = _together(
    predictors,
    click.option(
        "--pool",
        "pools",
        multiple=True,
        metavar="[NAME=]SOURCE",
        help="A field whose cells are candidates. Repeat for more.",
    ),
    once("-f", "--formula", help="The candidates, as 'rain ~ log(flow) + soi + phase'."),
    click.option("--trend", is_flag=True, help="Keep a term that is linear in time."),
    lags,
    per,
    each,
)

_tuning = _together(
    click.option(
        "--criterion",
        type=click.Choice(["bic", "aic", "aicc", "cp", "adj_r2", "press", "cv", "gcv", "f"]),
        help="[default: bic, or cv for a penalty]",
    ),
    click.option("--keep", multiple=True, metavar="TERM", help="Force a term in. Repeat for more."),
    click.option("--max-terms", type=click.IntRange(0), help="The most terms, with those kept."),
    click.option(
        "--penalty", type=float, multiple=True, help="Use it; repeat to choose among several."
    ),
    click.option(
        "--l1-ratio", type=float, default=0.5, show_default=True, help="Of the elastic net."
    ),
    click.option("--folds", type=click.IntRange(2), default=5, show_default=True),
    click.option("--rule", type=click.Choice(["1se", "min"]), help="[default: 1se; min for ridge]"),
    click.option("--f-enter", type=float, help="Step by F: the least that lets a term in."),
    click.option("--f-leave", type=float, help="The F below which a term leaves."),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
    _errors(),
)

selecting = _together(
    _method(*_SELECTING),
    _tuning,
    click.option("--time-limit", type=float, metavar="SECONDS", help="Then take the best so far."),
    click.option("--path", is_flag=True, help="Add the models by size, step or penalty."),
    click.option("--n-best", type=click.IntRange(1), help="Add this many subsets of each size."),
    click.option("--stability", is_flag=True, help="Add how often a bootstrap chooses each term."),
)

validating = _together(
    _method("ols", *_SELECTING, "pcr"),
    click.option(
        "--forecast", metavar="TIMES", help="Also forecast these: 2013, or 2013-01:2013-03."
    ),
    click.option(
        "--validation",
        type=click.Choice(["window", "blocks", "forward"]),
        default="window",
        show_default=True,
    ),
    click.option(
        "--leave-out",
        type=click.IntRange(1),
        default=5,
        show_default=True,
        help="The years in a window or a block.",
    ),
    click.option(
        "--gap", type=click.IntRange(0), help="Further years withheld.  [default: 2 for blocks]"
    ),
    click.option(
        "--min-years",
        type=click.IntRange(2),
        help="Years before the first forward prediction.  [default: half]",
    ),
    click.option(
        "--shortlist",
        type=click.IntRange(1),
        help="Pass on this many candidates, the best correlated in each fold.",
    ),
    click.option(
        "--components", type=click.IntRange(1), help="For pcr.  [default: chosen in each fold]"
    ),
    click.option(
        "--transform",
        type=click.Choice(["auto", "none", "sqrt", "log"]),
        default="auto",
        help="For a skewed y. With auto, one that is never negative stays so.",
    ),
    click.option(
        "--intervals/--no-intervals", default=True, help="Give intervals and tercile probabilities."
    ),
    click.option(
        "--replicates",
        type=click.IntRange(0),
        default=999,
        show_default=True,
        help="Hindcasts of noise, for the p-value.",
    ),
    _tuning,
    _alpha,
)

model = _together(
    per,
    each,
    click.option("--bandwidth", type=click.IntRange(0), help="The lags that hac errors sum."),
    click.option(
        "--anova", "anova", flag_value="marginal", help="Test each term after the others."
    ),
    click.option(
        "--sequential",
        "anova",
        flag_value="sequential",
        help="Test each term after those before it.",
    ),
    click.option(
        "--test",
        "tests",
        multiple=True,
        metavar="HYPOTHESIS",
        help="Test terms jointly, 'a, b'; or equations, 'a = 2 * b'.",
    ),
    click.option(
        "--intervals",
        type=click.Choice(["bonferroni", "scheffe", "variance"]),
        help="Add simultaneous intervals, or that of the error variance.",
    ),
    click.option("--ellipse", metavar="TERM,TERM", help="Add the joint confidence ellipse."),
    click.option("--importance", is_flag=True, help="Add standardised slopes and shares of R2."),
    click.option("--compare-errors", is_flag=True, help="Add every model of the errors."),
    click.option("--diagnostics", is_flag=True, help="Check the model's assumptions."),
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the text.")

figure = _together(
    click.option("--plot", type=_PATH, help="Draw a figure: .png, .pdf or .svg."),
    click.option("--kind", metavar="NAME", help="The kind of figure, such as map, fit or roc."),
    click.option("--term", multiple=True, metavar="NAME", help="A term to draw. Repeat for more."),
    click.option("--variable", metavar="NAME", help="Map this variable, such as r2 or msss."),
    click.option(
        "--sel", multiple=True, metavar="DIM=LABEL", help="The level, lag, time or cell to draw."
    ),
)

values_output = _together(
    click.option("-o", "--output", type=_PATH, help="Write the result: .nc, .zarr, .csv or .xlsx."),
    click.option("--force", is_flag=True, help="Let -o replace a file that climreg did not write."),
    as_json,
    figure,
)
output = _together(
    values_output, click.option("--report", type=_PATH, help="Write an HTML report.")
)
