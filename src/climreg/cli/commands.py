"""The commands that work on data."""

from pathlib import Path
from typing import Any

import click

from climreg.cli import options


@click.command()
@click.argument("source")
@click.option(
    "--method",
    type=click.Choice(["ols", "sen"]),
    default="ols",
    help="Least squares, or the Theil-Sen slope with a rank test.",
)
@options.noise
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
@options.once("-f", "--formula", help="The model, as 'rain ~ log(flow) + soi * phase'.")
@click.option("--trend", is_flag=True, help="Add a term that is linear in time.")
@options.lags
@options.intercept
@options.noise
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
    if not (given["predictors"] or given["trend"] or given["formula"]):
        raise click.UsageError(
            "There is nothing to regress on. Give predictors with -x, or --trend, or --formula."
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


@click.command()
@click.argument("source")
@options.predictors
@click.option(
    "--method", type=click.Choice(["pearson", "spearman"]), default="pearson", show_default=True
)
@click.option("--lags", "--lag", metavar="STEPS", help="By how much x leads: 3, -6:6 or 0,3,6.")
@click.option(
    "--best-lag", is_flag=True, help="Keep each cell's best lag, allowing for the search."
)
@click.option("--given", "held", multiple=True, metavar="[NAME=]SOURCE", help="Hold this fixed.")
@click.option("--trend", is_flag=True, help="Hold a linear trend fixed.")
@click.option("--pairs", is_flag=True, help="Correlate y and the predictors in all pairs.")
@click.option("--null", type=float, metavar="R", help="Test whether the true correlation is R.")
@click.option("--versus", metavar="START:END", help="Test the difference from another period.")
@options.samples
@options.output
@options.preparing
@options.reading
def correlate(**given: Any) -> None:
    """Correlate a series or a field with predictors; without -x, a file's columns in pairs.

    \b
    Example:
      climreg correlate sst.nc -x nino34.data --lags -6:6 -o lags.nc
    """  # noqa: D301
    from climreg.cli import run

    run.correlation(**given)


@click.command()
@click.argument("source")
@options.candidates
@options.intercept
@options.selecting
@options.rows
@options.output
@options.preparing
@options.reading
def select(**given: Any) -> None:
    """Choose predictors for a series or every cell of a field; without -x, from y's own file.

    \b
    Example:
      climreg select rain.csv -x nino34.data -x soi.data -x pdo.data --stability
    """  # noqa: D301
    from climreg.cli import run

    run.selection(**given)


@click.command()
@click.argument("source")
@options.candidates
@options.validating
@options.rows
@options.output
@options.preparing
@options.reading
def hindcast(**given: Any) -> None:
    """Verify a model on years that it has not seen, and forecast with it.

    \b
    Example:
      climreg hindcast rain.csv --season JJAS:sum -x soi=soi.data --season soi=MAM
    """  # noqa: D301
    from climreg.cli import run

    run.hindcasting(**given)


@click.command()
@click.argument("saved", type=click.Path(path_type=Path))
@click.argument("source", required=False)
@options.predictors
@click.option(
    "--pool", "pools", multiple=True, metavar="[NAME=]SOURCE", help="The new values of a pool."
)
@click.option("--at", metavar="TIMES", help="The times to predict: 2030,2050 or 2031-01:2031-06.")
@click.option("--level", type=options.FRACTION, help="Of intervals.  [default: the fit's]")
@options.values_output
@options.preparing
@options.reading
def predict(**given: Any) -> None:
    """Predict from a SAVED fit, selection or hindcast, with predictors from SOURCE or -x.

    \b
    Example:
      climreg predict fit.nc -x soi=soi.data --at 2015-01:2015-03
    """  # noqa: D301
    from climreg.cli import run

    run.prediction(**given)


@click.command()
@click.argument("saved", type=click.Path(path_type=Path))
@click.argument("source", required=False)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: SAVED, as .html]")
@options.figure
@options.each
@options.preparing
@options.reading
def report(**given: Any) -> None:
    """Write an HTML report of a SAVED result; or, with --plot, a figure.

    The checks of a fitted field need its y again, as SOURCE.

    \b
    Example:
      climreg report trend.nc era5.nc:t2m -o trend.html
    """  # noqa: D301
    from climreg.cli import run

    run.reporting(**given)
