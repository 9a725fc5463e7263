"""The commands that work on data."""

from typing import Any

import click

from climreg.cli import options


@click.command()
@click.argument("source")
@options.model
@options.samples
@options.output
@options.preparing
@options.reading
def trend(**given: Any) -> None:
    """Fit a linear trend to a series or to every cell of a field.

    \b
    Example:
      climreg trend era5.nc:t2m --period 1979:2020 -o trend.nc
    """  # noqa: D301
    from climreg.cli import run

    run.regression(trend=True, **given)


@click.command()
@click.argument("source")
@options.predictors
@click.option("--trend", is_flag=True, help="Add a term that is linear in time.")
@click.option(
    "--lag",
    "lags",
    multiple=True,
    metavar="NAME=STEPS",
    help="Let a predictor lead y by some time steps; NAME=0,3,6 gives a term for each.",
)
@click.option("--intercept/--no-intercept", default=True, help="Include the constant term.")
@options.model
@options.samples
@options.output
@options.preparing
@options.reading
def regress(**given: Any) -> None:
    """Regress a series, or every cell of a field, on predictors.

    \b
    Example:
      climreg regress gistemp.csv -x mei=mei.data --lag mei=4 --trend
    """  # noqa: D301
    if not (given["predictors"] or given["trend"]):
        raise click.UsageError(
            "There is nothing to regress on. Give predictors with -x, or --trend."
        )
    from climreg.cli import run

    run.regression(**given)


@click.command()
@click.argument("source")
@options.as_json
@options.reading
def inspect(**given: Any) -> None:
    """Show what is understood of a file: variables, units, times, gaps and skipped lines."""
    from climreg.cli import run

    run.inspection(**given)
