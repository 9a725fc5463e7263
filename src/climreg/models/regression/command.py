"""The commands `trend` and `regress`. `run_command.py` does their work."""

from typing import Any

import click

from climreg.cli import options
from climreg.cli.headings import command, together
from climreg.cli.options import FURTHER, MODEL, TESTS
from climreg.models import table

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
        "--anova", "anova", flag_value="marginal", help="Test each term after the others."
    ),
    FURTHER.option(
        "--sequential",
        "anova",
        flag_value="sequential",
        help="Test each term after those before it.",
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
    FURTHER.option("--compare-errors", is_flag=True, help="Add every model of the errors."),
    FURTHER.option("--diagnostics", is_flag=True, help="Check the model's assumptions."),
)

_shared = together(options.per, options.each, options.rows, _tests, _further, options.files)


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
      climreg trend era5.nc:t2m --period 1979:2020 -o trend.nc
    """  # noqa: D301
    from climreg.models.regression.run_command import run

    run(trend=True, **given)


@command
@click.argument("source")
@options.predictors
@MODEL.once("-f", "--formula", help="The model, as 'rain ~ log(flow) + soi * phase'.")
@MODEL.option("--trend", is_flag=True, help="Add a term that is linear in time.")
@options.lags
@options.intercept
@_shared
def regress_command(**given: Any) -> None:
    """Regress a series, or every cell of a field, on predictors.

    \b
    Example:
      climreg regress gistemp.csv -x mei=mei.data --lag mei=4 --trend
    """  # noqa: D301
    if not (given["predictors"] or given["trend"] or given["formula"]):
        raise click.UsageError(
            "There is nothing to regress on. Give predictors with -x, or --trend, or --formula."
        )
    from climreg.models.regression.run_command import run

    run(**given)
