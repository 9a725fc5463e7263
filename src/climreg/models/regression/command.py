"""The commands `trend` and `regress`. `run_command.py` does their work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import Heading, command, together
from climreg.cli.options import FURTHER, MODEL, TESTS
from climreg.models import table

_CHANGES = Heading("Changes in the trend")
_OTHERS = Heading("Other periods, records and runs")
_LAWS = Heading("Counts and extremes")
_SERIES = Heading("Series to write")

_tests = together(
    options.errors("neff", "hac", "hc3", "gls"),
    TESTS.once(
        "--noise", metavar="SOURCE", help="A control run or an ensemble, to take the errors from."
    ),
    TESTS.option("--bandwidth", type=click.IntRange(0), help="The lags that hac errors sum."),
    options.alpha,
    options.level,
)

_further = together(
    FURTHER.option(
        "--anova",
        "anova",
        flag_value="marginal",
        help="Add the analysis of variance, which tests each term after the others.",
    ),
    FURTHER.option(
        "--sequential",
        "anova",
        flag_value="sequential",
        help="Add the analysis of variance, with each term tested after those before it.",
    ),
    FURTHER.option(
        "--test",
        "tests",
        multiple=True,
        metavar="HYPOTHESIS",
        help="Test terms jointly, 'a, b'; or equations, 'a = 2 * b'.",
    ),
    FURTHER.option(
        "--intervals",
        type=click.Choice(["bonferroni", "scheffe", "variance"]),
        help="Add simultaneous intervals, or that of the error variance.",
    ),
    FURTHER.option("--ellipse", metavar="TERM,TERM", help="Add the joint confidence ellipse."),
    FURTHER.option("--importance", is_flag=True, help="Add standardised slopes and shares of R2."),
    FURTHER.option(
        "--per-sd", is_flag=True, help="Add the slopes for one standard deviation of x."
    ),
    FURTHER.option(
        "--ratio",
        nargs=2,
        metavar="TOP BOTTOM",
        help="Add a ratio of terms, with Fieller's interval.",
    ),
    FURTHER.option(
        "--crossing",
        type=float,
        metavar="VALUE",
        help="Add the year in which the trend line reaches this value.",
    ),
    FURTHER.option(
        "--compare-errors", is_flag=True, help="Add the tests under every model of the errors."
    ),
    FURTHER.option("--diagnostics", is_flag=True, help="Check the model's assumptions."),
)

_changes = together(
    _CHANGES.once(
        "--breaks",
        metavar="TIMES|best|auto",
        help="Bend the trend at given times, as 1976,1998. With best, each cell finds one "
        "bend. With auto, a series finds up to three.",
    ),
    _CHANGES.option("--jump", is_flag=True, help="Give each break a step as well."),
    _CHANGES.option("--jump-only", is_flag=True, help="Give each break a step, and no bend."),
    _CHANGES.once(
        "--window",
        metavar="YEARS|all",
        help="Fit every run of so many years, as 15. For several lengths, write 10,30 or 10:50"
        " or all.",
    ),
    _OTHERS.once("--versus", metavar="START:END", help="Test the difference from another period."),
    _OTHERS.once("--compare", metavar="SOURCE", help="Test the difference from another record."),
    _OTHERS.once(
        "--ensemble",
        metavar="DIMS",
        help="Sum up an ensemble's runs, which lie along these dimensions, as member or model,run.",
    ),
    _OTHERS.once(
        "--observed",
        metavar="SOURCE",
        help="Rank this record's slopes among the runs of --ensemble.",
    ),
)

_laws = together(
    _LAWS.option(
        "--family",
        type=click.Choice(table.laws()),
        help="Fit counts (poisson), events (binomial), amounts above zero (gamma) or yearly "
        "extremes (gev).",
    ),
    _LAWS.option(
        "--link",
        metavar="NAME",
        help="The family's link, such as identity or probit.  [default: log or logit]",
    ),
    _LAWS.once("--trials", metavar="N|SOURCE", help="Out of how many a binomial y counts."),
    _LAWS.once(
        "--quantile", metavar="SHARES", help="Fit a quantile, 0.9; or several, 0.1,0.5,0.9."
    ),
    _LAWS.option(
        "--scale",
        type=click.Choice(["constant", "varying", "proportional"]),
        help="Whether the spread of a gev is constant, has coefficients of its own, or grows "
        "in proportion, as suits rain.",
    ),
    _LAWS.option(
        "--tail", type=click.Choice(["upper", "lower"]), help="Whether gev is of maxima or minima."
    ),
    _LAWS.once(
        "--return-level",
        metavar="YEARS",
        help="Add the values that are passed once in so many years, as 10,100.",
    ),
    _LAWS.once(
        "--return-period",
        metavar="VALUE|record",
        help="Add how rare this value is. The word record means each cell's own extreme.",
    ),
    _LAWS.once(
        "--attribute",
        metavar="VALUE|record",
        help="Say how much likelier this value is in the climate of --now than in that of --then.",
    ),
    _LAWS.option(
        "--now",
        multiple=True,
        metavar="YEAR|NAME=VALUE",
        help="The climate for return levels, return periods and --attribute.  [default: the "
        "last row's]",
    ),
    _LAWS.option(
        "--then",
        multiple=True,
        metavar="YEAR|NAME=VALUE",
        help="The earlier climate, for --attribute.  [default: the first row's]",
    ),
)

_series = together(
    _SERIES.option("--contributions", type=options.PATH, help="Write what each term adds."),
    _SERIES.option("--adjusted", type=options.PATH, help="Write y less what the predictors add."),
    _SERIES.option(
        "--remove",
        multiple=True,
        metavar="TERM",
        help="Take only this term out for --adjusted. Repeat for more.",
    ),
)

_shared = together(
    options.per,
    options.each,
    options.rows,
    _changes,
    _laws,
    _tests,
    _further,
    _series,
    options.files,
)


@command
@click.argument("source")
@MODEL.option(
    "--method",
    type=click.Choice(list(table.estimators())),
    default="ols",
    help="Least squares, or the Theil-Sen slope with a rank test.",
)
@_shared
def trend_command(**given: Any) -> None:
    """Fit a linear trend to a series or to every cell of a field.

    \b
    Example:
      climreg trend era5.nc:t2m --period 1979:2020 -o trend.nc --plot trend.png
    """  # noqa: D301
    from climreg.models.regression.run_command import run

    run(trend=True, **given)


@command
@click.argument("source")
@options.predictors
@options.regrid
@MODEL.once("-f", "--formula", help="The model, as 'rain ~ log(flow) + soi * phase'.")
@MODEL.option("--trend", is_flag=True, help="Add a term that is linear in time.")
@options.lags
@MODEL.option(
    "--best-lags",
    is_flag=True,
    help="Choose one lag for each predictor from its --lag, trying every combination.",
)
@MODEL.option(
    "--reference",
    multiple=True,
    metavar="NAME=LEVEL",
    help="The level that a category is measured against.",
)
@options.intercept
@_shared
def regress_command(**given: Any) -> None:
    """Regress a series, or every cell of a field, on predictors.

    \b
    Example:
      climreg regress gistemp.csv -x mei=mei.data --lag mei=4 --trend
    """  # noqa: D301
    if not (
        given["predictors"]
        or given["trend"]
        or given["formula"]
        or given["breaks"]
        or given["family"]
        or given["quantile"]
    ):
        raise click.UsageError(
            "There is nothing to regress on. Give predictors with -x, or --trend, or --formula."
        )
    from climreg.models.regression.run_command import run

    run(**given)
